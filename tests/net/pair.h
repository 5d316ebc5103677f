/* Two endpoints in the test's own process, and a connection between them. */
#ifndef WEIR_TESTS_NET_PAIR_H
#define WEIR_TESTS_NET_PAIR_H

#include "peers.h"

typedef struct pair {
    weir_endpoint_t *server, *client;
    weir_connection_t *accepted, *dialled; /* `accepted` is retained */
} pair_t;

/* test_options(), with an event queue. */
weir_endpoint_options_t queue_options(unsigned buffers);
weir_endpoint_t *open_queue(unsigned buffers);

/* Starts to connect. `options` and `request` may be NULL. */
weir_connection_t *start_dialling(weir_endpoint_t *from, weir_endpoint_t *to,
                                  const weir_connect_options_t *options, weir_request_t **request);
/* Connects and waits, for which `to` needs a progress thread. */
weir_connection_t *dial(weir_endpoint_t *from, weir_endpoint_t *to);

/* Takes the first event from each side. Both need a queue, which NULL options give them. */
pair_t open_pair(const weir_endpoint_options_t *server, const weir_endpoint_options_t *client);
void close_pair(pair_t *pair);

void send_text(weir_connection_t *connection, const char *text);
bool bytes_are(weir_bytes_t bytes, const char *text);
/* Requires that the next event is this message, and returns the connection that brought it. */
weir_connection_t *expect_text(weir_endpoint_t *endpoint, const char *text);
/* Requires that the next event is LOST, with that status and with `text` in its reason. */
void expect_loss(weir_endpoint_t *endpoint, weir_status_t status, const char *text);
void expect_no_event(weir_endpoint_t *endpoint);

/* A message of at least 8 bytes that holds its number, and a pattern that depends on it. */
weir_status_t send_numbered(weir_connection_t *connection, uint64_t number, size_t size);
bool is_numbered(weir_bytes_t message, uint64_t number, size_t size);
void expect_numbered(weir_endpoint_t *endpoint, uint64_t number, size_t size);

/* Sends numbered messages, without waiting, until `backlog` bytes are left unsent. Returns how
 * many. The peer must not be reading. */
uint64_t build_backlog(weir_connection_t *connection, size_t size, size_t backlog);

/* The connections that the endpoint holds memory for, ended or not. */
size_t connection_count(weir_endpoint_t *endpoint);
/* Bytes that malloc() has handed out, if memory_is_measurable(). */
size_t heap_in_use(void);

#endif
