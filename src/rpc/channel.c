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

static weir_status_t receive(weir_connection_t *connection, weir_bytes_t message, void *context)
{
    weir_cursor_t cursor = weir_cursor(message.data, message.size);
    uint64_t header = weir_cursor_u64(&cursor);
    rpc_kind_t kind = (uint8_t)header;
    unsigned detail = (uint8_t)(header >> 8);
    const void *name = kind == RPC_REPLY ? NULL : weir_cursor_raw(&cursor, align_up(detail, 8));
    if (cursor.failed || kind < RPC_CALL || kind > RPC_REPLY)
        return fail(WEIR_CORRUPT, "it sent a malformed RPC message");

    weir_bytes_t body = {cursor.next, cursor.left};
    if (kind == RPC_REPLY)
        take_reply(connection, header >> 16, detail, body);
    else
        rpc_serve(context, connection, kind, header >> 16, (weir_bytes_t){name, detail}, body);
    return WEIR_OK;
}

static void rpc_free(void *context)
{
    rpc_t *rpc = context;
    for (size_t i = 0; i < rpc->handlers.count; i++)
        free(rpc->handlers.items[i]);
    for (size_t i = 0; i < rpc->deferred.count; i++)
        free(rpc->deferred.items[i]);
    free(rpc->handlers.items);
    free(rpc->deferred.items);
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

weir_status_t rpc_check_name(const char *name, size_t *length)
{
    *length = strlen(name);
    if (*length == 0 || *length > WEIR_RPC_NAME_MAX)
        return fail(WEIR_INVALID, "a handler's name has 1 to %d bytes", WEIR_RPC_NAME_MAX);
    return WEIR_OK;
}
