/* What the parts of RPC share: its state in an endpoint, and its messages. Unless it says
 * otherwise, a function declared here is called with the endpoint's lock held. */
#ifndef WEIR_RPC_RPC_H
#define WEIR_RPC_RPC_H

#include <string.h>

#include <weir/rpc.h>

#include "base/support.h"

/* The messages are specified in docs/formats/network.md. */
typedef enum rpc_kind {
    RPC_CALL = 1,
    RPC_NOTIFICATION = 2,
    RPC_REPLY = 3,
    RPC_TIMED_CALL = 4,
    RPC_CANCEL = 5
} rpc_kind_t;

/* The first 8 bytes of a message. `detail` is the length of the name that follows, padded to a
 * multiple of 8; or, in a reply or a cancellation, the status. */
static inline uint64_t rpc_header(rpc_kind_t kind, unsigned detail, uint64_t id)
{
    return kind | (uint64_t)(uint8_t)detail << 8 | id << 16;
}

static inline weir_status_t rpc_check_name(size_t length)
{
    if (length == 0 || length > WEIR_RPC_NAME_MAX)
        return fail(WEIR_INVALID, "a handler's name has 1 to %d bytes", WEIR_RPC_NAME_MAX);
    return WEIR_OK;
}

enum { RECENT_BITS = 6 };

typedef struct handler {
    weir_handler_fn *run; /* NULL once withdrawn */
    void *context;
    weir_workers_t *workers; /* NULL: it runs in the loop */
    size_t length;
    char name[]; /* padded with zeros, as in a message */
} handler_t;

typedef struct rpc {
    names_t by_name;
    ARRAY_OF(handler_t *) handlers;
    const handler_t *recent[1 << RECENT_BITS]; /* a cache of `by_name` */
    ARRAY_OF(struct deferred *) deferred;
    void *cancellable; /* a search tree of the deferred, by connection and id */
    ARRAY_OF(weir_workers_t *) workers;
} rpc_t;

/* A handler is given one that lives on the stack. A deferred one is the start of a deferred_t. */
struct weir_call {
    rpc_t *rpc;
    weir_connection_t *connection;
    uint64_t id;
    double timeout;    /* as it came, or 0 */
    double deadline;   /* 0 until it is needed, which spares most calls a look at the clock */
    bool wants_answer; /* false for a notification */
    bool settled;      /* answered, or handed to a deferred copy */
    bool deferred;
    weir_call_t
        *queued; /* on a worker, until it is settled: the deferred call that it stands for */
};

/* ---- channel.c ---- */

/* The endpoint's state, which its first use makes. */
weir_status_t rpc_of(weir_endpoint_t *endpoint, rpc_t **rpc);

/* ---- server.c ---- */

/* Takes the lock. */
weir_status_t rpc_register(weir_endpoint_t *endpoint, const char *name, const handler_t *settings);

/* Runs or queues the handler of a call or a notification. Returns as a channel's `receive` does. */
weir_status_t rpc_serve(weir_call_t *call, weir_bytes_t name, weir_bytes_t arguments);

/* Runs a handler, and sees that a failure has a text of its own. A worker does not hold the lock.
 */
weir_status_t rpc_run(weir_handler_fn *run, void *context, weir_call_t *call, weir_bytes_t name,
                      weir_bytes_t arguments);

/* Answers with what a handler returned, unless the call is settled. A worker does not hold the
 * lock. */
void rpc_conclude(weir_call_t *call, weir_bytes_t name, weir_status_t status);

/* ---- deferred.c ---- */

/* Whether the caller has said that it wants no answer. */
bool deferred_is_cancelled(const weir_call_t *call);
void deferred_cancel(rpc_t *rpc, weir_connection_t *connection, uint64_t id, weir_status_t status);
void deferred_free(weir_call_t *call);

/* For an endpoint that is being freed. */
void deferred_free_all(rpc_t *rpc);

/* ---- workers.c ---- */

/* Queues the call or answers it with a failure, and returns as a channel's `receive` does. */
weir_status_t workers_submit(const handler_t *handler, weir_call_t *call, weir_bytes_t arguments);

#endif
