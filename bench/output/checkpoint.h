/* What a contender gives the checkpoint driver. Each call is collective, and exits on failure. */
#ifndef WEIR_BENCH_CHECKPOINT_H
#define WEIR_BENCH_CHECKPOINT_H

#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { VARIABLES = 8, DIMS = 3 };

typedef struct job {
    const char *path;
    const char *settings; /* as the contender's source describes */
    bool synced;
    size_t shape[DIMS], start[DIMS], count[DIMS];
    size_t length; /* of this rank's part of a variable */
    double *values[VARIABLES];
} job_t;

extern const char *const variable_names[VARIABLES];

/* Opens, writes one step and closes. Returns whether the contender has synced the file itself. */
bool write_checkpoint(const job_t *job);

/* Opens, reads this rank's box of each variable and closes. */
void read_checkpoint(const job_t *job);

#endif
