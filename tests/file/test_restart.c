/* Restarting from a checkpoint, and keeping only the last few. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "series.h"
#include "trace.h"

#define PATIENCE "timeout=0.6s"

enum { COLUMNS = 20000, STEP_BYTES = 6 * COLUMNS * sizeof(double) };

static uint64_t first_step_of(const char *location)
{
    weir_reader_t *reader = open_reader(location);
    REQUIRE_OK(weir_next_step(reader, 0));
    uint64_t first = weir_current_step(reader)->index;
    weir_reader_close(reader);
    return first;
}

static void require_runs(const char *found, size_t old_steps, size_t new_steps, char ending)
{
    if (strspn(found, "a") != old_steps || strspn(found + old_steps, "b") != new_steps ||
        found[old_steps + new_steps] != ending)
        fail_msg("the file holds %s", found);
}

static void a_restart_from_step_40_of_57_on_other_ranks_gives_one_series(void **state)
{
    (void)state;
    pretend_nodes(2);
    write_series_on(4, (series_t){"run.weir?subfiles=1", 'a', .end = 57});
    pretend_nodes(1);
    write_series_on(3, (series_t){"run.weir?rewind=40", 'b', 40, .end = 45});
    require_runs(history("run.weir", false), 40, 5, '.');
    write_series_on(5, (series_t){"run.weir?mode=append&subfiles=2", 'b', 45, .end = 60});
    require_runs(history("run.weir", false), 40, 20, '.');
}

typedef struct restart {
    int victim, moment;
} restart_t;

static void restart_until_killed(weir_group_t group, int rank, int ranks, void *argument)
{
    const restart_t *restart = argument;
    series_t series = {"run.weir?rewind=40&" PATIENCE, 'b', 0, 0, 4, group, rank, ranks};
    weir_writer_t *writer = series_open(&series);
    /* The moments are before and after each step's writes. */
    for (int moment = 0; moment <= restart->moment; moment++) {
        if (rank == restart->victim && moment == restart->moment) {
            tell_parent("there");
            await_parent("never");
        }
        (void)(moment % 2 ? weir_commit(writer) : series_put(writer, &series, 40 + moment / 2));
    }
    weir_writer_abort(writer);
}

static bool kill_a_restarting_rank(int round, void *argument)
{
    (void)argument;
    restart_t restart = {(round - 1) % 3, (round - 1) / 3};
    if (restart.moment >= 4)
        return false;
    copy_folder("../old.weir", "run.weir");
    child_t ranks[3];
    spawn_ranks(ranks, 3, restart_until_killed, &restart);
    wait_for_line(&ranks[restart.victim], "there");
    signal_child(&ranks[restart.victim], SIGKILL);
    for (int rank = 0; rank < 3; rank++)
        if (rank != restart.victim)
            join_child(&ranks[rank]);
    if (restart.moment < 2)
        require_runs(history("run.weir?" PATIENCE, true), 57, 0, '.');
    else
        require_runs(history("run.weir?" PATIENCE, true), 40, 1, '?');
    write_series_on(2, (series_t){"run.weir?rewind=40&" PATIENCE, 'b', 40, .end = 43});
    require_runs(history("run.weir", false), 40, 3, '.');
    return true;
}

static void a_rank_killed_during_a_restart_loses_nothing_kept(void **state)
{
    (void)state;
    write_series_on(2, (series_t){"old.weir", 'a', .end = 57});
    REQUIRE_EQUAL(play_rounds(kill_a_restarting_rank, NULL), 12);
}

static void only_the_last_steps_take_space_and_they_keep_their_constants(void **state)
{
    (void)state;
    write_series_on(3, (series_t){"run.weir?keep=2&sync=none", 'a', 0, 70, .columns = COLUMNS});
    REQUIRE_TEXT(history("run.weir", false), "aa.");
    REQUIRE_EQUAL(first_step_of("run.weir"), 68);
    REQUIRE_AT_MOST(bytes_under("run.weir"), 2.02 * STEP_BYTES);

    uint64_t count;
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_step_count(reader, &count));
    REQUIRE_EQUAL(count, 70);
    REQUIRE_ERROR(weir_seek(reader, 0), WEIR_NOT_FOUND, "no longer kept: the first is 68");
    weir_reader_close(reader);
}

static void keep_goes_on_through_appends_and_rewinds(void **state)
{
    (void)state;
    weir_writer_t *writer;
    write_series("run.weir", 'a', 0, 4);
    write_series("run.weir?mode=append&keep=3", 'b', 4, 5);
    REQUIRE_TEXT(history("run.weir", false), "aab.");
    write_series_on(2, (series_t){"run.weir?mode=append&keep=3", 'c', 5, .end = 8});
    REQUIRE_TEXT(history("run.weir", false), "ccc.");
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?rewind=5", NULL), WEIR_INVALID,
                  "the first step that is kept is 5");
    write_series("run.weir?rewind=6&keep=3", 'd', 6, 7);
    REQUIRE_TEXT(history("run.weir", false), "cd.");
    write_series("run.weir?mode=append", 'e', 7, 10);
    REQUIRE_TEXT(history("run.weir", false), "cdeee.");
    write_series("run.weir?rewind=0", 'f', 0, 1);
    REQUIRE_TEXT(history("run.weir", false), "f.");
}

/* As a program does that writes its mesh whenever it starts. */
static void a_constant_that_is_written_anew_frees_the_old_one(void **state)
{
    (void)state;
    static char mesh[100000];
    weir_box_t box = {1, {sizeof mesh}, {0}, {sizeof mesh}};
    for (char run = 1; run <= 4; run++) {
        weir_writer_t *writer = series_open(&(series_t){.location = "run.weir?mode=append&keep=3"});
        memset(mesh, run, sizeof mesh);
        REQUIRE_OK(weir_set_constant(writer, "mesh"));
        REQUIRE_OK(weir_write(writer, "mesh", WEIR_I8, &box, mesh));
        REQUIRE_OK(weir_commit(writer));
        REQUIRE_OK(weir_commit(writer));
        REQUIRE_OK(weir_writer_close(writer));
    }
    REQUIRE_AT_MOST(bytes_under("run.weir"), 2.1 * sizeof mesh);
    weir_reader_t *reader = open_reader("run.weir");
    for (int step = 5; step < 8; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_OK(weir_read(reader, "mesh", WEIR_I8, NULL, mesh, sizeof mesh));
        REQUIRE_EQUAL(mesh[0], step / 2 + 1);
    }
    weir_reader_close(reader);
}

static void a_follower_that_falls_behind_goes_on_with_what_is_kept(void **state)
{
    (void)state;
    child_t writer = spawn_writer((series_t){.location = "run.weir?keep=2", .run = 'a', .end = 2});
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_seek(reader, 1));
    for (int step = 2; step < 6; step++)
        order(&writer, "commit", "WEIR_OK");
    forget_cached_names();
    double values[24];
    REQUIRE_ERROR(weir_read(reader, "T", WEIR_F64, NULL, values, sizeof values), WEIR_NOT_FOUND,
                  "no longer kept");
    REQUIRE_TEXT(read_on(reader, 0), "aa~");
    order(&writer, "commit", "WEIR_OK");
    order(&writer, "close", "WEIR_OK");
    REQUIRE_TEXT(read_on(reader, 30), "a.");
    weir_reader_close(reader);
    join_child(&writer);
}

static void write_two_more(void *committed)
{
    series_t series = {.location = "run.weir?mode=append&keep=2&sync=none", .run = 'b'};
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = 3; step < 5; step++, ++*(volatile uint64_t *)committed) {
        REQUIRE_OK(series_put(writer, &series, step));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static bool kill_while_keeping(int call, void *argument)
{
    (void)argument;
    static const char *const kept[] = {"aa", "ab", "bb"};
    volatile uint64_t *committed = shared_counter();
    copy_folder("../old.weir", "run.weir");
    child_t writer = spawn_traced(write_two_more, (void *)committed);
    bool struck = run_to_file_call(&writer, call);
    signal_child(&writer, SIGKILL);

    uint64_t added = first_step_of("run.weir?" PATIENCE) - 1;
    REQUIRE(added == *committed || added == *committed + 1);
    const char *found = history("run.weir?" PATIENCE, true);
    REQUIRE(strlen(found) == 3 && strncmp(found, kept[added], 2) == 0);

    /* The next run clears away whatever the kill left. */
    write_series("run.weir?mode=append&keep=2&sync=none&" PATIENCE, 'c', 3 + added, 5 + added);
    REQUIRE_TEXT(history("run.weir", false), "cc.");
    REQUIRE_EQUAL(data_files_in("run.weir"), 5);
    return struck;
}

static void killed_at_every_call_the_last_steps_are_there(void **state)
{
    (void)state;
    write_series("old.weir?keep=2&sync=none", 'a', 0, 3);
    REQUIRE(play_rounds(kill_while_keeping, NULL) > 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_restart_from_step_40_of_57_on_other_ranks_gives_one_series),
        TEST(a_rank_killed_during_a_restart_loses_nothing_kept),
        TEST(only_the_last_steps_take_space_and_they_keep_their_constants),
        TEST(keep_goes_on_through_appends_and_rewinds),
        TEST(a_constant_that_is_written_anew_frees_the_old_one),
        TEST(a_follower_that_falls_behind_goes_on_with_what_is_kept),
        TEST(killed_at_every_call_the_last_steps_are_there),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
