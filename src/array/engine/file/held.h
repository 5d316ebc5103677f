/* A step that waits in memory to be written in the background. */
#ifndef WEIR_FILE_HELD_H
#define WEIR_FILE_HELD_H

#include "array/engine/file/deposit.h"
#include "array/engine/file/publisher.h"
#include "array/engine/file/room.h"

typedef struct held_block {
    weir_variable_t variable;
    weir_block_t block;
    void *data;
    tally_t tally;
    bool needs_tally; /* `tally` has only been started */
} held_block_t;

/* All zeros to begin with, and again after held_free(). */
typedef struct held {
    uint64_t serial; /* how many of this writer's steps come before it */
    room_t room;
    uint64_t charge; /* what `room` counts for against the budget */
    scratch_t descriptions;
    ARRAY_OF(held_block_t) blocks; /* by index */
    weir_buffer_t report;          /* once stored: this rank's placement and statistics */

    /* Rank 0's. */
    weir_record_t record;
    unsigned carried; /* a bit for each of `sections` that it has */
    weir_buffer_t sections[WEIR_SECTION_COUNT];
    gathered_t reports;
} held_t;

/* Gives a block memory, in *data, to be described by held_describe() later. */
weir_status_t held_reserve(held_t *held, const weir_block_t *block, void **data);
bool held_has(const held_t *held, const weir_block_t *block);

/* Copies a reserved block's description, and its data unless that is in place. A constant's `tally`
 * is fed now, since its summary goes into the layout; any other is fed when the step is stored. */
weir_status_t held_describe(held_t *held, const weir_variable_t *variable,
                            const weir_block_t *block, const void *data, tally_t *tally);

/* Copies the record, with the sections whose bits are in `carried`. */
weir_status_t held_record(held_t *held, const weir_record_t *record, unsigned carried);

/* Stores this rank's blocks, and makes its report. It may be tried again after a failure. */
weir_status_t held_store(held_t *held, deposit_t *deposit, bool has_statistics);

/* Rank 0: commits the step, given the ranks' reports. `sections` are those of the step before, and
 * become this one's. It may be tried again after a failure. */
weir_status_t held_publish(held_t *held, int ranks, deposit_t *deposit, publisher_t *publisher,
                           weir_buffer_t *sections);

void held_free(held_t *held);

#endif
