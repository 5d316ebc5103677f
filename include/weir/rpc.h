/* Remote procedure calls over the connections of <weir/net.h>, whose rules on threads, progress,
 * sending and requests hold here. Either end of a connection may call the other.
 *
 * Arguments and replies are opaque bytes, up to the receiver's `message_limit`; weir_buffer_t and
 * weir_cursor_t encode and decode them. Calls, notifications and replies on one connection arrive
 * in the order sent. */
#ifndef WEIR_RPC_H
#define WEIR_RPC_H

#include <weir/net.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WEIR_RPC_NAME_MAX = 255 };

/* ---- Serving ---- */

/* A call or notification that is being served. */
typedef struct weir_call weir_call_t;

/* Runs as a callback of the endpoint. `call` and `arguments` (8-byte aligned) are valid until it
 * returns. Unless it has replied or deferred, what it returns is the answer: an empty reply, or a
 * failure whose status and weir_last_error() text reach the caller (see weir_fail()). A
 * notification has no answer, and its failure is logged. */
typedef weir_status_t weir_handler_fn(weir_call_t *call, weir_bytes_t arguments, void *context);

/* Serves `name`, which is copied, in place of any earlier handler. A NULL `handler` withdraws it.
 * Register before giving out the endpoint's address. Names of up to 8 bytes are the cheapest. */
WEIR_API weir_status_t weir_rpc_register(weir_endpoint_t *endpoint, const char *name,
                                         weir_handler_fn *handler, void *context);

/* Valid for as long as the call is. */
WEIR_API weir_connection_t *weir_call_connection(const weir_call_t *call);

/* In a handler: puts off the answer. *deferred stands for the call until it is answered, from any
 * thread, which frees it; it must be answered even if its connection has ended. The arguments are
 * not kept. Those left unanswered are freed with the endpoint. */
WEIR_API weir_status_t weir_call_defer(weir_call_t *call, weir_call_t **deferred);

/* Answers a call, once, without waiting. If the reply cannot be sent, as when it is too large, the
 * caller gets that failure too. Answering a notification sends nothing. */
WEIR_API weir_status_t weir_reply(weir_call_t *call, const void *data, size_t size);

/* Answers with a failure and this thread's last error: weir_reply_error(call, weir_fail(...)). */
WEIR_API void weir_reply_error(weir_call_t *call, weir_status_t status);

/* ---- Calling ---- */

/* Starts a call; weir_request_result() gives the reply. The request fails with the handler's own
 * status and text, WEIR_UNSUPPORTED (no such handler), WEIR_TIMEOUT, WEIR_CANCELLED or
 * WEIR_PEER_LOST. A reply that comes after the request is done is dropped. */
WEIR_API weir_status_t weir_rpc_start(weir_connection_t *connection, const char *name,
                                      const void *arguments, size_t size,
                                      const weir_request_options_t *options,
                                      weir_request_t **request);

/* Calls and waits, cancelling after `timeout`. The reply replaces the contents of `reply`, which
 * may be NULL. */
WEIR_API weir_status_t weir_rpc_call(weir_connection_t *connection, const char *name,
                                     const void *arguments, size_t size, double timeout,
                                     weir_buffer_t *reply);

/* Runs the peer's handler with no answer. To a local peer that is polling, this makes no system
 * call and allocates nothing. Fails as weir_send() does. */
WEIR_API weir_status_t weir_rpc_notify(weir_connection_t *connection, const char *name,
                                       const void *arguments, size_t size);

#ifdef __cplusplus
}
#endif

#endif
