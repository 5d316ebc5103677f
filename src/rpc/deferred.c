/* Calls that outlive their handler, and how they learn that the caller has abandoned them. */
#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "rpc/rpc.h"

typedef struct deferred {
    weir_call_t call;
    size_t place; /* among the deferred */
    bool cancellable, cancelled;
    /* It fails with the connection, at the deadline or on a cancellation. NULL if the connection
     * had ended already. */
    weir_request_t *watch;
    uint64_t watch_id;
    weir_abandoned_fn *abandoned;
    void *context;
} deferred_t;

static int compare_calls(const void *left, const void *right)
{
    const weir_call_t *a = left;
    const weir_call_t *b = right;
    if (a->connection != b->connection)
        return (uintptr_t)a->connection < (uintptr_t)b->connection ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void on_watch(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    deferred_t *deferred = context;
    if (deferred->abandoned)
        deferred->abandoned(&deferred->call, status, deferred->context);
}

static weir_status_t start_watching(deferred_t *deferred)
{
    weir_call_t *call = &deferred->call;
    if (weir_connection_status(call->connection) != WEIR_OK)
        return WEIR_OK;
    TRY(weir_request_watch(
        call->connection,
        WEIR_REQUEST(.done = on_watch, .context = deferred, .deadline = call->timeout),
        &deferred->watch_id, &deferred->watch));
    if (!call->wants_answer)
        return WEIR_OK;
    deferred_t **found = tsearch(deferred, &call->rpc->cancellable, compare_calls);
    deferred->cancellable = found && *found == deferred; /* a faulty peer could repeat an id */
    return found ? WEIR_OK : fail_memory();
}

static weir_status_t copy_call(weir_call_t *call, weir_call_t **copy)
{
    deferred_t *deferred = malloc(sizeof *deferred);
    if (!deferred || !ARRAY_PUSH(call->rpc->deferred, deferred)) {
        free(deferred);
        return fail_memory();
    }
    weir_call_time_left(call); /* starts its clock */
    *deferred = (deferred_t){*call, .place = call->rpc->deferred.count - 1};
    deferred->call.deferred = true;
    weir_connection_retain(call->connection);
    weir_status_t status = start_watching(deferred);
    if (status == WEIR_OK)
        *copy = &deferred->call;
    else
        deferred_free(&deferred->call);
    return status;
}

weir_status_t weir_call_defer(weir_call_t *call, weir_call_t **deferred)
{
    *deferred = NULL;
    if (call->settled || call->deferred)
        return fail(WEIR_INVALID, "the call has been answered or deferred already");
    if (call->queued)
        *deferred = call->queued;
    else
        TRY(copy_call(call, deferred));
    call->queued = NULL;
    call->settled = true;
    return WEIR_OK;
}

void deferred_free(weir_call_t *call)
{
    deferred_t *deferred = (deferred_t *)call;
    /* NOLINTNEXTLINE(*.Malloc) */
    rpc_t *rpc = call->rpc;
    deferred_t *last = rpc->deferred.items[--rpc->deferred.count];
    rpc->deferred.items[deferred->place] = last;
    last->place = deferred->place;
    if (deferred->cancellable)
        tdelete(deferred, &rpc->cancellable, compare_calls);
    weir_request_free(deferred->watch);
    weir_connection_release(call->connection);
    free(deferred);
}

void deferred_free_all(rpc_t *rpc)
{
    while (rpc->deferred.count > 0)
        deferred_free(&rpc->deferred.items[0]->call);
    free(rpc->deferred.items);
}

void deferred_cancel(rpc_t *rpc, weir_connection_t *connection, uint64_t id, weir_status_t status)
{
    weir_call_t wanted = {.connection = connection, .id = id};
    deferred_t **found = tfind(&wanted, &rpc->cancellable, compare_calls);
    if (!found)
        return;
    (*found)->cancelled = true;
    status = status == WEIR_TIMEOUT ? fail(status, "the call passed its deadline")
                                    : fail(WEIR_CANCELLED, "the caller cancelled the call");
    weir_request_finish(connection, (*found)->watch_id, status, (weir_bytes_t){0});
}

bool deferred_is_cancelled(const weir_call_t *call)
{
    return ((const deferred_t *)call)->cancelled;
}

/* NULL in a handler that runs in the loop. */
static deferred_t *deferred_of(weir_call_t *call)
{
    return (deferred_t *)(call->deferred ? call : call->queued);
}

double weir_call_time_left(weir_call_t *call)
{
    if (call->deadline == 0)
        call->deadline = call->timeout > 0 ? clock_deadline(call->timeout) : INFINITY;
    return clock_left(call->deadline);
}

weir_status_t weir_call_status(weir_call_t *call)
{
    const deferred_t *deferred = deferred_of(call);
    if (deferred && deferred->watch && weir_request_done(deferred->watch))
        return weir_request_status(deferred->watch);
    TRY(weir_connection_status(call->connection));
    if (weir_call_time_left(call) == 0)
        return fail(WEIR_TIMEOUT, "the call passed its deadline");
    return WEIR_OK;
}

weir_status_t weir_call_on_abandoned(weir_call_t *call, weir_abandoned_fn *abandoned, void *context)
{
    if (!call->deferred)
        return fail(WEIR_INVALID, "only the call that weir_call_defer() gives can be watched");
    deferred_t *deferred = deferred_of(call);
    weir_endpoint_t *endpoint = weir_connection_endpoint(call->connection);
    weir_endpoint_lock(endpoint);
    weir_status_t status = weir_call_status(call);
    deferred->abandoned = status == WEIR_OK ? abandoned : NULL;
    deferred->context = context;
    weir_endpoint_unlock(endpoint);
    return status;
}
