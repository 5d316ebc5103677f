/* A connection's messages as UDP datagrams, which docs/network/datagrams.md specifies. Weir queues
 * none, in either direction. */
#ifndef WEIR_NET_DATAGRAM_FLOW_H
#define WEIR_NET_DATAGRAM_FLOW_H

#include "net/connection.h"
#include "net/datagram/replay.h"
#include "net/datagram/seal.h"
#include "net/transport/inet.h"

typedef struct datagram_header {
    uint64_t label;    /* unicast: the receiver's name for the flow; multicast: the sender's */
    uint64_t sequence; /* from 1 */
    uint64_t time;     /* multicast: microseconds since 1970 */
} datagram_header_t;

typedef struct flow {
    weir_connection_t *connection;
    int socket; /* not its own */
    inet_t destination;
    size_t largest;
    datagram_header_t last_sent;
    weir_secret_t send_key, receive_key;
    uint64_t counts[WEIR_DATAGRAMS_UNTAKEN + 1];

    /* Unicast's. */
    uint64_t own_label;
    replay_t replay;
} flow_t;

/* What an endpoint's flows share. The first of them makes it. */
typedef struct datagrams {
    EVP_MAC_CTX *sealer;
    list_t ports;             /* unicast sockets, one for each local address in use */
    ARRAY_OF(flow_t *) flows; /* unicast, by the low half of their labels; NULL if vacant */
    ARRAY_OF(size_t) vacant;
    _Alignas(8) unsigned char received[64 << 10];
} datagrams_t;

static inline bool is_multicast(weir_connection_kind_t kind)
{
    return kind == WEIR_MULTICAST_SEND || kind == WEIR_MULTICAST_RECEIVE;
}

static inline weir_status_t fail_multicast(void)
{
    return fail(WEIR_UNSUPPORTED, "a multicast connection carries messages only, not RPC or RMA");
}

/* Whether a message is for flow_send(), rather than for the stream. */
static inline bool flow_carries(const weir_connection_t *connection, unsigned channel)
{
    return is_multicast(connection->kind) ||
           (channel == WEIR_CHANNEL_EVENTS && connection->state == CONNECTION_OPEN);
}

/* ---- flow.c ---- */

/* Fails unless the endpoint can make or take a connection of this kind. */
weir_status_t kind_check(const weir_endpoint_t *endpoint, weir_connection_kind_t kind);

weir_status_t flow_create(weir_connection_t *connection);
void flow_free(weir_connection_t *connection);
void datagrams_free(weir_endpoint_t *endpoint);

weir_status_t flow_open_socket(int family, int *socket);

/* Sets `largest` to what needs no fragments on the path of a connected socket. */
weir_status_t flow_measure(flow_t *flow, int socket);

weir_status_t flow_send(flow_t *flow, unsigned channel, const weir_bytes_t *parts, size_t count,
                        size_t size);

/* Passes some of a socket's waiting datagrams to `take`. */
void flow_read(datagrams_t *datagrams, int socket, void (*take)(void *context, weir_bytes_t bytes),
               void *context);

/* False, and counted, unless the datagram is from a holder of the flow's key. */
bool flow_authenticate(flow_t *flow, weir_bytes_t datagram, datagram_header_t *header);
void flow_deliver(flow_t *flow, weir_bytes_t datagram);

/* Microseconds since 1970. */
uint64_t flow_time(void);

/* ---- unicast.c ---- */

/* In the handshake of any kind but the default: the dialler's KIND frame, and the peer's. */
weir_status_t kind_propose(weir_connection_t *connection);
weir_status_t kind_received(weir_connection_t *connection, wire_frame_t *frame);

void unicast_forget(flow_t *flow);
void unicast_close_ports(weir_endpoint_t *endpoint);

/* ---- multicast.c ---- */

/* Opens the connection at once. The loop then completes its request. */
weir_status_t multicast_open(weir_connection_t *connection);

#endif
