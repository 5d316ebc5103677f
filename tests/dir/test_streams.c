/* Streams that meet in the directory. Each end works in a folder of its own. */
#include <weir/array.h>

#include "dir/cast.h"
#include "support/etcd.h"

#define STREAM "stream:job/live?meet=directory"

static child_t server;

static void start_folder(void)
{
    char *here = getcwd(NULL, 0);
    setenv("WEIR_DIRECTORY", here, 1);
    free(here);
    server = spawn_actor((role_t){.lease = LONG_LEASE, .host = true});
    REQUIRE(agrees(&server, "hosting"));
}

static void start_etcd(void)
{
    etcd_t etcd = {0};
    etcd_start(&etcd);
    server = etcd.process;
    setenv("WEIR_DIRECTORY", etcd.location, 1);
}

static void write_three_steps(void *unused)
{
    (void)unused;
    enter_subfolder();
    weir_writer_t *writer;
    await_parent("open");
    REQUIRE_OK(weir_writer_open(&writer, STREAM, NULL));
    for (int32_t step = 0; step < 3; step++) {
        REQUIRE_OK(weir_write(writer, "n", WEIR_I32, NULL, &step));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_EQUAL(entries_in("."), 0);
    tell_parent("written");
    await_parent("close");
    REQUIRE_OK(weir_writer_close(writer));
}

static void open_writer(const child_t *writer)
{
    tell_child(writer, "open");
    wait_for_line(writer, "written");
}

static weir_reader_t *open_reader(void)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, STREAM, NULL));
    return reader;
}

static void read_to_end(weir_reader_t *reader, child_t *writer)
{
    tell_child(writer, "close");
    for (int32_t step = 0, value; step < 3; step++) {
        REQUIRE_OK(weir_next_step(reader, PATIENCE));
        REQUIRE_OK(weir_read(reader, "n", WEIR_I32, NULL, &value, sizeof value));
        REQUIRE_EQUAL(value, step);
    }
    REQUIRE_STATUS(weir_next_step(reader, PATIENCE), WEIR_END);
    weir_reader_close(reader);
    join_child(writer);
}

static void meet_in_either_order(void)
{
    child_t late = spawn(write_three_steps, NULL);
    child_t early = spawn(write_three_steps, NULL);
    weir_reader_t *reader = open_reader();
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_TIMEOUT);
    open_writer(&late);
    read_to_end(reader, &late);

    open_writer(&early);
    weir_writer_t *second;
    REQUIRE_STATUS(weir_writer_open(&second, STREAM, NULL), WEIR_BUSY);
    read_to_end(open_reader(), &early);
    weir_dir_t *dir = open_client(NULL, LONG_LEASE);
    REQUIRE_STATUS(weir_dir_fetch(dir, "/job/live", NULL), WEIR_NOT_FOUND);
    weir_dir_close(dir);
}

static void ends_meet_in_a_state_folder(void **state)
{
    (void)state;
    start_folder();
    meet_in_either_order();
}

static void ends_meet_in_etcd(void **state)
{
    (void)state;
    start_etcd();
    meet_in_either_order();
}

static void a_killed_writer_is_passed_over(void **state)
{
    (void)state;
    start_folder();
    child_t killed = spawn(write_three_steps, NULL);
    child_t next = spawn(write_three_steps, NULL);
    open_writer(&killed);
    signal_child(&killed, SIGKILL);
    weir_reader_t *reader = open_reader();
    open_writer(&next);
    read_to_end(reader, &next);
}

static void an_attached_stream_outlives_the_directory(void **state)
{
    (void)state;
    start_folder();
    child_t writer = spawn(write_three_steps, NULL);
    open_writer(&writer);
    weir_reader_t *reader = open_reader();
    signal_child(&server,
                 SIGKILL); /* the reader's cache has the writer, even if it is not yet attached */
    read_to_end(reader, &writer);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    weir_reader_t *reader;
    weir_writer_t *writer;
    setenv("WEIR_DIRECTORY", "unhosted", 1);
    REQUIRE_ERROR(weir_reader_open(&reader, STREAM, NULL), WEIR_PEER_LOST, "no `weir serve`");
    start_folder();
    order(&server, "create /job/live");
    REQUIRE_ERROR(weir_reader_open(&reader, STREAM, NULL), WEIR_INVALID, "is not a stream");
    REQUIRE_ERROR(weir_writer_open(&writer, STREAM, NULL), WEIR_INVALID, "is not a stream");
    REQUIRE_ERROR(weir_writer_open(&writer, "stream:/?meet=directory", NULL), WEIR_INVALID, "name");
    REQUIRE_STATUS(weir_writer_open(&writer, "stream:a/../b?meet=directory", NULL), WEIR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ends_meet_in_a_state_folder),    TEST(ends_meet_in_etcd),
        TEST(a_killed_writer_is_passed_over), TEST(an_attached_stream_outlives_the_directory),
        TEST(what_cannot_work_is_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
