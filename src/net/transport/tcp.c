/* tcp, over IPv4 or IPv6. */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/support.h"
#include "net/transport/inet.h"
#include "net/transport/socket.h"

static weir_status_t tcp_check(void)
{
    return socket_check(AF_INET);
}

static weir_status_t listen_failure(const weir_endpoint_options_t *options)
{
    if (errno == EADDRINUSE)
        return WEIR_BUSY;
    if (errno != EADDRNOTAVAIL)
        return fail_errno("cannot listen for tcp peers");
    if (options->listen)
        return fail(WEIR_INVALID, "listen='%s' is not an address of this host", options->listen);
    return fail(WEIR_UNSUPPORTED, "the loopback interface is down; bring it up, or set listen");
}

/* Fills in the port that was bound. Returns WEIR_BUSY, with no text, if it is taken. */
static weir_status_t listen_at(const weir_endpoint_options_t *options, inet_t *address,
                               int *listener)
{
    TRY(socket_open(address->any.sa_family, listener));
    socket_set(*listener, SOL_SOCKET, SO_REUSEADDR, options->port_first != 0);
    if (address->any.sa_family == AF_INET6)
        socket_set(*listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    socklen_t size = inet_size(address);
    if (bind(*listener, &address->any, size) == 0 && listen(*listener, SOMAXCONN) == 0 &&
        getsockname(*listener, &address->any, &size) == 0)
        return WEIR_OK;
    weir_status_t status = listen_failure(options);
    close(*listener);
    return status;
}

static weir_status_t tcp_listen(const weir_endpoint_options_t *options, int *listener, char *routes,
                                size_t capacity)
{
    inet_t address;
    TRY(inet_choose(options->listen, &address));
    weir_status_t status = WEIR_BUSY;
    for (unsigned port = options->port_first; port <= options->port_last && status == WEIR_BUSY;
         port++) {
        inet_set_port(&address, (uint16_t)port);
        status = listen_at(options, &address, listener);
    }
    if (status == WEIR_BUSY)
        return fail(status, "every port from %u to %u is in use; widen the range",
                    options->port_first, options->port_last);
    if (status == WEIR_OK && (status = inet_routes(&address, routes, capacity)) != WEIR_OK)
        close(*listener);
    return status;
}

static weir_status_t tcp_dial(const char *route, bool nearby, int *socket)
{
    inet_t address;
    TRY(inet_parse_route(route, &address));
    if (!nearby && inet_is_loopback(&address))
        return fail(WEIR_UNSUPPORTED,
                    "it is on another host or network namespace and listens on loopback only; set "
                    "listen there, to an interface, an address or 'all'");
    return socket_dial(&address.any, inet_size(&address), socket);
}

static weir_status_t tcp_attach(weir_link_t *link, bool dialled)
{
    (void)dialled;
    socket_set(link->socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return WEIR_OK;
}

static ssize_t tcp_receive(weir_link_t *link, void *data, size_t size, int *descriptor)
{
    (void)descriptor;
    return recv(link->socket, data, size, 0);
}

/* Bytes that reach a closed socket reset the connection, which discards what is unacknowledged. */
static bool tcp_undelivered(weir_link_t *link)
{
    int bytes;
    return ioctl(link->socket, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

const weir_transport_t tcp_transport = {
    .size = sizeof(weir_transport_t),
    .name = "tcp",
    .check = tcp_check,
    .listen = tcp_listen,
    .dial = tcp_dial,
    .attach = tcp_attach,
    .send = socket_send,
    .send_file = socket_send_file,
    .receive = tcp_receive,
    .undelivered = tcp_undelivered,
};
