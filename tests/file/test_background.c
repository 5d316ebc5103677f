/* Under async=on a commit only buffers, within the budget, and no committed step is dropped. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "series.h"

static uint64_t durable_commits(weir_writer_t *writer)
{
    uint64_t commits;
    REQUIRE_OK(weir_durable_commits(writer, &commits));
    return commits;
}

static weir_status_t commit_step(weir_writer_t *writer, const series_t *series, uint64_t step)
{
    series_put(writer, series, step);
    return weir_commit(writer);
}

static void on_ranks(int ranks, void (*run)(weir_group_t, int, int, void *), const char *location)
{
    child_t children[4];
    enter_subfolder();
    spawn_ranks(children, ranks, run, (void *)location);
    join_children(children, ranks);
}

static series_t series_of(const char *location, weir_group_t group, int rank, int ranks)
{
    return (series_t){location, 'a', 0, 0, 2000, group, rank, ranks};
}

static void write_with_hints(weir_group_t group, int rank, int ranks, void *location)
{
    series_t series = series_of(location, group, rank, ranks);
    weir_writer_t *writer = series_open(&series);
    weir_end_computation(writer);
    for (uint64_t step = 0; step < 3; step++)
        REQUIRE_OK(commit_step(writer, &series, step));
    for (int iteration = 0; iteration < 20; iteration++, usleep(1000))
        REQUIRE_OK(weir_end_iteration(writer));
    REQUIRE_AT_MOST(bytes_under("run.weir"), 1000);
    REQUIRE_EQUAL(durable_commits(writer), 0);
    REQUIRE_TEXT(history("run.weir", false), "~");
    REQUIRE_OK(weir_end_iteration(writer));

    weir_begin_computation(writer);
    AWAIT(durable_commits(writer) == 3);
    REQUIRE_TEXT(history("run.weir", false), "aaa~");

    weir_end_computation(writer);
    REQUIRE_OK(weir_end_iteration(writer));
    REQUIRE_OK(commit_step(writer, &series, 3));
    REQUIRE_OK(weir_flush(writer));
    REQUIRE_EQUAL(durable_commits(writer), 4);
    for (uint64_t step = 4; step < 200; step++) /* more than may be pending */
        REQUIRE_OK(commit_step(writer, &series, step));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_EQUAL(strspn(history("run.weir", false), "a"), 200);
}

static void nothing_is_written_outside_computation_unless_it_is_waited_for(void **state)
{
    (void)state;
    on_ranks(1, write_with_hints, "run.weir?async=on&budget=1GiB");
    on_ranks(3, write_with_hints, "run.weir?async=on&budget=1GiB");
}

static void one_rank_needs_no_further_call(void **state)
{
    (void)state;
    weir_writer_t *writer = series_begin(&(series_t){"run.weir?async=on", 'a', .end = 2});
    AWAIT(strcmp(history("run.weir", false), "aa~") == 0);
    weir_end_computation(writer);
    REQUIRE_OK(commit_step(writer, &(series_t){.run = 'a'}, 2));
    weir_writer_abort(writer);
    REQUIRE_TEXT(history("run.weir", true), "aaa?");
}

static void write_beyond_the_budget(void *location)
{
    enum { BLOCK = 4 << 20 };
    weir_box_t box = {1, {BLOCK}, {0}, {BLOCK}};
    uint64_t before = process_memory(getpid(), "VmHWM");
    weir_writer_t *writer = series_open(&(series_t){.location = location});
    weir_end_computation(writer); /* so only the wait for room moves anything */
    for (int step = 0; step < 16; step++) {
        void *data;
        REQUIRE_OK(weir_reserve(writer, "v", WEIR_U8, &box, &data));
        REQUIRE((uintptr_t)data % 64 == 0);
        memset(data, step, BLOCK);
        REQUIRE_OK(weir_commit(writer));
    }
    if (memory_is_measurable())
        REQUIRE_AT_MOST(process_memory(getpid(), "VmHWM") - before,
                        (getenv("UNDER_SHIM") ? 6 : 4) * BLOCK);
    REQUIRE_OK(weir_writer_close(writer));

    weir_reader_t *reader = open_reader("run.weir");
    for (int step = 0; step < 16; step++) {
        weir_statistics_t statistics = {.size = sizeof statistics};
        REQUIRE_OK(weir_next_step(reader, 0));
        uint64_t read = io_counter("rchar");
        REQUIRE_OK(weir_statistics(reader, "v", 0, &statistics));
        REQUIRE(statistics.count == BLOCK && statistics.min == step && statistics.max == step);
        REQUIRE_AT_MOST(io_counter("rchar") - read, 1000); /* they were stored */
    }
    weir_reader_close(reader);
}

static void memory_stays_within_the_budget(void **state)
{
    (void)state;
    child_t child = spawn(write_beyond_the_budget, "run.weir?async=on&budget=12MiB");
    join_child(&child);
    child = spawn(write_beyond_the_budget, "run.weir?async=on");
    join_child(&child);
}

static void a_step_larger_than_the_budget_is_refused_and_the_next_goes_through(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?budget=1MiB", NULL), WEIR_INVALID,
                  "async=on");
    series_t series = {"run.weir?async=on&budget=100KiB", 'a', .end = 1};
    writer = series_begin(&series);
    series.columns = 3000;
    REQUIRE_ERROR(commit_step(writer, &series, 1), WEIR_FULL, "raise budget=");
    series.columns = 2000;
    REQUIRE_OK(commit_step(writer, &series, 1));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_TEXT(history("run.weir", false), "aa.");
}

static void limit_files_to(rlim_t bytes)
{
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}) == 0);
}

static void write_into_a_limit(weir_group_t group, int rank, int ranks, void *location)
{
    series_t series = series_of(location, group, rank, ranks);
    series.end = 1;
    weir_writer_t *writer = series_begin(&series);
    REQUIRE_OK(weir_flush(writer));
    limit_files_to(rank == ranks - 1 ? 5000 : RLIM_INFINITY);
    REQUIRE_OK(commit_step(writer, &series, 1));
    weir_status_t status;
    AWAIT((status = weir_end_iteration(writer)) != WEIR_OK);
    REQUIRE_ERROR(status, WEIR_FULL, "File too large");
    REQUIRE_ERROR(weir_commit(writer), WEIR_FULL, "will be tried again");
    status = weir_write(writer, "run", WEIR_I8, NULL, "x");
    REQUIRE_STATUS(status, rank == ranks - 1 ? WEIR_FULL : WEIR_OK);
    REQUIRE_STATUS(weir_commit(writer), WEIR_FULL);
    uint64_t durable;
    REQUIRE_STATUS(weir_durable_commits(writer, &durable), WEIR_FULL);
    REQUIRE_EQUAL(durable, 1);

    limit_files_to(RLIM_INFINITY);
    REQUIRE_OK(commit_step(writer, &series, 2));
    REQUIRE_OK(weir_flush(writer));
    REQUIRE_EQUAL(durable_commits(writer), 3);

    limit_files_to(rank == 0 ? 5000 : RLIM_INFINITY);
    REQUIRE_OK(commit_step(writer, &series, 3));
    REQUIRE_ERROR(weir_writer_close(writer), WEIR_FULL, "the last 1 committed step may be lost");
    limit_files_to(RLIM_INFINITY);
    REQUIRE(strcmp(history("run.weir", true), strstr(location, "keep") ? "aa?" : "aaa?") == 0);
}

static void a_late_error_comes_at_the_next_call_and_the_step_is_tried_again(void **state)
{
    (void)state;
    setenv("WEIR_LOG", "off", 1); /* stderr may be a file, and over the limit */
    on_ranks(1, write_into_a_limit, "run.weir?async=on");
    on_ranks(3, write_into_a_limit, "run.weir?async=on");
    on_ranks(2, write_into_a_limit, "run.weir?async=on&keep=2&sync=none");
    unsetenv("WEIR_LOG");
}

static void durable_commits_count_those_that_a_file_does_not_take(void **state)
{
    (void)state;
    series_t series = {.location = "run.weir?async=on&every=3&budget=1MiB, null:", .run = 'a'};
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = 0; step < 5; step++) {
        if (step == 2) {
            REQUIRE_OK(weir_flush(writer));
            weir_end_computation(writer);
        }
        REQUIRE_OK(commit_step(writer, &series, step));
    }
    REQUIRE_EQUAL(durable_commits(writer), 3);
    REQUIRE_OK(weir_writer_close(writer));

    writer = series_begin(&(series_t){"run.weir", 'a', .end = 2});
    weir_end_computation(writer);
    REQUIRE_EQUAL(durable_commits(writer), 2);
    REQUIRE_OK(weir_writer_close(writer));
}

static weir_collectives_t real;
static pthread_t caller;

static weir_status_t checked_minimum(uint64_t copy, int64_t *value)
{
    REQUIRE(pthread_equal(pthread_self(), caller));
    return real.minimum(copy, value);
}

static weir_status_t checked_broadcast(uint64_t copy, void *data, size_t bytes)
{
    REQUIRE(pthread_equal(pthread_self(), caller));
    return real.broadcast(copy, data, bytes);
}

static weir_status_t checked_send(uint64_t copy, int to, const void *data, size_t bytes)
{
    REQUIRE(pthread_equal(pthread_self(), caller));
    return real.send(copy, to, data, bytes);
}

static void write_with_checked_group(weir_group_t group, int rank, int ranks, void *location)
{
    weir_collectives_t checked = real = *group.collectives;
    checked.minimum = checked_minimum;
    checked.broadcast = checked_broadcast;
    checked.send = checked_send;
    caller = pthread_self();
    series_t series = series_of(location, (weir_group_t){&checked, 0}, rank, ranks);
    series.end = 150;
    series.columns = 10;
    REQUIRE_OK(weir_writer_close(series_begin(&series)));
}

static void only_the_callers_thread_uses_the_group(void **state)
{
    (void)state;
    on_ranks(4, write_with_checked_group, "run.weir?async=on&budget=1MiB&keep=3&sync=none");
    REQUIRE_TEXT(history("run.weir", false), "aaa.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nothing_is_written_outside_computation_unless_it_is_waited_for),
        TEST(one_rank_needs_no_further_call),
        TEST(memory_stays_within_the_budget),
        TEST(a_step_larger_than_the_budget_is_refused_and_the_next_goes_through),
        TEST(a_late_error_comes_at_the_next_call_and_the_step_is_tried_again),
        TEST(durable_commits_count_those_that_a_file_does_not_take),
        TEST(only_the_callers_thread_uses_the_group),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
