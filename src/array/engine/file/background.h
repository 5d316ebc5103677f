/* Writes committed steps on a thread, under async=on.
 *
 * A step is queued by its commit, stored by each rank's thread, agreed when the callers next meet
 * in background_advance(), and published by rank 0's thread. One rank needs no meeting. A step that
 * fails stays queued, and is tried again once the failure has been reported. */
#ifndef WEIR_FILE_BACKGROUND_H
#define WEIR_FILE_BACKGROUND_H

#include "array/engine/file/held.h"

typedef struct background background_t;

typedef struct background_settings {
    const group_t *group;
    deposit_t *deposit; /* this and `publisher` are the thread's until background_stop() */
    publisher_t *publisher;
    uint64_t budget; /* or WEIR_UNSET, for two steps */
    bool has_statistics;
} background_settings_t;

weir_status_t background_start(background_t **self, const background_settings_t *settings);

/* These are the calls of weir_engine_writer_t. */
weir_status_t background_reserve(background_t *self, const weir_block_t *block, void **data);
weir_status_t background_put(background_t *self, const weir_variable_t *variable,
                             const weir_block_t *block, const void *data, tally_t *tally);
weir_status_t background_publish(background_t *self, const weir_record_t *record);
void background_settle(background_t *self, bool published);
weir_status_t background_advance(background_t *self, bool wait, uint64_t *pending);
void background_hint(background_t *self, bool computing);
weir_status_t background_remark(background_t *self, weir_bytes_t remark);

/* Seconds that the caller has waited for room. */
double background_blocked(const background_t *self);

/* Collective: waits for every step, giving one that has failed another try. */
weir_status_t background_finish(background_t *self);

/* Finishes what needs no other rank, and frees `self`, which may be NULL. */
void background_stop(background_t *self);

#endif
