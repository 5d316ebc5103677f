/* Bulk data that the server pulls and pushes, on every transport. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "rpc/client.h"
#include "support/checks.h"

enum { CHUNK = 300000, SIZE = 4 * MEBIBYTE + 3, BOTH = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE };

static weir_bulk_t bulk_in(weir_bytes_t arguments)
{
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    weir_bulk_t bulk = weir_cursor_bulk(&in);
    REQUIRE(!in.failed && in.left == 0);
    return bulk;
}

static void invert(unsigned char *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[i] = ~data[i];
}

/* On a worker: inverts the caller's bytes, a chunk at a time. */
static weir_status_t invert_in_chunks(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_bulk_t bulk = bulk_in(arguments);
    unsigned char *chunk = malloc(CHUNK);
    weir_status_t status = WEIR_OK;
    for (uint64_t at = 0; at < bulk.size && status == WEIR_OK; at += CHUNK) {
        size_t size = bulk.size - at < CHUNK ? bulk.size - at : CHUNK;
        if ((status = weir_bulk_pull(call, bulk, at, chunk, size)) == WEIR_OK) {
            invert(chunk, size);
            status = weir_bulk_push(call, bulk, at, chunk, size);
        }
    }
    free(chunk);
    return status;
}

/* On a worker: goes on until something stops it. */
static weir_status_t invert_forever(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    weir_status_t status = invert_in_chunks(call, arguments, context);
    tell_parent("moving");
    while (status == WEIR_OK)
        status = invert_in_chunks(call, arguments, context);
    tell_parent("%s", weir_status_name(status));
    return status;
}

static weir_status_t overreach(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_bulk_t bulk = bulk_in(arguments);
    char bytes[2] = {0};
    REQUIRE_STATUS(weir_bulk_pull(call, bulk, UINT64_MAX, bytes, 2), WEIR_INVALID);
    return weir_bulk_push(call, bulk, bulk.size - 1, bytes, 2);
}

/* The same work in the loop, by callbacks. */
typedef struct job {
    weir_call_t *call;
    weir_bulk_t bulk;
    unsigned char data[];
} job_t;

static void end_job(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    job_t *job = context;
    weir_reply_error(job->call, status);
    free(job);
}

static void on_pulled(weir_request_t *request, weir_status_t status, void *context)
{
    job_t *job = context;
    if (status == WEIR_OK) {
        invert(job->data, job->bulk.size);
        status = weir_bulk_push_start(job->call, job->bulk, 0, job->data, job->bulk.size,
                                      WEIR_REQUEST(.done = end_job, .context = job), NULL);
    }
    if (status != WEIR_OK)
        end_job(request, status, job);
}

static weir_status_t invert_in_loop(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_bulk_t bulk = bulk_in(arguments);
    job_t *job = malloc(sizeof *job + bulk.size);
    job->bulk = bulk;
    REQUIRE_ERROR(weir_bulk_pull(call, bulk, 0, job->data, bulk.size), WEIR_INVALID, "defer");
    REQUIRE_OK(weir_call_defer(call, &job->call));
    REQUIRE_OK(weir_bulk_pull_start(job->call, bulk, 0, job->data, bulk.size,
                                    WEIR_REQUEST(.done = on_pulled, .context = job), NULL));
    return WEIR_OK;
}

static void serve(void *argument)
{
    (void)argument;
    weir_endpoint_options_t options = test_options();
    weir_endpoint_t *endpoint = open_endpoint(&options);
    weir_workers_t *workers;
    REQUIRE_OK(weir_workers_start(endpoint, NULL, &workers));
    REQUIRE_OK(weir_workers_register(workers, "in chunks", invert_in_chunks, NULL));
    REQUIRE_OK(weir_workers_register(workers, "forever", invert_forever, NULL));
    REQUIRE_OK(weir_workers_register(workers, "overreach", overreach, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "in the loop", invert_in_loop, NULL));
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, PATIENCE);
}

static client_t start(void)
{
    return client_of(spawn_server(serve, NULL), test_options());
}

static weir_request_t *begin(weir_connection_t *connection, const char *name, weir_bulk_t bulk)
{
    weir_buffer_t arguments = {0};
    weir_buffer_bulk(&arguments, bulk);
    weir_request_t *request;
    REQUIRE_OK(weir_rpc_start(connection, name, arguments.data, arguments.size, NULL, &request));
    weir_buffer_free(&arguments);
    return request;
}

static weir_status_t run(client_t *client, const char *name, weir_bulk_t bulk)
{
    return weir_request_wait(begin(client->connection, name, bulk), PATIENCE);
}

static weir_region_t *allocate(weir_endpoint_t *endpoint, unsigned rights)
{
    weir_region_t *region;
    REQUIRE_OK(weir_region_allocate(endpoint, SIZE, rights, &region));
    fill_pattern(weir_region_data(region), SIZE, 1, 0);
    return region;
}

static void the_server_changes_the_named_bytes_and_no_others(void **state)
{
    (void)state;
    client_t client = start();
    unsigned char *own = malloc(SIZE), *model = malloc(SIZE);
    weir_region_t *regions[2] = {allocate(client.endpoint, BOTH)};
    REQUIRE_OK(weir_region_register(client.endpoint, own, SIZE, BOTH, &regions[1]));
    fill_pattern(own, SIZE, 1, 0);
    uint64_t seed = 3;
    for (int i = 0; i < 2; i++) {
        fill_pattern(model, SIZE, 1, 0);
        for (int round = 0; round < 8; round++) {
            weir_bulk_t bulk = weir_region_bulk(regions[i]);
            if (round >= 2) {
                bulk.offset = random_below(&seed, SIZE);
                bulk.size = round < 4 ? 0 : random_below(&seed, SIZE - bulk.offset);
            }
            REQUIRE_OK(run(&client, round % 2 ? "in chunks" : "in the loop", bulk));
            invert(model + bulk.offset, bulk.size);
            REQUIRE(memcmp(weir_region_data(regions[i]), model, SIZE) == 0);
        }
    }
    finish(&client);
    free(own);
    free(model);
}

static void bounds_and_rights_hold(void **state)
{
    (void)state;
    client_t client = start();
    weir_region_t *open = allocate(client.endpoint, BOTH);
    weir_region_t *read_only = allocate(client.endpoint, WEIR_REMOTE_READ);
    weir_bulk_t part = {weir_region_key(open), 10, 20};
    REQUIRE_ERROR(run(&client, "overreach", part), WEIR_INVALID, "outside the caller's 20 bytes");
    REQUIRE_STATUS(run(&client, "in chunks", weir_region_bulk(read_only)), WEIR_DENIED);
    REQUIRE(has_pattern(weir_region_data(open), SIZE, 1, 0));
    REQUIRE(has_pattern(weir_region_data(read_only), SIZE, 1, 0));
    weir_region_free(open);
    REQUIRE_STATUS(run(&client, "in the loop", part), WEIR_NOT_FOUND);
    finish(&client);
}

static void cancelling_stops_a_transfer(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *request =
        begin(client.connection, "forever", weir_region_bulk(allocate(client.endpoint, BOTH)));
    REQUIRE_TEXT(next_line(&client.server), "moving");
    weir_request_cancel(request);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_CANCELLED");
    finish(&client);
}

static void offer_and_linger(void *argument)
{
    (void)argument;
    await_parent("go");
    weir_endpoint_options_t options = test_options();
    weir_endpoint_t *endpoint = open_endpoint(&options);
    begin(connect_to_contact(endpoint), "forever", weir_region_bulk(allocate(endpoint, BOTH)));
    await_parent("never");
}

static void a_caller_killed_in_a_transfer_frees_its_worker(void **state)
{
    (void)state;
    child_t victim = spawn(offer_and_linger, NULL);
    client_t client = start();
    tell_child(&victim, "go");
    REQUIRE_TEXT(next_line(&client.server), "moving");
    signal_child(&victim, SIGKILL);
    REQUIRE_TEXT(next_line(&client.server), "WEIR_PEER_LOST");
    REQUIRE_OK(run(&client, "in chunks", weir_region_bulk(allocate(client.endpoint, BOTH))));
    finish(&client);
}

static void a_server_killed_in_a_transfer_fails_the_call(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *request =
        begin(client.connection, "forever", weir_region_bulk(allocate(client.endpoint, BOTH)));
    REQUIRE_TEXT(next_line(&client.server), "moving");
    signal_child(&client.server, SIGKILL);
    REQUIRE_STATUS(weir_request_wait(request, PATIENCE), WEIR_PEER_LOST);
    weir_endpoint_close(client.endpoint, PATIENCE);
}

static void one_thread_drives_both_ends_from_its_own_loop(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.thread = false;
    weir_endpoint_t *server = open_endpoint(&options), *client = open_endpoint(&options);
    REQUIRE_OK(weir_rpc_register(server, "in the loop", invert_in_loop, NULL));
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect(client, weir_endpoint_address(server), weir_endpoint_secret(server),
                            NULL, &connection, NULL));
    weir_region_t *region = allocate(client, BOTH);
    struct pollfd both[] = {{weir_endpoint_descriptor(server), POLLIN, 0},
                            {weir_endpoint_descriptor(client), POLLIN, 0}};
    for (int round = 0; round < 7; round++) { /* enough for the messages to move to a ring */
        weir_request_t *request = begin(connection, "in the loop", weir_region_bulk(region));
        for (;;) {
            weir_endpoint_progress(server);
            weir_endpoint_progress(client);
            if (weir_request_done(request))
                break;
            REQUIRE(poll(both, 2, PATIENCE * 1000) > 0);
        }
        REQUIRE_OK(weir_request_status(request));
    }
    invert(weir_region_data(region), SIZE);
    REQUIRE(has_pattern(weir_region_data(region), SIZE, 1, 0));
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_server_changes_the_named_bytes_and_no_others),
        TEST(bounds_and_rights_hold),
        TEST(cancelling_stops_a_transfer),
        TEST(a_caller_killed_in_a_transfer_frees_its_worker),
        TEST(a_server_killed_in_a_transfer_fails_the_call),
        TEST(one_thread_drives_both_ends_from_its_own_loop),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
