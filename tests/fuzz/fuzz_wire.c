/* Plays an input to a real endpoint as a peer's bytes, and then hangs up.
 *
 * The first byte chooses how far the peer has got, and the second how many bytes it writes at a
 * time (0: all). In the rest, "KEY....0" to "KEY....2" stand for the keys of the regions. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "../net/pair.h"
#include "../net/raw.h"
#include "fuzz.h"

enum { AS_STRANGER, AFTER_PROOF, WHEN_OPEN, WHEN_ASKED, IN_THE_RING, STAGES };
enum { WRITABLE, READ_ONLY, ALLOCATED, REGIONS };
enum { SIZE = 64, ALL_RIGHTS = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC };

ssize_t __real_sendmsg(int socket, const struct msghdr *message, int flags);
ssize_t __wrap_sendmsg(int socket, const struct msghdr *message, int flags);

/* An input may name a port for datagrams, which is not the target's to send to. */
ssize_t __wrap_sendmsg(int socket, const struct msghdr *message, int flags)
{
    return message->msg_name ? 0 : __real_sendmsg(socket, message, flags);
}

/* Each buffer is an allocation of its own, so that AddressSanitizer guards its ends. */
typedef struct host {
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_region_key_t keys[REGIONS];
    void *writable, *read_only;
    uint64_t before;
    int pending;
} host_t;

static void on_event(const weir_event_t *event, void *context)
{
    host_t *host = context;
    if (event->kind == WEIR_EVENT_ACCEPTED)
        host->connection = event->connection;
    REQUIRE((uintptr_t)event->data.data % 8 == 0);
    if (event->kind == WEIR_EVENT_MESSAGE && event->data.size > 0)
        (void)weir_send(event->connection, event->data.data, event->data.size);
}

static weir_status_t echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    return weir_reply(call, arguments.data, arguments.size);
}

static void on_abandoned(weir_call_t *call, weir_status_t status, void *context)
{
    (void)context;
    REQUIRE(status != WEIR_OK);
    weir_reply_error(call, status);
}

static weir_status_t hold(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    REQUIRE_OK(weir_call_defer(call, &call));
    weir_status_t status = weir_call_on_abandoned(call, on_abandoned, NULL);
    if (status != WEIR_OK)
        weir_reply_error(call, status);
    return WEIR_OK;
}

static void open_host(host_t *host)
{
    weir_endpoint_options_t options = test_options();
    options.thread = false;
    options.on_event = on_event;
    options.context = host;
    options.message_limit = 1 << 20;
    *host = (host_t){.endpoint = open_endpoint(&options),
                     .writable = calloc(1, SIZE),
                     .read_only = malloc(SIZE)};
    fill_pattern(host->read_only, SIZE, 1, 0);
    weir_region_t *regions[REGIONS];
    REQUIRE_OK(
        weir_region_register(host->endpoint, host->writable, SIZE, ALL_RIGHTS, &regions[WRITABLE]));
    REQUIRE_OK(weir_region_register(host->endpoint, host->read_only, SIZE, WEIR_REMOTE_READ,
                                    &regions[READ_ONLY]));
    REQUIRE_OK(weir_region_allocate(host->endpoint, 1 << 16, ALL_RIGHTS, &regions[ALLOCATED]));
    for (int i = 0; i < REGIONS; i++)
        host->keys[i] = weir_region_key(regions[i]);
    REQUIRE_OK(weir_rpc_register(host->endpoint, "echo", echo, NULL));
    REQUIRE_OK(weir_rpc_register(host->endpoint, "hold", hold, NULL));
}

static void close_host(host_t *host)
{
    weir_endpoint_close(host->endpoint, 0);
    free(host->writable);
    free(host->read_only);
}

static void on_done(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request, (void)status;
    ((host_t *)context)->pending--;
}

/* A buffer is the program's again once its request is done. */
static void on_moved(weir_request_t *request, weir_status_t status, void *buffer)
{
    (void)request, (void)status;
    free(buffer);
}

static void start_reading(weir_connection_t *peer)
{
    void *buffer = malloc(SIZE);
    REQUIRE_OK(weir_rma_read(peer, &(weir_rma_piece_t){1, 0, buffer, SIZE}, 1,
                             WEIR_REQUEST(.done = on_moved, .context = buffer), NULL));
}

/* Gives the input something to answer. */
static void ask(host_t *host)
{
    const weir_request_options_t *counted = WEIR_REQUEST(.done = on_done, .context = host);
    weir_connection_t *peer = host->connection;
    host->pending = 4;
    REQUIRE_OK(weir_rpc_start(peer, "echo", "", 0, counted, NULL));
    start_reading(peer);
    REQUIRE_OK(
        weir_rma_write(peer, &(weir_rma_piece_t){2, 0, host->read_only, SIZE}, 1, counted, NULL));
    REQUIRE_OK(weir_rma_fetch_add_u64(peer, 3, 0, 1, &host->before, counted, NULL));
    REQUIRE_OK(weir_map(peer, 4, counted, NULL));
    /* The second use of a key asks for a window. */
    start_reading(peer);
}

static void fill_in_keys(const host_t *host, unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i + 8 <= size; i++)
        if (memcmp(bytes + i, "KEY....", 7) == 0)
            memcpy(bytes + i, &host->keys[bytes[i + 7] % REGIONS], 8);
}

static void play(host_t *host, raw_t *raw, int stage, const unsigned char *bytes, size_t size,
                 size_t at_a_time)
{
    if (stage == AFTER_PROOF)
        raw_prove(raw, weir_endpoint_secret(host->endpoint));
    if (stage >= WHEN_OPEN)
        raw_open(raw, weir_endpoint_secret(host->endpoint));
    if (stage >= WHEN_ASKED)
        ask(host);
    if (stage == IN_THE_RING) {
        unsigned char *records = raw_start_ring(raw);
        memcpy(records, bytes, size);
        raw_unmap_ring(records);
        return;
    }
    for (size_t done = 0; done < size; done += at_a_time) {
        raw_write(raw, bytes + done, size - done < at_a_time ? size - done : at_a_time);
        weir_endpoint_progress(host->endpoint);
    }
}

static bool is_alone(void *endpoint)
{
    return connection_count(endpoint) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size > RAW_RING_SIZE)
        return 0;
    setenv("WEIR_LOG", "off", 0);
    transport = "shm";
    int descriptors = open_descriptor_count();
    host_t host;
    open_host(&host);
    unsigned char *bytes = memcpy(malloc(size), data, size);
    fill_in_keys(&host, bytes + 2, size - 2);

    raw_t raw = raw_dial(weir_endpoint_address(host.endpoint), host.endpoint);
    weir_endpoint_progress(host.endpoint);
    play(&host, &raw, data[0] % STAGES, bytes + 2, size - 2, data[1] ? data[1] : size);
    raw_close(&raw);
    REQUIRE_OK(weir_endpoint_wait(host.endpoint, is_alone, host.endpoint, PATIENCE));
    REQUIRE_EQUAL(host.pending, 0);
    REQUIRE(has_pattern(host.read_only, SIZE, 1, 0));

    free(bytes);
    close_host(&host);
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
    return 0;
}
