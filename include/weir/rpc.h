/* Remote procedure calls over the connections of <weir/net.h>, whose rules on threads, progress,
 * sending and requests hold here. Either end of a connection may call the other.
 *
 * Arguments and replies are opaque bytes, up to the receiver's `message_limit`; weir_buffer_t and
 * weir_cursor_t encode and decode them. Calls, notifications and replies on one connection arrive
 * in the order sent. docs/rpc.md is the guide. */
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

/* Answers a call, once. Only a handler on a worker waits, for a long backlog to shrink. If the
 * reply cannot be sent, as when it is too large, the caller gets that failure too. Answering a
 * notification, or a call that was cancelled, sends nothing. */
WEIR_API weir_status_t weir_reply(weir_call_t *call, const void *data, size_t size);

/* Answers with a failure and this thread's last error: weir_reply_error(call, weir_fail(...)). */
WEIR_API void weir_reply_error(weir_call_t *call, weir_status_t status);

/* WEIR_OK for as long as the caller waits. Once it has abandoned the call: WEIR_CANCELLED,
 * WEIR_TIMEOUT or WEIR_PEER_LOST. */
WEIR_API weir_status_t weir_call_status(weir_call_t *call);

/* Seconds until the caller's deadline, counted from when the call was read; or WEIR_FOREVER. */
WEIR_API double weir_call_time_left(weir_call_t *call);

typedef void weir_abandoned_fn(weir_call_t *call, weir_status_t status, void *context);

/* Has the loop call `abandoned`, once, if the caller abandons a deferred call that is unanswered,
 * or the endpoint closes. That is the place to answer it and to free what it holds. If the call is
 * abandoned already, this fails as weir_call_status() does, and there is no callback. */
WEIR_API weir_status_t weir_call_on_abandoned(weir_call_t *deferred, weir_abandoned_fn *abandoned,
                                              void *context);

/* ---- Workers ----
 *
 * Threads for handlers that block or compute. Such a handler runs without the endpoint's lock, and
 * may make any call, except to stop its own workers or close the endpoint. Calls start in the order
 * they came; one that is abandoned before its turn is skipped. An endpoint may have several sets of
 * workers. Unless it has a progress thread, the program must run its loop. */

typedef struct weir_workers weir_workers_t;

typedef struct weir_workers_options {
    size_t size; /* sizeof(weir_workers_options_t) */
    unsigned threads;
    /* Once the calls that wait for a thread hold this many bytes, a connection that brings another
     * is left unread. If this side awaits something on that connection, which might then never
     * come, the queue grows to twice the limit instead. Past that, a call fails with WEIR_BUSY and
     * a notification ends the connection. */
    size_t queue_limit;
} weir_workers_options_t;

#define WEIR_WORKERS_OPTIONS_INIT                                                                  \
    {                                                                                              \
        .size = sizeof(weir_workers_options_t), .threads = 4, .queue_limit = 32 << 20              \
    }

/* `options` may be NULL for the defaults. */
WEIR_API weir_status_t weir_workers_start(weir_endpoint_t *endpoint,
                                          const weir_workers_options_t *options,
                                          weir_workers_t **workers);

/* As weir_rpc_register(), for a handler that runs on these workers. */
WEIR_API weir_status_t weir_workers_register(weir_workers_t *workers, const char *name,
                                             weir_handler_fn *handler, void *context);

/* Withdraws their handlers, waits for the calls that are queued or running, and frees the workers.
 * The caller must not hold the lock. Closing the endpoint does this too, after it has ended the
 * connections. NULL is ignored. */
WEIR_API void weir_workers_stop(weir_workers_t *workers);

/* ---- Bulk data ----
 *
 * The caller names a part of one of its regions in the arguments, and the server moves the bytes
 * by RMA, when it has room and in pieces of its choice. The region needs WEIR_REMOTE_READ for a
 * pull and WEIR_REMOTE_WRITE for a push. It may be freed at any time, as when the call has failed.
 */

typedef struct weir_bulk {
    weir_region_key_t key;
    uint64_t offset, size;
} weir_bulk_t;

/* All of a region of memory. For a part, or a file, set `offset` and `size`. */
WEIR_API weir_bulk_t weir_region_bulk(const weir_region_t *region);

/* The three fields, 24 bytes in all. */
WEIR_API void weir_buffer_bulk(weir_buffer_t *buffer, weir_bulk_t bulk);
WEIR_API weir_bulk_t weir_cursor_bulk(weir_cursor_t *cursor);

/* Start to move `size` bytes, at `offset` within `bulk`, from or to the caller. They fail as RMA
 * does, with WEIR_INVALID outside `bulk`, or as weir_call_status() does. The request takes on the
 * call's deadline, if that is earlier than its own. */
WEIR_API weir_status_t weir_bulk_pull_start(weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                                            void *data, size_t size,
                                            const weir_request_options_t *options,
                                            weir_request_t **request);
WEIR_API weir_status_t weir_bulk_push_start(weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                                            const void *data, size_t size,
                                            const weir_request_options_t *options,
                                            weir_request_t **request);

/* The same, waiting until the bytes have moved or the call is abandoned. Not for a callback. */
WEIR_API weir_status_t weir_bulk_pull(weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                                      void *data, size_t size);
WEIR_API weir_status_t weir_bulk_push(weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                                      const void *data, size_t size);

/* ---- Calling ---- */

/* Starts a call; weir_request_result() gives the reply. The request fails with the handler's own
 * status and text, WEIR_UNSUPPORTED (no such handler), WEIR_TIMEOUT, WEIR_CANCELLED or
 * WEIR_PEER_LOST. The server is told of the deadline, and of a cancellation. A reply that comes
 * after the request is done is dropped. A wait for a long backlog counts against the deadline; if
 * that passes, this call fails itself, and sends nothing. */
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
