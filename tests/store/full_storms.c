/* Many faults, on each kind of directory and across two network namespaces; and partitions. */
#include "storm.h"
#include "support/etcd.h"
#include "support/hosts.h"

enum { FAULTS = 24 };

static int forget_directory(void **state)
{
    unsetenv("WEIR_DIRECTORY");
    return harness_leave(state);
}

static void on_a_state_folder(void **state)
{
    (void)state;
    weather((storm_t){.seed = 2, .faults = FAULTS, .flags = "--lease 2"});
}

static void on_etcd(void **state)
{
    (void)state;
    etcd_t etcd = {0};
    etcd_start(&etcd);
    setenv("WEIR_DIRECTORY", etcd.location, 1);
    weather((storm_t){.seed = 3, .faults = FAULTS, .flags = "--lease 2"});
}

static void across_two_hosts(void **state)
{
    (void)state;
    make_hosts();
    weather((storm_t){
        .seed = 4, .faults = FAULTS / 2, .flags = "--lease 2 --listen eth0", .two_hosts = true});
}

static void the_side_without_the_directory_stops_answering(void **state)
{
    (void)state;
    make_hosts();
    const char *flags = "--replicas 2 --lease 2 --listen eth0";
    server_start("%s", flags);
    weir_pool_t *near = test_pool(NULL);
    go_to(FAR);
    server_start("%s", flags);
    weir_pool_t *far = test_pool(POOL_OPTIONS());
    weir_pool_options_t impatient = WEIR_POOL_OPTIONS_INIT;
    impatient.timeout = 2;
    weir_pool_t *cut_off = test_pool(&impatient);
    await_members(cut_off, 2);
    /* A call may connect on the caller's thread, so each pool is used from its own host. */
    go_to(NEAR);
    await_members(near, 2);
    uint64_t key = 0;
    while (primary_of(near, numbered(key)) != 1)
        key++;
    go_to(FAR);
    REQUIRE_OK(put_pattern(far, numbered(key), 100, 1));
    require_pattern(cut_off, numbered(key), 100, 1);

    go_to(NEAR);
    shell("ip link set eth0 down");
    REQUIRE_OK(put_pattern(near, numbered(key), 100, 2));
    go_to(FAR);
    char value[100];
    REQUIRE_STATUS(weir_get(cut_off, numbered(key), value, sizeof value, NULL), WEIR_TIMEOUT);
    weir_pool_close(cut_off);
    weir_request_t *late;
    REQUIRE_OK(weir_get_start(far, numbered(key), 0, value, sizeof value, NULL, NULL, &late));

    go_to(NEAR);
    shell("ip link set eth0 up");
    go_to(FAR);
    REQUIRE_OK(weir_request_wait(late, 60));
    REQUIRE(has_pattern(value, sizeof value, 2));
    weir_pool_close(far);
    go_to(NEAR);
    await_members(near, 2);
    REQUIRE_EQUAL(pool_totals(near).replica_values, 1);
    weir_pool_close(near);
}

int main(int count, char **arguments)
{
    (void)count;
    become_network_owner(arguments);
    shell("ip link set lo up || true"); /* without the privilege it is the machine's, and is up */
    const struct CMUnitTest tests[] = {
        TEST(on_a_state_folder),
        cmocka_unit_test_setup_teardown(on_etcd, harness_enter, forget_directory),
        TEST(across_two_hosts),
        TEST(the_side_without_the_directory_stops_answering),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
