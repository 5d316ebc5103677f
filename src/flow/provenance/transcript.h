/* Turns a spool's records into rows. Doing that twice gives the same rows. */
#ifndef WEIR_FLOW_PROVENANCE_TRANSCRIPT_H
#define WEIR_FLOW_PROVENANCE_TRANSCRIPT_H

#include "flow/provenance/follower.h"
#include "flow/provenance/roster.h"

typedef struct transcribed_place {
    int64_t id;
    bool has_begun;
} transcribed_place_t;

/* Set the first four fields, and the rest to zero. */
typedef struct transcript {
    roster_t *roster;
    const char *root;
    uint64_t attempt, source;
    follower_t follower;

    char *host;
    cell_t program;
    uint64_t ranks;
    ARRAY_OF(transcribed_place_t) places;
    ARRAY_OF(int64_t) variables; /* ids, by number */

    /* A reader's step, and the ids of what it reads there. */
    bool has_entered;
    size_t place;
    uint64_t step;
    double at;
    ARRAY_OF(int64_t) read;
} transcript_t;

/* As follower_feed(). It pauses once the clerk is full. */
weir_status_t transcript_feed(transcript_t *transcript, uint64_t offset, weir_bytes_t bytes);
void transcript_free(transcript_t *transcript);

#endif
