/* Reader rank 0's tie to the writer: finding it, attaching, and the queue of announced steps.
 * Every call but the last is made under the endpoint's lock. */
#ifndef WEIR_STREAM_SUBSCRIPTION_H
#define WEIR_STREAM_SUBSCRIPTION_H

#include "array/engine/stream/meeting.h"

/* Set the fields up to `context`, and leave the rest zero. */
typedef struct subscription {
    weir_endpoint_t *endpoint;
    int ranks;
    bool observer;
    meeting_t *meeting; /* or NULL; it goes with the subscription */
    /* Given the connection, and what every rank needs: the secret, an id and the addresses. */
    weir_status_t (*on_attached)(void *context, weir_connection_t *connection, weir_bytes_t roster);
    void *context;

    uint64_t token;
    char *contact_path;
    weir_timer_t *timer;
    double poll_interval;
    weir_contact_t contact; /* that is being dialled */
    weir_connection_t *connection;
    weir_request_t *attaching;
    failure_t obstacle; /* there is a writer, but it cannot be reached */
    bool is_attached;
    weir_buffer_t roster;

    /* Announcements, each after its size. The current one must not move, so they arrive in one
     * buffer and are taken from another. */
    weir_buffer_t arriving, taking;
    size_t taken_bytes;
    uint64_t in_window;
    weir_bytes_t current;
    uint64_t taken;

    bool is_closing;
    uint64_t total; /* steps, once it is closing */
    bool is_nudged;
    uint64_t wanted; /* an observer's: the first step that it has not seen */
    failure_t ended; /* the connection has */
} subscription_t;

/* Attaches now if the writer is there and answers promptly, and otherwise in the background. */
weir_status_t subscription_open(subscription_t *subscription, const char *name);

/* Waits for the next announcement, which becomes `current`. */
weir_status_t subscription_next(subscription_t *subscription, double timeout);
void subscription_release(subscription_t *subscription, uint64_t step);

void subscription_connection_ended(subscription_t *subscription, const weir_event_t *event);

/* After the endpoint has closed. */
void subscription_free(subscription_t *subscription);

#endif
