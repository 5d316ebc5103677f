/* The hints of computation schedule readers on other nodes, which tcp stands for: of a stream, and
 * of a pool whose blocks stay with their producer. Under defer=never only events end a wait.
 * Over shm the same tests show that nothing waits. */
#include <unistd.h>

#include "program.h"
#include "support/servers.h"

#define PRODUCER "pool:" TEST_POOL "/run"

static bool is_far(void)
{
    return strcmp(setting.transport, "shm") != 0;
}

/* How many reads the writer has put off. */
static int deferrals(void)
{
    int count = 0;
    char *log = read_whole_file("writer.log", NULL);
    for (const char *at = log; (at = strstr(at, " is deferred")); at++)
        count++;
    free(log);
    return count;
}

static program_t *start_logged_writer(int ranks, const char *location)
{
    setenv("WEIR_LOG", "debug", 1);
    program_t *writer = start_program(ranks);
    unsetenv("WEIR_LOG");
    DO(writer, "log-to writer.log");
    DO(writer, "open-writer %s", location);
    return writer;
}

typedef struct pair {
    program_t *writer, *reader;
} pair_t;

static pair_t start_stream(const char *options)
{
    program_t *writer = start_logged_writer(setting.writers, live_stream(options));
    return (pair_t){writer, start_reader("")};
}

static pair_t start_pool(const char *options)
{
    char location[128];
    server_start(" ");
    snprintf(location, sizeof location, PRODUCER "?hold=producer&%s", options);
    pair_t pair = {start_logged_writer(setting.writers, location), start_program(setting.readers)};
    DO(pair.reader, "open-reader " PRODUCER "?transport=%s", setting.transport);
    return pair;
}

/* The reader takes the next step, and is left with its read waiting; or, if it is near, done. */
static void start_command(pair_t pair, const char *read)
{
    int before = deferrals();
    DO(pair.reader, "next");
    order(pair.reader, "%s", read);
    AWAIT(has_finished(pair.reader) || deferrals() > before);
    REQUIRE_EQUAL(has_finished(pair.reader), !is_far());
}

static void start_read(pair_t pair)
{
    start_command(pair, "check");
}

static void commit_outside_computation(pair_t pair)
{
    DO(pair.writer, "communicate");
    DO(pair.writer, "write 1");
    start_read(pair);
}

/* A small step comes in one transfer, and a large one by the reader's plan. */
static void wait_for_computation(pair_t pair)
{
    DO(pair.writer, "write 1");
    TAKE(pair.reader, 0);
    REQUIRE_EQUAL(deferrals(), 0);
    for (int kibibytes = 1; kibibytes < 1000; kibibytes *= 300) {
        DO(pair.writer, "size %d", kibibytes);
        commit_outside_computation(pair);
        DO(pair.writer, "compute");
        REQUIRE_OK(outcome(pair.reader));
    }
    int before = deferrals();
    DO(pair.writer, "write 1");
    TAKE(pair.reader, 3);
    REQUIRE_EQUAL(deferrals(), before);
}

static void close_under_a_read(pair_t pair, int total)
{
    commit_outside_computation(pair);
    order(pair.writer, "close-writer");
    REQUIRE_OK(outcome(pair.reader));
    REQUIRE_STATUS(RUN(pair.reader, "drain"), WEIR_END);
    REQUIRE_OK(outcome(pair.writer));
    REQUIRE_EQUAL(pair.reader->report.taken, total);
}

static void reads_wait_for_a_computation_or_the_close(void)
{
    pair_t pair = start_stream("defer=never");
    wait_for_computation(pair);
    close_under_a_read(pair, 5);
}

static void reads_of_a_producer_wait_likewise(void)
{
    pair_t pair = start_pool("defer=never");
    wait_for_computation(pair);
    close_under_a_read(pair, 5);
}

/* The reader is stopped meanwhile, so that it cannot ask twice within one computation. */
static void a_long_read_stops_when_the_computation_ends(void)
{
    pair_t pair = {start_logged_writer(1, live_stream("defer=never")), start_program(1)};
    DO(pair.reader, "open-reader %s", live_stream(""));
    DO(pair.writer, "size %d", 9 << 10);
    commit_outside_computation(pair);
    signal_program(pair.reader, SIGSTOP);
    DO(pair.writer, "compute");
    DO(pair.writer, "communicate");
    signal_program(pair.reader, SIGCONT);
    AWAIT(has_finished(pair.reader) || deferrals() == 2);
    REQUIRE_EQUAL(has_finished(pair.reader), !is_far());
    DO(pair.writer, "compute");
    REQUIRE_OK(outcome(pair.reader));
}

/* Only the last rank runs out of room, and the reader needs them all. */
static void a_full_budget_lets_reads_through_at_every_rank(void)
{
    pair_t pair = start_stream("defer=never&" FOUR_STEPS);
    DO(pair.writer, "size 4 160");
    commit_outside_computation(pair);
    order(pair.writer, "write 1");
    REQUIRE_OK(outcome(pair.reader));
    DO(pair.reader, "release");
    REQUIRE_OK(outcome(pair.writer));
    start_read(pair);
    DO(pair.writer, "compute");
    REQUIRE_OK(outcome(pair.reader));
}

static void reads_go_before_a_step_would_be_dropped(void)
{
    pair_t pair = start_stream("defer=never&full=drop&budget=128KiB");
    DO(pair.writer, "reserve never");
    commit_outside_computation(pair);
    DO(pair.writer, "write 1");
    REQUIRE_OK(outcome(pair.reader));
    TAKE(pair.reader, 1);
    REQUIRE_EQUAL(pair.writer->report.counters.dropped, 0);
}

static void reads_go_before_a_step_would_expire(void)
{
    pair_t pair = start_pool("defer=never&keep=2");
    commit_outside_computation(pair);
    DO(pair.writer, "write 1");
    REQUIRE_OK(outcome(pair.reader));
    TAKE(pair.reader, 1);
}

static void read_with_no_computation(pair_t pair)
{
    DO(pair.writer, "communicate");
    DO(pair.writer, "write 1");
    TAKE(pair.reader, 0);
}

static void a_wait_is_bounded(void)
{
    read_with_no_computation(start_stream("defer=50ms"));
    read_with_no_computation(start_pool("defer=50ms"));
}

static void a_killed_writer_ends_the_wait(void)
{
    pair_t pair = start_stream("defer=never");
    commit_outside_computation(pair);
    signal_program(pair.writer, SIGKILL);
    REQUIRE_STATUS(outcome(pair.reader), is_far() ? WEIR_PEER_LOST : WEIR_OK);
}

static void a_stream_that_a_switch_opens_knows_the_phase(void)
{
    char section[256];
    write_text_file("weir.ini", "[fields]\nto = null:\n");
    pair_t pair = {start_logged_writer(setting.writers, "fields"), start_reader("")};
    DO(pair.writer, "communicate");
    snprintf(section, sizeof section, "[fields]\nto = %s\n", live_stream("defer=never"));
    write_text_file("weir.ini", section);
    AWAIT((DO(pair.writer, "commit"), access(CONTACT, F_OK) == 0));
    DO(pair.writer, "describe");
    DO(pair.writer, "write 1");
    start_command(pair, "check-description");
    DO(pair.writer, "compute");
    REQUIRE_OK(outcome(pair.reader));
}

int main(void)
{
    static const stream_test_t tests[] = {
        SLOW(reads_wait_for_a_computation_or_the_close),
        SLOW(reads_of_a_producer_wait_likewise),
        SLOW(a_long_read_stops_when_the_computation_ends),
        SLOW(a_full_budget_lets_reads_through_at_every_rank),
        SLOW(reads_go_before_a_step_would_be_dropped),
        SLOW(reads_go_before_a_step_would_expire),
        SLOW(a_wait_is_bounded),
        SLOW(a_killed_writer_ends_the_wait),
        SLOW(a_stream_that_a_switch_opens_knows_the_phase),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
