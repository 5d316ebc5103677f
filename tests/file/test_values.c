/* Any box of a block reads back right, with each codec and however the chunks fall. */
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "series.h"

static const char *const locations[] = {
    "run.weir",
    "run.weir?codec=zlib",
    "run.weir?codec=zstd&stats=off",
    "run.weir?codec=LZ4",
};

/* Stretches that pack well alternate with stretches that do not pack at all. */
static uint32_t value_at(uint64_t element)
{
    uint64_t state = element;
    return (uint32_t)(element / 50000 % 2 ? random_next(&state) : element / 16);
}

static void write_array(const char *location, const weir_box_t *whole)
{
    uint64_t count = whole->shape[0] * whole->shape[1] * whole->shape[2];
    uint32_t *values = malloc(count * sizeof *values);
    REQUIRE(values);
    for (uint64_t i = 0; i < count; i++)
        values[i] = value_at(i);
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, location, NULL));
    REQUIRE_OK(weir_write(writer, "before", WEIR_STRING, NULL, "of an odd size"));
    REQUIRE_OK(weir_write(writer, "A", WEIR_U32, whole, values));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    free(values);
}

static void check_box(weir_reader_t *reader, const weir_box_t *box)
{
    size_t size = box->count[0] * box->count[1] * box->count[2] * sizeof(uint32_t);
    uint32_t *values = malloc(size);
    REQUIRE(values);
    REQUIRE_OK(weir_read(reader, "A", WEIR_U32, box, values, size));
    const uint32_t *next = values;
    for (uint64_t z = box->start[0]; z < box->start[0] + box->count[0]; z++)
        for (uint64_t y = box->start[1]; y < box->start[1] + box->count[1]; y++)
            for (uint64_t x = box->start[2]; x < box->start[2] + box->count[2]; x++)
                REQUIRE(*next++ == value_at((z * box->shape[1] + y) * box->shape[2] + x));
    free(values);
}

static weir_box_t random_part(uint64_t *seed, weir_box_t box)
{
    for (int d = 0; d < 3; d++) {
        uint64_t kind = random_below(seed, 4);
        box.count[d] = kind == 0   ? box.shape[d]
                       : kind == 1 ? 1
                                   : 1 + random_below(seed, box.shape[d]);
        box.start[d] = random_below(seed, box.shape[d] - box.count[d] + 1);
    }
    return box;
}

static void random_boxes_match_the_formula(void **state)
{
    (void)state;
    static const uint64_t shapes[][3] = {
        {1, 1, 1},    {3, 5, 7},    {1, 1, 16384}, {1, 5, 3277},   {4, 4, 4096},
        {60, 70, 80}, {9, 9000, 3}, {3, 4, 30011}, {2, 2, 200003}, {1, 1, 2500001},
    };
    uint64_t seed = 11;
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(locations); i++) {
        weir_box_t whole = {.ndim = 3};
        memcpy(whole.shape, shapes[i / COUNT_OF(locations)], sizeof shapes[0]);
        memcpy(whole.count, whole.shape, sizeof whole.shape);
        write_array(locations[i % COUNT_OF(locations)], &whole);
        weir_reader_t *reader = open_reader("run.weir");
        REQUIRE_OK(weir_next_step(reader, 0));
        check_box(reader, &whole);
        for (int round = 0; round < (whole.shape[2] > 1000000 ? 4 : 30); round++) {
            weir_box_t box = random_part(&seed, whole);
            check_box(reader, &box);
        }
        weir_reader_close(reader);
    }
}

static void each_codec_shrinks_what_it_can_and_hardly_grows_the_rest(void **state)
{
    (void)state;
    weir_box_t whole = {3, {1, 1, 1000000}, {0}, {1, 1, 1000000}};
    for (size_t i = 1; i < COUNT_OF(locations); i++) {
        write_array(locations[i], &whole);
        REQUIRE_AT_MOST(bytes_under("run.weir"), 0.6 * 4000000);
    }
}

static void round_trip_long_block(void *one_core)
{
    cpu_set_t before, after;
    CPU_ZERO(&before);
    CPU_SET((size_t)sched_getcpu(), &before);
    REQUIRE(!*(bool *)one_core || sched_setaffinity(0, sizeof before, &before) == 0);
    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
    weir_box_t whole = {3, {1, 1, 2500001}, {0}, {1, 1, 2500001}};
    write_array("run.weir", &whole);
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    check_box(reader, &whole);

    uint64_t sum = 0;
    for (uint64_t i = 0; i < whole.count[2]; i++)
        sum += value_at(i);
    weir_statistics_t found = {.size = sizeof found};
    REQUIRE_OK(weir_statistics(reader, "A", 0, &found));
    REQUIRE_EQUAL(found.count, whole.count[2]);
    REQUIRE_AT_MOST(fabs(found.mean * (double)found.count / (double)sum - 1), 1e-12);
    weir_reader_close(reader);
    REQUIRE(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
}

static void a_long_block_is_right_with_and_without_a_second_core(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        child_t child = spawn(round_trip_long_block, &(bool){round == 0});
        join_child(&child);
    }
}

static void write_nothing_or_little(weir_group_t group, int rank, int ranks, void *location)
{
    series_t series = {location, 'a', 0, 2, 500, group, rank, ranks};
    weir_writer_t *writer = series_begin(&series);
    weir_box_t empty = {.ndim = 1, .shape = {10}};
    REQUIRE_OK(weir_write(writer, "empty", WEIR_F32, &empty, &series));
    REQUIRE_OK(series_put(writer, &series, 2));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

/* T has six rows, so some of nine ranks get none. In the last step no rank writes anything. */
static void ranks_may_have_nothing_to_write(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        child_t writers[9];
        spawn_ranks(writers, 9, write_nothing_or_little, (void *)locations[i]);
        join_children(writers, 9);
        weir_reader_t *reader = open_reader("run.weir");
        for (int step = 0; step < 3; step++) {
            REQUIRE_OK(weir_next_step(reader, 0));
            REQUIRE_EQUAL(check_step(reader), 'a');
        }
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_EQUAL(weir_current_step(reader)->variable_count, 1);
        REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
        weir_reader_close(reader);
    }
}

enum { MANY_RANKS = 48 };

static void write_own_rank(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)argument;
    weir_writer_t *writer =
        series_open(&(series_t){.location = "run.weir?subfiles=64", .group = group});
    weir_box_t box = {1, {(uint64_t)ranks}, {(uint64_t)rank}, {1}};
    for (int32_t value = rank; value < 2 * ranks; value += ranks) {
        REQUIRE_OK(weir_write(writer, "A", WEIR_I32, &box, &value));
        REQUIRE_OK(weir_commit(writer));
    }
    weir_writer_abort(writer); /* so that the reader has the last step to verify as well */
}

static void read_with_few_descriptors(void *argument)
{
    (void)argument;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    int before = open_descriptor_count();
    weir_reader_t *reader = open_reader("run.weir");
    for (int step = 0; step < 2; step++) {
        int32_t values[MANY_RANKS];
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_OK(weir_read(reader, "A", WEIR_I32, NULL, values, sizeof values));
        for (int rank = 0; rank < MANY_RANKS; rank++)
            REQUIRE_EQUAL(values[rank], step * MANY_RANKS + rank);
    }
    weir_reader_close(reader);
    REQUIRE_EQUAL(open_descriptor_count(), before);
}

static void a_file_may_have_more_parts_than_a_reader_has_descriptors(void **state)
{
    (void)state;
    child_t writers[MANY_RANKS];
    spawn_ranks(writers, MANY_RANKS, write_own_rank, NULL);
    join_children(writers, MANY_RANKS);
    forget_cached_names();
    REQUIRE(entries_in("run.weir") > MANY_RANKS);
    child_t reader = spawn(read_with_few_descriptors, NULL);
    join_child(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_boxes_match_the_formula),
        TEST(each_codec_shrinks_what_it_can_and_hardly_grows_the_rest),
        TEST(a_long_block_is_right_with_and_without_a_second_core),
        TEST(ranks_may_have_nothing_to_write),
        TEST(a_file_may_have_more_parts_than_a_reader_has_descriptors),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
