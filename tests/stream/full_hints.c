/* A read that is deferred for longer than either side's timeout does not fail. */
#include "program.h"
#include "support/servers.h"

static void read_after_the_wait(const char *location)
{
    program_t *writer = start_program(setting.writers), *reader = start_program(setting.readers);
    DO(writer, "open-writer %s&timeout=2s&defer=4s", location);
    DO(reader, "open-reader %.*s?transport=%s&timeout=2s", (int)strcspn(location, "?"), location,
       setting.transport);
    DO(writer, "communicate");
    DO(writer, "write 1");
    TAKE(reader, 0);
    FINISH(writer, reader, 1);
}

static void a_deferred_read_of_a_stream_is_no_silence(void)
{
    read_after_the_wait(live_stream(""));
}

static void a_deferred_read_of_a_producer_is_no_silence(void)
{
    server_start(" ");
    read_after_the_wait("pool:" TEST_POOL "/run?hold=producer");
}

int main(void)
{
    static const stream_test_t tests[] = {
        SLOW(a_deferred_read_of_a_stream_is_no_silence),
        SLOW(a_deferred_read_of_a_producer_is_no_silence),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
