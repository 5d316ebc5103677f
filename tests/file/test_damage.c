/* Damage is noticed and named, intact steps still read, and no wrong value is given. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "forms.h"

/* Two ranks that share a data file, two segments, and blocks with and without a codec. */
static void write_small_file(glob_t *parts)
{
    write_series_on(2, (series_t){"run.weir", 'a', .end = 2});
    write_series_on(
        2, (series_t){"run.weir?mode=append&codec=zstd&async=on", 'b', 2, 3, .columns = 8});
    weir_writer_abort(series_open(&(series_t){.location = "run.weir?mode=append"}));
    write_series("run.weir?mode=append&codec=lz4", 'c', 3, 4);
    REQUIRE_TEXT(history("run.weir", false), "aabc.");
    REQUIRE(remove("run.weir/remarks") == 0); /* no step depends on it */
    REQUIRE(glob("run.weir/*", 0, NULL, parts) == 0);
    REQUIRE_EQUAL(parts->gl_pathc, 5);
}

/* Every step is either right or reported, and something is reported. */
static void require_noticed(const char *part, const char *damage, uint64_t at, bool head_is_lost)
{
    const char *found = history("run.weir", false);
    bool right = strlen(found) == 5 && strchr(found, '!') && found[4] == '.';
    for (int step = 0; right && step < 4; step++)
        right = found[step] == "aabc"[step] || found[step] == '!';
    if (strstr(part, "head"))
        right = strcmp(found, head_is_lost ? "!x" : "aabc!.") == 0;
    if (!right)
        fail_msg("%s, %s at %d, reads as %s", part, damage, (int)at, found);
}

static void a_flip_in_any_byte_is_noticed(void **state)
{
    (void)state;
    glob_t parts;
    write_small_file(&parts);
    for (char **part = parts.gl_pathv; *part; part++) {
        for (uint64_t byte = 0, size = size_of(*part); byte < size; byte++) {
            flip_bit(*part, byte, (int)(byte % 8));
            require_noticed(*part, "flipped", byte, false);
            flip_bit(*part, byte, (int)(byte % 8));
        }
    }
    globfree(&parts);
}

static void a_cut_at_any_byte_is_noticed(void **state)
{
    (void)state;
    glob_t parts;
    write_small_file(&parts);
    for (char **part = parts.gl_pathv; *part; part++) {
        size_t size;
        char *whole = read_whole_file(*part, &size);
        for (size_t left = size; left-- > 0;) {
            REQUIRE(truncate(*part, (off_t)left) == 0);
            require_noticed(*part, "cut", left, left < size / 2);
        }
        REQUIRE(remove(*part) == 0);
        require_noticed(*part, "removed", 0, true);
        write_file(*part, whole, size);
        free(whole);
    }
    globfree(&parts);
}

static void a_flip_in_any_byte_of_any_form_of_block_is_noticed(void **state)
{
    (void)state;
    need_zfp();
    write_forms("run.weir");
    const char *data = part_of("run.weir", "data");
    for (uint64_t byte = 0, size = size_of(data); byte < size; byte++) {
        flip_bit(data, byte, (int)(byte % 8));
        REQUIRE_STATUS(check_forms("run.weir"), WEIR_CORRUPT);
        flip_bit(data, byte, (int)(byte % 8));
    }
    REQUIRE_OK(check_forms("run.weir"));
}

/* The thin plane's tiles would be kept for the next read, had they all been sound. */
static void a_damaged_tile_fails_each_read_that_touches_it_and_no_other(void **state)
{
    (void)state;
    enum { COLUMNS = 40000 };
    static double values[6 * COLUMNS];
    static const char *const locations[] = {"run.weir?tile=6x64", "run.weir?tile=6x64&codec=zstd"};
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        write_series_on(1, (series_t){locations[i], 'a', .end = 1, .columns = COLUMNS});
        const char *data = part_of("run.weir", "data");
        flip_bit(data, size_of(data) / 2, 3);
        weir_reader_t *reader = open_reader("run.weir");
        REQUIRE_OK(weir_next_step(reader, 0));
        weir_box_t row = {.ndim = 2, .count = {1, COLUMNS}};
        weir_box_t side = {.ndim = 2, .count = {6, COLUMNS / 4}};
        for (; row.start[0] < 2; row.start[0]++)
            REQUIRE_ERROR(weir_read(reader, "T", WEIR_F64, &row, values, sizeof values),
                          WEIR_CORRUPT, "does not match its checksum");
        REQUIRE_OK(weir_read(reader, "T", WEIR_F64, &side, values, sizeof values));
        flip_bit(data, size_of(data) / 2, 3);
        REQUIRE_EQUAL(check_step(reader), 'a');
        weir_reader_close(reader);
    }
}

static void damaged_data_is_named_and_costs_only_its_chunk(void **state)
{
    (void)state;
    enum { COLUMNS = 20000 };
    static double values[6 * COLUMNS];
    write_series_on(1, (series_t){"run.weir", 'a', .end = 3, .columns = COLUMNS});
    const char *data = part_of("run.weir", "data");
    flip_bit(data, size_of(data) / 2, 3);
    REQUIRE_TEXT(history("run.weir", false), "a!a.");

    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_seek(reader, 1));
    static const char *const names[] = {"run.weir", "data-000001-0", "step 1", "'T'"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE_ERROR(weir_read(reader, "T", WEIR_F64, NULL, values, sizeof values), WEIR_CORRUPT,
                      names[i]);
    weir_box_t first_row = {.ndim = 2, .count = {1, COLUMNS}};
    REQUIRE_OK(weir_read(reader, "T", WEIR_F64, &first_row, values, sizeof values));
    weir_reader_close(reader);
}

static void damage_anywhere_in_a_long_read_is_noticed(void **state)
{
    (void)state;
    write_series_on(1, (series_t){"run.weir", 'a', .end = 1, .columns = 300000});
    const char *data = part_of("run.weir", "data");
    for (uint64_t byte = 1000; byte < size_of(data); byte += 2 << 20) {
        flip_bit(data, byte, 0);
        REQUIRE_TEXT(history("run.weir", false), "!.");
        flip_bit(data, byte, 0);
    }
}

/* The holes between lanes are nobody's, so a flip there changes nothing. */
static void damage_in_a_file_that_nodes_share_is_noticed(void **state)
{
    (void)state;
    pretend_nodes(2);
    write_series_on(4, (series_t){"run.weir?subfiles=1&stripe_size=64KiB&async=on", 'a', .end = 2,
                                  .columns = 3000});
    pretend_nodes(1);
    const char *data = part_of("run.weir", "data");
    size_t size;
    char *bytes = read_whole_file(data, &size);
    for (size_t byte = 0; byte < size; byte += 997) {
        flip_bit(data, byte, 2);
        const char *found = history("run.weir", false);
        REQUIRE(strspn(found, "a!") == 2 && (strchr(found, '!') || bytes[byte] == 0));
        flip_bit(data, byte, 2);
    }
    for (size_t left = size - 1; left < size; left -= 19997) {
        REQUIRE(truncate(data, (off_t)left) == 0);
        REQUIRE(strchr(history("run.weir", false), '!'));
    }
    free(bytes);
}

static void a_damaged_index_entry_is_named_and_passed_over(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 3);
    flip_bit(part_of("run.weir", "index"), 20, 0);
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_ERROR(weir_seek(reader, 1), WEIR_CORRUPT, "step 1: 'index-000001' is damaged");
    REQUIRE_TEXT(read_on(reader, 0), "a.");
    weir_reader_close(reader);
}

static void a_file_cut_under_its_reader_gives_an_error(void **state)
{
    (void)state;
    write_series_on(1, (series_t){"run.weir", 'a', .end = 2, .columns = 300000});
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_seek(reader, 1));
    REQUIRE_EQUAL(check_step(reader), 'a');
    REQUIRE(truncate(part_of("run.weir", "data"), 20000000) == 0);
    REQUIRE_EQUAL(check_step(reader), '!');
    weir_reader_close(reader);
}

static void appending_after_a_damaged_step_says_how_to_go_on(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 3);
    const char *data = part_of("run.weir", "data");
    REQUIRE(truncate(data, (off_t)size_of(data) - 1) == 0);
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?mode=append", NULL), WEIR_CORRUPT,
                  "rewind=2");
    write_series("run.weir?rewind=2", 'b', 2, 4);
    REQUIRE_TEXT(history("run.weir", false), "aabb.");
}

static void appending_to_a_file_without_its_head_keeps_the_data(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 3);
    REQUIRE(rename("run.weir/head-000001", "head") == 0);
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir?mode=append", NULL), WEIR_CORRUPT, "head");
    REQUIRE(rename("head", "run.weir/head-000001") == 0);
    REQUIRE_TEXT(history("run.weir", false), "aaa.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_flip_in_any_byte_is_noticed),
        TEST(a_cut_at_any_byte_is_noticed),
        TEST(a_flip_in_any_byte_of_any_form_of_block_is_noticed),
        TEST(a_damaged_tile_fails_each_read_that_touches_it_and_no_other),
        TEST(damaged_data_is_named_and_costs_only_its_chunk),
        TEST(damage_anywhere_in_a_long_read_is_noticed),
        TEST(damage_in_a_file_that_nodes_share_is_noticed),
        TEST(a_damaged_index_entry_is_named_and_passed_over),
        TEST(a_file_cut_under_its_reader_gives_an_error),
        TEST(appending_after_a_damaged_step_says_how_to_go_on),
        TEST(appending_to_a_file_without_its_head_keeps_the_data),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
