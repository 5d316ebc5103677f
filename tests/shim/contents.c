/* The client's cache of file contents: writes held back, and sizes out of date. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim.h"

enum { MOST_DESCRIPTORS = 1024, MOST_HELD_BYTES = 4 << 20 };

typedef struct held {
    struct held *next;
    off_t offset;
    size_t size;
    char bytes[];
} held_t;

typedef struct cached {
    ino_t inode; /* 0 unless this is a regular file in a scratch folder */
    off_t size;
    double size_time;
    held_t *first, *last;
    size_t held_bytes;
    double held_since;
    int error; /* of a write that was held, for the next flush to report */
} cached_t;

static cached_t files[MOST_DESCRIPTORS];
static int file_limit;

static cached_t *cached(int fd)
{
    return fd >= 0 && fd < file_limit && files[fd].inode ? &files[fd] : NULL;
}

static void expire_sizes(ino_t inode)
{
    for (int fd = 0; fd < file_limit; fd++)
        if (files[fd].inode == inode)
            files[fd].size_time = -SHIM_DELAY;
}

static void end_holding(cached_t *file, bool write_back)
{
    while (file->first) {
        held_t *held = file->first;
        for (size_t done = 0; write_back && !file->error && done < held->size;) {
            ssize_t wrote = REAL(pwrite)((int)(file - files), held->bytes + done, held->size - done,
                                         held->offset + (off_t)done);
            file->error = wrote < 0 ? errno : 0;
            done += (size_t)wrote;
        }
        file->first = held->next;
        free(held);
    }
    file->held_bytes = 0;
}

/* Returns the error of any write to the file that has failed, and forgets it if `reporting`. */
static int write_back(ino_t inode, bool reporting)
{
    int error = 0;
    for (int fd = 0; inode && fd < file_limit; fd++) {
        if (files[fd].inode != inode)
            continue;
        end_holding(&files[fd], true);
        error = error ? error : files[fd].error;
        files[fd].error = reporting ? 0 : files[fd].error;
    }
    return error;
}

/* Works on a duplicate of a descriptor too. Returns 0, or -1 with errno set. */
static int flush(int fd)
{
    struct stat info;
    int code = errno;
    shim_lock();
    int error = file_limit && REAL(fstat)(fd, &info) == 0 && S_ISREG(info.st_mode)
                    ? write_back(info.st_ino, true)
                    : 0;
    shim_unlock();
    errno = error ? error : code;
    return error ? -1 : 0;
}

/* The size that this client believes the file to have, or -1 if that is the true one. */
static off_t believed_size(int fd)
{
    struct stat info;
    shim_lock();
    cached_t *file = cached(fd);
    if (file && (REAL(fstat)(fd, &info) != 0 || info.st_ino != file->inode))
        file = NULL; /* closed behind the shim's back */
    if (file && shim_now() - file->size_time > SHIM_DELAY) {
        write_back(file->inode, false);
        file->size = REAL(fstat)(fd, &info) == 0 ? info.st_size : 0;
        file->size_time = shim_now();
    }
    off_t size = file ? file->size : -1;
    shim_unlock();
    return size;
}

void contents_opened(int fd, bool shared)
{
    struct stat info;
    if (fd >= MOST_DESCRIPTORS)
        return;
    end_holding(&files[fd], false);
    files[fd] = (cached_t){0};
    if (!shared || REAL(fstat)(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return;
    write_back(info.st_ino, false);
    REAL(fstat)(fd, &info);
    files[fd] = (cached_t){.inode = info.st_ino, .size = info.st_size, .size_time = shim_now()};
    file_limit = MAX(file_limit, fd + 1);
}

void contents_after_fork(void)
{
    for (int fd = 0; fd < file_limit; fd++)
        end_holding(&files[fd], false);
}

static bool hold(cached_t *file, const void *data, size_t size, off_t offset)
{
    expire_sizes(file->inode);
    if (file->held_bytes + size > MOST_HELD_BYTES || shim_now() - file->held_since > SHIM_DELAY)
        end_holding(file, true);
    held_t *held = size <= MOST_HELD_BYTES ? malloc(sizeof *held + size) : NULL;
    if (!held)
        return false;
    *held = (held_t){NULL, offset, size};
    memcpy(held->bytes, data, size);
    if (file->first) {
        file->last->next = held;
    } else {
        file->first = held;
        file->held_since = shim_now();
    }
    file->last = held;
    file->held_bytes += size;
    return true;
}

EXPORT ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    shim_lock();
    bool held = cached(fd) && hold(&files[fd], data, size, offset);
    shim_unlock();
    return held ? (ssize_t)size : REAL(pwrite)(fd, data, size, offset);
}

EXPORT ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
    off_t end = believed_size(fd);
    if (end >= 0)
        size = MIN(size, (size_t)MAX(end - offset, 0));
    return REAL(pread)(fd, data, size, offset);
}

EXPORT int fstat(int fd, struct stat *info)
{
    off_t size = believed_size(fd);
    int result = REAL(fstat)(fd, info);
    if (result == 0 && size >= 0)
        info->st_size = size;
    return result;
}

EXPORT int ftruncate(int fd, off_t size)
{
    /* Like NFS, this writes back first. An error is dropped if the bytes are being taken back. */
    struct stat info;
    if (flush(fd) != 0 && (REAL(fstat)(fd, &info) != 0 || info.st_size < size))
        return -1;
    shim_lock();
    if (cached(fd))
        expire_sizes(files[fd].inode);
    shim_unlock();
    return REAL(ftruncate)(fd, size);
}

EXPORT int fsync(int fd)
{
    return flush(fd) == 0 ? REAL(fsync)(fd) : -1;
}

EXPORT int fdatasync(int fd)
{
    return flush(fd) == 0 ? REAL(fdatasync)(fd) : -1;
}

EXPORT int close(int fd)
{
    int flushed = flush(fd);
    shim_lock();
    if (cached(fd))
        contents_opened(fd, false);
    shim_unlock();
    return REAL(close)(fd) == 0 ? flushed : -1;
}
