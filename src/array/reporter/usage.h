/* Which variables a reader's ranks read in each step.
 *
 * A step is reported as it is entered, and is taken to be read as the last one was. Only changes to
 * that are sent, and only then do the ranks exchange names. */
#ifndef WEIR_ARRAY_REPORTER_USAGE_H
#define WEIR_ARRAY_REPORTER_USAGE_H

#include "array/opening.h"

/* All zeros to begin with. */
typedef struct usage {
    uint64_t visit; /* counts the steps entered */
    names_t by_name;
    scratch_t memory;
    ARRAY_OF(struct used *) listed; /* read in the last step or this one; on rank 0, by any rank */
    size_t read, read_before;       /* by this rank, in this step and the last */
    bool has_grown;
    gathered_t gathered;
} usage_t;

/* These are for a reader that reports. */
void usage_enter(usage_t *usage, const opened_t *opened, uint64_t place, uint64_t step);
void usage_mark(usage_t *usage, const opened_t *opened, const char *name);
/* Collective, and a barrier. */
weir_status_t usage_leave(usage_t *usage, const opened_t *opened);

void usage_free(usage_t *usage);

#endif
