/* Connecting: tries the routes of an address in turn, fastest transport first. */
#include <errno.h>
#include <stdio.h>

#include "net/connection.h"
#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"
#include "net/request.h"
#include "net/transport/socket.h"

static bool is_nearby(const weir_connection_t *connection)
{
    uint64_t place = connection->handshake->listener.place;
    return place == 0 || place == connection->endpoint->identity.place;
}

static bool was_answered(const handshake_t *handshake)
{
    return handshake->outcome == WEIR_NOT_FOUND || handshake->outcome == WEIR_DENIED;
}

/* Keeps the text of every route that was really tried, and the status that says the most. */
static void note_failure(handshake_t *handshake, weir_status_t status)
{
    bool tried_before = handshake->outcome != WEIR_OK && handshake->outcome != WEIR_UNSUPPORTED;
    if (tried_before && status == WEIR_UNSUPPORTED)
        return;
    size_t used = tried_before ? strlen(handshake->failures) : 0;
    snprintf(handshake->failures + used, sizeof handshake->failures - used, "%s%s: %s",
             used ? "; " : "", handshake->route, weir_last_error());
    if (status == WEIR_DENIED || !was_answered(handshake))
        handshake->outcome = status;
}

/* A nearby endpoint that is gone, or refuses, on one route does so on all. From afar, one of a
 * host's addresses may lead to some other host. */
static bool is_hopeless(const weir_connection_t *connection)
{
    return was_answered(connection->handshake) && is_nearby(connection);
}

/* NULL if any will do. */
static const weir_transport_t *only_transport(const weir_connection_t *connection)
{
    return connection->kind == WEIR_UNRELIABLE ? &tcp_transport : connection->endpoint->transport;
}

static bool next_route(weir_connection_t *connection, address_part_t *route)
{
    handshake_t *handshake = connection->handshake;
    const weir_transport_t *only = only_transport(connection);
    const weir_transport_t *transport;
    for (; (transport = transport_at(handshake->transport_index)); handshake->transport_index++) {
        if ((!only || only == transport) &&
            address_value(handshake->address, transport->name, handshake->route_index++, route)) {
            connection->transport = transport;
            snprintf(handshake->route, sizeof handshake->route, "%s %.100s", transport->name,
                     route->text);
            return true;
        }
        handshake->route_index = 0;
    }
    return false;
}

/* Of a host's addresses, some may lead nowhere from here. Only the last gets the whole timeout. */
static double route_patience(const weir_connection_t *connection)
{
    const handshake_t *handshake = connection->handshake;
    double timeout = connection->endpoint->options.timeout;
    double limit = was_answered(handshake) ? 1 : 4;
    address_part_t route;
    bool hurry =
        was_answered(handshake) || address_value(handshake->address, connection->transport->name,
                                                 handshake->route_index, &route);
    return hurry && (timeout < 0 || timeout > limit) ? limit : timeout;
}

static weir_status_t final_failure(const weir_connection_t *connection)
{
    const handshake_t *handshake = connection->handshake;
    const weir_transport_t *only = only_transport(connection);
    if (handshake->outcome != WEIR_OK)
        return fail(handshake->outcome, "%s", handshake->failures);
    if (address_value(handshake->address, "udp", 0, &(address_part_t){""}))
        return fail(WEIR_INVALID, "that is a group's address; choose a multicast kind");
    if (connection->endpoint->tls)
        return fail(WEIR_UNSUPPORTED, "it does not listen on transport 'tcp', which TLS needs");
    if (only)
        return fail(WEIR_UNSUPPORTED, "it does not listen on transport '%s'", only->name);
    return fail(WEIR_UNSUPPORTED, "it listens on no transport that this build has");
}

static weir_status_t dial_next(weir_connection_t *connection)
{
    address_part_t route;
    while (!is_hopeless(connection) && next_route(connection, &route)) {
        int socket;
        weir_status_t status =
            fabric_prepare(connection->endpoint, connection->transport, is_nearby(connection));
        if (status == WEIR_OK)
            status = connection->transport->dial(route.text, is_nearby(connection), &socket);
        if (status == WEIR_OK) {
            connection->state = CONNECTION_DIALLING;
            connection->link.socket = socket;
            timer_start(&connection->timer, route_patience(connection));
            connection_rewatch(connection);
            return WEIR_OK;
        }
        note_failure(connection->handshake, status);
    }
    return final_failure(connection);
}

weir_status_t dial_again(weir_connection_t *connection, weir_status_t status)
{
    /* Whatever answered without a hello, or hung up, is not the endpoint that was there. */
    if (status == WEIR_TIMEOUT)
        status = WEIR_PEER_LOST;
    else if (connection->state == CONNECTION_AWAITING_HELLO &&
             (status == WEIR_PEER_LOST || status == WEIR_CORRUPT))
        status = WEIR_NOT_FOUND;
    else if (status == WEIR_UNSUPPORTED)
        return status;
    note_failure(connection->handshake, status);
    connection_hang_up(connection);
    return dial_next(connection);
}

weir_status_t dial_finish(weir_connection_t *connection)
{
    int code;
    if (getsockopt(connection->link.socket, SOL_SOCKET, SO_ERROR, &code,
                   &(socklen_t){sizeof code}) != 0)
        code = errno;
    if (code == 0)
        return handshake_start(connection, connection->link.socket);
    errno = code;
    return socket_dial_failure();
}

static void stop_connecting(weir_connection_t *connection, void *work)
{
    (void)work;
    connection_fail_soon(connection, fail(WEIR_CANCELLED, "the attempt was given up"));
}

static weir_status_t start(weir_connection_t *connection, const char *address,
                           const weir_connect_options_t *options, weir_request_t **request)
{
    handshake_t *handshake = connection->handshake;
    TRY(address_identity(address, &handshake->listener));
    snprintf(handshake->address, sizeof handshake->address, "%s", address);
    address_part_t host = {"an unnamed host"};
    address_value(address, "host", 0, &host);
    snprintf(connection->peer.name.s, sizeof connection->peer.name.s, "the endpoint on %.100s",
             host.text);
    if (options->greeting.size > WEIR_GREETING_MAX)
        return fail(WEIR_INVALID, "a greeting is at most %d bytes", WEIR_GREETING_MAX);
    weir_buffer_raw(&handshake->greeting, options->greeting.data, options->greeting.size);
    TRY(weir_buffer_status(&handshake->greeting));

    TRY(kind_check(connection->endpoint, options->kind));
    connection->kind = options->kind;
    weir_status_t status =
        is_multicast(options->kind) ? multicast_open(connection) : dial_next(connection);
    TRY(status_context(status, "cannot connect to %s", connection->peer.name.s));
    TRY(weir_request_start(connection, options->request, &handshake->request, request));
    request_on_withdrawal(connection, handshake->request, stop_connecting, NULL);
    return WEIR_OK;
}

weir_status_t weir_connect(weir_endpoint_t *endpoint, const char *address,
                           const weir_secret_t *secret, const weir_connect_options_t *given,
                           weir_connection_t **made, weir_request_t **request)
{
    LOCKED(endpoint);
    *made = NULL;
    if (request)
        *request = NULL;
    if (endpoint->closing)
        return fail(WEIR_CANCELLED, "the endpoint is closing");
    weir_connect_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_CONNECT()"));

    weir_connection_t *connection;
    TRY(connection_create(endpoint, &connection));
    connection->dialled = true;
    connection->data = options.data;
    connection->handshake->secret = secret ? *secret : endpoint->secret;
    weir_status_t status = start(connection, address, &options, request);
    if (status != WEIR_OK) {
        connection_end(connection);
        return status;
    }
    connection->announced = true;
    connection->references++;
    *made = connection;
    return WEIR_OK;
}

weir_status_t weir_connect_wait(weir_endpoint_t *endpoint, const char *address,
                                const weir_secret_t *secret, double timeout,
                                weir_connection_t **connection)
{
    LOCKED(endpoint);
    weir_request_t *request;
    TRY(weir_connect(endpoint, address, secret, NULL, connection, &request));
    weir_status_t status = weir_request_wait(request, timeout);
    if (status == WEIR_TIMEOUT)
        weir_fail(status, "cannot connect to %s: no answer within %g s", (*connection)->peer.name.s,
                  timeout);
    if (status != WEIR_OK) {
        failure_t failure = {0};
        failure_keep(&failure, status);
        weir_connection_abort(*connection);
        *connection = NULL;
        failure_raise(&failure);
    }
    weir_request_free(request);
    return status;
}
