/* Requests, as the code that carries them out sees them: by id, so that it never holds one that the
 * program has freed. */
#ifndef WEIR_NET_REQUEST_H
#define WEIR_NET_REQUEST_H

#include <weir/net.h>

/* Makes the work let go of the program's buffers. */
typedef void withdraw_fn(weir_connection_t *connection, void *work);

/* Has `withdraw` called if the request is cancelled or freed, or passes its deadline. */
void request_on_withdrawal(weir_connection_t *connection, uint64_t id, withdraw_fn *withdraw,
                           void *work);

/* Completes one of net's own requests, which weir_request_finish() leaves alone. */
void request_finish(weir_connection_t *connection, uint64_t id, weir_status_t status);

/* Completes a request with a mapping, which it takes over. */
void request_finish_mapping(weir_connection_t *connection, uint64_t id, weir_bytes_t mapping);

/* Fails all the requests of a connection that has ended. Their callbacks run now, or else later. */
void requests_fail(weir_connection_t *connection, bool now);

/* For an endpoint that is closing. */
void requests_run_callbacks(weir_endpoint_t *endpoint);
void requests_free(weir_endpoint_t *endpoint);

#endif
