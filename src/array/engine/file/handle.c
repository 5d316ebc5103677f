#include "array/engine/file/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Bytes that lie together in the file. */
typedef struct stretch {
    uint64_t offset, size;
} stretch_t;

/* Where the first of these bytes of the subfile is in the file, and how many follow it there. */
static stretch_t locate(const handle_t *handle, uint64_t offset, uint64_t size)
{
    weave_t weave = handle->part.weave;
    if (!weave.lanes)
        return (stretch_t){offset, size};
    uint64_t stripe = offset / weave.stripe * weave.lanes + handle->part.subfile % weave.lanes;
    uint64_t within = offset % weave.stripe;
    return (stretch_t){stripe * weave.stripe + within, MIN(size, weave.stripe - within)};
}

weir_status_t part_open(int folder, part_t part, int flags, handle_t *handle)
{
    return part_open_with(&plain_calls, folder, part, flags, handle);
}

weir_status_t part_open_with(const weir_file_calls_t *calls, int folder, part_t part, int flags,
                             handle_t *handle)
{
    *handle = (handle_t){.calls = calls, .part = part, .name = part_name(part)};
    handle->fd = calls->openat(folder, handle->name.s, flags | O_CLOEXEC, 0666);
    handle->open = handle->fd >= 0;
    if (handle->open)
        return WEIR_OK;
    if (errno == EEXIST)
        return fail(WEIR_BUSY, "another writer has made '%s'", handle->name.s);
    if (errno == ESTALE) /* NFS: another node has removed it */
        errno = ENOENT;
    return fail_errno("cannot open '%s'", handle->name.s);
}

weir_status_t handle_size(const handle_t *handle, uint64_t *size)
{
    struct stat info;
    if (fstat(handle->fd, &info) != 0)
        return fail_errno("cannot examine '%s'", handle->name.s);
    *size = (uint64_t)info.st_size;
    weave_t weave = handle->part.weave;
    if (weave.lanes) {
        uint64_t round = weave.lanes * weave.stripe;
        uint64_t start = handle->part.subfile % weave.lanes * weave.stripe;
        uint64_t last = MIN(MAX(*size % round, start) - start, weave.stripe);
        *size = *size / round * weave.stripe + last;
    }
    return WEIR_OK;
}

weir_status_t handle_read(const handle_t *handle, void *data, size_t size, uint64_t offset)
{
    if (offset > INT64_MAX / MAX(handle->part.weave.lanes, 1) / 2)
        return fail(WEIR_CORRUPT, "'%s' cannot reach byte %" PRIu64, handle->name.s, offset);
    for (size_t done = 0; done < size;) {
        stretch_t next = locate(handle, offset + done, size - done);
        TRY(io_read_at(handle->fd, (char *)data + done, next.size, next.offset, handle->name.s));
        done += next.size;
    }
    return WEIR_OK;
}

weir_status_t handle_write(const handle_t *handle, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        stretch_t next = locate(handle, offset + done, size - done);
        const char *rest = (const char *)data + done;
        int64_t written = handle->calls->pwrite(handle->fd, rest, next.size, (int64_t)next.offset);
        if (written < 0 && errno != EINTR)
            return fail_errno("cannot write to '%s'", handle->name.s);
        done += (size_t)MAX(written, 0);
    }
    return WEIR_OK;
}

bool handle_has_cached(const handle_t *handle, uint64_t offset)
{
    char byte;
    return preadv2(handle->fd, &(struct iovec){&byte, 1}, 1,
                   (off_t)locate(handle, offset, 1).offset, RWF_NOWAIT) == 1;
}

void handle_prefetch(const handle_t *handle, uint64_t offset, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        stretch_t next = locate(handle, offset + done, size - done);
        posix_fadvise(handle->fd, (off_t)next.offset, (off_t)next.size, POSIX_FADV_WILLNEED);
        done += next.size;
    }
}

void handle_hasten(const handle_t *handle, uint64_t offset, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        stretch_t next = locate(handle, offset + done, size - done);
        sync_file_range(handle->fd, (off_t)next.offset, (off_t)next.size, SYNC_FILE_RANGE_WRITE);
        done += next.size;
    }
}

weir_status_t handle_flush(const handle_t *handle, bool durable)
{
    if (!durable)
        return io_write_back(handle->fd, handle->name.s);
    return handle->calls->fdatasync(handle->fd) == 0
               ? WEIR_OK
               : fail_errno("cannot write to '%s'", handle->name.s);
}

void handle_allot(const handle_t *handle, uint64_t offset, uint64_t size)
{
    /* ext4 otherwise accounts for each 4 KiB as it is written. Elsewhere the call may cost a round
     * trip, or turn off compression. A failure is left for the write to report. */
    struct statfs info;
    if (!handle->part.weave.lanes && handle->calls == &plain_calls &&
        fstatfs(handle->fd, &info) == 0 && info.f_type == EXT4_SUPER_MAGIC)
        fallocate(handle->fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

static bool is_plain(const handle_t *handle)
{
    return handle->calls->release(handle->fd) == 0;
}

void handle_cut(const handle_t *handle, uint64_t size)
{
    if (handle->open && (!is_plain(handle) || ftruncate(handle->fd, (off_t)size) != 0))
        log_info("cannot shorten '%s': %m", handle->name.s);
}

void handle_punch(const handle_t *handle, uint64_t offset, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        stretch_t next = locate(handle, offset + done, size - done);
        if (!is_plain(handle) || fallocate(handle->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                           (off_t)next.offset, (off_t)next.size) != 0) {
            log_info("cannot give back space in '%s': %m", handle->name.s);
            return;
        }
        done += next.size;
    }
}

void handle_close(handle_t *handle)
{
    if (handle->open)
        handle->calls->close(handle->fd);
    handle->open = false;
}
