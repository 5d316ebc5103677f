#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/dir.h>

#include "limit.h"
#include "support/etcd.h"

static weir_dir_t *dir;

static weir_status_t open_at(const char *location, double lease)
{
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.host = true;
    options.lease = lease;
    return weir_dir_open(&dir, location, &options);
}

static void open_afresh(void)
{
    enter_subfolder();
    REQUIRE_OK(open_at("state", 10));
}

static weir_status_t closed(weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    weir_dir_close(dir);
    return failure_raise(&failure);
}

static weir_status_t create(const char *path)
{
    TRY(weir_dir_create(dir, path, (weir_bytes_t){0}, NULL));
    REQUIRE_OK(weir_dir_fetch(dir, path, NULL));
    return WEIR_OK;
}

static weir_status_t parts(uint64_t count)
{
    char path[128] = "";
    for (char *end = path; count--;)
        end = stpcpy(end, "/a");
    open_afresh();
    return closed(create(path));
}

static weir_status_t location(uint64_t length)
{
    char path[2048];
    REQUIRE(getcwd(path, sizeof path));
    while (strlen(path) + 250 < length) {
        size_t used = strlen(path);
        snprintf(path + used, sizeof path - used, "%s", text_of_length("/", 200));
        (void)mkdir(path, 0777);
    }
    size_t used = strlen(path);
    snprintf(path + used, sizeof path - used, "%s", text_of_length("/", length - used));
    TRY(open_at(path, 10));
    return closed(create("/a"));
}

static weir_status_t join(const char *name, weir_bytes_t metadata)
{
    weir_dir_lease_t *lease;
    const weir_dir_entry_t *entry;
    REQUIRE_OK(create("/a"));
    TRY(weir_dir_join(dir, "/a", name, &(weir_contact_t){.address = "none"}, metadata, &lease));
    REQUIRE_OK(weir_dir_fetch(dir, "/a", &entry));
    REQUIRE_TEXT(entry->members[0]->name, name);
    REQUIRE_EQUAL(entry->members[0]->metadata.size, metadata.size);
    weir_dir_entry_release(entry);
    return weir_dir_leave(lease);
}

static weir_status_t member_name(uint64_t length)
{
    open_afresh();
    return closed(join(text_of_length("", length), (weir_bytes_t){0}));
}

static weir_status_t member_metadata(uint64_t size)
{
    open_afresh();
    return closed(join("m", (weir_bytes_t){zeros(size), size}));
}

static weir_status_t lease(uint64_t milliseconds)
{
    enter_subfolder();
    TRY(open_at("state", (double)milliseconds / 1000));
    return closed(create("/a"));
}

static weir_status_t delegations(uint64_t count)
{
    weir_dir_t *hosts[16];
    enter_subfolder();
    for (uint64_t i = 0; i <= count; i++) {
        REQUIRE_OK(open_at(text_of_length("", i + 1), 10));
        hosts[i] = dir;
        if (i > 0)
            REQUIRE_OK(weir_dir_delegate(hosts[i - 1], "/a", weir_dir_location(dir)));
    }
    dir = hosts[0];
    failure_t failure = {0};
    failure_keep(&failure, create("/a/b"));
    for (uint64_t i = 0; i <= count; i++)
        weir_dir_close(hosts[i]);
    return failure_raise(&failure);
}

/* Each entry takes a little more than its metadata. */
static weir_status_t contents(uint64_t quarters_of_a_mebibyte)
{
    weir_bytes_t metadata = {zeros(MIB / 4), MIB / 4};
    weir_status_t status = WEIR_OK;
    char path[32];
    open_afresh();
    for (uint64_t i = 0; i < quarters_of_a_mebibyte && status == WEIR_OK; i++) {
        snprintf(path, sizeof path, "/%" PRIu64, i);
        status = weir_dir_create(dir, path, metadata, NULL);
    }
    TRY(closed(status));
    REQUIRE_OK(open_at("state", 10));
    return closed(weir_dir_fetch(dir, path, NULL));
}

static weir_status_t etcd_servers(uint64_t count)
{
    etcd_t etcd = {0};
    enter_subfolder();
    etcd_start(&etcd);
    char list[1024], *end = stpcpy(list, etcd.location);
    while (--count)
        end += sprintf(end, ",127.0.0.1:%d", etcd.port);
    TRY(open_at(list, 10));
    return closed(create("/a"));
}

static weir_status_t etcd_prefix(uint64_t length)
{
    etcd_t etcd = {0};
    enter_subfolder();
    etcd_start(&etcd);
    TRY(open_at(path_of("%s?prefix=%s", etcd.location, text_of_length("/", length)).s, 10));
    return closed(create("/a"));
}

const limit_t directory_limits[] = {
    {"parts of a path", parts, 32, .words = "32 parts"},
    {"a directory's location", location, 1023, .words = "1023 bytes"},
    {"a member's name", member_name, 255, .words = "255 bytes"},
    {"a member's metadata", member_metadata, 4 * KIB, .words = "4 KiB"},
    {"shortest lease", lease, 100, 99, .words = "0.1 s"},
    {"longest lease", lease, 86400000, .words = "a day"},
    {0},
};

const limit_t costly_directory_limits[] = {
    {"delegations", delegations, 8, .words = "more than 8 times", .space = 4 * GIB},
    {"contents of a state folder", contents, 1023, .words = "256 MiB", .space = 3 * GIB},
    {"servers of etcd", etcd_servers, 16, .words = "16 servers", .space = 64 * GIB},
    {"prefix in etcd", etcd_prefix, 255, .words = "255 bytes", .space = 64 * GIB},
    {0},
};
