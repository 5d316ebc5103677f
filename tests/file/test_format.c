/* Files of every format version stay readable. `file_format FOLDER` writes the samples of a new
 * version there; those of a released version are never written again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/kernel.h"
#include "forms.h"

#define VERSION_1 SOURCE_DIR "/tests/file/version-1/"

enum { RAMP_POINTS = 70000, RAMP_WIDTH = 1000, WIDEST_ELEMENT = 16 };

static const unsigned char element[WIDEST_ELEMENT] = "0123456789abcde";
static const int16_t levels[] = {-1, 2, 4, -1};

static void write_kinds(void)
{
    weir_writer_t *writer = series_open(&(series_t){.location = "kinds.weir?codec=zstd"});
    for (weir_type_t type = WEIR_I8; type <= WEIR_C128; type++)
        REQUIRE_OK(weir_write(writer, weir_type_name(type), type, NULL, element));
    REQUIRE_OK(weir_write(writer, "title", WEIR_STRING, NULL, "Größe"));
    REQUIRE_OK(weir_write(writer, "letters", WEIR_CHAR, &(weir_box_t){1, {3}, {0}, {3}}, "abc"));
    REQUIRE_OK(weir_write(writer, "local", WEIR_I16, &(weir_box_t){1, {0}, {0}, {4}}, levels));

    weir_attribute_t fill = {"_FillValue", WEIR_I16, false, 1, levels};
    REQUIRE_OK(weir_set_attribute(writer, "level", &fill));
    REQUIRE_OK(
        weir_set_attribute(writer, NULL, &(weir_attribute_t){"list", WEIR_I16, true, 4, levels}));
    REQUIRE_OK(weir_set_dimensions(writer, "level", 1, (const char *[]){"depth"}));
    REQUIRE_OK(weir_set_dimensions(writer, NULL, 1, (const char *[]){"time"}));
    REQUIRE_OK(weir_write(writer, "level", WEIR_I16, &(weir_box_t){1, {5}, {1}, {4}}, levels));

    static uint8_t ramp[RAMP_POINTS];
    for (size_t i = 0; i < RAMP_POINTS; i++)
        ramp[i] = (uint8_t)(i / RAMP_WIDTH);
    weir_box_t box = {1, {RAMP_POINTS}, {0}, {RAMP_POINTS}};
    REQUIRE_OK(weir_write(writer, "ramp", WEIR_U8, &box, ramp));
    REQUIRE_OK(weir_set_time(writer, 2.5));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

/* The series has two segments, a step that was rewound, and each codec. */
static void write_samples(void)
{
    write_series_on(2, (series_t){"series.weir", 'a', .end = 3});
    write_series("series.weir?rewind=2&codec=zlib", 'b', 2, 3);
    write_series("series.weir?mode=append&codec=zstd&stats=off", 'c', 3, 4);
    write_series("series.weir?mode=append&codec=lz4", 'd', 4, 5);
    weir_writer_abort(series_begin(&(series_t){"unclosed.weir", 'a', .end = 2}));
    pretend_nodes(2);
    write_series_on(2, (series_t){"kept.weir?keep=2&subfiles=1&stripe_size=64KiB", 'a', .end = 4});
    pretend_nodes(1);
    write_kinds();
}

static void require_bytes(weir_reader_t *reader, const char *name, weir_type_t type,
                          const void *expected, size_t size)
{
    const weir_variable_t *variable;
    const void *data;
    REQUIRE_OK(weir_find_variable(reader, name, &variable));
    REQUIRE_EQUAL(variable->bytes, size);
    REQUIRE_OK(weir_borrow(reader, name, type, NULL, &data));
    REQUIRE(memcmp(data, expected, size) == 0);
}

static void check_values(weir_reader_t *reader)
{
    for (weir_type_t type = WEIR_I8; type <= WEIR_C128; type++)
        require_bytes(reader, weir_type_name(type), type, element, weir_type_size(type));
    require_bytes(reader, "title", WEIR_STRING, "Größe", sizeof "Größe");
    require_bytes(reader, "letters", WEIR_CHAR, "abc", 3);
    require_bytes(reader, "local", WEIR_I16, levels, sizeof levels);
    require_bytes(reader, "level", WEIR_I16, (int16_t[]){-1, -1, 2, 4, -1}, 5 * sizeof *levels);
    static uint8_t ramp[RAMP_POINTS];
    REQUIRE_OK(weir_read(reader, "ramp", WEIR_U8, NULL, ramp, sizeof ramp));
    for (size_t i = 0; i < RAMP_POINTS; i++)
        REQUIRE_EQUAL(ramp[i], i / RAMP_WIDTH);
}

static void check_descriptions(weir_reader_t *reader)
{
    const weir_step_t *step = weir_current_step(reader);
    REQUIRE(step->has_time && step->time == 2.5);
    REQUIRE_TEXT(step->dimension, "time");
    const weir_attribute_t *list;
    REQUIRE_OK(weir_find_attribute(reader, NULL, "list", &list));
    REQUIRE(list->is_list && list->count == 4 && memcmp(list->data, levels, sizeof levels) == 0);
    const weir_variable_t *variable;
    REQUIRE_OK(weir_find_variable(reader, "local", &variable));
    REQUIRE_EQUAL(variable->kind, WEIR_LOCAL);
    REQUIRE_OK(weir_find_variable(reader, "level", &variable));
    REQUIRE_TEXT(variable->dimensions[0], "depth");
    weir_statistics_t level = {.size = sizeof level};
    REQUIRE_OK(weir_statistics(reader, "level", 0, &level));
    REQUIRE(level.count == 2 && level.fill_count == 2 && level.min == 2 && level.max == 4);
    REQUIRE(fabs(level.mean - 3) < 1e-12 && fabs(level.deviation - 1) < 1e-12);
}

static void check_samples(void)
{
    REQUIRE_TEXT(history("series.weir", true), "aabcd.");
    REQUIRE_TEXT(history("unclosed.weir", true), "aa?");
    REQUIRE_TEXT(history("kept.weir", true), "aa.");
    weir_reader_t *reader = open_reader("kinds.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    check_values(reader);
    check_descriptions(reader);
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
    weir_reader_close(reader);
}

static void the_samples_read_when_written_today(void **state)
{
    (void)state;
    write_samples();
    check_samples();
}

static void version_1_reads_and_takes_more_steps(void **state)
{
    (void)state;
    copy_folder(VERSION_1 "series.weir", "series.weir");
    copy_folder(VERSION_1 "unclosed.weir", "unclosed.weir");
    copy_folder(VERSION_1 "kinds.weir", "kinds.weir");
    copy_folder(VERSION_1 "kept.weir", "kept.weir");
    check_samples();
    write_series("series.weir?mode=append", 'e', 5, 6);
    REQUIRE_TEXT(history("series.weir", true), "aabcde.");
    write_series("unclosed.weir?mode=append", 'e', 2, 3);
    REQUIRE_TEXT(history("unclosed.weir", true), "aae.");
}

static void every_form_of_block_reads(void **state)
{
    (void)state;
    need_zfp();
    REQUIRE_OK(check_forms(VERSION_1 "forms.weir"));
}

static void a_later_version_is_refused_as_such(void **state)
{
    (void)state;
    enum { VERSION_AT = 8 };
    write_series("run.weir", 'a', 0, 1);
    size_t size;
    char *head = read_whole_file("run.weir/head-000001", &size);
    size_t checksum_at = size / 2 - sizeof(uint64_t);
    head[VERSION_AT] = 99;
    memcpy(head + checksum_at, &(uint64_t){kernel_checksum(head, checksum_at)}, sizeof(uint64_t));
    memcpy(head + size / 2, head, size / 2);
    write_file("run.weir/head-000001", head, size);
    free(head);

    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_ERROR(weir_next_step(reader, 0), WEIR_UNSUPPORTED, "format version 99");
    weir_reader_close(reader);
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?mode=append", NULL), WEIR_UNSUPPORTED,
                  "use a later Weir");
    REQUIRE_EQUAL(entries_in("run.weir"), 4);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        setenv("WEIR_PLUGIN_PATH", BUILD_DIR "/lib/weir", 1);
        REQUIRE(chdir(argv[1]) == 0);
        write_samples();
        write_forms("forms.weir");
        return 0;
    }
    const struct CMUnitTest tests[] = {
        TEST(the_samples_read_when_written_today),
        TEST(version_1_reads_and_takes_more_steps),
        TEST(every_form_of_block_reads),
        TEST(a_later_version_is_refused_as_such),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
