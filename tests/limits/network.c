/* The limits of net and rpc, between two endpoints in this process. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <weir/rpc.h>

#include "limit.h"

static weir_endpoint_t *server, *client;
static weir_connection_t *connection;

static weir_status_t measure(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    return weir_reply(call, &arguments.size, sizeof arguments.size);
}

/* The address is filled out to `address_length`, unless that is 0. */
static weir_status_t connect_pair(uint64_t message_limit, uint64_t address_length)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.message_limit = message_limit;
    server = client = NULL;
    TRY(weir_endpoint_open(&server, &options));
    REQUIRE_OK(weir_endpoint_open(&client, &options));
    char address[2 * WEIR_ADDRESS_MAX];
    snprintf(address, sizeof address, "%s;more=", weir_endpoint_address(server));
    return weir_connect_wait(client,
                             address_length ? text_of_length(address, address_length)
                                            : weir_endpoint_address(server),
                             weir_endpoint_secret(server), PATIENCE, &connection);
}

static weir_status_t closed(weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
    return failure_raise(&failure);
}

static weir_status_t call_with(uint64_t size)
{
    weir_request_t *request;
    TRY(weir_rpc_start(connection, "measure", zeros(size), size, NULL, &request));
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    REQUIRE_EQUAL(*(const size_t *)weir_request_result(request).data, size);
    weir_request_free(request);
    return WEIR_OK;
}

static weir_status_t address(uint64_t length)
{
    return closed(connect_pair(MIB, length));
}

static weir_status_t message_limit(uint64_t size)
{
    return closed(connect_pair(size, 0));
}

static weir_status_t largest_call(uint64_t size)
{
    REQUIRE_OK(connect_pair(2 * GIB, 0));
    REQUIRE_OK(weir_rpc_register(server, "measure", measure, NULL));
    return closed(call_with(size));
}

/* The sender cannot know the limit yet. The refusal is that the connection ends. */
static weir_status_t early_message(uint64_t size)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.event_buffers = 4;
    options.event_buffer_size = 1000;
    REQUIRE_OK(weir_endpoint_open(&server, &options));
    REQUIRE_OK(weir_endpoint_open(&client, &options));
    weir_endpoint_lock(client);
    REQUIRE_OK(weir_connect(client, weir_endpoint_address(server), weir_endpoint_secret(server),
                            NULL, &connection, NULL));
    REQUIRE_OK(weir_send(connection, zeros(size), size));
    weir_endpoint_unlock(client);
    weir_event_kind_t kind = WEIR_EVENT_ACCEPTED;
    while (kind == WEIR_EVENT_ACCEPTED) {
        const weir_event_t *event;
        REQUIRE_OK(weir_event_next(server, PATIENCE, &event));
        kind = event->kind;
        REQUIRE(kind != WEIR_EVENT_MESSAGE || event->data.size == size);
        weir_event_release(event);
    }
    return closed(kind == WEIR_EVENT_MESSAGE ? WEIR_OK : weir_fail(WEIR_PEER_LOST, "it ended"));
}

/* The limit on descriptors leaves room for 100. */
static weir_status_t allocated_regions(uint64_t count)
{
    weir_region_t *region;
    struct rlimit before;
    client = NULL;
    REQUIRE_OK(weir_endpoint_open(&server, NULL));
    REQUIRE(getrlimit(RLIMIT_NOFILE, &before) == 0);
    rlim_t most = 0;
    for (int room = 0; room < 100; most++)
        room += fcntl((int)most, F_GETFD) < 0;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, before.rlim_max}) == 0);
    weir_status_t status = WEIR_OK;
    while (count-- && status == WEIR_OK)
        status = weir_region_allocate(server, 1, WEIR_REMOTE_READ, &region);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &before) == 0);
    return closed(status);
}

static weir_status_t workers(uint64_t threads)
{
    weir_workers_options_t options = WEIR_WORKERS_OPTIONS_INIT;
    options.threads = (unsigned)threads;
    weir_workers_t *crew;
    REQUIRE_OK(connect_pair(MIB, 0));
    weir_status_t status = weir_workers_start(server, &options, &crew);
    if (status == WEIR_OK) {
        REQUIRE_OK(weir_workers_register(crew, "measure", measure, NULL));
        REQUIRE_OK(call_with(1));
        weir_workers_stop(crew);
    }
    return closed(status);
}

static weir_status_t pieces(uint64_t count)
{
    static char far[2] = "az";
    weir_region_t *region;
    weir_request_t *request;
    REQUIRE_OK(connect_pair(MIB, 0));
    REQUIRE_OK(weir_region_register(server, far, sizeof far, WEIR_REMOTE_READ, &region));
    char *near = calloc(count, 1);
    weir_rma_piece_t *list = calloc(count, sizeof *list);
    for (uint64_t i = 0; i < count; i++)
        list[i] = (weir_rma_piece_t){weir_region_key(region), i + 1 == count, near + i, 1};
    weir_status_t status = weir_rma_read(connection, list, count, NULL, &request);
    if (status == WEIR_OK) {
        REQUIRE_OK(weir_request_wait(request, PATIENCE));
        REQUIRE(memchr(near, 'z', count) == near + count - 1 && !memchr(near, 0, count));
        weir_request_free(request);
    }
    free(list);
    free(near);
    return closed(status);
}

static weir_status_t requests(uint64_t count)
{
    weir_request_t *request;
    uint64_t id;
    REQUIRE_OK(connect_pair(MIB, 0));
    weir_status_t status = WEIR_OK;
    weir_endpoint_lock(client);
    while (count-- && status == WEIR_OK)
        status = weir_request_watch(connection, NULL, &id, &request);
    weir_endpoint_unlock(client);
    return closed(status);
}

static weir_status_t regions(uint64_t count)
{
    static char byte;
    weir_region_t *region;
    REQUIRE_OK(connect_pair(MIB, 0));
    weir_status_t status = WEIR_OK;
    while (count-- && status == WEIR_OK)
        status = weir_region_register(server, &byte, 1, WEIR_REMOTE_READ, &region);
    return closed(status);
}

/* A listener with no timeout of its own. The refusal is that it closes the connection. */
static weir_status_t silence_of_a_stranger(uint64_t seconds)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listen = "lo";
    options.timeout = WEIR_FOREVER;
    client = NULL;
    REQUIRE_OK(weir_endpoint_open(&server, &options));
    const char *port = strstr(weir_endpoint_address(server), "127.0.0.1:");
    REQUIRE(port);
    port += strlen("127.0.0.1:");
    struct sockaddr_in place = {
        AF_INET, htons((uint16_t)strtoul(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct pollfd stranger = {socket(AF_INET, SOCK_STREAM, 0), POLLRDHUP, 0};
    REQUIRE(connect(stranger.fd, (struct sockaddr *)&place, sizeof place) == 0);
    int ended = poll(&stranger, 1, (int)seconds * 1000);
    REQUIRE(ended >= 0);
    close(stranger.fd);
    return closed(ended ? weir_fail(WEIR_TIMEOUT, "it was dropped") : WEIR_OK);
}

/* ---- Multicast, on loopback ---- */

#define GROUP "udp=239.1.2.3:4000"

static uint64_t datagrams_heard;
static size_t last_datagram;

static void hear(const weir_event_t *event, void *context)
{
    (void)context;
    datagrams_heard += event->kind == WEIR_EVENT_MESSAGE;
    if (event->kind == WEIR_EVENT_MESSAGE)
        last_datagram = event->data.size;
}

/* `connection` receives. The endpoint's secret is random, so no other test's group is heard. */
static void enter_group(void)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listen = "lo";
    options.listening = options.thread = false;
    options.on_event = hear;
    client = NULL;
    datagrams_heard = 0;
    REQUIRE_OK(weir_endpoint_open(&server, &options));
    REQUIRE_OK(weir_connect(server, GROUP, NULL, WEIR_CONNECT(.kind = WEIR_MULTICAST_RECEIVE),
                            &connection, NULL));
}

static bool has_met(void *count)
{
    return datagrams_heard + weir_connection_datagrams(connection, WEIR_DATAGRAMS_UNTAKEN) ==
           *(const uint64_t *)count;
}

/* Sends one datagram as a new sender, and waits until the receiver has taken or dropped it. */
static weir_status_t send_as_newcomer(const char *address, uint64_t size)
{
    static const char message[1 << 16];
    weir_connection_t *sender;
    uint64_t count = datagrams_heard + 1;
    TRY(weir_connect(server, address, NULL, WEIR_CONNECT(.kind = WEIR_MULTICAST_SEND), &sender,
                     NULL));
    TRY(weir_send(sender, message, size));
    weir_connection_close(sender);
    REQUIRE_OK(weir_endpoint_wait(server, has_met, &count, PATIENCE));
    return WEIR_OK;
}

static weir_status_t datagram(uint64_t size)
{
    enter_group();
    weir_status_t status = send_as_newcomer(GROUP, size);
    REQUIRE(status != WEIR_OK || (datagrams_heard == 1 && last_datagram == size));
    return closed(status);
}

static weir_status_t hops(uint64_t count)
{
    enter_group();
    weir_status_t status = send_as_newcomer(path_of(GROUP ";hops=%ju", (uintmax_t)count).s, 1);
    REQUIRE_EQUAL(datagrams_heard, status == WEIR_OK);
    return closed(status);
}

/* The refusal is a line in the receiver's log. */
static weir_status_t senders(uint64_t count)
{
    enter_group();
    for (uint64_t i = 1; i < count; i++)
        REQUIRE_OK(send_as_newcomer(GROUP, 1));
    REQUIRE_EQUAL(datagrams_heard, count - 1);

    int saved = dup(STDERR_FILENO);
    int log = open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(saved >= 0 && log >= 0 && dup2(log, STDERR_FILENO) >= 0);
    weir_status_t status = send_as_newcomer(GROUP, 1);
    REQUIRE(dup2(saved, STDERR_FILENO) >= 0);
    close(saved);
    close(log);
    REQUIRE_OK(status);
    char *logged = read_whole_file("log", NULL);
    status = datagrams_heard == count ? WEIR_OK : weir_fail(WEIR_FULL, "%s", logged);
    free(logged);
    return closed(status);
}

const limit_t network_limits[] = {
    {"an address", address, 511, .words = "511 bytes"},
    {"message_limit", message_limit, 2 * GIB, .words = "2 GiB"},
    {"an early message", early_message, 1000, .words = "ended"},
    {"allocated regions", allocated_regions, 100, .words = "Too many open files"},
    {"a multicast datagram", datagram, 65467, .words = "takes 65467"},
    {"hops", hops, 255, .words = "at most 255"},
    {0},
};

const limit_t costly_network_limits[] = {
    {"the largest call", largest_call, 2 * GIB, 2 * GIB + KIB, .words = "2 GiB", .space = 16 * GIB},
    {"threads of workers", workers, 4096, .words = "1 to 4096", .space = 40 * GIB},
    {"pieces of a request", pieces, 1 << 22, .words = "4194304"},
    {"requests", requests, 1 << 24, .words = "16777216 requests", .space = 8 * GIB},
    {"regions", regions, 1 << 20, .words = "1048576 regions"},
    {"silence of a stranger", silence_of_a_stranger, 50, 120, .words = "dropped"},
    {"senders of a group", senders, 65536, .words = "65536 within 30 s"},
    {0},
};
