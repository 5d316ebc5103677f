/* Writer rank 0's readers: who is attached, what each has been sent and has released, and from that
 * the notice for the other ranks. Every call is made under the endpoint's lock. */
#ifndef WEIR_STREAM_AUDIENCE_H
#define WEIR_STREAM_AUDIENCE_H

#include "array/engine/stream/backlog.h"
#include "array/engine/stream/relay.h"

/* A reader program. Steps are counted here as published, so without the gaps that drops leave. */
typedef struct member {
    weir_connection_t *connection;
    uint64_t id;
    int ranks;
    bool observer;

    bool is_late;       /* its first announcement, still to come, needs every section */
    uint64_t position;  /* in the backlog */
    uint64_t in_window; /* bytes of announcements that it has not released */
    uint64_t first;     /* steps published before its first */
    uint64_t taken;     /* steps, with those before `first` */
    uint64_t released;
    uint64_t horizon; /* the number of the last step that it released, plus 1 */
    int secured_ranks;
    double blamed_at;

    bool wants_nudge; /* an observer's */
    uint64_t pin;
} member_t;

typedef struct audience {
    relay_t *relay;
    const char *name;
    weir_buffer_t addresses; /* of every rank */
    ARRAY_OF(member_t *) members;
    ARRAY_OF(uint64_t) counted; /* the tokens of the expected readers that have come */
    uint64_t next_id;
    weir_timer_t *blame_timer;

    backlog_t backlog;
    weir_buffer_t announcement; /* the newest */
    weir_buffer_t sections[WEIR_SECTION_COUNT];
    weir_buffer_t scratch;

    uint64_t published;
    uint64_t accounted; /* steps that some reader has released, or that were discarded */
    uint64_t discarded;
    bool is_closing;
    uint64_t progress; /* rises whenever closing gets nearer */
} audience_t;

/* Set `relay`, `name` and `backlog.file.folder` first. */
weir_status_t audience_open(audience_t *audience, const weir_bytes_t *addresses, int ranks);

/* The record's directions are the ranks' placements. */
weir_status_t audience_publish(audience_t *audience, const weir_record_t *record);

void audience_connection_ended(audience_t *audience, const weir_event_t *event);

/* Drops the reader with that id, which cannot release a step without one of its ranks. */
void audience_rank_lost(audience_t *audience, uint64_t id, const char *reason);

/* Ends every reader's connection as a death would. */
void audience_cut_off(audience_t *audience);

/* Whether the writer waits for room that this member holds. */
bool audience_is_held_by(const audience_t *audience, const member_t *member);

/* Tells the readers that no more steps will come. */
void audience_begin_closing(audience_t *audience);

/* The steps that an expected reader has not taken. */
uint64_t audience_undelivered(const audience_t *audience);

/* The member with that id, or NULL. */
member_t *audience_find(const audience_t *audience, uint64_t id);

void audience_free(audience_t *audience);

#endif
