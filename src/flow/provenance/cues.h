/* Turns a program's records into the runner's callbacks. */
#ifndef WEIR_FLOW_PROVENANCE_CUES_H
#define WEIR_FLOW_PROVENANCE_CUES_H

#include "flow/provenance/follower.h"

typedef struct cued_place {
    weir_buffer_t unseen; /* steps that do not show yet: the count of lists then, and the record */
    uint64_t shift;       /* from a step's index there to its commit's */
    bool has_streamed;
} cued_place_t;

/* Set the first two fields, and the rest to zero. */
typedef struct cues {
    const recorder_setup_t *setup;
    uint64_t attempt;
    follower_t follower;
    ARRAY_OF(cued_place_t) places;
    uint64_t commits; /* one more than the last one's index */
} cues_t;

/* As follower_feed(). */
weir_status_t cues_feed(cues_t *cues, uint64_t offset, weir_bytes_t bytes);
bool cues_are_ruled(const cues_t *cues);
void cues_free(cues_t *cues);

#endif
