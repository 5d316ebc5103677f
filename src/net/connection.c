/* A connection's life: from its socket's events to its end. */
#include "net/connection.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"
#include "net/request.h"
#include "net/tap.h"
#include "net/transport/tls.h"

static void on_socket(watch_t *watch, uint32_t events)
{
    weir_connection_t *connection = CONTAINER_OF(watch, weir_connection_t, watch);
    weir_status_t status = WEIR_OK;
    if (connection->state == CONNECTION_DIALLING) {
        status = dial_finish(connection);
    } else {
        if (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) {
            connection->outbox.blocked = false;
            connection_touch(connection);
        }
        if (events != EPOLLOUT && (watch->events & EPOLLIN))
            status = inbox_read(connection);
    }
    if (status != WEIR_OK)
        connection_fail(connection, status);
}

static bool try_socket(watch_t *watch)
{
    weir_connection_t *connection = CONTAINER_OF(watch, weir_connection_t, watch);
    if (connection->state != CONNECTION_OPEN)
        return false;
    bool heard_before = connection->heartbeat.heard;
    connection->heartbeat.heard = false;
    on_socket(watch, EPOLLIN);
    bool happened = connection->heartbeat.heard || connection->state != CONNECTION_OPEN ||
                    connection_is_stalled(connection);
    connection->heartbeat.heard |= heard_before;
    return happened;
}

static void announce_end(weir_connection_t *connection)
{
    connection_end(connection);
    if (connection->announced)
        event_announce(connection,
                       connection->status == WEIR_END ? WEIR_EVENT_CLOSED : WEIR_EVENT_LOST,
                       (weir_bytes_t){0});
}

static void on_timer(void *context)
{
    weir_connection_t *connection = context;
    if (connection->state == CONNECTION_FAILING) {
        announce_end(connection);
        return;
    }
    if (handshake_finish_accepting(connection))
        return;
    weir_status_t status = connection->state == CONNECTION_DIALLING
                               ? fail(WEIR_PEER_LOST, "no answer")
                               : heartbeat_check(connection);
    if (status != WEIR_OK)
        connection_fail(connection, status);
    else if (connection->state == CONNECTION_CLOSING)
        connection_touch(connection);
}

weir_status_t connection_create(weir_endpoint_t *endpoint, weir_connection_t **created)
{
    weir_connection_t *connection = calloc(1, sizeof *connection);
    handshake_t *handshake = calloc(1, sizeof *handshake);
    if (!connection || !handshake ||
        timer_init(&connection->timer, endpoint, on_timer, connection) != WEIR_OK) {
        free(connection);
        free(handshake);
        return fail_memory();
    }
    connection->endpoint = endpoint;
    connection->handshake = handshake;
    connection->references = 1;
    connection->link.socket = -1;
    connection->watch.ready = on_socket;
    connection->watch.try_input = try_socket;
    connection->peer = (peer_t){WEIR_FOREVER, 2 * GIB, 2 * GIB, {"an unknown peer"}};
    list_init(&connection->stalled);
    list_init(&connection->touched);
    list_init(&connection->requests);
    list_init(&connection->sending);
    rma_init(&connection->rma);
    list_append(&endpoint->connections, &connection->node);
    *created = connection;
    return WEIR_OK;
}

weir_status_t weir_connection_anchor(weir_endpoint_t *endpoint, weir_connection_t **connection)
{
    LOCKED(endpoint);
    TRY(connection_create(endpoint, connection));
    (*connection)->state = CONNECTION_DIALLING;
    return WEIR_OK;
}

void connection_free(weir_connection_t *connection)
{
    list_remove(&connection->node);
    list_remove(&connection->touched);
    list_remove(&connection->sending);
    free(connection->reason);
    free(connection);
}

weir_status_t connection_accept(weir_endpoint_t *endpoint, const weir_transport_t *transport,
                                int socket)
{
    weir_connection_t *connection;
    weir_status_t status = connection_create(endpoint, &connection);
    if (status != WEIR_OK) {
        close(socket);
        return status;
    }
    connection->transport = transport;
    connection->handshake->secret = endpoint->secret;
    connection->handshake->listener = endpoint->identity;
    connection->peer.name = stranger_name(socket);
    if ((status = handshake_start(connection, socket)) != WEIR_OK)
        connection_end(connection);
    return status;
}

void connection_rewatch(weir_connection_t *connection)
{
    uint32_t events = (connection_is_stalled(connection) ? 0 : EPOLLIN) |
                      (connection->outbox.blocked ? EPOLLOUT : 0);
    if (connection->state == CONNECTION_DIALLING)
        events = EPOLLOUT;
    else if (connection->state == CONNECTION_FAILING || connection->state == CONNECTION_ENDED)
        events = 0;
    if (connection->endpoint->tls && (events & ~connection->watch.events & EPOLLIN))
        tls_resume(connection);
    if (connection->fabric)
        events = fabric_watch(connection, events);
    weir_status_t status = loop_watch(&connection->endpoint->loop, &connection->watch,
                                      connection->link.socket, events);
    if (status != WEIR_OK)
        connection_fail_soon(connection, status);
}

void connection_hang_up(weir_connection_t *connection)
{
    if (connection->link.socket < 0)
        return;
    loop_watch(&connection->endpoint->loop, &connection->watch, connection->link.socket, 0);
    tap_detach(connection);
    if (connection->transport->detach)
        connection->transport->detach(&connection->link);
    /* A forked child may share the socket, and must not keep the peer waiting. */
    shutdown(connection->link.socket, SHUT_WR);
    close(connection->link.socket);
    connection->link = (weir_link_t){.socket = -1};
    inbox_clear(&connection->inbox);
    outbox_clear(&connection->outbox);
}

/* ---- Ending ---- */

const char *connection_reason(const weir_connection_t *connection)
{
    return connection->reason ? connection->reason : "the connection has ended";
}

weir_status_t connection_check(const weir_connection_t *connection)
{
    if (connection->status == WEIR_OK)
        return WEIR_OK;
    return fail(connection->status == WEIR_END ? WEIR_PEER_LOST : connection->status, "%s",
                connection_reason(connection));
}

static void keep_reason(weir_connection_t *connection, weir_status_t status, const char *cause)
{
    if (connection->status != WEIR_OK)
        return;
    const char *format = connection->dialled && connection->handshake ? "cannot connect to %s: %s"
                         : status == WEIR_END || connection->given_up ? "%s: %s"
                                                                      : "lost %s: %s";
    connection->status = status;
    if (asprintf(&connection->reason, format, connection->peer.name.s, cause) < 0)
        connection->reason = NULL;
}

/* Leaves the living states: nothing more is delivered, and every request fails. */
static void cease(weir_connection_t *connection, connection_state_t state, bool from_loop)
{
    connection->state = state;
    connection->lease.active = false;
    list_remove(&connection->stalled);
    atomic_store(&connection->outbox.congested, false);
    rma_drop(connection);
    requests_fail(connection, from_loop);
}

void connection_end(weir_connection_t *connection)
{
    if (connection->state == CONNECTION_ENDED)
        return;
    connection->state = CONNECTION_ENDED;
    timer_stop(&connection->timer);
    connection_rewatch(connection);
    connection_touch(connection);
}

/* The program hears nothing of a peer that never got in, and need not listen for one that breaks
 * the protocol, so the log must tell. One that had an old address, or gave up, is no cause. */
static void log_failure(const weir_connection_t *connection, weir_status_t status)
{
    bool harmless = status == WEIR_NOT_FOUND || status == WEIR_PEER_LOST;
    bool unreadable = status == WEIR_CORRUPT ||
                      (status == WEIR_UNSUPPORTED && connection->state == CONNECTION_OPEN);
    if (connection->announced ? unreadable : !harmless)
        log_warning("%s", connection_reason(connection));
    else
        log_debug("%s", connection_reason(connection));
}

void connection_fail(weir_connection_t *connection, weir_status_t status)
{
    if (connection->state == CONNECTION_CLOSING)
        connection_end(connection);
    if (!connection_is_alive(connection))
        return;
    if (connection->dialled && connection->state <= CONNECTION_AWAITING_HELLO &&
        (status = dial_again(connection, status)) == WEIR_OK)
        return;
    bool timed_out = status == WEIR_TIMEOUT;
    keep_reason(connection, timed_out ? WEIR_PEER_LOST : status, weir_last_error());
    log_failure(connection, status);
    cease(connection, CONNECTION_FAILING, true);
    announce_end(connection);
}

void connection_fail_soon(weir_connection_t *connection, weir_status_t status)
{
    if (connection->state == CONNECTION_CLOSING)
        connection_end(connection);
    if (!connection_is_alive(connection))
        return;
    keep_reason(connection, status, weir_last_error());
    cease(connection, CONNECTION_FAILING, false);
    connection_rewatch(connection);
    timer_start(&connection->timer, 0);
}

static void dismantle(weir_connection_t *connection)
{
    connection->dismantled = true;
    connection_hang_up(connection);
    handshake_free(connection);
    flow_free(connection);
    lease_end(connection);
    ring_detach(&connection->ring);
    spares_free(&connection->endpoint->spares); /* this peer may have been their only use */
    timer_destroy(&connection->timer);
    if (--connection->references == 0)
        connection_free(connection);
}

/* A closing connection may end once its last bytes are safe with the peer. */
static void try_to_finish_closing(weir_connection_t *connection)
{
    const double first_look = 1e-3;
    if (!outbox_is_empty(&connection->outbox))
        return;
    if (connection->outbox.broken || !connection->transport->undelivered ||
        !connection->transport->undelivered(&connection->link)) {
        connection_end(connection);
    } else if (!connection->outbox.finished) {
        connection->outbox.finished = true;
        connection->heartbeat.period = first_look;
        timer_start(&connection->timer, first_look);
    }
}

void connection_settle(weir_connection_t *connection)
{
    if (connection->dismantled || connection->state == CONNECTION_FAILING)
        return;
    if (connection->state == CONNECTION_ENDED) {
        dismantle(connection);
        return;
    }
    tenant_settle(connection);
    outbox_flush(connection);
    if (connection->state == CONNECTION_CLOSING)
        try_to_finish_closing(connection);
}

void connection_say_farewell(weir_connection_t *connection, frame_type_t farewell, const char *text)
{
    cease(connection, CONNECTION_CLOSING, false);
    outbox_frame(connection, farewell, text, strnlen(text, ERROR_TEXT_MAX));
}

static void stop_using(weir_connection_t *connection, frame_type_t farewell, const char *text)
{
    keep_reason(connection, WEIR_CANCELLED, "this side closed the connection");
    if (farewell == FRAME_CLOSE && handshake_must_finish(connection)) {
        rma_drop(connection);
        requests_fail(connection, false);
    } else if (farewell == FRAME_CLOSE && connection->state == CONNECTION_OPEN) {
        connection_say_farewell(connection, FRAME_CLOSE, text);
    } else if (farewell && connection->state == CONNECTION_KNOCKING) {
        connection_say_farewell(connection, FRAME_REJECT, text);
    } else {
        cease(connection, CONNECTION_CLOSING, false);
        connection_end(connection);
    }
}

static void give_up(weir_connection_t *connection, frame_type_t farewell, const char *text)
{
    if (connection->given_up)
        return;
    connection->given_up = true;
    if (connection_is_alive(connection))
        stop_using(connection, farewell, text);
    else
        connection_end(connection);
    if (connection->dialled && --connection->references == 0)
        connection_free(connection);
}

void weir_connection_close(weir_connection_t *connection)
{
    if (!connection)
        return;
    LOCKED(connection->endpoint);
    give_up(connection, FRAME_CLOSE, "");
}

void weir_connection_abort(weir_connection_t *connection)
{
    if (!connection)
        return;
    LOCKED(connection->endpoint);
    give_up(connection, 0, "");
}

void weir_connection_drop(weir_connection_t *connection, weir_status_t status)
{
    LOCKED(connection->endpoint);
    if (connection_is_alive(connection))
        connection_fail_soon(connection, status == WEIR_OK ? WEIR_PEER_LOST : status);
}

void weir_reject(weir_connection_t *connection, const char *reason)
{
    LOCKED(connection->endpoint);
    give_up(connection, FRAME_REJECT, reason ? reason : "");
}

/* ---- Handles ---- */

void weir_connection_retain(weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    connection->references++;
}

void weir_connection_release(weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    if (--connection->references == 0)
        connection_free(connection);
}

weir_status_t weir_connection_status(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return connection_check(connection);
}

void weir_connection_set_data(weir_connection_t *connection, void *data)
{
    LOCKED(connection->endpoint);
    connection->data = data;
}

void *weir_connection_data(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return connection->data;
}

weir_endpoint_t *weir_connection_endpoint(const weir_connection_t *connection)
{
    return connection->endpoint;
}

const char *weir_connection_transport(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return connection->kind >= WEIR_UNRELIABLE ? "udp" : connection->transport->name;
}

bool weir_connection_can_map(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return connection->transport->shares_memory;
}

const char *weir_connection_peer(const weir_connection_t *connection)
{
    return connection->peer.name.s;
}
