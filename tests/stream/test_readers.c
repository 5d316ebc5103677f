/* Readers come and go, and the writer counts them once. */
#include "program.h"

static void steps_are_kept_until_all_expected_readers_have_come(void)
{
    program_t *writer = start_writer("readers=2");
    program_t *first = start_reader("");
    DO(writer, "write 3");
    for (int step = 0; step < 3; step++)
        TAKE(first, step);
    DO(first, "close-reader");
    program_t *second = start_reader("");
    FINISH(writer, second, 3);
}

static void several_programs_read_at_their_own_pace(void)
{
    program_t *writer = start_writer("readers=3&" FOUR_STEPS);
    program_t *readers[] = {start_reader(""), start_program(1), start_program(4)};
    DO(readers[1], "open-reader %s", live_stream(""));
    DO(readers[2], "open-reader %s", live_stream(""));
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        order(readers[i], "drain");
    DO(writer, "write 100");
    DO(writer, "close-writer");
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        REQUIRE_STATUS(outcome(readers[i]), WEIR_END);
        REQUIRE_EQUAL(readers[i]->report.taken, 100);
    }
}

static void both_transports_serve_one_writer(void)
{
    program_t *writer = start_program(setting.writers);
    program_t *fastest = start_program(setting.readers);
    DO(writer, "open-writer stream:live?readers=2&" FOUR_STEPS);
    DO(fastest, "open-reader stream:live");
    AWAIT(live_status()->reader_count == 1);
    REQUIRE_TEXT(live_status()->readers[0]->transport, "shm");
    program_t *chosen = start_reader("");
    order(fastest, "drain");
    order(writer, "write 20");
    for (int step = 0; step < 20; step++)
        TAKE(chosen, step);
    REQUIRE_OK(outcome(writer));
    FINISH(writer, chosen, 20);
    REQUIRE_STATUS(outcome(fastest), WEIR_END);
    REQUIRE_EQUAL(fastest->report.taken, 20);
}

static void the_commit_fails_if_the_budget_fills_before_they_come(void)
{
    program_t *writer = start_writer("timeout=700ms&" FOUR_STEPS);
    DO(writer, "write 4");
    double before = seconds_now();
    DO(writer, "stage");
    REQUIRE_ERROR(RUN(writer, "commit"), WEIR_TIMEOUT, "reader");
    REQUIRE(seconds_now() - before >= 0.7);

    program_t *reader = start_reader("");
    order(writer, "write 1");
    for (int step = 0; step < 5; step++)
        TAKE(reader, step);
    REQUIRE_OK(outcome(writer));
    FINISH(writer, reader, 5);
}

static void a_reader_that_comes_in_time_ends_the_wait(void)
{
    program_t *writer = start_writer("timeout=never&" FOUR_STEPS);
    order(writer, "write 6");
    AWAIT(live_status()->held_steps == 4);
    program_t *reader = start_reader("");
    for (int step = 0; step < 6; step++)
        TAKE(reader, step);
    REQUIRE_OK(outcome(writer));
}

static void with_no_reader_expected_steps_are_discarded(void)
{
    program_t *writer = start_writer("readers=0&timeout=never&" FOUR_STEPS);
    DO(writer, "write 20");
    REQUIRE(writer->report.counters.discarded == 20 && writer->report.counters.dropped == 0);
    DO(writer, "close-writer");
}

static void once_the_readers_have_left_steps_are_discarded(void)
{
    program_t *writer = start_writer("timeout=never&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "write 1");
    TAKE(reader, 0);
    DO(reader, "close-reader");
    AWAIT(live_status()->reader_count == 0);
    DO(writer, "write 20");
    REQUIRE_EQUAL(writer->report.counters.discarded, 20);
    DO(writer, "close-writer");
}

static void a_late_reader_gets_the_next_step_and_the_constants(void)
{
    program_t *writer = start_writer("readers=0");
    DO(writer, "describe");
    DO(writer, "write 50");
    program_t *reader = start_attached_reader("");
    REQUIRE_STATUS(RUN(reader, "next 0"), WEIR_TIMEOUT);
    DO(writer, "write 2");
    TAKE(reader, 50);
    DO(reader, "check-description");
    FINISH(writer, reader, 2);
}

static void a_late_reader_skips_what_another_still_holds(void)
{
    program_t *writer = start_writer("");
    program_t *early = start_attached_reader("");
    DO(writer, "write 3");
    DO(writer, "stage");
    program_t *late = start_attached_reader("");
    DO(writer, "commit");
    TAKE(late, 3);
    FINISH(writer, early, 4);
}

static void a_reader_that_detaches_frees_the_writer(void)
{
    program_t *writer = start_writer("timeout=never&" FOUR_STEPS);
    program_t *reader = start_reader("");
    order(writer, "write 20");
    TAKE(reader, 0);
    AWAIT(writer_is_held());
    DO(reader, "close-reader");
    REQUIRE_OK(outcome(writer));
    DO(writer, "close-writer");
}

static void readers_come_and_go_while_the_writer_runs(void)
{
    program_t *writer = start_writer(FOUR_STEPS);
    program_t *steady = start_attached_reader("");
    order(steady, "drain");
    DO(writer, "describe");
    order(writer, "write 1000000000");
    for (int visit = 0; visit < 8; visit++) {
        program_t *visitor = start_reader("");
        DO(visitor, "next");
        uint64_t first = visitor->report.step;
        for (int step = 1; step <= visit; step++)
            TAKE(visitor, first + step);
        DO(visitor, "check-description");
        if (visit % 2)
            signal_program(visitor, SIGKILL);
        else
            DO(visitor, "close-reader");
    }
    signal_program(writer, SIGKILL);
    REQUIRE_STATUS(outcome(steady), WEIR_PEER_LOST);
    REQUIRE_EQUAL(steady->report.taken, steady->report.step + 1);
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(steps_are_kept_until_all_expected_readers_have_come),
        QUICK(several_programs_read_at_their_own_pace),
        QUICK(both_transports_serve_one_writer),
        SLOW(the_commit_fails_if_the_budget_fills_before_they_come),
        QUICK(a_reader_that_comes_in_time_ends_the_wait),
        QUICK(with_no_reader_expected_steps_are_discarded),
        QUICK(once_the_readers_have_left_steps_are_discarded),
        QUICK(a_late_reader_gets_the_next_step_and_the_constants),
        QUICK(a_late_reader_skips_what_another_still_holds),
        QUICK(a_reader_that_detaches_frees_the_writer),
        QUICK(readers_come_and_go_while_the_writer_runs),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
