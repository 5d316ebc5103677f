/* Blocks in tiles: any box reads back right, and costs little more than its own bytes. */
#include <stdlib.h>
#include <string.h>

#include "array/box.h"
#include "base/kernel.h"
#include "series.h"

/* Each byte of an element depends on the element's place, and some bytes compress. */
static void put_element(unsigned char *out, size_t size, uint64_t index)
{
    uint64_t words[] = {index * 0x10000010101, index};
    memcpy(out, words, size);
}

static unsigned char *expected_box(const weir_box_t *box, size_t size)
{
    uint64_t count = box_volume(box->ndim, box->count), row = box->count[box->ndim - 1];
    unsigned char *values = malloc(count * size);
    REQUIRE(values);
    for (uint64_t i = 0; i < count; i += row) {
        uint64_t index = 0, rest = i, weight = 1;
        for (int d = box->ndim - 1; d >= 0; rest /= box->count[d], weight *= box->shape[d--])
            index += (box->start[d] + rest % box->count[d]) * weight;
        for (uint64_t x = 0; x < row; x++)
            put_element(values + (i + x) * size, size, index + x);
    }
    return values;
}

/* In `parts` blocks, side by side in dimension `cut`. */
static void write_array(const char *location, weir_type_t type, weir_box_t box, int cut,
                        uint64_t parts)
{
    weir_writer_t *writer = series_open(&(series_t){.location = location});
    memcpy(box.count, box.shape, sizeof box.shape);
    for (uint64_t part = 0; part < parts; part++) {
        box.start[cut] = box.shape[cut] * part / parts;
        box.count[cut] = box.shape[cut] * (part + 1) / parts - box.start[cut];
        void *values = expected_box(&box, weir_type_size(type));
        REQUIRE_OK(weir_write(writer, "A", type, &box, values));
        free(values);
    }
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static weir_reader_t *open_step(void)
{
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    return reader;
}

static void check_box(weir_reader_t *reader, weir_type_t type, const weir_box_t *box)
{
    size_t bytes = box_volume(box->ndim, box->count) * weir_type_size(type);
    void *expected = expected_box(box, weir_type_size(type)), *got = malloc(bytes);
    REQUIRE_OK(weir_read(reader, "A", type, box, got, bytes));
    REQUIRE(got && memcmp(got, expected, bytes) == 0);
    free(got);
    free(expected);
}

/* Each box differs from the last in one dimension, so that many want the same tiles again. */
static void check_boxes(uint64_t *seed, weir_type_t type, weir_box_t box, int rounds)
{
    weir_reader_t *reader = open_step();
    memcpy(box.count, box.shape, sizeof box.shape);
    for (int round = 0; round < rounds; round++) {
        check_box(reader, type, &box);
        uint64_t d = random_below(seed, (uint64_t)box.ndim), kind = random_below(seed, 4);
        box.count[d] = kind == 0   ? box.shape[d]
                       : kind == 1 ? 1 + random_below(seed, box.shape[d])
                                   : 1;
        box.start[d] = random_below(seed, box.shape[d] - box.count[d] + 1);
    }
    weir_reader_close(reader);
}

static const weir_type_t types[] = {WEIR_U8, WEIR_I16, WEIR_U32, WEIR_I64, WEIR_C128};

static void any_box_of_any_tiles_matches_the_formula(void **state)
{
    (void)state;
    static const char *const codecs[] = {"none", "lz4", "none", "zstd", "zlib:noshuffle"};
    static const char *const tiles[] = {"4x4x4", "1x8x16", "3x5x7", "9x11", "70", "64x1x1", "2x32"};
    uint64_t seed = 5;
    for (int round = 0; round < 150; round++) {
        weir_box_t box = {.ndim = 1 + round % 5};
        static const uint64_t longest[] = {9000, 150, 36, 14, 9};
        for (int d = 0; d < box.ndim; d++)
            box.shape[d] = 2 + random_below(&seed, longest[box.ndim - 1]);
        char location[64];
        snprintf(location, sizeof location, "run.weir?codec=%s&tile=%s",
                 codecs[random_below(&seed, COUNT_OF(codecs))], tiles[round % COUNT_OF(tiles)]);
        weir_type_t type = types[random_below(&seed, COUNT_OF(types))];
        write_array(location, type, box, (int)random_below(&seed, (uint64_t)box.ndim),
                    1 + random_below(&seed, 2));
        check_boxes(&seed, type, box, 30);
    }
}

static void the_tiles_that_weir_chooses_match_the_formula(void **state)
{
    (void)state;
    static const weir_box_t boxes[] = {{3, {35, 171, 203}, {0}, {0}},
                                       {3, {1, 1031, 1025}, {0}, {0}},
                                       {3, {9, 3, 9001}, {0}, {0}},
                                       {4, {3, 130, 135, 3}, {0}, {0}},
                                       {5, {2, 2, 2, 67, 130}, {0}, {0}}};
    static const weir_type_t type_of[] = {WEIR_I64, WEIR_U8, WEIR_I64, WEIR_I64, WEIR_C128};
    uint64_t seed = 6;
    for (size_t i = 0; i < 2 * COUNT_OF(boxes); i++) {
        write_array(i % 2 ? "run.weir?codec=lz4" : "run.weir", type_of[i / 2], boxes[i / 2], 0, 1);
        check_boxes(&seed, type_of[i / 2], boxes[i / 2], 20);
    }
}

/* ---- Costs ---- */

enum { DEPTH = 32, SIDE = 256, BYTES = DEPTH * SIDE * SIDE * 8 };

static const weir_box_t field = {3, {DEPTH, SIDE, SIDE}, {0}, {DEPTH, SIDE, SIDE}};

/* The growth of a counter while a new reader takes `boxes` neighbours in dimension 1. */
static uint64_t cost_of(const char *counter, weir_box_t box, uint64_t boxes)
{
    weir_reader_t *reader = open_step();
    uint64_t before = io_counter(counter);
    for (uint64_t i = 0; i < boxes; i++, box.start[1] += box.count[1])
        check_box(reader, WEIR_I64, &box);
    uint64_t cost = io_counter(counter) - before;
    weir_reader_close(reader);
    return cost;
}

static weir_box_t plane(int d)
{
    weir_box_t box = field;
    box.start[d] = 17;
    box.count[d] = 1;
    return box;
}

static void a_plane_in_any_direction_reads_a_small_part(void **state)
{
    (void)state;
    weir_box_t row = {3, {DEPTH, SIDE, SIDE}, {3, 0, 0}, {1, 1, SIDE}};
    write_array("run.weir", WEIR_I64, field, 0, 1);
    for (int d = 0; d < 3; d++)
        REQUIRE_AT_MOST(cost_of("rchar", plane(d), 1), 1.1 * 8 * BYTES / (double)field.shape[d]);
    REQUIRE_AT_MOST(cost_of("rchar", row, SIDE), 1.05 * 8 * BYTES / DEPTH);

    write_array("run.weir?codec=lz4", WEIR_I64, field, 0, 1);
    double stored = (double)bytes_under("run.weir");
    for (int d = 0; d < 3; d++)
        REQUIRE_AT_MOST(cost_of("rchar", plane(d), 1), 1.5 * 16 * stored / (double)field.shape[d]);
    REQUIRE_AT_MOST(cost_of("rchar", row, SIDE), 1.5 * 16 * stored / DEPTH);

    weir_box_t wide = {3, {1, 64, 8192}, {0}, {1, 1, 8192}};
    write_array("run.weir", WEIR_I64, wide, 0, 1);
    REQUIRE_AT_MOST(cost_of("rchar", wide, 64), 1.05 * 64 * 8192 * 8);

    write_array("run.weir?tile=OFF", WEIR_I64, field, 0, 1);
    REQUIRE(cost_of("rchar", plane(2), 1) >= BYTES);
}

static void plane_after_plane_reads_each_tile_about_once(void **state)
{
    (void)state;
    write_array("run.weir", WEIR_I64, field, 0, 1);
    for (int d = 0; d < 3; d++) {
        weir_reader_t *reader = open_step();
        weir_box_t box = plane(d);
        uint64_t before = io_counter("rchar");
        for (box.start[d] = 0; box.start[d] < field.shape[d]; box.start[d]++)
            check_box(reader, WEIR_I64, &box);
        REQUIRE_AT_MOST(io_counter("rchar") - before, 1.3 * BYTES);
        weir_reader_close(reader);
    }
}

/* Rows of 2,064 bytes are aligned for vector stores, and rows of 2,056 are not. */
static void a_read_that_bypasses_the_cache_is_right(void **state)
{
    (void)state;
    uint64_t depth = 1;
    while (!kernel_streams(depth * SIDE * SIDE * 8))
        depth++;
    for (uint64_t columns = SIDE + 1; columns <= SIDE + 2; columns++) {
        weir_box_t box = {3, {depth, SIDE, columns}, {0}, {depth, SIDE, columns}};
        write_array(columns % 2 ? "run.weir" : "run.weir?tile=8x40", WEIR_I64, box, 0, 1);
        weir_reader_t *reader = open_step();
        check_box(reader, WEIR_I64, &box);
        weir_reader_close(reader);
    }
}

/* Written in four blocks side by side in one dimension, and read in three in another. */
static void a_restart_on_another_decomposition_coalesces_its_reads(void **state)
{
    (void)state;
    static const char *const locations[] = {"run.weir", "run.weir?tile=off", "run.weir?codec=lz4"};
    for (int round = 0; round < 3 * (int)COUNT_OF(locations); round++) {
        int written = round % 3;
        write_array(locations[round / 3], WEIR_I64, field, written, 4);
        for (int read = (written + 1) % 3; read != written; read = (read + 1) % 3) {
            weir_box_t box = field;
            box.start[read] = box.count[read] = field.shape[read] / 3;
            uint64_t rows = box.count[0] * box.count[1] * (written == 2 ? 4 : 1);
            REQUIRE_AT_MOST(cost_of("syscr", box, 1), rows / 20.0);
        }
    }
}

static void a_wrong_tile_is_refused(void **state)
{
    (void)state;
    static const char *const wrong[] = {"on",      "16x",     "4x4", "0x64",
                                        "4x4x4x4", "512x512", "-64", "8.5x8"};
    weir_writer_t *writer;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        char location[64];
        snprintf(location, sizeof location, "run.weir?tile=%s", wrong[i]);
        REQUIRE_ERROR(weir_writer_open(&writer, location, NULL), WEIR_INVALID, "16x16x16");
    }
    REQUIRE_EQUAL(entries_in("."), 0);
    static double values[32 * 32 * 32];
    weir_box_t cube = {3, {32, 32, 32}, {0}, {32, 32, 32}};
    REQUIRE_OK(weir_writer_open(&writer, "run.weir?tile=32 X 32x32", NULL));
    REQUIRE_OK(weir_write(writer, "narrow", WEIR_I16, &cube, values));
    REQUIRE_ERROR(weir_write(writer, "wide", WEIR_F64, &cube, values), WEIR_INVALID, "lower tile=");
    weir_writer_abort(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(any_box_of_any_tiles_matches_the_formula),
        TEST(the_tiles_that_weir_chooses_match_the_formula),
        TEST(a_plane_in_any_direction_reads_a_small_part),
        TEST(a_read_that_bypasses_the_cache_is_right),
        TEST(a_restart_on_another_decomposition_coalesces_its_reads),
        TEST(plane_after_plane_reads_each_tile_about_once),
        TEST(a_wrong_tile_is_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
