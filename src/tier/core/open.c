/* Opening a file: a new one on a tier, one that is held, or a cached copy. */
#include <sys/xattr.h>

#include "tier/core/core.h"

static bool suits_a_tier(int flags)
{
    return !(flags & O_DIRECT) && (!(flags & O_DSYNC) || client.settings->sync_stays);
}

/* An ACL or a user's attributes, which a new file would lack. */
static bool has_attributes(int fd)
{
    char names[1024];
    ssize_t end = flistxattr(fd, names, sizeof names);
    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1)
        if (strncmp(names + at, "user.", 5) == 0 || strncmp(names + at, "system.", 7) == 0)
            return true;
    return end < 0 && errno == ERANGE;
}

/* Whoever had the old file open would go on writing to one with no name. */
static bool may_replace(const char *path, int flags, const struct stat *old)
{
    if (!client.settings->replace || (flags & (O_TRUNC | O_EXCL)) != O_TRUNC ||
        !S_ISREG(old->st_mode) || old->st_nlink != 1 || old->st_uid != geteuid())
        return false;
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    bool unused = fd >= 0 && !has_attributes(fd) && (is_unused(fd, F_WRLCK) || errno == EINVAL);
    close_quietly(fd);
    return unused;
}

/* The last quarter of a tier is for its files to grow in, unless the slow tier is overloaded. */
static int choose_tier(void)
{
    for (int tier = 0; tier < client.settings->tier_count; tier++) {
        uint64_t margin = client.settings->tiers[tier].capacity / (client.live->load ? 32 : 4);
        if (tier_take(&client, tier, margin)) {
            uint64_t used = client.live->used[tier];
            client.live->used[tier] = used - MIN(used, margin);
            return tier;
        }
    }
    return -1;
}

/* A link whose copy went with a reboot gives way to a new file. */
static bool remove_if_lost(const char *path)
{
    link_t link = link_read(&client, AT_FDCWD, path);
    if (link.tier < 0)
        return false;
    slot_lock(&client, link.id);
    bool removed = access(path, F_OK) != 0 && errno == ENOENT && unlink(path) == 0;
    drop_link(link);
    return removed;
}

/* Gives a copy the group that its folder would. */
static bool inherit_group(int fd, const char *path)
{
    struct stat folder;
    return stat(folder_of(path).s, &folder) == 0 &&
           (!(folder.st_mode & S_ISGID) || fchown(fd, (uid_t)-1, folder.st_gid) == 0);
}

/* Makes a held file. On any failure the caller makes a plain one. */
static int create(int at, const char *path, int flags, mode_t mode)
{
    struct stat old;
    if (at != AT_FDCWD && *path != '/' && !strstr(path, "../") &&
        !client_starts_managed(path_of("%s/%s", path_of_descriptor(at).s, path).s))
        return -1;
    record_t record = {.path = path_resolve(at, path)};
    if (!*last_name(path) || !node_folder(&client, record.path.s))
        return -1;
    bool exists =
        lstat(record.path.s, &old) == 0 && !(S_ISLNK(old.st_mode) && remove_if_lost(record.path.s));
    bool is_new = exists ? may_replace(record.path.s, flags, &old) : flags & O_CREAT;
    int tier = is_new ? choose_tier() : -1;
    mode = exists ? 0600 : mode;
    if (tier < 0)
        return -1;
    const char *job = getenv("WEIR_TIER_JOB");
    job = job ? job : getenv("SLURM_JOB_ID");
    snprintf(record.job, sizeof record.job, "%.*s", job ? (int)strcspn(job, "\n") : 0,
             job ? job : "");
    record.id = client.live->next_id++;
    path_t copy = copy_path(&client, tier, record.id), draft = draft_path(record.path.s, record.id);
    slot_lock(&client, record.id);
    int fd =
        record_write(&client, &record, false) ? open(copy.s, flags | O_CREAT | O_EXCL, mode) : -1;
    bool made = fd >= 0 && client_track(fd, HELD, record.id, tier);
    if (made && exists)
        made = fchown(fd, (uid_t)-1, old.st_gid) == 0 && fchmod(fd, old.st_mode & 0777) == 0 &&
               symlink(copy.s, draft.s) == 0 && rename(draft.s, record.path.s) == 0;
    else if (made)
        made = inherit_group(fd, record.path.s) && symlink(copy.s, record.path.s) == 0;
    if (!made) {
        client_forget(fd);
        close_quietly(fd);
        unlink(draft.s);
        unlink(copy.s);
        unlink(record_path(&client, record.id).s);
    }
    slot_unlock(&client, record.id);
    return made ? fd : -1;
}

static void use_cache(int fd, int flags)
{
    struct stat info;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || !info.st_size)
        return;
    if (client.settings->cache) {
        path_t note = path_of("%s/reads/" ID, client.state, (uint64_t)info.st_ino);
        (void)!symlink(path_of_descriptor(fd).s, note.s);
    }
    for (int tier = 0; tier < client.settings->tier_count; tier++) {
        int cached = open(cache_path(&client, tier, &info).s, flags | O_CLOEXEC);
        if (cached < 0)
            continue;
        path_t path = path_of_descriptor(fd);
        if (dup3(cached, fd, flags & O_CLOEXEC) >= 0) {
            client_track_cached(fd, &info, path.s);
            client.live->hits++;
        }
        close(cached);
        return;
    }
}

/* The name was a link a moment ago. Gives -2 if the open is to begin again. */
static int open_link(int at, const char *path, int flags, mode_t mode)
{
    record_t record;
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    link_t link = take_link(at, path, &record);
    if (link.kind == LINK_FOREIGN)
        return -1;
    if (link.kind == LINK_NONE && (errno == EINVAL || errno == ENOENT))
        return -2;
    int fd = openat(at, path, link.kind ? flags & ~(O_NOFOLLOW | O_CREAT | O_DIRECT) : flags, mode);
    client_forget(fd);
    if (link.kind == LINK_NONE) { /* the user's own link, which may lead to a held file */
        link = link_parse(&client, fd >= 0 && writes ? path_of_descriptor(fd).s : "");
        if (fd < 0 && errno != ENOENT && errno != EACCES)
            return -1;
        if (fd < 0 || link.kind == LINK_FOREIGN) {
            close_quietly(fd);
            return client_reach(at, path) ? -2 : -1;
        }
        if (link.tier < 0)
            return fd;
        slot_lock(&client, link.id);
        int tier = record_read(&client, link.id, &record) ? record_tier(&client, &record) : -1;
        if (tier > link.tier && !(record.flags & REMOVED)) {
            close(fd);
            drop_link(link);
            return client_open(AT_FDCWD, record.path.s, flags, mode);
        }
    }
    if (fd >= 0 && writes && link.tier >= 0 &&
        !(suits_a_tier(flags) && client_track(fd, HELD, link.id, link.tier))) {
        close(fd);
        fd = move_now(&client, link.id, SLOW) ? -2 : -1;
    } else if (fd >= 0 && !writes) {
        client_track(fd, VIEWED, link.id, link.tier);
    }
    drop_link(link);
    return fd;
}

int client_open(int at, const char *path, int flags, mode_t mode)
{
    int fd = -2, error = errno;
    bool reads = (flags & O_ACCMODE) == O_RDONLY;
    bool may_create =
        !reads && suits_a_tier(flags) &&
        (flags & O_CREAT ? (mode & 0600) == 0600 : flags & O_TRUNC && client.settings->replace);
    while (fd == -2) {
        if (may_create && client_may_manage(at, path) && (fd = create(at, path, flags, mode)) >= 0)
            break;
        /* For all but links this is the program's own call, and costs no more. */
        fd = openat(at, path, flags | O_NOFOLLOW, mode);
        client_forget(fd);
        if (fd < 0 && errno == ELOOP)
            fd = open_link(at, path, flags, mode);
        else if (fd >= 0 && reads && !(flags & (O_CREAT | O_TRUNC | O_DIRECT)) && at == AT_FDCWD &&
                 client_may_manage(at, path))
            use_cache(fd, flags);
    }
    errno = fd >= 0 ? error : errno;
    return fd;
}
