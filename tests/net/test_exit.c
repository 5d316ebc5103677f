/* A program may exit with an endpoint open. This one must not use OpenSSL before it forks. */
#include <stdlib.h>
#include <unistd.h>

#include <weir/net.h>

#include "support/harness.h"

static weir_endpoint_t *server, *client;

static void connect_once(void)
{
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect_wait(client, weir_endpoint_address(server),
                                 weir_endpoint_secret(server), 60, &connection));
}

static void connect_and_end(void)
{
    connect_once();
    _exit(0);
}

/* Handlers run in reverse, so this one comes after any that the first handshake leaves. */
static void exit_with_endpoints_open(void *unused)
{
    (void)unused;
    REQUIRE(atexit(connect_and_end) == 0);
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    REQUIRE_OK(weir_endpoint_open(&client, &options));
    options.listening = true;
    REQUIRE_OK(weir_endpoint_open(&server, &options));
    connect_once();
    exit(1);
}

static void handshakes_work_until_the_process_has_gone(void **state)
{
    (void)state;
    child_t child = spawn(exit_with_endpoints_open, NULL);
    join_child(&child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(handshakes_work_until_the_process_has_gone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
