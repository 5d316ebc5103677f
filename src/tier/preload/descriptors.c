/* Calls on descriptors, and those that hand descriptors to another process. */
#include <aio.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "tier/preload/preload.h"

void *look_up(void *_Atomic *next, const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    *next = found;
    return found;
}

__attribute__((constructor)) static void start(void)
{
    int error = errno;
    client_start();
    errno = error;
}

/* For libweir-tier, which must see links as they are, should it be in the same process. */
WRAP(void, weir_tier_bypass, int change)
{
    client_depth += change;
}

#define LIST(...) __VA_ARGS__

/* A call that stands between client_enter() and client_leave(), and may add `bytes` to a file. */
#define GUARD(...) GUARD_OR(true, __VA_ARGS__)
/* One that changes attributes, which a descriptor for reading may do as well. */
#define CHANGE(...) GUARD_OR(!is_active() || client_return(fd), __VA_ARGS__, 0)
#define GUARD_OR(ready, type, name, parameters, arguments, bytes)                                  \
    WRAP(type, name, LIST parameters)                                                              \
    {                                                                                              \
        if (!is_held(fd))                                                                          \
            return (ready) ? NEXT(name)(LIST arguments) : -1;                                      \
        for (;;) {                                                                                 \
            if (!client_enter(fd, bytes))                                                          \
                return -1;                                                                         \
            type result = NEXT(name)(LIST arguments);                                              \
            if (!client_leave(fd, result < 0))                                                     \
                return result;                                                                     \
        }                                                                                          \
    }

/* A call before which `step` is taken. */
#define AFTER(step, type, name, parameters, arguments)                                             \
    WRAP(type, name, LIST parameters)                                                              \
    {                                                                                              \
        if (is_active())                                                                           \
            (void)(step);                                                                          \
        return NEXT(name)(LIST arguments);                                                         \
    }

static uint64_t total(const struct iovec *parts, int count)
{
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    return bytes;
}

/* Callers ask for far more than there is, and expect to get less. */
static size_t some(int in, int out, size_t size)
{
    follows(in);
    return client_kind(out) == HELD ? MIN(size, CHUNK) : size;
}

static void release_requests(struct aiocb *const *list, int count)
{
    for (int i = 0; i < count; i++)
        if (list[i] && is_held(list[i]->aio_fildes))
            client_release(list[i]->aio_fildes);
}

static void before_mode(int fd, mode_t mode)
{
    /* Its owner could not open such a file again, to drain or follow it. */
    if (is_held(fd) && (mode & 0600) == 0600)
        follows(fd);
    else if (client_kind(fd) != PLAIN)
        client_release(fd);
    else if (!(mode & S_IWUSR))
        WITHIN((client_before_mode(fd, "", mode), 0));
}

typedef const struct iovec *parts_t;
typedef char *const *words_t;

// clang-format off
GUARD(ssize_t, read, (int fd, void *p, size_t n), (fd, p, n), 0)
GUARD(ssize_t, __read_chk, (int fd, void *p, size_t n, size_t m), (fd, p, n, m), 0)
GUARD(ssize_t, pread, (int fd, void *p, size_t n, off_t o), (fd, p, n, o), 0)
GUARD(ssize_t, __pread_chk, (int fd, void *p, size_t n, off_t o, size_t m), (fd, p, n, o, m), 0)
GUARD(ssize_t, readv, (int fd, parts_t v, int n), (fd, v, n), 0)
GUARD(ssize_t, preadv, (int fd, parts_t v, int n, off_t o), (fd, v, n, o), 0)
GUARD(ssize_t, preadv2, (int fd, parts_t v, int n, off_t o, int f), (fd, v, n, o, f), 0)
GUARD(ssize_t, writev, (int fd, parts_t v, int n), (fd, v, n), total(v, n))
GUARD(ssize_t, pwritev, (int fd, parts_t v, int n, off_t o), (fd, v, n, o), total(v, n))
GUARD(ssize_t, pwritev2, (int fd, parts_t v, int n, off_t o, int f), (fd, v, n, o, f), total(v, n))
GUARD(ssize_t, sendfile, (int fd, int in, off_t *o, size_t n), (fd, in, o, some(in, fd, n)), some(in, fd, n))
GUARD(ssize_t, copy_file_range, (int in, off_t *i, int fd, off_t *o, size_t n, unsigned f),
      (in, i, fd, o, some(in, fd, n), f), some(in, fd, n))
GUARD(off_t, lseek, (int fd, off_t o, int whence), (fd, o, whence), 0)
GUARD(int, ftruncate, (int fd, off_t n), (fd, n), 0)
GUARD(int, fallocate, (int fd, int mode, off_t o, off_t n), (fd, mode, o, n), (uint64_t)n)
CHANGE(int, fchown, (int fd, uid_t user, gid_t group), (fd, user, group))
CHANGE(int, futimens, (int fd, const void *times), (fd, times))
CHANGE(int, futimes, (int fd, const void *times), (fd, times))
CHANGE(int, fsetxattr, (int fd, const char *k, const void *p, size_t n, int f), (fd, k, p, n, f))
CHANGE(int, fremovexattr, (int fd, const char *k), (fd, k))

AFTER(before_mode(fd, mode), int, fchmod, (int fd, mode_t mode), (fd, mode))
AFTER(client_original(fd) && client_return(fd), ssize_t, flistxattr, (int fd, char *p, size_t n), (fd, p, n))
AFTER(client_original(fd) && client_return(fd), ssize_t, fgetxattr,
      (int fd, const char *k, void *p, size_t n), (fd, k, p, n))
AFTER(f & MAP_ANONYMOUS || (f & MAP_SHARED && is_held(fd) ? client_release(fd) : follows(fd)), void *, mmap,
      (void *p, size_t n, int access, int f, int fd, off_t o), (p, n, access, f, fd, o))
AFTER(follows(in) + client_release(fd), ssize_t, splice,
      (int in, off_t *i, int fd, off_t *o, size_t n, unsigned f), (in, i, fd, o, n, f))
AFTER(client_release(fd), int, lockf, (int fd, int command, off_t n), (fd, command, n))
AFTER(is_held(r->aio_fildes) && client_release(r->aio_fildes), int, aio_read, (struct aiocb *r), (r))
AFTER(client_release(r->aio_fildes), int, aio_write, (struct aiocb *r), (r))
AFTER(release_requests(r, n), int, lio_listio, (int m, struct aiocb *const *r, int n, void *e), (m, r, n, e))
AFTER(client_forget(fd), int, close, (int fd), (fd))

/* vfork() must not return through a frame of ours, so this file is built to make tail calls. */
AFTER(client_release_all(0), pid_t, vfork, (void), ())
AFTER(client_release_all(0), int, system, (const char *line), (line))
AFTER(client_release_all(0), FILE *, popen, (const char *line, const char *mode), (line, mode))
AFTER(client_release_all(0), int, execv, (const char *p, words_t a), (p, a))
AFTER(client_release_all(0), int, execvp, (const char *p, words_t a), (p, a))
AFTER(client_release_all(0), int, execve, (const char *p, words_t a, words_t e), (p, a, e))
AFTER(client_release_all(0), int, execvpe, (const char *p, words_t a, words_t e), (p, a, e))
AFTER(client_release_all(0), int, fexecve, (int fd, words_t a, words_t e), (fd, a, e))
AFTER(client_release_all(0), int, posix_spawn,
      (pid_t *i, const char *p, void *f, void *t, words_t a, words_t e), (i, p, f, t, a, e))
AFTER(client_release_all(0), int, posix_spawnp,
      (pid_t *i, const char *p, void *f, void *t, words_t a, words_t e), (i, p, f, t, a, e))
// clang-format on

WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
    return is_held(fd) ? client_write(fd, data, size, NULL) : NEXT(write)(fd, data, size);
}

WRAP(ssize_t, pwrite, int fd, const void *data, size_t size, off_t at)
{
    return is_held(fd) ? client_write(fd, data, size, &at) : NEXT(pwrite)(fd, data, size, at);
}

WRAP(int, posix_fallocate, int fd, off_t offset, off_t size)
{
    if (is_held(fd) && wrap_fallocate(fd, 0, offset, size) == 0)
        return 0;
    return client_release(fd) ? NEXT(posix_fallocate)(fd, offset, size) : errno;
}

WRAP(int, fsync, int fd)
{
    return is_active() && client_sync(fd) != 0 ? -1 : NEXT(fsync)(fd);
}

WRAP(int, fdatasync, int fd)
{
    return is_active() && client_sync(fd) != 0 ? -1 : NEXT(fdatasync)(fd);
}

WRAP(int, flock, int fd, int operation)
{
    if (!is_active() || client_kind(fd) == PLAIN)
        return NEXT(flock)(fd, operation);
    /* First on the copy, where another may hold it. */
    if (!follows(fd) || NEXT(flock)(fd, operation) != 0)
        return -1;
    /* HDF5 takes a lock on every file. One that waits, or a reader's that excludes, is there to
     * share the file. */
    if (!(operation & LOCK_UN) && (!(operation & LOCK_NB) || (operation & LOCK_EX && !is_held(fd))))
        client_release(fd);
    if (!follows(fd) || NEXT(flock)(fd, operation) != 0)
        return -1;
    client_note_lock(fd, operation);
    return 0;
}

static int duplicated(int fd, int twin)
{
    if (twin >= 0 && twin != fd && is_active())
        client_duplicate(fd, twin);
    return twin;
}

WRAP(int, dup, int fd)
{
    return duplicated(fd, NEXT(dup)(fd));
}

WRAP(int, dup2, int fd, int twin)
{
    return duplicated(fd, NEXT(dup2)(fd, twin));
}

WRAP(int, dup3, int fd, int twin, int flags)
{
    return duplicated(fd, NEXT(dup3)(fd, twin, flags));
}

WRAP(int, fcntl, int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (is_active() && (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                        command == F_OFD_SETLKW))
        client_release(fd);
    int result = NEXT(fcntl)(fd, command, argument);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? duplicated(fd, result) : result;
}

// clang-format off
ALIAS(pread, pread64) ALIAS(__pread_chk, __pread64_chk) ALIAS(preadv, preadv64)
ALIAS(preadv2, preadv64v2) ALIAS(pwrite, pwrite64) ALIAS(pwritev, pwritev64)
ALIAS(pwritev2, pwritev64v2) ALIAS(sendfile, sendfile64) ALIAS(lseek, lseek64)
ALIAS(ftruncate, ftruncate64) ALIAS(fallocate, fallocate64) ALIAS(mmap, mmap64)
ALIAS(posix_fallocate, posix_fallocate64) ALIAS(lockf, lockf64) ALIAS(fcntl, fcntl64)
ALIAS(aio_read, aio_read64) ALIAS(aio_write, aio_write64) ALIAS(lio_listio, lio_listio64)
