/* Runs scenarios in real processes. */
#include "scenario.h"

enum { MOST_RANKS = 16 };

const medium_t plain_file = {"file", "run.weir", "run.weir", false};
const medium_t packed_file = {"zstd file", "run.weir?codec=zstd", "run.weir", false};
const medium_t shm_stream = {"shm", "stream:live?transport=shm", "stream:live?transport=shm", true};
const medium_t tcp_stream = {"tcp", "stream:live?transport=tcp", "stream:live?transport=tcp", true};
const medium_t netcdf_file = {"NetCDF", "run.nc", "run.nc", false};
const medium_t *const usual_media[] = {&plain_file, &packed_file, &shm_stream, &tcp_stream, NULL};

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

void start_program(child_t *children, int ranks, const medium_t *medium, void (*run)(void))
{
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
    enum { MOST_TESTS = 128 };
    static showing_t showings[MOST_TESTS];
    static struct CMUnitTest tests[MOST_TESTS];
    size_t total = 0;
    for (; *media; media++)
        for (size_t i = 0; i < count; i++, total++) {
            REQUIRE(total < MOST_TESTS);
            showing_t *showing = &showings[total];
            *showing = (showing_t){.scenario = &scenarios[i], .medium = *media};
            snprintf(showing->name, sizeof showing->name, "%s: %s", (*media)->name,
                     scenarios[i].promise);
            tests[total] =
                (struct CMUnitTest){showing->name, show, harness_enter, harness_leave, showing};
        }
    return run_chosen_tests(tests, total);
}
