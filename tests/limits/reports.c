/* The limits of provenance that show in a writer's spool, which the runner's own code reads here.
 */
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/provenance/cues.h"
#include "limit.h"
#include "turns.h"

static void begin_run(void)
{
    char folder[4096];
    enter_subfolder();
    REQUIRE(getcwd(folder, sizeof folder) && mkdir(WEIR_SPOOL_FOLDER, 0777) == 0);
    setenv("WEIR_RUN", folder, 1);
    setenv("WEIR_ATTEMPT", "1", 1);
}

static void end_run(void)
{
    unsetenv("WEIR_RUN");
    unsetenv("WEIR_ATTEMPT");
}

/* The caller frees its bytes. */
static weir_bytes_t read_spool(void)
{
    glob_t found;
    weir_bytes_t spool;
    REQUIRE(glob(WEIR_SPOOL_FOLDER "/1/*", 0, NULL, &found) == 0 && found.gl_pathc == 1);
    spool.data = read_whole_file(found.gl_pathv[0], &spool.size);
    globfree(&found);
    return spool;
}

/* ---- Steps that await their close ---- */

static void count_step(void *count, const reported_step_t *step)
{
    *(uint64_t *)count += step->place_count;
}

/* Gives the bytes that the runner holds. */
static size_t give_cues(cues_t *cues)
{
    weir_bytes_t spool = read_spool();
    REQUIRE_OK(cues_feed(cues, 0, spool));
    free((void *)spool.data);
    return cues->places.items->unseen.size;
}

/* Each variable has a least, a greatest and a mean value, which is the most that is reported. */
static size_t held_for_each_step(uint64_t variables)
{
    enum { STEPS = 2 };
    uint64_t given = 0;
    recorder_setup_t setup = {.on_step = count_step, .context = &given};
    cues_t cues = {.setup = &setup, .attempt = 1};
    weir_writer_t *writer;
    begin_run();
    REQUIRE_OK(weir_writer_open(&writer, "a.h5?layout=groups", NULL));
    end_run();
    for (int step = 0; step < STEPS; step++) {
        for (uint64_t i = 0; i < variables; i++)
            REQUIRE_OK(weir_write(writer, path_of("v%" PRIu64, i).s, WEIR_U8,
                                  &(weir_box_t){1, {2}, {0}, {2}}, "az"));
        REQUIRE_OK(weir_commit(writer));
    }
    size_t held = give_cues(&cues);
    REQUIRE_EQUAL(given, 0);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_EQUAL(give_cues(&cues), 0);
    REQUIRE_EQUAL(given, STEPS);
    cues_free(&cues);
    return held / STEPS;
}

/* Nothing is refused: past the limit, a variable's number takes a byte more. */
static weir_status_t variables_at_27_bytes(uint64_t count)
{
    enum { FOR_A_STEP = 23, AT_26_BYTES = 128 };
    size_t held = held_for_each_step(count), expected = FOR_A_STEP + 27 * count - AT_26_BYTES;
    return held == expected ? WEIR_OK : weir_fail(WEIR_FULL, "they take %zu more", held - expected);
}

/* ---- Ranks' ranges ---- */

static void write_own_rank(weir_group_t group, int rank, int ranks)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_box_t box = {1, {(uint64_t)ranks}, {(uint64_t)rank}, {1}};
    weir_writer_t *writer;
    options.group = group;
    REQUIRE_OK(weir_writer_open(&writer, "null:", &options));
    REQUIRE_OK(weir_write(writer, "v", WEIR_I32, &box, &rank));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

typedef struct ranges {
    uint64_t ranks, stride;
} ranges_t;

static weir_status_t check_ranges(const follower_t *follower, const followed_t *record,
                                  void *context)
{
    (void)follower;
    ranges_t *ranges = context;
    if (record->kind != WEIR_SPOOL_RANKS)
        return WEIR_OK;
    ranges->stride = record->stride;
    weir_cursor_t in = weir_cursor(record->ranges.data, record->ranges.size);
    for (uint64_t rank = 0; rank < ranges->ranks; rank += record->stride) {
        REQUIRE_EQUAL(weir_cursor_f64(&in), rank);
        REQUIRE_EQUAL(weir_cursor_f64(&in), MIN(rank + record->stride, ranges->ranks) - 1);
    }
    REQUIRE(!in.failed && in.left == 0);
    return WEIR_OK;
}

static weir_status_t ranges_of_simulated_ranks(uint64_t count)
{
    follower_t follower = {0};
    ranges_t ranges = {.ranks = count};
    begin_run();
    setenv("WEIR_REPORT_RANKS", "16384", 1);
    run_in_turns((int)count, write_own_rank);
    unsetenv("WEIR_REPORT_RANKS");
    end_run();
    weir_bytes_t spool = read_spool();
    REQUIRE_OK(follower_feed(&follower, 0, spool, check_ranges, &ranges));
    free((void *)spool.data);
    follower_free(&follower);
    return ranges.stride == 1 ? WEIR_OK
                              : weir_fail(WEIR_FULL, "%" PRIu64 " share a range", ranges.stride);
}

const limit_t costly_report_limits[] = {
    {"variables at 27 bytes", variables_at_27_bytes, 16384, .words = "take 1 more"},
    {"ranges of simulated ranks", ranges_of_simulated_ranks, 16384, .words = "2 share a range",
     .space = 8 * GIB},
    {0},
};
