/* Opening and closing. */
#include "dir/dir.h"

#include <stdlib.h>
#include <string.h>

#define LEASE_SHORTEST 0.1
#define LEASE_LONGEST 86400.0

static void mount_free(mount_t *mount)
{
    keeper_close(&mount->keeper);
    cache_free(mount);
    free(mount);
}

static weir_status_t mount_add(weir_dir_t *dir, const char *location,
                               const weir_dir_options_t *options, mount_t **added)
{
    mount_t *mount = calloc(1, sizeof *mount);
    if (!mount)
        return fail_memory();
    weir_status_t status = keeper_open(&mount->keeper, location, options);
    if (status != WEIR_OK) {
        mount_free(mount);
        return status;
    }
    mount->dir = dir;
    STAILQ_INIT(&mount->stale);
    mount->next = dir->mounts;
    *added = dir->mounts = mount;
    return WEIR_OK;
}

static weir_status_t find_or_add(weir_dir_t *dir, const char *location, mount_t **mount)
{
    if (dir->closing)
        return fail(WEIR_CANCELLED, "the directory is closing");
    for (*mount = dir->mounts; *mount; *mount = (*mount)->next)
        if (strcmp((*mount)->keeper.location, location) == 0)
            return WEIR_OK;
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.timeout = dir->options.timeout;
    options.lease = dir->options.lease;
    return mount_add(dir, location, &options, mount);
}

weir_status_t dir_mount(weir_dir_t *dir, const char *location, mount_t **mount)
{
    pthread_mutex_lock(&dir->mutex);
    weir_status_t status = find_or_add(dir, location, mount);
    pthread_mutex_unlock(&dir->mutex);
    return status;
}

static weir_status_t take_options(weir_dir_options_t *options, const weir_dir_options_t *given)
{
    *options = (weir_dir_options_t)WEIR_DIR_OPTIONS_INIT;
    TRY(sized_adopt(options, sizeof *options, given, "WEIR_DIR_OPTIONS_INIT"));
    if (!(options->lease >= LEASE_SHORTEST && options->lease <= LEASE_LONGEST))
        return fail(WEIR_INVALID, "a lease of %g s is not between %g s and a day", options->lease,
                    LEASE_SHORTEST);
    if (options->timeout == 0 || isnan(options->timeout))
        return fail(WEIR_INVALID, "the directory's timeout must be more than 0");
    return WEIR_OK;
}

static weir_status_t dir_start(weir_dir_t *dir, const char *location,
                               const weir_dir_options_t *options)
{
    TRY(take_options(&dir->options, options));
    dir->endpoint = dir->options.endpoint;
    if (!dir->endpoint) {
        weir_endpoint_options_t quiet = quiet_endpoint_options();
        TRY(weir_endpoint_open(&dir->endpoint, &quiet));
    }
    TRY(weir_timer_create(dir->endpoint, dir_deliver, dir, &dir->delivery));
    if (!location)
        location = secure_getenv("WEIR_DIRECTORY");
    if (!location || !location[strspn(location, BLANKS)])
        location = ".weir";
    return mount_add(dir, location, &dir->options, &dir->root);
}

weir_status_t weir_dir_open(weir_dir_t **dir, const char *location,
                            const weir_dir_options_t *options)
{
    *dir = calloc(1, sizeof **dir);
    if (!*dir)
        return fail_memory();
    pthread_mutex_init(&(*dir)->mutex, NULL);
    pthread_cond_init(&(*dir)->changed, NULL);
    STAILQ_INIT(&(*dir)->due);
    weir_status_t status = dir_start(*dir, location, options);
    if (status != WEIR_OK) {
        weir_dir_close(*dir);
        *dir = NULL;
    }
    return status;
}

/* After this no callback runs, and no thread or mount is added. */
static void dir_silence(weir_dir_t *dir)
{
    if (dir->endpoint)
        weir_endpoint_lock(dir->endpoint);
    pthread_mutex_lock(&dir->mutex);
    dir->closing = true;
    pthread_cond_broadcast(&dir->changed);
    pthread_mutex_unlock(&dir->mutex);
    watches_close(dir);
    if (dir->endpoint)
        weir_endpoint_unlock(dir->endpoint);
}

void weir_dir_close(weir_dir_t *dir)
{
    if (!dir)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    dir_silence(dir);
    while (dir->leases)
        weir_dir_leave(dir->leases);
    for (mount_t *mount = dir->mounts; mount; mount = mount->next)
        mount->keeper.table->stop(mount->keeper.self);
    updates_close(dir);
    for (mount_t *mount = dir->mounts; mount; mount = mount->next)
        cache_join_threads(mount);
    weir_timer_free(dir->delivery); /* before the slots that it would deliver */
    while (dir->mounts) {
        mount_t *mount = dir->mounts;
        dir->mounts = mount->next;
        mount_free(mount);
    }
    if (!dir->options.endpoint)
        weir_endpoint_close(dir->endpoint, 0);
    pthread_cond_destroy(&dir->changed);
    pthread_mutex_destroy(&dir->mutex);
    free(dir);
    failure_raise(&earlier);
}

const char *weir_dir_location(const weir_dir_t *dir)
{
    return dir->root->keeper.location;
}

bool weir_dir_hosting(weir_dir_t *dir)
{
    const keeper_t *keeper = &dir->root->keeper;
    return keeper->table->hosting && keeper->table->hosting(keeper->self);
}
