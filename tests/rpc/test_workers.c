/* Handlers on workers, and the queue before them, on every transport. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "rpc/client.h"
#include "support/checks.h"

enum { QUEUE_LIMIT = 64 << 10, NOTE_SIZE = 8 << 10 };

typedef struct server {
    weir_workers_t *workers;
    pthread_barrier_t meeting;
    sem_t gate;
    _Atomic uint64_t notes;
    weir_call_t *parked;
} server_t;

static server_t server;

static weir_status_t meet(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    pthread_barrier_wait(&server.meeting);
    return echo(call, arguments, context);
}

/* Occupies a thread until the test says "open". */
static weir_status_t block(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments, (void)context;
    tell_parent("blocked");
    sem_wait(&server.gate);
    return WEIR_OK;
}

static weir_status_t note(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)context;
    REQUIRE(has_pattern(arguments.data, arguments.size, server.notes++, 0));
    return WEIR_OK;
}

static weir_status_t count_notes(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    uint64_t notes = server.notes;
    return weir_reply(call, &notes, sizeof notes);
}

/* Passes the call back to its caller, once the gate is open if `context` is set. */
static weir_status_t ask_back(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    if (context)
        block(call, arguments, NULL);
    weir_buffer_t reply = {0};
    weir_status_t status =
        weir_rpc_call(weir_call_connection(call), arguments.data, "back", 4, PATIENCE, &reply);
    if (status == WEIR_OK)
        status = weir_reply(call, reply.data, reply.size);
    weir_buffer_free(&reply);
    return status;
}

static weir_status_t inflate(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    static const unsigned char reply[MEBIBYTE];
    return weir_reply(call, reply, sizeof reply);
}

static weir_status_t park(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    if (arguments.size > 0)
        return weir_reply(server.parked, arguments.data, arguments.size);
    REQUIRE_OK(weir_call_defer(call, &server.parked));
    REQUIRE_STATUS(weir_reply(call, "x", 1), WEIR_INVALID);
    return WEIR_OK;
}

static bool is_abandoned(void *call)
{
    return weir_call_status(call) != WEIR_OK;
}

static weir_status_t linger(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    tell_parent("lingering");
    REQUIRE_OK(weir_endpoint_wait(context, is_abandoned, call, PATIENCE));
    tell_parent("%s", weir_status_name(weir_call_status(call)));
    return WEIR_OK;
}

static void serve(void *threads)
{
    weir_endpoint_options_t options = test_options();
    options.backlog_limit = 8 * (size_t)MEBIBYTE;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    weir_workers_options_t sizes = WEIR_WORKERS_OPTIONS_INIT;
    sizes.threads = 0;
    REQUIRE_ERROR(weir_workers_start(endpoint, &sizes, &server.workers), WEIR_INVALID, "threads");
    sizes.threads = *(unsigned *)threads;
    sizes.queue_limit = QUEUE_LIMIT;
    REQUIRE_OK(weir_workers_start(endpoint, &sizes, &server.workers));
    pthread_barrier_init(&server.meeting, NULL, sizes.threads);
    sem_init(&server.gate, 0, 0);
    REQUIRE_OK(weir_workers_register(server.workers, "meet", meet, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "block", block, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "note", note, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "notes, in turn", count_notes, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "ask back", ask_back, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "ask back later", ask_back, &server));
    REQUIRE_OK(weir_workers_register(server.workers, "inflate", inflate, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "park", park, NULL));
    REQUIRE_OK(weir_workers_register(server.workers, "linger", linger, endpoint));
    REQUIRE_OK(weir_rpc_register(endpoint, "notes", count_notes, NULL));
    announce(endpoint);
    for (const char *line; (line = parent_line()) && strcmp(line, "stop") != 0;) {
        sem_post(&server.gate);
        if (strcmp(line, "open and dismiss") == 0) {
            weir_workers_stop(server.workers);
            tell_parent("dismissed");
        }
    }
    weir_endpoint_close(endpoint, PATIENCE);
}

static client_t start(unsigned threads)
{
    client_t client = client_of(spawn_server(serve, &threads), test_options());
    REQUIRE_OK(weir_rpc_register(client.endpoint, "echo", echo, NULL));
    return client;
}

static weir_request_t *begin(client_t *client, const char *name, const char *text)
{
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(client->connection, name, text, text ? strlen(text) + 1 : 0, NULL,
                              &request));
    return request;
}

static weir_request_t *begin_note(client_t *client, uint64_t number)
{
    unsigned char data[NOTE_SIZE];
    fill_pattern(data, sizeof data, number, 0);
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(client->connection, "note", data, sizeof data, NULL, &request));
    return request;
}

static void occupy(client_t *client)
{
    begin(client, "block", NULL);
    wait_for_line(&client->server, "blocked");
}

static void as_many_handlers_run_at_once_as_there_are_threads(void **state)
{
    (void)state;
    client_t client = start(3);
    weir_request_t *requests[] = {begin(&client, "meet", "a"), begin(&client, "meet", "b"), NULL};
    REQUIRE_EQUAL(ask_number(&client, "notes"), 0); /* the loop is free */
    REQUIRE(!weir_request_done(requests[0]) && !weir_request_done(requests[1]));
    requests[2] = begin(&client, "meet", "c");
    REQUIRE_OK(weir_request_wait_all(requests, 3, PATIENCE));
    for (int i = 0; i < 3; i++)
        REQUIRE_EQUAL(*(const char *)weir_request_result(requests[i]).data, 'a' + i);
    finish(&client);
}

static void handlers_make_blocking_calls_and_pass_on_failures(void **state)
{
    (void)state;
    enum { CALLS = 100 };
    client_t client = start(4);
    weir_request_t *requests[CALLS];
    for (int i = 0; i < CALLS; i++)
        requests[i] = begin(&client, "ask back", "echo");
    REQUIRE_OK(weir_request_wait_all(requests, CALLS, PATIENCE));
    for (int i = 0; i < CALLS; i++)
        assert_memory_equal(weir_request_result(requests[i]).data, "back", 4);
    REQUIRE_ERROR(ask(&client, "ask back", "absent", 7), WEIR_UNSUPPORTED, "named 'absent'");
    finish(&client);
}

static void a_worker_defers_a_call(void **state)
{
    (void)state;
    client_t client = start(1);
    weir_request_t *parked = begin(&client, "park", NULL);
    REQUIRE_OK(ask(&client, "park", "later", 6));
    REQUIRE_OK(weir_request_wait(parked, PATIENCE));
    REQUIRE_TEXT(weir_request_result(parked).data, "later");
    finish(&client);
}

static void a_full_queue_holds_its_caller_back_and_loses_nothing(void **state)
{
    (void)state;
    enum { NOTES = 2000 }; /* 16 MiB: more than a ring and a socket hold */
    client_t client = start(1);
    occupy(&client);
    static weir_request_t *requests[NOTES];
    weir_endpoint_lock(client.endpoint);
    for (uint64_t i = 0; i < NOTES; i++)
        requests[i] = begin_note(&client, i);
    weir_endpoint_unlock(client.endpoint);
    REQUIRE_STATUS(weir_connection_flush(client.connection, 0.1), WEIR_TIMEOUT);
    REQUIRE_OK(
        weir_rpc_call(connect_to_contact(client.endpoint), "notes", NULL, 0, PATIENCE, NULL));

    tell_child(&client.server, "open");
    REQUIRE_OK(weir_request_wait_all(requests, NOTES, PATIENCE));
    REQUIRE_EQUAL(ask_number(&client, "notes"), NOTES);
    finish(&client);
}

/* The answer that the one thread needs lies behind more calls than the queue takes. */
static void a_full_queue_refuses_calls_rather_than_deadlock(void **state)
{
    (void)state;
    enum { NOTES = 40 };
    client_t client = start(1);
    weir_request_t *first = begin(&client, "ask back later", "echo");
    wait_for_line(&client.server, "blocked");
    weir_request_t *requests[NOTES];
    for (uint64_t i = 0; i < NOTES; i++)
        requests[i] = begin_note(&client, i);
    tell_child(&client.server, "open");
    REQUIRE_OK(weir_request_wait(first, PATIENCE));
    REQUIRE_OK(weir_request_wait_all(requests, QUEUE_LIMIT / NOTE_SIZE, PATIENCE));
    REQUIRE_ERROR(weir_request_wait(requests[NOTES - 1], PATIENCE), WEIR_BUSY, "queue_limit");
    finish(&client);
}

static void large_replies_wait_for_their_caller(void **state)
{
    (void)state;
    enum { CALLS = 48 };
    client_t client = start(2);
    weir_request_t *requests[CALLS];
    for (int i = 0; i < CALLS; i++)
        requests[i] = begin(&client, "inflate", NULL);
    REQUIRE_OK(weir_request_wait_all(requests, CALLS, PATIENCE));
    REQUIRE_EQUAL(weir_request_result(requests[CALLS - 1]).size, MEBIBYTE);
    finish(&client);
}

static void a_cancelled_call_is_skipped_or_sees_it(void **state)
{
    (void)state;
    client_t client = start(1);
    weir_request_t *running = begin(&client, "linger", NULL);
    wait_for_line(&client.server, "lingering");
    weir_request_cancel(begin_note(&client, 0));
    weir_request_cancel(running);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    REQUIRE_EQUAL(ask_number(&client, "notes, in turn"), 0);
    finish(&client);
}

static void notifications_outlive_their_connection(void **state)
{
    (void)state;
    client_t client = start(1);
    occupy(&client);
    for (int i = 0; i < 5; i++)
        REQUIRE_OK(weir_rpc_notify(client.connection, "note", NULL, 0));
    REQUIRE_EQUAL(ask_number(&client, "notes"), 0);
    weir_connection_abort(client.connection);
    client.connection = connect_to_contact(client.endpoint);
    tell_child(&client.server, "open");
    REQUIRE_EQUAL(ask_number(&client, "notes, in turn"), 5);
    finish(&client);
}

static void stopping_finishes_the_queue_and_withdraws_the_handlers(void **state)
{
    (void)state;
    client_t client = start(1);
    occupy(&client);
    weir_request_t *queued[] = {begin_note(&client, 0), begin_note(&client, 1)};
    REQUIRE_EQUAL(ask_number(&client, "notes"), 0);
    tell_child(&client.server, "open and dismiss");
    wait_for_line(&client.server, "dismissed");
    REQUIRE_OK(weir_request_wait_all(queued, 2, PATIENCE));
    REQUIRE_ERROR(ask(&client, "note", NULL, 0), WEIR_UNSUPPORTED, "no handler");
    finish(&client);
}

static void closing_the_endpoint_ends_a_waiting_handler(void **state)
{
    (void)state;
    client_t client = start(1);
    weir_request_t *requests[] = {begin(&client, "linger", NULL), begin(&client, "block", NULL)};
    wait_for_line(&client.server, "lingering");
    tell_child(&client.server, "stop");
    REQUIRE_STATUS(weir_request_wait_all(requests, 2, PATIENCE), WEIR_PEER_LOST);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    weir_endpoint_close(client.endpoint, PATIENCE);
    join_child(&client.server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(as_many_handlers_run_at_once_as_there_are_threads),
        TEST(handlers_make_blocking_calls_and_pass_on_failures),
        TEST(a_worker_defers_a_call),
        TEST(a_full_queue_holds_its_caller_back_and_loses_nothing),
        TEST(a_full_queue_refuses_calls_rather_than_deadlock),
        TEST(large_replies_wait_for_their_caller),
        TEST(a_cancelled_call_is_skipped_or_sees_it),
        TEST(notifications_outlive_their_connection),
        TEST(stopping_finishes_the_queue_and_withdraws_the_handlers),
        TEST(closing_the_endpoint_ends_a_waiting_handler),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
