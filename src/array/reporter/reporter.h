/* What rank 0 of a reader or writer tells a workflow's runner, as the records of <weir/spool.h>.
 * Calls add to a frame, which reporter_flush() sends. None fails, since the program must not. */
#ifndef WEIR_ARRAY_REPORTER_REPORTER_H
#define WEIR_ARRAY_REPORTER_REPORTER_H

#include <weir/spool.h>

#include "array/location.h"
#include "array/reporter/feed.h"

/* All ranks know this. */
typedef enum reporting {
    REPORTS_NOTHING,
    REPORTS_SCALARS, /* and the statistics that an engine computes anyway */
    REPORTS_STATISTICS
} reporting_t;

typedef struct reporter {
    feed_t *feed;
    weir_buffer_t frame;
    uint64_t places;
    /* The ranks' ranges that an array may have, and the ranks in each; 0 if none are reported. */
    size_t ranges, stride;
    names_t numbers; /* of the variables, plus 1 */
    scratch_t names;
} reporter_t;

/* Reads the environment. *reporter is NULL if that gives REPORTS_NOTHING. */
reporting_t reporter_open(reporter_t **reporter, const char *name, unsigned side, int ranks);
/* NULL is ignored. */
void reporter_close(reporter_t *reporter);

/* Starts a record, and gives the buffer for its fields. */
weir_buffer_t *reporter_record(reporter_t *reporter, weir_spool_record_t kind);
void reporter_flush(reporter_t *reporter);
/* Between the records of a long series, since the runner holds a frame whole. */
void reporter_flush_if_long(reporter_t *reporter);

/* A variable's number. This may make a record, so ask before starting one. */
uint64_t reporter_variable(reporter_t *reporter, const char *name);

/* A location was opened, and has this number. With `deferred`, its steps show after their commits.
 * These two flush. */
uint64_t reporter_place(reporter_t *reporter, const char *engine, const char *real_path,
                        uint64_t first_step, bool deferred);
void reporter_close_place(reporter_t *reporter, uint64_t place, bool finished);

#endif
