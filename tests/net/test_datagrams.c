/* The kinds of connection. Everything runs in network namespaces that the test makes. */
#include <arpa/inet.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pair.h"
#include "peers.h"
#include "support/hosts.h"

#include "net/datagram/replay.h"
#include "net/endpoint.h"

#define GROUP "udp=239.1.2.3:4000"

enum { PORT = 4000, HEADER = 24, TAG = 16 };

static const weir_secret_t secret = {{1, 2, 3}};

static weir_endpoint_t *open_on(int host, const char *listen, unsigned buffers, const char *tap)
{
    weir_endpoint_options_t options = queue_options(buffers);
    options.listen = listen;
    options.port_first = PORT;
    options.port_last = PORT + 9;
    options.secret = &secret;
    options.event_buffer_size = 64 << 10;
    options.tap = tap;
    go_to(host);
    return open_endpoint(&options);
}

/* The server is on NEAR. Each endpoint's own thread shakes hands, and so opens its UDP port on the
 * right host. */
static pair_t connect_hosts(const char *listen, weir_connection_kind_t kind, const char *tap)
{
    pair_t pair = {.server = open_on(NEAR, listen, 8, NULL)};
    pair.client = open_on(listen ? FAR : NEAR, NULL, 8, tap);
    weir_request_t *request;
    pair.dialled = start_dialling(pair.client, pair.server, WEIR_CONNECT(.kind = kind), &request);
    AWAIT(weir_request_done(request));
    REQUIRE_OK(weir_request_status(request));
    weir_request_free(request);
    const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_ACCEPTED);
    weir_connection_retain(pair.accepted = event->connection);
    weir_event_release(event);
    skip_event(pair.client, WEIR_EVENT_CONNECTED);
    REQUIRE(weir_connection_kind(pair.dialled) == kind);
    REQUIRE(weir_connection_kind(pair.accepted) == kind);
    return pair;
}

static void await_count(weir_connection_t *connection, weir_datagram_fate_t fate, uint64_t count)
{
    AWAIT(weir_connection_datagrams(connection, fate) >= count);
    REQUIRE_EQUAL(weir_connection_datagrams(connection, fate), count);
}

static weir_status_t echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    return weir_reply(call, arguments.data, arguments.size);
}

/* ---- Between two peers ---- */

static void an_unordered_connection_delivers_each_message_once(void **state)
{
    (void)state;
    enum { COUNT = 500 };
    make_hosts();
    static const char *const listens[] = {NULL, "eth0"};
    for (size_t round = 0; round < COUNT_OF(listens); round++) {
        pair_t pair = connect_hosts(listens[round], WEIR_RELIABLE_UNORDERED, NULL);
        REQUIRE_TEXT(weir_connection_transport(pair.dialled), round ? "tcp" : "shm");
        REQUIRE_EQUAL(weir_connection_largest_message(pair.dialled), 64 << 10);
        bool seen[COUNT] = {0};
        for (uint64_t i = 0; i < COUNT; i++)
            REQUIRE_OK(weir_send(pair.dialled, &i, sizeof i));
        for (int i = 0; i < COUNT; i++) {
            const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_MESSAGE);
            uint64_t number = *(const uint64_t *)event->data.data;
            REQUIRE(number < COUNT && !seen[number]);
            seen[number] = true;
            weir_event_release(event);
        }
        close_pair(&pair);
    }
}

static void the_largest_datagram_follows_the_path_and_crosses_it_both_ways(void **state)
{
    (void)state;
    static const struct {
        const char *listen;
        size_t largest;
    } paths[] = {{NULL, 65467}, {"eth0", 1432}, {"fd00::1", 1412}, {"all", 1432}};
    make_hosts();
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        size_t largest = paths[i].largest;
        pair_t pair = connect_hosts(paths[i].listen, WEIR_UNRELIABLE, NULL);
        REQUIRE_TEXT(weir_connection_transport(pair.accepted), "udp");
        REQUIRE_EQUAL(weir_connection_largest_message(pair.dialled), largest);
        REQUIRE_EQUAL(weir_connection_largest_message(pair.accepted), largest);
        REQUIRE_ERROR(send_numbered(pair.dialled, 0, largest + 1), WEIR_INVALID, "too large");
        REQUIRE_OK(send_numbered(pair.dialled, 1, largest));
        expect_numbered(pair.server, 1, largest);
        REQUIRE_OK(weir_send(pair.accepted, NULL, 0));
        expect_text(pair.client, "");
        await_count(pair.accepted, WEIR_DATAGRAMS_RECEIVED, 1);
        await_count(pair.accepted, WEIR_DATAGRAMS_SENT, 1);
        weir_connection_abort(pair.dialled);
        expect_loss(pair.server, WEIR_PEER_LOST, "dropped");
        close_pair(&pair);
    }
}

static void a_receiver_without_room_drops_datagrams_and_still_serves_calls(void **state)
{
    (void)state;
    make_hosts();
    pair_t pair = connect_hosts("eth0", WEIR_UNRELIABLE, "log=off&match=datagram&drop=1&faults=3");
    REQUIRE_OK(weir_rpc_register(pair.server, "echo", echo, NULL));
    for (uint64_t i = 0; i < 23; i++)
        REQUIRE_OK(send_numbered(pair.dialled, i, 100));
    await_count(pair.accepted, WEIR_DATAGRAMS_UNTAKEN, 16); /* one sender has half the buffers */
    REQUIRE_EQUAL(weir_connection_backlog(pair.dialled), 0);
    REQUIRE_OK(weir_rpc_call(pair.dialled, "echo", "x", 1, PATIENCE, NULL));
    for (uint64_t i = 3; i < 7; i++)
        expect_numbered(pair.server, i, 100);
    expect_no_event(pair.server);
    close_pair(&pair);
}

/* The same endpoints, with another connection. */
static pair_t add_unreliable(pair_t pair)
{
    pair.dialled =
        start_dialling(pair.client, pair.server, WEIR_CONNECT(.kind = WEIR_UNRELIABLE), NULL);
    const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_ACCEPTED);
    pair.accepted = event->connection;
    weir_event_release(event);
    skip_event(pair.client, WEIR_EVENT_CONNECTED);
    return pair;
}

static bool has_judged_all(void *context)
{
    const pair_t *flood = context;
    return weir_connection_datagrams(flood->accepted, WEIR_DATAGRAMS_RECEIVED) +
               weir_connection_datagrams(flood->accepted, WEIR_DATAGRAMS_UNTAKEN) ==
           weir_connection_datagrams(flood->dialled, WEIR_DATAGRAMS_SENT);
}

static bool has_a_line(weir_endpoint_t *endpoint)
{
    LOCKED(endpoint);
    return !list_empty(&endpoint->events.line);
}

/* Whenever the program releases a buffer, a datagram of each flood is there to take it. */
static void floods_of_datagrams_and_a_held_back_sender_share_the_buffers(void **state)
{
    (void)state;
    enum { BUFFERS = 8, MESSAGES = 40, MOST_DATAGRAMS = 10 * MESSAGES };
    make_hosts();
    pair_t pair = connect_hosts(NULL, WEIR_RELIABLE_ORDERED, NULL), floods[2];
    for (size_t i = 0; i < COUNT_OF(floods); i++)
        floods[i] = add_unreliable(pair);
    for (size_t i = 0; i < COUNT_OF(floods); i++) {
        for (int j = 0; j < BUFFERS / 2; j++)
            send_text(floods[i].dialled, "flood");
        await_count(floods[i].accepted, WEIR_DATAGRAMS_RECEIVED, BUFFERS / 2);
    }
    for (uint64_t i = 0; i < MESSAGES; i++)
        REQUIRE_OK(send_numbered(pair.dialled, i, 8));
    AWAIT(has_a_line(pair.server));

    uint64_t messages = 0, datagrams = 0;
    while (messages < MESSAGES && datagrams < MOST_DATAGRAMS) {
        LOCKED(pair.server);
        const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_MESSAGE);
        if (event->connection == pair.accepted)
            REQUIRE(is_numbered(event->data, messages++, 8));
        else
            datagrams++;
        for (size_t i = 0; i < COUNT_OF(floods); i++)
            send_text(floods[i].dialled, "flood");
        weir_event_release(event);
        for (size_t i = 0; i < COUNT_OF(floods); i++)
            REQUIRE_OK(weir_endpoint_wait(pair.server, has_judged_all, &floods[i], PATIENCE));
    }
    REQUIRE_EQUAL(messages, MESSAGES);
    REQUIRE(datagrams > BUFFERS + MESSAGES / 4); /* nor are they shut out */
    close_pair(&pair);
}

static void greet_at_once(const weir_event_t *event, void *context)
{
    (void)context;
    if (event->kind == WEIR_EVENT_ACCEPTED)
        send_text(event->connection, "welcome");
    if (event->kind == WEIR_EVENT_MESSAGE)
        REQUIRE_OK(weir_send(event->connection, event->data.data, event->data.size));
}

static void many_connections_share_one_port_and_lose_no_first_message(void **state)
{
    (void)state;
    enum { COUNT = 30 };
    make_hosts();
    weir_endpoint_options_t options = test_options();
    options.on_event = greet_at_once;
    weir_endpoint_t *server = open_endpoint(&options);
    weir_endpoint_t *client = open_queue(8);
    weir_connection_t *connections[COUNT];
    for (int i = 0; i < COUNT; i++) {
        connections[i] =
            start_dialling(client, server, WEIR_CONNECT(.kind = WEIR_UNRELIABLE), NULL);
        skip_event(client, WEIR_EVENT_CONNECTED);
        REQUIRE(expect_text(client, "welcome") == connections[i]);
        if (i % 3 == 2)
            weir_connection_close(connections[i]);
    }
    for (int i = 0; i < COUNT; i += 3) {
        send_text(connections[i], "mine");
        REQUIRE(expect_text(client, "mine") == connections[i]);
    }
    shell("test $(ss -Huan | wc -l) = 2");
    weir_endpoint_close(client, PATIENCE);
    weir_endpoint_close(server, PATIENCE);
}

static struct sockaddr_in address_of(const char *host)
{
    return (struct sockaddr_in){AF_INET, htons(PORT), {inet_addr(host)}, {0}};
}

static void inject(const char *host, const void *data, size_t size)
{
    struct sockaddr_in to = address_of(host);
    int sender = socket(AF_INET, SOCK_DGRAM, 0);
    struct in_addr from = {htonl(INADDR_LOOPBACK)};
    REQUIRE(setsockopt(sender, IPPROTO_IP, IP_MULTICAST_IF, &from, sizeof from) == 0);
    REQUIRE(sendto(sender, data, size, 0, (struct sockaddr *)&to, sizeof to) == (ssize_t)size);
    close(sender);
}

static void a_changed_or_repeated_datagram_is_dropped(void **state)
{
    (void)state;
    enum { HEADERS = 28, SIZE = HEADER + 5 + TAG };
    make_hosts();
    pair_t pair = connect_hosts("eth0", WEIR_UNRELIABLE, NULL);
    go_to(NEAR);
    int copier = socket(AF_INET, SOCK_RAW, IPPROTO_UDP);
    send_text(pair.dialled, "first");
    expect_text(pair.server, "first");
    unsigned char packet[100];
    unsigned char *datagram = packet + HEADERS;
    REQUIRE_EQUAL(recv(copier, packet, sizeof packet, MSG_DONTWAIT), HEADERS + SIZE);
    close(copier);

    inject("192.0.2.1", datagram, SIZE);
    await_count(pair.accepted, WEIR_DATAGRAMS_REPLAYED, 1);
    for (size_t i = 0; i < SIZE; i++) {
        inject("192.0.2.1", datagram, i);
        datagram[i] ^= 0x40;
        inject("192.0.2.1", datagram, SIZE);
        datagram[i] ^= 0x40;
    }
    /* Those whose label is spoilt belong to no connection. */
    await_count(pair.accepted, WEIR_DATAGRAMS_FORGED, 2 * (uint64_t)(SIZE - 8));
    send_text(pair.dialled, "second");
    expect_text(pair.server, "second");
    close_pair(&pair);
}

static void the_replay_window_agrees_with_a_list_of_all_that_was_seen(void **state)
{
    (void)state;
    static bool seen[1 << 20];
    replay_t replay = {0};
    uint64_t seed = 1;
    uint64_t highest = 100;
    REQUIRE(seen[highest] = replay_admit(&replay, highest));
    for (int i = 0; i < 20000; i++) {
        uint64_t number = highest - 70 + random_below(&seed, i % 10 ? 75 : 140);
        bool expected = !seen[number] && number + 64 > highest;
        REQUIRE_EQUAL(replay_admit(&replay, number), expected);
        seen[number] = true;
        highest = number > highest ? number : highest;
    }
}

/* ---- Multicast ---- */

static weir_connection_t *enter(weir_endpoint_t *endpoint, const char *group,
                                weir_connection_kind_t kind, const weir_secret_t *key)
{
    weir_connection_t *connection;
    weir_request_t *request;
    REQUIRE_OK(
        weir_connect(endpoint, group, key, WEIR_CONNECT(.kind = kind), &connection, &request));
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    weir_request_free(request);
    skip_event(endpoint, WEIR_EVENT_CONNECTED);
    return connection;
}

static void a_group_reaches_each_member_on_its_interface_and_no_other(void **state)
{
    (void)state;
    static const char *const groups[] = {GROUP, "udp=[ff15::1]:4000;hops=2", "udp=[ff02::7]:4000"};
    make_hosts();
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        weir_endpoint_t *members[3];
        weir_connection_t *joined[3];
        static const char *const listens[] = {"eth0", "192.0.2.2", NULL};
        for (int m = 0; m < 3; m++) {
            members[m] = open_on(m == 0 ? NEAR : FAR, listens[m], 8, NULL);
            joined[m] = enter(members[m], groups[i], WEIR_MULTICAST_RECEIVE, NULL);
        }
        weir_endpoint_t *source = open_on(NEAR, "eth0", 8, NULL);
        for (uint64_t number = 0; number < 3; number++) {
            weir_connection_t *sender = enter(source, groups[i], WEIR_MULTICAST_SEND, NULL);
            size_t largest = weir_connection_largest_message(sender);
            REQUIRE_EQUAL(largest, i == 0 ? 1432 : 1412);
            REQUIRE_OK(send_numbered(sender, number, largest));
            weir_connection_close(sender);
            expect_numbered(members[0], number, largest);
            expect_numbered(members[1], number, largest);
        }
        expect_no_event(members[2]);
        await_count(joined[1], WEIR_DATAGRAMS_RECEIVED, 3);
        for (int m = 0; m < 3; m++)
            weir_endpoint_close(members[m], PATIENCE);
        weir_endpoint_close(source, PATIENCE);
    }
}

static void without_listen_a_group_stays_on_its_host(void **state)
{
    (void)state;
    make_hosts();
    shell("ip route add default via 192.0.2.2");
    weir_endpoint_t *far = open_on(FAR, "eth0", 8, NULL);
    enter(far, GROUP, WEIR_MULTICAST_RECEIVE, NULL);
    weir_endpoint_t *near = open_on(NEAR, NULL, 8, NULL);
    enter(near, GROUP, WEIR_MULTICAST_RECEIVE, NULL);
    send_text(enter(near, GROUP, WEIR_MULTICAST_SEND, NULL), "private");
    expect_text(near, "private");
    weir_endpoint_t *open = open_on(NEAR, "all", 8, NULL);
    send_text(enter(open, GROUP, WEIR_MULTICAST_SEND, NULL), "public");
    expect_text(far, "public");
    weir_endpoint_close(open, PATIENCE);
    weir_endpoint_close(near, PATIENCE);
    weir_endpoint_close(far, PATIENCE);
}

/* Builds a datagram from the description in docs/network/datagrams.md. */
static void send_by_hand(uint64_t label, uint64_t sequence, int age, const char text[static 2])
{
    static const unsigned char purpose[] = "weir multicast 1\xef\1\2\3\x0f\xa0";
    unsigned char key[32];
    unsigned char datagram[HEADER + 2 + 32];
    uint64_t header[] = {label, sequence, (uint64_t)(time(NULL) - age) * 1000000};
    memcpy(mempcpy(datagram, header, HEADER), text, 2);
    HMAC(EVP_sha256(), secret.bytes, sizeof secret, purpose, sizeof purpose - 1, key, NULL);
    HMAC(EVP_sha256(), key, sizeof key, datagram, HEADER + 2, datagram + HEADER + 2, NULL);
    inject("239.1.2.3", datagram, HEADER + 2 + TAG);
}

static void a_group_drops_strangers_replays_and_stale_datagrams(void **state)
{
    (void)state;
    make_hosts();
    weir_endpoint_t *endpoint = open_on(NEAR, NULL, 8, NULL);
    weir_connection_t *group = enter(endpoint, GROUP, WEIR_MULTICAST_RECEIVE, NULL);
    send_text(enter(endpoint, GROUP, WEIR_MULTICAST_SEND, &(weir_secret_t){{9}}), "stranger");
    inject("239.1.2.3", "x", 1);
    await_count(group, WEIR_DATAGRAMS_FORGED, 2);

    uint64_t seed = 1;
    uint64_t labels[40];
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        send_by_hand(labels[i] = random_next(&seed), 2, 0, "ok");
        expect_text(endpoint, "ok");
    }
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        send_by_hand(labels[i], 2, 0, "no");
    send_by_hand(1, 1, 60, "no");
    send_by_hand(2, 1, -60, "no");
    await_count(group, WEIR_DATAGRAMS_REPLAYED, COUNT_OF(labels) + 2);
    send_by_hand(labels[0], 1, 0, "go");
    expect_text(endpoint, "go");
    weir_endpoint_close(endpoint, PATIENCE);
}

static void what_a_kind_cannot_do_is_refused(void **state)
{
    (void)state;
    static const struct {
        const char *address;
        weir_connection_kind_t kind;
        weir_status_t status;
        const char *error;
    } cases[] = {
        {GROUP, 9, WEIR_INVALID, "no kind"},
        {GROUP, WEIR_UNRELIABLE, WEIR_INVALID, "choose a multicast kind"},
        {"tcp=127.0.0.1:4000", WEIR_MULTICAST_SEND, WEIR_INVALID, "udp=GROUP:PORT"},
        {"udp=127.0.0.1:4000", WEIR_MULTICAST_RECEIVE, WEIR_INVALID, "not a multicast address"},
        {"udp=239.1.2.3", WEIR_MULTICAST_SEND, WEIR_INVALID, "HOST:PORT"},
        {GROUP ";hops=256", WEIR_MULTICAST_SEND, WEIR_INVALID, "at most 255"},
        {"udp=[ff15::1]:4000", WEIR_MULTICAST_SEND, WEIR_UNSUPPORTED, "set listen"},
    };
    make_hosts();
    weir_endpoint_t *endpoint = open_on(NEAR, NULL, 8, NULL);
    weir_connection_t *connection;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REQUIRE_ERROR(weir_connect(endpoint, cases[i].address, NULL,
                                   WEIR_CONNECT(.kind = cases[i].kind), &connection, NULL),
                      cases[i].status, cases[i].error);
    connection = enter(endpoint, GROUP, WEIR_MULTICAST_RECEIVE, NULL);
    REQUIRE_ERROR(weir_send(connection, "x", 1), WEIR_UNSUPPORTED, "only receives");
    connection = enter(endpoint, GROUP, WEIR_MULTICAST_SEND, NULL);
    REQUIRE_ERROR(weir_rpc_notify(connection, "echo", NULL, 0), WEIR_UNSUPPORTED, "messages only");
    REQUIRE_ERROR(weir_rma_fetch_add_u64(connection, 1, 0, 1, NULL, NULL, NULL), WEIR_UNSUPPORTED,
                  "messages only");

    /* The listener's one port is taken. */
    weir_endpoint_options_t options = test_options();
    options.port_first = options.port_last = PORT + 20;
    weir_endpoint_t *server = open_endpoint(&options);
    struct sockaddr_in taken = address_of("127.0.0.1");
    taken.sin_port = htons(PORT + 20);
    int squatter = socket(AF_INET, SOCK_DGRAM, 0);
    REQUIRE(bind(squatter, (struct sockaddr *)&taken, sizeof taken) == 0);
    start_dialling(endpoint, server, WEIR_CONNECT(.kind = WEIR_UNRELIABLE), NULL);
    expect_loss(endpoint, WEIR_DENIED, "every UDP port");
    close(squatter);
    weir_endpoint_close(server, PATIENCE);
    weir_endpoint_close(endpoint, PATIENCE);
}

int main(int count, char **arguments)
{
    (void)count;
    become_network_owner(arguments);
    const struct CMUnitTest tests[] = {
        TEST(an_unordered_connection_delivers_each_message_once),
        TEST(the_largest_datagram_follows_the_path_and_crosses_it_both_ways),
        TEST(a_receiver_without_room_drops_datagrams_and_still_serves_calls),
        TEST(floods_of_datagrams_and_a_held_back_sender_share_the_buffers),
        TEST(many_connections_share_one_port_and_lose_no_first_message),
        TEST(a_changed_or_repeated_datagram_is_dropped),
        TEST(the_replay_window_agrees_with_a_list_of_all_that_was_seen),
        TEST(a_group_reaches_each_member_on_its_interface_and_no_other),
        TEST(without_listen_a_group_stays_on_its_host),
        TEST(a_group_drops_strangers_replays_and_stale_datagrams),
        TEST(what_a_kind_cannot_do_is_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
