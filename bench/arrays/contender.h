/* One way to move steps from a writer to a reader. Each program is the driver and one contender.
 * A process plays one side once, so a contender keeps its state in statics and exits on failure. */
#ifndef WEIR_BENCH_CONTENDER_H
#define WEIR_BENCH_CONTENDER_H

#include <err.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A step is `variables` arrays of doubles, which lie end to end in the program's memory. */
typedef struct job {
    const char *location;
    const char *settings; /* the contender's own */
    uint64_t steps;       /* in all */
    size_t variables;
    size_t length; /* doubles in each variable */
    size_t step_bytes;
    bool in_place; /* fill and sum the contender's own memory, with no copy */
} job_t;

/* Only write() and read() are required. */
typedef struct contender {
    void (*prepare)(const job_t *job); /* runs before the two sides part */

    void (*open_writer)(const job_t *job);
    double *(*reserve)(const job_t *job); /* for in_place; write() is then given this memory */
    void (*write)(const job_t *job, const double *values);
    void (*close_writer)(void);

    void (*open_reader)(const job_t *job);
    void (*open_at_last)(const job_t *job); /* the next read() gives the last step */
    /* Returns the next step, valid until the next call: in `buffer`, unless in_place. */
    const double *(*read)(const job_t *job, double *buffer);
    void (*close_reader)(void);
} contender_t;

extern const contender_t contender;

/* The same text at each call. */
const char *variable_name(size_t index);

/* Exits if a system call failed. */
static inline long checked(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

#endif
