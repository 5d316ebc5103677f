/* What each codec promises, and how one is chosen. */
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "array/box.h"
#include "array/engine/file/shuffle.h"
#include "base/plugin.h"
#include "forms.h"

enum { DEPTH = 9, ROWS = 70, COLUMNS = 101, COUNT = DEPTH * ROWS * COLUMNS };

static const weir_box_t whole = {3, {DEPTH, ROWS, COLUMNS}, {0}, {DEPTH, ROWS, COLUMNS}};
static double field[COUNT], got[COUNT];

static double wave(uint64_t z, uint64_t y, uint64_t x)
{
    return 280 + 10 * sin(0.02 * (double)x + 0.1 * (double)z) * cos(0.03 * (double)y);
}

static void make_field(void)
{
    for (uint64_t i = 0; i < COUNT; i++)
        field[i] = wave(i / COLUMNS / ROWS, i / COLUMNS % ROWS, i % COLUMNS);
}

static weir_writer_t *open_with(const char *codec)
{
    char location[128];
    snprintf(location, sizeof location, "run.weir?codec=%s", codec);
    return series_open(&(series_t){.location = location});
}

static weir_reader_t *finish(weir_writer_t *writer)
{
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    return reader;
}

static double worst_error(const double *a, const double *b, uint64_t count)
{
    double worst = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (isfinite(a[i]) && isfinite(b[i]))
            worst = fmax(worst, fabs(a[i] - b[i]));
        else if (memcmp((const void *)&a[i], (const void *)&b[i], sizeof *a) != 0)
            return INFINITY;
    }
    return worst;
}

typedef struct outcome {
    double error, size; /* as a part of the field's own */
} outcome_t;

static outcome_t round_trip(const char *codec, const char *name)
{
    weir_writer_t *writer = open_with(codec);
    REQUIRE_OK(weir_write(writer, name, WEIR_F64, &whole, field));
    weir_reader_t *reader = finish(writer);
    REQUIRE_OK(weir_read(reader, name, WEIR_F64, NULL, got, sizeof got));
    weir_reader_close(reader);
    return (outcome_t){worst_error(field, got, COUNT),
                       (double)bytes_under("run.weir") / sizeof field};
}

static double lossless_size(const char *codec, const char *name)
{
    outcome_t outcome = round_trip(codec, name);
    REQUIRE(outcome.error == 0);
    return outcome.size;
}

static void the_shuffle_matches_its_definition(void **state)
{
    (void)state;
    unsigned char elements[70 * 16], planes[sizeof elements], back[sizeof elements];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof elements; i++)
        elements[i] = (unsigned char)random_next(&seed);
    for (size_t size = 1; size <= 16; size *= 2) {
        for (size_t count = 1; count <= 70; count++) {
            shuffle(planes, elements, count, size);
            for (size_t i = 0; i < count * size; i++)
                REQUIRE_EQUAL(planes[i % size * count + i / size], elements[i]);
            unshuffle(back, planes, count, size);
            REQUIRE(memcmp(back, elements, count * size) == 0);
        }
    }
}

static void the_shuffle_and_a_higher_level_each_save_space(void **state)
{
    (void)state;
    static const char *const ladders[][3] = {{"zlib:noshuffle", "zlib", "zlib:6"},
                                             {"zstd:1:NoShuffle", "ZSTD", "zstd : 9"},
                                             {"lz4:noshuffle:9", "lz4:1", "lz4:9"}};
    make_field();
    for (size_t i = 0; i < COUNT_OF(ladders); i++) {
        double usual = lossless_size(ladders[i][1], "T");
        REQUIRE_AT_MOST(usual, 0.95 * lossless_size(ladders[i][0], "T"));
        REQUIRE_AT_MOST(lossless_size(ladders[i][2], "T"), 0.999 * usual);
    }
}

static void a_variable_takes_the_first_pattern_that_it_matches(void **state)
{
    (void)state;
    need_zfp();
    make_field();
    const char *codec = "wind_w=none | zstd | wind_*=zfp:0.5|a=b = zfp:1e-4";
    REQUIRE(lossless_size(codec, "wind_w") > 1);
    REQUIRE_AT_MOST(lossless_size(codec, "T"), 0.9);
    REQUIRE(lossless_size("T=zstd", "P") > 1);
    double coarse = round_trip(codec, "wind_u").error, fine = round_trip(codec, "a=b").error;
    REQUIRE(coarse > 1e-4 && coarse < 0.5 && fine > 0 && fine < 1e-4);
}

static void a_wrong_codec_is_refused_before_anything_is_made(void **state)
{
    (void)state;
    static const char *const wrong[][2] = {
        {"gzip", "zlib"},          {"zstd:0", "1 to 22"},
        {"zlib:10", "1 to 9"},     {"lz4:2:3", "one level"},
        {"zstd:fast", "'fast'"},   {"none:1", "no level"},
        {"zfp", "zfp:1e-3"},       {"zfp:0", "above 0"},
        {"zfp:-1", "above 0"},     {"zfp:1e999", "above 0"},
        {"zfp:1%", "above 0"},     {"zstd|lz4", "NAME=CODEC"},
        {"=zstd", "missing"},      {"T=zstd|T=lz4", "two codecs"},
        {"zstd|", "zlib"},         {"zfp:1&stats=off", "stats=on"},
        {"lz4&threads=0", "1 to"}, {"lz4&threads=33", "1 to 32"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        char location[64];
        weir_writer_t *writer;
        snprintf(location, sizeof location, "run.weir?codec=%s", wrong[i][0]);
        REQUIRE_ERROR(weir_writer_open(&writer, location, NULL), WEIR_INVALID, wrong[i][1]);
    }
    REQUIRE_EQUAL(entries_in("."), 0);
}

/* ---- zfp ---- */

static void zfp_shrinks_a_smooth_field_and_its_statistics_are_of_what_is_read(void **state)
{
    (void)state;
    need_zfp();
    make_field();
    outcome_t outcome = round_trip("zfp:1e-3", "T");
    REQUIRE(outcome.error > 0 && outcome.error < 1e-3);
    REQUIRE_AT_MOST(outcome.size, 0.1);
    double least = INFINITY, most = -INFINITY;
    for (uint64_t i = 0; i < COUNT; i++) {
        least = fmin(least, got[i]);
        most = fmax(most, got[i]);
    }
    weir_reader_t *reader = open_reader("run.weir");
    weir_statistics_t found = {.size = sizeof found};
    REQUIRE_OK(weir_next_step(reader, 0));
    REQUIRE_OK(weir_statistics(reader, "T", 0, &found));
    REQUIRE(found.count == COUNT && found.min == least && found.max == most);
    weir_reader_close(reader);
}

static void zfp_holds_its_bound_on_any_values_in_any_shape(void **state)
{
    (void)state;
    need_zfp();
    static const double odd[] = {NAN, -NAN, INFINITY, -INFINITY, FLT_MAX, -1e30, 1e-44, 0};
    static const weir_box_t shapes[] = {{1, {20011}, {0}, {20011}},
                                        {2, {5003, 3}, {0}, {5003, 3}},
                                        {2, {131, 150}, {0}, {131, 150}},
                                        {3, {999, 3, 3}, {0}, {999, 3, 3}},
                                        {3, {5, 66, 67}, {0}, {5, 66, 67}},
                                        {4, {2, 40, 41, 3}, {0}, {2, 40, 41, 3}},
                                        {4, {99, 2, 2, 2}, {0}, {99, 2, 2, 2}}};
    static const struct {
        const char *codec;
        double bound;
    } bounds[] = {{"zfp:3", 3}, {"zfp:1e-6", 1e-6}, {"zfp:1e-300", 1e-300}};
    static float narrow[COUNT];
    uint64_t seed = 3;
    for (size_t round = 0; round < COUNT_OF(shapes) * COUNT_OF(bounds); round++) {
        const weir_box_t *box = &shapes[round % COUNT_OF(shapes)];
        uint64_t count = box_volume(box->ndim, box->count);
        for (uint64_t i = 0; i < count; i++) {
            field[i] = random_below(&seed, 300) ? wave(0, 0, i) : odd[random_below(&seed, 8)];
            field[i] = narrow[i] = (float)(i > 4000 && i < 17000 && round % 2 ? NAN : field[i]);
        }
        weir_writer_t *writer = open_with(bounds[round % COUNT_OF(bounds)].codec);
        REQUIRE_OK(weir_write(writer, "wide", WEIR_F64, box, field));
        REQUIRE_OK(weir_write(writer, "narrow", WEIR_F32, box, narrow));
        weir_reader_t *reader = finish(writer);
        for (int which = 0; which < 2; which++) {
            REQUIRE_OK(
                weir_read(reader, which ? "narrow" : "wide", WEIR_F64, NULL, got, sizeof got));
            REQUIRE_AT_MOST(worst_error(field, got, count), bounds[round % COUNT_OF(bounds)].bound);
        }
        weir_reader_close(reader);
    }
}

/* The second fill value lies amid the data, where a rounded value could land on it. */
static void zfp_keeps_fill_values_and_makes_none(void **state)
{
    (void)state;
    need_zfp();
    static const double fills[] = {-999.9, 280};
    for (size_t round = 0; round < COUNT_OF(fills); round++) {
        make_field();
        for (uint64_t i = 0; i < COUNT; i++)
            field[i] = i % COLUMNS < 30 ? fills[round] : field[i];
        weir_writer_t *writer = open_with("zfp:8");
        weir_attribute_t fill = {"_FillValue", WEIR_F64, false, 1, &fills[round]};
        REQUIRE_OK(weir_set_attribute(writer, "T", &fill));
        REQUIRE_OK(weir_write(writer, "T", WEIR_F64, &whole, field));
        weir_reader_t *reader = finish(writer);
        REQUIRE_OK(weir_read(reader, "T", WEIR_F64, NULL, got, sizeof got));
        weir_reader_close(reader);
        for (uint64_t i = 0; i < COUNT; i++)
            REQUIRE((got[i] == fills[round]) == (field[i] == fills[round]));
        REQUIRE_AT_MOST(worst_error(field, got, COUNT), 8);
        REQUIRE_AT_MOST(bytes_under("run.weir"), (round ? 0.5 : 0.05) * sizeof field);
    }
}

/* A constant's statistics are taken at its commit, before the thread packs it. */
static void under_zfp_a_constant_in_the_background_stays_exact(void **state)
{
    (void)state;
    need_zfp();
    make_field();
    const double fill = field[7] = -999.9;
    weir_writer_t *writer = open_with("zfp:8&async=on");
    weir_attribute_t attribute = {"_FillValue", WEIR_F64, false, 1, &fill};
    REQUIRE_OK(weir_set_attribute(writer, "T", &attribute));
    REQUIRE_OK(weir_set_constant(writer, "T"));
    REQUIRE_OK(weir_write(writer, "T", WEIR_F64, &whole, field));
    weir_reader_t *reader = finish(writer);
    REQUIRE_OK(weir_read(reader, "T", WEIR_F64, NULL, got, sizeof got));
    weir_reader_close(reader);
    REQUIRE(got[7] == fill && worst_error(field, got, COUNT) == 0);
}

static void under_zfp_other_types_stay_exact_and_are_still_packed(void **state)
{
    (void)state;
    need_zfp();
    static const weir_type_t types[] = {WEIR_U8, WEIR_I32, WEIR_I64, WEIR_C64, WEIR_CHAR};
    static int64_t counts[COUNT];
    for (int64_t i = 0; i < COUNT; i++)
        counts[i] = i;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t bytes = COUNT * weir_type_size(types[i]);
        weir_writer_t *writer = open_with("zfp:100");
        REQUIRE_OK(weir_write(writer, "N", types[i], &whole, counts));
        weir_reader_t *reader = finish(writer);
        REQUIRE_OK(weir_read(reader, "N", types[i], NULL, got, sizeof got));
        weir_reader_close(reader);
        REQUIRE(memcmp((const void *)got, counts, bytes) == 0);
        REQUIRE_AT_MOST(bytes_under("run.weir"), 0.5 * (double)bytes);
    }
}

static void go_without_the_plugin(void *argument)
{
    (void)argument;
    unsetenv("WEIR_PLUGIN_PATH");
    if (plugin_exists("codec", "zfp")) /* it is installed on this machine */
        return;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "new.weir?codec=T=zfp:1", NULL), WEIR_UNSUPPORTED,
                  "libzfp-dev");
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    REQUIRE_ERROR(weir_read(reader, "T", WEIR_F64, NULL, got, sizeof got), WEIR_UNSUPPORTED,
                  "libzfp-dev");
    weir_reader_close(reader);
}

static void a_missing_plugin_is_named(void **state)
{
    (void)state;
    need_zfp();
    make_field();
    round_trip("zfp:1", "T");
    child_t child = spawn(go_without_the_plugin, NULL);
    join_child(&child);
}

/* ---- With other things ---- */

static void ghost_cells_and_fortran_order_go_through_each_codec(void **state)
{
    (void)state;
    need_zfp();
    static const char *const codecs[] = {"zlib", "zstd&tile=2x8x16", "lz4", "zfp:1e-4"};
    static double haloed[COLUMNS + 4][ROWS + 2][DEPTH + 2], back[COLUMNS + 4][ROWS + 2][DEPTH + 2];
    const weir_memory_t *memory = WEIR_MEMORY(.shape = {DEPTH + 2, ROWS + 2, COLUMNS + 4},
                                              .start = {1, 1, 2}, .fortran_order = true);
    make_field();
    memset(haloed, 0xff, sizeof haloed);
    for (uint64_t i = 0; i < COUNT; i++)
        haloed[i % COLUMNS + 2][i / COLUMNS % ROWS + 1][i / COLUMNS / ROWS + 1] = field[i];
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        double bound = i == 3 ? 1e-4 : 0;
        weir_writer_t *writer = open_with(codecs[i]);
        REQUIRE_OK(weir_write_from(writer, "T", WEIR_F64, &whole, memory, haloed));
        weir_reader_t *reader = finish(writer);
        REQUIRE_OK(weir_read(reader, "T", WEIR_F64, NULL, got, sizeof got));
        REQUIRE_AT_MOST(worst_error(field, got, COUNT), bound);
        memset(back, 0xff, sizeof back);
        REQUIRE_OK(weir_read_selections(
            reader, &WEIR_SELECTION("T", WEIR_F64, back, sizeof back, .memory = memory), 1));
        REQUIRE_AT_MOST(worst_error((double *)haloed, (double *)back, sizeof back / 8), bound);
        weir_reader_close(reader);
    }
}

enum { LONG_ROWS = 60000 };

static void threads_change_neither_values_nor_sizes_nor_statistics(void **state)
{
    (void)state;
    static const char *const locations[] = {"a.weir?codec=zstd&threads=1", "b.weir?codec=zstd"};
    weir_statistics_t found[2] = {{.size = sizeof *found}, {.size = sizeof *found}};
    for (int i = 0; i < 2; i++) {
        write_series_on(1, (series_t){locations[i], 'a', .end = 1, .columns = 2 * LONG_ROWS});
        weir_reader_t *reader = open_reader(i ? "b.weir?threads=1" : "a.weir?threads=32");
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_EQUAL(check_step(reader), 'a');
        REQUIRE_OK(weir_statistics(reader, "T", 0, &found[i]));
        weir_reader_close(reader);
    }
    REQUIRE_EQUAL(bytes_under("a.weir"), bytes_under("b.weir"));
    REQUIRE_EQUAL(found[0].count, 12 * LONG_ROWS);
    REQUIRE(found[0].mean == found[1].mean && found[0].deviation == found[1].deviation);
}

static void run_out_of_room(void *argument)
{
    (void)argument;
    series_t series = {"run.weir?codec=lz4:noshuffle", 'a', .end = 1};
    weir_writer_t *writer = series_begin(&series);
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    series.columns = 4 * LONG_ROWS;
    REQUIRE(series_put(writer, &series, 1) != WEIR_OK);
    REQUIRE(weir_commit(writer) != WEIR_OK);
    series.columns = LONG_ROWS / 4;
    REQUIRE_OK(series_put(writer, &series, 1));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_write_that_fails_amid_its_threads_spoils_only_its_step(void **state)
{
    (void)state;
    child_t child = spawn(run_out_of_room, NULL);
    join_child(&child);
    REQUIRE_TEXT(history("run.weir", false), "aa.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_shuffle_matches_its_definition),
        TEST(the_shuffle_and_a_higher_level_each_save_space),
        TEST(a_variable_takes_the_first_pattern_that_it_matches),
        TEST(a_wrong_codec_is_refused_before_anything_is_made),
        TEST(zfp_shrinks_a_smooth_field_and_its_statistics_are_of_what_is_read),
        TEST(zfp_holds_its_bound_on_any_values_in_any_shape),
        TEST(zfp_keeps_fill_values_and_makes_none),
        TEST(under_zfp_a_constant_in_the_background_stays_exact),
        TEST(under_zfp_other_types_stay_exact_and_are_still_packed),
        TEST(a_missing_plugin_is_named),
        TEST(ghost_cells_and_fortran_order_go_through_each_codec),
        TEST(threads_change_neither_values_nor_sizes_nor_statistics),
        TEST(a_write_that_fails_amid_its_threads_spoils_only_its_step),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
