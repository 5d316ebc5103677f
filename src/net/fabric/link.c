/* A connection's life on a fabric. Its socket carries the handshake up to the libraries' addresses.
 * After that it only shows the end: one byte if the peer is closing, and then the hang-up. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "net/fabric/port.h"
#include "net/transport/socket.h"

/* A dead peer's last parcels come by another way than the news of its death. */
static const double STRAGGLING = 10e-3;
enum { MOST_WAITS = 200 }; /* more, of a tenth as long, while the library is busy */
/* How long a close waits for a peer that is not running to take what the library has sent. */
static const double LINGERING = 0.25;

void link_stir(link_t *link)
{
    if (!link->connection || !list_empty(&link->ready))
        return;
    list_append(&link->port->ready, &link->ready);
    port_wake(link->port);
}

void link_break(link_t *link)
{
    if (link->broken || !link->connection)
        return;
    link->broken = true;
    timer_start(&link->timer, STRAGGLING);
    link_stir(link);
}

static void on_quiet(void *context)
{
    link_t *link = context;
    port_t *port = link->port;
    if (port->table->progress(port->library) && ++link->waits < MOST_WAITS) {
        timer_start(&link->timer, STRAGGLING / 10);
        return;
    }
    link->drained = true;
    link_stir(link);
}

static void on_socket(watch_t *watch, uint32_t events)
{
    (void)events;
    link_t *link = CONTAINER_OF(watch, link_t, watch);
    int socket = link->connection->link.socket;
    ssize_t got = recv(socket, &(char){0}, 1, 0);
    if (got > 0) {
        link->peer_is_closing = true;
        link_stir(link);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        link->hung_up = true;
        loop_watch(&link->port->endpoint->loop, watch, socket, 0);
        link_break(link);
    }
}

static bool can_read(const link_t *link)
{
    return (link->events & EPOLLIN) && (parcel_is_waiting(link) || link->drained);
}

static bool can_write(const link_t *link)
{
    return (link->events & EPOLLOUT) && (parcel_has_room(link) || link->broken);
}

void link_serve(link_t *link)
{
    weir_connection_t *connection = link->connection;
    if (can_write(link) || connection->state == CONNECTION_CLOSING) {
        connection->outbox.blocked = false;
        connection_touch(connection);
    }
    weir_status_t status = can_read(link) ? inbox_read(connection) : WEIR_OK;
    if (status != WEIR_OK)
        connection_fail(connection, status);
    parcel_give_credit(link);
    if (connection->state == CONNECTION_OPEN && connection->rma.windows) {
        rma_start_waiting(connection);
        remote_run(connection);
    }
    if (can_read(link))
        link_stir(link);
}

uint32_t fabric_watch(weir_connection_t *connection, uint32_t events)
{
    link_t *link = connection->fabric;
    link->events = events;
    if (link->peer && (can_read(link) || (can_write(link) && link->socket_left == 0)))
        link_stir(link);
    if (!link->introduced)
        return events;
    return events & ((link->peer ? 0 : EPOLLIN) | (link->socket_left > 0 ? EPOLLOUT : 0));
}

size_t fabric_backlog(const weir_connection_t *connection)
{
    return connection->fabric->sending_bytes;
}

/* ---- Starting ---- */

static weir_status_t add_to_port(link_t *link)
{
    port_t *port = link->port;
    size_t index = 0;
    while (index < port->links.count && port->links.items[index])
        index++;
    if (index == LINK_INDEXES || (index == port->links.count && !ARRAY_PUSH(port->links, NULL)))
        return fail_memory();
    TRY(io_random(&link->token, sizeof link->token));
    TRY(timer_init(&link->timer, port->endpoint, on_quiet, link));
    link->token = link->token * LINK_INDEXES + index;
    port->links.items[index] = link;
    return WEIR_OK;
}

weir_status_t link_attach(weir_link_t *socket, bool dialled)
{
    weir_connection_t *connection = CONTAINER_OF(socket, weir_connection_t, link);
    TRY(tcp_transport.attach(socket, dialled));
    link_t *link = malloc(sizeof *link);
    if (!link)
        return fail_memory();
    *link = (link_t){port_of(connection->endpoint, connection->transport), connection,
                     .references = 1, .watch.ready = on_socket};
    list_t *lists[] = {&link->ready, &link->refused, &link->unposted, &link->parcels,
                       &link->operations};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    weir_status_t status = add_to_port(link);
    if (status == WEIR_OK)
        socket->state = connection->fabric = link;
    else
        free(link);
    return status;
}

void fabric_introduce(weir_connection_t *connection)
{
    link_t *link = connection->fabric;
    weir_bytes_t address = link->port->facts.address;
    size_t mark;
    weir_buffer_t *body = outbox_begin(connection, FRAME_FABRIC, &mark);
    weir_buffer_text(body, connection->transport->name);
    weir_buffer_u64(body, link->token);
    weir_buffer_bytes(body, address.data, address.size);
    outbox_finish(connection, mark);
    link->introduced = true;
    link->socket_left = connection->outbox.queue.size - connection->outbox.sent;
    outbox_flush(connection);
}

weir_status_t fabric_met(weir_connection_t *connection, wire_frame_t *frame)
{
    link_t *link = connection->fabric;
    const char *name = weir_cursor_text(&frame->body);
    uint64_t token = weir_cursor_u64(&frame->body);
    weir_bytes_t address = weir_cursor_bytes(&frame->body);
    if (frame->body.failed || (link && link->peer))
        return fail_protocol("a malformed address");
    if (!link || strcmp(name, connection->transport->name) != 0)
        return fail(WEIR_UNSUPPORTED, "it uses transport '%.20s', and this side '%s'", name,
                    connection->transport->name);
    port_t *port = link->port;
    const char *failure = port->table->join(port->library, address, &link->peer);
    if (failure)
        return fail(WEIR_UNSUPPORTED, "%s does not reach it: %s", name, failure);
    link->peer_token = token;
    port_wake(port);

    /* This also ends the connection's own watch on the socket. */
    outbox_flush(connection);
    if (link->socket_left > 0)
        return fail(WEIR_PEER_LOST, "it does not take this side's address");
    return loop_watch(&port->endpoint->loop, &link->watch, connection->link.socket, EPOLLIN);
}

/* ---- Ending ---- */

/* What a library has sent may still be lost if it is closed, so the peer gets time to hang up. */
bool link_undelivered(weir_link_t *socket)
{
    link_t *link = link_of(socket);
    if (!link->peer || link->broken)
        return false;
    if (link->closed_at == 0) {
        send(socket->socket, "", 1, MSG_NOSIGNAL);
        link->closed_at = clock_now();
    }
    if (link->sending > 0)
        link->closed_at = clock_now();
    return !link->peer_is_closing && clock_now() < link->closed_at + LINGERING;
}

void link_release(link_t *link)
{
    if (--link->references > 0)
        return;
    if (link->peer)
        link->port->table->leave(link->port->library, link->peer);
    slots_trim(link->port);
    free(link);
}

void link_detach(weir_link_t *socket)
{
    link_t *link = link_of(socket);
    if (!link)
        return;
    port_t *port = link->port;
    weir_connection_t *connection = link->connection;
    exposures_abandon(link, link->hung_up || connection->status == WEIR_END);
    connection->fabric = NULL;
    link->connection = NULL;
    port->links.items[link->token % LINK_INDEXES] = NULL;
    loop_watch(&port->endpoint->loop, &link->watch, socket->socket, 0);
    timer_destroy(&link->timer);
    list_remove(&link->ready);
    list_remove(&link->refused);
    for (list_t *node; (node = list_pop(&link->parcels));)
        slot_return(port, CONTAINER_OF(node, slot_t, node));
    for (list_t *node; (node = list_pop(&link->unposted));)
        slot_finish(CONTAINER_OF(node, slot_t, node));
    link_release(link);
    slots_trim(port);
}
