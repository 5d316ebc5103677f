/* One writer rank's steps: the one being built, and those that readers have yet to release, kept
 * within the budget by the `full` policy. */
#ifndef WEIR_STREAM_DEPOT_H
#define WEIR_STREAM_DEPOT_H

#include "array/engine/stream/arena.h"
#include "array/engine/stream/pace.h"
#include "array/engine/stream/relay.h"
#include "array/engine/stream/spill.h"

/* An extent of a published step. One entry may stand for a run of spilled steps, up to `step`. */
typedef struct held {
    uint64_t step;
    uint64_t charge; /* against the budget */
    extent_t extent;
} held_t;

typedef ARRAY_OF(held_t) held_list_t;

/* Set the first three fields, spill.folder, and the arenas' endpoint and callback. */
typedef struct depot {
    const stream_settings_t *settings;
    weir_endpoint_t *endpoint;
    relay_t *relay;
    arena_t arenas[PAYLOAD_KINDS];
    spill_t spill;
    weir_region_t *spill_region;
    const weir_opening_t *opening;
    bool is_scheduled; /* the program has given a hint, so readers take turns */

    /* Changed under the lock. */
    held_list_t queue; /* from `first` on */
    size_t first;
    held_list_t kept; /* released, but left for observers until the room is needed */
    uint64_t held_bytes, kept_bytes;
    uint64_t reclaimed; /* the horizon that has been acted on */
    uint64_t budget;

    uint64_t losses;
    double blocked; /* seconds spent waiting for room */
    uint64_t largest_step;
    pace_t pace;
    uint64_t unpolled; /* bytes taken since the releases were last looked at */

    /* The step being built, and all the constants so far. */
    extents_t extents[PAYLOAD_KINDS];
    extents_t new_constants;
    uint64_t step_bytes, memory_bytes, reserved_bytes;
    bool is_dropped, is_spilled, is_signpost;
    failure_t refusal; /* why the commit will fail */
} depot_t;

/* Takes up `settings`, at first or between steps. */
weir_status_t depot_open(depot_t *depot);

/* Stores a block or, if `data` is NULL, reserves its memory. *memory is left NULL if the block was
 * not given memory: it has been spilled, must be stored later, or is of a step that is not kept. */
weir_status_t depot_store(depot_t *depot, int payload, const weir_block_t *block, const void *data,
                          tally_t *tally, void **memory);

/* Finishes the step, and appends its placement unless it is dropped. A signpost needs no room. */
weir_status_t depot_seal(depot_t *depot, bool is_signpost, weir_buffer_t *placement);
void depot_settle(depot_t *depot, bool published, uint64_t step);

/* These two are for handlers. */
bool depot_is_intact(const depot_t *depot, uint64_t step);
uint64_t depot_unreleased_bytes(const depot_t *depot);

/* After the endpoint has closed. */
void depot_free(depot_t *depot);

#endif
