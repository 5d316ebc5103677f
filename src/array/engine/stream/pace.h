/* Chooses how a block is copied into shared memory when its step would fit the cache.
 *
 * Ordinary stores are quickest if the reader shares the writer's last cache. If it is on another
 * chiplet or socket, each line must first be taken from it, and streaming stores win. Nothing tells
 * where a reader runs, and that may change, so both kinds are timed. */
#ifndef WEIR_STREAM_PACE_H
#define WEIR_STREAM_PACE_H

#include "base/support.h"

/* All zeros to begin with. */
typedef struct pace {
    double cost[2]; /* seconds a byte, with ordinary and with streaming stores; 0 if unknown */
    unsigned copies;
} pace_t;

/* Runs `pass`, after setting its `streaming`. */
void pace_copy(pace_t *pace, pass_t *pass, const void *data, uint64_t bytes, uint64_t step_bytes);

#endif
