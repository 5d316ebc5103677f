/* A stream's writer on one rank: sender.c opens it and takes its steps, closing.c ends it, and
 * status.c describes it. */
#ifndef WEIR_STREAM_SENDER_H
#define WEIR_STREAM_SENDER_H

#include "array/engine/stream/audience.h"
#include "array/engine/stream/depot.h"
#include "array/engine/stream/gate.h"
#include "array/engine/stream/meeting.h"

/* A reader's rank that has connected to this rank. */
typedef struct visitor {
    weir_connection_t *connection;
    uint64_t member;
    bool was_asked; /* to secure the last step */
} visitor_t;

typedef struct sender {
    const stream_settings_t *settings;
    group_t group;
    weir_endpoint_t *endpoint;
    char *contact_path;
    char *folder;
    relay_t relay;
    depot_t depot;
    gate_t gate;
    ARRAY_OF(visitor_t) visitors;
    uint64_t step; /* the number of the one being built */
    weir_buffer_t placement;

    /* Rank 0's. */
    meeting_t *meeting;
    audience_t audience;
    weir_buffer_t placements;
    uint64_t dropped, spilled;
} sender_t;

/* Rank 0: waits until the readers can do without the writer. Fails with WEIR_TIMEOUT if some had
 * not taken every step when it gave up. */
weir_status_t sender_drain(sender_t *sender);

weir_handler_fn sender_on_status;

#endif
