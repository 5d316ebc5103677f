/* Peers die and fall silent. Where the timeout is `never`, only noticing a death ends a wait. */
#include "program.h"

static void a_killed_reader_stops_nobody(void)
{
    program_t *writer = start_writer("readers=2&timeout=never&" FOUR_STEPS);
    program_t *victim = start_reader("");
    program_t *other = start_reader("");
    order(other, "drain");
    order(writer, "write 20");
    TAKE(victim, 0);
    DO(victim, "borrow");
    AWAIT(writer_is_held());
    signal_program(victim, SIGKILL);
    REQUIRE_OK(outcome(writer));

    program_t *successor = start_attached_reader("");
    DO(writer, "write 2");
    FINISH(writer, successor, 2);
    REQUIRE_STATUS(outcome(other), WEIR_END);
    REQUIRE_EQUAL(other->report.taken, 22);
}

static void a_reader_that_loses_one_rank_is_dropped_whole(void)
{
    program_t *writer = start_writer("timeout=never&" FOUR_STEPS);
    program_t *reader = start_reader("");
    DO(writer, "write 1");
    TAKE(reader, 0);
    kill_one_rank(reader);
    DO(writer, "write 20");
    DO(writer, "close-writer");
}

static void a_killed_writer_is_lost_and_leaves_no_partial_step(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("timeout=never");
    DO(writer, "write 1");
    DO(writer, "stage");
    TAKE(reader, 0);
    order(reader, "next");
    signal_program(writer, SIGKILL);
    REQUIRE_ERROR(outcome(reader), WEIR_PEER_LOST, "writer");
    REQUIRE_STATUS(RUN(reader, "next 0"), WEIR_PEER_LOST);
    DO(reader, "close-reader");
}

static void a_writer_may_be_killed_at_any_instant(void)
{
    for (int round = 0; round < 8; round++) {
        program_t *writer = start_writer(FOUR_STEPS);
        program_t *reader = start_attached_reader("timeout=never");
        DO(writer, "size %d", 1 << round);
        order(writer, "write 1000000000");
        order(reader, "drain");
        AWAIT(live_status()->committed > 5 * (uint64_t)round);
        signal_program(writer, SIGKILL);
        REQUIRE_STATUS(outcome(reader), WEIR_PEER_LOST);
        REQUIRE(reader->report.taken == 0 || reader->report.taken == reader->report.step + 1);
    }
}

static void a_writer_that_loses_one_rank_is_lost(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("timeout=never");
    DO(writer, "write 3");
    TAKE(reader, 0);
    kill_one_rank(writer);
    REQUIRE_STATUS(RUN(reader, "drain"), WEIR_PEER_LOST);
}

static void a_quiet_writer_is_waited_for_and_a_silent_one_is_lost(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("timeout=1s");
    REQUIRE_STATUS(RUN(reader, "next 1.3"), WEIR_TIMEOUT);
    DO(writer, "write 1");
    TAKE(reader, 0);
    signal_program(writer, SIGSTOP);
    REQUIRE_STATUS(RUN(reader, "next"), WEIR_PEER_LOST);

    signal_program(writer, SIGCONT);
    DO(writer, "write 100");
    DO(writer, "close-writer");
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(a_killed_reader_stops_nobody),
        QUICK(a_reader_that_loses_one_rank_is_dropped_whole),
        QUICK(a_killed_writer_is_lost_and_leaves_no_partial_step),
        QUICK(a_writer_may_be_killed_at_any_instant),
        QUICK(a_writer_that_loses_one_rank_is_lost),
        SLOW(a_quiet_writer_is_waited_for_and_a_silent_one_is_lost),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
