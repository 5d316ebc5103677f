/* Creating, appending and rewinding, and what they do to old files and their readers. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "series.h"

static void create_replaces_the_old_file_at_the_first_commit(void **state)
{
    (void)state;
    write_series_on(3, (series_t){"run.weir", 'a', .end = 3});
    child_t writer = spawn_writer((series_t){"run.weir", 'b', .columns = 100000});
    order(&writer, "put", "WEIR_OK");
    REQUIRE_TEXT(history("run.weir", false), "aaa.");
    order(&writer, "commit", "WEIR_OK");
    REQUIRE_TEXT(history("run.weir", false), "b~");
    order(&writer, "close", "WEIR_OK");
    REQUIRE_TEXT(history("run.weir", false), "b.");
    REQUIRE_EQUAL(entries_in("run.weir"), 4);
}

static void closing_without_steps_replaces_and_aborting_does_not(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 2);
    series_t series = {"run.weir", 'b', .columns = 100000};
    weir_writer_t *writer = series_open(&series);
    REQUIRE_OK(series_put(writer, &series, 0));
    weir_writer_abort(writer);
    REQUIRE_TEXT(history("run.weir", false), "aa.");
    REQUIRE_EQUAL(entries_in("run.weir"), 4);

    write_series("run.weir", 'c', 0, 0);
    REQUIRE_TEXT(history("run.weir", false), ".");
    write_series("run.weir?mode=append", 'd', 0, 1);
    REQUIRE_TEXT(history("run.weir", false), "d.");
}

static void nothing_that_is_not_weirs_is_removed(void **state)
{
    (void)state;
    static const char *const names[] = {
        "notes.txt",         "index",       "data-1-0",       "head-1",
        "data-000001-0.bak", "claim-00001", "sub/head-000001"};
    REQUIRE(mkdir("run.weir", 0777) == 0 && chdir("run.weir") == 0 && mkdir("sub", 0777) == 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_text_file(names[i], "mine");
    write_series("../run.weir", 'a', 0, 2);
    write_series("../run.weir", 'b', 0, 2);
    write_series("../run.weir?rewind=0", 'c', 0, 1);
    REQUIRE_TEXT(history("../run.weir", false), "c.");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE_EQUAL(size_of(names[i]), 4);

    weir_writer_t *writer;
    write_text_file("plain.weir", "mine");
    REQUIRE_ERROR(weir_writer_open(&writer, "plain.weir", NULL), WEIR_INVALID, "folder");
    REQUIRE_EQUAL(size_of("plain.weir"), 4);
    REQUIRE_TEXT(history("plain.weir", false), "x");
}

static void a_reader_of_a_replaced_file_gets_old_values_or_an_error(void **state)
{
    (void)state;
    write_series("run.weir", 'a', 0, 3);
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    write_series("run.weir", 'b', 0, 5);
    REQUIRE_TEXT(read_on(reader, 0), "aa.");
    weir_reader_close(reader);

    write_series_on(2, (series_t){"run.weir?subfiles=2", 'c', .end = 3});
    reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    write_series_on(2, (series_t){"run.weir", 'd', .end = 3});
    double values[24];
    REQUIRE_ERROR(weir_read(reader, "T", WEIR_F64, NULL, values, sizeof values), WEIR_NOT_FOUND,
                  "replaced");
    weir_reader_close(reader);
}

static void parts_of_another_file_with_the_same_names_are_not_believed(void **state)
{
    (void)state;
    write_series_on(2, (series_t){"run.weir?subfiles=2", 'a', .end = 2});
    write_series_on(2, (series_t){"other.weir?subfiles=2", 'b', .end = 2});
    REQUIRE(rename("other.weir/data-000001-1", "run.weir/data-000001-1") == 0);
    REQUIRE_TEXT(history("run.weir", false), "!!.");
}

static void a_follower_is_told_when_its_steps_are_rewound(void **state)
{
    (void)state;
    weir_writer_abort(series_begin(&(series_t){"run.weir", 'a', .end = 4}));
    weir_reader_t *ahead = open_reader("run.weir");
    weir_reader_t *behind = open_reader("run.weir");
    REQUIRE_TEXT(read_on(ahead, 0), "aaaa?");
    REQUIRE_OK(weir_seek(behind, 1));
    write_series("run.weir?rewind=2", 'b', 2, 6);
    REQUIRE_ERROR(weir_next_step(ahead, 0), WEIR_PEER_LOST, "rewound");
    uint64_t steps;
    REQUIRE_OK(weir_step_count(behind, &steps));
    REQUIRE_TEXT(read_on(behind, 0), "bbbb.");
    weir_reader_close(ahead);
    weir_reader_close(behind);
}

static void a_restart_on_other_ranks_gives_one_series(void **state)
{
    (void)state;
    write_series_on(4, (series_t){"run.weir", 'a', .end = 57});
    write_series_on(3, (series_t){"run.weir?rewind=40", 'b', .first = 40, .end = 45});
    write_series_on(5, (series_t){"run.weir?mode=append&codec=zstd", 'c', 45, 47, .columns = 99});
    write_series("run.weir?mode=append", 'd', 47, 48);
    const char *found = history("run.weir", false);
    REQUIRE_EQUAL(strspn(found, "a"), 40);
    REQUIRE_TEXT(found + 40, "bbbbbccd.");

    write_series("run.weir?rewind=1", 'e', 1, 1);
    REQUIRE_TEXT(history("run.weir", false), "a.");
    REQUIRE(access("run.weir/data-000002-0", F_OK) != 0);
}

static void appending_a_step_at_a_time_adds_no_files(void **state)
{
    (void)state;
    for (uint64_t step = 0; step < 10; step++)
        write_series("run.weir?mode=append", (char)('a' + step), step, step + 1);
    REQUIRE_TEXT(history("run.weir", false), "abcdefghij.");
    REQUIRE_EQUAL(entries_in("run.weir"), 4);
}

static void wrong_settings_are_refused_and_change_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *location;
        weir_status_t status;
        const char *text;
    } cases[] = {
        {"run.weir?rewind=3", WEIR_INVALID, "only 2 steps"},
        {"run.weir?rewind=1&mode=create", WEIR_INVALID, "give only one"},
        {"run.weir?mode=update", WEIR_INVALID, "append"},
        {"run.weir?sync=always", WEIR_INVALID, "commit"},
        {"new.weir?codec=gzip", WEIR_INVALID, "zlib"},
        {"new.weir?rewind=1", WEIR_NOT_FOUND, "nothing to rewind"},
        {"no/such/folder.weir", WEIR_NOT_FOUND, "no/such/folder.weir"},
    };
    write_series("run.weir", 'a', 0, 2);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weir_writer_t *writer;
        REQUIRE_ERROR(weir_writer_open(&writer, cases[i].location, NULL), cases[i].status,
                      cases[i].text);
    }
    REQUIRE_TEXT(history("run.weir", false), "aa.");
    REQUIRE_EQUAL(entries_in("run.weir"), 4);
    REQUIRE_EQUAL(entries_in("."), 1);
}

static void open_in_own_folder(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)ranks, (void)argument;
    REQUIRE(rank == 0 || (mkdir("node", 0777) == 0 && chdir("node") == 0));
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir", &options), WEIR_INVALID, "all ranks share");
}

static void ranks_that_share_no_folder_are_refused(void **state)
{
    (void)state;
    child_t writers[2];
    spawn_ranks(writers, 2, open_in_own_folder, NULL);
    join_children(writers, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(create_replaces_the_old_file_at_the_first_commit),
        TEST(closing_without_steps_replaces_and_aborting_does_not),
        TEST(nothing_that_is_not_weirs_is_removed),
        TEST(a_reader_of_a_replaced_file_gets_old_values_or_an_error),
        TEST(parts_of_another_file_with_the_same_names_are_not_believed),
        TEST(a_follower_is_told_when_its_steps_are_rewound),
        TEST(a_restart_on_other_ranks_gives_one_series),
        TEST(appending_a_step_at_a_time_adds_no_files),
        TEST(wrong_settings_are_refused_and_change_nothing),
        TEST(ranks_that_share_no_folder_are_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
