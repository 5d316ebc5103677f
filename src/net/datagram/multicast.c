/* Multicast. A connection is a UDP socket and nothing more: it has no peer, and no handshake. */
#include <errno.h>
#include <net/if.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/datagram/flow.h"
#include "net/request.h"
#include "net/tap.h"
#include "net/transport/socket.h"

enum { SENDERS_MAX = 65536, FRESH_SECONDS = 30 };

typedef struct sender {
    uint64_t label;
    uint64_t latest; /* the time in its latest datagram */
    replay_t replay;
    list_t node;
} sender_t;

typedef struct member {
    weir_connection_t *connection;
    weir_timer_t opening;
    void *by_label; /* a search tree of senders */
    list_t senders; /* the one heard longest ago is first */
    size_t sender_count;
    uint64_t forgotten; /* the latest time of any sender that was removed */
    bool warned;
} member_t;

/* ---- Replays ---- */

static bool is_fresh(uint64_t time, uint64_t now)
{
    return MAX(time, now) - MIN(time, now) <= FRESH_SECONDS * 1000000;
}

static int compare_labels(const void *a, const void *b)
{
    uint64_t first = ((const sender_t *)a)->label;
    uint64_t second = ((const sender_t *)b)->label;
    return (first > second) - (first < second);
}

static void forget_quiet_senders(member_t *member, uint64_t now)
{
    LIST_EACH (node, &member->senders) {
        sender_t *sender = CONTAINER_OF(node, sender_t, node);
        if (sender->latest > now || is_fresh(sender->latest, now))
            return;
        member->forgotten = MAX(member->forgotten, sender->latest);
        member->sender_count--;
        tdelete(sender, &member->by_label, compare_labels);
        list_remove(node);
        free(sender);
    }
}

/* NULL if there is no room. */
static sender_t *find_sender(member_t *member, uint64_t label, uint64_t now)
{
    sender_t **found =
        (sender_t **)tfind(&(sender_t){.label = label}, &member->by_label, compare_labels);
    if (found)
        return *found;
    forget_quiet_senders(member, now);
    sender_t *sender = member->sender_count < SENDERS_MAX ? malloc(sizeof *sender) : NULL;
    if (!sender)
        return NULL;
    *sender = (sender_t){.label = label};
    if (!tsearch(sender, &member->by_label, compare_labels)) {
        free(sender);
        return NULL;
    }
    list_append(&member->senders, &sender->node);
    member->sender_count++;
    return sender;
}

static void refuse(member_t *member, weir_datagram_fate_t fate, const char *which)
{
    member->connection->flow->counts[fate]++;
    if (!member->warned)
        log_warning("%s: dropping datagrams %s", member->connection->peer.name.s, which);
    member->warned = true;
}

static void take(void *context, weir_bytes_t datagram)
{
    member_t *member = context;
    flow_t *flow = member->connection->flow;
    datagram_header_t header;
    if (member->connection->kind != WEIR_MULTICAST_RECEIVE ||
        !flow_authenticate(flow, datagram, &header))
        return;
    /* `forgotten` keeps the promise even if this host's clock is set back. */
    uint64_t now = flow_time();
    if (!is_fresh(header.time, now) || header.time <= member->forgotten) {
        refuse(member, WEIR_DATAGRAMS_REPLAYED,
               "that are over 30 s out of date: they are replays, or the hosts' clocks differ");
        return;
    }
    sender_t *sender = find_sender(member, header.label, now);
    if (!sender) {
        refuse(member, WEIR_DATAGRAMS_UNTAKEN,
               "from new senders: it has heard 65536 within 30 s, which is the limit");
    } else if (!replay_admit(&sender->replay, header.sequence)) {
        flow->counts[WEIR_DATAGRAMS_REPLAYED]++;
    } else {
        sender->latest = MAX(sender->latest, header.time);
        list_remove(&sender->node);
        list_append(&member->senders, &sender->node);
        flow_deliver(flow, datagram);
    }
}

/* ---- The connection ---- */

static void announce_open(void *context)
{
    weir_connection_t *connection = ((member_t *)context)->connection;
    if (!connection->handshake || connection->state != CONNECTION_OPEN)
        return;
    uint64_t request = connection->handshake->request;
    handshake_free(connection);
    connection_rewatch(connection);
    request_finish(connection, request, WEIR_OK);
    event_announce(connection, WEIR_EVENT_CONNECTED, (weir_bytes_t){0});
}

static void on_readable(watch_t *watch, uint32_t events)
{
    (void)events;
    weir_connection_t *connection = CONTAINER_OF(watch, weir_connection_t, watch);
    announce_open(connection->link.state);
    flow_read(connection->endpoint->datagrams, connection->link.socket, take,
              connection->link.state);
}

/* The only frame that comes here is CLOSE, and a group is not told of that. */
static ssize_t discard_frames(weir_link_t *link, const struct iovec *parts, size_t count, bool more,
                              int descriptor)
{
    (void)link, (void)count, (void)more, (void)descriptor;
    return (ssize_t)parts->iov_len;
}

static void leave(weir_link_t *link)
{
    member_t *member = link->state;
    if (!member)
        return;
    timer_destroy(&member->opening);
    tdestroy(member->by_label, free);
    free(member);
}

static const weir_transport_t multicast_transport = {
    .size = sizeof(weir_transport_t), .name = "udp", .send = discard_frames, .detach = leave};

/* ---- The socket ---- */

static weir_status_t join(int socket, const inet_t *group, unsigned interface)
{
    bool v4 = group->any.sa_family == AF_INET;
    int level = v4 ? IPPROTO_IP : IPPROTO_IPV6;
    struct group_req request = {.gr_interface = interface};
    memcpy(&request.gr_group, group, inet_size(group));
    /* Otherwise the group would also be heard on interfaces where other sockets have joined it. */
    if (v4)
        socket_set(socket, level, IP_MULTICAST_ALL, 0);
    else if (interface)
        socket_set(socket, SOL_SOCKET, SO_BINDTOIFINDEX, (int)interface);
    if (socket_set(socket, SOL_SOCKET, SO_REUSEADDR, 1) &&
        bind(socket, &group->any, inet_size(group)) == 0 &&
        setsockopt(socket, level, MCAST_JOIN_GROUP, &request, sizeof request) == 0)
        return WEIR_OK;
    return fail_errno("cannot join it on the interface that listen names");
}

static weir_status_t aim(flow_t *flow, unsigned interface, int hops)
{
    const inet_t *group = &flow->destination;
    int socket = flow->socket;
    struct ip_mreqn v4 = {.imr_ifindex = (int)interface};
    bool ready = group->any.sa_family == AF_INET
                     ? setsockopt(socket, IPPROTO_IP, IP_MULTICAST_IF, &v4, sizeof v4) == 0 &&
                           socket_set(socket, IPPROTO_IP, IP_MULTICAST_TTL, hops)
                     : socket_set(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)interface) &&
                           socket_set(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, hops);
    if (ready && connect(socket, &group->any, inet_size(group)) == 0)
        return flow_measure(flow, socket);
    status_from_errno("cannot reach it; set listen to an interface that has multicast");
    return WEIR_UNSUPPORTED;
}

static weir_status_t read_address(weir_connection_t *connection, inet_t *group, int *hops)
{
    const char *address = connection->handshake->address;
    address_part_t route;
    if (!address_value(address, "udp", 0, &route))
        return fail(WEIR_INVALID, "a group's address is udp=GROUP:PORT, as udp=239.1.2.3:4000");
    snprintf(connection->peer.name.s, sizeof connection->peer.name.s, "the group %.100s",
             route.text);
    TRY(inet_parse_route(route.text, group));
    if (group->any.sa_family == AF_INET ? !IN_MULTICAST(ntohl(group->v4.sin_addr.s_addr))
                                        : !IN6_IS_ADDR_MULTICAST(&group->v6.sin6_addr))
        return fail(WEIR_INVALID, "it is not a multicast address, such as 239.1.2.3 or [ff15::1]");

    static const weir_option_t option = {.key = "hops", .kind = WEIR_OPTION_COUNT};
    address_part_t text = {"1"};
    uint64_t count;
    address_value(address, "hops", 0, &text);
    TRY(weir_option_parse(&option, text.text, &count));
    *hops = (int)count;
    return count <= UINT8_MAX ? WEIR_OK : fail(WEIR_INVALID, "hops is at most 255");
}

/* One key for the whole group, and for no other. */
static weir_status_t derive_key(flow_t *flow)
{
    static const char purpose[] = "weir multicast 1";
    const inet_t *group = &flow->destination;
    bool v4 = group->any.sa_family == AF_INET;
    unsigned char place[sizeof(in_port_t) + sizeof(struct in6_addr)];
    size_t size = v4 ? sizeof group->v4.sin_addr : sizeof group->v6.sin6_addr;
    memcpy(mempcpy(place, v4 ? (const void *)&group->v4.sin_addr : &group->v6.sin6_addr, size),
           &(in_port_t){htons(inet_port(group))}, sizeof(in_port_t));
    TRY(seal_digest(flow->connection->endpoint->datagrams->sealer,
                    &flow->connection->handshake->secret,
                    (weir_bytes_t){purpose, sizeof purpose - 1},
                    (weir_bytes_t){place, size + sizeof(in_port_t)}, &flow->send_key));
    flow->receive_key = flow->send_key;
    return WEIR_OK;
}

static weir_status_t open_socket(weir_connection_t *connection)
{
    flow_t *flow = connection->flow;
    inet_t *group = &flow->destination;
    int hops = 0;
    unsigned interface;
    TRY(read_address(connection, group, &hops));
    TRY(inet_choose_interface(connection->endpoint->listen, &interface));
    if (group->any.sa_family == AF_INET6 && group->v6.sin6_scope_id == 0)
        group->v6.sin6_scope_id = interface;
    TRY(flow_open_socket(group->any.sa_family, &flow->socket));
    connection->link.socket = flow->socket;
    if (connection->kind == WEIR_MULTICAST_SEND)
        return aim(flow, interface, hops);
    enum { LARGEST_IN_UDP = UINT16_MAX - 28 - sizeof(datagram_header_t) - TAG_SIZE };
    flow->largest = MIN(events_largest_message(connection->endpoint), LARGEST_IN_UDP);
    return join(flow->socket, group, interface);
}

weir_status_t multicast_open(weir_connection_t *connection)
{
    connection->transport = &multicast_transport;
    connection->watch.ready = on_readable;
    snprintf(connection->peer.name.s, sizeof connection->peer.name.s, "the group");
    if (connection->handshake->greeting.size > 0)
        return fail(WEIR_INVALID, "a group takes no greeting");
    TRY(flow_create(connection));
    TRY(open_socket(connection));
    TRY(derive_key(connection->flow));
    TRY(io_random(&connection->flow->last_sent.label, sizeof(uint64_t)));
    TRY(tap_attach(connection));

    member_t *member = calloc(1, sizeof *member);
    if (!member ||
        timer_init(&member->opening, connection->endpoint, announce_open, member) != WEIR_OK) {
        free(member);
        return fail_memory();
    }
    member->connection = connection;
    list_init(&member->senders);
    connection->link.state = member;
    connection->state = CONNECTION_OPEN;
    timer_start(&member->opening, 0);
    return WEIR_OK;
}
