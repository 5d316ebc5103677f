#include "array/engine/file/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static const char *const prefixes[PART_KINDS] = {"head-", "draft-", "claim-", "index-", "data-"};

static int plain_open(int folder, const char *name, int flags, unsigned mode)
{
    return openat(folder, name, flags, mode);
}

static int64_t plain_write(int fd, const void *data, size_t size, int64_t offset)
{
    return pwrite(fd, data, size, offset);
}

static int plain_remove(int folder, const char *name)
{
    return unlinkat(folder, name, 0);
}

static int plain_release(int fd)
{
    (void)fd;
    return 0;
}

const weir_file_calls_t plain_calls = {
    sizeof plain_calls, plain_open, plain_write, fdatasync, close, plain_remove, plain_release};

bool weave_is_valid(weave_t weave)
{
    if (!weave.lanes)
        return !weave.stripe;
    return weave.lanes <= MOST_LANES && weave.stripe >= SMALLEST_STRIPE &&
           weave.stripe <= LARGEST_STRIPE;
}

static void add_to_name(part_name_t *name, char separator, uint64_t number)
{
    size_t length = strlen(name->s);
    snprintf(name->s + length, sizeof name->s - length, "%c%" PRIu64, separator, number);
}

part_name_t part_name(part_t part)
{
    part_name_t name;
    snprintf(name.s, sizeof name.s, "%s%06" PRIu64, prefixes[part.kind], part.number);
    if (part.serial && (part.kind == PART_INDEX || part.kind == PART_DATA))
        add_to_name(&name, '.', part.serial);
    if (part.kind == PART_DATA)
        add_to_name(&name, '-', part.subfile / MAX(part.weave.lanes, 1));
    if (part.kind == PART_DATA && part.weave.lanes) {
        add_to_name(&name, '-', part.weave.lanes);
        add_to_name(&name, 'x', part.weave.stripe);
    }
    return name;
}

static uint64_t number_after(char separator, char **rest)
{
    return **rest == separator ? strtoull(*rest + 1, rest, 10) : 0;
}

/* Only a name that Weir would have spelt the same way is Weir's. */
static bool parse_name(const char *name, part_t *part)
{
    for (part_kind_t kind = 0; kind < PART_KINDS; kind++) {
        size_t length = strlen(prefixes[kind]);
        if (strncmp(name, prefixes[kind], length) != 0)
            continue;
        char *rest;
        *part = part_of_writer(kind, strtoull(name + length, &rest, 10));
        part->serial = number_after('.', &rest);
        part->subfile = number_after('-', &rest);
        part->weave.lanes = number_after('-', &rest);
        part->weave.stripe = number_after('x', &rest);
        part->subfile *= MAX(part->weave.lanes, 1);
        return part->number > 0 && part->number < INT64_MAX && weave_is_valid(part->weave) &&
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

weir_status_t stripes_check(uint64_t count, uint64_t size)
{
    if (count != WEIR_UNSET && (count == 0 || count > WEIR_MAX_STRIPES))
        return fail(WEIR_INVALID, "stripe_count=%" PRIu64 ": expected at least 1 and at most %d",
                    count, WEIR_MAX_STRIPES);
    if (size != WEIR_UNSET && !is_stripe_size(size))
        return fail(WEIR_INVALID, "stripe_size is %s; expected a multiple of 64KiB, up to 1GiB",
                    size_text(size).s);
    return WEIR_OK;
}

weir_status_t folder_stripe(int folder, uint64_t count, uint64_t size)
{
    size = size == WEIR_UNSET ? USUAL_STRIPE : size;
    if (lustre_set_stripes(folder, count, size))
        return WEIR_OK;
    if (errno == ENOTTY)
        return fail(WEIR_UNSUPPORTED, "stripe_count needs Lustre, and this is another file system");
    return fail_errno("cannot set the folder's stripes");
}

weir_status_t folder_load_tiers(const weir_file_calls_t **calls)
{
    plugin_t plugin;
    TRY(plugin_load("tier", "files", "weir_tier_plugin", "libgraphviz-dev", &plugin));
    *calls = ((const weir_file_calls_t *(*)(void))plugin.entry)();
    if (!*calls)
        return fail(WEIR_NOT_FOUND, "tier=on, but this node has no tiers; start `weir tier serve`, "
                                    "or set $WEIR_TIER_STATE to its state folder");
    return WEIR_OK;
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

weir_status_t part_rename(int folder, part_t from, part_t to)
{
    if (renameat(folder, part_name(from).s, folder, part_name(to).s) != 0)
        return fail_errno("cannot put '%s' in place", part_name(to).s);
    return WEIR_OK;
}

weir_status_t part_remove(const weir_file_calls_t *calls, int folder, part_t part)
{
    part_name_t name = part_name(part);
    if (calls->unlinkat(folder, name.s) != 0 && errno != ENOENT)
        return fail_errno("cannot remove '%s'", name.s);
    return WEIR_OK;
}
