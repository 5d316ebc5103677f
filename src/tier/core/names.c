/* Removing and renaming files, and changing modes. */
#include "tier/core/core.h"

static bool has_one_name(int at, const char *path)
{
    struct stat info;
    return fstatat(at, path, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_nlink == 1;
}

/* Unless what went was only a copy of its link, as `cp -a` makes with no preload. */
static void note_removed(record_t *record)
{
    if (record_tier(&client, record) >= 0)
        return;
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
    bool loses = link.kind == LINK_OWN && has_one_name(at, path);
    int result = unlinkat(at, path, 0); /* even if its node is gone for good */
    if (result == 0 && loses)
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
    for (DIR *listing = *from ? journal_list(&client) : NULL; next_id(listing, &id);) {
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

void client_before_mode(int at, const char *path, mode_t mode)
{
    int error = errno;
    struct stat info;
    if (fstatat(at, path, &info, AT_EMPTY_PATH) == 0 && S_ISDIR(info.st_mode)) {
        path_t real, folder = *path ? path_resolve(at, path) : path_of_descriptor(at);
        if (realpath(folder.s, real.s) && node_folder(&client, real.s))
            carry_folder(real.s, NULL);
    } else if (*path && !(mode & S_IRUSR)) {
        client_drain(at, path);
    }
    errno = error;
}

bool client_may_hold(int at, const char *path)
{
    struct stat info;
    if (fstatat(at, path, &info, AT_SYMLINK_NOFOLLOW) != 0 || S_ISREG(info.st_mode))
        return false;
    return node_folder(&client, path_resolve(at, path).s);
}

/* Tells those who have a drained file open where it has gone. */
static void note_renamed(uint64_t id, const char *source, const char *target)
{
    record_t record;
    slot_lock(&client, id);
    if (record_read(&client, id, &record) && record.flags & DRAINED &&
        strcmp(record.path.s, source) == 0) {
        record.path = path_of("%s", target);
        record_write(&client, &record, false);
    }
    slot_unlock(&client, id);
}

int client_rename(int at, const char *path, int to_at, const char *to, unsigned flags)
{
    struct stat info;
    record_t record, old;
    path_t source = path_resolve(at, path), target = path_resolve(to_at, to);
    link_t first = link_read(&client, at, path);
    bool is_folder = lstat(source.s, &info) == 0 && S_ISDIR(info.st_mode);
    bool leaves = !node_folder(&client, target.s) || flags & RENAME_EXCHANGE;
    /* A file that is safe on the slow tier gives way only to another that is. */
    bool replaces =
        lstat(target.s, &info) == 0 && S_ISREG(info.st_mode) && !client.settings->replace;
    if (((leaves || replaces) && !client_drain(at, path)) ||
        (flags & RENAME_EXCHANGE && (!client_drain(to_at, to) || !carry_folder(target.s, NULL))) ||
        (leaves && is_folder && !carry_folder(source.s, NULL)) || client_holds(to_at, to) < 0)
        return -1;
    client_follow_all();
    if (is_folder &&
        !(flags &
          RENAME_EXCHANGE)) { /* so that the service does not take the links in it for gone */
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
        lost.kind = lost.tier < 0 ? LINK_NONE : lost.kind;
        if (link.kind == LINK_FOREIGN)
            return -1;
        if (lost.kind != LINK_OWN || slot_try(&client, lost.id, 1))
            break;
        drop_link(link);
    }
    bool loses = lost.kind == LINK_OWN && lost.id != link.id && has_one_name(to_at, to) &&
                 record_meet(&client, lost.id, target.s, &old);
    int result = renameat2(at, path, to_at, to, flags), error = errno;
    if (result == 0 && loses)
        note_removed(&old);
    if (result == 0 && link.kind == LINK_OWN)
        record_meet(&client, link.id, target.s, &record);
    drop_link(lost);
    drop_link(link);
    if (result == 0 && first.kind == LINK_OWN && link.kind == LINK_NONE)
        note_renamed(first.id, source.s, target.s);
    errno = error;
    return result;
}
