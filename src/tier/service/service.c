#include "tier/service/service.h"

#include <dlfcn.h>
#include <sys/file.h>
#include <sys/mman.h>

void bypass(int change)
{
    void *found = dlsym(RTLD_DEFAULT, "weir_tier_bypass");
    void (*function)(int);
    memcpy(&function, &found, sizeof function);
    if (found)
        function(change);
}

void node_unmap(node_t *node)
{
    if (node->live)
        munmap(node->live, sizeof *node->live);
    node->live = NULL;
}

bool service_runs(const node_t *node)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(path_of("%s/lock", node->state).s, O_RDONLY | O_CLOEXEC);
    bool runs = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close_quietly(fd);
    return runs;
}

/* These lie in places where anyone may make a name. */
static weir_status_t make_private(const char *path)
{
    struct stat info;
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &info) != 0)
        return fail_errno("cannot make the folder %s", path);
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || info.st_mode & 022)
        return fail(WEIR_DENIED, "%s must be a folder of yours that nobody else may write", path);
    sync_path(path_of("%s/..", path).s); /* or what is flushed in it could go with its name */
    return WEIR_OK;
}

/* After a restart only the links tell what the settings were. */
static weir_status_t check_links(const char *state, const settings_t *settings)
{
    node_t node = {.settings = settings};
    snprintf(node.state, sizeof node.state, "%.*s", ROOT_MAX - 1, state);
    weir_status_t status = WEIR_OK;
    record_t record;
    uint64_t id;
    for (DIR *listing = journal_list(&node); next_id(listing, &id);) {
        if (!record_read(&node, id, &record))
            continue;
        link_t link = link_read(&node, AT_FDCWD, record.path.s);
        if (link.kind && link.id == id && link.tier < 0 && access(record.path.s, F_OK) == 0)
            status = fail(WEIR_BUSY,
                          "%s is held by node %s, on a tier that these settings lack; "
                          "serve the old ones until it has drained",
                          record.path.s, link.node);
    }
    return status;
}

static weir_status_t make_live(const char *state, const settings_t *settings)
{
    path_t path = node_live_path(state), draft = path_of("%s/live.new", state);
    if (access(path.s, F_OK) == 0)
        return WEIR_OK;
    TRY(check_links(state, settings));
    DIR *listing = opendir(state);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (strncmp(entry->d_name, "live-", 5) == 0 && strlen(entry->d_name) == 41)
            unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    uint64_t first;
    TRY(io_random(&first, sizeof first));
    int fd = open(draft.s, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    live_t *live = MAP_FAILED;
    if (fd >= 0 && (errno = posix_fallocate(fd, 0, sizeof *live)) == 0)
        live = mmap(NULL, sizeof *live, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close_quietly(fd);
    if (live == MAP_FAILED)
        return fail_errno("cannot make %s", draft.s);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
    for (int i = 0; i <= SLOTS; i++)
        pthread_mutex_init(&live->slots[i].mutex, &kind);
    memcpy(live->magic, LIVE_MAGIC, sizeof live->magic);
    live->settings = *settings;
    live->next_id = first / 2 + 1;
    munmap(live, sizeof *live);
    return rename(draft.s, path.s) == 0 ? WEIR_OK : fail_errno("cannot make %s", path.s);
}

static weir_status_t adopt_settings(node_t *node, const settings_t *settings)
{
    const settings_t *old = node->settings;
    bool differs = settings->tier_count < old->tier_count;
    for (int i = 0; i < old->tier_count; i++)
        differs |= strcmp(old->tiers[i].path, settings->tiers[i].path) != 0;
    uint64_t id;
    bool holds = false;
    record_t record;
    for (DIR *listing = differs ? journal_list(node) : NULL; next_id(listing, &id);)
        holds |= record_read(node, id, &record) && !(record.flags & (DRAINED | REMOVED));
    if (holds)
        return fail(WEIR_BUSY, "the node's name or its tiers have changed while they hold files; "
                               "run `weir tier flush` first");
    node->live->settings = *settings;
    return WEIR_OK;
}

/* Whoever may write in a managed folder may ask for its files. Closes `parent`. */
static int open_shared(int parent, const char *name)
{
    struct stat info;
    bool is_new = parent >= 0 && mkdirat(parent, name, 0700) == 0;
    int fd = parent < 0 || (!is_new && errno != EEXIST)
                 ? -1
                 : openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && is_new && fstat(parent, &info) == 0)
        fchmod(fd, (info.st_mode & 07777) | S_IRWXU);
    close_quietly(parent);
    return fd;
}

int open_mailbox(const node_t *node, int folder)
{
    int top = open(node->settings->folders[folder].real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return open_shared(open_shared(top, OWN_PREFIX), node->settings->node);
}

/* Two services with one tier would each take the other's copies for lost ones of its own. */
static weir_status_t lock_tier(service_t *service, int tier)
{
    const char *path = service->node.settings->tiers[tier].path;
    int fd = service->tier_locks[tier] = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EAGAIN)
        return fail(WEIR_BUSY,
                    "a service with another state folder is using %s; give each its own `node`",
                    path);
    return WEIR_OK;
}

static weir_status_t make_folders(service_t *service)
{
    const node_t *node = &service->node;
    const settings_t *settings = node->settings;
    if (node_folder(node, node->state))
        return fail(WEIR_INVALID, "the state folder %s is in a managed folder", node->state);
    for (const char *const *name = (const char *const[]){"journal", "reads", "calls", NULL}; *name;
         name++)
        TRY(make_private(path_of("%s/%s", node->state, *name).s));
    for (int i = 0; i < settings->tier_count; i++) {
        const char *path = settings->tiers[i].path;
        TRY(make_private(path));
        TRY(lock_tier(service, i));
        TRY(make_private(path_of("%s/cache", path).s));
        int fd = open(path_of("%s/probe", path).s, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        bool has_leases = fd >= 0 && is_unused(fd, F_RDLCK);
        close_quietly(fd);
        if (!has_leases)
            return fail_errno("%s cannot be a tier, which needs a local file system with leases",
                              path);
    }
    for (int i = 0; i < settings->folder_count; i++) {
        int box = open_mailbox(node, i);
        if (box < 0)
            return fail_errno("cannot make a folder in %s/" OWN_PREFIX, settings->folders[i].real);
        close(box);
    }
    return WEIR_OK;
}

static weir_status_t start(service_t *service, const char *file, const char *state)
{
    settings_t settings;
    TRY(file ? settings_read(file, &settings) : WEIR_OK);
    TRY(make_private(state));
    service->lock = open(path_of("%s/lock", state).s, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (service->lock < 0)
        return fail_errno("cannot open %s/lock", state);
    if (fcntl(service->lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return fail(WEIR_BUSY, "a service, or a flush, is running in %s already", state);
    TRY(file ? make_live(state, &settings) : WEIR_OK);
    if (!node_map(&service->node, state))
        return fail_errno("cannot use %s", node_live_path(state).s);
    TRY(file ? adopt_settings(&service->node, &settings) : WEIR_OK);
    TRY(make_folders(service));
    TRY(scan_recover(service));
    weir_status_t status = share_open(service);
    return file ? status : WEIR_OK;
}

weir_status_t service_open(service_t **service, const char *file, const char *state)
{
    *service = calloc(1, sizeof **service);
    if (!*service)
        return fail_memory();
    (*service)->lock = -1;
    for (int i = 0; i < TIERS_MAX; i++)
        (*service)->tier_locks[i] = -1;
    bypass(1);
    weir_status_t status = start(*service, file, node_state(state).s);
    bypass(-1);
    if (status != WEIR_OK) {
        weir_tier_close(*service);
        *service = NULL;
    }
    return status;
}

weir_status_t weir_tier_open(weir_tier_service_t **service, const char *file, const char *state)
{
    *service = NULL;
    return file ? service_open(service, file, state)
                : fail(WEIR_INVALID, "the service needs a configuration file");
}

void weir_tier_serve(weir_tier_service_t *service, double seconds)
{
    bypass(1);
    double end = clock_deadline(seconds);
    do {
        double now = tier_now();
        if (now >= service->scan_due) {
            scan_journal(service);
            service->scan_due = now + MAX(0.05, 10 * (tier_now() - now));
        }
        if (service->holds && now >= service->mail_due) {
            service->mail_due = now + (service->overlay ? 2 : 0.2);
            scan_mail(service);
        }
        double due = MIN(service->scan_due, end), next = drain_step(service);
        share_serve(service, cache_step(service) ? 0 : MIN(due, next));
    } while (tier_now() < end);
    bypass(-1);
}

void weir_tier_close(weir_tier_service_t *service)
{
    if (!service)
        return;
    bypass(1);
    drain_stop(service);
    if (service->fetching)
        move_close(&service->fetch);
    share_close(service);
    node_unmap(&service->node);
    for (int i = 0; i < TIERS_MAX; i++)
        close_quietly(service->tier_locks[i]);
    close_quietly(service->lock);
    free(service->queue.items);
    free(service);
    bypass(-1);
}
