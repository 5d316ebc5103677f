/* Takes a file to a slower tier: a draft is filled and flushed, and one rename puts it in place.
 * The old copy stays for the service to remove, so a kill at any point loses nothing. */
#include <signal.h>
#include <sys/ioctl.h>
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
    size_t size = MIN(most, (size_t)(move->before.st_size - start));
    /* Not malloc(), since this may run in a signal handler. */
    char *data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (data == MAP_FAILED)
        return -1;
    errno = EAGAIN; /* if it has shrunk */
    ssize_t done = pread(move->in, data, size, start);
    done = done > 0 ? pwrite(move->out, data, (size_t)done, start) : -1;
    munmap(data, size);
    if (done <= 0)
        return -1;
    sync_file_range(move->out, start, done, SYNC_FILE_RANGE_WRITE);
    move->offset = start + done;
    return done;
}

bool move_attributes(const move_t *move)
{
    struct stat info;
    char names[1024], value[4096];
    if (fstat(move->in, &info) != 0)
        return false;
    /* Where the program chose no group, that which the folder gives stands. */
    if (fchown(move->out, info.st_uid, info.st_gid == getegid() ? (gid_t)-1 : info.st_gid) != 0 &&
        errno != EPERM)
        return false;
    ssize_t end = flistxattr(move->in, names, sizeof names);
    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(move->in, names + at, value, sizeof value);
        if (size >= 0 && strncmp(names + at, "security.", 9) != 0)
            fsetxattr(move->out, names + at, value, (size_t)size, 0);
    }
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
    struct {
        uint32_t magic, pattern;
        uint64_t object[2];
        uint32_t stripe_size;
        uint16_t stripe_count, first_target;
    } layout = {0x0BD10BD0,
                1,
                {0},
                (uint32_t)settings->stripe_size,
                (uint16_t)MIN(settings->stripe_count, 1 + ((uint64_t)size >> 30)),
                UINT16_MAX};
    int fd = open(path, flags | O_NOCTTY | O_ASYNC, 0600);
    if (fd < 0 || ioctl(fd, _IOW('f', 154, long), &layout) == 0)
        return fd;
    close(fd);
    return open(path, O_WRONLY | O_CLOEXEC);
}

bool move_begin(const node_t *node, const record_t *record, int from, int to, move_t *move)
{
    *move = (move_t){.out = -1, .from = from, .to = to};
    move->in = open(copy_path(node, from, record->id).s, O_RDONLY | O_CLOEXEC);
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

bool move_publish(const node_t *node, record_t *record, move_t *move)
{
    struct stat made, named;
    path_t draft = draft_path(record->path.s, record->id);
    if (!move_attributes(move) || fsync(move->out) != 0 || fstat(move->out, &made) != 0)
        return false;
    record->stamps[move->from] = stamp_of(&move->before);
    if (move->to == SLOW) {
        errno = EAGAIN;
        if (lstat(draft.s, &named) != 0 || named.st_ino != made.st_ino)
            return false;
        record->successor = made.st_ino;
    } else {
        path_t copy = copy_path(node, move->to, record->id);
        record->stamps[move->to] = stamp_of(&made);
        if (rename(path_of("%s.new", copy.s).s, copy.s) != 0 || symlink(copy.s, draft.s) != 0 ||
            !sync_path(node->settings->tiers[move->to].path))
            return false;
    }
    if (!record_write(node, record, false))
        return false;
    slot_of(node, record->id)->moves++;
    link_t link = link_read(node, AT_FDCWD, record->path.s);
    if (!move_is_fresh(move) || link.id != record->id || rename(draft.s, record->path.s) != 0)
        return false;
    if (!move_is_fresh(move)) /* a chmod() came just before the rename */
        move_attributes(move);
    const char *path = record->path.s;
    sync_path(path_of("%.*s", (int)(last_name(path) - path), path).s);
    if (move->to == SLOW) {
        record->flags |= DRAINED;
        record->error = 0;
        record_write(node, record, false);
        node->live->drained += (uint64_t)made.st_size;
    }
    return true;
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
    bool moved = done == 0 && move_publish(node, &record, &move);
    int error = errno;
    move_close(&move);
    if (!moved)
        unlink(draft_path(record.path.s, id).s);
    if (!moved && to != SLOW)
        unlink(path_of("%s.new", copy_path(node, to, id).s).s);
    errno = error;
    return moved;
}
