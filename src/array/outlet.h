/* One destination of a writer: its engine, and this rank's blocks of the step being built. */
#ifndef WEIR_ARRAY_OUTLET_H
#define WEIR_ARRAY_OUTLET_H

#include "array/merge.h"
#include "array/opening.h"
#include "array/reporter/bulletin.h"

/* A block whose data is not final until the commit. */
typedef struct deferred {
    size_t index;
    const void *data;
    bool in_engine; /* `data` is the engine's own memory, so there is nothing to put */
} deferred_t;

typedef struct outlet {
    const location_t *location;
    const weir_engine_writer_t *engine;
    void *self;
    weir_opening_t opening;
    const group_t *group;
    notes_t *notes;  /* the writer's */
    bool statistics; /* its engine takes them */
    reporting_t reporting;
    uint64_t first_step, step;
    weir_counters_t counters;
    double blocked;
    uint64_t bit;      /* that stands for it among the writer's outlets */
    failure_t failure; /* in the step being built */
    bool has_failed;   /* to commit the last step, which all ranks know */
    bool is_resting;   /* it takes no steps, and only tells its readers where they go */

    bool was_reminded; /* at a commit, that the program has stopped computing */
    bool in_background;
    uint64_t pending;                    /* steps that its engine has yet to store, as last heard */
    uint64_t commits[WEIR_MOST_PENDING]; /* by step, in turn: the writer's commits before it */

    /* The last step's layout stays, and while the writes repeat it nothing is built or sent. */
    layout_t layout;
    bool layout_changed;
    size_t block_count;
    uint64_t payload;
    uint64_t constant_payload, published_constant_payload;
    ARRAY_OF(tally_t) tallies;
    ARRAY_OF(deferred_t) deferred;
    weir_buffer_t note; /* of the first pass */

    weir_buffer_t outline, summaries, placement, report;
    branches_t branches;
    digest_t digest;
    merge_t merge;       /* rank 0's */
    bulletin_t bulletin; /* likewise */
} outlet_t;

/* Collective. On failure there is nothing to close. */
weir_status_t outlet_open(outlet_t *outlet, const opened_t *opened, const location_t *location,
                          notes_t *notes);

/* Puts the location's name before a failure, as the collective calls here do themselves. */
weir_status_t outlet_named(const outlet_t *outlet, weir_status_t status);

/* Adds a block and stores it now. */
weir_status_t outlet_write(outlet_t *outlet, const entry_t *entry, const void *data);

/* Adds a block that is stored by outlet_flush(). If *data is NULL the engine may lend the memory;
 * if it is still NULL afterwards, the caller must supply some through outlet_supply(). */
weir_status_t outlet_reserve(outlet_t *outlet, const entry_t *entry, void **data);
void outlet_supply(outlet_t *outlet, const void *data);
weir_status_t outlet_flush(outlet_t *outlet);

/* Collective: ends the step. `status` is this rank's so far, and `record` has the step's time. */
weir_status_t outlet_commit(outlet_t *outlet, weir_status_t status, weir_record_t *record,
                            bool *published);

/* Collective: publishes a step with no blocks, to carry the route that was last set. */
weir_status_t outlet_signpost(outlet_t *outlet);

/* Collective: calls the engine's advance(), if it works in the background. */
weir_status_t outlet_advance(outlet_t *outlet, bool wait);

/* Forgets the step being built. */
void outlet_discard(outlet_t *outlet);

/* Collective if `finished`. */
weir_status_t outlet_close(outlet_t *outlet, bool finished);

#endif
