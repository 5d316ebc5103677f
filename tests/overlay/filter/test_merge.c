/* DATA_MERGE, on random trees of graphs, against a table of every key. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"

/* In their order as bytes. */
static const char *const keys[] = {"", "a", "aa", "ab", "b", "\xff"};

static void put_pair(weir_buffer_t *out, size_t key, double value)
{
    weir_buffer_bytes(out, keys[key], strlen(keys[key]));
    weir_buffer_f64(out, value);
}

static void merges_match_the_model(void **state)
{
    (void)state;
    const char *graphs[] = {"SRC -> SYNC_WAVE -> DATA_MERGE -> SNK",
                            "SRC -> SYNC_WAVE -> \"DATA_MERGE(min)\" -> SNK",
                            "SRC -> SYNC_WAVE -> \"DATA_MERGE(MAX)\" -> SNK"};
    for (uint64_t round = 0, random = 1; round < 150; round++) {
        double model[] = {NAN, NAN, NAN, NAN, NAN, NAN};
        uint64_t members = 1 + random_below(&random, 20);
        weir_buffer_t plan = plan_of(graphs[round % 3], true), pairs = {0};
        bundle_t sent = {0};
        for (uint64_t id = 0; id < members; id++) {
            for (uint64_t left = random_below(&random, 4); left > 0; left--) {
                size_t key = random_below(&random, COUNT_OF(keys));
                double value = (double)random_below(&random, 100) - 50, old = model[key];
                double results[] = {old + value, fmin(old, value), fmax(old, value)};
                model[key] = isnan(old) ? value : results[round % 3];
                put_pair(&pairs, key, value);
            }
            add_packet(&sent, id, 0, pairs.size ? (void *)pairs.data : "", pairs.size);
            weir_buffer_clear(&pairs);
        }
        add_text(&sent, members, 0, "no pairs");
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            if (!isnan(model[key]))
                put_pair(&pairs, key, model[key]);
        start_log();
        bundle_t result = run_tree(&plan, &sent, 0, &random);
        REQUIRE(strstr(end_log(), "not a run of keys and values"));
        REQUIRE(result.count == 1 && result.items[0]->weight == members);
        REQUIRE(bytes_equal(packet_bytes(result.items[0]), buffer_contents(&pairs)));
        bundle_free(&result);
        bundle_free(&sent);
        weir_buffer_free(&pairs);
        weir_buffer_free(&plan);
    }
}

static void a_merge_over_the_limit_fails_and_says_so(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> DATA_MERGE -> SNK", true);
    weir_buffer_t pairs = {0};
    put_pair(&pairs, 1, 1);
    put_pair(&pairs, 2, 1);
    bundle_t in = {0}, out = {0};
    graph_limit_results(graph, pairs.size);
    add_packet(&in, 0, 0, pairs.data, pairs.size);
    REQUIRE_OK(graph_run(graph, AT_ROOT_NOW, &in, &out));
    graph_limit_results(graph, pairs.size - 1);
    add_packet(&in, 0, 0, pairs.data, pairs.size);
    REQUIRE_ERROR(graph_run(graph, AT_ROOT_NOW, &in, &out), WEIR_FULL, "over the limit");
    REQUIRE_EQUAL(out.count, 1);
    bundle_free(&in);
    bundle_free(&out);
    weir_buffer_free(&pairs);
    graph_free(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(merges_match_the_model),
                                       cmocka_unit_test(a_merge_over_the_limit_fails_and_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
