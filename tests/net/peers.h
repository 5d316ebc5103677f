/* What the tests of net and rpc share: a server in a child process, and a client of it. */
#ifndef WEIR_TESTS_NET_PEERS_H
#define WEIR_TESTS_NET_PEERS_H

#include <weir/rpc.h>

#include "support/checks.h"

/* Long enough never to run out on a loaded machine. */
#define PATIENCE 60.0

#define CONTACT "server.contact"

/* The transport that the running tests use. */
extern const char *transport;

/* Runs a conformance suite on one transport, or on each that weir_transport_name() lists, and
 * returns how many failed. One that cannot be used is skipped, except in CI. The patterns in
 * $WEIR_TEST_TRANSPORT and $WEIR_TEST_FILTER choose among transports and tests, and
 * $WEIR_TEST_SKIP leaves transports out. */
int run_on_transport(const char *name, const struct CMUnitTest *tests, size_t count);
int run_on_each_transport(const struct CMUnitTest *tests, size_t count);

weir_endpoint_options_t test_options(void);
weir_endpoint_t *open_endpoint(const weir_endpoint_options_t *options);

/* In a child: publishes CONTACT and tells the test "ready". */
void announce(weir_endpoint_t *endpoint);

/* Spawns a child that calls announce(), and waits for that. */
child_t spawn_server(void (*run)(void *argument), void *argument);

weir_connection_t *connect_to_contact(weir_endpoint_t *endpoint);

/* Requires that the next event is of that kind. The caller releases it. */
const weir_event_t *expect_event(weir_endpoint_t *endpoint, weir_event_kind_t kind);
void skip_event(weir_endpoint_t *endpoint, weir_event_kind_t kind);

/* Bytes that depend on `seed` and on their position, counted from `offset`. */
void fill_pattern(void *data, size_t size, uint64_t seed, uint64_t offset);
bool has_pattern(const void *data, size_t size, uint64_t seed, uint64_t offset);

/* How many of this process's mappings have `name` in their path. */
int mapping_count(const char *name);

#endif
