/* A lost or damaged index or head is rebuilt from the data files, and the original is kept. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "series.h"
#include "trace.h"

static void count_line(const char *what, void *count)
{
    REQUIRE(strstr(what, "rebuilt"));
    ++*(int *)count;
}

/* Gives the number of parts rebuilt. */
static int repair(void)
{
    int count = 0;
    REQUIRE_OK(weir_repair("run.weir?timeout=0.6s", NULL, count_line, &count));
    return count;
}

/* Three segments: one with lanes and rewound steps, one compressed, and one plain. */
static void write_three_runs(void)
{
    pretend_nodes(2);
    write_series_on(
        4, (series_t){"run.weir?subfiles=1&stripe_size=64KiB", 'a', 0, 6, .columns = 1500});
    pretend_nodes(1);
    write_series_on(2, (series_t){"run.weir?rewind=4&codec=lz4", 'b', 4, .end = 7});
    write_series("run.weir?rewind=6", 'c', 6, 8);
}

static void require_same(const char *path, const char *bytes, size_t size)
{
    size_t found_size;
    char *found = read_whole_file(path, &found_size);
    REQUIRE(found_size == size && memcmp(found, bytes, size) == 0);
    free(found);
}

static void a_sound_file_is_left_as_it_is(void **state)
{
    (void)state;
    write_three_runs();
    int entries = entries_in("run.weir");
    REQUIRE_EQUAL(repair(), 0);
    REQUIRE_EQUAL(entries_in("run.weir"), entries);
    REQUIRE_TEXT(history("run.weir", false), "aaaabbcc.");
}

static void require_advice(void)
{
    weir_reader_t *reader;
    weir_status_t status = weir_reader_open(&reader, "run.weir", NULL);
    if (status == WEIR_OK)
        status = weir_next_step(reader, 0);
    REQUIRE_ERROR(status, WEIR_CORRUPT, "weir check --repair");
    weir_reader_close(reader);
}

static void lost_indexes_are_rebuilt(void **state)
{
    (void)state;
    write_three_runs();
    REQUIRE(unlink("run.weir/index-000001") == 0 && unlink("run.weir/index-000002") == 0);
    REQUIRE(truncate("run.weir/index-000003", 20) == 0);
    REQUIRE_TEXT(history("run.weir", false), "!!!!!!!!.");
    require_advice();
    REQUIRE_EQUAL(repair(), 3);
    REQUIRE_TEXT(history("run.weir", false), "aaaabbcc.");
    write_series("run.weir?mode=append", 'd', 8, 9);
    REQUIRE_TEXT(history("run.weir", false), "aaaabbccd.");
    REQUIRE_EQUAL(size_of("run.weir/index-000003.original-1"), 20);
}

static void each_damaged_original_is_kept(void **state)
{
    (void)state;
    static const char *const names[] = {"run.weir/index-000001.original-1",
                                        "run.weir/index-000001.original-2"};
    write_series("run.weir", 'a', 0, 3);
    size_t size;
    char *sound = read_whole_file("run.weir/index-000001", &size);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        flip_bit("run.weir/index-000001", 17 * (i + 1), 0);
        char *damaged = read_whole_file("run.weir/index-000001", NULL);
        REQUIRE_EQUAL(repair(), 1);
        require_same("run.weir/index-000001", sound, size);
        require_same(names[i], damaged, size);
        free(damaged);
    }
    free(sound);
}

static void data_files_alone_are_enough(void **state)
{
    (void)state;
    write_three_runs();
    REQUIRE(unlink("run.weir/index-000001") == 0 && unlink("run.weir/index-000002") == 0);
    REQUIRE(unlink("run.weir/index-000003") == 0 && truncate("run.weir/head-000003", 9) == 0);
    require_advice();
    REQUIRE_EQUAL(repair(), 4);
    REQUIRE_EQUAL(size_of("run.weir/head-000003.original-1"), 9);
    REQUIRE_TEXT(history("run.weir", true), "aaaabbcc?"); /* nothing says that it was closed */
    write_series("run.weir?mode=append", 'd', 8, 9);
    REQUIRE_TEXT(history("run.weir", false), "aaaabbccd.");
}

static void a_head_with_one_sound_copy_stays_closed(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 2);
    flip_bit("run.weir/head-000001", 20, 0);
    REQUIRE_EQUAL(repair(), 1);
    REQUIRE_TEXT(history("run.weir", false), "aa.");
}

static void a_rebuilt_head_keeps_only_what_was_kept(void **state)
{
    (void)state;
    write_series("run.weir?keep=2&sync=none", 'a', 0, 3);
    REQUIRE(unlink("run.weir/head-000001") == 0);
    require_advice();
    REQUIRE_EQUAL(repair(), 1);
    REQUIRE_TEXT(history("run.weir", true), "aa?");
}

static void a_killed_writers_steps_are_found_but_a_live_one_is_left_alone(void **state)
{
    (void)state;
    child_t writer = spawn_writer((series_t){.location = "run.weir", .run = 'a', .end = 3});
    REQUIRE_ERROR(weir_repair("run.weir", NULL, NULL, NULL), WEIR_BUSY, "still has it open");
    order(&writer, "commit", "WEIR_OK");
    signal_child(&writer, SIGKILL);
    REQUIRE(truncate("run.weir/index-000001", 0) == 0);
    REQUIRE_EQUAL(repair(), 1);
    REQUIRE_TEXT(history("run.weir", true), "aaaa?");
}

static void a_step_whose_record_is_damaged_stays_reported(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 4);
    uint64_t *entries = (uint64_t *)read_whole_file("run.weir/index-000001", NULL);
    flip_bit("run.weir/data-000001-0", entries[4] + 30, 0);
    free(entries);
    REQUIRE(unlink("run.weir/index-000001") == 0);
    REQUIRE_EQUAL(repair(), 1);
    REQUIRE_TEXT(history("run.weir", false), "aa!a.");
}

static void records_within_the_users_data_are_not_taken_for_steps(void **state)
{
    (void)state;
    write_series("inner.weir", 'x', 0, 5);
    size_t size;
    char *inner = read_whole_file("inner.weir/data-000001-0", &size);
    series_t series = {"run.weir", 'a', .end = 1};
    weir_writer_t *writer = series_begin(&series);
    REQUIRE_OK(weir_write(writer, "saved", WEIR_U8, &(weir_box_t){1, {size}, {0}, {size}}, inner));
    REQUIRE_OK(series_put(writer, &series, 1));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    FILE *data = fopen("run.weir/data-000001-0", "ae"); /* as a step that was cut off leaves it */
    REQUIRE(data && fwrite(inner, 1, size, data) == size && fclose(data) == 0);
    free(inner);
    REQUIRE(unlink("run.weir/index-000001") == 0 && unlink("run.weir/head-000001") == 0);
    REQUIRE_EQUAL(repair(), 2);
    REQUIRE_TEXT(history("run.weir", true), "aa?");
}

static void what_cannot_be_repaired_is_refused(void **state)
{
    (void)state;
    REQUIRE_STATUS(weir_repair("absent.weir", NULL, NULL, NULL), WEIR_NOT_FOUND);
    REQUIRE_ERROR(weir_repair("stream:live", NULL, NULL, NULL), WEIR_UNSUPPORTED, "only a .weir");
    write_series("run.weir", 'a', 0, 1);
    REQUIRE(unlink("run.weir/head-000001") == 0 && truncate("run.weir/data-000001-0", 30) == 0);
    int entries = entries_in("run.weir");
    REQUIRE_ERROR(weir_repair("run.weir", NULL, NULL, NULL), WEIR_CORRUPT, "no step can be found");
    REQUIRE_EQUAL(entries_in("run.weir"), entries);
}

static void repair_in_child(void *argument)
{
    (void)argument;
    repair();
}

static bool kill_a_repair(int call, void *argument)
{
    (void)argument;
    copy_folder("../run.weir", "run.weir");
    child_t child = spawn_traced(repair_in_child, NULL);
    bool struck = run_to_file_call(&child, call);
    signal_child(&child, SIGKILL);
    repair();
    REQUIRE_TEXT(history("run.weir?timeout=0.6s", true), "aaa?");
    REQUIRE_EQUAL(size_of("run.weir/index-000001.original-1"), 5);
    return struck;
}

static void a_repair_that_is_killed_at_any_call_can_be_run_again(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 3);
    REQUIRE(truncate("run.weir/index-000001", 5) == 0 && truncate("run.weir/head-000001", 5) == 0);
    REQUIRE(play_rounds(kill_a_repair, NULL) > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_sound_file_is_left_as_it_is),
        TEST(lost_indexes_are_rebuilt),
        TEST(each_damaged_original_is_kept),
        TEST(data_files_alone_are_enough),
        TEST(a_head_with_one_sound_copy_stays_closed),
        TEST(a_rebuilt_head_keeps_only_what_was_kept),
        TEST(a_killed_writers_steps_are_found_but_a_live_one_is_left_alone),
        TEST(a_step_whose_record_is_damaged_stays_reported),
        TEST(records_within_the_users_data_are_not_taken_for_steps),
        TEST(what_cannot_be_repaired_is_refused),
        TEST(a_repair_that_is_killed_at_any_call_can_be_run_again),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
