/* Partitions and packet loss between two network namespaces, made with nftables. */
#include <stdlib.h>
#include <string.h>

#include "pair.h"
#include "peers.h"
#include "support/hosts.h"

#define SERVER_ADDRESS "192.0.2.2"

enum { SIZE = 2 << 20 };
enum { TO_CLIENT = 1 << NEAR, TO_SERVER = 1 << FAR, BOTH_WAYS = TO_CLIENT | TO_SERVER };

/* Runs a command at the end of each way. Packets are dropped as they arrive, so that their
 * sender's kernel learns nothing. */
static void filter(unsigned ways, const char *command)
{
    for (int host = FAR; host >= NEAR; host--) {
        go_to(host);
        if (ways & 1U << host)
            shell(command);
    }
}

static void echo_or_report(const weir_event_t *event, void *context)
{
    (void)context;
    if (event->kind == WEIR_EVENT_MESSAGE)
        REQUIRE_OK(weir_send(event->connection, event->data.data, event->data.size));
    else if (event->kind == WEIR_EVENT_LOST)
        tell_parent("%s", strstr(event->reason, "silent") ? "lost to silence" : "lost");
}

static weir_status_t give_key(weir_call_t *call, weir_bytes_t arguments, void *region)
{
    (void)arguments;
    weir_region_key_t key = weir_region_key(region);
    return weir_reply(call, &key, sizeof key);
}

static void serve(void *options)
{
    go_to(FAR);
    weir_endpoint_t *endpoint = open_endpoint(options);
    weir_region_t *region;
    REQUIRE_OK(weir_region_allocate(endpoint, SIZE, WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &region));
    fill_pattern(weir_region_data(region), SIZE, 1, 0);
    REQUIRE_OK(weir_rpc_register(endpoint, "key", give_key, region));
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, 0);
}

static struct {
    child_t server;
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_rma_piece_t whole;
    unsigned char memory[SIZE];
} client;

static void start_hosts(double timeout, const char *listen)
{
    make_hosts();
    setenv("UCX_NET_DEVICES", "eth0", 1);
    setenv("FI_TCP_IFACE", "eth0", 1);
    /* Without the first, a "packet" is 64 KiB, and few are lost. */
    filter(BOTH_WAYS, "ip link set eth0 gso_max_segs 1 && nft 'add table ip t; "
                      "add chain ip t in { type filter hook input priority 0; }'");
    weir_endpoint_options_t options = test_options();
    options.timeout = timeout;
    options.listen = listen;
    options.on_event = echo_or_report;
    client.server = spawn_server(serve, &options);
    options.listen = "192.0.2.1";
    options.on_event = NULL;
    options.event_buffers = 256;
    client.endpoint = open_endpoint(&options);
}

static void connect_to_server(void)
{
    client.connection = connect_to_contact(client.endpoint);
    skip_event(client.endpoint, WEIR_EVENT_CONNECTED);
    weir_buffer_t reply = {0};
    REQUIRE_OK(weir_rpc_call(client.connection, "key", "", 0, PATIENCE, &reply));
    client.whole = (weir_rma_piece_t){*(weir_region_key_t *)reply.data, 0, client.memory, SIZE};
    weir_buffer_free(&reply);
}

static void finish(void)
{
    weir_endpoint_close(client.endpoint, 0);
    tell_child(&client.server, "stop");
    join_child(&client.server);
}

static void part(unsigned ways)
{
    filter(ways, "nft add rule ip t in iifname eth0 drop");
}

static void heal(void)
{
    filter(BOTH_WAYS, "nft flush chain ip t in");
}

static weir_request_t *start_reading(void)
{
    weir_request_t *request;
    memset(client.memory, 0, SIZE);
    REQUIRE_OK(weir_rma_read(client.connection, &client.whole, 1, NULL, &request));
    return request;
}

static void require_read(weir_request_t *request, uint64_t seed)
{
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    REQUIRE(has_pattern(client.memory, SIZE, seed, 0));
}

static void lost_packets_only_delay(void **state)
{
    (void)state;
    enum { MESSAGES = 100 };
    start_hosts(PATIENCE, SERVER_ADDRESS);
    filter(BOTH_WAYS, "nft add rule ip t in iifname eth0 numgen inc mod 23 == 0 counter drop");
    connect_to_server();
    weir_request_t *request;
    fill_pattern(client.memory, SIZE, 2, 0);
    REQUIRE_OK(weir_rma_write(client.connection, &client.whole, 1, NULL, &request));
    for (uint64_t i = 0; i < MESSAGES; i++)
        REQUIRE_OK(send_numbered(client.connection, i, 3000));
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    require_read(start_reading(), 2);
    for (uint64_t i = 0; i < MESSAGES; i++)
        expect_numbered(client.endpoint, i, 3000);
    filter(BOTH_WAYS, "nft list chain ip t in | grep -q 'packets [1-9]'");
    finish();
}

static void a_partition_that_heals_in_time_loses_nothing(void **state)
{
    (void)state;
    start_hosts(PATIENCE, SERVER_ADDRESS);
    connect_to_server();
    part(BOTH_WAYS);
    weir_request_t *request = start_reading();
    send_text(client.connection, "across");
    REQUIRE_STATUS(weir_request_wait(request, 0.3), WEIR_TIMEOUT);
    heal();
    require_read(request, 1);
    expect_text(client.endpoint, "across");
    finish();
}

static void outlast_the_timeout(unsigned ways)
{
    const double timeout = 1;
    start_hosts(timeout, SERVER_ADDRESS);
    weir_connection_t *local = dial(client.endpoint, client.endpoint);
    skip_event(client.endpoint, WEIR_EVENT_ACCEPTED);
    skip_event(client.endpoint, WEIR_EVENT_CONNECTED);
    connect_to_server();
    part(ways);
    REQUIRE_STATUS(weir_request_wait(start_reading(), 15 * timeout), WEIR_PEER_LOST);
    skip_event(client.endpoint, WEIR_EVENT_LOST);
    const char *verdict = next_line(&client.server);
    REQUIRE(verdict && strstr(verdict, ways == BOTH_WAYS ? "lost to silence" : "lost"));
    send_text(local, "untouched");
    expect_text(client.endpoint, "untouched");

    heal();
    connect_to_server();
    require_read(start_reading(), 1);
    finish();
}

static void a_long_partition_fails_both_sides_and_they_can_meet_again(void **state)
{
    (void)state;
    outlast_the_timeout(BOTH_WAYS);
}

static void so_does_one_that_blocks_a_single_direction(void **state)
{
    (void)state;
    outlast_the_timeout(TO_CLIENT);
}

static weir_status_t try_to_connect(double timeout)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    REQUIRE_OK(weir_contact_read(CONTACT, &contact));
    return weir_connect_wait(client.endpoint, contact.address, &contact.secret, timeout,
                             &connection);
}

static void dialling_or_closing_into_a_partition_ends_at_the_timeout(void **state)
{
    (void)state;
    start_hosts(1, SERVER_ADDRESS);
    connect_to_server();
    part(BOTH_WAYS);
    send_text(client.connection, "never acknowledged");
    weir_connection_close(client.connection);
    REQUIRE_ERROR(try_to_connect(15), WEIR_PEER_LOST, "no answer");
    expect_no_event(client.endpoint);
    AWAIT(connection_count(client.endpoint) == 0);
    finish();
}

static void a_listener_on_loopback_is_told_apart_from_a_partition(void **state)
{
    (void)state;
    start_hosts(PATIENCE, "127.0.0.1");
    REQUIRE_ERROR(try_to_connect(0), WEIR_UNSUPPORTED, "set listen");
    finish();
}

int main(int count, char **arguments)
{
    (void)count;
    become_network_owner(arguments);
    const struct CMUnitTest tests[] = {
        TEST(lost_packets_only_delay),
        TEST(a_partition_that_heals_in_time_loses_nothing),
        TEST(a_long_partition_fails_both_sides_and_they_can_meet_again),
        TEST(so_does_one_that_blocks_a_single_direction),
        TEST(dialling_or_closing_into_a_partition_ends_at_the_timeout),
        TEST(a_listener_on_loopback_is_told_apart_from_a_partition),
    };
    int failures = 0;
    const char *name;
    for (size_t i = 0; (name = weir_transport_name(i)); i++)
        if (strcmp(name, "shm") != 0)
            failures += run_on_transport(name, tests, COUNT_OF(tests));
    return failures;
}
