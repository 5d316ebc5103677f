/* A writer whose weir.ini changes while it runs, and readers that follow it. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

enum { RANKS = 2, MOST_LEGS = 16 };

/* The values of `to`, in turn. One that starts with ! must be refused. Children inherit these. */
static const char *legs[MOST_LEGS + 1];
static int32_t written;

#define SET_LEGS(...) memcpy((void *)legs, (const char * [MOST_LEGS + 1]){__VA_ARGS__}, sizeof legs)

static void configure(const char *to)
{
    char text[256];
    snprintf(text, sizeof text, "[fields]\nto = %s\n", to);
    write_text_file("edited", text);
    REQUIRE(rename("edited", "weir.ini") == 0);
}

static weir_counters_t counters_of(const weir_writer_t *writer)
{
    weir_counters_t counters = {.size = sizeof counters};
    REQUIRE_OK(weir_writer_counters(writer, &counters));
    return counters;
}

static weir_status_t write_step(weir_writer_t *writer)
{
    void *place;
    if (written == 0) {
        REQUIRE_OK(weir_set_constant(writer, "mesh"));
        WRITE_INTS(writer, "mesh", LINE(RANKS, self.rank, 1), 10 + self.rank);
    }
    REQUIRE_OK(weir_reserve(writer, "n", WEIR_I32, LINE(RANKS, self.rank, 1), &place));
    *(int32_t *)place = written + self.rank;
    set_scalar(writer, NULL, "latest", WEIR_I32, &written);
    weir_status_t status = weir_commit(writer);
    written += status == WEIR_OK;
    return status;
}

/* Makes the edit, and commits until it has been taken up. */
static void switch_to(weir_writer_t *writer, const char *to)
{
    uint64_t before = counters_of(writer).switches;
    if (self.rank == 0)
        configure(to);
    for (int steps = 0; counters_of(writer).switches == before; steps++) {
        REQUIRE(steps < 100000);
        REQUIRE_OK(write_step(writer));
    }
}

static bool all_say(bool mine)
{
    int64_t value = mine;
    weir_group_t group = self.options.group;
    REQUIRE_OK(group.collectives->minimum(group.handle, &value));
    return value;
}

/* Makes the edit, and commits until rank 0 has logged the refusal. */
static void be_refused(weir_writer_t *writer, const char *to)
{
    uint64_t before = counters_of(writer).switches;
    int errors = dup(STDERR_FILENO);
    if (self.rank == 0) {
        int log = creat("refusal", 0600);
        REQUIRE(dup2(log, STDERR_FILENO) >= 0 && close(log) == 0);
        configure(to);
    }
    for (bool seen = false; !all_say(seen);) {
        REQUIRE(written < 100000);
        REQUIRE_OK(write_step(writer));
        char *log = self.rank == 0 ? read_whole_file("refusal", NULL) : NULL;
        seen = !log || strstr(log, "fields keeps its destinations");
        free(log);
    }
    dup2(errors, STDERR_FILENO);
    close(errors);
    REQUIRE_EQUAL(counters_of(writer).switches, before);
}

static void write_legs(weir_writer_t *writer)
{
    for (size_t leg = 1; legs[leg]; leg++) {
        REQUIRE_OK(write_step(writer));
        if (*legs[leg] == '!')
            be_refused(writer, legs[leg] + 1);
        else
            switch_to(writer, legs[leg]);
    }
    REQUIRE_OK(weir_set_text(writer, NULL, "ending", "here"));
    REQUIRE_OK(write_step(writer));
}

/* Checks the current step, and gives its number in the run. */
static int32_t check_step(weir_reader_t *reader)
{
    const weir_attribute_t *latest;
    REQUIRE_OK(weir_find_attribute(reader, NULL, "latest", &latest));
    int32_t number = *(const int32_t *)latest->data;
    REQUIRE_INTS(reader, "n", NULL, number, number + 1);
    REQUIRE_INTS(reader, "mesh", NULL, 10, 11);
    return number;
}

static void read_every_step(weir_reader_t *reader)
{
    if (self.rank == 0)
        tell_parent("open");
    const weir_attribute_t *ending = NULL;
    for (uint64_t step = 0; !ending; step++) {
        /* Polling, which must not lose its place between two locations. */
        weir_status_t status;
        while ((status = weir_next_step(reader, step % 2 ? 0.001 : WEIR_FOREVER)) == WEIR_TIMEOUT)
            continue;
        REQUIRE_OK(status);
        REQUIRE_EQUAL(weir_current_step(reader)->index, step);
        REQUIRE_EQUAL(check_step(reader), step);
        (void)weir_find_attribute(reader, NULL, "ending", &ending);
    }
}

static const scenario_t followed = {NULL, RANKS, write_legs, RANKS, read_every_step};
static const medium_t by_section = {.to = "fields", .from = "fields"};

static void play_legs(void)
{
    child_t readers[RANKS], writers[RANKS];
    configure(legs[0]);
    start_readers(readers, &followed, &by_section);
    wait_for_line(&readers[0], "open");
    start_writers(writers, &followed, &by_section);
    join_children(writers, RANKS);
    join_children(readers, RANKS);
}

/* The steps of one file, which must rise. Gives how many times they skip some. */
static int gaps_in(const char *name)
{
    weir_reader_t *reader;
    weir_status_t status;
    int gaps = 0;
    REQUIRE_OK(weir_reader_open(&reader, name, NULL));
    for (int32_t next = 0; (status = weir_next_step(reader, WEIR_FOREVER)) == WEIR_OK;) {
        int32_t number = check_step(reader);
        REQUIRE(number >= next);
        gaps += number > next;
        next = number + 1;
    }
    REQUIRE_STATUS(status, WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
    return gaps;
}

static void a_reader_follows_from_stream_to_file_and_back(void **state)
{
    (void)state;
    SET_LEGS("stream:live", "run.weir", "stream:live", "run.weir");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.weir"), 2);
}

static void a_reader_follows_from_file_to_stream_and_back(void **state)
{
    (void)state;
    SET_LEGS("run.weir", "stream:live?transport=tcp", "run.weir");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.weir"), 1);
    /* Afterwards the stream's steps are gone, and the section gives the file's. */
    REQUIRE_EQUAL(gaps_in("fields"), 1);
}

static void a_reader_follows_to_and_from_bp_files(void **state)
{
    (void)state;
    SET_LEGS("run.bp", "stream:live", "run.bp", "stream:live");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.bp"), 1);
    REQUIRE_EQUAL(gaps_in("run.bp?group=weir"), 1);
    enter_subfolder();
    SET_LEGS("run.bp?subfiles=2", "run.bp?codec=zlib", "other.bp", "run.weir", "run.bp");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.bp"), 1);
}

/* Takes the legs, and then commits a step for each "commit". Any other line has it close. */
static void write_legs_and_obey(weir_writer_t *writer)
{
    write_legs(writer);
    while (tell_parent("%d", written), strcmp(parent_line(), "commit") == 0)
        REQUIRE_OK(write_step(writer));
}

/* Reads what the writers say that they have written, and finds no more. */
static void catch_up(weir_reader_t *reader, const child_t *writers, int32_t *next)
{
    for (long count = strtol(next_line(writers), NULL, 10); *next < count; ++*next) {
        REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
        REQUIRE_EQUAL(check_step(reader), *next);
    }
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_TIMEOUT);
}

static void wait_in_an_indexed_file(weir_status_t ending)
{
    child_t writers[RANKS];
    weir_reader_t *reader;
    int32_t next = 1;
    char text[256];
    enter_subfolder();
    configure(legs[0]);
    snprintf(text, sizeof text, "[fields]\nto = %s\n", legs[0]);
    write_text_file("reader.ini", text); /* which the writers' edit cannot overtake */
    start_writers(writers, &(scenario_t){.writers = RANKS, .write = write_legs_and_obey},
                  &by_section);
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = "reader.ini";
    REQUIRE_OK(weir_reader_open(&reader, "fields", &options));
    REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
    catch_up(reader, writers, &next);
    for (int rank = 0; rank < RANKS; rank++)
        tell_child(&writers[rank], "commit");
    catch_up(reader, writers, &next);
    for (int rank = 0; rank < RANKS; rank++)
        if (ending == WEIR_END)
            tell_child(&writers[rank], "close");
        else
            signal_child(&writers[rank], SIGKILL);
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), ending);
    (void)weir_reader_close(reader);
    if (ending == WEIR_END)
        join_children(writers, RANKS);
}

static void a_reader_that_follows_to_an_indexed_bp_file_waits_there(void **state)
{
    (void)state;
    SET_LEGS("stream:live?budget=64MiB", "run.bp?index=commit");
    wait_in_an_indexed_file(WEIR_END);
    wait_in_an_indexed_file(WEIR_PEER_LOST);
    SET_LEGS("first.weir", "run.bp?index=commit");
    wait_in_an_indexed_file(WEIR_END);
    wait_in_an_indexed_file(WEIR_PEER_LOST);
    SET_LEGS("first.bp?index=commit", "run.bp?index=commit&end=exit");
    wait_in_an_indexed_file(WEIR_PEER_LOST);
}

/* The steps of the second file come after those of another group. */
static void a_reader_that_has_moved_seeks_by_its_own_numbers(void **state)
{
    (void)state;
    weir_writer_t *writer;
    weir_reader_t *reader;
    uint64_t count;
    REQUIRE_OK(weir_writer_open(&writer, "b.bp?group=other", NULL));
    for (int step = 0; step < 7; step++)
        REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    SET_LEGS("a.bp", "b.bp?mode=append&group=fields");
    play_legs();

    configure("a.bp");
    REQUIRE_OK(weir_reader_open(&reader, "fields", NULL));
    uint64_t steps = 0;
    while (weir_next_step(reader, WEIR_FOREVER) == WEIR_OK)
        REQUIRE_EQUAL(check_step(reader), steps++);
    REQUIRE_OK(weir_step_count(reader, &count));
    REQUIRE_EQUAL(count, steps);
    REQUIRE_OK(weir_seek(reader, steps - 1));
    REQUIRE_EQUAL(weir_current_step(reader)->index, steps - 1);
    REQUIRE_EQUAL(check_step(reader), steps - 1);
    REQUIRE_OK(weir_reader_close(reader));
}

static const char *suggest_options(void *context, const weir_location_t *location)
{
    (void)context;
    return strcmp(location->engine, "bp") == 0 ? "group=mine&order=fortran&budget=1MiB" : NULL;
}

static void suggestions_reach_later_destinations_and_yield_to_the_user(void **state)
{
    (void)state;
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_writer_t *writer;
    weir_reader_t *reader;
    const weir_attribute_t *fortran;
    options.suggest = suggest_options;
    configure("null:");
    REQUIRE_OK(weir_writer_open(&writer, "fields", &options));
    configure("run.bp?order=c");
    while (!counters_of(writer).switches)
        REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_OK(weir_reader_open(&reader, "run.bp?group=mine&view=adios", NULL));
    REQUIRE_OK(weir_next_step(reader, 0));
    REQUIRE_OK(weir_find_attribute(reader, NULL, "bp:fortran", &fortran));
    REQUIRE_EQUAL(*(const int32_t *)fortran->data, 0);
    REQUIRE_OK(weir_reader_close(reader));
}

static void a_reader_follows_a_file_that_is_written_in_the_background(void **state)
{
    (void)state;
    SET_LEGS("run.weir?async=on", "stream:live", "run.weir?async=on&budget=1MiB", "run.weir",
             "run.weir?async=on&codec=lz4", "other.weir?async=on", "stream:live");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.weir"), 1);
}

static void an_older_file_of_the_same_name_is_not_followed(void **state)
{
    (void)state;
    SET_LEGS("run.weir");
    play_legs();
    SET_LEGS("stream:live", "run.weir");
    play_legs();
}

static void a_wrong_edit_changes_nothing(void **state)
{
    (void)state;
    SET_LEGS("run.weir, stream:live?readers=0", "!run.weir?codek=lz4", "!run.weir?codec=rot13",
             "!new.weir, missing/run.weir", "!run.weir?codec=lz4, stream:live?transport=tcp",
             "!run.weir?codec=lz4, stream:live?readers=0&budget=0", "!run.weir\n[", "!",
             "run.weir?codec=lz4");
    play_legs();
    REQUIRE_EQUAL(gaps_in("run.weir"), 0);
}

static void random_switches_lose_and_repeat_nothing(void **state)
{
    (void)state;
    static const char *const choices[][6] = {
        {"stream:live", "a.weir", "b.weir?async=on", "a.weir?codec=lz4", "stream:other",
         "stream:live?budget=1MiB&full=spill"},
        {"stream:live", "a.weir", "b.weir?sync=commit", "a.weir?async=on, stream:live",
         "b.weir, null:", "stream:live, b.weir?every=3"},
    };
    for (uint64_t round = 0; round < 8; round++) {
        uint64_t seed = round;
        size_t choice = round % 2 ? 0 : random_below(&seed, 6);
        enter_subfolder();
        SET_LEGS(NULL);
        for (size_t leg = 0; leg < 10; leg++) {
            legs[leg] = choices[round % 2][choice];
            choice = (choice + 1 + random_below(&seed, 5)) % 6;
        }
        play_legs();
    }
}

static void write_more_variables(weir_writer_t *writer)
{
    REQUIRE_OK(write_step(writer));
    switch_to(writer, "run.weir");
    REQUIRE_OK(write_step(writer));
}

static void wider_vars_bring_the_constants(void **state)
{
    (void)state;
    weir_reader_t *reader;
    child_t writers[RANKS];
    uint64_t steps;
    configure("run.weir?vars=n");
    start_writers(writers, &(scenario_t){.writers = RANKS, .write = write_more_variables},
                  &by_section);
    join_children(writers, RANKS);
    REQUIRE_OK(weir_reader_open(&reader, "run.weir", NULL));
    REQUIRE_OK(weir_step_count(reader, &steps));
    REQUIRE_OK(weir_seek(reader, steps - 2));
    REQUIRE(!has_variable(reader, "mesh"));
    REQUIRE_OK(weir_seek(reader, steps - 1));
    REQUIRE_EQUAL(check_step(reader), steps - 1);
    REQUIRE_OK(weir_reader_close(reader));
}

static void reload_off_keeps_the_first_setting(void **state)
{
    (void)state;
    weir_writer_t *writer;
    write_text_file("weir.ini", "[fields]\nto = run.weir\nReload = No\n");
    REQUIRE_OK(weir_writer_open(&writer, "fields", NULL));
    configure("other.weir");
    for (int step = 0; step < 2000; step++)
        REQUIRE_OK(weir_commit(writer));
    REQUIRE_EQUAL(counters_of(writer).switches, 0);
    REQUIRE_OK(weir_writer_close(writer));
    write_text_file("weir.ini", "[fields]\nto = run.weir\nreload = maybe\n");
    REQUIRE_ERROR(weir_writer_open(&writer, "fields", NULL), WEIR_INVALID, "weir.ini:3");
}

/* A limit on the size of files, on one rank, stands in for a full disk. */
static void limit_files(rlim_t size)
{
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(self.rank == 0 || setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, RLIM_INFINITY}) == 0);
}

static void lose_the_file(weir_writer_t *writer)
{
    REQUIRE_EQUAL(counters_of(writer).given_up, 1);
    for (int step = 0; step < 3; step++)
        REQUIRE_OK(write_step(writer));
    limit_files(1);
    REQUIRE_OK(write_step(writer));
    limit_files(RLIM_INFINITY);
    REQUIRE_EQUAL(counters_of(writer).given_up, 2);
    switch_to(writer, "stream:live, run.weir?optional=on");
    REQUIRE_OK(weir_set_text(writer, NULL, "ending", "here"));
    REQUIRE_OK(write_step(writer));
}

static void an_optional_destination_fails_alone_and_can_be_taken_up_again(void **state)
{
    (void)state;
    configure("stream:live, missing/run.weir?optional=on, run.weir?optional=on");
    play(&(scenario_t){NULL, RANKS, lose_the_file, RANKS, read_every_step},
         &(medium_t){.to = "fields", .from = "stream:live", .live = true});
    REQUIRE_EQUAL(gaps_in("run.weir"), 1);
}

static void fail_everywhere(weir_writer_t *writer)
{
    REQUIRE_OK(write_step(writer));
    limit_files(1);
    REQUIRE_AGREED(write_step(writer), WEIR_FULL, "b.weir");
    limit_files(RLIM_INFINITY);
    REQUIRE_EQUAL(counters_of(writer).given_up, 0);
    REQUIRE_OK(write_step(writer));
}

static void a_step_that_reaches_no_destination_fails(void **state)
{
    (void)state;
    child_t writers[RANKS];
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "no/a.weir?optional=on, no/b.weir?optional=on", NULL),
                  WEIR_NOT_FOUND, "no/b.weir");
    start_writers(writers, &(scenario_t){.writers = RANKS, .write = fail_everywhere},
                  &(medium_t){.to = "a.weir?optional=on, b.weir?optional=on"});
    join_children(writers, RANKS);
    REQUIRE_EQUAL(gaps_in("a.weir") + gaps_in("b.weir"), 0);
}

static void write_elsewhere(weir_writer_t *writer)
{
    switch_to(writer, "run.weir");
    REQUIRE_OK(write_step(writer));
    tell_parent("written");
    await_parent("close");
}

static void an_observer_gets_the_newest_step_from_the_file(void **state)
{
    (void)state;
    child_t writers[RANKS];
    weir_reader_t *reader;
    configure("stream:live?readers=0");
    start_writers(writers, &(scenario_t){.writers = RANKS, .write = write_elsewhere}, &by_section);
    wait_for_line(&writers[0], "written");
    REQUIRE_OK(weir_reader_open(&reader, "stream:live?observe=on", NULL));
    REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
    REQUIRE(check_step(reader) > 0);
    REQUIRE_STATUS(weir_seek(reader, 0), WEIR_UNSUPPORTED);
    REQUIRE_OK(weir_reader_close(reader));
    for (int rank = 0; rank < RANKS; rank++)
        tell_child(&writers[rank], "close");
    join_children(writers, RANKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reader_follows_from_stream_to_file_and_back),
        TEST(a_reader_follows_from_file_to_stream_and_back),
        TEST(a_reader_follows_to_and_from_bp_files),
        TEST(a_reader_that_follows_to_an_indexed_bp_file_waits_there),
        TEST(a_reader_that_has_moved_seeks_by_its_own_numbers),
        TEST(suggestions_reach_later_destinations_and_yield_to_the_user),
        TEST(a_reader_follows_a_file_that_is_written_in_the_background),
        TEST(an_older_file_of_the_same_name_is_not_followed),
        TEST(a_wrong_edit_changes_nothing),
        TEST(random_switches_lose_and_repeat_nothing),
        TEST(wider_vars_bring_the_constants),
        TEST(reload_off_keeps_the_first_setting),
        TEST(an_optional_destination_fails_alone_and_can_be_taken_up_again),
        TEST(a_step_that_reaches_no_destination_fails),
        TEST(an_observer_gets_the_newest_step_from_the_file),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
