/* The NetCDF file being written, and its mark of being unclosed. */
#ifndef WEIR_NETCDF_OUTPUT_H
#define WEIR_NETCDF_OUTPUT_H

#include "array/engine/kit/draft.h"
#include "plugin.h"

typedef struct output {
    draft_t draft;
    int id;
} output_t;

/* Close the output even after a failure. Fails with WEIR_BUSY if the path has a writer. */
weir_status_t output_open(output_t *output, const char *path, bool sync);

/* Flushes what was written, then the new number of steps, and puts the file in place. */
weir_status_t output_commit(output_t *output, uint64_t steps);

/* A file that is not `finished` stays marked as unclosed or, if it has no step, is removed. */
weir_status_t output_close(output_t *output, bool finished);

#endif
