/* What a state folder keeps: across restarts, crashes, damage and releases. */
#include <fcntl.h>
#include <sys/stat.h>

#include "dir/cast.h"
#include "dir/folder/term.h"

#define JOURNAL "state/0000000003.journal"

/* Its snapshot has /job7/pool with the member amy, /gone, and /job7/rack2 delegated. Its changes
 * update /job7/pool, let bob join and cat join and leave, remove /gone, and create /last. */
static size_t copy_fixture(void)
{
    size_t size;
    char *bytes = read_whole_file(SOURCE_DIR "/tests/dir/version-1/0000000003.journal", &size);
    REQUIRE(mkdir("state", 0700) == 0);
    FILE *file = fopen(JOURNAL, "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    free(bytes);
    return size;
}

static void flip_bit(size_t offset, int bit)
{
    unsigned char byte;
    int fd = open(JOURNAL, O_RDWR);
    REQUIRE(pread(fd, &byte, 1, (off_t)offset) == 1);
    byte ^= (unsigned char)(1 << bit);
    REQUIRE(pwrite(fd, &byte, 1, (off_t)offset) == 1 && close(fd) == 0);
}

static weir_status_t try_hosting(void)
{
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.host = true;
    options.listen = "127.0.0.1";
    weir_dir_t *dir;
    weir_status_t status = weir_dir_open(&dir, "state", &options);
    weir_dir_close(dir);
    return status;
}

static void note_item(const weir_dir_item_t *item, void *list)
{
    size_t used = strlen(list);
    snprintf((char *)list + used, 256 - used, "%s@%d%s ", item->path, (int)item->epoch,
             item->delegate ? item->delegate : "");
}

static void a_journal_of_version_1_opens_whole(void **state)
{
    (void)state;
    copy_fixture();
    for (int restart = 0; restart < 2; restart++) {
        weir_dir_t *dir = open_host("state", LONG_LEASE);
        char list[256] = "";
        REQUIRE_OK(weir_dir_list(dir, "/", note_item, list));
        REQUIRE_TEXT(list, "/job7/pool@9 /job7/rack2@5/site/rack2 /last@11 ");
        const weir_dir_entry_t *entry;
        REQUIRE_OK(weir_dir_fetch(dir, "/job7/pool", &entry));
        REQUIRE(holds(entry, "second") && entry->member_count == 2);
        REQUIRE_TEXT(entry->members[0]->name, "amy");
        REQUIRE_EQUAL(entry->members[1]->incarnation, 7);
        weir_contact_t contact = contact_for("bob");
        REQUIRE(memcmp(&entry->members[1]->contact, &contact, sizeof contact) == 0);
        weir_dir_entry_release(entry);
        weir_dir_close(dir);
    }
}

static void a_torn_last_change_is_ignored(void **state)
{
    (void)state;
    REQUIRE(truncate(JOURNAL, (off_t)copy_fixture() - 3) == 0);
    weir_dir_t *dir = open_host("state", LONG_LEASE);
    require_metadata(dir, "/job7/pool", "second");
    REQUIRE_STATUS(weir_dir_fetch(dir, "/gone", NULL), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_dir_create(dir, "/last", text(""), NULL));
    weir_dir_close(dir);
}

static void damage_is_named_and_the_journal_is_left_alone(void **state)
{
    (void)state;
    size_t size = copy_fixture();
    for (size_t offset = 0; offset < size - 60; offset += 37) {
        flip_bit(offset, 3);
        REQUIRE_ERROR(try_hosting(), WEIR_CORRUPT, JOURNAL);
        flip_bit(offset, 3);
    }
    flip_bit(8, 1);
    REQUIRE_ERROR(try_hosting(), WEIR_UNSUPPORTED, "version 3; upgrade Weir");
    flip_bit(8, 1);
    weir_dir_t *dir = open_host("state", LONG_LEASE);
    REQUIRE_EQUAL(epoch_of(dir, "/last"), 11);
    weir_dir_close(dir);
}

static void the_journal_stays_short_and_private(void **state)
{
    (void)state;
    static char metadata[32 << 10];
    mode_t before = umask(0);
    weir_dir_t *dir = open_host("state", LONG_LEASE);
    REQUIRE_OK(weir_dir_create(dir, "/a", text(""), NULL));
    for (int i = 0; i < 50; i++) {
        memset(metadata, 'A' + i, sizeof metadata - 1);
        REQUIRE_OK(weir_dir_update(dir, "/a", epoch_of(dir, "/a"), text(metadata), NULL));
    }
    umask(before);
    REQUIRE_AT_MOST(bytes_under("state"), 400 << 10);
    struct stat info;
    REQUIRE(stat(term_file("state", 1, "journal").s, &info) == 0 && (info.st_mode & 077) == 0);
    weir_dir_close(dir);
    dir = open_host("state", LONG_LEASE);
    require_metadata(dir, "/a", metadata);
    weir_dir_close(dir);
}

/* Each creation is tried once, so WEIR_BUSY would mean that a retry was applied as a new change. */
static void create_until_killed(void *unused)
{
    (void)unused;
    weir_dir_t *dir = open_client("state", LONG_LEASE);
    for (int i = 0;; i++) {
        char path[32];
        snprintf(path, sizeof path, "/%d", i);
        weir_status_t status = weir_dir_create(dir, path, text(path), NULL);
        REQUIRE(status == WEIR_OK || status == WEIR_PEER_LOST || status == WEIR_TIMEOUT);
        if (status == WEIR_OK)
            tell_parent("%s", path);
    }
}

static void every_acknowledged_change_outlives_killed_hosts(void **state)
{
    (void)state;
    enum { HOSTS = 6, MOST_EACH = 12 };
    child_t hosts[HOSTS];
    for (int i = 0; i < HOSTS; i++) {
        hosts[i] = spawn_actor((role_t){"state", LONG_LEASE, .host = true});
        order(&hosts[i], "open");
    }
    child_t writer = spawn(create_until_killed, NULL);
    char paths[HOSTS * MOST_EACH][32];
    size_t count = 0;
    uint64_t seed = 7;
    for (int round = 0; round < HOSTS; round++) {
        for (uint64_t more = 1 + random_below(&seed, MOST_EACH); more; more--) {
            const char *line = next_line(&writer);
            REQUIRE(line);
            snprintf(paths[count++], sizeof paths[0], "%s", line);
        }
        int host = 0;
        AWAIT((host = (host + 1) % HOSTS, hosts[host].pid > 0 && agrees(&hosts[host], "hosting")));
        signal_child(&hosts[host], SIGKILL);
        hosts[host].pid = 0;
    }
    signal_child(&writer, SIGSTOP);
    weir_dir_t *dir = open_host("state", LONG_LEASE);
    for (size_t i = 0; i < count; i++)
        require_metadata(dir, paths[i], paths[i]);
    weir_dir_close(dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_journal_of_version_1_opens_whole),
        TEST(a_torn_last_change_is_ignored),
        TEST(damage_is_named_and_the_journal_is_left_alone),
        TEST(the_journal_stays_short_and_private),
        TEST(every_acknowledged_change_outlives_killed_hosts),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
