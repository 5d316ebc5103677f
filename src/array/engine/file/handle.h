/* Reading, writing and flushing one part of a folder. */
#ifndef WEIR_FILE_HANDLE_H
#define WEIR_FILE_HANDLE_H

#include "array/engine/file/folder.h"

/* A part that is open. All zeros is none. */
typedef struct handle {
    bool open;
    int fd;
    const weir_file_calls_t *calls;
    part_t part;
    part_name_t name;
} handle_t;

/* `flags` are those of open(2). Fails with WEIR_NOT_FOUND, or with WEIR_BUSY under O_EXCL. */
weir_status_t part_open(int folder, part_t part, int flags, handle_t *handle);
weir_status_t part_open_with(const weir_file_calls_t *calls, int folder, part_t part, int flags,
                             handle_t *handle);

/* Offsets and sizes are those of the handle's subfile. The size of a lane may count holes. */
weir_status_t handle_size(const handle_t *handle, uint64_t *size);
weir_status_t handle_read(const handle_t *handle, void *data, size_t size, uint64_t offset);
weir_status_t handle_write(const handle_t *handle, const void *data, size_t size, uint64_t offset);

/* False if reading this byte would wait for a device, or if the file system cannot tell. */
bool handle_has_cached(const handle_t *handle, uint64_t offset);

/* Starts bytes on their way into the cache, without waiting. */
void handle_prefetch(const handle_t *handle, uint64_t offset, uint64_t size);

/* Starts what was written on its way to the device, without waiting. */
void handle_hasten(const handle_t *handle, uint64_t offset, uint64_t size);

/* Hands what was written to the file server, so that whoever opens the part next sees it and a full
 * disk is reported now. If `durable`, also to the device. */
weir_status_t handle_flush(const handle_t *handle, bool durable);

/* Allots space for a coming write, where that makes the write quicker. The size does not change. */
void handle_allot(const handle_t *handle, uint64_t offset, uint64_t size);

/* Takes back a failed write. If that fails too, the bytes stay behind with nothing naming them. */
void handle_cut(const handle_t *handle, uint64_t size);

/* The same for bytes that others may have written beyond. */
void handle_punch(const handle_t *handle, uint64_t offset, uint64_t size);

void handle_close(handle_t *handle);

#endif
