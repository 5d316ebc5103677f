/* Calls and notifications. */
#include <string.h>

#include "rpc/rpc.h"

static weir_status_t send_call(weir_connection_t *connection, rpc_kind_t kind, uint64_t id,
                               const char *name, weir_bytes_t arguments)
{
    size_t length;
    TRY(rpc_check_name(name, &length));
    uint64_t head[1 + (WEIR_RPC_NAME_MAX + 1) / 8];
    size_t words = 1 + align_up(length, 8) / 8;
    head[0] = rpc_header(kind, (unsigned)length, id);
    head[words - 1] = 0;
    memcpy(&head[1], name, length);
    weir_bytes_t parts[] = {{head, words * 8}, arguments};
    return weir_channel_send(connection, WEIR_CHANNEL_RPC, parts, COUNT_OF(parts));
}

weir_status_t weir_rpc_notify(weir_connection_t *connection, const char *name,
                              const void *arguments, size_t size)
{
    return send_call(connection, RPC_NOTIFICATION, 0, name, (weir_bytes_t){arguments, size});
}

static weir_status_t start(weir_connection_t *connection, const char *name, weir_bytes_t arguments,
                           const weir_request_options_t *options, weir_request_t **request)
{
    rpc_t *rpc;
    uint64_t id;
    TRY(rpc_of(weir_connection_endpoint(connection), &rpc));
    TRY(weir_request_start(connection, options, &id, request));
    weir_status_t status = send_call(connection, RPC_CALL, id, name, arguments);
    if (status != WEIR_OK)
        weir_request_retract(connection, id);
    return status;
}

weir_status_t weir_rpc_start(weir_connection_t *connection, const char *name, const void *arguments,
                             size_t size, const weir_request_options_t *options,
                             weir_request_t **request)
{
    weir_endpoint_t *endpoint = weir_connection_endpoint(connection);
    weir_connection_pace(connection);
    weir_endpoint_lock(endpoint);
    weir_status_t status =
        start(connection, name, (weir_bytes_t){arguments, size}, options, request);
    if (status != WEIR_OK && request)
        *request = NULL;
    weir_endpoint_unlock(endpoint);
    return status;
}

static weir_status_t await_reply(weir_request_t *request, const char *name, double timeout,
                                 weir_buffer_t *reply)
{
    weir_status_t status = weir_request_wait(request, timeout);
    if (status == WEIR_TIMEOUT && !weir_request_done(request))
        return fail(status, "the call '%s' had no answer within %g s", name, timeout);
    if (status != WEIR_OK || !reply)
        return status;
    weir_bytes_t result = weir_request_result(request);
    weir_buffer_clear(reply);
    weir_buffer_raw(reply, result.data, result.size);
    return weir_buffer_status(reply);
}

/* It does not pace, which would outlast `timeout`; waiting for the reply holds the caller back. */
weir_status_t weir_rpc_call(weir_connection_t *connection, const char *name, const void *arguments,
                            size_t size, double timeout, weir_buffer_t *reply)
{
    weir_endpoint_t *endpoint = weir_connection_endpoint(connection);
    weir_endpoint_lock(endpoint);
    weir_request_t *request;
    weir_status_t status = start(connection, name, (weir_bytes_t){arguments, size}, NULL, &request);
    if (status == WEIR_OK) {
        status = await_reply(request, name, timeout, reply);
        weir_request_free(request);
    }
    weir_endpoint_unlock(endpoint);
    return status;
}
