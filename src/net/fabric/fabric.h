/* Connections over a plugin's library, as the rest of net sees them. */
#ifndef WEIR_NET_FABRIC_FABRIC_H
#define WEIR_NET_FABRIC_FABRIC_H

#include "net/connection.h"
#include "net/region.h"

/* ---- loader.c ---- */

extern const weir_transport_t ucx_transport, ofi_transport;

bool transport_is_fabric(const weir_transport_t *transport);

/* ---- port.c ---- */

/* Opens the library, if `transport` has one and it is not open yet. */
weir_status_t fabric_prepare(weir_endpoint_t *endpoint, const weir_transport_t *transport,
                             bool nearby);
void fabrics_close(weir_endpoint_t *endpoint);

/* As leases_poll() and leases_arm(). */
bool fabrics_poll(weir_endpoint_t *endpoint);
bool fabrics_arm(weir_endpoint_t *endpoint);

/* ---- link.c: these need connection->fabric, but for fabric_met() ---- */

/* Queues the last frame that goes by socket, which tells a proven peer the library's address. */
void fabric_introduce(weir_connection_t *connection);
weir_status_t fabric_met(weir_connection_t *connection, wire_frame_t *frame);

/* Takes over the epoll events that are no longer the socket's, and returns the others. */
uint32_t fabric_watch(weir_connection_t *connection, uint32_t events);

/* Bytes that the library has taken and not sent. */
size_t fabric_backlog(const weir_connection_t *connection);

/* ---- remote.c: the side that starts RMA ---- */

typedef struct remote remote_t;

/* Takes the key from the answer to a FRAME_WINDOW. NULL if the library cannot use it. */
remote_t *remote_open(weir_connection_t *connection, weir_region_key_t key, weir_cursor_t *answer);
void remote_release(remote_t *remote);

/* Starts as much of the direct transfers as there is room for, and completes those that are over.
 */
void remote_run(weir_connection_t *connection);

/* Whether any of the connection's RMA, even cancelled, is still with the library. */
bool remote_is_busy(const weir_connection_t *connection);

/* The transfer is about to be freed. */
void remote_forget(weir_connection_t *connection, const transfer_t *transfer);

/* ---- exposure.c: the side that owns the memory ---- */

/* Registers an allocated region, once, for the peer to hold until it releases the key. It may
 * narrow the rights. False if the library cannot take it. */
bool exposure_offer(weir_connection_t *connection, weir_region_t *region, unsigned *rights);
void exposure_pack(const weir_region_t *region, weir_buffer_t *answer);
weir_status_t exposure_released(weir_connection_t *connection, wire_frame_t *frame);

/* Whether a device holds the region's pages, and so would not see them being replaced. */
bool exposure_pins(const weir_region_t *region);

/* For a region that is being freed: takes over its addresses, if it was ever offered. */
void exposure_retire(weir_region_t *region);

#endif
