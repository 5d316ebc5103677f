/* Listening sockets. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"

static void listen_again(void *context)
{
    listener_t *listener = context;
    if (loop_watch(&listener->endpoint->loop, &listener->watch, listener->socket, EPOLLIN))
        timer_start(&listener->retry, 1);
}

/* The peer stays in the kernel's queue, which would otherwise keep the loop spinning. */
static void pause_listening(listener_t *listener)
{
    status_from_errno("cannot accept a peer on %s, and will try again", listener->transport->name);
    log_warning("%s", weir_last_error());
    if (strangers_evict(listener->endpoint))
        return;
    loop_watch(&listener->endpoint->loop, &listener->watch, listener->socket, 0);
    timer_start(&listener->retry, 1);
}

static void accept_peers(watch_t *watch, uint32_t events)
{
    (void)events;
    enum { PEERS_A_PASS = 16 };
    listener_t *listener = CONTAINER_OF(watch, listener_t, watch);
    for (int i = 0; i < PEERS_A_PASS; i++) {
        int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                pause_listening(listener);
            return;
        }
        if (connection_accept(listener->endpoint, listener->transport, socket) != WEIR_OK)
            log_warning("cannot accept a peer: %s", weir_last_error());
    }
}

static weir_status_t listener_open(weir_endpoint_t *endpoint, const weir_transport_t *transport)
{
    listener_t *listener = &endpoint->listeners[endpoint->listener_count];
    *listener = (listener_t){endpoint, transport, .watch.ready = accept_peers};
    char routes[WEIR_ADDRESS_MAX / 2 + 64];
    TRY(transport->check());
    TRY(timer_init(&listener->retry, endpoint, listen_again, listener));
    TRY(transport->listen(&endpoint->options, &listener->socket, routes, sizeof routes));
    endpoint->listener_count++;
    TRY(address_add(endpoint->address, transport->name, routes));
    return loop_watch(&endpoint->loop, &listener->watch, listener->socket, EPOLLIN);
}

weir_status_t listeners_open(weir_endpoint_t *endpoint)
{
    address_start(endpoint->address, &endpoint->identity);
    if (endpoint->transport)
        return listener_open(endpoint, endpoint->transport);

    /* Nothing was asked for by name, so a transport that cannot work here is left out. */
    const weir_transport_t *transport;
    for (size_t i = 0; (transport = transport_at(i)) && !transport_is_fabric(transport); i++) {
        weir_status_t status = listener_open(endpoint, transport);
        if (status != WEIR_OK && status != WEIR_UNSUPPORTED)
            return status;
    }
    return endpoint->listener_count > 0 ? WEIR_OK : WEIR_UNSUPPORTED;
}

void listeners_close(weir_endpoint_t *endpoint)
{
    while (endpoint->listener_count > 0) {
        listener_t *listener = &endpoint->listeners[--endpoint->listener_count];
        loop_watch(&endpoint->loop, &listener->watch, listener->socket, 0);
        timer_destroy(&listener->retry);
        close(listener->socket);
    }
}
