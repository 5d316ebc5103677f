#include "kit.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#define POLL_SECONDS 0.02

const weir_host_t *host;

const weir_engine_t *kit_start(const weir_host_t *given, const weir_engine_t *engine)
{
    if (given->size < sizeof *given)
        return NULL;
    given->lock();
    if (!host)
        host = given;
    given->unlock();
    return engine;
}

weir_status_t status_of_errno(int code)
{
    switch (code) {
    case ENOENT:
        return WEIR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return WEIR_FULL;
    case ENOMEM:
        return WEIR_NO_MEMORY;
    case EACCES:
    case EPERM:
    case EROFS:
        return WEIR_DENIED;
    default:
        return WEIR_IO;
    }
}

weir_status_t check_errno(int code, const char *action, const char *name)
{
    if (code == 0)
        return WEIR_OK;
    return fail(status_of_errno(code), "%s '%.300s': %s", action, name, strerror(code));
}

weir_status_t cannot_hold(const char *path, bool skip, bool quiet, const char *what,
                          const char *name, const char *reason)
{
    if (!skip)
        return fail(WEIR_UNSUPPORTED,
                    "%s '%s' %s, which Weir cannot hold; add ?unsupported=skip to read the rest",
                    what, name, reason);
    if (!quiet)
        host->warn("%s: skipping %s '%s', which %s", path, what, name, reason);
    return WEIR_OK;
}

weir_status_t print_text(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return WEIR_OK;
    *text = NULL;
    return fail_memory();
}

size_t volume_of(int ndim, const uint64_t *count)
{
    size_t volume = 1;
    for (int d = 0; d < ndim; d++)
        volume = count[d] && volume > SIZE_MAX / count[d] ? SIZE_MAX : volume * count[d];
    return volume;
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

double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

weir_status_t pause_for_step(double since, double timeout)
{
    double pause = timeout < 0 ? POLL_SECONDS : MIN(POLL_SECONDS, since + timeout - seconds_now());
    if (pause <= 0)
        return fail(WEIR_TIMEOUT, "no step yet: %s", host->last_error());
    nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
    return WEIR_OK;
}

weir_status_t damage_once(weir_status_t status, bool *found_damaged)
{
    bool is_again = status == WEIR_CORRUPT && *found_damaged;
    *found_damaged = status == WEIR_CORRUPT;
    return is_again ? WEIR_IO : status;
}

weir_status_t check_step(uint64_t step, uint64_t steps)
{
    if (step < steps)
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND, "there is no step %" PRIu64 ": it has %" PRIu64, step, steps);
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

void *find_named(void *const *tree, const char *name)
{
    void *const *found = (void *const *)tfind((const void *)&name, tree, compare_names);
    return found ? *found : NULL;
}

weir_status_t name_item(void **tree, char **item, const char *name)
{
    if (!item || !(*item = strdup(name)) || !tsearch((void *)item, tree, compare_names))
        return fail_memory();
    return WEIR_OK;
}

weir_status_t parcel_reserve(parcel_t *parcel, size_t capacity)
{
    if (capacity <= parcel->capacity)
        return WEIR_OK;
    capacity = MAX(capacity, parcel->capacity + parcel->capacity / 2);
    unsigned char *data = realloc(parcel->data, capacity);
    if (!data)
        return fail_memory();
    *parcel = (parcel_t){data, parcel->size, capacity};
    return WEIR_OK;
}
