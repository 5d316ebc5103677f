/* `weir serve --persist`: what outlives its servers, and what may leave their memory. */
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <weir/compute.h>
#include <weir/tuples.h>

#include "values.h"

#define KEPT "--persist kept"
#define BEHIND KEPT " --write-behind"

enum { MIB = 1 << 20 };

static weir_pool_t *restart(child_t *server, weir_pool_t *pool, int signal)
{
    weir_pool_close(pool);
    if (signal == SIGTERM)
        server_terminate(server);
    else
        signal_child(server, signal);
    *server = server_start(KEPT);
    return test_pool(NULL);
}

static bool is_evicted(weir_pool_t *pool, weir_key_t key)
{
    weir_key_info_t info;
    REQUIRE_OK(weir_key_info(pool, key, 0, &info));
    return info.evicted;
}

static void require_within_budget(weir_pool_t *pool, int seat)
{
    weir_member_t member = member_at(pool, seat);
    REQUIRE_AT_MOST(member.memory_used, member.memory);
}

static void acknowledged_changes_outlive_a_kill(void **state)
{
    (void)state;
    child_t server = server_start(KEPT);
    weir_pool_t *pool = test_pool(NULL);
    const weir_pool_options_t *apart = POOL_OPTIONS(.bucket = "app", .seats = (int[]){0}, 1);
    weir_pool_t *other = test_pool(apart);
    weir_pool_t *producer = test_pool(POOL_OPTIONS(.reference = true));
    put_numbered(pool, 50, 100);
    REQUIRE_OK(put_pattern(other, numbered(0), 10, 7));
    REQUIRE_OK(put_pattern(pool, weir_key("row", "large"), 1, 1));
    REQUIRE_OK(put_pattern(pool, weir_key("row", "large"), MIB, 2));
    REQUIRE_OK(put_pattern(pool, weir_key("row", "empty"), 0, 3));
    REQUIRE_OK(put_pattern(pool, weir_key("row", "dropped"), 5, 4));
    REQUIRE_OK(put_pattern(pool, weir_key("lent", NULL), 5, 5));
    REQUIRE_OK(put_pattern(producer, weir_key("lent", NULL), 5, 6));
    REQUIRE_OK(weir_drop(pool, weir_key("row", "dropped")));
    weir_pool_close(other);

    pool = restart(&server, pool, SIGKILL);
    weir_pool_close(producer);
    weir_cells_t *cells;
    REQUIRE_OK(weir_list_rows(pool, NULL, &cells));
    REQUIRE_EQUAL(cells->count, 51);
    weir_cells_free(cells);
    REQUIRE(is_evicted(pool, numbered(3)));
    require_numbered(pool, 50, 100);
    REQUIRE(!is_evicted(pool, numbered(3)));
    REQUIRE_OK(weir_get_row(pool, weir_key("row", NULL), NULL, &cells));
    REQUIRE(cells->count == 2 && cells->items[0].size == 0 && cells->items[1].size == MIB);
    REQUIRE(has_pattern(cells->items[1].data, MIB, 2));
    weir_cells_free(cells);
    other = test_pool(apart);
    require_pattern(other, numbered(0), 10, 7);
    weir_pool_close(other);
    weir_pool_close(pool);
}

static void a_drain_persists_what_was_written_behind(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, BEHIND " --replicas 2");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 200, 100);
    signal_child(&servers[0], SIGTERM);
    signal_child(&servers[1], SIGTERM);
    join_child(&servers[1]);
    join_child(&servers[0]);
    weir_pool_close(pool);
    server_start(KEPT);
    pool = test_pool(NULL);
    require_numbered(pool, 200, 100);
    weir_pool_close(pool);
}

static void a_replica_persists_what_its_dead_primary_had_not(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, BEHIND " --replicas 2");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 200, 100);
    signal_child(&servers[0], SIGKILL);
    await_members(pool, 1);
    pool = restart(&servers[1], pool, SIGTERM);
    require_numbered(pool, 200, 100);
    weir_pool_close(pool);
}

static void without_replicas_the_survivors_reload_a_dead_members_rows(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, KEPT " " WITH_PROBES);
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 60, 100);
    weir_key_t empty = weir_key("queue", NULL);
    weir_request_t *taking;
    REQUIRE_OK(weir_operate_start(pool, "take", empty, NULL, 0, WEIR_FOREVER, NULL, NULL, &taking));
    signal_child(&servers[primary_of(pool, empty)], SIGKILL);
    REQUIRE_ERROR(weir_request_wait(taking, 60), WEIR_PEER_LOST, "may have persisted");
    require_numbered(pool, 60, 100);
    weir_pool_close(pool);
}

static void store_more_than_fits(int members, const char *flags, size_t count, size_t size)
{
    child_t servers[2];
    servers_start(servers, members, flags);
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, count, size);
    for (int seat = 0; seat < members; seat++)
        require_within_budget(pool, seat);
    if (members > 1)
        signal_child(&servers[0], SIGKILL);
    require_numbered(pool, count, size);
    require_within_budget(pool, members - 1);
    weir_pool_close(pool);
}

static void large_values_are_evicted_and_loaded(void **state)
{
    (void)state;
    store_more_than_fits(1, KEPT " --memory 4MiB", 24, MIB);
}

static void small_values_are_evicted_and_loaded(void **state)
{
    (void)state;
    store_more_than_fits(1, BEHIND " --memory 1MiB", 400, 6000);
}

static void replicas_evict_too(void **state)
{
    (void)state;
    store_more_than_fits(2, BEHIND " --memory 4MiB --replicas 2", 60, 200000);
}

static void a_broadcast_pool_asks_the_primary_for_what_is_evicted(void **state)
{
    (void)state;
    child_t servers[3];
    servers_start(servers, 3, KEPT " --memory 2MiB --replicas all");
    for (int client = 0; client < 4; client++) {
        weir_pool_t *pool = test_pool(NULL);
        if (client == 0)
            put_numbered(pool, 20, 300000);
        require_numbered(pool, 20, 300000);
        weir_pool_close(pool);
    }
}

static void an_operator_loads_what_it_needs_and_too_much_is_refused(void **state)
{
    (void)state;
    enum { COLUMNS = 12, SIZE = 500000 };
    server_start(KEPT " --memory 2MiB " WITH_PROBES);
    weir_pool_t *pool = test_pool(NULL);
    for (int i = 0; i < COLUMNS; i++)
        REQUIRE_OK(put_pattern(pool, weir_key("queue", (char[]){(char)('a' + i), 0}), SIZE, i));
    REQUIRE_ERROR(put_pattern(pool, numbered(0), 3 * MIB, 0), WEIR_FULL, "no room");
    weir_cells_t *cells;
    REQUIRE_ERROR(weir_get_row(pool, weir_key("queue", NULL), NULL, &cells), WEIR_FULL, "at once");
    REQUIRE_OK(weir_get_row(pool, weir_key("queue", NULL), &(weir_range_t){.limit = 2}, &cells));
    REQUIRE(has_pattern(cells->items[1].data, SIZE, 1));
    weir_cells_free(cells);
    weir_value_t *value;
    void *data;
    REQUIRE_OK(weir_value_reserve(pool, numbered(0), 3 * SIZE, &value, &data));
    weir_value_release(value);
    for (int i = 0; i < COLUMNS; i++) {
        REQUIRE_OK(weir_operate(pool, "take", weir_key("queue", NULL), NULL, 0, 0, &value));
        REQUIRE(weir_value_size(value) == SIZE && has_pattern(weir_value_data(value), SIZE, i));
        weir_value_release(value);
    }
    REQUIRE_EQUAL(bytes_under("kept"), 0);
    weir_pool_close(pool);
}

static void a_damaged_file_is_named_and_loses_nothing_else(void **state)
{
    (void)state;
    child_t server = server_start(KEPT);
    weir_pool_t *pool = test_pool(NULL);
    weir_key_t victim = weir_key("victim", NULL);
    REQUIRE_OK(put_pattern(pool, victim, 1000, 1));
    glob_t files;
    REQUIRE(glob("kept/*/[0-9]*/*", 0, NULL, &files) == 0 && files.gl_pathc == 1);
    put_numbered(pool, 20, 100);
    int fd = open(files.gl_pathv[0], O_WRONLY);
    REQUIRE(pwrite(fd, "damage", 6, 500) == 6 && close(fd) == 0);

    pool = restart(&server, pool, SIGKILL);
    char data[1000];
    REQUIRE_ERROR(weir_get(pool, victim, data, sizeof data, NULL), WEIR_CORRUPT, files.gl_pathv[0]);
    require_numbered(pool, 20, 100);
    REQUIRE(unlink(files.gl_pathv[0]) == 0);
    REQUIRE_ERROR(weir_get(pool, victim, data, sizeof data, NULL), WEIR_CORRUPT, "No such file");
    REQUIRE_OK(put_pattern(pool, victim, 1000, 2));
    pool = restart(&server, pool, SIGKILL);
    require_pattern(pool, victim, 1000, 2);
    globfree(&files);
    weir_pool_close(pool);
}

static void members_must_persist_in_one_place(void **state)
{
    (void)state;
    server_start(KEPT);
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, NULL));
    weir_serve_options_t options = WEIR_SERVE_OPTIONS_INIT;
    REQUIRE_ERROR(weir_server_join(server, TEST_POOL, &options), WEIR_INVALID, "same --persist");
    options.write_behind = true;
    REQUIRE_ERROR(weir_server_join(server, TEST_POOL, &options), WEIR_INVALID, "needs a place");
    options.persist = "elsewhere";
    REQUIRE_ERROR(weir_server_join(server, TEST_POOL, &options), WEIR_INVALID, "same --persist");
    options.persist = "file://./kept/";
    REQUIRE_OK(weir_server_join(server, "/" TEST_POOL "/", &options));
    REQUIRE_EQUAL(entries_in("kept"), 1);
    weir_server_close(server);
}

static void copy_fixture(void *unused)
{
    (void)unused;
    execlp("cp", "cp", "-r", "--no-preserve=mode", SOURCE_DIR "/tests/store/fixtures/queues-1",
           "kept", NULL);
    fail_msg("cannot run cp");
}

static void require_text(weir_value_t *value, const char *text)
{
    REQUIRE_EQUAL(weir_value_size(value), strlen(text) + 1);
    REQUIRE_TEXT(weir_value_data(value), text);
    weir_value_release(value);
}

/* The queue is sealed. Its first item was returned once, and then taken by one who is gone. */
static void tuples_and_queues_of_version_1_are_read(void **state)
{
    (void)state;
    child_t copier = spawn(copy_fixture, NULL);
    join_child(&copier);
    server_start(KEPT " --lease 1");
    weir_pool_t *pool = test_pool(NULL);
    const char *const tuples[] = {"whole", "striped", "new"};
    REQUIRE_OK(weir_tuple_put(pool, WEIR_ANY_SEAT, "tag", "new", sizeof "new", 0));
    for (size_t i = 0; i < COUNT_OF(tuples); i++) {
        weir_value_t *tuple;
        REQUIRE_OK(weir_tuple_take(pool, WEIR_ANY_SEAT, "tag", 0, &tuple));
        require_text(tuple, tuples[i]);
    }
    weir_work_t work;
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(weir_queue_take(pool, "jobs", 60, &work));
        require_text(work.item, work.number == 0 ? "first" : "second");
        REQUIRE_EQUAL(work.returns, work.number == 0 ? 2 : 0);
        REQUIRE_OK(weir_queue_finish(pool, "jobs", work.number));
    }
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", 0, &work), WEIR_END);
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(acknowledged_changes_outlive_a_kill),
        TEST(a_drain_persists_what_was_written_behind),
        TEST(a_replica_persists_what_its_dead_primary_had_not),
        TEST(without_replicas_the_survivors_reload_a_dead_members_rows),
        TEST(large_values_are_evicted_and_loaded),
        TEST(small_values_are_evicted_and_loaded),
        TEST(replicas_evict_too),
        TEST(a_broadcast_pool_asks_the_primary_for_what_is_evicted),
        TEST(an_operator_loads_what_it_needs_and_too_much_is_refused),
        TEST(a_damaged_file_is_named_and_loses_nothing_else),
        TEST(members_must_persist_in_one_place),
        TEST(tuples_and_queues_of_version_1_are_read),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
