/* A connection, and the parts of it that each have a file.
 *
 * A function here that handles input returns a failure to say that the connection cannot go on; the
 * top of the loop passes that to connection_fail(). WEIR_BUSY instead says that a channel could not
 * take a message, which is then left where it is. */
#ifndef WEIR_NET_CONNECTION_H
#define WEIR_NET_CONNECTION_H

#include "net/endpoint.h"
#include "net/ring.h"
#include "net/transfer.h"
#include "net/wire.h"

typedef enum connection_state {
    CONNECTION_DIALLING,
    CONNECTION_AWAITING_HELLO,
    CONNECTION_AWAITING_PROOF,
    CONNECTION_AWAITING_INTRODUCTION, /* CONNECT, or the answer to it */
    CONNECTION_KNOCKING,              /* for the program to accept or reject */
    CONNECTION_OPEN,
    CONNECTION_FAILING, /* for the loop to announce */
    CONNECTION_CLOSING, /* while the backlog leaves */
    CONNECTION_ENDED
} connection_state_t;

enum { NONCE_SIZE = 32, MESSAGE_PARTS_MAX = 7 };

/* What a connection needs only until it is open. */
typedef struct handshake {
    weir_secret_t secret;
    unsigned char own_nonce[NONCE_SIZE], peer_nonce[NONCE_SIZE];
    identity_t listener;
    weir_buffer_t greeting;
    weir_buffer_t early; /* frames that wait for the connection to open */
    bool accepted;
    double started;

    /* The dialler's. */
    uint64_t request;
    char address[WEIR_ADDRESS_MAX];
    size_t transport_index, route_index; /* the next to try */
    weir_status_t outcome;               /* of the routes tried so far */
    char route[WEIR_ADDRESS_MAX / 4];
    char failures[ERROR_TEXT_MAX / 2];
} handshake_t;

typedef ARRAY_OF(int) descriptors_t;

typedef struct input {
    weir_buffer_t rest; /* received, but not handled yet */
    uint64_t data_left; /* of the data frame that is arriving */
    frame_type_t data_type;
    bool expects_data; /* the next frame is likely to be better not read into a buffer */
    descriptors_t descriptors;
} inbox_t;

typedef struct output {
    weir_buffer_t queue;
    size_t sent;
    /* Bytes that go straight from their owner's memory, after `lent_at` bytes of the queue. */
    span_t lent;
    size_t lent_at;
    descriptors_t descriptors;
    bool blocked; /* the loop goes on when the socket is writable */
    bool broken;
    bool finished; /* all is written, and the connection closes once it is acknowledged */
    int error;     /* why, unless the peer went away */
    atomic_bool congested;
} outbox_t;

/* The ring that the peer writes, which this endpoint has leased to it. */
typedef struct lease {
    ring_t ring;
    bool active; /* the next message will be in the ring, not on the socket */
    bool recalled;
    unsigned socket_messages, returns;
    uint64_t seen_position;
    double seen_at;
} lease_t;

typedef struct heartbeat {
    double period, silence, sent_at;
    bool heard;
    uint64_t ring_position;
} heartbeat_t;

typedef struct peer {
    double timeout;
    uint64_t message_limit, event_limit;
    short_text_t name;
} peer_t;

struct weir_connection {
    weir_endpoint_t *endpoint;
    connection_state_t state;
    lease_t lease;
    list_t stalled;
    ring_t ring; /* the one that the peer has leased to this endpoint */
    bool ring_active, ring_written;
    list_t touched;
    list_t requests;
    void *data;
    peer_t peer;

    const weir_transport_t *transport;
    weir_link_t link;
    weir_connection_kind_t kind;
    struct flow *flow;   /* if its messages are datagrams */
    struct tapped *tap;  /* or NULL */
    struct link *fabric; /* or NULL */
    watch_t watch;
    inbox_t inbox;
    outbox_t outbox;
    list_t sending; /* among the senders of the region that last lent it bytes */
    rma_t rma;
    weir_timer_t timer;
    heartbeat_t heartbeat;
    handshake_t *handshake;

    list_t node;
    unsigned references; /* the endpoint holds one until the connection is dismantled */
    unsigned events_lent;
    bool dialled;
    bool announced; /* the program knows of it */
    bool given_up;  /* the program has closed it */
    bool dismantled;
    weir_status_t status; /* WEIR_END if the peer closed */
    char *reason;
};

static inline bool connection_is_alive(const weir_connection_t *connection)
{
    return connection->state <= CONNECTION_OPEN;
}

static inline bool connection_is_stalled(const weir_connection_t *connection)
{
    return !list_empty(&connection->stalled);
}

/* Has connection_settle() called soon. */
static inline void connection_touch(weir_connection_t *connection)
{
    if (list_empty(&connection->touched))
        list_append(&connection->endpoint->touched, &connection->touched);
}

static inline weir_status_t fail_protocol(const char *what)
{
    return fail(WEIR_CORRUPT, "it sent %s", what);
}

/* ---- connection.c ---- */

weir_status_t connection_create(weir_endpoint_t *endpoint, weir_connection_t **connection);
void connection_free(weir_connection_t *connection);

/* Takes over `socket`, also on failure. */
weir_status_t connection_accept(weir_endpoint_t *endpoint, const weir_transport_t *transport,
                                int socket);

/* Watches the socket for whatever the connection's state calls for. */
void connection_rewatch(weir_connection_t *connection);

/* Closes the socket, and drops what was on its way in or out. */
void connection_hang_up(weir_connection_t *connection);

/* From the loop: fails its requests with `status` and the last error, and tells the program. */
void connection_fail(weir_connection_t *connection, weir_status_t status);

/* The same from anywhere; the loop tells the program later. */
void connection_fail_soon(weir_connection_t *connection, weir_status_t status);

/* Starts to close: the connection ends once its backlog, and then that frame, have left. */
void connection_say_farewell(weir_connection_t *connection, frame_type_t farewell,
                             const char *text);

/* Stops all activity. The memory that a callback may be reading goes at the next settling. */
void connection_end(weir_connection_t *connection);

/* Flushes its output and rings its doorbell; or, if it has ended, frees what it holds. */
void connection_settle(weir_connection_t *connection);

/* WEIR_OK, or the failure that its requests get. */
weir_status_t connection_check(const weir_connection_t *connection);

const char *connection_reason(const weir_connection_t *connection);

/* ---- dial.c ---- */

/* The socket has turned writable. */
weir_status_t dial_finish(weir_connection_t *connection);

/* After a route has failed with `status`: starts on the next, or returns the final failure. */
weir_status_t dial_again(weir_connection_t *connection, weir_status_t status);

/* ---- handshake.c ---- */

weir_status_t handshake_start(weir_connection_t *connection, int socket);
/* Its second half, which waits for TLS if there is any. */
weir_status_t handshake_greet(weir_connection_t *connection);
void handshake_free(weir_connection_t *connection);
weir_status_t handshake_hello(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t handshake_proof(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t handshake_introduction(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t handshake_rejection(weir_connection_t *connection, wire_frame_t *frame);

/* Opens the connection if weir_accept() has been called, and says whether it has. */
bool handshake_finish_accepting(weir_connection_t *connection);

/* Whether a close must wait for the connection to open, because the peer is owed something. */
bool handshake_must_finish(const weir_connection_t *connection);

/* ---- stranger.c: peers that have yet to prove the secret ---- */

/* Where an accepted socket comes from. */
short_text_t stranger_name(int socket);

/* Drops those that have had time enough, to free their descriptors, and says whether it did. */
bool strangers_evict(weir_endpoint_t *endpoint);

/* ---- heartbeat.c ---- */

void heartbeat_start(weir_connection_t *connection);

/* Called when the connection's timer has fired. Fails if the peer is lost. */
weir_status_t heartbeat_check(weir_connection_t *connection);

/* ---- inbox.c ---- */

weir_status_t inbox_read(weir_connection_t *connection);
/* Takes what it can of the stream's next bytes straight into a frame that is arriving, short of
 * completing that, and says how many. It handles nothing, and so is safe anywhere. */
size_t inbox_take_early(weir_connection_t *connection, const void *data, size_t size);
void inbox_clear(inbox_t *inbox);

/* Leaves the connection unread, at the end of `list`, unless it is stalled already. */
void inbox_stall(weir_connection_t *connection, list_t *list);
/* Handles what a connection has waiting, once it has been taken off that list. */
void inbox_resume(weir_connection_t *connection);
void inbox_resume_stalled(void *endpoint);

/* The descriptor that came with the current frame, for the caller to close; -1 if it was lost. */
int inbox_take_descriptor(inbox_t *inbox);

/* ---- outbox.c ---- */

/* These queue a frame; the next settling sends it. A failure shows as the connection's loss. */
void outbox_frame(weir_connection_t *connection, frame_type_t type, const void *body, size_t size);
/* For a body that the caller appends to the buffer, before outbox_finish(). */
weir_buffer_t *outbox_begin(weir_connection_t *connection, frame_type_t type, size_t *mark);
void outbox_finish(weir_connection_t *connection, size_t mark);
/* A frame whose body stays where it is until it has been sent. There can be one at a time. */
void outbox_lend(weir_connection_t *connection, frame_type_t type, const span_t *body);
/* Takes over `fd`, which arrives no later than the next frame. */
void outbox_descriptor(weir_connection_t *connection, int fd);

/* Sends a message frame now or, in a callback or after another, at the next settling. */
void outbox_message(weir_connection_t *connection, const frame_header_t *header,
                    const weir_bytes_t *parts, size_t count);

/* Copies what is left of a lent body if it is `owner`'s, who may then free it. */
void outbox_reclaim(weir_connection_t *connection, const void *owner);

/* Writes until the socket is full, or for a few MiB. */
void outbox_flush(weir_connection_t *connection);

/* Queues the frames that were sent before the connection opened. */
void outbox_open(weir_connection_t *connection);

size_t outbox_backlog(const weir_connection_t *connection);
bool outbox_is_empty(const outbox_t *outbox);
void outbox_clear(outbox_t *outbox);

/* ---- channel.c ---- */

weir_status_t channel_deliver(weir_connection_t *connection, unsigned channel,
                              weir_bytes_t message);

/* ---- lease.c: rings, as their consumer ---- */

/* Returns whether any ring had a record. */
bool leases_poll(weir_endpoint_t *endpoint);

/* Asks every sender for a doorbell. False if a ring has a record, so that nobody may sleep. */
bool leases_arm(weir_endpoint_t *endpoint);

/* Delivers what the peer wrote to its ring before the frame that is being handled. */
weir_status_t lease_drain(weir_connection_t *connection);

/* A message came by socket: gives the peer a ring, or frees one for it, if it is busy enough. */
void lease_consider(weir_connection_t *connection);

weir_status_t lease_started(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t lease_returned(weir_connection_t *connection, wire_frame_t *frame);
void lease_end(weir_connection_t *connection);

/* ---- tenant.c: rings, as their producer ---- */

/* False if the message must go by socket. */
bool tenant_send(weir_connection_t *connection, unsigned channel, const weir_bytes_t *parts,
                 size_t count, size_t size);
void tenant_settle(weir_connection_t *connection);
weir_status_t tenant_offered(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t tenant_recalled(weir_connection_t *connection, wire_frame_t *frame);

#endif
