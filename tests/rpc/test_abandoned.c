/* What a server learns when a caller cancels, runs out of time or dies, on every transport. */
#include <signal.h>
#include <stdlib.h>

#include "rpc/client.h"
#include "support/checks.h"

typedef struct server {
    uint64_t held;
    weir_call_t *latest;
    bool quiet;
} server_t;

static void let_go(weir_call_t *call, weir_status_t status, void *context)
{
    server_t *server = context;
    REQUIRE_STATUS(weir_call_status(call), status);
    REQUIRE_STATUS(weir_call_on_abandoned(call, let_go, server), status);
    weir_reply_error(call, status);
    server->held--;
    if (!server->quiet)
        tell_parent("%s", weir_status_name(status));
}

static weir_status_t hold(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    server_t *server = context;
    REQUIRE_STATUS(weir_call_on_abandoned(call, let_go, server), WEIR_INVALID);
    REQUIRE_OK(weir_call_defer(call, &server->latest));
    server->quiet = arguments.size > 0;
    server->held++;
    weir_status_t status = weir_call_on_abandoned(server->latest, let_go, server);
    if (!server->quiet)
        tell_parent("held");
    if (status != WEIR_OK) /* a short deadline, on a loaded machine */
        let_go(server->latest, status, server);
    return WEIR_OK;
}

static weir_status_t release(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    server_t *server = context;
    REQUIRE_OK(weir_call_status(server->latest));
    server->held--;
    return weir_reply(server->latest, NULL, 0);
}

static weir_status_t count_held(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    return weir_reply(call, &((server_t *)context)->held, sizeof(uint64_t));
}

static weir_status_t time_left(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    double left = weir_call_time_left(call);
    return weir_reply(call, &left, sizeof left);
}

static void serve(void *argument)
{
    (void)argument;
    server_t server = {0};
    weir_endpoint_options_t options = test_options();
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_rpc_register(endpoint, "hold", hold, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "release", release, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "held", count_held, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "time left", time_left, NULL));
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, PATIENCE);
    REQUIRE_EQUAL(server.held, 0);
}

static client_t start(void)
{
    return client_of(spawn_server(serve, NULL), test_options());
}

static weir_request_t *start_held(client_t *client)
{
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(client->connection, "hold", NULL, 0, NULL, &request));
    REQUIRE_TEXT(next_line(&client->server), "held");
    return request;
}

static void a_cancellation_reaches_its_own_call_only(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *cancelled = start_held(&client);
    weir_request_t *freed = start_held(&client);
    weir_request_t *kept = start_held(&client);
    weir_request_cancel(cancelled);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    weir_request_free(freed);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    REQUIRE_OK(ask(&client, "release", NULL, 0));
    REQUIRE_OK(weir_request_wait(kept, PATIENCE));
    REQUIRE_EQUAL(ask_number(&client, "held"), 0);
    finish(&client);
}

static void a_handler_sees_the_callers_deadline(void **state)
{
    (void)state;
    client_t client = start();
    REQUIRE_OK(weir_rpc_call(client.connection, "time left", NULL, 0, 1000, &client.reply));
    double left = *(const double *)client.reply.data;
    REQUIRE(left > 1000 - PATIENCE && left <= 1000);
    REQUIRE_OK(weir_rpc_call(client.connection, "time left", NULL, 0, WEIR_FOREVER, &client.reply));
    REQUIRE(*(const double *)client.reply.data == WEIR_FOREVER);

    REQUIRE_STATUS(weir_rpc_call(client.connection, "hold", NULL, 0, 0.02, NULL), WEIR_TIMEOUT);
    REQUIRE_TEXT(next_line(&client.server), "held");
    REQUIRE_TEXT(next_line(&client.server), "WEIR_TIMEOUT");
    finish(&client);
}

/* With no thread and no calls, this caller never sends its cancellation. */
static void the_server_keeps_the_deadline_of_a_silent_caller(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.thread = false;
    client_t client = client_of(spawn_server(serve, NULL), options);
    REQUIRE_OK(
        weir_rpc_start(client.connection, "hold", NULL, 0, WEIR_REQUEST(.deadline = 0.02), NULL));
    REQUIRE_TEXT(next_line(&client.server), "held");
    REQUIRE_TEXT(next_line(&client.server), "WEIR_TIMEOUT");
    finish(&client);
}

static void call_and_linger(void *argument)
{
    (void)argument;
    await_parent("go");
    weir_endpoint_options_t options = test_options();
    weir_rpc_call(connect_to_contact(open_endpoint(&options)), "hold", NULL, 0, PATIENCE, NULL);
}

static void a_killed_caller_frees_its_calls_and_no_others(void **state)
{
    (void)state;
    child_t victim = spawn(call_and_linger, NULL);
    client_t client = start();
    tell_child(&victim, "go");
    REQUIRE_TEXT(next_line(&client.server), "held");
    weir_request_t *kept = start_held(&client);
    signal_child(&victim, SIGKILL);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_PEER_LOST");
    REQUIRE_OK(ask(&client, "release", NULL, 0));
    REQUIRE_OK(weir_request_wait(kept, PATIENCE));
    finish(&client);
}

static void a_closing_server_abandons_what_it_holds(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *request = start_held(&client);
    tell_child(&client.server, "stop");
    REQUIRE_STATUS(weir_request_wait(request, PATIENCE), WEIR_PEER_LOST);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    weir_endpoint_close(client.endpoint, PATIENCE);
    join_child(&client.server);
}

static void the_server_holds_exactly_the_calls_that_are_pending(void **state)
{
    (void)state;
    enum { SLOTS = 500, STEPS = 10000 };
    client_t client = start();
    weir_request_t *requests[SLOTS] = {0};
    uint64_t pending = 0, seed = 7;
    for (int step = 1; step <= STEPS; step++) {
        weir_request_t **slot = &requests[random_below(&seed, SLOTS)];
        if (*slot) {
            weir_request_free(*slot);
            *slot = NULL;
            pending--;
        } else {
            REQUIRE_OK(weir_rpc_start(client.connection, "hold", "quietly", 7, NULL, slot));
            pending++;
        }
        if (step % 1000 == 0)
            REQUIRE_EQUAL(ask_number(&client, "held"), pending);
    }
    finish(&client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cancellation_reaches_its_own_call_only),
        TEST(a_handler_sees_the_callers_deadline),
        TEST(the_server_keeps_the_deadline_of_a_silent_caller),
        TEST(a_killed_caller_frees_its_calls_and_no_others),
        TEST(a_closing_server_abandons_what_it_holds),
        TEST(the_server_holds_exactly_the_calls_that_are_pending),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
