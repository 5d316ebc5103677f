#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/copy.h"
#include "base/path.h"
#include "base/status.h"

weir_status_t io_write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (wrote < 0 && errno != EINTR)
            return fail_errno("cannot write to '%s'", path);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return WEIR_OK;
}

/* Reads part of a long stretch to where the kernel copies quickly, and moves it into its place
 * while it is in the cache. */
static ssize_t read_clear(int fd, char *data, size_t size, uint64_t offset)
{
    enum { SHORTEST = 16 << 10, LONGEST = 256 << 10 };
    if (size < SHORTEST || !copy_is_slow((uintptr_t)data, offset, size))
        return pread(fd, data, size, (off_t)offset);
    size -= COPY_CLEARANCE;
    ssize_t got = pread(fd, data + COPY_CLEARANCE, size < LONGEST ? size : LONGEST, (off_t)offset);
    if (got > 0)
        memmove(data, data + COPY_CLEARANCE, (size_t)got);
    return got;
}

weir_status_t io_read_at(int fd, void *data, size_t size, uint64_t offset, const char *path)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read_clear(fd, (char *)data + done, size - done, offset + done);
        if (got < 0 && errno != EINTR)
            return fail_errno("cannot read '%s'", path);
        if (got == 0)
            return fail(WEIR_CORRUPT, "'%s' is cut short: it should reach byte %" PRIu64, path,
                        offset + size);
        done += got > 0 ? (size_t)got : 0;
    }
    return WEIR_OK;
}

weir_status_t io_write_back(int fd, const char *path)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0 ? WEIR_OK : fail_errno("cannot write to '%s'", path);
}

int io_create_in_folder(const char *path, int flags)
{
    enum { MOST_TRIES = 100 };
    path_t copy = path_of("%s", path);
    const char *folder = dirname(copy.s);
    for (int tries = 0;; tries++) {
        int fd = open(path, flags | O_CREAT | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != ENOENT || tries == MOST_TRIES)
            return fd;
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return -1;
    }
}

char *io_absolute_path(const char *path)
{
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *whole;
    if (asprintf(&whole, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
        whole = NULL;
    free(folder);
    return whole;
}

weir_status_t io_random(void *data, size_t size)
{
    return getentropy(data, size) == 0 ? WEIR_OK : fail_errno("cannot get random bytes");
}

weir_status_t thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                           void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0) {
        errno = code;
        return fail_errno("cannot start the thread '%s'", name);
    }
    pthread_setname_np(*thread, name);
    return WEIR_OK;
}
