/* Opening never waits for a peer, so the ends may come in any order. */
#include "program.h"

static void the_reader_may_come_first(void)
{
    program_t *reader = start_reader("");
    REQUIRE_STATUS(RUN(reader, "next 0"), WEIR_TIMEOUT);
    order(reader, "drain");
    program_t *writer = start_writer("");
    DO(writer, "write 10");
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(reader), WEIR_END);
    REQUIRE_EQUAL(reader->report.taken, 10);
}

static void the_writer_may_come_first(void)
{
    program_t *writer = start_writer("");
    DO(writer, "write 10");
    program_t *reader = start_reader("");
    FINISH(writer, reader, 10);
}

static void a_reader_attaches_while_it_makes_no_calls(void)
{
    program_t *reader = start_reader("");
    program_t *writer = start_writer("readers=0");
    AWAIT(live_status()->reader_count == 1);
    DO(writer, "write 3");
    FINISH(writer, reader, 3);
}

static void only_its_own_wait_applies_until_a_writer_appears(void)
{
    program_t *reader = start_reader("timeout=20ms");
    double before = seconds_now();
    REQUIRE_ERROR(RUN(reader, "next 0.3"), WEIR_TIMEOUT, "writer");
    REQUIRE(seconds_now() - before >= 0.3);
}

static void a_stopped_writer_does_not_hold_up_an_open(void)
{
    program_t *writer = start_writer("timeout=never");
    DO(writer, "write 2");
    signal_program(writer, SIGSTOP);
    program_t *reader = start_reader("timeout=never");
    REQUIRE_STATUS(RUN(reader, "next 0"), WEIR_TIMEOUT);
    signal_program(writer, SIGCONT);
    FINISH(writer, reader, 2);
}

#define LOSE_THE_FIRST_ANSWER "tap=log=off\\&match=reply:attach\\&cut=1\\&faults=1"

static void a_reader_that_attaches_twice_is_counted_once(void)
{
    program_t *writer = start_writer("readers=2");
    DO(writer, "write 3");
    program_t *unlucky = start_reader(LOSE_THE_FIRST_ANSWER);
    TAKE(unlucky, 0);
    REQUIRE_EQUAL(live_status()->awaited_readers, 1);
    program_t *other = start_reader("");
    TAKE(other, 0);
}

static void a_reader_that_was_dropped_while_it_attached_is_told(void)
{
    program_t *writer = start_writer("");
    DO(writer, "write 3");
    program_t *reader = start_reader(LOSE_THE_FIRST_ANSWER);
    REQUIRE_ERROR(RUN(reader, "next 10"), WEIR_PEER_LOST, "first steps");
}

static void converse(const char *first, const char *second, bool writers_first)
{
    program_t *pair[] = {start_program(setting.writers), start_program(setting.readers)};
    for (int i = 0; i < 2; i++) {
        DO(pair[i], "open-%s stream:%d?transport=%s", first, writers_first ? i : 1 - i,
           setting.transport);
        DO(pair[i], "open-%s stream:%d?transport=%s", second, writers_first ? 1 - i : i,
           setting.transport);
    }
    for (int turn = 0; turn < 6; turn++) {
        DO(pair[turn % 2], "write 1");
        TAKE(pair[1 - turn % 2], turn / 2);
    }
    /* Each still holds the other's last step. */
    for (int i = 0; i < 2; i++)
        DO(pair[i], "close-writer");
    for (int i = 0; i < 2; i++) {
        DO(pair[i], "check");
        REQUIRE_STATUS(RUN(pair[i], "next"), WEIR_END);
    }
}

static void two_programs_stream_to_each_other_writers_first(void)
{
    converse("writer", "reader", true);
}

static void two_programs_stream_to_each_other_readers_first(void)
{
    converse("reader", "writer", false);
}

static void a_missing_transport_is_an_error(void)
{
    program_t *program = start_program(setting.writers);
    REQUIRE_ERROR(RUN(program, "open-writer stream:live?transport=mx"), WEIR_UNSUPPORTED, "'mx'");
    REQUIRE_ERROR(RUN(program, "open-reader stream:live?transport=mx"), WEIR_UNSUPPORTED, "'mx'");
    REQUIRE_EQUAL(entries_in("."), 0);
}

static void ends_that_ask_for_different_transports_do_not_meet(void)
{
    const char *other = strcmp(setting.transport, "shm") == 0 ? "tcp" : "shm";
    program_t *writer = start_writer("");
    DO(writer, "write 1");
    program_t *reader = start_program(setting.readers);
    weir_status_t status = RUN(reader, "open-reader stream:live?transport=%s", other);
    REQUIRE_ERROR(status == WEIR_OK ? RUN(reader, "next") : status, WEIR_UNSUPPORTED, other);
    REQUIRE_EQUAL(live_status()->awaited_readers, 1);
}

static void a_reader_follows_the_writers_choice_of_transport(void)
{
    start_writer("");
    DO(start_program(setting.readers), "open-reader stream:live");
    AWAIT(live_status()->reader_count == 1);
    REQUIRE_TEXT(live_status()->readers[0]->transport, setting.transport);
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(the_reader_may_come_first),
        QUICK(the_writer_may_come_first),
        QUICK(a_reader_attaches_while_it_makes_no_calls),
        QUICK(a_reader_that_attaches_twice_is_counted_once),
        QUICK(a_reader_that_was_dropped_while_it_attached_is_told),
        SLOW(only_its_own_wait_applies_until_a_writer_appears),
        SLOW(a_stopped_writer_does_not_hold_up_an_open),
        QUICK(two_programs_stream_to_each_other_writers_first),
        QUICK(two_programs_stream_to_each_other_readers_first),
        QUICK(a_missing_transport_is_an_error),
        QUICK(ends_that_ask_for_different_transports_do_not_meet),
        QUICK(a_reader_follows_the_writers_choice_of_transport),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
