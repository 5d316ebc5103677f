/* RPC as a channel of an endpoint. */
#include <stdlib.h>
#include <string.h>

#include "rpc/rpc.h"

static void take_reply(weir_connection_t *connection, uint64_t id, weir_status_t status,
                       weir_bytes_t body)
{
    if (status != WEIR_OK)
        weir_fail(status, "%.*s", (int)MIN(body.size, ERROR_TEXT_MAX), (const char *)body.data);
    weir_request_finish(connection, id, status, body);
}

static weir_status_t fail_malformed(void)
{
    return fail(WEIR_CORRUPT, "it sent a malformed RPC message");
}

static weir_status_t receive(weir_connection_t *connection, weir_bytes_t message, void *context)
{
    weir_cursor_t in = weir_cursor(message.data, message.size);
    uint64_t header = weir_cursor_u64(&in);
    rpc_kind_t kind = (uint8_t)header;
    unsigned detail = (uint8_t)(header >> 8);
    uint64_t id = header >> 16;
    if (kind == RPC_REPLY) {
        take_reply(connection, id, detail, (weir_bytes_t){in.next, in.left});
        return WEIR_OK;
    }
    if (kind == RPC_CANCEL) {
        deferred_cancel(context, connection, id, detail);
        return WEIR_OK;
    }
    if (kind != RPC_CALL && kind != RPC_TIMED_CALL && kind != RPC_NOTIFICATION)
        return fail_malformed();

    weir_call_t call = {context, connection, id, .wants_answer = kind != RPC_NOTIFICATION};
    weir_bytes_t name = {weir_cursor_raw(&in, align_up(detail, 8)), detail};
    if (kind == RPC_TIMED_CALL)
        call.timeout = weir_cursor_f64(&in);
    return in.failed ? fail_malformed() : rpc_serve(&call, name, (weir_bytes_t){in.next, in.left});
}

static void rpc_free(void *context)
{
    rpc_t *rpc = context;
    while (rpc->workers.count > 0)
        weir_workers_stop(rpc->workers.items[0]);
    free(rpc->workers.items);
    deferred_free_all(rpc);
    for (size_t i = 0; i < rpc->handlers.count; i++)
        free(rpc->handlers.items[i]);
    free(rpc->handlers.items);
    names_free(&rpc->by_name);
    free(rpc);
}

weir_status_t rpc_of(weir_endpoint_t *endpoint, rpc_t **rpc)
{
    static const weir_channel_t table = {sizeof table, receive, rpc_free};
    if ((*rpc = weir_channel_context(endpoint, WEIR_CHANNEL_RPC)))
        return WEIR_OK;
    if (!(*rpc = calloc(1, sizeof **rpc)))
        return fail_memory();
    weir_status_t status = weir_channel_open(endpoint, WEIR_CHANNEL_RPC, &table, *rpc);
    if (status != WEIR_OK)
        free(*rpc);
    return status;
}
