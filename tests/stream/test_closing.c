/* Closing waits for the expected readers, as long as they make progress. */
#include "program.h"

static void it_waits_until_the_last_step_is_taken(void)
{
    program_t *writer = start_writer("timeout=never");
    program_t *reader = start_reader("");
    DO(writer, "describe");
    DO(writer, "write 2");
    order(writer, "close-writer");
    TAKE(reader, 0);
    AWAIT(live_status()->closing);
    REQUIRE(!has_finished(writer));

    /* The step is read only once the writer has gone. */
    DO(reader, "next");
    REQUIRE_OK(outcome(writer));
    signal_program(writer, SIGKILL);
    DO(reader, "check");
    DO(reader, "check-description");
    REQUIRE_STATUS(RUN(reader, "next"), WEIR_END);
}

/* A rank first meets the writer in its first step, which here is after the others have secured it.
 */
static void a_rank_that_is_late_for_the_only_step_still_lets_the_writer_go(void)
{
    program_t *writer = start_writer("timeout=never");
    program_t *reader = start_reader("");
    child_t *last = &reader->children[reader->ranks - 1];
    DO(writer, "write 1");
    AWAIT(live_status()->reader_count == 1);
    signal_child(last, SIGSTOP);
    order(reader, "next");
    order(writer, "close-writer");
    double late = seconds_now() + 0.3;
    AWAIT(seconds_now() > late);
    signal_child(last, SIGCONT);
    REQUIRE_OK(outcome(reader));
    AWAIT(has_finished(writer));
    REQUIRE_OK(outcome(writer));
    DO(reader, "check");
}

static void it_waits_for_a_reader_still_to_come(void)
{
    program_t *writer = start_writer("readers=2&timeout=never");
    program_t *first = start_reader("");
    DO(writer, "write 3");
    order(writer, "close-writer");
    REQUIRE_STATUS(RUN(first, "drain"), WEIR_END);
    REQUIRE(!has_finished(writer));
    program_t *second = start_reader("");
    REQUIRE_STATUS(RUN(second, "drain"), WEIR_END);
    REQUIRE(first->report.taken == 3 && second->report.taken == 3);
    REQUIRE_OK(outcome(writer));
}

static void it_gives_up_on_a_reader_that_never_comes(void)
{
    /* The timeout is also the silence that a writer's ranks allow each other. */
    program_t *writer = start_writer(setting.writers == 1 ? "timeout=200ms" : "timeout=700ms");
    DO(writer, "write 13");
    REQUIRE_ERROR(RUN(writer, "close-writer"), WEIR_TIMEOUT, "13 step");
    REQUIRE_EQUAL(entries_in("."), 0);
}

static void it_gives_up_on_a_reader_that_makes_no_progress(void)
{
    program_t *writer = start_writer("timeout=700ms");
    program_t *reader = start_reader("");
    DO(writer, "write 13");
    TAKE(reader, 0);
    TAKE(reader, 1);
    REQUIRE_ERROR(RUN(writer, "close-writer"), WEIR_TIMEOUT, "11 step");
    /* A reader that missed steps must not think that it had them all. */
    weir_status_t status = RUN(reader, "drain");
    REQUIRE(status == WEIR_PEER_LOST || (status == WEIR_END && reader->report.taken == 13));
}

static void progress_renews_the_wait(void)
{
    enum { STEPS = 15 };
    program_t *writer = start_writer("timeout=1s");
    program_t *reader = start_reader("");
    DO(writer, "write %d", STEPS);
    order(writer, "close-writer");
    double began = seconds_now();
    for (int step = 0; step < STEPS; step++) {
        AWAIT(seconds_now() > began + 0.1 * step);
        TAKE(reader, step);
    }
    REQUIRE_OK(outcome(writer));
}

static void losing_the_reader_is_not_an_error(void)
{
    program_t *writer = start_writer("timeout=never");
    program_t *reader = start_reader("");
    DO(writer, "write 3");
    TAKE(reader, 0);
    order(writer, "close-writer");
    AWAIT(live_status()->closing);
    signal_program(reader, SIGKILL);
    REQUIRE_OK(outcome(writer));
}

static void an_uncommitted_step_is_discarded_and_the_rest_delivered(void)
{
    program_t *writer = start_writer("");
    DO(writer, "write 3");
    DO(writer, "stage");
    order(writer, "close-writer");
    program_t *reader = start_reader("");
    REQUIRE_STATUS(RUN(reader, "drain"), WEIR_END);
    REQUIRE_EQUAL(reader->report.taken, 3);
    REQUIRE_ERROR(outcome(writer), WEIR_INVALID, "discard");
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(it_waits_until_the_last_step_is_taken),
        SLOW(a_rank_that_is_late_for_the_only_step_still_lets_the_writer_go),
        QUICK(it_waits_for_a_reader_still_to_come),
        SLOW(it_gives_up_on_a_reader_that_never_comes),
        SLOW(it_gives_up_on_a_reader_that_makes_no_progress),
        SLOW(progress_renews_the_wait),
        QUICK(losing_the_reader_is_not_an_error),
        QUICK(an_uncommitted_step_is_discarded_and_the_rest_delivered),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
