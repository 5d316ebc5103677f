#include "net/datagram/flow.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <time.h>

#include "net/tap.h"

enum { OVERHEAD = sizeof(datagram_header_t) + TAG_SIZE };

weir_status_t kind_check(const weir_endpoint_t *endpoint, weir_connection_kind_t kind)
{
    if ((unsigned)kind > WEIR_MULTICAST_RECEIVE)
        return fail(WEIR_INVALID, "there is no kind of connection numbered %u", kind);
    if (kind >= WEIR_UNRELIABLE && endpoint->tls)
        return fail(WEIR_UNSUPPORTED, "datagrams are not encrypted, so an endpoint with TLS "
                                      "refuses them; use another endpoint");
    if (kind >= WEIR_UNRELIABLE && endpoint->transport &&
        strcmp(endpoint->transport->name, "tcp") != 0)
        return fail(WEIR_UNSUPPORTED, "datagrams need an endpoint that may use tcp, not only '%s'",
                    endpoint->transport->name);
    return WEIR_OK;
}

static weir_status_t datagrams_open(weir_endpoint_t *endpoint)
{
    EVP_MAC_CTX *sealer;
    TRY(sealer_open(&sealer));
    if (!(endpoint->datagrams = calloc(1, sizeof *endpoint->datagrams))) {
        EVP_MAC_CTX_free(sealer);
        return fail_memory();
    }
    endpoint->datagrams->sealer = sealer;
    list_init(&endpoint->datagrams->ports);
    return WEIR_OK;
}

void datagrams_free(weir_endpoint_t *endpoint)
{
    datagrams_t *datagrams = endpoint->datagrams;
    if (!datagrams)
        return;
    unicast_close_ports(endpoint);
    EVP_MAC_CTX_free(datagrams->sealer);
    free(datagrams->flows.items);
    free(datagrams->vacant.items);
    free(datagrams);
}

weir_status_t flow_create(weir_connection_t *connection)
{
    if (!connection->endpoint->datagrams)
        TRY(datagrams_open(connection->endpoint));
    if (!(connection->flow = calloc(1, sizeof *connection->flow)))
        return fail_memory();
    connection->flow->connection = connection;
    return WEIR_OK;
}

void flow_free(weir_connection_t *connection)
{
    flow_t *flow = connection->flow;
    if (!flow)
        return;
    unicast_forget(flow);
    explicit_bzero(flow, sizeof *flow);
    free(flow);
    connection->flow = NULL;
}

weir_status_t flow_open_socket(int family, int *opened)
{
    const int burst = 4 << 20; /* the system lowers it to net.core.rmem_max */
    *opened = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*opened < 0)
        return fail_errno("cannot make a UDP socket");
    setsockopt(*opened, SOL_SOCKET, SO_RCVBUF, &burst, sizeof burst);
    return WEIR_OK;
}

weir_status_t flow_measure(flow_t *flow, int socket)
{
    enum { UDP_HEADER = 8, IPV4_HEADER = 20, IPV6_HEADER = 40 };
    inet_t own = {0};
    int mtu;
    if (getsockname(socket, &own.any, &(socklen_t){sizeof own}) != 0 ||
        getsockopt(socket, own.any.sa_family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
                   own.any.sa_family == AF_INET ? IP_MTU : IPV6_MTU, &mtu,
                   &(socklen_t){sizeof mtu}) != 0)
        return fail_errno("cannot find the largest packet on the way to the peer");
    int headers = (flow->destination.any.sa_family == AF_INET ? IPV4_HEADER : IPV6_HEADER) +
                  UDP_HEADER + OVERHEAD;
    flow->largest = (size_t)MAX(MIN(mtu, UINT16_MAX) - headers, 0);
    return WEIR_OK;
}

uint64_t flow_time(void)
{
    return (uint64_t)(clock_wall() * 1e6);
}

static bool gets_past_tap(weir_connection_t *connection, bool outgoing, weir_bytes_t message)
{
    tap_action_t action = connection->tap ? tap_datagram(connection, outgoing, message) : TAP_PASS;
    if (action == TAP_CUT)
        connection_fail_soon(connection, fail(WEIR_PEER_LOST, "the tap cut the connection"));
    return action == TAP_PASS;
}

/* ---- Sending ---- */

static weir_status_t transmit(flow_t *flow, weir_bytes_t message)
{
    datagram_header_t *header = &flow->last_sent;
    header->sequence++;
    header->time = is_multicast(flow->connection->kind) ? flow_time() : 0;
    weir_secret_t tag;
    TRY(seal_digest(flow->connection->endpoint->datagrams->sealer, &flow->send_key,
                    (weir_bytes_t){header, sizeof *header}, message, &tag));
    struct iovec parts[] = {
        {header, sizeof *header}, {(void *)message.data, message.size}, {tag.bytes, TAG_SIZE}};
    struct msghdr datagram = {.msg_name = &flow->destination,
                              .msg_namelen = inet_size(&flow->destination),
                              .msg_iov = parts,
                              .msg_iovlen = COUNT_OF(parts)};
    if (sendmsg(flow->socket, &datagram, MSG_NOSIGNAL) >= 0)
        return WEIR_OK;
    if (errno == EAGAIN || errno == ENOBUFS)
        return fail(WEIR_FULL, "the system has no room for another datagram; send it later");
    return fail_errno("cannot send a datagram to %s", flow->connection->peer.name.s);
}

weir_status_t flow_send(flow_t *flow, unsigned channel, const weir_bytes_t *parts, size_t count,
                        size_t size)
{
    weir_connection_t *connection = flow->connection;
    if (channel != WEIR_CHANNEL_EVENTS)
        return fail_multicast();
    if (connection->kind == WEIR_MULTICAST_RECEIVE)
        return fail(WEIR_UNSUPPORTED, "this connection only receives; use WEIR_MULTICAST_SEND");
    if (size > flow->largest)
        return fail(WEIR_INVALID, "a datagram of %zu bytes is too large: the way to %s takes %zu",
                    size, connection->peer.name.s, flow->largest);
    if (count > 1)
        return fail(WEIR_INVALID, "a datagram has one part");
    weir_bytes_t message = count ? parts[0] : (weir_bytes_t){0};
    /* The first must not overtake the frame that tells the peer that the connection is open. */
    if (flow->last_sent.sequence == 0 && !outbox_is_empty(&connection->outbox))
        outbox_flush(connection);
    if (gets_past_tap(connection, true, message))
        TRY(transmit(flow, message));
    flow->counts[WEIR_DATAGRAMS_SENT]++;
    return WEIR_OK;
}

/* ---- Receiving ---- */

void flow_read(datagrams_t *datagrams, int socket, void (*take)(void *context, weir_bytes_t bytes),
               void *context)
{
    enum { DATAGRAMS_A_PASS = 64 };
    for (int i = 0; i < DATAGRAMS_A_PASS; i++) {
        ssize_t size = recv(socket, datagrams->received, sizeof datagrams->received, 0);
        if (size < 0)
            return;
        take(context, (weir_bytes_t){datagrams->received, (size_t)size});
    }
}

bool flow_authenticate(flow_t *flow, weir_bytes_t datagram, datagram_header_t *header)
{
    const weir_connection_t *connection = flow->connection;
    if (datagram.size >= OVERHEAD &&
        seal_is_intact(connection->endpoint->datagrams->sealer, &flow->receive_key, datagram)) {
        memcpy(header, datagram.data, sizeof *header);
        return true;
    }
    if (flow->counts[WEIR_DATAGRAMS_FORGED]++ == 0)
        log_warning("%s: dropping datagrams that are damaged, or made with another secret",
                    connection->peer.name.s);
    return false;
}

void flow_deliver(flow_t *flow, weir_bytes_t datagram)
{
    weir_connection_t *connection = flow->connection;
    weir_bytes_t message = {(const char *)datagram.data + sizeof(datagram_header_t),
                            datagram.size - OVERHEAD};
    if (!gets_past_tap(connection, false, message))
        return;
    /* Counted first, so that the program's callback sees it counted. */
    flow->counts[WEIR_DATAGRAMS_RECEIVED]++;
    if (connection->state != CONNECTION_OPEN ||
        message.size > events_largest_message(connection->endpoint) ||
        events_offer(connection, message) != WEIR_OK) {
        flow->counts[WEIR_DATAGRAMS_RECEIVED]--;
        flow->counts[WEIR_DATAGRAMS_UNTAKEN]++;
    }
}

weir_connection_kind_t weir_connection_kind(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return connection->kind;
}

uint64_t weir_connection_datagrams(const weir_connection_t *connection, weir_datagram_fate_t fate)
{
    LOCKED(connection->endpoint);
    const flow_t *flow = connection->flow;
    return flow && (size_t)fate < COUNT_OF(flow->counts) ? flow->counts[fate] : 0;
}
