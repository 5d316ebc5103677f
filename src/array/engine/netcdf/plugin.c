#include "plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>

const weir_host_t *host;
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

static const weir_option_t options[] = {
    {"mode", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, mode), "create", "create",
     "a NetCDF file is always written anew"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, sync), "none", "none|commit",
     "when to flush to the device"},
    {"codec", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, deflate), "none",
     "none|zlib", "how to compress arrays"},
    {"unsupported", WEIR_OPTION_CHOICE, WEIR_FOR_READER, offsetof(settings_t, skip_unsupported),
     "refuse", "refuse|skip", "what to do with a variable or attribute that Weir cannot hold"},
    {0},
};

static const weir_engine_t engine = {
    .size = sizeof(weir_engine_t),
    .name = "netcdf",
    .stores = true,
    .options = options,
    .settings_size = sizeof(settings_t),
    .writer = &netcdf_writer,
    .reader = &netcdf_reader,
};

const weir_engine_t *weir_engine_plugin(const weir_host_t *given)
{
    if (given->size < sizeof *given)
        return NULL;
    pthread_mutex_lock(&library);
    if (!host)
        host = given;
    pthread_mutex_unlock(&library);
    return &engine;
}

/* HDF5 prints the errors that libnetcdf provokes on purpose, and libnetcdf turns that off only for
 * the first thread. The function is looked up, since HDF5 is libnetcdf's dependency and not ours.
 */
static void silence_hdf5(void)
{
    static _Thread_local bool silenced;
    int (*set_printer)(int64_t stack, void *printer, void *argument);
    void *address = silenced ? NULL : dlsym(RTLD_DEFAULT, "H5Eset_auto2");
    memcpy((void *)&set_printer, (const void *)&address, sizeof address);
    if (set_printer)
        set_printer(0, NULL, NULL);
    silenced = true;
}

void library_enter(void)
{
    pthread_mutex_lock(&library);
    silence_hdf5();
}

weir_status_t library_leave(weir_status_t status)
{
    pthread_mutex_unlock(&library);
    return status;
}

static weir_status_t status_for(int code)
{
    switch (code) {
    case ENOENT:
        return WEIR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return WEIR_FULL;
    case ENOMEM:
    case NC_ENOMEM:
        return WEIR_NO_MEMORY;
    case EACCES:
    case EPERM:
    case EROFS:
        return WEIR_DENIED;
    case NC_ENOFILTER:
    case NC_ENOTBUILT:
        return WEIR_UNSUPPORTED;
    default:
        return WEIR_IO;
    }
}

weir_status_t failure_of(int code, const char *action, const char *name)
{
    return fail(status_for(code), "%s '%.300s': %s", action, name, nc_strerror(code));
}

descriptor_path_t descriptor_path(int fd)
{
    descriptor_path_t path;
    snprintf(path.s, sizeof path.s, "/proc/self/fd/%d", fd);
    return path;
}

bool is_being_written(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

void *list_add(void *items, size_t *count, size_t item_size)
{
    void **list;
    memcpy((void *)&list, items, sizeof list);
    /* The capacity is the next power of two. */
    if ((*count & (*count - 1)) == 0) {
        list = (void **)reallocarray((void *)list, MAX(2 * *count, 1), sizeof *list);
        if (!list)
            return NULL;
        memcpy(items, (const void *)&list, sizeof list);
    }
    list[*count] = calloc(1, item_size);
    return list[*count] ? list[(*count)++] : NULL;
}

void list_cut(void *items, size_t *count, size_t keep)
{
    char ***list = (char ***)items;
    while (*count > keep) {
        char **item = list[--*count];
        free(*item);
        free((void *)item);
    }
}

void leave_alone(void *item)
{
    (void)item;
}

int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
