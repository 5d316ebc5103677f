/* Handlers, and their answers. */
#include <stdlib.h>
#include <string.h>

#include "rpc/rpc.h"

static weir_status_t add_handler(rpc_t *rpc, const char *name, size_t length, handler_t **added)
{
    handler_t *handler = calloc(1, sizeof *handler + align_up(length + 1, 8));
    if (!handler || !ARRAY_PUSH(rpc->handlers, handler)) {
        free(handler);
        return fail_memory();
    }
    handler->length = length;
    memcpy(handler->name, name, length + 1);
    *added = handler;
    return names_set(&rpc->by_name, handler->name, handler);
}

static weir_status_t set_handler(weir_endpoint_t *endpoint, const char *name,
                                 const handler_t *settings)
{
    size_t length = strlen(name);
    rpc_t *rpc;
    TRY(rpc_check_name(length));
    TRY(rpc_of(endpoint, &rpc));
    handler_t *handler = names_find(&rpc->by_name, name);
    if (!handler)
        TRY(add_handler(rpc, name, length, &handler));
    handler->run = settings->run;
    handler->context = settings->context;
    handler->workers = settings->workers;
    return WEIR_OK;
}

weir_status_t rpc_register(weir_endpoint_t *endpoint, const char *name, const handler_t *settings)
{
    weir_endpoint_lock(endpoint);
    weir_status_t status = set_handler(endpoint, name, settings);
    weir_endpoint_unlock(endpoint);
    return status;
}

weir_status_t weir_rpc_register(weir_endpoint_t *endpoint, const char *name,
                                weir_handler_fn *handler, void *context)
{
    return rpc_register(endpoint, name, &(handler_t){.run = handler, .context = context});
}

/* Of a padded name. */
static uint64_t word_at(const void *name, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)name + offset, sizeof word);
    return word;
}

static bool is_named(const handler_t *handler, weir_bytes_t name)
{
    bool same = handler && handler->length == name.size;
    for (size_t at = 0; same && at < name.size; at += 8)
        same = word_at(handler->name, at) == word_at(name.data, at);
    return same;
}

static weir_status_t find_handler(rpc_t *rpc, weir_bytes_t name, const handler_t **found)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < name.size; at += 8)
        hash = (hash ^ word_at(name.data, at)) * 0x9e3779b97f4a7c15;
    const handler_t **recent = &rpc->recent[hash >> (64 - RECENT_BITS)];
    const handler_t *handler = *recent;
    if (!is_named(handler, name)) {
        char text[WEIR_RPC_NAME_MAX + 1];
        *(char *)mempcpy(text, name.data, name.size) = '\0';
        *recent = handler = names_find(&rpc->by_name, text);
    }
    if (!handler || !handler->run)
        return fail(WEIR_UNSUPPORTED, "%s has no handler named '%.*s'", process_text().s,
                    (int)name.size, (const char *)name.data);
    *found = handler;
    return WEIR_OK;
}

weir_status_t rpc_run(weir_handler_fn *run, void *context, weir_call_t *call, weir_bytes_t name,
                      weir_bytes_t arguments)
{
    unsigned before = error_serial();
    weir_status_t status = run(call, arguments, context);
    /* The thread's last error may be about another caller's business. */
    if (status != WEIR_OK && error_serial() == before)
        return fail(status, "the handler '%.*s' failed with %s", (int)name.size,
                    (const char *)name.data, weir_status_name(status));
    return status;
}

void rpc_conclude(weir_call_t *call, weir_bytes_t name, weir_status_t status)
{
    if (status != WEIR_OK && !call->wants_answer)
        log_warning("the notification '%.*s' from %s failed: %s", (int)name.size,
                    (const char *)name.data, weir_connection_peer(call->connection),
                    weir_last_error());
    if (!call->settled)
        weir_reply_error(call, status);
}

weir_status_t rpc_serve(weir_call_t *call, weir_bytes_t name, weir_bytes_t arguments)
{
    /* A caller that is slow to take its replies must not pile up more. Two sides that call each
     * other would wait for each other, so only one that awaits nothing stops reading. */
    if (call->wants_answer && weir_connection_congested(call->connection) &&
        !weir_connection_awaits(call->connection))
        return WEIR_BUSY;
    const handler_t *handler;
    weir_status_t status = find_handler(call->rpc, name, &handler);
    if (status == WEIR_OK && handler->workers)
        return workers_submit(handler, call, arguments);
    if (status == WEIR_OK)
        status = rpc_run(handler->run, handler->context, call, name, arguments);
    rpc_conclude(call, name, status);
    return WEIR_OK;
}

weir_connection_t *weir_call_connection(const weir_call_t *call)
{
    return call->connection;
}

static weir_status_t send_reply(const weir_call_t *call, weir_status_t status, weir_bytes_t body)
{
    uint64_t header = rpc_header(RPC_REPLY, status, call->id);
    weir_bytes_t parts[] = {{&header, sizeof header}, body};
    return weir_channel_send(call->connection, WEIR_CHANNEL_RPC, parts, COUNT_OF(parts));
}

static weir_bytes_t error_bytes(void)
{
    return (weir_bytes_t){weir_last_error(), strlen(weir_last_error())};
}

/* A caller must never be left waiting: failing a reply, it gets the reason, or loses the
 * connection. */
static weir_status_t send_answer(const weir_call_t *call, weir_status_t status, weir_bytes_t body)
{
    weir_status_t sent = send_reply(call, status, body);
    if (sent != WEIR_OK && weir_connection_status(call->connection) == WEIR_OK &&
        send_reply(call, sent, error_bytes()) != WEIR_OK)
        weir_connection_drop(call->connection, sent);
    return sent;
}

static weir_status_t answer_deferred(weir_call_t *call, weir_status_t status, weir_bytes_t body)
{
    weir_endpoint_t *endpoint = weir_connection_endpoint(call->connection);
    weir_endpoint_lock(endpoint);
    bool wanted = call->wants_answer && !deferred_is_cancelled(call);
    status = wanted ? send_answer(call, status, body) : WEIR_OK;
    deferred_free(call);
    weir_endpoint_unlock(endpoint);
    return status;
}

static weir_status_t answer(weir_call_t *call, weir_status_t status, weir_bytes_t body)
{
    if (call->settled)
        return fail(WEIR_INVALID, "the call has been answered or deferred already");
    call->settled = true;
    weir_call_t *deferred = call->deferred ? call : call->queued;
    if (!deferred)
        return call->wants_answer ? send_answer(call, status, body) : WEIR_OK;
    /* Waiting may run callbacks, which would replace the text of a failure. */
    if (call->queued && call->wants_answer && status == WEIR_OK)
        weir_connection_pace(call->connection, WEIR_FOREVER);
    call->queued = NULL;
    return answer_deferred(deferred, status, body);
}

weir_status_t weir_reply(weir_call_t *call, const void *data, size_t size)
{
    return answer(call, WEIR_OK, (weir_bytes_t){data, size});
}

void weir_reply_error(weir_call_t *call, weir_status_t status)
{
    answer(call, status, status == WEIR_OK ? (weir_bytes_t){0} : error_bytes());
}
