/* Calls and notifications. */
#include <string.h>

#include "rpc/rpc.h"

/* Returns its length, which stops past the longest. Each word is stored whole, since reading back
 * one that was stored in pieces stalls the processor. */
static size_t pack_name(const char *name, uint64_t *words)
{
    uint64_t word = 0;
    size_t length = 0;
    for (; name[length] && length <= WEIR_RPC_NAME_MAX; length++) {
        word = (length % 8 ? word : 0) | (uint64_t)(uint8_t)name[length] << length % 8 * 8;
        words[length / 8] = word;
    }
    return length;
}

static weir_status_t send_call(weir_connection_t *connection, rpc_kind_t kind, uint64_t id,
                               const char *name, double timeout, weir_bytes_t arguments)
{
    uint64_t head[2 + (WEIR_RPC_NAME_MAX + 1) / 8];
    size_t length = pack_name(name, &head[1]);
    TRY(rpc_check_name(length));
    size_t words = 1 + align_up(length, 8) / 8;
    head[0] = rpc_header(kind, (unsigned)length, id);
    if (kind == RPC_TIMED_CALL)
        memcpy(&head[words++], &timeout, sizeof timeout);
    weir_bytes_t parts[] = {{head, words * 8}, arguments};
    return weir_channel_send(connection, WEIR_CHANNEL_RPC, parts, COUNT_OF(parts));
}

weir_status_t weir_rpc_notify(weir_connection_t *connection, const char *name,
                              const void *arguments, size_t size)
{
    return send_call(connection, RPC_NOTIFICATION, 0, name, 0, (weir_bytes_t){arguments, size});
}

/* If this cannot be sent, the server only does work that nobody needs. */
static void send_cancellation(weir_connection_t *connection, uint64_t id, weir_status_t status)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    uint64_t header = rpc_header(RPC_CANCEL, status, id);
    if (weir_channel_send(connection, WEIR_CHANNEL_RPC, &(weir_bytes_t){&header, sizeof header},
                          1) != WEIR_OK)
        failure_raise(&earlier);
}

static weir_status_t start(weir_connection_t *connection, const char *name, weir_bytes_t arguments,
                           double timeout, const weir_request_options_t *options, uint64_t *id,
                           weir_request_t **request)
{
    rpc_t *rpc;
    TRY(rpc_of(weir_connection_endpoint(connection), &rpc));
    TRY(weir_request_start(connection, options, id, request));
    weir_status_t status = send_call(connection, timeout > 0 ? RPC_TIMED_CALL : RPC_CALL, *id, name,
                                     timeout, arguments);
    if (status == WEIR_OK)
        weir_request_on_withdrawal(connection, *id, send_cancellation);
    else
        weir_request_retract(connection, *id);
    return status;
}

/* Waits for room, and gives options whose deadline is less by the time that took. */
static weir_status_t pace(weir_connection_t *connection, const weir_request_options_t *given,
                          weir_request_options_t *options)
{
    *options = (weir_request_options_t){0};
    TRY(sized_adopt(options, sizeof *options, given, "WEIR_REQUEST()"));
    double timeout = options->deadline > 0 ? options->deadline : WEIR_FOREVER;
    double deadline = clock_deadline(timeout);
    TRY(weir_connection_pace(connection, timeout));
    options->deadline = clock_left(deadline);
    return options->deadline == 0 ? fail(WEIR_TIMEOUT, "the call passed its deadline") : WEIR_OK;
}

weir_status_t weir_rpc_start(weir_connection_t *connection, const char *name, const void *arguments,
                             size_t size, const weir_request_options_t *options,
                             weir_request_t **request)
{
    if (request)
        *request = NULL;
    weir_request_options_t paced;
    if (weir_connection_congested(connection)) {
        TRY(pace(connection, options, &paced));
        options = &paced;
    }
    bool timed = options && options->size > offsetof(weir_request_options_t, deadline);
    weir_endpoint_t *endpoint = weir_connection_endpoint(connection);
    weir_endpoint_lock(endpoint);
    uint64_t id;
    weir_status_t status = start(connection, name, (weir_bytes_t){arguments, size},
                                 timed ? options->deadline : 0, options, &id, request);
    if (status != WEIR_OK && request)
        *request = NULL;
    weir_endpoint_unlock(endpoint);
    return status;
}

static bool has_room(void *connection)
{
    return !weir_connection_congested(connection);
}

/* As weir_connection_pace(), for a holder of the lock. It takes the time spent from *timeout. */
static weir_status_t await_room(weir_connection_t *connection, double *timeout)
{
    if (has_room(connection))
        return WEIR_OK;
    double deadline = clock_deadline(*timeout);
    TRY(weir_endpoint_wait(weir_connection_endpoint(connection), has_room, connection, *timeout));
    *timeout = clock_left(deadline);
    return WEIR_OK;
}

static weir_status_t copy_result(const weir_request_t *request, weir_buffer_t *reply)
{
    weir_bytes_t result = weir_request_result(request);
    weir_buffer_clear(reply);
    weir_buffer_raw(reply, result.data, result.size);
    return weir_buffer_status(reply);
}

static weir_status_t fail_unanswered(const char *name, double timeout)
{
    return fail(WEIR_TIMEOUT, "the call '%s' had no answer within %g s", name, timeout);
}

static weir_status_t call(weir_connection_t *connection, const char *name, weir_bytes_t arguments,
                          double timeout, weir_buffer_t *reply)
{
    if (weir_endpoint_in_callback(weir_connection_endpoint(connection)))
        return fail(WEIR_INVALID,
                    "a callback cannot wait for the call '%s'; use weir_rpc_start(), or workers",
                    name);
    double left = timeout;
    weir_status_t status = await_room(connection, &left);
    if (status != WEIR_OK)
        return status == WEIR_TIMEOUT ? fail_unanswered(name, timeout) : status;
    uint64_t id;
    weir_request_t *request;
    TRY(start(connection, name, arguments, left, NULL, &id, &request));
    status = weir_request_wait(request, left);
    if (status == WEIR_TIMEOUT && !weir_request_done(request)) {
        send_cancellation(connection, id, status);
        weir_request_retract(connection, id);
        return fail_unanswered(name, timeout);
    }
    if (status == WEIR_OK && reply)
        status = copy_result(request, reply);
    weir_request_free(request);
    return status;
}

weir_status_t weir_rpc_call(weir_connection_t *connection, const char *name, const void *arguments,
                            size_t size, double timeout, weir_buffer_t *reply)
{
    weir_endpoint_t *endpoint = weir_connection_endpoint(connection);
    weir_endpoint_lock(endpoint);
    weir_connection_retain(connection); /* an accepted one could end, and go, during a wait */
    weir_status_t status = call(connection, name, (weir_bytes_t){arguments, size}, timeout, reply);
    weir_connection_release(connection);
    weir_endpoint_unlock(endpoint);
    return status;
}
