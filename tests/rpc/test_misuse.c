/* The mistakes that a newcomer makes, none of which depends on the transport. */
#include "net/pair.h"
#include "rpc/client.h"

static void options_without_a_size_are_refused_and_not_ignored(void **state)
{
    (void)state;
    weir_endpoint_t *endpoint;
    REQUIRE_ERROR(weir_endpoint_open(&endpoint, &(weir_endpoint_options_t){.tls_ca = "ca.pem"}),
                  WEIR_INVALID, "WEIR_ENDPOINT_OPTIONS_INIT");
    pair_t pair = open_pair(NULL, NULL);
    const weir_request_options_t bare = {.deadline = 1};
    REQUIRE_ERROR(weir_rpc_start(pair.dialled, "echo", NULL, 0, &bare, NULL), WEIR_INVALID,
                  "WEIR_REQUEST");
    REQUIRE_ERROR(weir_rma_read(pair.dialled, NULL, 0, &bare, NULL), WEIR_INVALID, "WEIR_REQUEST");
    weir_connection_t *connection;
    REQUIRE_ERROR(weir_connect(pair.client, weir_endpoint_address(pair.server), NULL,
                               &(weir_connect_options_t){.data = &pair}, &connection, NULL),
                  WEIR_INVALID, "WEIR_CONNECT");
    weir_workers_t *workers;
    REQUIRE_ERROR(
        weir_workers_start(pair.server, &(weir_workers_options_t){.threads = 1}, &workers),
        WEIR_INVALID, "WEIR_WORKERS_OPTIONS_INIT");
    close_pair(&pair);
}

static weir_status_t deny(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)context;
    return arguments.size > 0 ? weir_fail(WEIR_DENIED, "private") : WEIR_DENIED;
}

static void a_failure_without_a_text_does_not_show_an_earlier_one(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_workers_options_t options = WEIR_WORKERS_OPTIONS_INIT;
    options.threads = 1;
    weir_workers_t *workers;
    REQUIRE_OK(weir_workers_start(pair.server, &options, &workers));
    for (int on_worker = 0; on_worker < 2; on_worker++) {
        REQUIRE_OK(on_worker ? weir_workers_register(workers, "deny", deny, NULL)
                             : weir_rpc_register(pair.server, "deny", deny, NULL));
        REQUIRE_ERROR(weir_rpc_call(pair.dialled, "deny", "x", 1, PATIENCE, NULL), WEIR_DENIED,
                      "private");
        REQUIRE_ERROR(weir_rpc_call(pair.dialled, "deny", NULL, 0, PATIENCE, NULL), WEIR_DENIED,
                      "the handler 'deny' failed with WEIR_DENIED");
    }
    close_pair(&pair);
}

static void misbehave(const weir_event_t *event, void *context)
{
    (void)context;
    if (event->kind != WEIR_EVENT_MESSAGE)
        return;
    REQUIRE_ERROR(weir_rpc_call(event->connection, "count", NULL, 0, 1, NULL), WEIR_INVALID,
                  "weir_rpc_start");
    weir_event_release(event);
    weir_endpoint_close(weir_connection_endpoint(event->connection), 0);
    send_text(event->connection, "unharmed");
}

static weir_status_t count(weir_call_t *call, weir_bytes_t arguments, void *calls)
{
    (void)call, (void)arguments;
    ++*(int *)calls;
    return WEIR_OK;
}

static void what_a_callback_may_not_do_has_no_effect(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.on_event = misbehave;
    weir_endpoint_t *server = open_endpoint(&options);
    weir_endpoint_t *client = open_queue(8);
    int calls = 0;
    REQUIRE_OK(weir_rpc_register(client, "count", count, &calls));
    send_text(dial(client, server), "go");
    skip_event(client, WEIR_EVENT_CONNECTED);
    expect_text(client, "unharmed");
    REQUIRE_EQUAL(calls, 0);
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void one_wait_refuses_the_requests_of_two_endpoints(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_request_t *requests[2];
    REQUIRE_OK(weir_rma_read(pair.dialled, NULL, 0, NULL, &requests[0]));
    REQUIRE_OK(weir_rma_read(pair.accepted, NULL, 0, NULL, &requests[1]));
    REQUIRE_ERROR(weir_request_wait_all(requests, 2, PATIENCE), WEIR_INVALID, "one endpoint");
    close_pair(&pair);
}

static void a_server_without_handlers_says_why_it_hangs_up(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    REQUIRE_STATUS(weir_rpc_call(pair.dialled, "echo", NULL, 0, PATIENCE, NULL), WEIR_PEER_LOST);
    expect_loss(pair.server, WEIR_UNSUPPORTED, "registered no handler");
    close_pair(&pair);
}

static void a_server_that_does_not_run_is_named_and_deadlines_hold(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    REQUIRE_OK(weir_rpc_register(pair.server, "echo", echo, NULL));
    weir_endpoint_lock(pair.server);
    weir_connection_t *second;
    REQUIRE_ERROR(weir_connect_wait(pair.client, weir_endpoint_address(pair.server),
                                    weir_endpoint_secret(pair.server), 0.02, &second),
                  WEIR_TIMEOUT, "no answer within 0.02 s");
    build_backlog(pair.dialled, 16 << 10, 16 * (size_t)MEBIBYTE);
    weir_request_t *request;
    REQUIRE_ERROR(
        weir_rpc_start(pair.dialled, "echo", NULL, 0, WEIR_REQUEST(.deadline = 0.02), &request),
        WEIR_TIMEOUT, "earlier messages");
    REQUIRE(!request);
    weir_endpoint_unlock(pair.server);
    close_pair(&pair);
}

static void keep_accepted(const weir_event_t *event, void *accepted)
{
    *(weir_connection_t **)accepted = event->kind == WEIR_EVENT_ACCEPTED ? event->connection : NULL;
}

static bool is_set(void *pointer)
{
    return *(void **)pointer;
}

/* Without a thread, the program has no cause to retain a connection whose end it has yet to see. */
static void a_send_survives_the_end_of_the_connection_that_it_waits_for(void **state)
{
    (void)state;
    for (int calling = 0; calling < 2; calling++) {
        weir_connection_t *accepted = NULL;
        weir_endpoint_options_t options = test_options();
        options.thread = false;
        options.on_event = keep_accepted;
        options.context = &accepted;
        weir_endpoint_t *server = open_endpoint(&options);
        weir_endpoint_t *client = open_queue(2);
        start_dialling(client, server, NULL, NULL);
        REQUIRE_OK(weir_endpoint_wait(server, is_set, &accepted, PATIENCE));
        build_backlog(accepted, 16 << 10, 16 * (size_t)MEBIBYTE);
        weir_endpoint_close(client, 0);
        REQUIRE_STATUS(calling ? weir_rpc_start(accepted, "echo", NULL, 0, NULL, NULL)
                               : weir_send(accepted, "x", 1),
                       WEIR_PEER_LOST);
        weir_endpoint_close(server, 0);
    }
}

static weir_status_t put_off(weir_call_t *call, weir_bytes_t arguments, void *deferred)
{
    (void)arguments;
    return weir_call_defer(call, deferred);
}

static void a_deferred_reply_past_the_backlog_limit_fails_on_both_sides(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(8);
    options.backlog_limit = MEBIBYTE;
    pair_t pair = open_pair(&options, NULL);
    weir_call_t *deferred = NULL;
    REQUIRE_OK(weir_rpc_register(pair.server, "later", put_off, &deferred));
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(pair.dialled, "later", NULL, 0, NULL, &request));
    REQUIRE_OK(weir_endpoint_wait(pair.server, is_set, &deferred, PATIENCE));
    weir_endpoint_lock(pair.client);
    build_backlog(pair.accepted, 16 << 10, MEBIBYTE);
    REQUIRE_ERROR(weir_reply(deferred, NULL, 0), WEIR_FULL, "backlog_limit");
    weir_endpoint_unlock(pair.client);
    const weir_event_t *event;
    while (!weir_request_done(request)) {
        REQUIRE_OK(weir_event_next(pair.client, PATIENCE, &event));
        weir_event_release(event);
    }
    REQUIRE_STATUS(weir_request_status(request), WEIR_PEER_LOST);
    close_pair(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(options_without_a_size_are_refused_and_not_ignored),
        TEST(a_failure_without_a_text_does_not_show_an_earlier_one),
        TEST(what_a_callback_may_not_do_has_no_effect),
        TEST(one_wait_refuses_the_requests_of_two_endpoints),
        TEST(a_server_without_handlers_says_why_it_hangs_up),
        TEST(a_server_that_does_not_run_is_named_and_deadlines_hold),
        TEST(a_send_survives_the_end_of_the_connection_that_it_waits_for),
        TEST(a_deferred_reply_past_the_backlog_limit_fails_on_both_sides),
    };
    return run_on_transport("shm", tests, COUNT_OF(tests));
}
