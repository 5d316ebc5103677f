/* Servers of a pool for a test, each in a process of its own. They meet in ./.weir, which is where
 * weir_pool_open() looks. They can be started at any time, also once the test has threads. */
#ifndef WEIR_TESTS_SERVERS_H
#define WEIR_TESTS_SERVERS_H

#include <weir/store.h>

#include "support/checks.h"

#define TEST_POOL "/test/pool"

/* Starts `weir serve --pool TEST_POOL` with more flags, and waits until it is a member:
 * server_start("--replicas 2 --memory 64MiB"). The flags are split at spaces. End it with
 * signal_child(), or leave that to the end of the test. */
child_t server_start(const char *flags, ...) WEIR_PRINTF(1, 2);

/* Starts several with the same flags, and waits until the pool's rows are spread over them. */
void servers_start(child_t *servers, int count, const char *flags);

/* Has it drain, and requires that it then ends well. */
void server_terminate(child_t *server);

/* Opens TEST_POOL. `options` may be NULL. */
weir_pool_t *test_pool(const weir_pool_options_t *options);

/* Waits until the pool has exactly so many members, and no rows are moving. */
void await_members(weir_pool_t *pool, size_t count);

#endif
