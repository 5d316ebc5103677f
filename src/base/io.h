/* System calls, completed and with errors that name the file. */
#ifndef WEIR_BASE_IO_H
#define WEIR_BASE_IO_H

#include <pthread.h>

#include <weir/base.h>

/* Writes all the bytes. `path` is for the message. */
weir_status_t io_write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path);

/* Reads all the bytes. Fails with WEIR_CORRUPT if the file ends first. */
weir_status_t io_read_at(int fd, void *data, size_t size, uint64_t offset, const char *path);

/* On NFS, sends what was written to the server and reports a failure, as closing would. Locally it
 * costs nothing. */
weir_status_t io_write_back(int fd, const char *path);

/* Opens a file with O_CREAT and `flags`, and makes its folder if that is absent, as often as
 * another process removes it. Returns -1 with errno set, as open() does. */
int io_create_in_folder(const char *path, int flags);

/* The path from the root, for the caller to free. NULL if out of memory. */
char *io_absolute_path(const char *path);

/* Fills `data`, of at most 256 bytes, from the kernel's random source. */
weir_status_t io_random(void *data, size_t size);

/* Starts a thread with every signal blocked. `name` has at most 15 bytes. */
weir_status_t thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                           void *argument);

#endif
