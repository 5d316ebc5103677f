/* A program's descriptors. Each is a real one, to a copy. When the file moves, the next call puts a
 * descriptor of the new place under the same number. */
#include <sys/file.h>
#include <sys/mman.h>

#include "tier/core/core.h"

typedef struct entry {
    uint64_t id, moves;
    uint64_t opening; /* the same for duplicates, which share an offset */
    int tier, lock;
    struct stat info;     /* of the copy */
    struct stat original; /* if it is CACHED */
} entry_t;

node_t client;
_Atomic unsigned char client_kinds[DESCRIPTORS_MAX];
_Thread_local int client_depth __attribute__((tls_model("initial-exec")));

static entry_t entries[DESCRIPTORS_MAX];
static path_t *_Atomic origins; /* of CACHED descriptors. Only the pages in use take memory */
static _Atomic int entry_end;
static _Atomic uint64_t openings;
static _Atomic pid_t owner;
static _Thread_local uint64_t entered __attribute__((tls_model("initial-exec")));

static void before_fork(void)
{
    client_release_all(0);
}

static void after_fork(void)
{
    owner = getpid();
}

bool client_start(void)
{
    client_depth++;
    bool started = node_map(&client, NULL);
    client_depth--;
    owner = getpid();
    return started && pthread_atfork(before_fork, NULL, after_fork) == 0;
}

static void set_kind(int fd, int kind)
{
    for (int end = entry_end; end <= fd && !atomic_compare_exchange_weak(&entry_end, &end, fd + 1);)
        continue;
    client_kinds[fd] = (unsigned char)kind;
}

/* A child of vfork() shares this table, but not the descriptors. stdio writes to the first three
 * with calls that cannot be interposed on; dd is known not to use it. */
static bool can_track(int fd)
{
    return fd < DESCRIPTORS_MAX && getpid() == owner &&
           (fd > 2 || strcmp(program_invocation_short_name, "dd") == 0);
}

bool client_track(int fd, int kind, uint64_t id, int tier)
{
    if (!can_track(fd))
        return false;
    entries[fd] = (entry_t){id, slot_of(&client, id)->moves, ++openings, .tier = tier};
    set_kind(fd, kind);
    return fstat(fd, &entries[fd].info) == 0;
}

void client_track_cached(int fd, const struct stat *original, const char *path)
{
    if (!can_track(fd))
        return;
    if (!origins) {
        const size_t size = DESCRIPTORS_MAX * sizeof *origins;
        path_t *none = NULL, *made = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (made == MAP_FAILED)
            return;
        if (!atomic_compare_exchange_strong(&origins, &none, made))
            munmap(made, size);
    }
    entries[fd] = (entry_t){.opening = ++openings, .original = *original};
    origins[fd] = path_of("%s", path);
    if (fstat(fd, &entries[fd].info) == 0)
        set_kind(fd, CACHED);
}

static bool is_current(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && info.st_ino == entries[fd].info.st_ino &&
           info.st_dev == entries[fd].info.st_dev;
}

const struct stat *client_original(int fd)
{
    if (client_kind(fd) != CACHED)
        return NULL;
    client_depth++;
    bool stands = is_current(fd);
    client_depth--;
    return stands ? &entries[fd].original : NULL;
}

void client_forget(int fd)
{
    if (client_kind(fd) != PLAIN && getpid() == owner)
        client_kinds[fd] = PLAIN;
}

void client_note_lock(int fd, int operation)
{
    entries[fd].lock = operation;
}

void client_duplicate(int fd, int twin)
{
    client_forget(twin);
    int kind = client_kind(fd);
    if (kind == PLAIN || twin >= DESCRIPTORS_MAX || getpid() != owner)
        return;
    entries[twin] = entries[fd];
    if (kind == CACHED)
        origins[twin] = origins[fd];
    set_kind(twin, kind);
    if (kind == HELD && !can_track(twin))
        client_release(twin);
}

static bool replace_twins(int fd, int fresh, int tier)
{
    entry_t entry = entries[fd];
    int kind = client_kinds[fd];
    entry.tier = tier;
    bool replaced = fstat(fresh, &entry.info) == 0 &&
                    lseek(fresh, lseek(fd, 0, SEEK_CUR), SEEK_SET) >= 0 &&
                    (!entry.lock || flock(fresh, entry.lock | LOCK_NB) == 0 || errno != EAGAIN);
    for (int twin = 0; replaced && twin < entry_end; twin++) {
        if (client_kinds[twin] != kind || entries[twin].opening != entry.opening || twin == fresh ||
            !is_current(twin))
            continue;
        replaced = dup3(fresh, twin, fcntl(twin, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0) >= 0;
        if (replaced) {
            entries[twin] = entry;
            client_kinds[twin] = (unsigned char)(tier == SLOW ? PLAIN : kind);
        }
    }
    return replaced;
}

/* Opens the plain file that has this inode, and nothing else that may have taken its name. */
static int open_inode(int at, const char *path, uint64_t inode, int flags)
{
    struct stat info;
    int fd = -1;
    if (fstatat(at, path, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_ino == inode &&
        S_ISREG(info.st_mode) && (fd = openat(at, path, flags | O_NOFOLLOW | O_CLOEXEC)) < 0)
        return -1;
    if (fd >= 0 && fstat(fd, &info) == 0 && info.st_ino == inode)
        return fd;
    close_quietly(fd);
    errno = ESTALE;
    return -1;
}

/* The same, though it has been renamed within its folder, as logs and finished files are. */
static int find_inode(const char *path, uint64_t inode, int flags)
{
    int fd = open_inode(AT_FDCWD, path, inode, flags), error = errno;
    DIR *listing = fd < 0 ? opendir(folder_of(path).s) : NULL;
    for (struct dirent *entry; listing && fd < 0 && (entry = readdir(listing));)
        if (entry->d_ino == inode)
            fd = open_inode(dirfd(listing), entry->d_name, inode, flags);
    if (listing)
        closedir(listing);
    errno = error;
    return fd;
}

/* Under the lock. */
static bool follow(int fd)
{
    entry_t *entry = &entries[fd];
    uint64_t moves = slot_of(&client, entry->id)->moves;
    if (client_kinds[fd] == PLAIN || moves == entry->moves)
        return true;
    record_t record;
    if (link_parse(&client, path_of_descriptor(fd).s).id != entry->id) {
        client_kinds[fd] = PLAIN;
        return true;
    }
    if (!record_read(&client, entry->id, &record))
        return false;
    int tier = record_tier(&client, &record);
    bool may_have_moved = record.successor;
    for (int later = entry->tier + 1; later < TIERS_MAX; later++)
        may_have_moved |= record.stamps[later] != 0;
    if (tier != entry->tier && may_have_moved && !(record.flags & REMOVED)) {
        int flags = fcntl(fd, F_GETFL), fresh = -1;
        errno = ESTALE;
        if (tier == SLOW)
            fresh = find_inode(record.path.s, record.successor, flags);
        else if (tier >= 0)
            fresh = open(copy_path(&client, tier, entry->id).s, flags | O_CLOEXEC);
        bool replaced = fresh >= 0 && replace_twins(fd, fresh, tier);
        close_quietly(fresh);
        if (!replaced)
            return false;
    }
    entry->moves = moves;
    return true;
}

static bool spill(int fd, uint64_t bytes)
{
    struct stat info;
    bytes += fstat(fd, &info) == 0 ? (uint64_t)info.st_blocks * 512 : 0;
    bool moved = false;
    for (int to = entries[fd].tier + 1; !moved && to < client.settings->tier_count; to++)
        moved = tier_take(&client, to, bytes) && move_now(&client, entries[fd].id, to);
    int before = entries[fd].tier;
    moved = (moved || move_now(&client, entries[fd].id, SLOW)) && follow(fd);
    moved = moved && entries[fd].tier != before;
    client.live->spills += moved;
    return moved;
}

bool client_enter(int fd, uint64_t bytes)
{
    int error = errno;
    client_depth++;
    entered = entries[fd].id;
    slot_lock(&client, entered);
    if (!is_current(fd)) /* it was closed by some call that is not interposed on */
        client_kinds[fd] = PLAIN;
    if (!follow(fd)) {
        slot_unlock(&client, entered);
        client_depth--;
        return false;
    }
    /* If the spill fails, the write may still find room on the device. */
    if (bytes && client_kinds[fd] == HELD && !tier_take(&client, entries[fd].tier, bytes))
        spill(fd, bytes);
    errno = error;
    return true;
}

bool client_leave(int fd, bool failed)
{
    int error = errno;
    bool again =
        failed && (error == ENOSPC || error == EDQUOT) && client_kinds[fd] == HELD && spill(fd, 0);
    slot_unlock(&client, entered);
    client_depth--;
    errno = error;
    return again;
}

bool client_return(int fd)
{
    int kind = client_kind(fd), error = errno;
    bool returned = true;
    if (kind == VIEWED) {
        if (!client_enter(fd, 0))
            return false;
        returned = client_kinds[fd] == PLAIN || (move_now(&client, entered, SLOW) && follow(fd));
        client_leave(fd, false);
    } else if (client_original(fd)) {
        client_depth++;
        int fresh = find_inode(origins[fd].s, entries[fd].original.st_ino, fcntl(fd, F_GETFL));
        returned = fresh >= 0 && replace_twins(fd, fresh, SLOW);
        close_quietly(fresh);
        client_depth--;
    }
    errno = returned ? error : errno;
    return returned;
}

bool client_release(int fd)
{
    if (client_kind(fd) != HELD)
        return client_return(fd);
    if (!client_enter(fd, 0))
        return false;
    record_t record;
    bool moved = client_kinds[fd] != HELD || (move_now(&client, entered, SLOW) && follow(fd));
    int error = errno;
    if (!moved && record_read(&client, entered, &record)) {
        record.flags |= PINNED;
        record_write(&client, &record, false);
    }
    errno = error;
    client_leave(fd, false);
    return moved;
}

void client_release_all(uint64_t id)
{
    for (int fd = 0; fd < entry_end; fd++)
        if (client_kinds[fd] == HELD && (!id || entries[fd].id == id))
            client_release(fd);
}

void client_follow_all(void)
{
    for (int fd = 0; fd < entry_end; fd++)
        if (client_kinds[fd] == HELD && client_enter(fd, 0))
            client_leave(fd, false);
}

/* What fsync() needs beyond the call itself. The descriptor may be one that only reads. */
int client_sync(int fd)
{
    client_depth++;
    link_t link = link_parse(&client, path_of_descriptor(fd).s);
    bool synced = true;
    if (link.tier >= 0) {
        record_t record;
        slot_lock(&client, link.id);
        if (!client.settings->sync_stays)
            synced = move_now(&client, link.id, SLOW);
        else if (record_read(&client, link.id, &record))
            synced = record_write(&client, &record, true) &&
                     sync_path(client.settings->tiers[link.tier].path);
        slot_unlock(&client, link.id);
    }
    client_depth--;
    if (synced && client_kind(fd) == CACHED)
        synced = client_return(fd);
    if (synced && client_kind(fd) == HELD)
        synced = client_enter(fd, 0) && !client_leave(fd, false);
    return synced ? 0 : -1;
}

/* A device that fills writes short before it fails, and few programs would try again. */
ssize_t client_write(int fd, const void *data, size_t size, const off_t *offset)
{
    size_t done = 0;
    for (bool again = true; again;) {
        if (!client_enter(fd, size - done))
            return done ? (ssize_t)done : -1;
        const char *rest = (const char *)data + done;
        ssize_t more = offset ? pwrite(fd, rest, size - done, *offset + (off_t)done)
                              : write(fd, rest, size - done);
        done += (size_t)MAX(more, 0);
        again = client_leave(fd, more < 0) || (more > 0 && done < size);
        if (!again && more < 0 && !done)
            return -1;
    }
    return (ssize_t)done;
}
