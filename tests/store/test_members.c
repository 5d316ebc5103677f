/* Members that join, leave, die and fall silent; and clients that do. */
#include <weir/dir.h>

#include "values.h"

enum { KEYS = 3000 };

static void note_primaries(weir_pool_t *pool, int *seats)
{
    for (uint64_t i = 0; i < KEYS; i++)
        seats[i] = primary_of(pool, numbered(i));
}

static void a_join_or_a_drain_moves_only_its_share(void **state)
{
    (void)state;
    child_t servers[4];
    servers_start(servers, 3, "");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, KEYS, 200);
    static int before[KEYS];
    static int after[KEYS];
    note_primaries(pool, before);
    servers[3] = server_start(" ");
    await_members(pool, 4);
    note_primaries(pool, after);
    size_t moved = 0;
    for (size_t i = 0; i < KEYS; i++) {
        REQUIRE(after[i] == before[i] || after[i] == 3);
        moved += after[i] == 3;
    }
    REQUIRE(moved > KEYS / 5 && moved < KEYS * 3 / 10);
    REQUIRE_EQUAL(member_at(pool, 3).values, moved);
    REQUIRE_EQUAL(pool_totals(pool).values + pool_totals(pool).replica_values, KEYS);

    server_terminate(&servers[0]); /* which hosted the directory */
    await_members(pool, 3);
    note_primaries(pool, before);
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE(before[i] == after[i] || after[i] == 0);
    require_numbered(pool, KEYS, 200);
    weir_pool_close(pool);
}

static void without_replicas_a_death_loses_only_its_rows(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, KEYS, 8);
    static int seats[KEYS];
    note_primaries(pool, seats);
    signal_child(&servers[1], SIGKILL);
    for (uint64_t i = 0; i < 200; i++) {
        if (seats[i] == 0)
            require_pattern(pool, numbered(i), 8, i);
        else
            REQUIRE_STATUS(weir_get(pool, numbered(i), NULL, 0, NULL), WEIR_NOT_FOUND);
    }
    weir_request_t *waiting;
    REQUIRE_OK(weir_get_start(pool, numbered(KEYS), WEIR_FOREVER, NULL, 0, NULL, NULL, &waiting));
    signal_child(&servers[0], SIGKILL);
    REQUIRE_ERROR(weir_request_wait(waiting, 30), WEIR_PEER_LOST, "no member");
    REQUIRE_STATUS(put_pattern(pool, numbered(0), 8, 0), WEIR_PEER_LOST);
    weir_pool_close(pool);
}

static void a_put_is_not_acknowledged_or_seen_until_its_replica_has_it(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "--replicas 2 --lease 60");
    weir_pool_t *pool = test_pool(NULL);
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.timeout = 0.5;
    uint64_t key = 0;
    while (primary_of(pool, numbered(key)) != 0)
        key++;
    REQUIRE_OK(weir_put(pool, numbered(key), "old", 4));
    weir_pool_t *reader;
    weir_status_t status; /* so short a timeout can run out on a busy machine */
    AWAIT((status = weir_pool_open(&reader, TEST_POOL, &options)) != WEIR_TIMEOUT);
    REQUIRE_OK(status);
    signal_child(&servers[1], SIGSTOP);
    weir_request_t *put;
    REQUIRE_OK(weir_put_start(pool, numbered(key), "new", 4, 0, NULL, &put));
    char text[4];
    while ((status = weir_get(reader, numbered(key), text, sizeof text, NULL)) == WEIR_OK)
        REQUIRE_TEXT(text, "old");
    REQUIRE_ERROR(status, WEIR_TIMEOUT, "silent");
    REQUIRE(!weir_request_done(put));
    signal_child(&servers[1], SIGCONT);
    REQUIRE_OK(weir_request_wait(put, 60));
    weir_pool_close(reader);
    weir_pool_close(pool);
}

static void count_syncs(const weir_change_t *change, void *counts)
{
    ((int *)counts)[change->kind]++;
}

static int heard(weir_pool_t *pool, const int *counts, weir_change_kind_t kind)
{
    weir_endpoint_lock(weir_pool_endpoint(pool));
    int count = counts[kind];
    weir_endpoint_unlock(weir_pool_endpoint(pool));
    return count;
}

static void waits_and_subscriptions_follow_a_failover(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "--replicas 2 " WITH_PROBES);
    weir_pool_t *pool = test_pool(POOL_OPTIONS(.seats = (int[]){1}, .seat_count = 1));
    weir_pool_t *other = test_pool(POOL_OPTIONS(.seats = (int[]){1}, .seat_count = 1));
    weir_key_t key = weir_key("row", "column");
    operate_for_number(other, "count", weir_key("counter", NULL));
    uint64_t client = weir_pool_client(other);
    int counts[4] = {0};
    char text[4];
    weir_request_t *requests[3];
    REQUIRE_OK(weir_subscribe(pool, key, count_syncs, counts, NULL, &requests[0]));
    REQUIRE_OK(weir_get_start(pool, key, 100, text, sizeof text, NULL, NULL, &requests[1]));
    REQUIRE_OK(weir_operate_start(pool, "outlive", key, &client, sizeof client, WEIR_FOREVER, NULL,
                                  NULL, &requests[2]));
    AWAIT(heard(pool, counts, WEIR_CHANGE_SYNC) == 1);
    signal_child(&servers[1], SIGKILL);
    await_members(pool, 1);
    await_members(other, 1);
    REQUIRE_STATUS(weir_get(pool, key, NULL, 0, NULL), WEIR_NOT_FOUND);
    REQUIRE(heard(pool, counts, WEIR_CHANGE_SYNC) > 1);
    REQUIRE_OK(weir_put(other, key, "new", 4));
    REQUIRE_OK(weir_request_wait(requests[1], 60));
    REQUIRE_TEXT(text, "new");
    REQUIRE_EQUAL(heard(pool, counts, WEIR_CHANGE_PUT), 1);
    REQUIRE(!weir_request_done(requests[2]));
    weir_pool_close(other);
    REQUIRE_OK(weir_request_wait(requests[2], 60));
    weir_pool_close(pool);
}

static void a_pool_that_was_suspended_whole_keeps_its_rows(void **state)
{
    (void)state;
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    weir_server_t *host;
    REQUIRE_OK(weir_server_open(&host, &options));
    child_t servers[2];
    servers_start(servers, 2, "--no-host --lease 1");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 100, 8);
    for (int i = 0; i < 2; i++)
        signal_child(&servers[i], SIGSTOP);
    await_members(pool, 0);
    for (int i = 0; i < 2; i++)
        signal_child(&servers[i], SIGCONT);
    await_members(pool, 2);
    require_numbered(pool, 100, 8);
    weir_pool_close(pool);
    weir_server_close(host);
}

static void a_change_that_is_sent_again_is_made_once(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "--replicas 2 " WITH_PROBES);
    setenv("WEIR_TAP", "log=tap.log&match=message*&cut=4%&seed=1", 1);
    weir_pool_t *pool = test_pool(NULL);
    unsetenv("WEIR_TAP");
    for (uint64_t i = 1; i <= 100; i++) {
        REQUIRE_EQUAL(operate_for_number(pool, "count", weir_key("counter", NULL)), i);
        REQUIRE_OK(weir_put_if_absent(pool, numbered(i), "x", 1));
        REQUIRE_OK(put_pattern(pool, numbered(i), 40000, i));
        require_pattern(pool, numbered(i), 40000, i);
        REQUIRE_OK(weir_drop(pool, numbered(i)));
    }
    weir_pool_close(pool);
    char *log = read_whole_file("tap.log", NULL);
    REQUIRE(strstr(log, " CUT"));
    free(log);
}

/* Of the last two waits, the first ends with the member's death, and the second starts another. */
static struct {
    weir_server_t *host;
    child_t member;
    int waits_left;
    bool erases; /* the directory, before the last wait */
} succession;

static bool has_no_member(weir_dir_t *dir)
{
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_fetch(dir, TEST_POOL, &entry));
    bool empty = entry->member_count == 0;
    weir_dir_entry_release(entry);
    return empty;
}

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
__typeof__(weir_dir_wait) __real_weir_dir_wait, __wrap_weir_dir_wait;

weir_status_t __wrap_weir_dir_wait(weir_dir_t *dir, const char *path, size_t members,
                                   double timeout, const weir_dir_entry_t **entry)
{
    int turn = succession.waits_left > 0 ? succession.waits_left-- : 0;
    if (turn == 1 && succession.erases) {
        weir_server_close(succession.host);
        REQUIRE(rename(".weir", "erased") == 0);
        REQUIRE_OK(weir_server_open(&succession.host, NULL));
    }
    if (turn == 1)
        server_start("--no-host");
    weir_status_t status = __real_weir_dir_wait(dir, path, members, timeout, entry);
    if (turn == 2) {
        signal_child(&succession.member, SIGKILL);
        AWAIT(has_no_member(dir));
    }
    return status;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static void open_across_a_succession(bool erases)
{
    REQUIRE_OK(weir_server_open(&succession.host, NULL));
    succession.member = server_start("--no-host");
    succession.waits_left = 2;
    succession.erases = erases;
    weir_pool_t *pool = test_pool(NULL);
    REQUIRE_EQUAL(succession.waits_left, 0);
    put_numbered(pool, 1, 8);
    weir_pool_close(pool);
    weir_server_close(succession.host);
}

/* As when a server restarts: its directory lists the one before it at first. */
static void opening_waits_on_when_the_member_that_it_saw_goes(void **state)
{
    (void)state;
    open_across_a_succession(false);
}

static void opening_waits_on_in_a_directory_that_has_begun_again(void **state)
{
    (void)state;
    open_across_a_succession(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_join_or_a_drain_moves_only_its_share),
        TEST(without_replicas_a_death_loses_only_its_rows),
        TEST(a_put_is_not_acknowledged_or_seen_until_its_replica_has_it),
        TEST(waits_and_subscriptions_follow_a_failover),
        TEST(a_change_that_is_sent_again_is_made_once),
        TEST(a_pool_that_was_suspended_whole_keeps_its_rows),
        TEST(opening_waits_on_when_the_member_that_it_saw_goes),
        TEST(opening_waits_on_in_a_directory_that_has_begun_again),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
