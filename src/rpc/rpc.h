/* What the two sides of RPC share: its state in an endpoint, and its messages. */
#ifndef WEIR_RPC_RPC_H
#define WEIR_RPC_RPC_H

#include <weir/rpc.h>

#include "base/support.h"

typedef enum rpc_kind { RPC_CALL = 1, RPC_NOTIFICATION = 2, RPC_REPLY = 3 } rpc_kind_t;

/* The first 8 bytes of a message. `detail` is the length of the name that follows, padded to a
 * multiple of 8; or, in a reply, the status. */
static inline uint64_t rpc_header(rpc_kind_t kind, unsigned detail, uint64_t id)
{
    return kind | (uint64_t)(uint8_t)detail << 8 | id << 16;
}

typedef struct handler {
    weir_handler_fn *run; /* NULL once withdrawn */
    void *context;
    size_t length;
    char name[];
} handler_t;

typedef struct rpc {
    names_t by_name;
    ARRAY_OF(handler_t *) handlers;
    const handler_t *latest; /* to be called, and so the likeliest to be next */
    ARRAY_OF(weir_call_t *) deferred;
} rpc_t;

/* With the lock held: the endpoint's state, which its first use makes. */
weir_status_t rpc_of(weir_endpoint_t *endpoint, rpc_t **rpc);

weir_status_t rpc_check_name(const char *name, size_t *length);

/* Runs the handler of a call or a notification. */
void rpc_serve(rpc_t *rpc, weir_connection_t *connection, rpc_kind_t kind, uint64_t id,
               weir_bytes_t name, weir_bytes_t arguments);

#endif
