/* Multicast. A connection is a UDP socket and nothing more: it has no peer, and no handshake. */
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/datagram/flow.h"
#include "net/request.h"
#include "net/tap.h"

enum { SENDERS_MAX = 65536, FRESH_SECONDS = 30 };

typedef struct sender {
    uint64_t label;
    uint64_t latest; /* the time in its latest datagram */
    replay_t replay;
} sender_t;

typedef struct member {
    weir_connection_t *connection;
    weir_timer_t opening;
    ARRAY_OF(sender_t) senders; /* by label */
    uint64_t forgotten;         /* the latest time of any sender that was removed */
    bool warned;
} member_t;

/* ---- Replays ---- */

static bool is_fresh(uint64_t time, uint64_t now)
{
    return MAX(time, now) - MIN(time, now) <= FRESH_SECONDS * 1000000;
}

static void forget_quiet_senders(member_t *member, uint64_t now)
{
    size_t kept = 0;
    for (size_t i = 0; i < member->senders.count; i++) {
        const sender_t *sender = &member->senders.items[i];
        if (sender->latest > now || is_fresh(sender->latest, now))
            member->senders.items[kept++] = *sender;
        else
            member->forgotten = MAX(member->forgotten, sender->latest);
    }
    member->senders.count = kept;
}

static size_t place_of(const member_t *member, uint64_t label)
{
    size_t low = 0;
    for (size_t high = member->senders.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (member->senders.items[middle].label < label)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL if there is no room. */
static sender_t *find_sender(member_t *member, uint64_t label, uint64_t now)
{
    size_t place = place_of(member, label);
    if (place < member->senders.count && member->senders.items[place].label == label)
        return &member->senders.items[place];
    if (member->senders.count >= MIN(member->senders.capacity, SENDERS_MAX))
        forget_quiet_senders(member, now);
    if (member->senders.count == SENDERS_MAX ||
        !ARRAY_RESERVE(member->senders, member->senders.count + 1))
        return NULL;
    place = place_of(member, label);
    sender_t *sender = &member->senders.items[place];
    memmove(sender + 1, sender, (member->senders.count++ - place) * sizeof *sender);
    *sender = (sender_t){.label = label};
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
        refuse(member, WEIR_DATAGRAMS_UNTAKEN, "from new senders, since there are too many");
    } else if (!replay_admit(&sender->replay, header.sequence)) {
        flow->counts[WEIR_DATAGRAMS_REPLAYED]++;
    } else {
        sender->latest = MAX(sender->latest, header.time);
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
    free(member->senders.items);
    free(member);
}

static const weir_transport_t multicast_transport = {
    .size = sizeof(weir_transport_t), .name = "udp", .send = discard_frames, .detach = leave};

/* ---- The socket ---- */

static bool set_number(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

static weir_status_t join(int socket, const inet_t *group, unsigned interface)
{
    bool v4 = group->any.sa_family == AF_INET;
    int level = v4 ? IPPROTO_IP : IPPROTO_IPV6;
    struct group_req request = {.gr_interface = interface};
    memcpy(&request.gr_group, group, inet_size(group));
    /* Otherwise the group would also be heard on interfaces where other sockets have joined it. */
    if (v4)
        set_number(socket, level, IP_MULTICAST_ALL, 0);
    else if (interface)
        set_number(socket, SOL_SOCKET, SO_BINDTOIFINDEX, (int)interface);
    if (set_number(socket, SOL_SOCKET, SO_REUSEADDR, 1) &&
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
                           set_number(socket, IPPROTO_IP, IP_MULTICAST_TTL, hops)
                     : set_number(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)interface) &&
                           set_number(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, hops);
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
    connection->link.state = member;
    connection->state = CONNECTION_OPEN;
    timer_start(&member->opening, 0);
    return WEIR_OK;
}
