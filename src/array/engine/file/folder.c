#include "array/engine/file/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static const char *const prefixes[PART_KINDS] = {"head-", "draft-", "claim-", "index-", "data-"};

part_name_t part_name(part_t part)
{
    part_name_t name;
    int length = snprintf(name.s, sizeof name.s, "%s%06" PRIu64, prefixes[part.kind], part.number);
    if (part.kind == PART_DATA)
        snprintf(name.s + length, sizeof name.s - (size_t)length, "-%" PRIu64, part.subfile);
    return name;
}

/* Only a name that Weir would have spelt the same way is Weir's. */
static bool parse_name(const char *name, part_t *part)
{
    for (part_kind_t kind = 0; kind < PART_KINDS; kind++) {
        size_t length = strlen(prefixes[kind]);
        if (strncmp(name, prefixes[kind], length) != 0)
            continue;
        char *rest;
        *part = (part_t){kind, strtoull(name + length, &rest, 10), 0};
        if (*rest == '-')
            part->subfile = strtoull(rest + 1, NULL, 10);
        return part->number > 0 && part->number < INT64_MAX &&
               strcmp(name, part_name(*part).s) == 0;
    }
    return false;
}

weir_status_t folder_open(const char *path, bool create, int *folder)
{
    *folder = open(path, FOLDER_FLAGS);
    if (*folder < 0 && errno == ENOENT && create) {
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return fail_errno("cannot make the folder");
        *folder = open(path, FOLDER_FLAGS);
    }
    if (*folder < 0 && errno == ENOTDIR)
        return fail(WEIR_INVALID, "a Weir file is a folder, and this is something else; "
                                  "choose another name, or remove it");
    return *folder >= 0 ? WEIR_OK : fail_errno("cannot open the folder");
}

weir_status_t folder_sync(int folder)
{
    /* EINVAL: this file system has nothing to flush for a folder. */
    return fsync(folder) == 0 || errno == EINVAL ? WEIR_OK : fail_errno("cannot flush the folder");
}

weir_status_t folder_sync_parent(int folder)
{
    int parent = openat(folder, "..", FOLDER_FLAGS);
    if (parent < 0)
        return fail_errno("cannot open the folder above, to flush it");
    weir_status_t status = folder_sync(parent);
    close(parent);
    return status;
}

weir_status_t folder_list(int folder, void (*visit)(part_t part, void *argument), void *argument)
{
    int fd = openat(folder, ".", FOLDER_FLAGS);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    while (listing) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            break;
        part_t part;
        if (parse_name(entry->d_name, &part))
            visit(part, argument);
    }
    /* A folder that has been removed is an empty one. */
    bool listed = errno == 0 || errno == ENOENT || errno == ESTALE;
    weir_status_t status = listed ? WEIR_OK : fail_errno("cannot list the folder");
    if (listing)
        closedir(listing);
    else if (fd >= 0)
        close(fd);
    return status;
}

typedef struct surveying {
    survey_t *survey;
    uint64_t own_claim;
} surveying_t;

static void note_part(part_t part, void *argument)
{
    const surveying_t *surveying = argument;
    uint64_t *highest = &surveying->survey->highest[part.kind];
    if (part.kind != PART_CLAIM || part.number != surveying->own_claim)
        *highest = MAX(*highest, part.number);
}

weir_status_t folder_survey(int folder, uint64_t own_claim, survey_t *survey)
{
    *survey = (survey_t){0};
    return folder_list(folder, note_part, &(surveying_t){survey, own_claim});
}

weir_status_t part_open(int folder, part_t part, int flags, handle_t *handle)
{
    *handle = (handle_t){.part = part, .name = part_name(part)};
    handle->fd = openat(folder, handle->name.s, flags | O_CLOEXEC, 0666);
    handle->open = handle->fd >= 0;
    if (handle->open)
        return WEIR_OK;
    if (errno == EEXIST)
        return fail(WEIR_BUSY, "another writer has made '%s'", handle->name.s);
    if (errno == ESTALE) /* NFS: another node has removed it */
        errno = ENOENT;
    return fail_errno("cannot open '%s'", handle->name.s);
}

weir_status_t part_rename(int folder, part_t from, part_t to)
{
    if (renameat(folder, part_name(from).s, folder, part_name(to).s) != 0)
        return fail_errno("cannot put '%s' in place", part_name(to).s);
    return WEIR_OK;
}

weir_status_t part_remove(int folder, part_t part)
{
    part_name_t name = part_name(part);
    if (unlinkat(folder, name.s, 0) != 0 && errno != ENOENT)
        return fail_errno("cannot remove '%s'", name.s);
    return WEIR_OK;
}

weir_status_t handle_size(const handle_t *handle, uint64_t *size)
{
    struct stat info;
    if (fstat(handle->fd, &info) != 0)
        return fail_errno("cannot examine '%s'", handle->name.s);
    *size = (uint64_t)info.st_size;
    return WEIR_OK;
}

weir_status_t handle_flush(const handle_t *handle, bool durable)
{
    /* NFS writes back when any descriptor of a file is closed. Locally that costs nothing. */
    int result = durable ? fdatasync(handle->fd) : fcntl(handle->fd, F_DUPFD_CLOEXEC, 0);
    if (!durable && result >= 0)
        result = close(result);
    return result == 0 ? WEIR_OK : fail_errno("cannot write to '%s'", handle->name.s);
}

void handle_allot(const handle_t *handle, uint64_t offset, uint64_t size)
{
    /* ext4 otherwise accounts for each 4 KiB as it is written. Elsewhere the call may cost a round
     * trip, or turn off compression. A failure is left for the write to report. */
    struct statfs info;
    if (fstatfs(handle->fd, &info) == 0 && info.f_type == EXT4_SUPER_MAGIC)
        fallocate(handle->fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void handle_cut(const handle_t *handle, uint64_t size)
{
    if (handle->open && ftruncate(handle->fd, (off_t)size) != 0)
        log_info("cannot shorten '%s': %m", handle->name.s);
}

void handle_close(handle_t *handle)
{
    if (handle->open)
        close(handle->fd);
    handle->open = false;
}
