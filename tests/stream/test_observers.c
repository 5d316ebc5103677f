/* An observer gets the newest step, is not counted, and holds nobody back. */
#include "program.h"

static void it_gets_the_newest_step_even_from_before_it_came(void)
{
    program_t *writer = start_writer("readers=0");
    DO(writer, "describe");
    DO(writer, "write 5");
    program_t *observer = start_reader("observe=on");
    TAKE(observer, 4);
    DO(observer, "check-description");
    REQUIRE_STATUS(RUN(observer, "next 0"), WEIR_TIMEOUT);
    DO(writer, "write 1");
    TAKE(observer, 5);
    DO(writer, "write 10");
    TAKE(observer, 15);
    DO(writer, "close-writer");
    REQUIRE_STATUS(RUN(observer, "next"), WEIR_END);
}

static void it_is_not_one_of_the_expected_readers(void)
{
    program_t *writer = start_writer("");
    program_t *observer = start_reader("observe=on");
    DO(writer, "write 3");
    TAKE(observer, 2);
    DO(observer, "close-reader");
    REQUIRE_EQUAL(live_status()->awaited_readers, 1);
    program_t *reader = start_reader("");
    FINISH(writer, reader, 3);
}

static void it_holds_nobody_back_and_reads_nothing_wrong(void)
{
    program_t *writer = start_writer("readers=0&timeout=never&" ONE_STEP);
    program_t *observer = start_reader("observe=on");
    DO(writer, "write 1");
    TAKE(observer, 0);
    DO(observer, "borrow");
    signal_program(observer, SIGSTOP);
    DO(writer, "write 50");
    REQUIRE_EQUAL(writer->report.counters.discarded, 51);
    signal_program(observer, SIGCONT);
    DO(observer, "check-borrowed");
    weir_status_t status = RUN(observer, "check");
    REQUIRE(status == WEIR_OK || status == WEIR_NOT_FOUND);
    TAKE(observer, 50);
}

static void the_steps_of_four_are_kept(void)
{
    program_t *writer = start_writer("readers=0&budget=1MiB"), *observers[5];
    for (size_t i = 0; i < COUNT_OF(observers); i++) {
        observers[i] = start_reader("observe=on");
        DO(writer, "write 1");
        DO(observers[i], "next");
        REQUIRE_EQUAL(observers[i]->report.step, i);
    }
    DO(writer, "write 50");
    for (size_t i = 0; i < 4; i++)
        DO(observers[i], "check");
    REQUIRE_STATUS(RUN(observers[4], "check"), WEIR_NOT_FOUND);
    TAKE(observers[4], 54);
}

static void it_causes_no_drop_and_does_not_delay_a_close(void)
{
    program_t *writer = start_writer("full=drop&timeout=never&" ONE_STEP);
    program_t *reader = start_reader("");
    program_t *observer = start_reader("observe=on");
    for (int step = 0; step < 5; step++) {
        DO(writer, "write 1");
        REQUIRE_EQUAL(writer->report.counters.dropped, 0);
        TAKE(reader, step);
        if (step == 0)
            TAKE(observer, 0);
        DO(reader, "release");
        AWAIT(live_status()->held_steps == 0);
    }
    FINISH(writer, reader, 5);
}

static void it_may_race_a_writer_that_reuses_its_memory(void)
{
    program_t *writer = start_writer("readers=0&budget=128KiB");
    program_t *observer = start_reader("observe=on");
    DO(writer, "write 1");
    TAKE(observer, 0);
    order(observer, "drain observing");
    DO(writer, "write 1000");
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(observer), WEIR_END);
}

/* The observer asks a stopped writer, and wakes to the answer and the writer's leaving together. */
static void a_close_that_overtakes_its_step_is_still_an_end(void)
{
    program_t *writer = start_writer("readers=0");
    program_t *observer = start_reader("observe=on");
    DO(writer, "write 1");
    TAKE(observer, 0);
    DO(writer, "write 1");
    signal_program(writer, SIGSTOP);
    order(observer, "drain observing");
    double asked = seconds_now() + 0.05;
    AWAIT(seconds_now() > asked);
    signal_program(observer, SIGSTOP);
    signal_program(writer, SIGCONT);
    REQUIRE_EQUAL(live_status()->committed, 2);
    DO(writer, "close-writer");
    signal_program(observer, SIGCONT);
    REQUIRE_STATUS(outcome(observer), WEIR_END);
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(it_gets_the_newest_step_even_from_before_it_came),
        QUICK(it_is_not_one_of_the_expected_readers),
        QUICK(it_holds_nobody_back_and_reads_nothing_wrong),
        SLOW(the_steps_of_four_are_kept),
        QUICK(it_causes_no_drop_and_does_not_delay_a_close),
        QUICK(it_may_race_a_writer_that_reuses_its_memory),
        SLOW(a_close_that_overtakes_its_step_is_still_an_end),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
