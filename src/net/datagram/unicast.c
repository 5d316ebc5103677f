/* Kinds of connection between two peers. An unreliable one is a tcp connection like any other,
 * which proves the secret, shows when the peer goes, and tells each side where to send its
 * datagrams. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "net/datagram/flow.h"

typedef struct port {
    list_t node;
    datagrams_t *datagrams;
    inet_t address; /* with no port number */
    uint16_t number;
    int socket;
    watch_t watch;
} port_t;

/* ---- Ports ---- */

static void take(void *context, weir_bytes_t datagram)
{
    const datagrams_t *datagrams = context;
    /* The label only picks the key that the datagram is checked with. */
    weir_cursor_t bytes = weir_cursor(datagram.data, datagram.size);
    uint64_t label = weir_cursor_u64(&bytes);
    flow_t *flow =
        (uint32_t)label < datagrams->flows.count ? datagrams->flows.items[(uint32_t)label] : NULL;
    datagram_header_t header;
    if (!flow || flow->own_label != label || !flow_authenticate(flow, datagram, &header))
        return;
    if (!replay_admit(&flow->replay, header.sequence)) {
        flow->counts[WEIR_DATAGRAMS_REPLAYED]++;
        return;
    }
    /* The peer's ACCEPT left before this did, but the loop may not have come to it yet. */
    watch_t *stream = &flow->connection->watch;
    if (flow->connection->state == CONNECTION_AWAITING_INTRODUCTION)
        stream->ready(stream, EPOLLIN);
    flow_deliver(flow, datagram);
}

static void on_readable(watch_t *watch, uint32_t events)
{
    (void)events;
    port_t *port = CONTAINER_OF(watch, port_t, watch);
    flow_read(port->datagrams, port->socket, take, port->datagrams);
}

static weir_status_t bind_port(const weir_endpoint_options_t *options, port_t *port)
{
    inet_t address = port->address;
    socklen_t size = inet_size(&address);
    for (unsigned number = options->port_first; number <= options->port_last; number++) {
        inet_set_port(&address, (uint16_t)number);
        if (bind(port->socket, &address.any, size) == 0 &&
            getsockname(port->socket, &address.any, &size) == 0) {
            port->number = inet_port(&address);
            return WEIR_OK;
        }
        if (errno != EADDRINUSE)
            return fail_errno("cannot open a UDP port");
    }
    return fail(WEIR_FULL, "every UDP port from %u to %u is in use; widen the range",
                options->port_first, options->port_last);
}

static weir_status_t open_port(weir_endpoint_t *endpoint, port_t *port)
{
    TRY(flow_open_socket(port->address.any.sa_family, &port->socket));
    weir_status_t status = bind_port(&endpoint->options, port);
    if (status == WEIR_OK)
        status = loop_watch(&endpoint->loop, &port->watch, port->socket, EPOLLIN);
    if (status != WEIR_OK)
        close(port->socket);
    return status;
}

static weir_status_t find_port(weir_endpoint_t *endpoint, const inet_t *address, port_t **found)
{
    datagrams_t *datagrams = endpoint->datagrams;
    LIST_EACH (node, &datagrams->ports) {
        *found = CONTAINER_OF(node, port_t, node);
        if (memcmp(&(*found)->address.any, &address->any, inet_size(address)) == 0)
            return WEIR_OK;
    }
    port_t *port = *found = malloc(sizeof *port);
    if (!port)
        return fail_memory();
    *port = (port_t){.datagrams = datagrams, .address = *address, .watch.ready = on_readable};
    weir_status_t status = open_port(endpoint, port);
    if (status == WEIR_OK)
        list_append(&datagrams->ports, &port->node);
    else
        free(port);
    return status;
}

void unicast_close_ports(weir_endpoint_t *endpoint)
{
    for (list_t *node; (node = list_pop(&endpoint->datagrams->ports));) {
        port_t *port = CONTAINER_OF(node, port_t, node);
        close(port->socket);
        free(port);
    }
}

/* ---- Flows ---- */

static weir_status_t choose_label(flow_t *flow)
{
    datagrams_t *datagrams = flow->connection->endpoint->datagrams;
    uint32_t random;
    TRY(io_random(&random, sizeof random));
    if (datagrams->vacant.count == 0) {
        /* With room for every slot to be vacant, forgetting a flow cannot fail. */
        if (!ARRAY_RESERVE(datagrams->vacant, datagrams->flows.count + 1) ||
            !ARRAY_PUSH(datagrams->flows, NULL))
            return fail_memory();
        datagrams->vacant.items[datagrams->vacant.count++] = datagrams->flows.count - 1;
    }
    size_t slot = datagrams->vacant.items[--datagrams->vacant.count];
    datagrams->flows.items[slot] = flow;
    flow->own_label = (uint64_t)(random | 1) << 32 | slot;
    return WEIR_OK;
}

void unicast_forget(flow_t *flow)
{
    datagrams_t *datagrams = flow->connection->endpoint->datagrams;
    if (flow->own_label == 0)
        return;
    datagrams->flows.items[(uint32_t)flow->own_label] = NULL;
    datagrams->vacant.items[datagrams->vacant.count++] = (uint32_t)flow->own_label;
}

/* The nonces tie a key to this connection, and their order to one direction. No proof's text is as
 * long, so no proof is a key. */
static weir_status_t derive_keys(flow_t *flow)
{
    const handshake_t *handshake = flow->connection->handshake;
    EVP_MAC_CTX *sealer = flow->connection->endpoint->datagrams->sealer;
    weir_bytes_t own = {handshake->own_nonce, NONCE_SIZE};
    weir_bytes_t peer = {handshake->peer_nonce, NONCE_SIZE};
    TRY(seal_digest(sealer, &handshake->secret, own, peer, &flow->send_key));
    return seal_digest(sealer, &handshake->secret, peer, own, &flow->receive_key);
}

/* Datagrams go between the addresses of the tcp connection, and so where `listen` allows. */
static weir_status_t start_flow(weir_connection_t *connection, uint16_t *port_number)
{
    TRY(flow_create(connection));
    flow_t *flow = connection->flow;
    int stream = connection->link.socket;
    inet_t own = {0};
    if (getsockname(stream, &own.any, &(socklen_t){sizeof own}) != 0 ||
        getpeername(stream, &flow->destination.any, &(socklen_t){sizeof own}) != 0)
        return fail(WEIR_PEER_LOST, "it died, or dropped the connection");
    inet_unmap(&own);
    inet_unmap(&flow->destination);
    inet_set_port(&own, 0);
    inet_set_port(&flow->destination, 0);
    port_t *port;
    TRY(find_port(connection->endpoint, &own, &port));
    flow->socket = port->socket;
    *port_number = port->number;
    TRY(flow_measure(flow, stream));
    TRY(derive_keys(flow));
    return choose_label(flow);
}

weir_status_t kind_propose(weir_connection_t *connection)
{
    uint16_t port = 0;
    if (connection->kind == WEIR_UNRELIABLE)
        TRY(start_flow(connection, &port));
    size_t mark;
    weir_buffer_t *body = outbox_begin(connection, FRAME_KIND, &mark);
    weir_buffer_u8(body, (uint8_t)connection->kind);
    if (connection->flow) {
        weir_buffer_u32(body, port);
        weir_buffer_u32(body, (uint32_t)connection->flow->largest);
        weir_buffer_u64(body, connection->flow->own_label);
    }
    outbox_finish(connection, mark);
    return WEIR_OK;
}

static weir_status_t agree(weir_connection_t *connection, weir_connection_kind_t kind)
{
    if (connection->kind != WEIR_RELIABLE_ORDERED ||
        (kind != WEIR_RELIABLE_UNORDERED && kind != WEIR_UNRELIABLE) ||
        (kind == WEIR_UNRELIABLE && strcmp(connection->transport->name, "tcp") != 0))
        return fail_protocol("a kind of connection that is unknown or out of turn");
    connection->kind = kind;
    weir_status_t status = kind_check(connection->endpoint, kind);
    if (status == WEIR_OK && (status = kind_propose(connection)) == WEIR_OK)
        return WEIR_OK;
    failure_t refusal = {0};
    failure_keep(&refusal, status);
    outbox_frame(connection, FRAME_REJECT, refusal.text, strlen(refusal.text));
    outbox_flush(connection);
    return failure_raise(&refusal);
}

weir_status_t kind_received(weir_connection_t *connection, wire_frame_t *frame)
{
    weir_connection_kind_t kind = weir_cursor_u8(&frame->body);
    if (!connection->dialled)
        TRY(agree(connection, kind));
    flow_t *flow = connection->flow;
    if (flow) {
        uint32_t port = weir_cursor_u32(&frame->body);
        uint32_t largest = weir_cursor_u32(&frame->body);
        flow->last_sent.label = weir_cursor_u64(&frame->body);
        flow->largest = MIN(flow->largest, largest);
        inet_set_port(&flow->destination, (uint16_t)port);
        frame->body.failed |= port == 0 || port > UINT16_MAX;
    }
    if (frame->body.failed || kind != connection->kind)
        return fail_protocol("a malformed kind of connection");
    return WEIR_OK;
}
