/* Copies of the slow tier's files, for reading. They give way to any file that is written. */
#include <ctype.h>
#include <fts.h>

#include "tier/service/service.h"

/* How long after a change a file's times may fail to show another: Lustre keeps whole seconds. */
static double unsettled_for(const struct stat *info)
{
    return (info->st_ctim.tv_nsec ? 0.02 : 2) - age_of(info);
}

/* WEIR_END if there is nothing to do. The caller closes the move. */
static weir_status_t begin(const node_t *node, const char *path, bool waits, move_t *move)
{
    *move = (move_t){.in = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), .out = -1};
    if (move->in < 0 || fstat(move->in, &move->before) != 0)
        return fail_errno("cannot read %s", path);
    double unsettled = unsettled_for(&move->before);
    if (!S_ISREG(move->before.st_mode) || !move->before.st_size || (unsettled > 0 && !waits))
        return WEIR_END;
    tier_sleep(unsettled);
    uint64_t size = (uint64_t)move->before.st_size;
    int count = node->settings->tier_count;
    for (int tier = 0; tier < count; tier++)
        if (access(cache_path(node, tier, &move->before).s, F_OK) == 0)
            return WEIR_END;
    /* Free room on any tier comes before that of other cached files. */
    for (int turn = 0; turn < 2 * count && move->out < 0; turn++) {
        int tier = move->to = turn % count;
        uint64_t most = node->settings->tiers[tier].capacity / 4 * 3;
        if (size > most ||
            tier_count(node, tier, turn < count ? UINT64_MAX : most - size) > most - size)
            continue;
        node->live->used[tier] += size;
        move->out = open(node->settings->tiers[tier].path, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    }
    if (move->out < 0)
        return fail(WEIR_FULL, "no tier has room for %s (%s)", path, size_text(size).s);
    return WEIR_OK;
}

static bool publish(const node_t *node, const move_t *move)
{
    struct stat now;
    path_t path = cache_path(node, move->to, &move->before);
    errno = EAGAIN;
    return fstat(move->in, &now) == 0 && strcmp(cache_path(node, move->to, &now).s, path.s) == 0 &&
           futimens(move->out, (struct timespec[]){now.st_atim, now.st_mtim}) == 0 &&
           fsync(move->out) == 0 &&
           (linkat(AT_FDCWD, path_of("/proc/self/fd/%d", move->out).s, AT_FDCWD, path.s,
                   AT_SYMLINK_FOLLOW) == 0 ||
            errno == EEXIST);
}

/* step-0041.h5 is followed by step-0042.h5. Empty if the name has no number. */
static path_t successor_of(const char *path)
{
    const char *name = last_name(path), *end = strrchr(name, '.');
    if (!end || isdigit((unsigned char)end[1]))
        end = strchr(name, '\0');
    while (end > name && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end)
        return (path_t){""};
    return path_of("%.*s%0*llu%s", (int)(start - path), path, (int)(end - start),
                   strtoull(start, NULL, 10) + 1, end);
}

static path_t take_read(service_t *service)
{
    path_t path = service->next_read;
    service->next_read.s[0] = '\0';
    DIR *listing = *path.s ? NULL : opendir(path_of("%s/reads", service->node.state).s);
    uint64_t id;
    if (!listing || !next_id(listing, &id))
        return path;
    path_t note = path_of(ID, id);
    ssize_t length = readlinkat(dirfd(listing), note.s, path.s, sizeof path.s - 1);
    path.s[MAX(length, 0)] = '\0';
    unlinkat(dirfd(listing), note.s, 0);
    closedir(listing);
    if (!service->node.live->load) /* a guess is no reason to add to a load */
        service->next_read = successor_of(path.s);
    return path;
}

bool cache_step(service_t *service)
{
    const node_t *node = &service->node;
    if (service->fetching) {
        ssize_t done = move_step(&service->fetch, CHUNK);
        service->fetching = done > 0;
        if (done == 0)
            publish(node, &service->fetch);
    } else {
        path_t path = node->settings->cache ? take_read(service) : (path_t){""};
        if (!node_folder(node, path.s))
            return *path.s;
        service->fetching = begin(node, path.s, false, &service->fetch) == WEIR_OK;
    }
    if (!service->fetching)
        move_close(&service->fetch);
    return true;
}

static weir_status_t stage_file(const node_t *node, const char *path)
{
    move_t move;
    weir_status_t status = begin(node, path, true, &move);
    ssize_t done = 1;
    while (status == WEIR_OK && done > 0)
        done = move_step(&move, CHUNK);
    if (status == WEIR_OK && (done < 0 || !publish(node, &move)))
        status = errno == EAGAIN ? fail(WEIR_BUSY, "%s is changing, and was not staged", path)
                                 : fail_errno("cannot stage %s", path);
    move_close(&move);
    return status == WEIR_END ? WEIR_OK : status;
}

weir_status_t cache_stage(const node_t *node, const char *path)
{
    path_t real;
    if (link_read(node, AT_FDCWD, path).kind == LINK_OWN)
        return WEIR_OK;
    if (!realpath(path, real.s))
        return fail_errno("cannot stage %s", path);
    if (!node_folder(node, real.s))
        return fail(WEIR_INVALID, "%s is not in a managed folder", path);
    FTS *walk = fts_open((char *[]){real.s, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    weir_status_t status = walk ? WEIR_OK : fail_errno("cannot stage %s", path);
    uint64_t room = 0, bytes = 0;
    for (int tier = 0; tier < node->settings->tier_count; tier++)
        room += node->settings->tiers[tier].capacity / 4 * 3;
    for (FTSENT *entry; status == WEIR_OK && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR)
            status = fail(WEIR_DENIED, "cannot list %s", entry->fts_path);
        if (entry->fts_info != FTS_F || is_draft(entry->fts_name))
            continue;
        bytes += (uint64_t)entry->fts_statp->st_size;
        status = bytes <= room
                     ? stage_file(node, entry->fts_path)
                     : fail(WEIR_FULL, "the tiers have no room for %s, having %s for reads",
                            entry->fts_path, size_text(room).s);
    }
    if (walk)
        fts_close(walk);
    return status;
}
