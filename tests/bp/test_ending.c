/* How a file with index=commit ends for its readers. This also runs where there are no locks. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

#define FIXTURE SOURCE_DIR "/tests/bp/version-1/indexed.bp"

/* Columns that reach past the old end of the file, which NFS may go on showing. */
enum { BEYOND_THE_INDEX = 4000 };

/* Commits a step for each "commit", and ends as it is told to. */
static void write_as_told(void *location)
{
    weir_writer_t *writer = begin_sample(location, 1);
    const char *line;
    for (uint64_t step = 1; tell_parent("done"), strcmp(line = parent_line(), "commit") == 0;)
        commit_sample(writer, step++, 0, 1, BEYOND_THE_INDEX);
    if (strcmp(line, "exit") == 0)
        exit(0);
    if (strcmp(line, "abort") == 0)
        weir_writer_abort(writer);
    else
        REQUIRE_OK(weir_writer_close(writer));
}

static child_t start_writer(const char *location)
{
    child_t writer = spawn(write_as_told, (void *)location);
    wait_for_line(&writer, "done");
    return writer;
}

static void commit(const child_t *writer)
{
    tell_child(writer, "commit");
    wait_for_line(writer, "done");
}

static void end_by(child_t *writer, const char *way)
{
    if (strcmp(way, "kill") == 0) {
        signal_child(writer, SIGKILL);
        return;
    }
    tell_child(writer, "%s", way);
    join_child(writer);
}

static void require_step(weir_reader_t *reader, uint64_t expected)
{
    REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
    check_step(reader, expected);
}

/* The last step is committed while the reader is not looking, just before the end. */
static void follow(const char *to, const char *from, const char *way, weir_status_t ending)
{
    weir_reader_t *reader;
    child_t writer = start_writer(to);
    REQUIRE_OK(weir_reader_open(&reader, from, NULL));
    for (uint64_t step = 0; step < 2; step++) {
        require_step(reader, step);
        REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_TIMEOUT);
        commit(&writer);
    }
    end_by(&writer, way);
    require_step(reader, 2);
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), ending);
    REQUIRE_OK(weir_reader_close(reader));
}

static void a_reader_that_has_caught_up_waits_until_the_close(void **state)
{
    (void)state;
    follow("run.bp?index=commit&codec=zlib", "run.bp", "close", WEIR_END);
    REQUIRE_EQUAL(entries_in("."), 1);
    enter_subfolder();
    follow("parts.bp?index=commit&subfiles=1&codec=zlib", "parts.bp", "close", WEIR_END);
    REQUIRE_EQUAL(entries_in("."), 2);
}

static void no_other_end_is_taken_for_a_close(void **state)
{
    (void)state;
    follow("killed.bp?index=commit", "killed.bp", "kill", WEIR_PEER_LOST);
    follow("aborted.bp?index=commit", "aborted.bp", "abort", WEIR_PEER_LOST);
    follow("exited.bp?index=commit", "exited.bp", "exit", WEIR_PEER_LOST);
}

static void a_writer_on_another_node_is_known_by_its_heartbeat(void **state)
{
    (void)state;
    weir_reader_t *reader;
    setenv("SHIM_OTHER_NODE", "1", 1);
    child_t writer = start_writer("run.bp?index=commit");
    unsetenv("SHIM_OTHER_NODE");
    REQUIRE_OK(weir_reader_open(&reader, "run.bp?timeout=1.2s", NULL));
    require_step(reader, 0);
    REQUIRE_STATUS(weir_next_step(reader, 1.3), WEIR_TIMEOUT);
    end_by(&writer, "kill");
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), WEIR_PEER_LOST);
    REQUIRE_OK(weir_reader_close(reader));
}

static void write_quickly(void *steps)
{
    weir_writer_t *writer = begin_sample("run.bp?index=commit", 1);
    tell_parent("begun");
    for (uint64_t step = 1; step < *(const uint64_t *)steps; step++)
        commit_sample(writer, step, 0, 1, 12);
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_reader_that_races_the_writer_loses_no_step(void **state)
{
    (void)state;
    weir_reader_t *reader;
    weir_status_t status;
    uint64_t steps = 150, seen = 0;
    child_t writer = spawn(write_quickly, &steps);
    wait_for_line(&writer, "begun");
    REQUIRE_OK(weir_reader_open(&reader, "run.bp", NULL));
    while ((status = weir_next_step(reader, 0)) == WEIR_OK || status == WEIR_TIMEOUT)
        if (status == WEIR_OK)
            check_step(reader, seen++);
    REQUIRE_STATUS(status, WEIR_END);
    REQUIRE_EQUAL(seen, steps);
    REQUIRE_OK(weir_reader_close(reader));
    join_child(&writer);
}

static void a_later_close_mends_a_file_whose_writer_died(void **state)
{
    (void)state;
    static const char *const locations[] = {"run.bp?mode=append",
                                            "run.bp?mode=append&index=commit"};
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        weir_writer_t *writer;
        weir_writer_abort(begin_sample("run.bp?index=commit", 2));
        require_steps("run.bp", 2, WEIR_PEER_LOST);
        REQUIRE_OK(weir_writer_open(&writer, locations[i], NULL));
        REQUIRE_OK(weir_writer_close(writer));
        require_steps("run.bp", 2, WEIR_END);
        REQUIRE_EQUAL(entries_in("."), 1);
    }
    /* Another program knows nothing of what lies beside the file. */
    weir_writer_abort(begin_sample("run.bp?index=commit", 2));
    REQUIRE_OK(weir_writer_close(begin_sample("other.bp", 3)));
    REQUIRE(rename("other.bp", "run.bp") == 0);
    require_steps("run.bp", 3, WEIR_END);
}

static void a_writer_goes_on_after_another_that_added_nothing(void **state)
{
    (void)state;
    weir_writer_t *first = begin_sample("run.bp?index=commit", 1), *second;
    REQUIRE_OK(weir_writer_open(&second, "run.bp?mode=append", NULL));
    REQUIRE_OK(weir_writer_close(second));
    commit_sample(first, 1, 0, 1, 12);
    require_steps("run.bp", 2, WEIR_TIMEOUT);
    REQUIRE_OK(weir_writer_close(first));
    REQUIRE_EQUAL(entries_in("."), 1);
}

static void under_end_exit_only_the_run_outlasts_a_commit(void **state)
{
    (void)state;
    follow("exited.bp?index=commit&end=exit", "exited.bp?follow=run", "exit", WEIR_END);
    follow("aborted.bp?index=commit&end=exit", "aborted.bp?follow=run", "abort", WEIR_END);
    REQUIRE_EQUAL(entries_in("."), 2);
    write_text_file("weir.ini", "[fields]\nto = run.bp?index=commit&end=exit\n");
    follow("fields", "fields", "kill", WEIR_PEER_LOST);
    require_steps("run.bp", 3, WEIR_END);
}

static void under_end_commit_nothing_does(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?end=commit", NULL), WEIR_INVALID,
                  "without index=commit");
    writer = begin_sample("run.bp?index=commit&end=commit", 2);
    require_steps("run.bp?follow=run", 2, WEIR_END);
    REQUIRE_EQUAL(entries_in("."), 1);
    REQUIRE_OK(weir_writer_close(writer));
}

static void version_1_still_tells_of_its_writer(void **state)
{
    (void)state;
    require_steps(FIXTURE, 2, WEIR_PEER_LOST);
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {
        TEST(a_reader_that_has_caught_up_waits_until_the_close),
        TEST(no_other_end_is_taken_for_a_close),
        TEST(a_reader_that_races_the_writer_loses_no_step),
    };
    const struct CMUnitTest on_one_node[] = {
        TEST(a_later_close_mends_a_file_whose_writer_died),
        TEST(a_writer_goes_on_after_another_that_added_nothing),
        TEST(under_end_exit_only_the_run_outlasts_a_commit),
        TEST(under_end_commit_nothing_does),
        TEST(version_1_still_tells_of_its_writer),
    };
    const struct CMUnitTest without_locks[] = {
        TEST(a_writer_on_another_node_is_known_by_its_heartbeat),
    };
    return run_chosen_tests(anywhere, COUNT_OF(anywhere)) +
           (getenv("UNDER_SHIM") ? run_chosen_tests(without_locks, COUNT_OF(without_locks))
                                 : run_chosen_tests(on_one_node, COUNT_OF(on_one_node)));
}
