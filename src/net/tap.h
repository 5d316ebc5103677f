/* Wrapping an endpoint's transports in the tap plugin, and carrying out its verdicts. */
#ifndef WEIR_NET_TAP_H
#define WEIR_NET_TAP_H

#include "net/connection.h"
#include "net/tap/table.h"

/* Sets endpoint->tap, if the options or $WEIR_TAP ask for one. */
weir_status_t tap_open(weir_endpoint_t *endpoint);
void tap_close(weir_endpoint_t *endpoint);

/* Sets connection->tap, if the endpoint has one. The functions after these two need it. */
weir_status_t tap_attach(weir_connection_t *connection);
void tap_detach(weir_connection_t *connection);

/* Passes a frame that has arrived to `handle`, or does not. WEIR_BUSY while it is delayed. */
weir_status_t tap_receive(weir_connection_t *connection, wire_frame_t *frame,
                          weir_status_t (*handle)(weir_connection_t *connection,
                                                  wire_frame_t *frame));

/* What is to become of the next bytes of an output that is not empty. After TAP_DROP they have been
 * skipped, and after TAP_DELAY the connection is touched when they may go. */
tap_action_t tap_next_output(weir_connection_t *connection);
/* How many of them have passed, and that some have been written. */
size_t tap_output_passed(const weir_connection_t *connection);
void tap_output_written(weir_connection_t *connection, size_t size);

/* TAP_PASS, TAP_DROP or TAP_CUT. */
tap_action_t tap_datagram(weir_connection_t *connection, bool outgoing, weir_bytes_t message);

#endif
