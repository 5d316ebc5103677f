/* A step's memory belongs to its readers until they release it. */
#include "program.h"

static void next_step_first_releases_the_current_one(void)
{
    program_t *writer = start_writer(ONE_STEP);
    program_t *reader = start_reader("");
    DO(writer, "write 1");
    TAKE(reader, 0);
    REQUIRE_STATUS(RUN(reader, "next 0"), WEIR_TIMEOUT);
    DO(writer, "write 1");
    order(writer, "write 30");
    for (int step = 1; step < 32; step++)
        TAKE(reader, step);
    REQUIRE_OK(outcome(writer));
}

static void a_buffer_is_not_reused_while_one_reader_has_it(void)
{
    program_t *writer = start_writer("readers=2&full=drop&" FOUR_STEPS);
    program_t *holder = start_reader("");
    program_t *other = start_reader("");
    order(other, "drain");
    DO(writer, "write 1");
    TAKE(holder, 0);
    DO(holder, "borrow");
    DO(writer, "write 50");
    DO(holder, "check-borrowed");
    DO(holder, "check");
    FINISH(writer, holder, 4);
    REQUIRE_STATUS(outcome(other), WEIR_END);
}

static void shared_memory_is_lent_read_only_and_without_a_copy(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("");
    DO(writer, "write 2");
    for (int step = 0; step < 2; step++) {
        DO(reader, "next");
        DO(reader, "borrow");
        DO(reader, "check-mapping %s", strcmp(setting.transport, "shm") == 0 ? "r--s" : "rw-p");
    }
}

static void a_dropped_reader_keeps_what_it_borrowed(void)
{
    program_t *writer = start_writer("readers=2&timeout=1s&" FOUR_STEPS);
    program_t *sleeper = start_reader("");
    program_t *other = start_reader("");
    order(other, "drain");
    DO(writer, "write 1");
    TAKE(sleeper, 0);
    DO(sleeper, "borrow");
    signal_program(sleeper, SIGSTOP);
    DO(writer, "write 49");
    REQUIRE_EQUAL(live_status()->reader_count, 1);

    signal_program(sleeper, SIGCONT);
    DO(sleeper, "check-borrowed");
    REQUIRE_STATUS(RUN(sleeper, "drain"), WEIR_PEER_LOST);
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(other), WEIR_END);
    REQUIRE_EQUAL(other->report.taken, 50);
}

static void borrowed_memory_outlives_a_killed_writer(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("");
    DO(writer, "write 1");
    DO(reader, "next");
    DO(reader, "borrow");
    signal_program(writer, SIGKILL);
    /* A successor takes the name, and whatever memory has been given back. */
    DO(start_writer("readers=0"), "write 10");
    DO(reader, "check-borrowed");
    REQUIRE_STATUS(RUN(reader, "next"), WEIR_PEER_LOST);
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(next_step_first_releases_the_current_one),
        QUICK(a_buffer_is_not_reused_while_one_reader_has_it),
        QUICK(shared_memory_is_lent_read_only_and_without_a_copy),
        SLOW(a_dropped_reader_keeps_what_it_borrowed),
        QUICK(borrowed_memory_outlives_a_killed_writer),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
