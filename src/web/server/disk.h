/* Whole files: reading them, replacing them, and telling when they change. */
#ifndef WEIR_WEB_SERVER_DISK_H
#define WEIR_WEB_SERVER_DISK_H

#include <sys/stat.h>

#include "web/print.h"

/* Changes when what is at the path does; 0 if nothing is there. Exact as a double. */
uint64_t path_version(const char *absolute);
double modified_time(const struct stat *about);

/* Opens a regular file to read, and never waits for a pipe. Errors call it `name`. */
weir_status_t file_open(const char *absolute, const char *name, int *fd, uint64_t *size);

/* Reads a regular file of at most `most` bytes, and puts a zero byte after it. */
weir_status_t file_load(const char *absolute, size_t most, weir_buffer_t *contents);

/* Replaces or makes a file, all at once. An old one keeps its mode. */
weir_status_t file_store(const char *absolute, const char *text, mode_t mode);

#endif
