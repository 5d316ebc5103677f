/* One writer, and several places that its steps go to. */
#include <signal.h>
#include <sys/resource.h>

#include "scenario.h"

enum { RANKS = 2, STEPS = 7 };

static medium_t reading(const char *location)
{
    return (medium_t){.from = location};
}

/* Plays the reader's half of a scenario on a file. */
static void check_file(const char *location, void (*read)(weir_reader_t *reader))
{
    child_t reader;
    medium_t file = reading(location);
    start_readers(&reader, &(scenario_t){.readers = 1, .read = read}, &file);
    join_child(&reader);
}

/* The mesh and the attribute come in a step that `every=3` passes over. */
static void write_fields(weir_writer_t *writer)
{
    for (int step = 0; step < STEPS; step++) {
        void *place;
        REQUIRE_OK(weir_reserve(writer, "P", WEIR_I32, LINE(RANKS, self.rank, 1), &place));
        WRITE_INTS(writer, "T", LINE(RANKS, self.rank, 1), step + self.rank);
        if (step == 1) {
            REQUIRE_OK(weir_set_constant(writer, "mesh"));
            WRITE_INTS(writer, "mesh", LINE(RANKS, self.rank, 1), 10 + self.rank);
            REQUIRE_OK(weir_set_text(writer, "T", "units", "K"));
        }
        *(int32_t *)place = -step - self.rank;
        REQUIRE_OK(weir_set_time(writer, step));
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_some(weir_reader_t *reader, int every, bool with_t)
{
    for (int step = 0; step < STEPS; step += every) {
        REQUIRE(enter_step(reader, step / every)->time == step);
        REQUIRE_INTS(reader, "P", NULL, -step, -step - 1);
        REQUIRE(has_variable(reader, "T") == with_t);
        REQUIRE(has_variable(reader, "mesh") == (with_t && step > 0));
        if (!with_t || step == 0)
            continue;
        REQUIRE_INTS(reader, "T", NULL, step, step + 1);
        REQUIRE_INTS(reader, "mesh", NULL, 10, 11);
        REQUIRE_EQUAL(variable_of(reader, "T")->attribute_count, 1);
    }
}

static void read_all(weir_reader_t *reader)
{
    read_some(reader, 1, true);
}

static void read_every_third(weir_reader_t *reader)
{
    read_some(reader, 3, true);
}

static void read_only_p(weir_reader_t *reader)
{
    read_some(reader, 1, false);
}

static void each_destination_gets_every_step(void **state)
{
    (void)state;
    child_t other[RANKS];
    scenario_t scenario = {NULL, RANKS, write_fields, RANKS, read_all};
    medium_t second = reading("stream:second?transport=tcp");
    write_text_file("weir.ini", "[fields]\n"
                                "to = stream:live, null:, run.weir, stream:second, "
                                "packed.weir?codec=lz4\n"
                                "from = stream:live\n");
    start_readers(other, &scenario, &second);
    play(&scenario, &(medium_t){.to = "fields", .from = "fields", .live = true});
    join_children(other, RANKS);
    check_file("run", read_all);
    check_file("packed.weir", read_all);
}

static void vars_and_every_apply_to_one_destination(void **state)
{
    (void)state;
    play(&(scenario_t){NULL, RANKS, write_fields, RANKS, read_every_third},
         &(medium_t){.to = "stream:live?every=3, p.weir?vars=P, thin.weir?every=3, run.weir",
                     .from = "stream:live",
                     .live = true});
    check_file("p.weir", read_only_p);
    check_file("thin.weir", read_every_third);
    check_file("run.weir", read_all);
}

static void reserved_memory_outlives_a_stream_that_keeps_nothing(void **state)
{
    (void)state;
    play(&(scenario_t){NULL, RANKS, write_fields, 1, read_all},
         &(medium_t){.to = "stream:live?readers=0, run.weir", .from = "run.weir"});
}

static void null_checks_and_counts_but_keeps_nothing(void **state)
{
    (void)state;
    weir_writer_t *writer;
    weir_counters_t counters = {.size = sizeof counters};
    REQUIRE_OK(weir_writer_open(&writer, "null:", NULL));
    write_fields(writer);
    REQUIRE_STATUS(weir_write(writer, "T", WEIR_I32, LINE(1, 1, 1), INTS(0)), WEIR_INVALID);
    REQUIRE_STATUS(weir_commit(writer), WEIR_INVALID);
    REQUIRE_OK(weir_writer_counters(writer, &counters));
    REQUIRE_EQUAL(counters.committed, STEPS);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_EQUAL(entries_in("."), 0);
}

static const int32_t filler[1 << 14];

static weir_status_t write_filler(weir_writer_t *writer, int32_t number)
{
    weir_status_t status = weir_write(writer, "n", WEIR_I32, NULL, &number);
    if (status == WEIR_OK && self.rank == RANKS - 1)
        status = weir_write(writer, "filler", WEIR_I32, SPAN(0, COUNT_OF(filler)), filler);
    return status;
}

static void read_numbers(weir_reader_t *reader, const int32_t *numbers, size_t count)
{
    for (size_t step = 0; step < count; step++) {
        enter_step(reader, step);
        REQUIRE_INTS(reader, "n", NULL, numbers[step]);
    }
}

static void read_without_the_failed(weir_reader_t *reader)
{
    read_numbers(reader, INTS(0, 2), 2);
}

static void read_with_the_failed(weir_reader_t *reader)
{
    read_numbers(reader, INTS(0, 1, 2), 3);
}

/* A limit on the size of files, on one rank, stands in for a full disk. */
static void fill_the_disk_once(weir_writer_t *writer)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    REQUIRE_OK(write_filler(writer, 0));
    REQUIRE_OK(weir_commit(writer));
    if (self.rank == 0) {
        REQUIRE_OK(write_filler(writer, 1));
        REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, limit.rlim_max}) == 0);
    }
    weir_status_t status = weir_commit(writer);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    REQUIRE_AGREED(status, WEIR_FULL, "run.weir");
    REQUIRE_OK(write_filler(writer, 2));
    REQUIRE_OK(weir_commit(writer));
}

static void a_stream_never_gets_a_step_that_the_file_lost(void **state)
{
    (void)state;
    play(&(scenario_t){NULL, RANKS, fill_the_disk_once, 1, read_without_the_failed},
         &(medium_t){.to = "stream:live, run.weir", .from = "stream:live", .live = true});
    check_file("run.weir", read_without_the_failed);
}

/* The filler fits no file, and goes to the second only, which takes it at the commit. */
static void retry_after_a_partial_commit(weir_writer_t *writer)
{
    struct rlimit limit;
    void *place;
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    WRITE_INTS(writer, "mesh", SPAN(0, 1), -1);
    REQUIRE_OK(weir_reserve(writer, "filler", WEIR_I32, SPAN(0, COUNT_OF(filler)), &place));
    memcpy(place, filler, sizeof filler);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof filler / 2, limit.rlim_max}) == 0);
    weir_status_t status = weir_commit(writer);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    REQUIRE_AGREED(status, WEIR_FULL, "second.weir");
    WRITE_INTS(writer, "mesh", SPAN(0, 1), self.rank);
    REQUIRE_OK(weir_commit(writer));
}

static void read_the_second_attempt(weir_reader_t *reader)
{
    REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
    REQUIRE_INTS(reader, "mesh", NULL, 0, 1);
}

static void read_both_attempts(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "mesh", NULL, -1, -1);
    read_the_second_attempt(reader);
}

static void a_constant_can_be_retried_after_reaching_some(void **state)
{
    (void)state;
    play(&(scenario_t){NULL, RANKS, retry_after_a_partial_commit, 1, read_the_second_attempt},
         &(medium_t){.to = "first.weir?vars=mesh, second.weir, stream:live",
                     .from = "stream:live",
                     .live = true});
    check_file("first.weir", read_both_attempts);
    check_file("second.weir", read_the_second_attempt);
}

/* The timeout is also the silence that the ranks allow each other. */
static void overrun_an_absent_reader(void)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "stream:live?budget=100KiB&timeout=700ms, run.weir",
                                &self.options));
    REQUIRE_OK(write_filler(writer, 0));
    REQUIRE_OK(weir_commit(writer));
    for (int number = 1; number <= 2; number++) {
        REQUIRE_OK(write_filler(writer, number));
        REQUIRE_AGREED(weir_commit(writer), WEIR_TIMEOUT, "stream:live");
    }
    REQUIRE_AGREED(weir_writer_close(writer), WEIR_TIMEOUT, "stream:live");
}

static void the_file_keeps_a_step_that_the_stream_lost(void **state)
{
    (void)state;
    run_program(RANKS, NULL, overrun_an_absent_reader);
    check_file("run.weir", read_with_the_failed);
}

static void a_failed_open_lets_go_of_the_other_destinations(void **state)
{
    (void)state;
    weir_writer_t *writer;
    play(&(scenario_t){NULL, RANKS, write_fields, 1, read_all}, &plain_file);
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir, stream:live, stream:absent/live", NULL),
                  WEIR_NOT_FOUND, "absent");
    REQUIRE_EQUAL(entries_in("."), 1);
    check_file("run.weir", read_all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_destination_gets_every_step),
        TEST(vars_and_every_apply_to_one_destination),
        TEST(reserved_memory_outlives_a_stream_that_keeps_nothing),
        TEST(null_checks_and_counts_but_keeps_nothing),
        TEST(a_stream_never_gets_a_step_that_the_file_lost),
        TEST(a_constant_can_be_retried_after_reaching_some),
        TEST(the_file_keeps_a_step_that_the_stream_lost),
        TEST(a_failed_open_lets_go_of_the_other_destinations),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
