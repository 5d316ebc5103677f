/* The operations that `weir perf` times. Each checks what is cheap to check on every operation, and
 * every byte once `checking` is set. */
#include <string.h>

#include "cli/perf/client.h"
#include "cli/support.h"

#define MEBIBYTE ((uint64_t)1 << 20)

static bool has_finished(void *context)
{
    const client_t *client = context;
    return client->finished == client->goal || client->status != WEIR_OK;
}

static weir_status_t await_goal(client_t *client)
{
    TRY(weir_endpoint_wait(client->endpoint, has_finished, client, WEIR_FOREVER));
    return client->status == WEIR_OK ? WEIR_OK : weir_fail(client->status, "%s", client->error);
}

/* ---- Messages ---- */

static weir_status_t send_next(client_t *client)
{
    *(uint64_t *)client->area.data = client->started++;
    return weir_send(client->connection, client->area.data, client->size);
}

static weir_status_t ping_pong(client_t *client, uint64_t count)
{
    for (; count > 0; count--) {
        client->goal++;
        TRY(send_next(client));
        TRY(await_goal(client));
    }
    return WEIR_OK;
}

static weir_status_t send_together(client_t *client, uint64_t count)
{
    TRY(weir_connection_pace(client->connection, WEIR_FOREVER));
    weir_endpoint_lock(client->endpoint);
    weir_status_t status = WEIR_OK;
    for (; count > 0 && status == WEIR_OK; count--)
        status = send_next(client);
    weir_endpoint_unlock(client->endpoint);
    return status;
}

static weir_status_t flood(client_t *client, uint64_t count)
{
    if (client->checking)
        TRY(client_ask(client, PERF_CHECK, NULL));
    for (uint64_t sent = 0; sent < count; sent += client->depth)
        TRY(send_together(client, MIN(client->depth, count - sent)));
    uint64_t arrived;
    TRY(client_ask(client, PERF_COUNT, &arrived));
    return arrived == client->started ? WEIR_OK : weir_fail(WEIR_CORRUPT, "messages were lost");
}

/* ---- Operations in flight ---- */

typedef weir_status_t start_fn(client_t *client);

static inline void finish_one(client_t *client, weir_status_t status, start_fn *start)
{
    client->finished++;
    if (status == WEIR_OK && client->started < client->goal) {
        client->started++;
        status = start(client);
    }
    if (status != WEIR_OK)
        client_note(client, status);
}

/* Each completion starts the next operation. */
static weir_status_t pipeline(client_t *client, uint64_t count, start_fn *start)
{
    client->goal += count;
    for (uint64_t i = 0; i < client->depth && client->started < client->goal; i++) {
        client->started++;
        TRY(start(client));
    }
    return await_goal(client);
}

/* ---- Calls ---- */

static weir_status_t check_reply(const client_t *client, weir_bytes_t reply)
{
    if (reply.size != client->size)
        return weir_fail(WEIR_CORRUPT, "a reply has the wrong size");
    return client->checking ? pattern_check(reply.data, 0, reply.size, CLIENT_PATTERN) : WEIR_OK;
}

static weir_status_t call_and_wait(client_t *client, uint64_t count)
{
    for (; count > 0; count--) {
        TRY(weir_rpc_call(client->connection, PERF_ECHO, client->area.data, client->size,
                          WEIR_FOREVER, &client->reply));
        TRY(check_reply(client, (weir_bytes_t){client->reply.data, client->reply.size}));
    }
    return WEIR_OK;
}

static start_fn start_call;

static void on_reply(weir_request_t *request, weir_status_t status, void *client)
{
    finish_one(client,
               status == WEIR_OK ? check_reply(client, weir_request_result(request)) : status,
               start_call);
}

static weir_status_t start_call(client_t *client)
{
    return weir_rpc_start(client->connection, PERF_ECHO, client->area.data, client->size,
                          WEIR_REQUEST(.done = on_reply, .context = client), NULL);
}

static weir_status_t pipeline_calls(client_t *client, uint64_t count)
{
    return pipeline(client, count, start_call);
}

/* ---- Remote memory ---- */

static start_fn start_read, start_write;

static void on_read(weir_request_t *request, weir_status_t status, void *client)
{
    (void)request;
    finish_one(client, status, start_read);
}

static void on_written(weir_request_t *request, weir_status_t status, void *client)
{
    (void)request;
    finish_one(client, status, start_write);
}

static weir_status_t start_read(client_t *client)
{
    weir_rma_piece_t piece = {client->key, 0, client->area.data, client->size};
    return weir_rma_read(client->connection, &piece, 1,
                         WEIR_REQUEST(.done = on_read, .context = client), NULL);
}

static weir_status_t start_write(client_t *client)
{
    weir_rma_piece_t piece = {client->key, 0, client->area.data, client->size};
    return weir_rma_write(client->connection, &piece, 1,
                          WEIR_REQUEST(.done = on_written, .context = client), NULL);
}

/* The two ends began with different patterns, so the timed operations are the ones checked. */
static weir_status_t pipeline_reads(client_t *client, uint64_t count)
{
    if (client->checking)
        return pattern_check(client->area.data, 0, client->size, SERVER_PATTERN);
    return pipeline(client, count, start_read);
}

static weir_status_t pipeline_writes(client_t *client, uint64_t count)
{
    return client->checking ? client_ask(client, PERF_CHECK, NULL)
                            : pipeline(client, count, start_write);
}

static weir_status_t fetch_and_add(client_t *client, uint64_t count)
{
    uint64_t first;
    pattern_fill(&first, sizeof first, SERVER_PATTERN);
    for (; count > 0; count--) {
        uint64_t before;
        weir_request_t *request;
        TRY(weir_rma_fetch_add_u64(client->connection, client->key, 0, 1, &before, NULL, &request));
        weir_status_t status = weir_request_wait(request, WEIR_FOREVER);
        weir_request_free(request);
        TRY(status);
        if (before != first + client->finished++)
            return weir_fail(WEIR_CORRUPT, "an addition was lost, or made twice");
    }
    return WEIR_OK;
}

static weir_status_t register_and_free(client_t *client, uint64_t count)
{
    for (weir_region_t *region; count > 0; count--) {
        TRY(weir_region_register(client->endpoint, client->area.data, client->size,
                                 WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &region));
        weir_region_free(region);
    }
    return WEIR_OK;
}

static weir_status_t allocate_and_free(client_t *client, uint64_t count)
{
    for (weir_region_t *region; count > 0; count--) {
        TRY(weir_region_allocate(client->endpoint, client->size,
                                 WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &region));
        weir_region_free(region);
    }
    return WEIR_OK;
}

const test_t perf_tests[] = {
    {"latency", "a message, one way", ONE_WAY, ROLE_ECHO, 8, 8, .run = ping_pong},
    {"rate", "messages, one way", MILLIONS_A_SECOND, ROLE_SINK, 8, 8, 1, .run = flood},
    {"bandwidth", "messages, one way", GIGABYTES_A_SECOND, ROLE_SINK, MEBIBYTE, 8, .run = flood},
    {"rpc", "a call and its reply", MICROSECONDS, ROLE_NONE, 0, 0, .run = call_and_wait},
    {"rpc-rate", "calls", MILLIONS_A_SECOND, ROLE_NONE, 0, 0, 256, .run = pipeline_calls},
    {"read", "RMA reads", GIGABYTES_A_SECOND, ROLE_REGION, MEBIBYTE, 1, 4, .run = pipeline_reads},
    {"write", "RMA writes", GIGABYTES_A_SECOND, ROLE_REGION, MEBIBYTE, 1, 4,
     .run = pipeline_writes},
    {"atomic", "a fetch-and-add", MICROSECONDS, ROLE_REGION, 8, .fixed_size = true,
     .run = fetch_and_add},
    {"register", "registering a region and freeing it", MICROSECONDS, ROLE_NONE, MEBIBYTE, 1,
     .run = register_and_free},
    {"allocate", "allocating a region and freeing it", MICROSECONDS, ROLE_NONE, MEBIBYTE, 1,
     .run = allocate_and_free},
    {"idle", "memory for an idle connection", BYTES_EACH, ROLE_NONE, .fixed_size = true},
    {0},
};
