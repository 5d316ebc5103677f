/* Calls, replies and notifications, on every transport. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "rpc/client.h"

enum { SERVER_LIMIT = 24 * MEBIBYTE, PARKED_MAX = 8 };

typedef struct server {
    uint64_t notes;
    weir_call_t *parked[PARKED_MAX];
    size_t parked_count;
} server_t;

static weir_status_t refuse(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)context;
    return weir_fail(WEIR_NOT_FOUND, "no key '%.*s'", (int)arguments.size,
                     (const char *)arguments.data);
}

/* Requires that notes come in order: each holds the pattern of its number. */
static weir_status_t note(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    server_t *server = context;
    REQUIRE(has_pattern(arguments.data, arguments.size, server->notes++, 0));
    return WEIR_OK;
}

static weir_status_t count_notes(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    const server_t *server = context;
    return weir_reply(call, &server->notes, sizeof server->notes);
}

static weir_status_t inflate(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    static unsigned char reply[MEBIBYTE];
    fill_pattern(reply, sizeof reply, *(const uint64_t *)arguments.data, 0);
    return weir_reply(call, reply, sizeof reply);
}

/* Sends as many notifications as it is told, and closes, all in one pass of the loop. */
static weir_status_t part_with_notes(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    for (uint64_t i = 0; i < *(const uint64_t *)arguments.data; i++) {
        unsigned char data[40];
        fill_pattern(data, i % sizeof data, i, 0);
        REQUIRE_OK(weir_rpc_notify(weir_call_connection(call), "note", data, i % sizeof data));
    }
    REQUIRE_OK(weir_reply(call, NULL, 0));
    weir_connection_close(weir_call_connection(call));
    return WEIR_OK;
}

static weir_status_t tell(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments, (void)context;
    tell_parent("told");
    return WEIR_OK;
}

static weir_status_t park(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    server_t *server = context;
    REQUIRE(server->parked_count < PARKED_MAX);
    REQUIRE_OK(weir_call_defer(call, &server->parked[server->parked_count++]));
    REQUIRE_STATUS(weir_reply(call, "x", 1), WEIR_INVALID);
    tell_parent("parked");
    return WEIR_OK;
}

/* Answers the parked calls, last first, each with its position. The first gets a failure. */
static weir_status_t unpark(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    server_t *server = context;
    while (server->parked_count > 1) {
        unsigned char position = (unsigned char)--server->parked_count;
        weir_reply(server->parked[position], &position, 1);
    }
    weir_reply_error(server->parked[--server->parked_count], weir_fail(WEIR_BUSY, "later"));
    return WEIR_OK;
}

static void relay_answer(weir_request_t *request, weir_status_t status, void *context)
{
    REQUIRE_OK(status);
    weir_bytes_t result = weir_request_result(request);
    REQUIRE_OK(weir_reply(context, result.data, result.size));
}

static weir_status_t ask_back(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_connection_t *caller = weir_call_connection(call);
    REQUIRE_ERROR(weir_rpc_call(caller, "echo", "", 0, 1, NULL), WEIR_INVALID, "cannot wait");
    weir_call_t *deferred;
    REQUIRE_OK(weir_call_defer(call, &deferred));
    return weir_rpc_start(caller, "echo", arguments.data, arguments.size,
                          WEIR_REQUEST(.done = relay_answer, .context = deferred), NULL);
}

/* It makes no call after opening, so all of this is the progress thread's work. */
static void serve(void *argument)
{
    (void)argument;
    server_t server = {0};
    weir_endpoint_options_t options = test_options();
    options.message_limit = SERVER_LIMIT;
    options.backlog_limit = 4 * (size_t)MEBIBYTE;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_rpc_register(endpoint, "echo", echo, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "refuse", refuse, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "note", note, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "count the notes", count_notes, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "inflate", inflate, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "part", part_with_notes, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "tell", tell, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "park", park, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "unpark", unpark, &server));
    REQUIRE_OK(weir_rpc_register(endpoint, "ask back", ask_back, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "withdrawn", echo, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "withdrawn", NULL, NULL));
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, PATIENCE);
}

static client_t start_with(weir_endpoint_options_t options)
{
    return client_of(spawn_server(serve, NULL), options);
}

static client_t start(void)
{
    return start_with(test_options());
}

static weir_request_t *start_parked(client_t *client, const weir_request_options_t *options)
{
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(client->connection, "park", NULL, 0, options, &request));
    wait_for_line(&client->server, "parked");
    return request;
}

static void arguments_and_replies_of_any_size_arrive_whole(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 7, 40, 41, 4096, 65519, 65521, 300001, SERVER_LIMIT, 5};
    client_t client = start();
    unsigned char *data = malloc(SERVER_LIMIT + MEBIBYTE);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        fill_pattern(data, sizes[i], i, 0);
        REQUIRE_OK(ask(&client, "echo", data, sizes[i]));
        assert_int_equal(client.reply.size, sizes[i]);
        assert_true(has_pattern(client.reply.data, sizes[i], i, 0));
    }
    REQUIRE_ERROR(ask(&client, "echo", data, SERVER_LIMIT + MEBIBYTE), WEIR_INVALID, "24 MiB");
    REQUIRE_OK(ask(&client, "echo", "x", 1));
    free(data);
    finish(&client);
}

static void failures_reach_the_caller_with_their_text(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.message_limit = 4096;
    client_t client = start_with(options);
    static const char large[8192];
    REQUIRE_ERROR(ask(&client, "refuse", "%s%n", 4), WEIR_NOT_FOUND, "no key '%s%n'");
    REQUIRE_ERROR(ask(&client, "absent", "", 0), WEIR_UNSUPPORTED, "no handler named 'absent'");
    REQUIRE_ERROR(ask(&client, "withdrawn", "", 0), WEIR_UNSUPPORTED, "no handler");
    REQUIRE_ERROR(ask(&client, "", "", 0), WEIR_INVALID, "name");
    REQUIRE_ERROR(ask(&client, "echo", large, sizeof large), WEIR_INVALID, "too large");
    REQUIRE_OK(ask(&client, "echo", "x", 1));
    finish(&client);
}

/* The sizes send some through the ring and some round it, and bursts fill it. */
static void notifications_and_calls_keep_their_order(void **state)
{
    (void)state;
    enum { NOTES = 30000, LARGEST = 200000 };
    client_t client = start();
    unsigned char *data = malloc(LARGEST);
    uint64_t seed = 1;
    for (uint64_t sent = 1; sent <= NOTES; sent++) {
        size_t size = random_below(&seed, random_below(&seed, 300) ? 600 : LARGEST);
        fill_pattern(data, size, sent - 1, 0);
        REQUIRE_OK(weir_rpc_notify(client.connection, "note", data, size));
        if (random_below(&seed, 3000) == 0 || sent == NOTES) {
            REQUIRE_OK(ask(&client, "count the notes", NULL, 0));
            assert_memory_equal(client.reply.data, &sent, sizeof sent);
        }
    }
    free(data);
    finish(&client);
}

static void what_a_handler_sends_before_it_closes_arrives(void **state)
{
    (void)state;
    static const uint64_t counts[] = {1, 5, 100, 30000};
    client_t client = start();
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        server_t own = {0};
        REQUIRE_OK(weir_rpc_register(client.endpoint, "note", note, &own));
        client.connection = connect_to_contact(client.endpoint);
        for (int round = 0; round < 10; round++) /* enough for the replies to move to a ring */
            REQUIRE_OK(ask(&client, "echo", NULL, 0));
        REQUIRE_OK(ask(&client, "part", &counts[i], sizeof counts[i]));
        REQUIRE_EQUAL(own.notes, counts[i]);
    }
    finish(&client);
}

static void calls_made_under_the_lock_leave_when_it_polls(void **state)
{
    (void)state;
    client_t client = start();
    for (int round = 0; round < 10; round++) { /* by socket at first, and then by any ring */
        weir_request_t *last;
        weir_endpoint_lock(client.endpoint);
        for (int i = 0; i < 3; i++)
            REQUIRE_OK(weir_rpc_start(client.connection, "echo", NULL, 0, NULL, NULL));
        REQUIRE_OK(weir_rpc_start(client.connection, "tell", NULL, 0, NULL, &last));
        weir_endpoint_poll(client.endpoint);
        REQUIRE_TEXT(next_line(&client.server), "told");
        weir_endpoint_unlock(client.endpoint);
        REQUIRE_OK(weir_request_wait(last, PATIENCE));
    }
    finish(&client);
}

static weir_status_t give_context(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    return weir_reply(call, context, strlen(context) + 1);
}

static void names_of_every_length_reach_their_own_handlers(void **state)
{
    (void)state;
    static char names[WEIR_RPC_NAME_MAX + 1][WEIR_RPC_NAME_MAX + 2];
    client_t client = {.endpoint = open_endpoint(NULL)};
    REQUIRE_OK(weir_connect_wait(client.endpoint, weir_endpoint_address(client.endpoint), NULL,
                                 PATIENCE, &client.connection));
    for (size_t i = 0; i <= WEIR_RPC_NAME_MAX; i++) {
        memset(names[i], 0xe9, i + 1);
        REQUIRE_STATUS(weir_rpc_register(client.endpoint, names[i], give_context, names[i]),
                       i < WEIR_RPC_NAME_MAX ? WEIR_OK : WEIR_INVALID);
    }
    for (size_t i = 0; i < 2 * (size_t)WEIR_RPC_NAME_MAX; i++) {
        REQUIRE_OK(ask(&client, names[i / 2], NULL, 0));
        REQUIRE_TEXT((const char *)client.reply.data, names[i / 2]);
    }
    REQUIRE_ERROR(ask(&client, names[WEIR_RPC_NAME_MAX], NULL, 0), WEIR_INVALID, "255 bytes");
    weir_endpoint_close(client.endpoint, PATIENCE);
    weir_buffer_free(&client.reply);
}

static void replies_beyond_the_backlog_limit_wait_their_turn(void **state)
{
    (void)state;
    enum { CALLS = 32 };
    client_t client = start();
    weir_request_t *requests[CALLS];
    weir_endpoint_lock(client.endpoint); /* so that no reply is read before the last call is made */
    for (uint64_t i = 0; i < CALLS; i++)
        REQUIRE_OK(weir_rpc_start(client.connection, "inflate", &i, sizeof i, NULL, &requests[i]));
    weir_endpoint_unlock(client.endpoint);
    REQUIRE_OK(weir_request_wait_all(requests, CALLS, PATIENCE));
    for (uint64_t i = 0; i < CALLS; i++)
        assert_true(has_pattern(weir_request_result(requests[i]).data, MEBIBYTE, i, 0));
    finish(&client);
}

static void deferred_calls_are_answered_in_any_order(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *requests[3];
    for (int i = 0; i < 3; i++)
        requests[i] = start_parked(&client, NULL);
    size_t index;
    REQUIRE_STATUS(weir_request_wait_any(requests, 3, 0, &index), WEIR_TIMEOUT);
    REQUIRE_STATUS(weir_request_status(requests[0]), WEIR_BUSY);
    REQUIRE_OK(weir_rpc_notify(client.connection, "unpark", NULL, 0));
    REQUIRE_OK(weir_request_wait_any(requests + 1, 2, PATIENCE, &index));
    assert_true(weir_request_done(requests[1 + index]));
    REQUIRE_ERROR(weir_request_wait_all(requests, 3, PATIENCE), WEIR_BUSY, "later");
    for (int i = 1; i < 3; i++)
        assert_int_equal(*(const char *)weir_request_result(requests[i]).data, i);
    start_parked(&client, NULL); /* left for both endpoints to free */
    finish(&client);
}

typedef struct tally {
    int calls;
    weir_status_t status;
} tally_t;

static void keep_status(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    tally_t *tally = context;
    tally->calls++;
    tally->status = status;
}

static void withdrawn_calls_ignore_their_late_replies(void **state)
{
    (void)state;
    client_t client = start();
    tally_t late = {0}, cancelled = {0}, freed = {0};
    weir_request_t *requests[] = {
        start_parked(&client,
                     WEIR_REQUEST(.done = keep_status, .context = &late, .deadline = 0.05)),
        start_parked(&client, WEIR_REQUEST(.done = keep_status, .context = &cancelled))};
    weir_request_cancel(requests[1]);
    weir_request_free(start_parked(&client, WEIR_REQUEST(.done = keep_status, .context = &freed)));
    REQUIRE_ERROR(weir_request_wait(requests[0], PATIENCE), WEIR_TIMEOUT, "deadline");
    REQUIRE_ERROR(weir_rpc_call(client.connection, "park", NULL, 0, 0.02, NULL), WEIR_TIMEOUT,
                  "'park'");

    /* This call reuses a freed request, and must not take that one's reply. */
    REQUIRE_OK(ask(&client, "unpark", NULL, 0));
    assert_int_equal(client.reply.size, 0);
    REQUIRE_STATUS(weir_request_status(requests[1]), WEIR_CANCELLED);
    finish(&client);
    assert_true(late.calls == 1 && late.status == WEIR_TIMEOUT);
    assert_true(cancelled.calls == 1 && cancelled.status == WEIR_CANCELLED);
    assert_int_equal(freed.calls, 0);
}

typedef struct chain {
    weir_connection_t *connection;
    uint32_t links;
} chain_t;

enum { CHAIN_LENGTH = 2000 };

static void extend_chain(weir_request_t *request, weir_status_t status, void *context)
{
    chain_t *chain = context;
    REQUIRE_OK(status);
    REQUIRE(!request || memcmp(weir_request_result(request).data, &chain->links, 4) == 0);
    if (++chain->links < CHAIN_LENGTH)
        REQUIRE_OK(weir_rpc_start(chain->connection, "ask back", &chain->links, 4,
                                  WEIR_REQUEST(.done = extend_chain, .context = chain), NULL));
}

static bool chain_is_whole(void *context)
{
    return ((chain_t *)context)->links == CHAIN_LENGTH;
}

static void callbacks_start_calls_both_ways_without_a_thread(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.thread = options.listening = false;
    client_t client = start_with(options);
    REQUIRE_OK(weir_rpc_register(client.endpoint, "echo", echo, NULL));
    chain_t chain = {client.connection, 0};
    extend_chain(NULL, WEIR_OK, &chain);
    REQUIRE_OK(weir_endpoint_wait(client.endpoint, chain_is_whole, &chain, PATIENCE));
    finish(&client);
}

static void *call_many_times(void *connection)
{
    weir_buffer_t reply = {0};
    for (uintptr_t i = 0; i < 1500; i++) {
        uintptr_t token = (uintptr_t)&reply + i;
        REQUIRE_OK(weir_rpc_call(connection, "echo", &token, sizeof token, PATIENCE, &reply));
        REQUIRE(memcmp(reply.data, &token, sizeof token) == 0);
    }
    weir_buffer_free(&reply);
    return NULL;
}

static void threads_share_a_connection(void **state)
{
    (void)state;
    client_t client = start();
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_many_times, client.connection), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    finish(&client);
}

static void a_server_killed_before_replying_fails_the_call(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *request = start_parked(&client, NULL);
    signal_child(&client.server, SIGKILL);
    REQUIRE_ERROR(weir_request_wait(request, PATIENCE), WEIR_PEER_LOST, "died");
    REQUIRE_STATUS(ask(&client, "echo", "", 0), WEIR_PEER_LOST);
    REQUIRE_STATUS(weir_rpc_notify(client.connection, "note", "", 0), WEIR_PEER_LOST);
    weir_endpoint_close(client.endpoint, PATIENCE);
}

static void a_deferred_call_outlives_its_connection(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *request = start_parked(&client, NULL);
    weir_connection_abort(client.connection);
    REQUIRE_STATUS(weir_request_status(request), WEIR_CANCELLED);
    client.connection = connect_to_contact(client.endpoint);
    REQUIRE_OK(ask(&client, "unpark", NULL, 0));
    finish(&client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(arguments_and_replies_of_any_size_arrive_whole),
        TEST(failures_reach_the_caller_with_their_text),
        TEST(notifications_and_calls_keep_their_order),
        TEST(what_a_handler_sends_before_it_closes_arrives),
        TEST(calls_made_under_the_lock_leave_when_it_polls),
        TEST(names_of_every_length_reach_their_own_handlers),
        TEST(replies_beyond_the_backlog_limit_wait_their_turn),
        TEST(deferred_calls_are_answered_in_any_order),
        TEST(withdrawn_calls_ignore_their_late_replies),
        TEST(callbacks_start_calls_both_ways_without_a_thread),
        TEST(threads_share_a_connection),
        TEST(a_server_killed_before_replying_fails_the_call),
        TEST(a_deferred_call_outlives_its_connection),
    };
    return run_on_each_transport(tests, sizeof tests / sizeof *tests);
}
