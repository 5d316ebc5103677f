#include "tier/service/service.h"

#include <dlfcn.h>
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
    return WEIR_OK;
}

static weir_status_t make_live(const char *state, const settings_t *settings)
{
    path_t path = node_live_path(state), draft = path_of("%s/live.new", state);
    if (access(path.s, F_OK) == 0)
        return WEIR_OK;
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

static weir_status_t make_folders(const node_t *node)
{
    const settings_t *settings = node->settings;
    if (node_folder(node, node->state))
        return fail(WEIR_INVALID, "the state folder %s is in a managed folder", node->state);
    for (const char *const *name = (const char *const[]){"journal", "reads", "calls", NULL}; *name;
         name++)
        TRY(make_private(path_of("%s/%s", node->state, *name).s));
    for (int i = 0; i < settings->tier_count; i++) {
        const char *path = settings->tiers[i].path;
        TRY(make_private(path));
        TRY(make_private(path_of("%s/cache", path).s));
        int fd = open(path_of("%s/probe", path).s, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        bool has_leases = fd >= 0 && is_unused(fd, F_RDLCK);
        close_quietly(fd);
        if (!has_leases)
            return fail_errno("%s cannot be a tier, which needs a local file system with leases",
                              path);
    }
    for (int i = 0; i < settings->folder_count; i++) {
        path_t top = path_of("%s/" OWN_PREFIX, settings->folders[i].real);
        mkdir(top.s, 0777);
        if (mkdir(path_of("%s/%s", top.s, settings->node).s, 0777) != 0 && errno != EEXIST)
            return fail_errno("cannot make a folder in %s", top.s);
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
    TRY(make_folders(&service->node));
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
    close_quietly(service->lock);
    free(service->queue.items);
    free(service);
    bypass(-1);
}
