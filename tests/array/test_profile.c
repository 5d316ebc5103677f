/* The profiles that writers leave in a file. Times are checked against waits that the test makes,
 * and only from below. */
#include <unistd.h>

#include "scenario.h"

enum { RANKS = 2, STEPS = 3, ELEMENTS = 1 << 14 };

#define PAUSE 0.05

static const int32_t values[ELEMENTS];

static void write_steps(weir_writer_t *writer)
{
    for (int step = 0; step < STEPS; step++) {
        REQUIRE_OK(weir_write(writer, "v", WEIR_I32, SPAN(0, ELEMENTS), values));
        REQUIRE_OK(weir_commit(writer));
    }
}

static void run_writer(const char *to, int ranks, void (*write)(weir_writer_t *writer))
{
    child_t writers[RANKS];
    start_writers(writers, &(scenario_t){.writers = ranks, .write = write}, &(medium_t){.to = to});
    join_children(writers, ranks);
}

/* Copies out the profiles of run.weir, of which there must be `expected`. */
static void load_profiles(weir_profile_t *out, size_t expected)
{
    weir_reader_t *reader;
    const weir_profile_t *const *profiles;
    size_t count;
    REQUIRE_OK(weir_reader_open(&reader, "run.weir", NULL));
    REQUIRE_OK(weir_profiles(reader, &profiles, &count));
    REQUIRE_EQUAL(count, expected);
    for (size_t i = 0; i < count; i++)
        out[i] = *profiles[i];
    REQUIRE_OK(weir_reader_close(reader));
}

static void each_run_has_a_profile_while_its_steps_stay(void **state)
{
    (void)state;
    weir_profile_t runs[3];
    run_writer("run.weir", RANKS, write_steps);
    run_writer("run.weir?mode=append", 1, write_steps);
    load_profiles(runs, 2);
    for (int run = 0; run < 2; run++) {
        const weir_profile_t *profile = &runs[run];
        REQUIRE_EQUAL(profile->ranks, RANKS - run);
        REQUIRE_EQUAL(profile->first_step, run * STEPS);
        REQUIRE_EQUAL(profile->end_step, (run + 1) * STEPS);
        REQUIRE_EQUAL(profile->commits, STEPS);
        REQUIRE_EQUAL(profile->bytes, sizeof values * STEPS * (RANKS - run));
        REQUIRE(profile->closed && profile->blocked.most == 0);
        REQUIRE(profile->open.mean > 0 && profile->write.mean > 0 && profile->commit.mean > 0);
        REQUIRE(profile->commit.mean <= profile->commit.most);
    }
    REQUIRE(runs[1].open.most + runs[1].write.most + runs[1].commit.most <= runs[1].elapsed);

    run_writer("run.weir?rewind=4", RANKS, write_steps);
    load_profiles(runs, 2);
    REQUIRE(runs[0].first_step == 0 && runs[1].first_step == 4);
    run_writer("run.weir", 1, write_steps);
    load_profiles(runs, 1);
    REQUIRE_EQUAL(runs[0].ranks, 1);
}

static weir_collectives_t real;
static bool is_committing;

/* A commit begins with this collective, once it has started its clock. */
static weir_status_t announced_minimum(uint64_t copy, int64_t *value)
{
    if (is_committing && self.rank == 0)
        write_text_file("waiting", "");
    return real.minimum(copy, value);
}

/* Rank 1 comes to the commit only after rank 0 has, and a pause. */
static void straggle(void)
{
    weir_writer_t *writer;
    static weir_collectives_t announced;
    announced = real = *self.options.group.collectives;
    announced.minimum = announced_minimum;
    self.options.group.collectives = &announced;
    REQUIRE_OK(weir_writer_open(&writer, "run.weir", &self.options));
    is_committing = true;
    if (self.rank == 1) {
        AWAIT(access("waiting", F_OK) == 0);
        usleep((useconds_t)(PAUSE * 1e6));
    }
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_late_rank_shows_as_waiting(void **state)
{
    (void)state;
    weir_profile_t run;
    run_program(RANKS, NULL, straggle);
    load_profiles(&run, 1);
    REQUIRE(run.wait.most >= PAUSE && run.wait.mean < run.wait.most);
}

static bool is_held_back(void)
{
    weir_stream_status_t *status;
    REQUIRE_OK(weir_stream_status("stream:live", NULL, &status));
    bool held = status->readers[0]->holds_writer;
    free(status);
    return held;
}

static void hold_back(weir_reader_t *reader)
{
    enter_step(reader, 0);
    AWAIT(is_held_back());
    for (uint64_t step = 1; step < STEPS; step++)
        enter_step(reader, step);
}

static void a_slow_reader_shows_as_blocking(void **state)
{
    (void)state;
    weir_profile_t run;
    play(&(scenario_t){NULL, 1, write_steps, 1, hold_back},
         &(medium_t){.to = "run.weir, stream:live?budget=64KiB", .from = "stream:live", true});
    load_profiles(&run, 1);
    /* A writer is reported as held back only after it has waited this long. */
    REQUIRE(run.blocked.most >= PAUSE && run.blocked.most <= run.write.most + run.commit.most);
}

static void damage_costs_only_the_profiles(void **state)
{
    (void)state;
    weir_reader_t *reader;
    const weir_profile_t *const *profiles;
    size_t count;
    run_writer("run.weir", 1, write_steps);
    REQUIRE(truncate("run.weir/remarks", 40) == 0);
    REQUIRE_OK(weir_reader_open(&reader, "run.weir", NULL));
    REQUIRE_ERROR(weir_profiles(reader, &profiles, &count), WEIR_CORRUPT, "'remarks' is damaged");
    for (uint64_t step = 0; step < STEPS; step++)
        enter_step(reader, step);
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
    run_writer("run.weir?mode=append", 1, write_steps);
    load_profiles(&(weir_profile_t){0}, 1);
}

static void a_repair_sets_damaged_profiles_aside(void **state)
{
    (void)state;
    run_writer("run.weir", 1, write_steps);
    REQUIRE_OK(weir_repair("run.weir", NULL, NULL, NULL));
    load_profiles(&(weir_profile_t){0}, 1);
    REQUIRE(truncate("run.weir/remarks", 40) == 0);
    REQUIRE_OK(weir_repair("run.weir", NULL, NULL, NULL));
    load_profiles(NULL, 0);
    REQUIRE(access("run.weir/remarks.original-1", F_OK) == 0);
}

static void under_keep_profiles_go_with_their_steps(void **state)
{
    (void)state;
    weir_profile_t runs[2];
    size_t sizes[6];
    for (size_t run = 0; run < COUNT_OF(sizes); run++) {
        run_writer("run.weir?mode=append&keep=4&sync=none&async=on", RANKS, write_steps);
        free(read_whole_file("run.weir/remarks", &sizes[run]));
    }
    REQUIRE_EQUAL(sizes[5], sizes[1]);
    load_profiles(runs, 2);
    REQUIRE(runs[0].first_step == (uint64_t)4 * STEPS && runs[1].end_step == (uint64_t)6 * STEPS);
}

/* A writer saves its profile when it sees that weir.ini has changed, as it does every 30 s. */
static void under_keep_a_profile_outlasts_the_step_that_it_was_saved_with(void **state)
{
    (void)state;
    weir_writer_t *writer;
    weir_profile_t run;
    write_text_file("weir.ini", "[fields]\nto = run.weir?keep=1&sync=none\n");
    REQUIRE_OK(weir_writer_open(&writer, "fields", NULL));
    write_steps(writer);
    write_text_file("weir.ini", "[fields]\nto = run.weir?keep=1&sync=none\n; touched\n");
    AWAIT((write_steps(writer), access("run.weir/remarks", F_OK) == 0));
    write_steps(writer);
    weir_writer_abort(writer);
    load_profiles(&run, 1);
    REQUIRE(!run.closed && run.commits > STEPS);
}

/* Outside computation nothing is stored until a write has to wait for it. */
static void write_without_computing(weir_writer_t *writer)
{
    weir_end_computation(writer);
    write_steps(writer);
}

static void a_full_background_shows_as_blocking(void **state)
{
    (void)state;
    weir_profile_t run = {0};
    run_writer("run.weir?async=on&budget=64KiB", RANKS, write_without_computing);
    load_profiles(&run, 1);
    REQUIRE(run.blocked.mean > 0 && run.blocked.most <= run.write.most);
    run_writer("run.weir?async=on&budget=1MiB", RANKS, write_without_computing);
    load_profiles(&run, 1);
    REQUIRE(run.blocked.most == 0 && run.commits == STEPS && run.closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_run_has_a_profile_while_its_steps_stay),
        TEST(a_late_rank_shows_as_waiting),
        TEST(a_slow_reader_shows_as_blocking),
        TEST(damage_costs_only_the_profiles),
        TEST(a_repair_sets_damaged_profiles_aside),
        TEST(under_keep_profiles_go_with_their_steps),
        TEST(under_keep_a_profile_outlasts_the_step_that_it_was_saved_with),
        TEST(a_full_background_shows_as_blocking),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
