/* A tree over a writer's ranks, by which they learn what rank 0 knows of the readers. MPI cannot
 * carry this: it must arrive while a rank computes, or waits alone in weir_write(). */
#ifndef WEIR_STREAM_RELAY_H
#define WEIR_STREAM_RELAY_H

#include "array/engine/stream/stream.h"

enum { RELAY_FANOUT = 64, MOST_PINS = 4 };

/* All fields are uint64_t, and it travels as it is. */
typedef struct notice {
    uint64_t horizon;         /* every reader has released the steps before this */
    uint64_t awaited;         /* readers that have yet to attach */
    uint64_t losses;          /* readers that went without releasing their steps */
    uint64_t newest;          /* the step that an observer would be given now */
    uint64_t urgent;          /* the steps before this wait for no computation */
    uint64_t pins[MOST_PINS]; /* steps that observers are reading, each plus 1 */
} notice_t;

typedef struct relay {
    weir_endpoint_t *endpoint;
    notice_t notice;
    failure_t broken; /* another rank has been lost */
    weir_connection_t *parent;
    ARRAY_OF(weir_connection_t *) children;
    uint64_t stalled_at; /* the last horizon at which a rank here or below waited, plus 1 */
    void (*on_stall)(void *context); /* rank 0's */
    void *context;
    uint64_t urged; /* the highest `urgent` that a rank here or below has asked for */
    void (*on_urgency)(void *context);
    void *urgency_context;
} relay_t;

/* Collective. `addresses` are those of every rank, on rank 0. */
weir_status_t relay_open(relay_t *relay, const group_t *group, const weir_bytes_t *addresses);

/* Passes on the notice, which rank 0 has changed. */
void relay_spread(relay_t *relay);

/* Tells rank 0 that this rank waits for room. */
void relay_stall(relay_t *relay);

/* Makes the steps before `end` urgent on every rank. */
void relay_urge(relay_t *relay, uint64_t end);

/* True if the connection that ended was a link of the tree, which is now broken on every rank. */
bool relay_link_ended(relay_t *relay, const weir_event_t *event);

#endif
