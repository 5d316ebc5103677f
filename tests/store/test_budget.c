/* A server's memory. */
#include "values.h"

/* Returns how many fitted. */
static size_t fill_up(weir_pool_t *pool, size_t size)
{
    size_t count = 0;
    weir_status_t status;
    while ((status = put_pattern(pool, numbered(count), size, count)) == WEIR_OK)
        count++;
    REQUIRE_ERROR(status, WEIR_FULL, "raise its memory");
    return count;
}

static void a_full_store_refuses_and_loses_nothing(void **state)
{
    (void)state;
    enum { BUDGET = 4 << 20 };
    server_start("--memory 4MiB " WITH_PROBES);
    weir_pool_t *pool = test_pool(NULL);
    const size_t sizes[] = {1000, 20000, 500000, 3000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t count = fill_up(pool, sizes[i]);
        REQUIRE_AT_MOST(0.75 * BUDGET, count * sizes[i]);
        REQUIRE_AT_MOST(pool_totals(pool).memory_used, BUDGET);
        REQUIRE_STATUS(put_pattern(pool, numbered(0), BUDGET, 9), WEIR_FULL);
        for (size_t key = 0; key < count; key++)
            require_pattern(pool, numbered(key), sizes[i], key);
        REQUIRE_OK(put_pattern(pool, numbered(0), 500, 9));
        for (size_t key = 0; key < count; key++)
            REQUIRE_OK(weir_operate(pool, "take", numbered(key), NULL, 0, 0, NULL));
    }
    weir_pool_close(pool);
}

static void a_flood_of_puts_stays_within_the_budget(void **state)
{
    (void)state;
    server_start("--memory 2MiB");
    weir_pool_t *pool = test_pool(NULL);
    weir_endpoint_lock(weir_pool_endpoint(pool));
    for (uint64_t i = 0; i < 60000; i++)
        REQUIRE_OK(weir_put_start(pool, numbered(i), "12345678", 8, 0, NULL, NULL));
    weir_endpoint_unlock(weir_pool_endpoint(pool));
    weir_member_t member = pool_totals(pool);
    REQUIRE(member.values > 10000 && member.values < 60000);
    REQUIRE_AT_MOST(member.memory_used, 2 << 20);
    weir_pool_close(pool);
}

static void a_replica_without_room_refuses_the_put(void **state)
{
    (void)state;
    server_start("--replicas 2");
    server_start("--replicas 2");
    server_start("--replicas 2 --memory 2MiB");
    weir_pool_t *pool = test_pool(NULL);
    await_members(pool, 3);
    size_t kept = 0;
    size_t refused_by_replica = 0;
    for (uint64_t i = 0; i < 300; i++) {
        weir_status_t status = put_pattern(pool, numbered(i), i % 2 ? 50000 : 5000, i);
        if (status == WEIR_OK) {
            kept++;
            continue;
        }
        REQUIRE_STATUS(status, WEIR_FULL);
        refused_by_replica += strstr(weir_last_error(), "no room for a replica") != NULL;
        REQUIRE_STATUS(weir_get(pool, numbered(i), NULL, 0, NULL), WEIR_NOT_FOUND);
    }
    REQUIRE(refused_by_replica > 0);
    REQUIRE_AT_MOST(member_at(pool, 2).memory_used, 2 << 20);
    REQUIRE_AT_MOST(3 << 19, member_at(pool, 2).memory_used);
    REQUIRE_EQUAL(pool_totals(pool).values, kept);
    REQUIRE_EQUAL(pool_totals(pool).replica_values, kept);
    weir_pool_close(pool);
}

static void a_drain_waits_for_room_elsewhere(void **state)
{
    (void)state;
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, NULL));
    REQUIRE_OK(weir_server_join(server, TEST_POOL, NULL));
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 60, 100000);
    server_start("--memory 1MiB");
    REQUIRE_ERROR(weir_server_drain(server, NULL, 0.3), WEIR_TIMEOUT, "on their way");
    REQUIRE_AT_MOST(member_at(pool, 1).memory_used, 1 << 20);
    require_numbered(pool, 60, 100000);
    for (uint64_t i = 5; i < 60; i++)
        REQUIRE_OK(weir_drop(pool, numbered(i)));
    REQUIRE_OK(weir_server_drain(server, NULL, 60));
    require_numbered(pool, 5, 100000);
    weir_pool_close(pool);
    weir_server_close(server);
}

static void a_small_value_costs_little_more_than_its_bytes(void **state)
{
    (void)state;
    enum { COUNT = 300000, ROUND = 1000 };
    if (!memory_is_measurable())
        skip();
    child_t server = server_start(" ");
    weir_pool_t *pool = test_pool(NULL);
    uint64_t before = process_memory(server.pid, "RssAnon");
    static const char value[64];
    for (uint64_t i = 0; i < COUNT; i++)
        REQUIRE_OK(i % ROUND == ROUND - 1
                       ? weir_put(pool, numbered(i), value, sizeof value)
                       : weir_put_start(pool, numbered(i), value, sizeof value, 0, NULL, NULL));
    weir_member_t member = pool_totals(pool);
    REQUIRE_EQUAL(member.values, COUNT);
    uint64_t grown = process_memory(server.pid, "RssAnon") - before;
    REQUIRE_AT_MOST(grown, 119 * COUNT);
    REQUIRE_AT_MOST(grown, member.memory_used + (4 << 20));
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_full_store_refuses_and_loses_nothing),
        TEST(a_flood_of_puts_stays_within_the_budget),
        TEST(a_replica_without_room_refuses_the_put),
        TEST(a_drain_waits_for_room_elsewhere),
        TEST(a_small_value_costs_little_more_than_its_bytes),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
