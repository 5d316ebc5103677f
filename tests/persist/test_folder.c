/* What is particular to the folder: its format, damage, stopped writers and a full disk. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "persist/conformance.h"

static path_t path_in_pool(const char *name)
{
    char pool[WEIR_POOL_NAME_SIZE];
    label_pool("/pool", pool);
    return path_of("kept/%s/%s", pool, name);
}

static path_t file_of(weir_stored_key_t key)
{
    char digest[WEIR_DIGEST_SIZE], name[64];
    label_digest(&key, digest);
    snprintf(name, sizeof name, "%04u/%s", key.shard, digest);
    return path_in_pool(name);
}

static void flip_bit(const char *path, size_t offset)
{
    unsigned char byte;
    int fd = open(path, O_RDWR);
    REQUIRE(pread(fd, &byte, 1, (off_t)offset) == 1);
    byte ^= (unsigned char)(1 << offset % 8);
    REQUIRE(pwrite(fd, &byte, 1, (off_t)offset) == 1 && close(fd) == 0);
}

static void copy_fixture(void *unused)
{
    (void)unused;
    execlp("cp", "cp", "-r", "--no-preserve=mode", SOURCE_DIR "/tests/persist/version-1/folder",
           "kept", NULL);
    fail_msg("cannot run cp");
}

/* Its writer died after committing a batch, which holds one of the three keys and drops a fourth.
 */
static void a_folder_of_version_1_opens_whole(void **state)
{
    (void)state;
    child_t copier = spawn(copy_fixture, NULL);
    join_child(&copier);
    backend_t backend = open_backend("kept", FIXTURE_POOL);
    REQUIRE_OK(load_pattern(&backend, key_of("dropped", ""), 4, 4));
    REQUIRE_OK(backend.calls.fence(backend.state));
    require_fixture(&backend);
    backend_close(&backend);
}

static void a_place_is_read_as_people_type_it_or_refused(void **state)
{
    (void)state;
    const char *same[] = {"kept", " FILE://kept/ \r\n", "\xef\xbb\xbf\"./kept\""};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        backend_t backend = open_backend(same[i], "/pool");
        backend_close(&backend);
        REQUIRE(entries_in(".") == 1 && entries_in("kept") == 1);
    }
    backend_t backend;
    const char *wrong[][2] = {{" ", "empty"},
                              {"file://", "folder's path"},
                              {"kept?layout=flat", "no options"},
                              {"rados:pool", "SCHEME://"},
                              {"s3://bucket", "no place to persist in"}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        REQUIRE_ERROR(backend_open(&backend, wrong[i][0], "/pool", NULL, NULL), WEIR_INVALID,
                      wrong[i][1]);
    write_text_file("notes", "");
    REQUIRE(backend_open(&backend, "notes", "/pool", NULL, NULL) != WEIR_OK);
    REQUIRE(strstr(weir_last_error(), "Not a directory"));
    write_text_file(path_in_pool("version-2").s, "");
    REQUIRE_ERROR(backend_open(&backend, "kept", "/pool", NULL, NULL), WEIR_UNSUPPORTED, "upgrade");
}

static void require_bystander(backend_t *backend, weir_status_t status, size_t expected)
{
    size_t count;
    REQUIRE_STATUS(count_keys(backend, &count), status);
    REQUIRE_EQUAL(count, expected);
    REQUIRE_OK(load_pattern(backend, key_of("row", "bystander"), 30, 2));
}

static void damage_costs_at_most_its_own_value(void **state)
{
    (void)state;
    enum { SIZE = 40 };
    backend_t backend = open_backend("kept", "/pool");
    weir_stored_key_t key = key_of("row", "victim");
    REQUIRE_OK(store_pattern(&backend, key, SIZE, 1));
    REQUIRE_OK(store_pattern(&backend, key_of("row", "bystander"), 30, 2));
    REQUIRE_OK(flush(&backend));
    path_t file = file_of(key);
    size_t label = label_size(&key);
    for (size_t offset = 0; offset < 2 * label + SIZE + 4; offset++) {
        flip_bit(file.s, offset);
        if (offset >= label && offset < label + SIZE)
            REQUIRE_ERROR(load_pattern(&backend, key, SIZE, 1), WEIR_CORRUPT, file.s);
        else
            REQUIRE_OK(load_pattern(&backend, key, SIZE, 1));
        require_bystander(&backend, WEIR_OK, 2);
        flip_bit(file.s, offset);
    }
    REQUIRE(truncate(file.s, (off_t)label + SIZE - 1) == 0);
    REQUIRE_ERROR(load_pattern(&backend, key, SIZE, 1), WEIR_CORRUPT, file.s);
    require_bystander(&backend, WEIR_OK, 2);
    REQUIRE(truncate(file.s, 0) == 0);
    REQUIRE_ERROR(load_pattern(&backend, key, SIZE, 1), WEIR_CORRUPT, file.s);
    require_bystander(&backend, WEIR_CORRUPT, 1);
    REQUIRE(unlink(file.s) == 0 && link(file_of(key_of("row", "bystander")).s, file.s) == 0);
    REQUIRE_ERROR(load_pattern(&backend, key, 30, 2), WEIR_CORRUPT, "another key");
    require_bystander(&backend, WEIR_CORRUPT, 1);

    REQUIRE_OK(store_pattern(&backend, key, SIZE, 3));
    REQUIRE_OK(flush(&backend));
    REQUIRE_OK(load_pattern(&backend, key, SIZE, 3));
    require_bystander(&backend, WEIR_OK, 2);
    backend_close(&backend);
}

/* Like a server, it asks whether it is still the primary between making a batch and flushing it. */
static void write_until_deposed(void *changes)
{
    backend_t backend = open_backend("kept", "/pool");
    weir_stored_key_t dropped = key_of("row", "b");
    for (;;) {
        weir_status_t status = store_pattern(&backend, key_of("row", "a"), 10, 1);
        if (status == WEIR_OK && *(int *)changes > 1)
            status = backend.calls.remove(backend.state, &dropped);
        if (access("deposed", F_OK) == 0)
            break;
        REQUIRE_OK(status);
        tell_parent("flushing");
        status = flush(&backend);
        REQUIRE(status == WEIR_OK || status == WEIR_BUSY);
    }
    backend_close(&backend);
}

static void a_writer_stopped_in_a_flush_changes_nothing_after_a_fence(void **state)
{
    (void)state;
    uint64_t random = 3;
    for (int trial = 0; trial < 40; trial++) {
        enter_subfolder();
        child_t stale = spawn(write_until_deposed, &(int){1 + trial % 2});
        wait_for_line(&stale, "flushing");
        usleep((useconds_t)random_below(&random, 2000));
        signal_child(&stale, SIGSTOP);
        write_text_file("deposed", "");
        backend_t backend = open_backend("kept", "/pool");
        REQUIRE_OK(backend.calls.fence(backend.state));
        REQUIRE_OK(store_pattern(&backend, key_of("row", "a"), 10, 2));
        REQUIRE_OK(store_pattern(&backend, key_of("row", "b"), 10, 3));
        REQUIRE_OK(flush(&backend));
        signal_child(&stale, SIGCONT);
        join_child(&stale);
        REQUIRE_OK(backend.calls.fence(backend.state));
        REQUIRE_OK(load_pattern(&backend, key_of("row", "a"), 10, 2));
        REQUIRE_OK(load_pattern(&backend, key_of("row", "b"), 10, 3));
        REQUIRE_EQUAL(entries_in(path_in_pool("batches").s), 0);
        backend_close(&backend);
    }
}

static void write_past_a_size_limit(void *unused)
{
    (void)unused;
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    backend_t backend = open_backend("kept", "/pool");
    REQUIRE_OK(store_pattern(&backend, key_of("a", ""), 10, 1));
    REQUIRE_OK(flush(&backend));
    REQUIRE_ERROR(store_pattern(&backend, key_of("a", ""), 2 << 20, 2), WEIR_FULL, "kept/pool-");
    REQUIRE_AT_MOST(bytes_under("kept"), 200);
    REQUIRE_OK(store_pattern(&backend, key_of("b", ""), 10, 3));
    REQUIRE_OK(flush(&backend));
    REQUIRE_OK(load_pattern(&backend, key_of("a", ""), 10, 1));
    REQUIRE_OK(load_pattern(&backend, key_of("b", ""), 10, 3));
    backend_close(&backend);
}

static void a_failed_write_keeps_the_old_value_and_leaves_nothing(void **state)
{
    (void)state;
    child_t writer = spawn(write_past_a_size_limit, NULL);
    join_child(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_folder_of_version_1_opens_whole),
        TEST(a_place_is_read_as_people_type_it_or_refused),
        TEST(damage_costs_at_most_its_own_value),
        TEST(a_writer_stopped_in_a_flush_changes_nothing_after_a_fence),
        TEST(a_failed_write_keeps_the_old_value_and_leaves_nothing),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
