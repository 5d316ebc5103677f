/* The client's cache of names: those found absent, and the last listing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim.h"

enum { MOST_ABSENT = 16, MOST_LISTED = 256 };

typedef struct path {
    bool shared;
    char s[2 * PATH_MAX];
} path_t;

static struct {
    char *path;
    double time;
} absent[MOST_ABSENT];
static unsigned absent_count;

static struct {
    ino_t folder;
    double time;
    size_t count;
    struct dirent entries[MOST_LISTED];
    DIR *reader; /* the stream that is being served from these entries */
    size_t position;
} listing;

void names_forget(void)
{
    for (int i = 0; i < MOST_ABSENT; i++)
        absent[i].time = -SHIM_DELAY;
    listing.folder = 0;
}

static void resolve(int folder, const char *name, path_t *path)
{
    char link[64];
    ssize_t length = 0;
    if (name[0] != '/') {
        snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d",
                 folder);
        length = readlink(link, path->s, PATH_MAX - 1);
        length = length < 0 ? 0 : length;
        path->s[length++] = '/';
    }
    snprintf(path->s + length, PATH_MAX, "%s", name);
    path->shared = strstr(path->s, "/weir-test-");
}

static bool seems_absent(const path_t *path)
{
    bool found = false;
    shim_lock();
    for (int i = 0; path->shared && i < MOST_ABSENT; i++)
        found |= absent[i].path && shim_now() - absent[i].time < SHIM_DELAY &&
                 strcmp(absent[i].path, path->s) == 0;
    shim_unlock();
    if (found)
        errno = ENOENT;
    return found;
}

static int looked_up(const path_t *path, int result)
{
    if (result >= 0 || errno != ENOENT || !path->shared)
        return result;
    shim_lock();
    unsigned slot = absent_count++ % MOST_ABSENT;
    free(absent[slot].path);
    absent[slot].path = strdup(path->s);
    absent[slot].time = shim_now();
    shim_unlock();
    return result;
}

static int changed(int result)
{
    shim_lock();
    names_forget();
    shim_unlock();
    return result;
}

static int open_in(int folder, const char *name, int flags, va_list arguments)
{
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    if (getenv("SHIM_OTHER_NODE") && strcmp(name, "/proc/sys/kernel/random/boot_id") == 0)
        name = "/proc/sys/kernel/random/uuid";
    path_t path;
    resolve(folder, name, &path);
    if (!creates && seems_absent(&path))
        return -1;
    int fd = REAL(openat)(folder, name, flags, mode);
    if (fd >= 0) {
        shim_lock();
        contents_opened(fd, path.shared);
        shim_unlock();
    }
    return creates ? changed(fd) : looked_up(&path, fd);
}

EXPORT int open(const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_in(AT_FDCWD, name, flags, arguments);
    va_end(arguments);
    return fd;
}

EXPORT int openat(int folder, const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_in(folder, name, flags, arguments);
    va_end(arguments);
    return fd;
}

EXPORT int fstatat(int folder, const char *name, struct stat *info, int flags)
{
    path_t path;
    resolve(folder, name, &path);
    return seems_absent(&path) ? -1 : looked_up(&path, REAL(fstatat)(folder, name, info, flags));
}

EXPORT int faccessat(int folder, const char *name, int mode, int flags)
{
    path_t path;
    resolve(folder, name, &path);
    return seems_absent(&path) ? -1 : looked_up(&path, REAL(faccessat)(folder, name, mode, flags));
}

EXPORT int stat(const char *name, struct stat *info)
{
    return fstatat(AT_FDCWD, name, info, 0);
}

EXPORT int access(const char *name, int mode)
{
    return faccessat(AT_FDCWD, name, mode, 0);
}

EXPORT int mkdir(const char *name, mode_t mode)
{
    return changed(REAL(mkdir)(name, mode));
}

EXPORT int unlinkat(int folder, const char *name, int flags)
{
    return changed(REAL(unlinkat)(folder, name, flags));
}

EXPORT int unlink(const char *name)
{
    return changed(REAL(unlink)(name));
}

EXPORT int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return changed(REAL(renameat)(from_folder, from, to_folder, to));
}

EXPORT int rename(const char *from, const char *to)
{
    return changed(REAL(rename)(from, to));
}

EXPORT int link(const char *from, const char *to)
{
    return changed(REAL(link)(from, to));
}

/* Leaves a folder with too many entries to be listed as it is. */
static void serve_from_cache(DIR *stream, ino_t folder)
{
    if (listing.folder != folder || shim_now() - listing.time > SHIM_DELAY) {
        listing.folder = 0;
        listing.count = 0;
        for (const struct dirent *entry; (entry = REAL(readdir)(stream));) {
            if (listing.count == MOST_LISTED) {
                rewinddir(stream);
                return;
            }
            memcpy(&listing.entries[listing.count++], entry, entry->d_reclen);
        }
        listing.folder = folder;
        listing.time = shim_now();
    }
    listing.reader = stream;
    listing.position = 0;
}

static DIR *opened(DIR *stream)
{
    path_t path = {0};
    struct stat info;
    if (stream)
        resolve(dirfd(stream), ".", &path);
    if (!path.shared || REAL(fstat)(dirfd(stream), &info) != 0)
        return stream;
    shim_lock();
    if (!listing.reader)
        serve_from_cache(stream, info.st_ino);
    shim_unlock();
    return stream;
}

EXPORT DIR *opendir(const char *name)
{
    return opened(REAL(opendir)(name));
}

EXPORT DIR *fdopendir(int fd)
{
    return opened(REAL(fdopendir)(fd));
}

EXPORT struct dirent *readdir(DIR *stream)
{
    shim_lock();
    bool cached = stream == listing.reader;
    struct dirent *entry =
        cached && listing.position < listing.count ? &listing.entries[listing.position++] : NULL;
    shim_unlock();
    return cached ? entry : REAL(readdir)(stream);
}

EXPORT int closedir(DIR *stream)
{
    shim_lock();
    if (stream == listing.reader)
        listing.reader = NULL;
    shim_unlock();
    return REAL(closedir)(stream);
}
