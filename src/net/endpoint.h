/* The endpoint, and the parts of it that each have a file. Unless it says otherwise, a function
 * declared in this folder is called with the endpoint's lock held. */
#ifndef WEIR_NET_ENDPOINT_H
#define WEIR_NET_ENDPOINT_H

#include <string.h>

#include <weir/transport.h>

#include "base/support.h"
#include "net/address.h"
#include "net/lock.h"
#include "net/loop.h"
#include "net/progress.h"
#include "net/spare.h"
#include "net/timer.h"

enum { TRANSPORTS_MAX = 8, RECEIVE_BUFFER = 64 << 10 };

typedef struct listener {
    weir_endpoint_t *endpoint;
    const weir_transport_t *transport;
    int socket;
    watch_t watch;
    weir_timer_t retry;
} listener_t;

typedef struct channel {
    const weir_channel_t *table;
    void *context;
} channel_t;

typedef struct event_queue {
    list_t waiting, lent, spare;
    unsigned buffers_used;
    unsigned released; /* while senders were held back, since they were last resumed */
    unsigned passed;   /* datagrams that have passed the line in that time */

    /* Stalled connections: those that wait for any buffer, in order, and those that had their share
     * of them. Only datagrams, and the one whose turn it is, pass the line. */
    list_t line, sated;
    const weir_connection_t *turn;
    weir_timer_t resume;
} event_queue_t;

struct weir_endpoint {
    lock_t lock;
    loop_t loop;
    progress_t progress;
    timers_t timers;
    weir_endpoint_options_t options; /* its text and secret are not kept */

    list_t connections;
    list_t touched; /* connections with work for endpoint_settle() */
    list_t stalled; /* connections that wait for weir_channel_resume() */
    weir_timer_t resume;
    ARRAY_OF(weir_connection_t *) leases; /* connections that have one of this endpoint's rings */
    channel_t channels[WEIR_CHANNELS];
    event_queue_t events;

    ARRAY_OF(weir_request_t *) requests; /* by the slot in their id */
    list_t spare_requests;
    ARRAY_OF(weir_region_t *) regions; /* by the slot in their key; NULL if vacant */
    ARRAY_OF(size_t) vacant_regions;
    size_t mapped_windows;

    const weir_transport_t *transport; /* the only one allowed, or NULL */
    struct tap *tap;                   /* or NULL */
    struct tls *tls;                   /* or NULL */
    struct datagrams *datagrams;       /* or NULL */
    char *listen;                      /* the option, for what is opened later */
    struct port *ports;                /* the libraries that it has opened */
    listener_t listeners[TRANSPORTS_MAX];
    size_t listener_count;
    identity_t identity;
    weir_secret_t secret;
    gid_t contact_group; /* -1 if none */
    char address[WEIR_ADDRESS_MAX];
    bool closing;

    /* Connections share these, and so hold no buffer while they are idle. */
    weir_buffer_t spare_output;
    spares_t spares;
    _Alignas(8) unsigned char received[RECEIVE_BUFFER];
    _Alignas(8) unsigned char realigned[RECEIVE_BUFFER];
};

/* Work that waits for the end of a pass or of a caller's turn, so that it is done once for many
 * messages and never under a callback's feet: see connection_settle(). */
void endpoint_settle_touched(weir_endpoint_t *endpoint);

static inline void endpoint_settle(weir_endpoint_t *endpoint)
{
    if (!list_empty(&endpoint->touched))
        endpoint_settle_touched(endpoint);
}

static inline weir_endpoint_t *endpoint_enter(weir_endpoint_t *endpoint)
{
    lock_acquire(&endpoint->lock);
    return endpoint;
}

static inline void endpoint_leave(weir_endpoint_t *const *entered)
{
    weir_endpoint_t *endpoint = *entered;
    if (endpoint->lock.depth == 1) {
        endpoint_settle(endpoint);
        if (!list_empty(&endpoint->loop.sleepers))
            loop_wake_sleepers(&endpoint->loop);
    }
    lock_release(&endpoint->lock);
}

/* Holds the lock until the end of the enclosing block. */
#define LOCKED(endpoint)                                                                           \
    __attribute__((cleanup(endpoint_leave), unused)) weir_endpoint_t *const entered_ =             \
        endpoint_enter(endpoint)

/* ---- transport.c ---- */

/* By position, fastest first; NULL past the last. */
const weir_transport_t *transport_at(size_t index);
weir_status_t transport_find(const char *name, const weir_transport_t **transport);

/* ---- listener.c ---- */

/* Listens on each allowed transport, and makes the endpoint's address. */
weir_status_t listeners_open(weir_endpoint_t *endpoint);
void listeners_close(weir_endpoint_t *endpoint);

/* ---- event.c ---- */

weir_status_t events_open(weir_endpoint_t *endpoint);

/* The largest message that the endpoint takes as an event. */
size_t events_largest_message(const weir_endpoint_t *endpoint);

/* Hands a datagram to the program. WEIR_BUSY if there is no buffer for it, which stalls nothing. */
weir_status_t events_offer(weir_connection_t *connection, weir_bytes_t message);

/* Tells the program of a change in a connection. */
void event_announce(weir_connection_t *connection, weir_event_kind_t kind, weir_bytes_t data);

/* ---- contact.c ---- */

weir_status_t unix_group_find(const char *name, gid_t *id);

#endif
