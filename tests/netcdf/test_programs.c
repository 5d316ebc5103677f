/* What ordinary programs' steps become, as ncdump shows it. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/array.h>

#include "support/harness.h"

#define LINE(length) (&(weir_box_t){.ndim = 1, .shape = {length}, .count = {length}})
#define REQUIRE_DUMP(text) require_dump(__LINE__, text, true)
#define REQUIRE_NOT_IN_DUMP(text) require_dump(__LINE__, text, false)

static const int32_t numbers[] = {1, 2, 3, 4, 5, 6};

/* Looks in the dump of x.nc, in which each run of blanks is one space. */
static void require_dump(int line, const char *text, bool present)
{
    REQUIRE(system("ncdump x.nc > raw.cdl && tr -s ' \t\n' ' ' < raw.cdl > x.cdl") == 0);
    char *dump = read_whole_file("x.cdl", NULL);
    if ((strstr(dump, text) != NULL) != present)
        harness_fail(__FILE__, line, "'%s' is %s in: %s", text, present ? "not" : "found", dump);
    free(dump);
}

static weir_writer_t *open_writer(const char *name)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, name, NULL));
    return writer;
}

static weir_reader_t *open_reader(const char *name)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, name, NULL));
    return reader;
}

static void write_number(weir_writer_t *writer, const char *name, int32_t number)
{
    REQUIRE_OK(weir_write(writer, name, WEIR_I32, NULL, &number));
}

static void commit_number(weir_writer_t *writer, int32_t number)
{
    write_number(writer, "n", number);
    REQUIRE_OK(weir_commit(writer));
}

static void set_number(weir_writer_t *writer, const char *variable, const char *name, double number)
{
    REQUIRE_OK(weir_set_attribute(writer, variable,
                                  &(weir_attribute_t){name, WEIR_F64, false, 1, &number}));
}

/* Requires steps whose n counts from 0, and then `ending`. */
static void require_counting(const char *name, int32_t steps, weir_status_t ending)
{
    weir_reader_t *reader = open_reader(name);
    for (int32_t step = 0, n; step < steps; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_OK(weir_read(reader, "n", WEIR_I32, NULL, &n, sizeof n));
        REQUIRE(n == step);
    }
    REQUIRE_STATUS(weir_next_step(reader, 0), ending);
    REQUIRE_OK(weir_reader_close(reader));
}

static void times_scalars_strings_and_unnamed_dimensions(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc?codec=zlib&sync=commit");
    weir_box_t square = {.ndim = 2, .shape = {2, 2}, .count = {2, 2}};
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    REQUIRE_OK(weir_write(writer, "mesh", WEIR_I32, LINE(2), numbers));
    REQUIRE_OK(weir_set_text(writer, "T", "units", "K"));
    for (int step = 0; step < 2; step++) {
        REQUIRE_OK(weir_set_time(writer, 0.5 + step));
        REQUIRE_OK(weir_write(writer, "T", WEIR_I32, &square, numbers + step));
        REQUIRE_OK(weir_write(writer, "phase", WEIR_STRING, NULL, step ? "" : "warm"));
        REQUIRE_OK(weir_write(writer, "/wave/z", WEIR_C64, NULL, (float[]){1, (float)step}));
        commit_number(writer, step);
    }
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("time = UNLIMITED ; // (2 currently) dim0_2 = 2 ; dim1_2 = 2 ; complex = 2 ; "
                 "variables: double time(time) ; int mesh(dim0_2) ; int T(time, dim0_2, dim1_2) ; "
                 "T:units = \"K\" ; string phase(time) ; int n(time) ; data: time = 0.5, 1.5 ; "
                 "mesh = 1, 2 ; T = 1, 2, 3, 4, 2, 3, 4, 5 ; phase = \"warm\", _ ; n = 0, 1 ; "
                 "group: wave { variables: float z(time, complex) ; data: z = 1, 0, 1, 1 ;");

    weir_reader_t *reader = open_reader("x.nc");
    int32_t column[2];
    uint64_t steps;
    REQUIRE_OK(weir_step_count(reader, &steps));
    REQUIRE_OK(weir_seek(reader, 1));
    REQUIRE(steps == 2 && weir_current_step(reader)->time == 1.5);
    weir_box_t box = {.ndim = 2, .start = {0, 1}, .count = {2, 1}};
    REQUIRE_OK(weir_read(reader, "T", WEIR_I32, &box, column, sizeof column));
    REQUIRE(column[0] == 3 && column[1] == 5);
    REQUIRE_STATUS(weir_seek(reader, 2), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_seek(reader, 0));
    const void *phase;
    REQUIRE_OK(weir_borrow(reader, "phase", WEIR_STRING, NULL, &phase));
    assert_string_equal(phase, "warm");
    REQUIRE_OK(weir_reader_close(reader));
}

static void a_time_that_the_coordinate_does_not_hold_is_kept_beside_it(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc");
    REQUIRE_OK(weir_set_dimensions(writer, NULL, 1, (const char *[]){"n"}));
    for (int step = 0; step < 3; step++) {
        REQUIRE_OK(weir_set_time(writer, step * 0.25));
        commit_number(writer, step);
    }
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("n = 0, 1, 2 ; step_time = _, 0.25, 0.5 ;");
    weir_reader_t *reader = open_reader("x.nc");
    for (int step = 0; step < 3; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        const weir_step_t *current = weir_current_step(reader);
        REQUIRE(current->has_time && current->time == step * 0.25);
        assert_string_equal(current->dimension, "n");
    }
    REQUIRE_OK(weir_reader_close(reader));
}

static void what_was_not_written_is_a_declared_fill_value(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc");
    weir_box_t half = {.ndim = 1, .shape = {2}, .count = {1}};
    set_number(writer, "own", "missing_value", -1);
    set_number(writer, "filled", "_FillValue", -2);
    write_number(writer, "early", 1);
    write_number(writer, "own", 2);
    REQUIRE_OK(weir_write(writer, "filled", WEIR_I32, &half, numbers));
    REQUIRE_OK(weir_write(writer, "twice", WEIR_I32, &half, numbers));
    REQUIRE_OK(weir_write(writer, "twice", WEIR_I32, &half, numbers + 1));
    REQUIRE_OK(weir_commit(writer));
    write_number(writer, "late", 3);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("early = 1, _, _ ; own = 2, -1, -1 ; filled = 1, _, _, _, _, _ ; "
                 "twice = 2, _, _, _, _, _ ; late = _, 3, _ ;");
    REQUIRE_DUMP("early:missing_value = -2147483647 ;");
    REQUIRE_DUMP("twice:missing_value = -2147483647 ;");
    REQUIRE_DUMP("late:_FillValue = -2147483647 ;");
    REQUIRE_DUMP("filled:_FillValue = -2 ;");
}

static void empty_steps_are_counted(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc");
    for (int step = 0; step < 3; step++)
        REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("step_index = 0, 1, 2 ;");
}

static void require_refusal(weir_writer_t *writer, const char *text)
{
    write_number(writer, "ghost", 9);
    REQUIRE_OK(weir_set_text(writer, "ghost", "ghost", "of a refused step"));
    REQUIRE_ERROR(weir_commit(writer), WEIR_UNSUPPORTED, text);
}

static void a_step_that_netcdf_cannot_hold_is_refused_by_name_and_leaves_nothing(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc");
    REQUIRE_OK(weir_set_dimensions(writer, "a", 1, (const char *[]){"x"}));
    REQUIRE_OK(weir_write(writer, "a", WEIR_I32, LINE(2), numbers));
    commit_number(writer, 0);

    REQUIRE_OK(weir_write(writer, "a", WEIR_I32, LINE(3), numbers));
    require_refusal(writer, "'a' changes its shape");
    REQUIRE_OK(weir_write(writer, "a", WEIR_U32, LINE(2), numbers));
    require_refusal(writer, "'a' changes its type");
    REQUIRE_OK(weir_write(writer, "b", WEIR_I32, &(weir_box_t){.ndim = 1, .count = {2}}, numbers));
    require_refusal(writer, "'b' is a local array");
    REQUIRE_OK(weir_set_dimensions(writer, "c", 1, (const char *[]){"x"}));
    REQUIRE_OK(weir_write(writer, "c", WEIR_I32, LINE(3), numbers));
    require_refusal(writer, "dimension 'x' has length 3");
    write_number(writer, "-d", 1);
    require_refusal(writer, "'-d'");
    write_number(writer, "a/e", 1);
    require_refusal(writer, "'a/e'");
    write_number(writer, "f", 1);
    set_number(writer, "f", "_FillValue", 0.5);
    require_refusal(writer, "must be one int32 value");
    REQUIRE_OK(weir_write(writer, "a", WEIR_I32, LINE(2), numbers));
    set_number(writer, "a", "_FillValue", 7);
    require_refusal(writer, "cannot change");
    write_number(writer, "g", 1);
    set_number(writer, "g", "per/second", 1);
    require_refusal(writer, "'per/second'");

    commit_number(writer, 1);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("a = 1, 2, _, _ ; n = 0, 1 ; }");
    REQUIRE_NOT_IN_DUMP("ghost");
}

static void an_attribute_keeps_its_last_value(void **state)
{
    (void)state;
    weir_writer_t *writer = open_writer("x.nc");
    for (int step = 0; step < 3; step++) {
        const char *words[] = {"a", step ? "later" : ""};
        weir_attribute_t list = {"words", WEIR_STRING, true, 2, (const void *)words};
        REQUIRE_OK(weir_set_attribute(writer, NULL, &list));
        set_number(writer, "n", "scale", step);
        set_number(writer, "n", "back", step % 2);
        commit_number(writer, step);
    }
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_DUMP("n:scale = 2. ; n:back = 0. ;");
    REQUIRE_DUMP(":words = \"a\", \"later\" ;");
}

static void an_old_file_is_replaced_only_at_the_first_commit(void **state)
{
    (void)state;
    REQUIRE_OK(weir_writer_close(open_writer("x.nc")));
    require_counting("x.nc", 0, WEIR_END);
    weir_writer_t *writer = open_writer("x.nc"), *second;
    REQUIRE_STATUS(weir_writer_open(&second, "x.nc", NULL), WEIR_BUSY);
    commit_number(writer, 0);
    REQUIRE_STATUS(weir_writer_open(&second, "x.nc", NULL), WEIR_BUSY);
    commit_number(writer, 1);
    REQUIRE_OK(weir_writer_close(writer));

    REQUIRE_OK(weir_writer_close(open_writer("x.nc")));
    writer = open_writer("x.nc");
    write_number(writer, "n", 0);
    require_counting("x.nc", 2, WEIR_END);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    require_counting("x.nc", 1, WEIR_END);
    REQUIRE(system("test \"$(ls -A)\" = x.nc") == 0);
}

static void write_and_wait(void *argument)
{
    (void)argument;
    weir_writer_t *writer = open_writer("x.nc");
    commit_number(writer, 0);
    commit_number(writer, 1);
    write_number(writer, "n", 2);
    tell_parent("committed");
    await_parent("never");
}

static void a_reader_waits_for_a_live_writer_and_tells_a_dead_one(void **state)
{
    (void)state;
    require_counting("x.nc", 0, WEIR_TIMEOUT);
    child_t writer = spawn(write_and_wait, NULL);
    wait_for_line(&writer, "committed");
    require_counting("x.nc", 0, WEIR_TIMEOUT);
    signal_child(&writer, SIGKILL);
    require_counting("x.nc", 2, WEIR_PEER_LOST);
    REQUIRE_DUMP("n = 0, 1 ;");
}

static void write_past_the_limit(void *argument)
{
    (void)argument;
    static const uint8_t large[2 << 20];
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    weir_writer_t *writer = open_writer("x.nc");
    commit_number(writer, 0);
    REQUIRE_OK(weir_write(writer, "large", WEIR_U8, LINE(sizeof large), large));
    REQUIRE_ERROR(weir_commit(writer), WEIR_FULL, "no room");
    commit_number(writer, 1);
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_step_without_room_fails_and_the_file_stays_whole(void **state)
{
    (void)state;
    child_t writer = spawn(write_past_the_limit, NULL);
    join_child(&writer);
    require_counting("x.nc", 2, WEIR_END);
    REQUIRE_NOT_IN_DUMP("large");
}

static void a_path_that_looks_like_a_url_is_a_local_file(void **state)
{
    (void)state;
    REQUIRE(mkdir("file:", 0777) == 0);
    const char *name = "netcdf:file://a\\b#mode=nczarr";
    weir_writer_t *writer = open_writer(name);
    commit_number(writer, 0);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE(access("file:/a\\b#mode=nczarr", F_OK) == 0);
    require_counting(name, 1, WEIR_END);
}

static void *write_and_read(void *name)
{
    weir_writer_t *writer = open_writer(name);
    for (int step = 0; step < 100; step++)
        commit_number(writer, step);
    REQUIRE_OK(weir_writer_close(writer));
    require_counting(name, 100, WEIR_END);
    return NULL;
}

static void run_threads(void *argument)
{
    (void)argument;
    char names[][5] = {"a.nc", "b.nc", "c.nc"};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_create(&threads[i], NULL, write_and_read, names[i]) == 0);
    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void threads_may_each_use_a_file(void **state)
{
    (void)state;
    child_t child = spawn(run_threads, NULL);
    join_child(&child);
}

enum { SIDE = 7, RANKS = 3, BLOCKS = 3, STEPS = 40 };

static weir_box_t random_box(uint64_t seed)
{
    weir_box_t box = {.ndim = 2, .shape = {SIDE, SIDE}};
    bool whole = random_below(&seed, 8) == 0;
    for (int d = 0; d < 2; d++) {
        box.start[d] = whole ? 0 : random_below(&seed, SIDE);
        box.count[d] = whole ? SIDE : random_below(&seed, SIDE - box.start[d] + 1);
    }
    return box;
}

/* Each block has a serial number, which is its seed, and values that tell it and their place. */
static int32_t serial_of(int step, int rank, int block)
{
    return (step * RANKS + rank) * BLOCKS + block;
}

static int32_t expected_at(int step, uint64_t y, uint64_t x)
{
    for (int rank = 0; rank < RANKS; rank++) {
        for (int block = BLOCKS - 1; block >= 0; block--) {
            weir_box_t box = random_box(serial_of(step, rank, block));
            uint64_t row = y - box.start[0], column = x - box.start[1];
            if (row < box.count[0] && column < box.count[1])
                return 100 * serial_of(step, rank, block) + (int32_t)(row * box.count[1] + column);
        }
    }
    return -1;
}

static void write_random_blocks(weir_writer_t *writer, int step, int rank)
{
    for (int block = 0; block < BLOCKS; block++) {
        int32_t values[SIDE * SIDE], serial = serial_of(step, rank, block);
        for (int i = 0; i < SIDE * SIDE; i++)
            values[i] = 100 * serial + i;
        weir_box_t box = random_box(serial);
        REQUIRE_OK(weir_write(writer, "a", WEIR_I32, &box, values));
    }
    write_number(writer, "n", rank);
}

static void read_random_box(weir_reader_t *reader, int step, int rank)
{
    int32_t values[SIDE * SIDE], *value = values, n;
    weir_box_t box = random_box(1000 + serial_of(step, rank, 0));
    REQUIRE_OK(weir_read(reader, "a", WEIR_I32, &box, values, sizeof values));
    for (uint64_t y = 0; y < box.count[0]; y++)
        for (uint64_t x = 0; x < box.count[1]; x++)
            REQUIRE(*value++ == expected_at(step, box.start[0] + y, box.start[1] + x));
    REQUIRE_OK(weir_read(reader, "n", WEIR_I32, NULL, &n, sizeof n));
    REQUIRE(n == 0);
}

static void write_and_read_as_rank(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)ranks, (void)argument;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group;
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "x.nc", &options));
    set_number(writer, "a", "_FillValue", -1);
    for (int step = 0; step < STEPS; step++) {
        write_random_blocks(writer, step, rank);
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, "x.nc", &options));
    for (int step = 0; step < STEPS; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        read_random_box(reader, step, rank);
    }
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
}

static void overlapping_blocks_of_several_ranks_match_a_naive_model(void **state)
{
    (void)state;
    child_t ranks[RANKS];
    spawn_ranks(ranks, RANKS, write_and_read_as_rank, NULL);
    join_children(ranks, RANKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(times_scalars_strings_and_unnamed_dimensions),
        TEST(a_time_that_the_coordinate_does_not_hold_is_kept_beside_it),
        TEST(what_was_not_written_is_a_declared_fill_value),
        TEST(empty_steps_are_counted),
        TEST(a_step_that_netcdf_cannot_hold_is_refused_by_name_and_leaves_nothing),
        TEST(an_attribute_keeps_its_last_value),
        TEST(an_old_file_is_replaced_only_at_the_first_commit),
        TEST(a_reader_waits_for_a_live_writer_and_tells_a_dead_one),
        TEST(a_step_without_room_fails_and_the_file_stays_whole),
        TEST(a_path_that_looks_like_a_url_is_a_local_file),
        TEST(threads_may_each_use_a_file),
        TEST(overlapping_blocks_of_several_ranks_match_a_naive_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
