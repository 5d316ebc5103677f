/* The file being written. It lies beside its path, under another name, until its first commit. */
#ifndef WEIR_NETCDF_OUTPUT_H
#define WEIR_NETCDF_OUTPUT_H

#include "plugin.h"

typedef struct output {
    const char *label;
    char *path, *draft; /* absolute; `draft` is NULL once the file is in place */
    int fd, id;
    bool sync;
} output_t;

/* Close the output even after a failure. Fails with WEIR_BUSY if the path has a writer. */
weir_status_t output_open(output_t *output, const char *path, bool sync);

/* Sets room aside for `bytes` more, since HDF5 does not recover from a full disk. */
weir_status_t output_reserve(output_t *output, uint64_t bytes);

/* Flushes what was written, then the new number of steps, and puts the file in place. */
weir_status_t output_commit(output_t *output, uint64_t steps);

/* A file that is not `finished` stays marked as unclosed or, if it has no step, is removed. */
weir_status_t output_close(output_t *output, bool finished);

#endif
