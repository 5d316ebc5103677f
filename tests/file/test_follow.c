/* A reader follows a growing file, and tells a slow writer from a finished one and a dead one. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "series.h"

static const series_t two_steps = {.location = "run.weir", .run = 'a', .end = 2};

static void require_next(weir_reader_t *reader, char run)
{
    REQUIRE_OK(weir_next_step(reader, 30));
    REQUIRE_EQUAL(check_step(reader), run);
}

static void a_reader_may_come_before_the_file(void **state)
{
    (void)state;
    uint64_t steps;
    weir_reader_t *reader = open_reader("run.weir?timeout=1ms");
    REQUIRE_STATUS(weir_step_count(reader, &steps), WEIR_NOT_FOUND);
    REQUIRE_STATUS(weir_seek(reader, 0), WEIR_NOT_FOUND);
    REQUIRE_ERROR(weir_next_step(reader, 0.05), WEIR_TIMEOUT, "no such file yet");
    REQUIRE(access("run.weir", F_OK) != 0);
    write_series_on(2, two_steps);
    REQUIRE(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
    REQUIRE_TEXT(read_on(reader, 30), "aa.");
    weir_reader_close(reader);
}

static void a_slow_writer_is_waited_for_beyond_the_timeout(void **state)
{
    (void)state;
    child_t writer = spawn_writer(two_steps);
    weir_reader_t *reader = open_reader("run.weir?timeout=1.5s");
    REQUIRE_TEXT(read_on(reader, 2), "aa~");
    order(&writer, "put", "WEIR_OK");
    REQUIRE_TEXT(read_on(reader, 0), "~");
    order(&writer, "commit", "WEIR_OK");
    require_next(reader, 'a');
    order(&writer, "close", "WEIR_OK");
    REQUIRE_TEXT(read_on(reader, 30), ".");
    REQUIRE_TEXT(read_on(reader, 0), ".");
    weir_reader_close(reader);
}

static void a_dead_writer_on_this_node_is_noticed_without_waiting(void **state)
{
    (void)state;
    child_t writer = spawn_writer(two_steps);
    weir_reader_t *reader = open_reader("run.weir?timeout=never");
    REQUIRE_TEXT(read_on(reader, 0), "aa~");
    order(&writer, "commit", "WEIR_OK");
    signal_child(&writer, SIGKILL);
    REQUIRE_TEXT(read_on(reader, 0), "a?");
    REQUIRE_ERROR(weir_next_step(reader, 0), WEIR_PEER_LOST, "after 3 steps, without closing");

    write_series("run.weir?mode=append", 'b', 3, 4);
    REQUIRE_TEXT(read_on(reader, 0), "b.");
    weir_reader_close(reader);
}

static void a_writer_that_dies_before_its_first_step_is_noticed(void **state)
{
    (void)state;
    child_t writer = spawn_writer((series_t){.location = "run.weir"});
    REQUIRE_TEXT(history("run.weir", false), "~");
    signal_child(&writer, SIGKILL);
    REQUIRE_TEXT(history("run.weir", false), "?");
}

static void a_stopped_writer_is_lost_after_the_timeout_and_found_again(void **state)
{
    (void)state;
    child_t writer = spawn_writer(two_steps);
    signal_child(&writer, SIGSTOP);
    weir_reader_t *reader = open_reader("run.weir?timeout=0.6s");
    REQUIRE_TEXT(read_on(reader, 30), "aa?");
    signal_child(&writer, SIGCONT);
    order(&writer, "commit", "WEIR_OK");
    order(&writer, "close", "WEIR_OK");
    REQUIRE_TEXT(read_on(reader, 30), "a.");
    weir_reader_close(reader);
}

static void a_copy_of_an_unclosed_file_does_not_wait_for_the_timeout(void **state)
{
    (void)state;
    spawn_writer(two_steps);
    copy_folder("run.weir", "copy.weir");
    REQUIRE_TEXT(history("copy.weir?timeout=never", true), "aa?");
}

static void a_last_step_is_not_visible_until_its_data_is(void **state)
{
    (void)state;
    series_t series = two_steps;
    series.columns = 10000;
    child_t writer = spawn_writer(series);
    const char *data = "run.weir/data-000001-0";
    uint64_t before = size_of(data);
    order(&writer, "commit", "WEIR_OK");
    size_t size;
    char *whole = read_whole_file(data, &size);

    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE(truncate(data, (off_t)before + 100) == 0);
    REQUIRE_TEXT(read_on(reader, 0), "aa~");
    whole[before + 200000] ^= 1;
    write_file(data, whole, size);
    REQUIRE_TEXT(read_on(reader, 0), "~");
    REQUIRE_STATUS(weir_seek(reader, 2), WEIR_NOT_FOUND);
    flip_bit(data, before + 200000, 0);
    REQUIRE_TEXT(read_on(reader, 0), "a~");
    weir_reader_close(reader);
    free(whole);
}

static void write_and_abort(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)argument;
    weir_writer_abort(
        series_begin(&(series_t){"run.weir?subfiles=3", 'a', 0, 5, 4, group, rank, ranks}));
}

/* As a node that is lost without sync=commit may leave it. */
static void steps_whose_data_one_rank_never_stored_are_left_out(void **state)
{
    (void)state;
    child_t writers[3];
    spawn_ranks(writers, 3, write_and_abort, NULL);
    join_children(writers, 3);
    const char *data = "run.weir/data-000001-1";
    REQUIRE(truncate(data, (off_t)size_of(data) * 7 / 10) == 0);
    REQUIRE_TEXT(history("run.weir", true), "aaa?");
    REQUIRE(strstr(weir_last_error(), "step 3 is incomplete"));
    write_series("run.weir?mode=append", 'b', 3, 4);
    REQUIRE_TEXT(history("run.weir", true), "aaab.");
}

enum { RACED_STEPS = 300 };

static void follow(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)rank, (void)ranks, (void)argument;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group;
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, "run.weir", &options));
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_TIMEOUT);
    tell_parent("waiting");
    const char *found = read_on(reader, 60);
    REQUIRE_EQUAL(strspn(found, "a"), RACED_STEPS);
    REQUIRE_TEXT(found + RACED_STEPS, ".");
    REQUIRE_OK(weir_reader_close(reader));
}

static void ranks_follow_ranks_at_full_speed(void **state)
{
    (void)state;
    child_t readers[2];
    spawn_ranks(readers, 2, follow, NULL);
    wait_for_line(&readers[1], "waiting");
    write_series_on(3, (series_t){"run.weir", 'a', .end = RACED_STEPS, .columns = 3000});
    join_children(readers, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reader_may_come_before_the_file),
        TEST(a_slow_writer_is_waited_for_beyond_the_timeout),
        TEST(a_dead_writer_on_this_node_is_noticed_without_waiting),
        TEST(a_writer_that_dies_before_its_first_step_is_noticed),
        TEST(a_stopped_writer_is_lost_after_the_timeout_and_found_again),
        TEST(a_copy_of_an_unclosed_file_does_not_wait_for_the_timeout),
        TEST(a_last_step_is_not_visible_until_its_data_is),
        TEST(steps_whose_data_one_rank_never_stored_are_left_out),
        TEST(ranks_follow_ranks_at_full_speed),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
