/* Counts allocations and makes them fail. */
#include "rig.h"
#include "support/allocations.h"

static uint64_t allocations, failing; /* which one fails, from 1; or 0 */

static bool is_refused(void)
{
    return ++allocations == failing;
}

static void a_wave_of_sums_allocates_once_at_most(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> SYNC_WAVE -> \"DATA_SUM(i64)\" -> SNK", true);
    bundle_t wave = {0}, out = {0};
    for (uint64_t round = 0; round < 5; round++) {
        uint64_t gap = round % 2;
        for (uint64_t i = 0; i < 32; i++)
            add_packet(&wave, i * 5 % 32 * (1 + gap), 0, &i, sizeof i);
        allocations = 0;
        REQUIRE_OK(graph_run(graph, (turn_t){.flush = true}, &wave, &out));
        REQUIRE(round == 0 || allocations == gap);
        REQUIRE(out.count == 1 && *(uint64_t *)out.items[0]->data == 496);
        bundle_clear(&out);
    }
    bundle_free(&wave);
    bundle_free(&out);
    graph_free(graph);
}

static void add_members(bundle_t *bundle)
{
    for (uint64_t i = 0; i < 6; i++)
        add_packet(bundle, 20 - 2 * i, i % 2, (double[]){1, 2}, i == 2 ? 16 : 8);
}

/* The graph has a result for each tag, which begins with the sum. Gives the number of failures. */
static uint64_t fail_each_allocation(const char *body)
{
    weir_buffer_t plan = plan_of(body, true);
    uint64_t failures = 0;
    for (uint64_t which = 1, made = 1; made + 1 >= which; which++) {
        graph_t *graph = graph_from(&plan);
        bundle_t in = {0}, out = {0};
        add_members(&in);
        allocations = 0;
        failing = which;
        weir_status_t status = graph_run(graph, AT_ROOT_NOW, &in, &out);
        failing = 0;
        made = allocations;
        REQUIRE((status == WEIR_OK || status == WEIR_NO_MEMORY) && in.count == 0);
        failures += status != WEIR_OK;
        run_in_place(graph, AT_ROOT_NOW, &in); /* what was still held */
        bundle_clear(&in);
        add_members(&in);
        run_in_place(graph, AT_ROOT_NOW, &in);
        REQUIRE(in.count == 2 && *(double *)in.items[0]->data == 2 &&
                *(double *)in.items[1]->data == 3);
        bundle_free(&in);
        bundle_free(&out);
        graph_free(graph);
    }
    weir_buffer_free(&plan);
    return failures;
}

static void a_graph_is_usable_after_any_allocation_fails(void **state)
{
    (void)state;
    const char *forks =
        "SRC -> \"SYNC_BATCH(6,1)\" -> SYNC_TAG -> {DATA_SUM DATA_MEAN \"DATA_TOP(2)\" "
        "DATA_GROUP f \"DATA_HISTOGRAM(0,1,2)\"} -> DATA_CONCAT -> SNK; f [filter=\"SHIFT(1)\"]";
    const char *waits = "SRC -> SYNC_TAG -> DATA_SUM -> w -> DATA_CONCAT -> SNK; "
                        "SRC -> \"SYNC_BATCH(6)\" -> w; w [filter=SYNC_TAG_WAVE]";
    REQUIRE(fail_each_allocation(forks) > 50);
    REQUIRE(fail_each_allocation(waits) > 15);
}

int main(void)
{
    setenv("WEIR_LOG", "off", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_wave_of_sums_allocates_once_at_most),
        TEST(a_graph_is_usable_after_any_allocation_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
