/* Takes a file to a slower tier: a draft is filled and flushed, and one rename puts it in place.
 * The old copy stays for the service to remove, so a kill at any point loses nothing. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/xattr.h>

#include "tier/core/core.h"

bool is_unused(int fd, int lease)
{
    /* An open during the lease sends a signal; this one is ignored by default. */
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, lease) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}

ssize_t move_step(move_t *move, size_t most)
{
    off_t start = lseek(move->in, move->offset, SEEK_DATA);
    if (start < 0 || start >= move->before.st_size)
        return start >= 0 || errno == ENXIO ? ftruncate(move->out, move->before.st_size) : -1;
    if (start >= move->hole && (move->hole = lseek(move->in, start, SEEK_HOLE)) < 0)
        return -1;
    errno = EAGAIN; /* if it has shrunk */
    if (move->hole <= start)
        return -1;
    size_t size = MIN(most, (size_t)(MIN(move->hole, move->before.st_size) - start));
    /* Not malloc(), since this may run in a signal handler. */
    char *data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (data == MAP_FAILED)
        return -1;
    ssize_t done = pread(move->in, data, size, start);
    done = done > 0 ? pwrite(move->out, data, (size_t)done, start) : -1;
    munmap(data, size);
    if (done <= 0)
        return -1;
    if (done >= 64 << 10) /* less is better left to go together */
        sync_file_range(move->out, start, done, SYNC_FILE_RANGE_WRITE);
    move->offset = start + done;
    return done;
}

/* One that the slower tier will not take is no reason to keep the data from it. */
static bool move_extended(const move_t *move)
{
    enum { ROOM = XATTR_LIST_MAX + XATTR_SIZE_MAX };
    if (flistxattr(move->in, NULL, 0) <= 0)
        return true;
    char *names = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (names == MAP_FAILED)
        return false;
    char *value = names + XATTR_LIST_MAX;
    ssize_t end = flistxattr(move->in, names, XATTR_LIST_MAX);
    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(move->in, names + at, value, XATTR_SIZE_MAX);
        if (size >= 0 && strncmp(names + at, "security.", 9) != 0)
            fsetxattr(move->out, names + at, value, (size_t)size, 0);
    }
    munmap(names, ROOM);
    return true;
}

bool move_attributes(const move_t *move)
{
    struct stat info, made;
    if (fstat(move->in, &info) != 0 || fstat(move->out, &made) != 0 || !move_extended(move))
        return false;
    if ((info.st_uid != made.st_uid || info.st_gid != made.st_gid) &&
        fchown(move->out, info.st_uid, info.st_gid) != 0 && errno != EPERM)
        return false;
    return fchmod(move->out, info.st_mode & 07777) == 0 &&
           futimens(move->out, (struct timespec[]){info.st_atim, info.st_mtim}) == 0;
}

bool move_is_fresh(const move_t *move)
{
    struct stat in, out;
    errno = EAGAIN;
    return fstat(move->in, &in) == 0 && fstat(move->out, &out) == 0 && out.st_nlink > 0 &&
           stamp_of(&in) == stamp_of(&move->before) &&
           memcmp(&in.st_ctim, &move->before.st_ctim, sizeof in.st_ctim) == 0;
}

void move_close(move_t *move)
{
    close_quietly(move->in);
    close_quietly(move->out);
    move->in = move->out = -1;
}

/* Lustre takes a layout only for a file that was made with O_LOV_DELAY_CREATE. A file gets a stripe
 * for each GiB, up to stripe_count. Elsewhere the hint fails, and nothing comes of it. */
static int create_striped(const settings_t *settings, const char *path, off_t size)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    if (!settings->stripe_count)
        return open(path, flags, 0600);
    uint64_t count = MIN(settings->stripe_count, 1 + ((uint64_t)size >> 30));
    int fd = open(path, flags | O_NOCTTY | O_ASYNC, 0600);
    if (fd < 0 || lustre_set_stripes(fd, count, settings->stripe_size))
        return fd;
    /* Not opened again, since by now the name might be another file's. */
    close(fd);
    unlink(path);
    return open(path, flags, 0600);
}

bool move_begin(const node_t *node, const record_t *record, int from, int to, move_t *move)
{
    *move = (move_t){.out = -1, .from = from, .to = to};
    move->in = open(copy_path(node, from, record->id).s, O_RDONLY | O_NOATIME | O_CLOEXEC);
    if (move->in < 0 || fstat(move->in, &move->before) != 0)
        return false;
    path_t draft = draft_path(record->path.s, record->id);
    unlink(draft.s);
    if (to == SLOW)
        move->out = create_striped(node->settings, draft.s, move->before.st_size);
    else
        move->out = open(path_of("%s.new", copy_path(node, to, record->id).s).s,
                         O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return move->out >= 0;
}

static bool move_seal(const move_t *move)
{
    return move_attributes(move) && fsync(move->out) == 0;
}

bool move_publish(const node_t *node, record_t *record, move_t *move)
{
    struct stat made, named;
    path_t draft = draft_path(record->path.s, record->id);
    if (fstat(move->out, &made) != 0)
        return false;
    record->stamps[move->from] = stamp_of(&move->before);
    if (move->to != SLOW)
        record->stamps[move->to] = stamp_of(&made);
    record->successor = move->to == SLOW ? made.st_ino : 0;
    if (!record_write(node, record, false))
        return false;
    bool is_ready;
    if (move->to == SLOW) {
        is_ready = lstat(draft.s, &named) == 0 && named.st_ino == made.st_ino;
        errno = EAGAIN;
    } else {
        path_t copy = copy_path(node, move->to, record->id);
        is_ready = rename(path_of("%s.new", copy.s).s, copy.s) == 0 &&
                   symlink(copy.s, draft.s) == 0 && sync_path(node->settings->tiers[move->to].path);
    }
    slot_of(node, record->id)->moves++;
    if (!is_ready || link_read(node, AT_FDCWD, record->path.s).id != record->id ||
        !move_is_fresh(move) || rename(draft.s, record->path.s) != 0) {
        int error = errno && errno != EINVAL ? errno : EAGAIN;
        record->successor = 0; /* the next file that is made may get that number */
        record_write(node, record, false);
        errno = error;
        return false;
    }
    if (!move_is_fresh(move)) /* a chmod() came just before the rename */
        move_attributes(move);
    return true;
}

void move_confirm(const node_t *node, record_t *record, const move_t *move)
{
    if (move->to != SLOW)
        return;
    record->flags |= DRAINED;
    record->error = 0;
    record_write(node, record, false);
    node->live->drained += (uint64_t)move->before.st_size;
}

bool move_now(const node_t *node, uint64_t id, int to)
{
    record_t record;
    move_t move;
    int from = record_read(node, id, &record) ? record_tier(node, &record) : -1;
    if (from < 0 || from >= to)
        return from >= to;
    ssize_t done = move_begin(node, &record, from, to, &move) ? 1 : -1;
    if (done > 0 && record.flags & PINNED && !is_unused(move.in, F_RDLCK))
        done = -1;
    while (done > 0)
        done = move_step(&move, CHUNK);
    bool moved = done == 0 && move_seal(&move) && move_publish(node, &record, &move);
    int error = errno;
    if (moved) {
        sync_path(folder_of(record.path.s).s);
        move_confirm(node, &record, &move);
    }
    move_close(&move);
    if (!moved)
        unlink(draft_path(record.path.s, id).s);
    if (!moved && to != SLOW)
        unlink(path_of("%s.new", copy_path(node, to, id).s).s);
    errno = error;
    return moved;
}
