/* Any number of ranks and nodes write to any number of data files. Nodes are pretended. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "series.h"

enum { MOST_RANKS = 40, STRIPE = 65536 };

static void (*watch_write)(const char *name, size_t size, off_t offset);

/* Stands between Weir and the system, to see or slow what goes to each data file. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (watch_write && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/data-"))
        watch_write(basename(path), size, offset);
    return ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, data, size, offset);
}

static int files_written(int ranks, int nodes, const char *location)
{
    pretend_nodes(nodes);
    write_series_on(ranks, (series_t){location, 'a', .end = 2, .columns = 5000});
    pretend_nodes(1);
    REQUIRE_TEXT(history("run.weir", false), "aa.");
    return data_files_in("run.weir");
}

static void there_is_a_data_file_for_each_node_or_as_many_as_asked(void **state)
{
    (void)state;
    REQUIRE_EQUAL(files_written(6, 1, "run.weir"), 1);
    REQUIRE_EQUAL(files_written(6, 3, "run.weir"), 3);
    REQUIRE_EQUAL(files_written(6, 3, "run.weir?subfiles=1"), 1);
    REQUIRE_EQUAL(files_written(5, 5, "run.weir?subfiles=2"), 2);
    REQUIRE_EQUAL(files_written(6, 2, "run.weir?subfiles=5"), 5);
    REQUIRE_EQUAL(files_written(5, 2, "run.weir?subfiles=5"), 5);
    REQUIRE_EQUAL(files_written(3, 1, "run.weir?subfiles=1000"), 3);
}

typedef struct trial {
    char location[160];
    uint64_t seed;
    int ranks, blocks;
    uint64_t least, most; /* elements in a block */
} trial_t;

enum { STEPS = 3 };

static uint64_t block_length(const trial_t *trial, int step, int rank, int block)
{
    uint64_t seed = trial->seed + (uint64_t)(step * 1000000 + rank * 1000 + block);
    uint64_t most = trial->most >> random_below(&seed, 14);
    return MAX(trial->least, random_below(&seed, most + 1));
}

static uint32_t element_of(int step, int rank, int block, uint64_t i)
{
    return (uint32_t)(step * 7919 + rank * 104729 + block * 31) + (uint32_t)(i / 3);
}

static void write_blocks(weir_group_t group, int rank, int ranks, void *argument)
{
    const trial_t *trial = argument;
    weir_writer_t *writer =
        series_open(&(series_t){trial->location, 0, 0, 0, 0, group, rank, ranks});
    uint32_t *values = malloc(trial->most * sizeof *values);
    REQUIRE(values);
    for (int step = 0; step < STEPS; step++) {
        for (int block = 0; block < trial->blocks; block++) {
            weir_box_t box = {.ndim = 1, .count = {block_length(trial, step, rank, block)}};
            for (uint64_t i = 0; i < box.count[0]; i++)
                values[i] = element_of(step, rank, block, i);
            REQUIRE_OK(weir_write(writer, "v", WEIR_U32, &box, values));
        }
        REQUIRE_OK(weir_commit(writer));
    }
    free(values);
    REQUIRE_OK(weir_writer_close(writer));
}

static void require_block(weir_reader_t *reader, const trial_t *trial, int step, int index)
{
    int rank = index / trial->blocks;
    int block = index % trial->blocks;
    uint64_t length = block_length(trial, step, rank, block);
    const void *data;
    weir_statistics_t statistics = {.size = sizeof statistics};
    REQUIRE_OK(weir_borrow_block(reader, "v", WEIR_U32, (size_t)index, &data));
    REQUIRE_OK(weir_statistics(reader, "v", (size_t)index, &statistics));
    REQUIRE_EQUAL(statistics.count, length);
    REQUIRE(!length || statistics.exact_max.u == element_of(step, rank, block, length - 1));
    for (uint64_t i = 0; i < length; i++)
        if (((const uint32_t *)data)[i] != element_of(step, rank, block, i))
            fail_msg("%s: block %d of rank %d is wrong", trial->location, block, rank);
}

static void read_blocks(void *argument)
{
    const trial_t *trial = argument;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    weir_reader_t *reader = open_reader("run.weir");
    for (int step = strstr(trial->location, "keep=2") ? 1 : 0; step < STEPS; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        for (int index = 0; index < trial->ranks * trial->blocks; index++)
            require_block(reader, trial, step, index);
    }
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
    weir_reader_close(reader);
}

static void play_with(trial_t *trial, int nodes, void (*write)(weir_group_t, int, int, void *))
{
    child_t children[MOST_RANKS];
    pretend_nodes(nodes);
    spawn_ranks(children, trial->ranks, write, trial);
    join_children(children, trial->ranks);
    pretend_nodes(1);
    child_t reader = spawn(read_blocks, trial);
    join_child(&reader);
}

static void every_way_of_sharing_files_gives_the_blocks_back(void **state)
{
    (void)state;
    static const char *const switches[] = {"&adaptive=on", "&codec=lz4", "&keep=2",
                                           "&stripe_size=64KiB", "&async=on"};
    for (uint64_t round = 0, seed = 5; round < 24; round++) {
        trial_t trial = {.seed = random_next(&seed), .blocks = 12, .most = 200000};
        trial.ranks = 1 + (int)random_below(&seed, 5);
        int length = snprintf(trial.location, sizeof trial.location,
                              "run.weir?sync=none&subfiles=%d", 1 + (int)random_below(&seed, 6));
        for (size_t i = 0; i < COUNT_OF(switches); i++)
            if (random_below(&seed, 2))
                length += snprintf(trial.location + length, sizeof trial.location - (size_t)length,
                                   "%s", switches[i]);
        play_with(&trial, 1 + (int)random_below(&seed, (uint64_t)trial.ranks), write_blocks);
    }
}

/* The test group takes a socket for each rank, on top of the 32. */
static void write_with_few_descriptors(weir_group_t group, int rank, int ranks, void *argument)
{
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32 + (rlim_t)ranks, 32 + (rlim_t)ranks}) ==
            0);
    write_blocks(group, rank, ranks, argument);
}

static void there_may_be_more_data_files_than_descriptors(void **state)
{
    (void)state;
    trial_t trial = {"run.weir?subfiles=96&adaptive=on", .ranks = 12, .blocks = 8, 10, 10};
    play_with(&trial, 1, write_with_few_descriptors);
    REQUIRE(data_files_in("run.weir") > 32 + trial.ranks);
    trial = (trial_t){"run.weir?subfiles=40", .ranks = 40, .blocks = 1, 10, 10};
    play_with(&trial, 1, write_with_few_descriptors);
    REQUIRE_EQUAL(data_files_in("run.weir"), 40);
}

static int own_lane, watched_writes;

static void require_own_stripe(const char *name, size_t size, off_t offset)
{
    (void)name;
    watched_writes++;
    REQUIRE_EQUAL(offset / STRIPE % 3, own_lane);
    REQUIRE_EQUAL((offset + (off_t)size - 1) / STRIPE, offset / STRIPE);
    /* Only the ends of a block, and metadata, are less than a stripe. */
    REQUIRE(offset % STRIPE == 0 || (offset + (off_t)size) % STRIPE == 0 || size < 1000);
}

static void write_watched(weir_group_t group, int rank, int ranks, void *argument)
{
    own_lane = rank % 3;
    watch_write = require_own_stripe;
    write_blocks(group, rank, ranks, argument);
    REQUIRE(watched_writes > 0);
}

static void nodes_that_share_a_file_never_share_a_stripe(void **state)
{
    (void)state;
    trial_t trial = {"run.weir?subfiles=1&stripe_size=64KiB", .ranks = 6, .blocks = 2, 70001,
                     70001};
    play_with(&trial, 3, write_watched);
}

static uint64_t slow_bytes, all_bytes;

static void slow_down_file_1(const char *name, size_t size, off_t offset)
{
    (void)offset;
    all_bytes += size;
    if (strncmp(name, "data-000001-1", strlen("data-000001-1")) != 0)
        return;
    slow_bytes += size;
    usleep((useconds_t)size * 4); /* so slow that a stall of the other file changes nothing */
}

static void write_beside_slow_file(weir_group_t group, int rank, int ranks, void *argument)
{
    watch_write = slow_down_file_1;
    write_blocks(group, rank, ranks, argument);
    REQUIRE(all_bytes > 0);
    REQUIRE_AT_MOST(slow_bytes, 0.2 * (double)all_bytes);
}

static void adaptive_writing_leaves_a_slow_file_on_this_node_or_another(void **state)
{
    (void)state;
    for (int nodes = 1; nodes <= 2; nodes++) {
        enter_subfolder();
        trial_t trial = {"run.weir?subfiles=2&adaptive=on", .ranks = 2, .blocks = 16, 65536, 65536};
        play_with(&trial, nodes, write_beside_slow_file);
    }
}

static void open_within_a_small_limit(weir_group_t group, int rank, int ranks, void *argument)
{
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, RLIM_INFINITY}) == 0);
    series_t series = {argument, 'a', 0, 0, 4, group, rank, ranks};
    weir_writer_t *writer = series_open(&series);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0);
    REQUIRE_OK(series_put(writer, &series, 0));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void ranks_that_get_no_shared_memory_write_apart(void **state)
{
    (void)state;
    child_t children[3];
    spawn_ranks(children, 3, open_within_a_small_limit, "run.weir");
    join_children(children, 3);
    REQUIRE_TEXT(history("run.weir", false), "a.");
    REQUIRE_EQUAL(data_files_in("run.weir"), 3);
}

static void stripes_are_asked_of_lustre_and_refused_elsewhere(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?stripe_count=4", NULL), WEIR_UNSUPPORTED,
                  "needs Lustre");
    setenv("PRETENDED_LUSTRE", "layouts", 1);
    write_series("run.weir?stripe_count=4&stripe_size=2MiB", 'a', 0, 1);
    unsetenv("PRETENDED_LUSTRE");
    char *layouts = read_whole_file("layouts", NULL);
    REQUIRE_TEXT(layouts,
                 "run.weir d00bd10b0100000000000000000000000000000000000000000020000400ffff\n");
    free(layouts);
}

static _Atomic bool synced_on_a_thread;

/* Under sync=commit, whoever makes a data file then flushes its folder. */
int fsync(int fd)
{
    if (gettid() != getpid())
        synced_on_a_thread = true;
    return ((__typeof__(fsync) *)dlsym(RTLD_NEXT, "fsync"))(fd);
}

static void open_and_stay_idle(weir_group_t group, int rank, int ranks, void *location)
{
    weir_writer_t *writer =
        series_open(&(series_t){location, .group = group, .rank = rank, .ranks = ranks});
    AWAIT(synced_on_a_thread);
    REQUIRE_OK(weir_writer_close(writer));
}

static void data_files_are_opened_on_a_thread_before_the_first_write(void **state)
{
    (void)state;
    child_t writers[2];
    spawn_ranks(writers, 2, open_and_stay_idle, "run.weir?subfiles=2&sync=commit");
    join_children(writers, 2);
}

static void numbers_out_of_range_are_refused(void **state)
{
    (void)state;
    static const char *const settings[] = {"subfiles=0",      "keep=0",
                                           "stripe_count=0",  "stripe_count=2001",
                                           "stripe_size=0",   "stripe_size=100KiB",
                                           "stripe_size=2GiB"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char location[64];
        weir_writer_t *writer;
        snprintf(location, sizeof location, "run.weir?%s", settings[i]);
        REQUIRE_ERROR(weir_writer_open(&writer, location, NULL), WEIR_INVALID, "expected");
    }
    REQUIRE_EQUAL(entries_in("."), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(there_is_a_data_file_for_each_node_or_as_many_as_asked),
        TEST(every_way_of_sharing_files_gives_the_blocks_back),
        TEST(there_may_be_more_data_files_than_descriptors),
        TEST(nodes_that_share_a_file_never_share_a_stripe),
        TEST(adaptive_writing_leaves_a_slow_file_on_this_node_or_another),
        TEST(ranks_that_get_no_shared_memory_write_apart),
        TEST(stripes_are_asked_of_lustre_and_refused_elsewhere),
        TEST(data_files_are_opened_on_a_thread_before_the_first_write),
        TEST(numbers_out_of_range_are_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
