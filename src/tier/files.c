/* The plugin by which `.weir` files with tier=on use the tiers with no preload. */
#include <dlfcn.h>

#include <weir/engine.h>

#include "tier/core/core.h"

/* Under `weir tier run` the system's own calls lead to the tiers already. */
static bool is_preloaded;

static int open_file(int folder, const char *name, int flags, unsigned mode)
{
    return is_preloaded ? openat(folder, name, flags, mode)
                        : client_open(folder, name, flags, mode);
}

static int64_t write_file(int fd, const void *data, size_t size, int64_t offset)
{
    return client_kind(fd) == HELD ? client_write(fd, data, size, &(off_t){offset})
                                   : pwrite(fd, data, size, offset);
}

static int sync_file(int fd)
{
    return client_kind(fd) == HELD && client_sync(fd) != 0 ? -1 : fdatasync(fd);
}

static int close_file(int fd)
{
    client_forget(fd);
    return close(fd);
}

static int remove_file(int folder, const char *name)
{
    return is_preloaded ? unlinkat(folder, name, 0) : client_unlink(folder, name);
}

static int release_file(int fd)
{
    return client_release(fd) ? 0 : -1;
}

const weir_file_calls_t *weir_tier_plugin(void)
{
    static const weir_file_calls_t calls = {sizeof calls, open_file,   write_file,  sync_file,
                                            close_file,   remove_file, release_file};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (!client.live && dlsym(RTLD_DEFAULT, "weir_tier_bypass"))
        is_preloaded = true;
    bool ready = is_preloaded || client.live || client_start();
    pthread_mutex_unlock(&mutex);
    return ready ? &calls : NULL;
}
