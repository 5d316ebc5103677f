#include "pair.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "net/endpoint.h"

weir_endpoint_options_t queue_options(unsigned buffers)
{
    weir_endpoint_options_t options = test_options();
    options.event_buffers = buffers;
    return options;
}

weir_endpoint_t *open_queue(unsigned buffers)
{
    weir_endpoint_options_t options = queue_options(buffers);
    return open_endpoint(&options);
}

weir_connection_t *start_dialling(weir_endpoint_t *from, weir_endpoint_t *to,
                                  const weir_connect_options_t *options, weir_request_t **request)
{
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect(from, weir_endpoint_address(to), weir_endpoint_secret(to), options,
                            &connection, request));
    return connection;
}

weir_connection_t *dial(weir_endpoint_t *from, weir_endpoint_t *to)
{
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect_wait(from, weir_endpoint_address(to), weir_endpoint_secret(to),
                                 PATIENCE, &connection));
    return connection;
}

pair_t open_pair(const weir_endpoint_options_t *server, const weir_endpoint_options_t *client)
{
    weir_endpoint_options_t usual = queue_options(16);
    pair_t pair = {.server = open_endpoint(server ? server : &usual),
                   .client = open_endpoint(client ? client : &usual)};
    pair.dialled = start_dialling(pair.client, pair.server, NULL, NULL);
    const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_ACCEPTED);
    pair.accepted = event->connection;
    weir_connection_retain(pair.accepted);
    weir_event_release(event);
    skip_event(pair.client, WEIR_EVENT_CONNECTED);
    return pair;
}

void close_pair(pair_t *pair)
{
    weir_endpoint_close(pair->client, 0);
    weir_endpoint_close(pair->server, 0);
}

void send_text(weir_connection_t *connection, const char *text)
{
    REQUIRE_OK(weir_send(connection, text, strlen(text)));
}

bool bytes_are(weir_bytes_t bytes, const char *text)
{
    return bytes.size == strlen(text) && (!*text || memcmp(bytes.data, text, bytes.size) == 0);
}

weir_connection_t *expect_text(weir_endpoint_t *endpoint, const char *text)
{
    const weir_event_t *event = expect_event(endpoint, WEIR_EVENT_MESSAGE);
    weir_connection_t *connection = event->connection;
    if (!bytes_are(event->data, text))
        fail_msg("expected \"%s\", and got \"%.*s\"", text, (int)event->data.size,
                 (const char *)event->data.data);
    weir_event_release(event);
    return connection;
}

void expect_loss(weir_endpoint_t *endpoint, weir_status_t status, const char *text)
{
    const weir_event_t *event = expect_event(endpoint, WEIR_EVENT_LOST);
    REQUIRE_ERROR(weir_fail(event->status, "%s", event->reason), status, text);
    weir_event_release(event);
}

void expect_no_event(weir_endpoint_t *endpoint)
{
    const weir_event_t *event;
    REQUIRE_STATUS(weir_event_next(endpoint, 0.02, &event), WEIR_TIMEOUT);
}

weir_status_t send_numbered(weir_connection_t *connection, uint64_t number, size_t size)
{
    uint64_t *message = malloc(size);
    REQUIRE(message);
    message[0] = number;
    fill_pattern(message + 1, size - sizeof number, number, 0);
    weir_status_t status = weir_send(connection, message, size);
    free(message);
    return status;
}

bool is_numbered(weir_bytes_t message, uint64_t number, size_t size)
{
    const uint64_t *words = message.data;
    return message.size == size && (uintptr_t)words % 8 == 0 && words[0] == number &&
           has_pattern(words + 1, size - sizeof number, number, 0);
}

void expect_numbered(weir_endpoint_t *endpoint, uint64_t number, size_t size)
{
    const weir_event_t *event = expect_event(endpoint, WEIR_EVENT_MESSAGE);
    REQUIRE(is_numbered(event->data, number, size));
    weir_event_release(event);
}

uint64_t build_backlog(weir_connection_t *connection, size_t size, size_t backlog)
{
    uint64_t count = 0;
    weir_endpoint_lock(weir_connection_endpoint(connection));
    while (weir_connection_backlog(connection) < backlog)
        REQUIRE_OK(send_numbered(connection, count++, size));
    weir_endpoint_unlock(weir_connection_endpoint(connection));
    return count;
}

size_t connection_count(weir_endpoint_t *endpoint)
{
    size_t count = 0;
    LOCKED(endpoint);
    LIST_EACH (node, &endpoint->connections)
        count++;
    return count;
}

size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
