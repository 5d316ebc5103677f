#include <sys/mman.h>
#include <time.h>

#include "tier/core/core.h"

const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

path_t path_resolve(int at, const char *path)
{
    path_t whole = *path == '/' || at == AT_FDCWD ? path_of("%s", path)
                                                  : path_of("/proc/self/fd/%d/%s", at, path);
    for (size_t end = strlen(whole.s); end > 1 && whole.s[end - 1] == '/'; end--)
        whole.s[end - 1] = '\0';
    const char *name = last_name(whole.s);
    path_t real;
    if (!*name || !realpath(path_of("%.*s.", (int)(name - whole.s), whole.s).s, real.s))
        return (path_t){""};
    return path_of("%s/%s", real.s[1] ? real.s : "", name);
}

path_t path_of_descriptor(int fd)
{
    path_t path;
    ssize_t length = readlink(path_of("/proc/self/fd/%d", fd).s, path.s, sizeof path.s - 1);
    path.s[MAX(length, 0)] = '\0';
    return path;
}

void close_quietly(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
}

bool sync_path(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    close_quietly(fd);
    return synced;
}

path_t folder_of(const char *path)
{
    return path_of("%.*s", (int)(last_name(path) - path), path);
}

double tier_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void tier_sleep(double seconds)
{
    if (seconds > 0)
        usleep((useconds_t)(seconds * 1e6));
}

path_t node_state(const char *state)
{
    state = state ? state : getenv("WEIR_TIER_STATE");
    return state && *state ? path_of("%s", state) : path_of("/var/tmp/weir-tier-%u", geteuid());
}

/* Its locks mean nothing after a reboot, so each boot has its own. */
path_t node_live_path(const char *state)
{
    char boot[37] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && read(fd, boot, sizeof boot - 1) > 0;
    close_quietly(fd);
    return known ? path_of("%s/live-%s", state, boot) : (path_t){""};
}

bool node_map(node_t *node, const char *state)
{
    path_t real;
    struct stat info;
    if (!realpath(node_state(state).s, real.s))
        return false;
    int fd = open(node_live_path(real.s).s, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    live_t *live = MAP_FAILED;
    errno = EPROTO;
    if (fstat(fd, &info) == 0 && info.st_uid == geteuid() && info.st_size == sizeof *live &&
        strlen(real.s) < sizeof node->state)
        live = mmap(NULL, sizeof *live, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close_quietly(fd);
    if (live == MAP_FAILED)
        return false;
    if (memcmp(live->magic, LIVE_MAGIC, sizeof live->magic) != 0) {
        munmap(live, sizeof *live);
        return false;
    }
    memcpy(node->state, real.s, strlen(real.s) + 1);
    node->settings = &live->settings;
    node->live = live;
    return true;
}

const char *node_folder(const node_t *node, const char *path)
{
    for (int i = 0; i < node->settings->folder_count; i++)
        if (is_under(path, node->settings->folders[i].real))
            return node->settings->folders[i].real;
    return NULL;
}

slot_t *slot_of(const node_t *node, uint64_t id)
{
    return &node->live->slots[id == FOLDER_MOVES ? SLOTS : id % SLOTS];
}

void slot_lock(const node_t *node, uint64_t id)
{
    slot_t *slot = slot_of(node, id);
    /* A program that writes without a pause would otherwise keep the service out. */
    if (slot->awaited && atomic_exchange(&slot->awaited, false))
        tier_sleep(0.001);
    if (pthread_mutex_lock(&slot->mutex) == EOWNERDEAD)
        pthread_mutex_consistent(&slot->mutex);
}

bool slot_try(const node_t *node, uint64_t id, int seconds)
{
    slot_t *slot = slot_of(node, id);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += seconds;
    slot->awaited = seconds > 0;
    int result = pthread_mutex_timedlock(&slot->mutex, &limit);
    slot->awaited = false;
    return (result == EOWNERDEAD ? pthread_mutex_consistent(&slot->mutex) : result) == 0;
}

void slot_unlock(const node_t *node, uint64_t id)
{
    pthread_mutex_unlock(&slot_of(node, id)->mutex);
}

uint64_t tier_count(const node_t *node, int tier, uint64_t most)
{
    uint64_t used = 0;
    for (int cache = 0; cache < 2; cache++) {
        DIR *listing =
            opendir(path_of("%s%s", node->settings->tiers[tier].path, cache ? "/cache" : "").s);
        struct stat info;
        for (struct dirent *entry; listing && (entry = readdir(listing));) {
            if (fstatat(dirfd(listing), entry->d_name, &info, 0) != 0 || !S_ISREG(info.st_mode))
                continue;
            uint64_t bytes = (uint64_t)info.st_blocks * 512;
            if (!cache || used + bytes <= most || unlinkat(dirfd(listing), entry->d_name, 0) != 0)
                used += bytes;
        }
        if (listing)
            closedir(listing);
    }
    node->live->used[tier] = used;
    return used;
}

bool tier_take(const node_t *node, int tier, uint64_t bytes)
{
    live_t *live = node->live;
    uint64_t capacity = node->settings->tiers[tier].capacity;
    if (bytes > capacity)
        return false;
    /* Rewritten bytes are charged twice, so the sum is only a bound. Counting takes long, and the
     * margin and the pause keep it rare. */
    if (live->used[tier] > capacity - bytes) {
        uint64_t most = (capacity - bytes) / 16 * 15;
        double began = tier_now();
        if (began < live->full_until[tier])
            return false;
        if (tier_count(node, tier, most) > most) {
            live->full_until[tier] = began + 10 * (tier_now() - began);
            return false;
        }
    }
    live->used[tier] += bytes;
    return true;
}

/* Any change to the original gives another name, so a cached file is never out of date. */
path_t cache_path(const node_t *node, int tier, const struct stat *original)
{
    return path_of("%s/cache/%jx-%jx-%jx-%jx.%lx", node->settings->tiers[tier].path,
                   (uintmax_t)original->st_dev, (uintmax_t)original->st_ino,
                   (uintmax_t)stamp_of(original), (uintmax_t)original->st_ctim.tv_sec,
                   original->st_ctim.tv_nsec);
}
