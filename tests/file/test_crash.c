/* Nothing committed is lost, and nothing partial appears, whenever the writer is killed. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "series.h"
#include "trace.h"

/* A writer killed while it makes or ends its claim leaves one that can only be waited out. */
#define PATIENCE "timeout=0.6s"

typedef struct scene {
    const char *before; /* the history of the old file, if there is one */
    const char *location;
    uint64_t kept;
    volatile uint64_t *committed;
} scene_t;

static void write_two_steps(void *argument)
{
    const scene_t *scene = argument;
    series_t series = {.location = scene->location, .run = 'b'};
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = scene->kept; step < scene->kept + 2; step++, ++*scene->committed) {
        REQUIRE_OK(series_put(writer, &series, step));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void write_old_file(const char *before)
{
    weir_writer_t *writer =
        series_begin(&(series_t){.location = "run.weir", .run = 'a', .end = strlen(before) - 1});
    if (strchr(before, '.'))
        REQUIRE_OK(weir_writer_close(writer));
    else
        weir_writer_abort(writer);
}

static void require_old_or_new(const scene_t *scene, const char *found)
{
    uint64_t committed = *scene->committed;
    size_t old_steps = strspn(found, "a");
    size_t new_steps = strspn(found + old_steps, "b");
    const char *ending = found + old_steps + new_steps;
    if (committed == 0 && strcmp(found, scene->before ? scene->before : "~") == 0)
        return;
    /* The commit that was under way may or may not have happened. */
    if (old_steps != scene->kept || new_steps < committed || new_steps > committed + 1 ||
        (old_steps + new_steps < strspn(scene->before ? scene->before : "", "a") && !new_steps) ||
        strcmp(ending, committed == 2 && *ending == '.' ? "." : "?") != 0)
        fail_msg("after %d commits the file holds %s", (int)committed, found);
}

static void require_that_append_goes_on(const char *found)
{
    char expected[64];
    size_t steps = strlen(found) - 1;
    snprintf(expected, sizeof expected, "%.*sc.", (int)steps, found);
    write_series("run.weir?mode=append&" PATIENCE, 'c', steps, steps + 1);
    REQUIRE_TEXT(history("run.weir", false), expected);
}

static bool kill_at_call(int call, void *argument)
{
    scene_t *scene = argument;
    scene->committed = shared_counter();
    if (scene->before)
        write_old_file(scene->before);
    child_t writer = spawn_traced(write_two_steps, scene);
    bool struck = run_to_file_call(&writer, call);
    signal_child(&writer, SIGKILL);

    uint64_t steps;
    weir_reader_t *reader = open_reader("run.weir?" PATIENCE);
    const char *found = read_on(reader, weir_step_count(reader, &steps) == WEIR_OK ? 30 : 0);
    weir_reader_close(reader);
    require_old_or_new(scene, found);
    require_that_append_goes_on(found);
    return struck;
}

static void kill_at_every_call(scene_t scene)
{
    REQUIRE(play_rounds(kill_at_call, &scene) > 20);
}

static void killed_at_every_call_of_a_new_file(void **state)
{
    (void)state;
    kill_at_every_call((scene_t){.location = "run.weir"});
}

static void killed_at_every_call_of_replacing_a_file(void **state)
{
    (void)state;
    kill_at_every_call((scene_t){.before = "aaaa.", .location = "run.weir"});
}

static void killed_at_every_call_of_an_append(void **state)
{
    (void)state;
    kill_at_every_call((scene_t){"aaaa.", "run.weir?mode=append", 4, NULL});
}

static void killed_at_every_call_of_an_append_after_a_crash(void **state)
{
    (void)state;
    kill_at_every_call((scene_t){"aaaa?", "run.weir?mode=append", 4, NULL});
}

static void killed_at_every_call_of_a_rewind(void **state)
{
    (void)state;
    kill_at_every_call((scene_t){"aaaa.", "run.weir?rewind=2", 2, NULL});
}

typedef struct endless {
    series_t series;
    volatile uint64_t *committed; /* steps that a rank has been told are durable */
} endless_t;

static void write_until_killed(weir_group_t group, int rank, int ranks, void *argument)
{
    endless_t *endless = argument;
    series_t series = endless->series;
    series.group = group;
    series.rank = rank;
    series.ranks = ranks;
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = series.first; step < series.first + 100; step++) {
        if (series_put(writer, &series, step) != WEIR_OK || weir_commit(writer) != WEIR_OK ||
            (step == series.first && weir_flush(writer) != WEIR_OK))
            break;
        uint64_t durable = 0;
        if (weir_durable_commits(writer, &durable) != WEIR_OK)
            break;
        *endless->committed = series.first + durable;
        if (step == series.first)
            tell_parent("writing");
    }
    weir_writer_abort(writer);
}

/* One rank is killed, and the others live on to find that out. */
static void kill_ranks_at_random(const char *options, int nodes)
{
    char location[128];
    pretend_nodes(nodes);
    uint64_t seed = 7;
    char expected[4096] = "";
    endless_t endless = {.committed = shared_counter()};
    for (int run = 'a'; run <= 'l'; run++) {
        size_t kept = strlen(expected);
        int ranks = 1 + (int)random_below(&seed, 4);
        int victim = (int)random_below(&seed, (uint64_t)ranks);
        snprintf(location, sizeof location, "run.weir?mode=append&codec=%s%s",
                 run % 3 ? "none" : "lz4", options);
        endless.series = (series_t){
            .location = location,
            .run = (char)run,
            .first = kept,
            .columns = 1 + random_below(&seed, 20000),
        };
        child_t children[4];
        spawn_ranks(children, ranks, write_until_killed, &endless);
        wait_for_line(&children[victim], "writing");
        usleep((useconds_t)random_below(&seed, 5000));
        signal_child(&children[victim], SIGKILL);
        for (int rank = 0; rank < ranks; rank++)
            if (rank != victim)
                join_child(&children[rank]);

        const char *found = history("run.weir", true);
        size_t steps = strlen(found) - 1;
        REQUIRE(steps >= *endless.committed);
        memset(expected + kept, run, steps - kept);
        REQUIRE(strncmp(found, expected, steps) == 0 && found[steps] == '?');
    }
    pretend_nodes(1);
}

static void ranks_killed_at_random_lose_no_committed_step(void **state)
{
    (void)state;
    kill_ranks_at_random("", 1);
}

static void nor_do_those_of_nodes_that_share_files(void **state)
{
    (void)state;
    kill_ranks_at_random("&subfiles=2&adaptive=on&stripe_size=64KiB", 3);
}

static void in_the_background_they_lose_no_durable_step(void **state)
{
    (void)state;
    kill_ranks_at_random("&async=on&subfiles=1&stripe_size=64KiB", 2);
}

static void a_step_that_was_written_but_not_committed_is_absent(void **state)
{
    (void)state;
    child_t writer =
        spawn_writer((series_t){.location = "run.weir", .run = 'a', .end = 3, .columns = 100000});
    order(&writer, "put", "WEIR_OK");
    signal_child(&writer, SIGKILL);
    REQUIRE_TEXT(history("run.weir", true), "aaa?");
    require_that_append_goes_on("aaa?");
}

/* 'd' for data, 'i' for the index, and so on; the folder itself is 'r'. */
static char initial_of_file(pid_t pid, int fd)
{
    char link[64];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)pid, fd);
    REQUIRE(readlink(link, path, sizeof path - 1) > 0);
    if (strncmp(basename(path), "remarks", 7) == 0)
        return 'm';
    return (char)(strncmp(basename(path), "draft", 5) == 0 ? 'h' : *basename(path));
}

/* The order of calls that survives a lost node, which tests/power simulates. */
static void sync_commit_flushes_data_then_index_then_head(void **state)
{
    (void)state;
    write_old_file("aaaa.");
    scene_t scene = {.location = "run.weir?sync=commit", .committed = shared_counter()};
    child_t writer = spawn_traced(write_two_steps, &scene);
    char calls[256] = "";
    size_t length = 0;
    for (call_t call; run_to_next_call(&writer, &call) && length < sizeof calls - 1;) {
        if (call.number == SYS_pwrite64)
            calls[length++] = initial_of_file(writer.pid, call.fd);
        if (call.number == SYS_fsync || call.number == SYS_fdatasync)
            calls[length++] = (char)(initial_of_file(writer.pid, call.fd) - 'a' + 'A');
        if (call.number == SYS_renameat)
            calls[length++] = '>';
    }
    signal_child(&writer, SIGKILL);
    /* Small letters are writes and capitals flushes: the claim, the name of the index and the
     * folder above; a step that makes the data file and replaces the head; a plain step; the
     * profile; and the close. */
    REQUIRE_TEXT(calls, "cRW"
                        "RdDiIhH>R"
                        "dDiI"
                        "mM>"
                        "cC>R");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(killed_at_every_call_of_a_new_file),
        TEST(killed_at_every_call_of_replacing_a_file),
        TEST(killed_at_every_call_of_an_append),
        TEST(killed_at_every_call_of_an_append_after_a_crash),
        TEST(killed_at_every_call_of_a_rewind),
        TEST(ranks_killed_at_random_lose_no_committed_step),
        TEST(nor_do_those_of_nodes_that_share_files),
        TEST(in_the_background_they_lose_no_durable_step),
        TEST(a_step_that_was_written_but_not_committed_is_absent),
        TEST(sync_commit_flushes_data_then_index_then_head),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
