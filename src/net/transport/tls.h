/* TLS between a connection and its tcp socket. */
#ifndef WEIR_NET_TRANSPORT_TLS_H
#define WEIR_NET_TRANSPORT_TLS_H

#include "net/connection.h"

/* If the options ask for TLS: sets endpoint->tls, and confines the endpoint to tcp. */
weir_status_t tls_open(weir_endpoint_t *endpoint);
void tls_close(weir_endpoint_t *endpoint);

/* Shakes hands on the connection's new socket, and then calls handshake_greet(). From here on the
 * connection's transport encrypts. */
weir_status_t tls_start(weir_connection_t *connection);

/* The socket is being read again. Has the loop deliver what TLS has taken from it already. */
void tls_resume(weir_connection_t *connection);

/* Why the transport's receive() has just failed with EPROTO. */
weir_status_t tls_failure(const weir_connection_t *connection);

/* For the first bytes that arrive without TLS: fails if they are a TLS record. */
weir_status_t tls_check_absent(const frame_header_t *header);

#endif
