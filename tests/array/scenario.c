/* Runs scenarios in real processes. */
#include "scenario.h"

#include <unistd.h>

#include "support/servers.h"

enum { MOST_RANKS = 16 };

const medium_t plain_file = {"file", "run.weir", "run.weir", false};
const medium_t packed_file = {"zstd file, in the background", "run.weir?codec=zstd&async=on",
                              "run.weir", false};
const medium_t shm_stream = {"shm", "stream:live?transport=shm", "stream:live?transport=shm", true};
const medium_t tcp_stream = {"tcp", "stream:live?transport=tcp", "stream:live?transport=tcp", true};
const medium_t near_pool = {"pool", "pool:" TEST_POOL "/run", "pool:" TEST_POOL "/run", false};
const medium_t far_pool = {"pool over tcp", "pool:" TEST_POOL "/run?transport=tcp",
                           "pool:" TEST_POOL "/run?transport=tcp", false};
const medium_t producer_pool = {"pool, held by the producer",
                                "pool:" TEST_POOL "/run?hold=producer", "pool:" TEST_POOL "/run",
                                true};
const medium_t netcdf_file = {"NetCDF", "run.nc", "run.nc", false};
const medium_t hdf5_file = {"HDF5", "run.h5", "run.h5", false};
const medium_t hdf5_groups = {"HDF5 groups", "run.h5?layout=groups&codec=zlib", "run.h5", false};
const medium_t bp_file = {"BP3", "run.bp", "run.bp", false};
const medium_t bp_subfiles = {"BP3 in subfiles", "run.bp?subfiles=2&codec=zlib&order=fortran",
                              "run.bp", false};
static const medium_t bp5_folder = {"BP5", "run.bp?format=bp5", "run.bp", false};
static const medium_t bp4_folder = {"BP4", "run.bp?format=bp4", "run.bp", false};
const medium_t *const usual_media[] = {&plain_file, &packed_file, &shm_stream, &tcp_stream,
                                       &near_pool,  &far_pool,    NULL};
const medium_t *const scenario_media[] = {&plain_file,  &packed_file, &shm_stream,    &tcp_stream,
                                          &near_pool,   &far_pool,    &producer_pool, &hdf5_file,
                                          &hdf5_groups, &bp_file,     &bp_subfiles,   NULL};

self_t self;

/* Children inherit these. */
static void (*program)(void);
static const scenario_t *playing;

static void run_rank(weir_group_t group, int rank, int ranks, void *medium)
{
    self = (self_t){rank, ranks, WEIR_OPTIONS_INIT, medium};
    if (ranks > 1)
        self.options.group = group;
    program();
}

bool is_staged(const medium_t *medium)
{
    return medium && medium->to && strncmp(medium->to, "pool:", 5) == 0;
}

bool keeps_steps(void)
{
    return !self.medium->live || is_staged(self.medium);
}

void start_program(child_t *children, int ranks, const medium_t *medium, void (*run)(void))
{
    if (is_staged(medium) && access(".weir", F_OK) != 0)
        servers_start((child_t[2]){0}, 2, "--memory 12GiB");
    program = run;
    spawn_ranks(children, ranks, run_rank, (void *)medium);
}

void run_program(int ranks, const medium_t *medium, void (*run)(void))
{
    child_t children[MOST_RANKS];
    start_program(children, ranks, medium, run);
    join_children(children, ranks);
}

static void write_side(void)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, self.medium->to, &self.options));
    playing->write(writer);
    REQUIRE_OK(weir_writer_close(writer));
}

static void read_side(void)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, self.medium->from, &self.options));
    playing->read(reader);
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), WEIR_END);
    REQUIRE(!weir_current_step(reader));
    REQUIRE_OK(weir_reader_close(reader));
}

void start_writers(child_t *children, const scenario_t *scenario, const medium_t *medium)
{
    playing = scenario;
    start_program(children, scenario->writers, medium, write_side);
}

void start_readers(child_t *children, const scenario_t *scenario, const medium_t *medium)
{
    playing = scenario;
    start_program(children, scenario->readers, medium, read_side);
}

void play(const scenario_t *scenario, const medium_t *medium)
{
    child_t children[2 * MOST_RANKS];
    int writers = scenario->writers;
    start_writers(children, scenario, medium);
    if (!medium->live)
        join_children(children, writers);
    int running = medium->live ? writers : 0;
    start_readers(children + running, scenario, medium);
    join_children(children, running + scenario->readers);
}

bool is_in_adios2(void)
{
    return self.medium == &bp5_folder || self.medium == &bp4_folder;
}

bool keeps_blocks(void)
{
    return self.medium != &netcdf_file && self.medium != &hdf5_file &&
           self.medium != &hdf5_groups && !is_in_adios2();
}

static bool is_among(const char *promise, const char *const *promises)
{
    while (*promises && strcmp(*promises, promise) != 0)
        promises++;
    return *promises != NULL;
}

/* What docs/arrays/bp.md says that BP4 and BP5 do not keep. */
static bool is_beyond_adios2(const medium_t *medium, const char *promise)
{
    static const char *const either[] = {/* There is an empty list; the variables come by name. */
                                         "every form comes back as set", "arrays of every type",
                                         /* A variable changes its type or its dimensions. */
                                         "random selections match a naive array",
                                         "the smallest change is noticed",
                                         "dimension names apply while they fit",
                                         /* ADIOS2 looks through all of 20,000 blocks for each. */
                                         "thousands of blocks", NULL};
    static const char *const in_bp4[] = {
        /* An attribute changes, or comes in a later step. */
        "the latest step wins, then the lowest rank", "a hole is an error or the fill value",
        "every type, with overlaps and fill values", "a constant follows a later fill value",
        /* A string is long, or a local block empty. */
        "what every rank sets is stored once", "empty, long and non-ASCII strings",
        "arrays and steps may be empty", "local arrays", NULL};
    return is_among(promise, either) || (medium == &bp4_folder && is_among(promise, in_bp4));
}

/* What docs/arrays/hdf5.md says that a layout does not keep. */
static bool is_beyond(const medium_t *medium, const char *promise)
{
    static const char *const any_layout[] = {
        /* Holes are filled. */
        "arrays and steps may be empty", "a hole is an error or the fill value",
        "an overlap does not hide a hole", "NaN, infinities and cancellation",
        "ranges of steps are read, and wrong selections refused",
        "wide, complex, empty, scalar and local",
        /* Each step has its own attributes, or none has. */
        "what every rank sets is stored once", NULL};
    static const char *const stacked[] = {
        /* Attributes and constants belong to the whole file. */
        "the latest step wins, then the lowest rank", "they are seen with their variable",
        "a constant is in every later step", "files have random access",
        "a constant follows a later fill value",
        /* A shape, type or fill value changes. */
        "a reserved block is a block like any other", "random selections match a naive array",
        "variables come, go and change shape", "the smallest change is noticed",
        "dimension names apply while they fit", "the blocks of a joined array lie end to end",
        "every type, with overlaps and fill values",
        /* There is a local array. */
        "a value is converted, or refused if it does not fit",
        "lent blocks are aligned and stay put", "a wrong read names its cause",
        "wrong buffers and blocks are refused", "nothing is read outside a step", "local arrays",
        NULL};
    if (medium == &bp4_folder || medium == &bp5_folder)
        return is_beyond_adios2(medium, promise);
    if (medium == &producer_pool) /* its reader starts before there are steps to seek */
        return is_among(promise,
                        (const char *[]){"files have random access",
                                         "ranges of steps are read, and wrong selections refused",
                                         NULL});
    return ((medium == &hdf5_file || medium == &hdf5_groups) && is_among(promise, any_layout)) ||
           (medium == &hdf5_file && is_among(promise, stacked));
}

typedef struct showing {
    const scenario_t *scenario;
    const medium_t *medium;
    char name[160];
} showing_t;

static void show(void **state)
{
    const showing_t *showing = *state;
    play(showing->scenario, showing->medium);
}

int play_all(const scenario_t *scenarios, size_t count, const medium_t *const *media)
{
    enum { MOST_TESTS = 256 };
    static showing_t showings[MOST_TESTS];
    static struct CMUnitTest tests[MOST_TESTS];
    size_t total = 0;
    /* These need an environment of their own, which bp/full_adios2.py gives. */
    static const medium_t *const adios2_media[] = {&bp5_folder, &bp4_folder, NULL};
    if (getenv("WEIR_TEST_ADIOS2"))
        media = adios2_media;
    for (; *media; media++)
        for (size_t i = 0; i < count; i++) {
            if (is_beyond(*media, scenarios[i].promise))
                continue;
            REQUIRE(total < MOST_TESTS);
            showing_t *showing = &showings[total];
            *showing = (showing_t){.scenario = &scenarios[i], .medium = *media};
            snprintf(showing->name, sizeof showing->name, "%s: %s", (*media)->name,
                     scenarios[i].promise);
            tests[total++] =
                (struct CMUnitTest){showing->name, show, harness_enter, harness_leave, showing};
        }
    return run_chosen_tests(tests, total);
}
