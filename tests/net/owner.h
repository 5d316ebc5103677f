/* For the tests of RMA: a child that owns a region of each kind, and a client of it. */
#ifndef WEIR_TESTS_NET_OWNER_H
#define WEIR_TESTS_NET_OWNER_H

#include "peers.h"

enum { MEBIBYTE = 1 << 20, SIZE = 6 * MEBIBYTE, BULK_SIZE = 48 * MEBIBYTE };
enum { ALLOCATED, REGISTERED, FILE_REGION, READ_ONLY, WRITE_ONLY, SPARSE, REGIONS };

#define SPARSE_SIZE ((uint64_t)5 << 30)
#define ALL_RIGHTS (WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC)

/* It has no thread, so transfers advance only while the test waits. */
typedef struct client {
    child_t owner;
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_region_key_t keys[REGIONS];
    unsigned char *buffer; /* of BULK_SIZE */
} client_t;

typedef weir_status_t transfer_fn(weir_connection_t *, const weir_rma_piece_t *, size_t,
                                  const weir_request_options_t *, weir_request_t **);

client_t client_start_with_timeout(double timeout);
client_t client_start(void);
void client_finish(client_t *client);

/* "free" (every region), "discard" or "grow" (the file). */
void command_owner(client_t *client, const char *name);
weir_status_t complete_request(weir_request_t *request);
weir_status_t transfer_region(client_t *client, transfer_fn *move, int region, uint64_t offset,
                              uint64_t size);
void kill_owner(client_t *client);

/* Moves a region many times over, far more than the sockets hold. */
weir_request_t *start_bulk(client_t *client, transfer_fn *move, int region);
weir_request_t *start_partial_read(client_t *client, int region);

#endif
