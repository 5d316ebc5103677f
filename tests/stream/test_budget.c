/* What a writer holds for its readers is bounded, and `full` says what happens at the bound. */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

static void block_waits_until_a_step_is_released(void)
{
    program_t *writer = start_writer(FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "write 4");
    for (int step = 0; step < 2; step++) {
        order(writer, "stage");
        TAKE(reader, step);
        AWAIT(writer_is_held());
        REQUIRE(!has_finished(writer));
        DO(reader, "release");
        REQUIRE_OK(outcome(writer));
        DO(writer, "commit");
    }
    FINISH(writer, reader, 6);
}

static bool log_names(const program_t *reader)
{
    char pid[16];
    snprintf(pid, sizeof pid, "[%d]", (int)reader->children[0].pid);
    char *log = read_whole_file("writer.log", NULL);
    bool named = strstr(log, pid);
    free(log);
    return named;
}

/* The line is logged after about two seconds, which is well past the timeout. */
static void a_slow_reader_is_named_and_never_dropped(void)
{
    program_t *writer = start_writer("readers=2&timeout=1s&" FOUR_STEPS);
    program_t *quick = start_reader("");
    program_t *slow = start_reader("timeout=1s");
    DO(writer, "log-to writer.log");
    order(quick, "drain");
    order(writer, "write 5");
    TAKE(slow, 0);
    AWAIT(log_names(slow));
    REQUIRE(!log_names(quick) && !has_finished(writer));
    TAKE(slow, 1);
    REQUIRE_OK(outcome(writer));
    FINISH(writer, slow, 5);
    REQUIRE_STATUS(outcome(quick), WEIR_END);
}

static void a_step_above_the_budget_is_refused_at_once(void)
{
    program_t *writer = start_writer("timeout=never&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "size 64 193");
    REQUIRE_ERROR(RUN(writer, "stage"), WEIR_FULL, "budget");
    REQUIRE_ERROR(RUN(writer, "commit"), WEIR_FULL, "budget");
    DO(writer, "size 64 192");
    DO(writer, "write 1");
    FINISH(writer, reader, 1);
}

static void the_default_budget_is_4_mib_or_four_steps(void)
{
    program_t *writer = start_writer("full=drop");
    program_t *reader = start_reader("");
    DO(writer, "write 70");
    REQUIRE_EQUAL(writer->report.counters.dropped, 70 - (4 << 20) / STEP_BYTES);
    DO(writer, "size 2048");
    DO(writer, "write 3");
    REQUIRE_EQUAL(live_status()->budget, 8 << 20);
    FINISH(writer, reader, 64 + 2);
}

static void steps_of_changing_size_reuse_the_budget(void)
{
    uint64_t seed = 1;
    program_t *writer = start_writer("budget=512KiB");
    program_t *reader = start_reader("");
    order(reader, "drain");
    for (int step = 0; step < 60; step++) {
        DO(writer, "size %d", step % 10 ? 1 + (int)random_below(&seed, 400) : 512);
        DO(writer, "write 1");
    }
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(reader), WEIR_END);
    REQUIRE_EQUAL(reader->report.taken, 60);
}

static void drop_loses_the_newest_steps_and_counts_them(void)
{
    program_t *writer = start_writer("full=drop&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "reserve never");
    DO(writer, "write 10");
    REQUIRE_EQUAL(writer->report.counters.dropped, 6);
    for (int step = 0; step < 4; step++)
        TAKE(reader, step);
    AWAIT(live_status()->held_steps == 1);
    DO(writer, "write 1");
    TAKE(reader, 10);
    FINISH(writer, reader, 5);
}

static void drop_leaves_room_for_the_step_being_reserved(void)
{
    program_t *writer = start_writer("full=drop&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "reserve always");
    DO(writer, "write 10");
    REQUIRE_EQUAL(writer->report.counters.dropped, 7);
    FINISH(writer, reader, 3);
}

static void a_constant_outlives_the_dropped_step_that_wrote_it(void)
{
    program_t *writer = start_writer("full=drop&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "reserve never");
    DO(writer, "write 4");
    DO(writer, "describe");
    DO(writer, "write 1");
    REQUIRE_EQUAL(writer->report.counters.dropped, 1);
    for (int step = 0; step < 4; step++)
        TAKE(reader, step);
    AWAIT(live_status()->held_steps == 1);
    DO(writer, "write 1");
    TAKE(reader, 5);
    DO(reader, "check-description");
}

/* Only the last writer runs out of room. The ranks' digests are compared with every answer. */
static void all_ranks_see_the_same_steps_under_drop(void)
{
    program_t *writer = start_writer("readers=2&full=drop&" FOUR_STEPS);
    program_t *readers[] = {start_reader(""), start_reader("")};
    DO(writer, "size 1 100");
    DO(writer, "write 3");
    order(readers[0], "drain");
    order(readers[1], "drain");
    DO(writer, "write 497");
    uint64_t dropped = writer->report.counters.dropped;
    DO(writer, "close-writer");
    for (int i = 0; i < 2; i++) {
        REQUIRE_STATUS(outcome(readers[i]), WEIR_END);
        REQUIRE_EQUAL(readers[i]->report.taken, 500 - dropped);
    }
    REQUIRE(dropped > 0 && readers[0]->report.digest == readers[1]->report.digest);
}

static void spill_delivers_everything_in_order(void)
{
    REQUIRE(mkdir("scratch", 0700) == 0);
    program_t *writer = start_writer("full=spill&spill=scratch&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "write 20");
    REQUIRE(writer->report.counters.spilled == 16 && writer->report.counters.dropped == 0);
    for (int step = 0; step < 10; step++)
        TAKE(reader, step);
    DO(reader, "borrow");
    DO(writer, "write 20");
    DO(reader, "check-borrowed");
    FINISH(writer, reader, 40);
    REQUIRE(entries_in("scratch") == 0 && entries_in(".") == 1);
}

static void spill_keeps_steps_for_a_reader_still_to_come(void)
{
    program_t *writer = start_writer("full=spill&timeout=never&" FOUR_STEPS);
    DO(writer, "size 16 100");
    DO(writer, "write 20");
    program_t *reader = start_reader("");
    FINISH(writer, reader, 20);
}

/* The file has no name, so it is found among the descriptors. */
static uint64_t spill_space(const program_t *writer)
{
    char pattern[64];
    glob_t found;
    uint64_t bytes = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", (int)writer->children[0].pid);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[4096] = "";
        struct stat info;
        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strstr(target, ".weir-spill-") && stat(found.gl_pathv[i], &info) == 0)
            bytes = (uint64_t)info.st_blocks * 512;
    }
    globfree(&found);
    return bytes;
}

static void spill_gives_space_back_to_a_reader_that_stays_behind(void)
{
    program_t *writer = start_writer("full=spill&" ONE_STEP);
    program_t *reader = start_reader("");
    DO(writer, "size 1024");
    DO(writer, "write 2");
    for (int step = 0; step < 22; step++) {
        DO(reader, "next");
        DO(writer, "write 1");
    }
    REQUIRE(spill_space(writer) >= 3 << 20);
    REQUIRE_AT_MOST(spill_space(writer), 12 << 20);
    FINISH(writer, reader, 24);
}

static void a_missing_spill_folder_is_refused_at_the_open(void)
{
    REQUIRE_ERROR(RUN(start_program(setting.writers), "open-writer %s",
                      live_stream("full=spill&spill=absent")),
                  WEIR_NOT_FOUND, "absent");
}

/* 48 MiB are offered to a reader that holds its first step, and is then stopped. */
static void overrun(const char *options, bool blocks)
{
    program_t *writer = start_writer(options);
    program_t *reader = start_reader("");
    DO(writer, "size 1024");
    DO(writer, "write 1");
    TAKE(reader, 0);
    order(writer, "write 23");
    if (blocks)
        AWAIT(writer_is_held());
    signal_program(reader, SIGSTOP);
    order(writer, "write 24");
    for (int half = 0; !blocks && half < 2; half++)
        REQUIRE_OK(outcome(writer));
    REQUIRE_AT_MOST(live_status()->held_bytes, 4 << 20);
    signal_program(reader, SIGCONT);
    order(reader, "drain");
    for (int half = 0; blocks && half < 2; half++)
        REQUIRE_OK(outcome(writer));
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(reader), WEIR_END);
    REQUIRE_EQUAL(reader->report.taken, 48 - writer->report.counters.dropped);
    for (int rank = 0; memory_is_measurable() && rank < writer->ranks; rank++)
        REQUIRE_AT_MOST(process_memory(writer->children[rank].pid, "VmHWM"), (4 + 16) << 20);
}

static void memory_is_bounded_under_block(void)
{
    overrun("budget=4MiB", true);
}

static void memory_is_bounded_under_drop(void)
{
    overrun("budget=4MiB&full=drop", false);
}

static void memory_is_bounded_under_spill(void)
{
    overrun("budget=4MiB&full=spill", false);
}

int main(void)
{
    static stream_test_t tests[] = {
        QUICK(block_waits_until_a_step_is_released),
        SLOW(a_slow_reader_is_named_and_never_dropped),
        QUICK(a_step_above_the_budget_is_refused_at_once),
        QUICK(the_default_budget_is_4_mib_or_four_steps),
        QUICK(steps_of_changing_size_reuse_the_budget),
        QUICK(drop_loses_the_newest_steps_and_counts_them),
        QUICK(drop_leaves_room_for_the_step_being_reserved),
        QUICK(a_constant_outlives_the_dropped_step_that_wrote_it),
        QUICK(all_ranks_see_the_same_steps_under_drop),
        QUICK(spill_delivers_everything_in_order),
        QUICK(spill_keeps_steps_for_a_reader_still_to_come),
        SLOW(spill_gives_space_back_to_a_reader_that_stays_behind),
        QUICK(a_missing_spill_folder_is_refused_at_the_open),
        QUICK(memory_is_bounded_under_block),
        QUICK(memory_is_bounded_under_drop),
        QUICK(memory_is_bounded_under_spill),
    };
    for (size_t i = 0; !getenv("WEIR_TEST_FULL") && i < COUNT_OF(tests); i++)
        tests[i].slow = true;
    return run_stream_tests(tests, COUNT_OF(tests));
}
