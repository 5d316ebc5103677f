/* adaptive=on beside a simulated slow target. The ranks' clocks move only as they write, by what
 * the target would have taken, so that the same blocks move on any machine. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "sample.h"

enum { RANKS = 4, COLUMNS = 20000, ROW = COLUMNS * sizeof(double), PROBE = 128 << 10, NONE = -1 };

typedef struct run {
    const char *options;
    uint64_t first, end;            /* steps */
    int slow;                       /* the subfile */
    uint64_t slow_from, slow_until; /* steps; with an end of 0, always */
    bool hides;                     /* its cache takes a probe at once */
    bool grows;                     /* the steps differ in size */
    bool awaits_kill;
    const char *name; /* of the one variable, if the ranks write only their numbers */
    unsigned idle;    /* a bit for each that then writes nothing */
} run_t;

/* The heartbeat's thread keeps the real clock and disk. */
static _Thread_local const run_t *current;
static _Thread_local bool is_full;
static uint64_t step, nanoseconds;

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!current)
        return ((__typeof__(clock_gettime) *)dlsym(RTLD_NEXT, "clock_gettime"))(clock, time);
    *time = (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    return 0;
}

static bool is_slow(int fd, size_t size)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    REQUIRE(readlink(link, path, sizeof path - 1) > 0);
    return strstr(path, ".dir/") && strtol(strrchr(path, '.') + 1, NULL, 10) == current->slow &&
           step >= current->slow_from && (!current->slow_until || step < current->slow_until) &&
           !(current->hides && size == PROBE);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (is_full) {
        errno = ENOSPC;
        return -1;
    }
    if (current)
        nanoseconds += size * (is_slow(fd, size) ? 100 : 5);
    return ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, data, size, offset);
}

static weir_writer_t *open_on(weir_group_t group, const run_t *run)
{
    char location[128];
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_writer_t *writer;
    options.group = group;
    current = run;
    step = run->first;
    snprintf(location, sizeof location, "run.bp?%s", run->options);
    REQUIRE_OK(weir_writer_open(&writer, location, &options));
    return writer;
}

static void write_rank(weir_writer_t *writer, const char *name, int rank)
{
    REQUIRE_OK(weir_write(writer, name, WEIR_I32, &(weir_box_t){.ndim = 1, .count = {1}}, &rank));
}

static void write_steps(weir_group_t group, int rank, int ranks, void *argument)
{
    const run_t *run = argument;
    weir_writer_t *writer = open_on(group, run);
    for (; step < run->end; step++) {
        write_rank(writer, "rank", rank);
        REQUIRE_OK(weir_write(writer, "word", WEIR_STRING, NULL, rank ? "other" : ""));
        commit_sample(writer, step, rank, ranks, COLUMNS + run->grows * step * 100);
    }
    if (run->awaits_kill) {
        tell_parent("committed");
        await_parent("never");
    }
    REQUIRE_OK(weir_writer_close(writer));
}

/* The index names neither a block's rank nor a part's subfile, so a reader must work them out. */
static void require_owners(const char *name, uint64_t first, uint64_t end)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, "run.bp", NULL));
    for (uint64_t at = first; at < end; at++) {
        const weir_variable_t *variable;
        REQUIRE_OK(weir_seek(reader, at));
        REQUIRE_OK(weir_find_variable(reader, name, &variable));
        REQUIRE_EQUAL(variable->block_count, RANKS);
        for (size_t i = 0; i < RANKS; i++) {
            const void *data;
            REQUIRE_OK(weir_borrow_block(reader, name, WEIR_I32, i, &data));
            REQUIRE_EQUAL(*(const int *)data, i);
            REQUIRE_EQUAL(variable->blocks[i]->rank, i);
        }
    }
    REQUIRE_OK(weir_reader_close(reader));
}

static void play(run_t run)
{
    child_t ranks[RANKS];
    spawn_ranks(ranks, RANKS, write_steps, &run);
    for (int rank = 0; run.awaits_kill && rank < RANKS; rank++)
        wait_for_line(&ranks[rank], "committed");
    for (int rank = 0; run.awaits_kill && rank < RANKS; rank++)
        signal_child(&ranks[rank], SIGKILL);
    if (!run.awaits_kill)
        join_children(ranks, RANKS);
    require_steps("run.bp", run.end, run.awaits_kill ? WEIR_PEER_LOST : WEIR_END);
    require_owners("rank", 0, run.end);
}

static const char *subfile(int number)
{
    static char path[32];
    snprintf(path, sizeof path, "run.bp.dir/run.bp.%d", number);
    return path;
}

/* The bytes of a subfile, in whole steps of one rank. */
static uint64_t rows_in(int number)
{
    return bytes_under(subfile(number)) / ROW;
}

static void a_slow_subfile_gets_no_step_whatever_the_other_options(void **state)
{
    (void)state;
    static const run_t runs[] = {
        {"adaptive=on", .slow = 0},
        {"adaptive=on", .slow = 3, .grows = true},
        {"adaptive=on&subfiles=2", .slow = 0, .grows = true},
        {"adaptive=on&subfiles=3", .slow = 1},
        {"adaptive=on&index=commit", .slow = 1},
        {"adaptive=on&stripe_size=64KiB", .slow = 2},
        {"adaptive=on&codec=zlib:1", .slow = 1},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        run_t run = runs[i];
        run.end = 4;
        enter_subfolder();
        play(run);
        REQUIRE_AT_MOST(bytes_under(subfile(run.slow)), 4096);
    }
}

static void nothing_moves_without_the_option_or_without_a_cause(void **state)
{
    (void)state;
    static const run_t runs[] = {{"subfiles=4", 0, 4, .slow = 1},
                                 {"adaptive=on", 0, 4, .slow = NONE}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        play(runs[i]);
        for (int number = 0; number < RANKS; number++)
            REQUIRE_EQUAL(rows_in(number), 4);
    }
}

static void a_target_is_left_when_it_slows_and_used_when_it_recovers(void **state)
{
    (void)state;
    play((run_t){"adaptive=on", 0, 10, .slow = 2, .slow_from = 2});
    REQUIRE_EQUAL(rows_in(2), 3);
    play((run_t){"adaptive=on&index=commit", 0, 10, .slow = 2, .slow_until = 2});
    REQUIRE_EQUAL(rows_in(2), 6);
}

static void a_target_that_deceives_the_probes_is_tried_ever_less_often(void **state)
{
    (void)state;
    play((run_t){"adaptive=on", 0, 24, .slow = 1, .hides = true});
    REQUIRE(rows_in(1) >= 2);
    REQUIRE_AT_MOST(rows_in(1), 5);
}

/* Each subfile's own index must list the steps that have blocks in it, and no others. */
static void require_steps_in(int number, uint64_t expected)
{
    weir_reader_t *reader;
    const weir_variable_t *variable;
    uint64_t steps = 0;
    REQUIRE_OK(weir_reader_open(&reader, subfile(number), NULL));
    for (; weir_next_step(reader, 0) == WEIR_OK; steps++)
        REQUIRE_OK(weir_find_variable(reader, "T", &variable));
    REQUIRE_OK(weir_reader_close(reader));
    REQUIRE_EQUAL(steps, expected);
}

static void moved_steps_outlive_kills_and_appends(void **state)
{
    (void)state;
    play((run_t){"adaptive=on", 0, 2, .slow = 3, .awaits_kill = true});
    play((run_t){"adaptive=on&mode=append", 2, 4, .slow = 1});
    play((run_t){"adaptive=on&mode=append&index=commit", 4, 6, .slow = 2, .awaits_kill = true});
    play((run_t){"mode=append", 6, 7, .slow = 2});
    require_steps_in(0, 7);
    for (int number = 1; number < RANKS; number++)
        require_steps_in(number, 5);
}

static void update_last_step(weir_group_t group, int rank, int ranks, void *run)
{
    (void)ranks;
    weir_writer_t *writer = open_on(group, run);
    write_rank(writer, "later", rank);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void an_update_may_go_to_other_subfiles_than_its_step(void **state)
{
    (void)state;
    child_t ranks[RANKS];
    /* Left after two steps, a subfile ends at the offset where the others' third begins. */
    for (int slow = 0; slow < RANKS; slow++) {
        play((run_t){"adaptive=on", 0, 3, .slow = slow, .slow_from = 1});
        spawn_ranks(ranks, RANKS, update_last_step,
                    &(run_t){"adaptive=on&mode=update", .slow = (slow + 2) % RANKS});
        join_children(ranks, RANKS);
        require_owners("rank", 0, 3);
        require_owners("later", 2, 3);
    }
}

/* A step with no time has no part for attributes. */
static void write_ranks_alone(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)ranks;
    const run_t *run = argument;
    weir_writer_t *writer = open_on(group, run);
    for (; step < run->end; step++) {
        if (!(run->idle >> rank & 1))
            write_rank(writer, run->name, rank);
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void play_ranks_alone(int count, run_t run)
{
    child_t ranks[RANKS];
    spawn_ranks(ranks, count, write_ranks_alone, &run);
    join_children(ranks, count);
}

/* Every block must hold the number of the rank that it is said to be from. */
static uint64_t count_owned_blocks(const char *location)
{
    weir_reader_t *reader;
    weir_status_t status;
    uint64_t count = 0;
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    while ((status = weir_next_step(reader, 0)) == WEIR_OK) {
        const weir_step_t *found = weir_current_step(reader);
        for (size_t v = 0; v < found->variable_count; v++) {
            const weir_variable_t *variable = found->variables[v];
            for (size_t i = 0; i < variable->block_count; i++, count++) {
                const void *data;
                REQUIRE_OK(weir_borrow_block(reader, variable->name, WEIR_I32, i, &data));
                REQUIRE_EQUAL(variable->blocks[i]->rank, *(const int *)data);
            }
        }
    }
    REQUIRE_STATUS(status, WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
    return count;
}

static void require_owned_blocks(uint64_t expected)
{
    uint64_t in_subfiles = 0;
    REQUIRE_EQUAL(count_owned_blocks("run.bp"), expected);
    for (int number = 0; access(subfile(number), F_OK) == 0; number++)
        in_subfiles += count_owned_blocks(subfile(number));
    REQUIRE_EQUAL(in_subfiles, expected);
}

static void a_moved_update_of_rank_0_is_not_taken_for_attributes(void **state)
{
    (void)state;
    play_ranks_alone(RANKS, (run_t){"subfiles=4", 0, 2, .slow = NONE, .name = "first"});
    play_ranks_alone(RANKS, (run_t){"adaptive=on&mode=update", 0, 2, .idle = 14, .name = "later"});
    play_ranks_alone(RANKS, (run_t){"mode=append", 0, 1, .slow = NONE, .name = "first"});
    require_owned_blocks(3 * RANKS + 2);
}

static void ranks_may_be_idle_or_fewer_in_any_run(void **state)
{
    (void)state;
    static const char *const others[] = {"", "&index=commit", "&codec=zlib", "&view=adios"};
    unsigned seed = 1;
    for (int file = 0; file < 4; file++) {
        uint64_t expected = 0;
        enter_subfolder();
        for (int i = 0; i < 6; i++) {
            char options[64], name[] = {(char)('a' + i), '\0'};
            int ranks = i ? 2 + rand_r(&seed) % (RANKS - 1) : RANKS;
            run_t run = {options, .name = name};
            run.end = 1 + (uint64_t)rand_r(&seed) % 3;
            run.slow = rand_r(&seed) % RANKS;
            run.idle = (unsigned)rand_r(&seed) % ((1U << ranks) - 1);
            const char *mode = rand_r(&seed) % 2 ? "append" : "update";
            snprintf(options, sizeof options, "adaptive=on&mode=%s%s", mode,
                     others[rand_r(&seed) % (int)COUNT_OF(others)]);
            play_ranks_alone(ranks, run);
            expected += run.end * (uint64_t)(ranks - __builtin_popcount(run.idle));
            require_owned_blocks(expected);
        }
    }
}

/* Each step fails once, on a rank that is moved or on another. */
static void write_with_failures(weir_group_t group, int rank, int ranks, void *argument)
{
    const run_t *run = argument;
    weir_writer_t *writer = open_on(group, run);
    for (; step < run->end; step++) {
        write_rank(writer, "lost", rank);
        is_full = rank == 1 + (int)step % (ranks - 1);
        REQUIRE_STATUS(weir_commit(writer), WEIR_FULL);
        is_full = false;
        write_rank(writer, "rank", rank);
        commit_sample(writer, step, rank, ranks, COLUMNS);
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_step_that_finds_no_room_spoils_no_other(void **state)
{
    (void)state;
    static const char *const options[] = {"adaptive=on", "adaptive=on&index=commit&sync=commit"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        child_t ranks[RANKS];
        spawn_ranks(ranks, RANKS, write_with_failures, &(run_t){options[i], 0, 4, .slow = 1});
        join_children(ranks, RANKS);
        require_steps("run.bp", 4, WEIR_END);
        require_owners("rank", 0, 4);
        REQUIRE_EQUAL(rows_in(1), 0);
        REQUIRE_EQUAL(entries_in("."), 2);
    }
}

static void a_file_needs_subfiles_for_it(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?adaptive=on&subfiles=0", NULL), WEIR_INVALID,
                  "subfiles=0 asks for none");
    play((run_t){"subfiles=0", 0, 1, .slow = NONE});
    play((run_t){"adaptive=on&mode=append", 1, 2, .slow = NONE});
    REQUIRE_EQUAL(entries_in("."), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_slow_subfile_gets_no_step_whatever_the_other_options),
        TEST(nothing_moves_without_the_option_or_without_a_cause),
        TEST(a_target_is_left_when_it_slows_and_used_when_it_recovers),
        TEST(a_target_that_deceives_the_probes_is_tried_ever_less_often),
        TEST(moved_steps_outlive_kills_and_appends),
        TEST(an_update_may_go_to_other_subfiles_than_its_step),
        TEST(a_moved_update_of_rank_0_is_not_taken_for_attributes),
        TEST(ranks_may_be_idle_or_fewer_in_any_run),
        TEST(a_step_that_finds_no_room_spoils_no_other),
        TEST(a_file_needs_subfiles_for_it),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
