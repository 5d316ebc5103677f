/* A file has one writer at a time, with or without locks. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "series.h"
#include "trace.h"

static const series_t two_steps = {.location = "run.weir", .run = 'a', .end = 2};

static void a_second_writer_is_refused_and_harms_nothing(void **state)
{
    (void)state;
    child_t first = spawn_writer(two_steps);
    weir_writer_t *second;
    char name[32];
    snprintf(name, sizeof name, "[%d] on ", (int)first.pid);
    REQUIRE_ERROR(weir_writer_open(&second, "run.weir", NULL), WEIR_BUSY, name);
    REQUIRE_STATUS(weir_writer_open(&second, "run.weir?mode=append", NULL), WEIR_BUSY);
    REQUIRE_STATUS(weir_writer_open(&second, "run.weir?rewind=1", NULL), WEIR_BUSY);
    order(&first, "commit", "WEIR_OK");
    order(&first, "close", "WEIR_OK");
    REQUIRE_TEXT(history("run.weir", false), "aaa.");
}

static void a_second_writer_in_the_same_process_is_refused(void **state)
{
    (void)state;
    weir_writer_t *first = series_begin(&two_steps);
    weir_writer_t *second;
    REQUIRE_TEXT(history("run.weir", false), "aa~"); /* a reader's close must not drop the lock */
    REQUIRE_STATUS(weir_writer_open(&second, "./run.weir", NULL), WEIR_BUSY);
    REQUIRE_OK(weir_writer_close(first));
}

static void contend(void *argument)
{
    weir_writer_t *writer;
    await_parent("go");
    weir_status_t status = weir_writer_open(&writer, argument, NULL);
    tell_parent("%s", weir_status_name(status));
    await_parent("end");
    REQUIRE_OK(weir_writer_close(writer));
}

static void of_writers_that_start_together_one_wins(void **state)
{
    (void)state;
    enum { ROUNDS = 6, WRITERS = 6 };
    for (int round = 0; round < ROUNDS; round++) {
        child_t writers[WRITERS];
        int winners = 0;
        for (int i = 0; i < WRITERS; i++)
            writers[i] = spawn(contend, i % 2 ? "run.weir" : "run.weir?mode=append");
        for (int i = 0; i < WRITERS; i++)
            tell_child(&writers[i], "go");
        for (int i = 0; i < WRITERS; i++) {
            const char *line = next_line(&writers[i]);
            REQUIRE(line && (strcmp(line, "WEIR_OK") == 0 || strcmp(line, "WEIR_BUSY") == 0));
            winners += strcmp(line, "WEIR_OK") == 0;
        }
        REQUIRE_EQUAL(winners, 1);
        for (int i = 0; i < WRITERS; i++)
            tell_child(&writers[i], "end");
        join_children(writers, WRITERS);
    }
}

/* The timeout is longer than the test may take, so only a shortcut can pass it. */
static void a_killed_writer_is_succeeded_at_once(void **state)
{
    (void)state;
    child_t first = spawn_writer(two_steps);
    signal_child(&first, SIGKILL);
    write_series("run.weir?mode=append&timeout=1h", 'b', 2, 3);
    REQUIRE_TEXT(history("run.weir", false), "aab.");
}

static void write_and_fork(void *argument)
{
    series_begin(argument);
    pid_t heir = fork();
    if (heir != 0)
        tell_parent("ready");
    parent_line();
    _exit(0);
}

static void a_lock_that_a_child_inherited_does_not_keep_the_file(void **state)
{
    (void)state;
    child_t first = spawn(write_and_fork, (void *)&two_steps);
    wait_for_line(&first, "ready");
    int keeps_heir_alive = dup(first.channel);
    signal_child(&first, SIGKILL);
    write_series("run.weir?mode=append&timeout=1h", 'b', 2, 3);
    close(keeps_heir_alive);
}

static void a_writer_whose_folder_is_removed_is_told(void **state)
{
    (void)state;
    child_t first = spawn_writer(two_steps);
    REQUIRE(system("rm -r run.weir") == 0);
    write_series("run.weir", 'b', 0, 1);
    order(&first, "commit", "WEIR_BUSY");
    order(&first, "close", "WEIR_BUSY");
    REQUIRE_TEXT(history("run.weir", false), "b.");
}

static void a_stopped_writer_keeps_the_file_while_its_lock_shows(void **state)
{
    (void)state;
    child_t first = spawn_writer(two_steps);
    signal_child(&first, SIGSTOP);
    weir_writer_t *second;
    REQUIRE_STATUS(weir_writer_open(&second, "run.weir?timeout=0.6s", NULL), WEIR_BUSY);
    signal_child(&first, SIGCONT);
    order(&first, "commit", "WEIR_OK");
}

static child_t spawn_on_other_node(series_t series)
{
    setenv("SHIM_OTHER_NODE", "1", 1);
    child_t writer = spawn_writer(series);
    unsetenv("SHIM_OTHER_NODE");
    return writer;
}

static void a_writer_on_another_node_is_known_by_its_heartbeat(void **state)
{
    (void)state;
    child_t first = spawn_on_other_node(two_steps);
    weir_writer_t *second;
    REQUIRE_STATUS(weir_writer_open(&second, "run.weir?timeout=1h", NULL), WEIR_BUSY);
    signal_child(&first, SIGKILL);

    REQUIRE_TEXT(history("run.weir?timeout=1h", false), "aa~");
    REQUIRE_TEXT(history("run.weir?timeout=0.6s", true), "aa?");
    write_series("run.weir?mode=append&timeout=0.6s", 'b', 2, 3);
    REQUIRE_TEXT(history("run.weir", false), "aab.");
}

static void a_writer_that_died_elsewhere_long_ago_costs_no_timeout(void **state)
{
    (void)state;
    child_t first = spawn_on_other_node(two_steps);
    signal_child(&first, SIGKILL);
    REQUIRE(utimes(part_of("run.weir", "claim"), (struct timeval[2]){{1, 0}, {1, 0}}) == 0);
    REQUIRE_TEXT(history("run.weir?timeout=1h", true), "aa?");
}

typedef struct sleeper {
    series_t series;
    volatile uint64_t *committed;
} sleeper_t;

/* Goes on regardless of errors, as a careless program would. */
static void write_regardless(void *argument)
{
    const sleeper_t *sleeper = argument;
    weir_writer_t *writer;
    setenv("WEIR_LOG", "off", 1);
    if (weir_writer_open(&writer, sleeper->series.location, NULL) != WEIR_OK)
        return;
    for (uint64_t step = sleeper->series.first; step < sleeper->series.end; step++) {
        series_put(writer, &sleeper->series, step);
        *sleeper->committed += weir_commit(writer) == WEIR_OK;
    }
    weir_writer_close(writer);
}

static bool has_claim(void)
{
    return access("run.weir/claim-000002", F_OK) == 0;
}

static bool supersede_at_call(int call, void *argument)
{
    sleeper_t *sleeper = argument;
    sleeper->committed = shared_counter();
    write_series("run.weir", 'a', 0, 2);
    child_t first = spawn_traced(write_regardless, sleeper);
    bool struck = run_to_file_call(&first, call);
    if (struck)
        leave_stopped(&first);
    forget_cached_names();
    if (!struck || !has_claim()) {
        signal_child(&first, SIGKILL);
        return struck;
    }

    uint64_t steps;
    series_t series = {.location = "run.weir?mode=append&timeout=0.6s", .run = 'c'};
    weir_writer_t *second = series_open(&series);
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_step_count(reader, &steps));
    weir_reader_close(reader);
    REQUIRE_OK(series_put(second, &series, steps));
    REQUIRE_OK(weir_commit(second));
    char before[16];
    snprintf(before, sizeof before, "%s", history("run.weir", false));

    signal_child(&first, SIGCONT);
    join_child(&first);
    REQUIRE_TEXT(history("run.weir", false), before);
    REQUIRE_OK(weir_writer_close(second));
    before[steps + 1] = '.';
    REQUIRE_TEXT(history("run.weir", false), before);
    REQUIRE(!strchr(before, '!') && before[steps] == 'c');
    REQUIRE(strspn(before + sleeper->series.first, "b") >= *sleeper->committed);
    return true;
}

static void a_superseded_appender_harms_nothing_on_waking(void **state)
{
    (void)state;
    sleeper_t sleeper = {.series = {"run.weir?mode=append", 'b', .first = 2, .end = 4}};
    REQUIRE(play_rounds(supersede_at_call, &sleeper) > 20);
}

static void a_superseded_creator_harms_nothing_on_waking(void **state)
{
    (void)state;
    sleeper_t sleeper = {.series = {"run.weir", 'b', .first = 0, .end = 2}};
    REQUIRE(play_rounds(supersede_at_call, &sleeper) > 20);
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {
        TEST(a_second_writer_is_refused_and_harms_nothing),
        TEST(a_second_writer_in_the_same_process_is_refused),
        TEST(of_writers_that_start_together_one_wins),
        TEST(a_killed_writer_is_succeeded_at_once),
        TEST(a_lock_that_a_child_inherited_does_not_keep_the_file),
        TEST(a_writer_whose_folder_is_removed_is_told),
    };
    const struct CMUnitTest with_locks[] = {
        TEST(a_stopped_writer_keeps_the_file_while_its_lock_shows),
    };
    const struct CMUnitTest without_locks[] = {
        TEST(a_writer_on_another_node_is_known_by_its_heartbeat),
        TEST(a_writer_that_died_elsewhere_long_ago_costs_no_timeout),
        TEST(a_superseded_appender_harms_nothing_on_waking),
        TEST(a_superseded_creator_harms_nothing_on_waking),
    };
    return run_chosen_tests(anywhere, COUNT_OF(anywhere)) |
           (getenv("UNDER_SHIM") ? run_chosen_tests(without_locks, COUNT_OF(without_locks))
                                 : run_chosen_tests(with_locks, COUNT_OF(with_locks)));
}
