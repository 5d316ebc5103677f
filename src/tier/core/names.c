/* A program's calls on names. A link works for any program, so a path that is wrongly taken for
 * unmanaged costs speed, and no data. */
#include <sys/file.h>

#include "tier/core/core.h"

enum { UNKNOWN, OUTSIDE, INSIDE, ABOVE };
static _Atomic int working_folder;

static bool starts_managed(const char *path)
{
    for (int i = 0; i < client.settings->folder_count; i++)
        if (is_under(path, client.settings->folders[i].typed))
            return true;
    return node_folder(&client, path);
}

void client_changed_folder(void)
{
    working_folder = UNKNOWN;
}

bool client_may_manage(int at, const char *path)
{
    if (*path == '/')
        return starts_managed(path);
    if (at != AT_FDCWD || strstr(path, "../"))
        return true;
    if (working_folder == OUTSIDE || working_folder == INSIDE)
        return working_folder == INSIDE;
    path_t here;
    if (!getcwd(here.s, sizeof here.s))
        return false;
    const char *base = here.s[1] ? here.s : "";
    int place = starts_managed(here.s) ? INSIDE : OUTSIDE;
    for (int i = 0; place == OUTSIDE && i < client.settings->folder_count; i++)
        if (is_under(client.settings->folders[i].real, base) ||
            is_under(client.settings->folders[i].typed, base))
            place = ABOVE;
    working_folder = place;
    return starts_managed(path_of("%s/%s", base, path + (strncmp(path, "./", 2) ? 0 : 2)).s);
}

static bool touch(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    close_quietly(fd);
    return fd >= 0;
}

/* Asks the node that holds a file to put it on the slow tier, and waits while its draft grows. */
static bool recall(int at, const char *path, link_t link)
{
    path_t whole = path_resolve(at, path);
    const char *folder = node_folder(&client, whole.s);
    path_t request =
        path_of("%s/" OWN_PREFIX "/%s/" ID, folder ? folder : client.settings->folders[0].real,
                link.node, link.id);
    bool asked = touch(request.s);
    touch(path_of("%s/calls/%s", client.state, link.node).s);
    client.live->calls++;
    struct stat draft;
    off_t size = -1;
    for (double since = tier_now(); link_read(&client, at, path).id == link.id;) {
        if (stat(draft_path(whole.s, link.id).s, &draft) == 0 && draft.st_size != size) {
            size = draft.st_size;
            since = tier_now();
        }
        if (client.settings->timeout >= 0 && tier_now() - since > client.settings->timeout) {
            dprintf(2,
                    "weir: %s is on a tier of node %s, which does not answer; "
                    "run `weir tier serve` there\n",
                    whole.s, link.node);
            errno = EIO;
            return false;
        }
        tier_sleep(asked ? 0.01 : 0.2);
        asked = asked || touch(request.s);
    }
    return true;
}

/* Gives a link of this node with its lock taken and its record read, or LINK_NONE; or, if another
 * node would not give the file up, LINK_FOREIGN. */
static link_t take_link(int at, const char *path, record_t *record)
{
    for (;;) {
        link_t link = link_read(&client, at, path);
        if (link.kind == LINK_NONE || (link.kind == LINK_FOREIGN && !recall(at, path, link)))
            return link;
        if (link.kind == LINK_FOREIGN)
            continue;
        slot_lock(&client, link.id);
        link_t again = link_read(&client, at, path);
        if (again.kind == LINK_OWN && again.id == link.id) {
            record_meet(&client, link.id, path_resolve(at, path).s, record);
            return again;
        }
        slot_unlock(&client, link.id);
    }
}

static void drop_link(link_t link)
{
    if (link.kind == LINK_OWN)
        slot_unlock(&client, link.id);
}

int client_holds(int at, const char *path)
{
    record_t record;
    link_t link = take_link(at, path, &record);
    if (link.kind == LINK_OWN)
        slot_of(&client, link.id)->looked = tier_now();
    drop_link(link);
    return link.kind == LINK_FOREIGN ? -1 : link.kind == LINK_OWN;
}

bool client_drain(int at, const char *path)
{
    record_t record;
    link_t link = take_link(at, path, &record);
    bool drained = link.kind == LINK_OWN ? move_now(&client, link.id, SLOW) : !link.kind;
    drop_link(link);
    if (link.kind == LINK_OWN && drained)
        client_release_all(link.id);
    return drained;
}

static bool suits_a_tier(int flags)
{
    return !(flags & O_DIRECT) && (!(flags & O_DSYNC) || client.settings->sync_stays);
}

/* Whoever had the old file open would go on writing to one with no name. */
static bool may_replace(const char *path, int flags, const struct stat *old)
{
    if (!client.settings->replace || (flags & (O_TRUNC | O_EXCL)) != O_TRUNC ||
        !S_ISREG(old->st_mode) || old->st_nlink != 1 || old->st_uid != geteuid())
        return false;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool unused = fd >= 0 && (is_unused(fd, F_WRLCK) || errno == EINVAL);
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
    if (link.kind != LINK_OWN)
        return false;
    slot_lock(&client, link.id);
    bool removed = access(path, F_OK) != 0 && errno == ENOENT && unlink(path) == 0;
    drop_link(link);
    return removed;
}

/* Makes a held file. On any failure the caller makes a plain one. */
static int create(int at, const char *path, int flags, mode_t mode)
{
    struct stat old;
    if (at != AT_FDCWD && *path != '/' && !strstr(path, "../") &&
        !starts_managed(path_of("%s/%s", path_of_descriptor(at).s, path).s))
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
    bool made = fd >= 0 && client_track(fd, record.id, tier);
    if (made && exists)
        made = fchown(fd, (uid_t)-1, old.st_gid) == 0 && fchmod(fd, old.st_mode & 0777) == 0 &&
               symlink(copy.s, draft.s) == 0 && rename(draft.s, record.path.s) == 0;
    else if (made)
        made = symlink(copy.s, record.path.s) == 0;
    if (!made) {
        client_forget(fd);
        close_quietly(fd);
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
    bool hit = false;
    for (int tier = 0; !hit && tier < client.settings->tier_count; tier++) {
        int cached = open(cache_path(&client, tier, &info).s, flags | O_CLOEXEC);
        hit = cached >= 0 && dup3(cached, fd, flags & O_CLOEXEC) >= 0;
        close_quietly(cached);
    }
    if (hit) {
        client_track_cached(fd, &info);
        client.live->hits++;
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
        !(suits_a_tier(flags) && client_track(fd, link.id, link.tier))) {
        close(fd);
        fd = move_now(&client, link.id, SLOW) ? -2 : -1;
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

static void note_removed(record_t *record)
{
    record->flags |= REMOVED;
    record_write(&client, record, false);
    unlink(draft_path(record->path.s, record->id).s);
}

int client_unlink(int at, const char *path)
{
    record_t record;
    client_follow_all();
    /* A file with no name could not spill. */
    link_t link = link_read(&client, at, path);
    if (link.kind == LINK_OWN)
        client_release_all(link.id);
    link = link.kind ? take_link(at, path, &record) : link;
    int result = unlinkat(at, path, 0); /* even if its node is gone for good */
    if (result == 0 && link.kind == LINK_OWN)
        note_removed(&record);
    drop_link(link);
    return result;
}

/* For each record beneath a folder: drains its file or, with `to`, notes that it is there now. */
static bool carry_folder(const char *from, const char *to)
{
    bool carried = true;
    record_t record;
    uint64_t id;
    for (DIR *listing = journal_list(&client); next_id(listing, &id);) {
        slot_lock(&client, id);
        bool beneath = record_read(&client, id, &record) && is_under(record.path.s, from);
        if (beneath && to) {
            record.path = path_of("%s%s", to, record.path.s + strlen(from));
            record_write(&client, &record, false);
        } else if (beneath && record_tier(&client, &record) >= 0) {
            carried = move_now(&client, id, SLOW) && carried;
        }
        slot_unlock(&client, id);
    }
    return carried;
}

int client_rename(int at, const char *path, int to_at, const char *to, unsigned flags)
{
    struct stat info;
    record_t record, old;
    path_t source = path_resolve(at, path), target = path_resolve(to_at, to);
    bool is_folder = lstat(source.s, &info) == 0 && S_ISDIR(info.st_mode);
    bool leaves = !node_folder(&client, target.s) || flags & RENAME_EXCHANGE;
    /* A file that is safe on the slow tier gives way only to another that is. */
    bool replaces =
        lstat(target.s, &info) == 0 && S_ISREG(info.st_mode) && !client.settings->replace;
    if (((leaves || replaces) && !client_drain(at, path)) ||
        (flags & RENAME_EXCHANGE && !client_drain(to_at, to)) ||
        (leaves && is_folder && !carry_folder(source.s, NULL)) || client_holds(to_at, to) < 0)
        return -1;
    client_follow_all();
    if (is_folder) { /* so that the service does not take the links in it for gone */
        slot_lock(&client, FOLDER_MOVES);
        slot_of(&client, FOLDER_MOVES)->moves++;
        int result = renameat2(at, path, to_at, to, flags), error = errno;
        if (result == 0)
            carry_folder(source.s, target.s);
        slot_unlock(&client, FOLDER_MOVES);
        errno = error;
        return result;
    }
    link_t link, lost;
    for (;; tier_sleep(0.001)) { /* two locks, so the second is never waited for without limit */
        link = take_link(at, path, &record);
        lost = link_read(&client, to_at, to);
        if (link.kind == LINK_FOREIGN)
            return -1;
        if (lost.kind != LINK_OWN || slot_try(&client, lost.id, 1))
            break;
        drop_link(link);
    }
    bool loses = lost.kind == LINK_OWN && lost.id != link.id &&
                 record_meet(&client, lost.id, target.s, &old);
    int result = renameat2(at, path, to_at, to, flags), error = errno;
    if (result == 0 && loses)
        note_removed(&old);
    if (result == 0 && link.kind == LINK_OWN)
        record_meet(&client, link.id, target.s, &record);
    drop_link(lost);
    drop_link(link);
    errno = error;
    return result;
}
