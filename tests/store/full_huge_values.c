/* Values past 512 MiB and past 4 GiB. */
#include "values.h"

static const size_t MEBIBYTE = (size_t)1 << 20;

static void over_512_mib_is_replicated_and_survives(void **state)
{
    (void)state;
    const size_t size = 513 * MEBIBYTE + 3;
    child_t servers[2];
    servers_start(servers, 2, "--replicas 2 --memory 1GiB --lease 5");
    weir_pool_t *pool = test_pool(POOL_OPTIONS(.transport = "tcp"));
    REQUIRE_OK(put_pattern(pool, numbered(0), size, 1));
    REQUIRE_STATUS(put_pattern(pool, numbered(1), size, 2), WEIR_FULL);
    signal_child(&servers[primary_of(pool, numbered(0))], SIGKILL);
    require_pattern(pool, numbered(0), size, 1);
    weir_pool_close(pool);
}

static void over_4_gib_comes_back_whole(void **state)
{
    (void)state;
    const size_t size = 4097 * MEBIBYTE + 5;
    server_start("--memory 4400MiB");
    weir_pool_t *near = test_pool(NULL);
    weir_pool_t *far = test_pool(POOL_OPTIONS(.transport = "tcp"));
    REQUIRE_OK(put_pattern(far, numbered(0), size, 1));
    weir_value_t *value;
    REQUIRE_OK(weir_get_value(near, numbered(0), 0, &value));
    REQUIRE_EQUAL(weir_value_size(value), size);
    REQUIRE(has_pattern(weir_value_data(value), size, 1));
    weir_value_release(value);
    REQUIRE_OK(weir_drop(near, numbered(0)));
    REQUIRE_OK(put_pattern(near, numbered(0), size, 2));
    require_pattern(far, numbered(0), size, 2);
    weir_pool_close(near);
    weir_pool_close(far);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(over_512_mib_is_replicated_and_survives),
        TEST(over_4_gib_comes_back_whole),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
