/* What is particular to steps in a pool. The other tests run on pools too. */
#include <signal.h>
#include <unistd.h>

#include "scenario.h"
#include "support/servers.h"

#define RUN "pool:" TEST_POOL "/run"

enum { CELLS = 1 << 18, STEP_BYTES = CELLS * 4 };

/* Children inherit these. */
static const char *location;
static int32_t first, end, mark;
static bool dies;

static weir_status_t write_step(weir_writer_t *writer, int32_t step)
{
    static int32_t values[CELLS];
    uint64_t count = CELLS / (uint64_t)self.ranks, start = count * (uint64_t)self.rank;
    for (uint64_t i = 0; i < count; i++)
        values[i] = mark + step + (int32_t)(start + i);
    if (step == 0) {
        REQUIRE_OK(weir_set_constant(writer, "mesh"));
        WRITE_INTS(writer, "mesh", LINE(4, 4 / self.ranks * self.rank, 1), 7);
    }
    return weir_write(writer, "u", WEIR_I32, LINE(CELLS, start, count), values);
}

static void write_steps(void)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, location, &self.options));
    for (int32_t step = first; step < end; step++) {
        REQUIRE_OK(write_step(writer, step));
        REQUIRE_OK(weir_commit(writer));
    }
    if (dies) {
        REQUIRE_OK(write_step(writer, end));
        tell_parent("written");
        await_parent("never");
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void stage(const char *where, int ranks, int32_t from, int32_t to, int32_t marked)
{
    location = where, first = from, end = to, mark = marked, dies = false;
    run_program(ranks, NULL, write_steps);
}

/* It is left in the middle of the step after. */
static child_t stage_and_stay(const char *where, int32_t steps)
{
    child_t writer;
    location = where, first = 0, end = steps, mark = 0, dies = true;
    start_program(&writer, 1, NULL, write_steps);
    wait_for_line(&writer, "written");
    return writer;
}

static void require_step(weir_reader_t *reader, int32_t step, int32_t marked)
{
    enter_step(reader, (uint64_t)step);
    REQUIRE_INTS(reader, "u", SPAN(CELLS / 2 - 1, 2), marked + step + CELLS / 2 - 1,
                 marked + step + CELLS / 2);
    REQUIRE_INTS(reader, "mesh", SPAN(0, 1), 7);
}

static weir_reader_t *open_reader(const char *where)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, where, NULL));
    return reader;
}

static void finish(weir_reader_t *reader, weir_status_t ending)
{
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), ending);
    REQUIRE_OK(weir_reader_close(reader));
}

static weir_member_t pool_totals(void)
{
    weir_pool_t *pool = test_pool(NULL);
    weir_pool_status_t *status;
    weir_member_t totals = {0};
    REQUIRE_OK(weir_pool_status(pool, 60, &status));
    for (size_t i = 0; i < status->member_count; i++) {
        totals.bytes += status->members[i].bytes;
        totals.memory_used += status->members[i].memory_used;
    }
    free(status);
    weir_pool_close(pool);
    return totals;
}

static uint64_t steps_in_memory(void)
{
    return (pool_totals().bytes + STEP_BYTES / 8) / STEP_BYTES;
}

static void keep_bounds_the_steps_across_writers(void **state)
{
    (void)state;
    servers_start((child_t[2]){0}, 2, "");
    stage(RUN "?keep=3", 4, 0, 10, 0);
    REQUIRE_EQUAL(steps_in_memory(), 3);
    stage(RUN "?keep=3&mode=append", 1, 10, 12, 1000);
    REQUIRE_EQUAL(steps_in_memory(), 3);
    weir_reader_t *reader = open_reader(RUN);
    REQUIRE_ERROR(weir_seek(reader, 8), WEIR_NOT_FOUND, "the first is 9");
    require_step(reader, 9, 0);
    require_step(reader, 10, 1000);
    require_step(reader, 11, 1000);
    finish(reader, WEIR_END);
}

static void rewinding_and_replacing_free_the_old_steps(void **state)
{
    (void)state;
    weir_writer_t *writer;
    server_start(" ");
    stage(RUN, 2, 0, 6, 0);
    stage(RUN "2", 1, 0, 1, 0);
    REQUIRE_ERROR(weir_writer_open(&writer, RUN "?rewind=7", NULL), WEIR_INVALID, "rewind=7");
    stage(RUN "?rewind=2", 4, 2, 3, 1000);
    REQUIRE_EQUAL(steps_in_memory(), 4);
    weir_reader_t *reader = open_reader(RUN);
    require_step(reader, 0, 0);
    require_step(reader, 1, 0);

    /* The old steps go at the first commit, and not before. */
    self = (self_t){.ranks = 1};
    REQUIRE_OK(weir_writer_open(&writer, RUN, NULL));
    require_step(reader, 2, 1000);
    REQUIRE_OK(write_step(writer, 0));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_EQUAL(steps_in_memory(), 2);
    REQUIRE_ERROR(weir_read(reader, "u", WEIR_I32, SPAN(0, 1), &mark, sizeof mark), WEIR_NOT_FOUND,
                  "no longer in the pool");
    finish(reader, WEIR_NOT_FOUND);
}

static void a_rewind_gives_up_nothing_until_it_commits_or_closes(void **state)
{
    (void)state;
    weir_writer_t *writer;
    server_start(" ");
    stage(RUN "?keep=4", 2, 0, 3, 0);
    stage(RUN "?keep=4&mode=append", 1, 3, 5, 0);
    child_t killed;
    location = RUN "?rewind=2", first = end = 2, mark = 1000, dies = true;
    start_program(&killed, 1, NULL, write_steps);
    wait_for_line(&killed, "written");
    signal_child(&killed, SIGKILL);
    REQUIRE_OK(weir_writer_open(&writer, RUN "?rewind=0", NULL));
    weir_writer_abort(writer);
    weir_reader_t *reader = open_reader(RUN);
    for (int32_t step = 1; step < 5; step++)
        require_step(reader, step, 0);
    finish(reader, WEIR_END);

    stage(RUN "?rewind=2", 2, 2, 2, 0);
    REQUIRE_EQUAL(steps_in_memory(), 1);
    reader = open_reader(RUN);
    require_step(reader, 1, 0);
    finish(reader, WEIR_END);
}

static void a_killed_writer_leaves_its_committed_steps(void **state)
{
    (void)state;
    server_start(" ");
    child_t writer = stage_and_stay(RUN, 2);
    signal_child(&writer, SIGKILL);
    weir_reader_t *reader = open_reader(RUN);
    require_step(reader, 0, 0);
    require_step(reader, 1, 0);
    finish(reader, WEIR_PEER_LOST);
    stage(RUN "?mode=append", 2, 2, 3, 1000);
    REQUIRE_EQUAL(steps_in_memory(), 3);
    reader = open_reader(RUN);
    REQUIRE_OK(weir_seek(reader, 1));
    require_step(reader, 2, 1000);
    finish(reader, WEIR_END);
}

static void a_writer_that_fails_before_any_commit_is_not_awaited(void **state)
{
    (void)state;
    server_start(" ");
    child_t killed = stage_and_stay(RUN, 0);
    weir_reader_t *reader = open_reader(RUN), *other = open_reader(RUN "2");
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_TIMEOUT);
    signal_child(&killed, SIGKILL);
    REQUIRE_STATUS(weir_next_step(reader, 30), WEIR_PEER_LOST);

    weir_writer_t *writer;
    for (int attempt = 0; attempt < 2; attempt++) {
        REQUIRE_OK(weir_writer_open(&writer, RUN "2", NULL));
        REQUIRE_STATUS(weir_next_step(other, 0), WEIR_TIMEOUT);
        weir_writer_abort(writer);
        REQUIRE_STATUS(weir_next_step(other, 0), WEIR_PEER_LOST);
    }
    REQUIRE_OK(weir_reader_close(other));
    REQUIRE_OK(weir_reader_close(reader));
    stage(RUN, 2, 0, 1, 0);
    reader = open_reader(RUN);
    require_step(reader, 0, 0);
    finish(reader, WEIR_END);
}

static void a_producer_holds_its_steps_until_it_closes(void **state)
{
    (void)state;
    server_start(" ");
    child_t writer = stage_and_stay(RUN "?hold=producer", 2);
    REQUIRE_ERROR(weir_writer_open(&(weir_writer_t *){NULL}, RUN "2?defer=5s", NULL), WEIR_INVALID,
                  "defer= has no effect");
    REQUIRE_AT_MOST(pool_totals().memory_used, 0.5 * STEP_BYTES);
    weir_reader_t *reader = open_reader(RUN);
    require_step(reader, 0, 0);
    signal_child(&writer, SIGKILL);
    enter_step(reader, 1);
    REQUIRE_ERROR(weir_read(reader, "u", WEIR_I32, SPAN(0, 1), &mark, sizeof mark), WEIR_PEER_LOST,
                  "producer");
    finish(reader, WEIR_PEER_LOST);

    stage(RUN "?hold=producer&keep=2&budget=8MiB", 2, 0, 40, 0);
    REQUIRE_EQUAL(steps_in_memory(), 2);
    reader = open_reader(RUN);
    require_step(reader, 38, 0);
    require_step(reader, 39, 0);
    finish(reader, WEIR_END);
}

static void write_until_full(void)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, RUN, &self.options));
    weir_status_t status = WEIR_OK;
    for (end = 0; status == WEIR_OK; end += status == WEIR_OK) {
        (void)write_step(writer, end);
        status = weir_commit(writer);
    }
    REQUIRE_AGREED(status, WEIR_FULL, "no room");
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_full_pool_fails_the_commit_and_keeps_the_rest(void **state)
{
    (void)state;
    server_start("--memory 6MiB");
    mark = 0;
    run_program(4, NULL, write_until_full);
    REQUIRE_EQUAL(steps_in_memory(), 5);
    weir_reader_t *reader = open_reader(RUN);
    for (int32_t step = 0; step < 5; step++)
        require_step(reader, step, 0);
    enter_step(reader, 5);
    REQUIRE(!has_variable(reader, "u"));
    finish(reader, WEIR_END);
}

static void replicated_steps_survive_a_server(void **state)
{
    (void)state;
    child_t servers[3];
    servers_start(servers, 3, "--replicas 2");
    stage(RUN, 4, 0, 5, 0);
    weir_reader_t *reader = open_reader(RUN);
    require_step(reader, 0, 0);
    signal_child(&servers[1], SIGKILL);
    for (int32_t step = 1; step < 5; step++)
        require_step(reader, step, 0);
    finish(reader, WEIR_END);
}

static void steps_survive_a_restart_of_a_persisted_pool(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "--persist kept");
    stage(RUN "?keep=3", 4, 0, 4, 0);
    stage(RUN "?keep=3&mode=append&hold=producer", 2, 4, 5, 1000);
    signal_child(&servers[0], SIGKILL);
    signal_child(&servers[1], SIGKILL);

    enter_subfolder();
    server_start("--persist ../kept --memory 3MiB");
    stage(RUN "?mode=append", 1, 5, 6, 2000);
    weir_reader_t *reader = open_reader(RUN "?transport=tcp");
    require_step(reader, 2, 0);
    require_step(reader, 3, 0);
    require_step(reader, 4, 1000);
    require_step(reader, 5, 2000);
    finish(reader, WEIR_END);
}

static void copy_fixture(void *unused)
{
    (void)unused;
    execlp("cp", "cp", "-r", "--no-preserve=mode", SOURCE_DIR "/tests/store/fixtures/steps-1",
           "kept", NULL);
    fail_msg("cannot run cp");
}

/* Two ranks wrote steps 0 and 1, and one appended step 2 with keep=2. In step S, u is 10 S and on.
 */
static void persisted_steps_of_version_1_are_read_and_extended(void **state)
{
    (void)state;
    child_t copier = spawn(copy_fixture, NULL);
    join_child(&copier);
    server_start("--persist kept");
    weir_reader_t *reader = open_reader(RUN);
    for (int32_t step = 1; step < 3; step++) {
        enter_step(reader, (uint64_t)step);
        REQUIRE_INTS(reader, "u", NULL, 10 * step, 10 * step + 1, 10 * step + 2, 10 * step + 3);
        REQUIRE_INTS(reader, "mesh", NULL, 7, 8, 9, 10);
    }
    finish(reader, WEIR_END);
    stage(RUN "?mode=append", 1, 3, 4, 0);
    reader = open_reader(RUN);
    REQUIRE_OK(weir_seek(reader, 2));
    require_step(reader, 3, 0);
    finish(reader, WEIR_END);
}

static void reductions_over_a_box_run_in_the_servers(void **state)
{
    (void)state;
    servers_start((child_t[2]){0}, 2, "");
    stage(RUN, 4, 0, 1, 0);
    weir_reader_t *reader = open_reader(RUN "?transport=tcp");
    enter_step(reader, 0);
    weir_statistics_t statistics = {.size = sizeof statistics};
    weir_findings_t findings = {.size = sizeof findings};
    REQUIRE_OK(weir_query_statistics(reader, "u", WEIR_QUERY(.box = SPAN(10, 100001)), &statistics,
                                     &findings));
    REQUIRE(statistics.min == 10 && statistics.max == 100010);
    REQUIRE(fabs(statistics.mean - 50010) < 1e-6);
    REQUIRE_EQUAL(findings.in_place_bytes, 4 * 100001);
    finish(reader, WEIR_END);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(keep_bounds_the_steps_across_writers),
        TEST(rewinding_and_replacing_free_the_old_steps),
        TEST(a_rewind_gives_up_nothing_until_it_commits_or_closes),
        TEST(a_killed_writer_leaves_its_committed_steps),
        TEST(a_writer_that_fails_before_any_commit_is_not_awaited),
        TEST(a_producer_holds_its_steps_until_it_closes),
        TEST(a_full_pool_fails_the_commit_and_keeps_the_rest),
        TEST(replicated_steps_survive_a_server),
        TEST(steps_survive_a_restart_of_a_persisted_pool),
        TEST(persisted_steps_of_version_1_are_read_and_extended),
        TEST(reductions_over_a_box_run_in_the_servers),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
