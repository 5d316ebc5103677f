/* A peer that speaks docs/formats/network.md by hand, and so can also get it wrong. It has only a
 * socket: past the proof, that serves for shm and tcp alone. */
#ifndef WEIR_TESTS_NET_RAW_H
#define WEIR_TESTS_NET_RAW_H

#include "net/wire.h"
#include "peers.h"

typedef struct raw {
    int socket;
    int descriptor;          /* the last that came with a frame, or -1 */
    weir_endpoint_t *driven; /* an endpoint with no thread, to run while waiting for it; or NULL */
    unsigned char body[WIRE_CONTROL_MAX];
} raw_t;

/* Connects by the running transport. */
raw_t raw_dial(const char *address, weir_endpoint_t *driven);
void raw_close(raw_t *raw);

/* False if the other side has hung up. */
bool raw_write(raw_t *raw, const void *data, size_t size);
void raw_header(raw_t *raw, unsigned type, uint32_t size);
void raw_frame(raw_t *raw, unsigned type, const void *body, size_t size);

/* Passes over frames until one of this type, and returns its body. */
weir_bytes_t raw_expect(raw_t *raw, frame_type_t type);
void raw_expect_end(raw_t *raw);

/* The dialler's steps: HELLO alone; HELLO and PROOF; and those, CONNECT and the wait for ACCEPT. */
void raw_hello(raw_t *raw, uint32_t version);
void raw_prove(raw_t *raw, const weir_secret_t *secret);
void raw_open(raw_t *raw, const weir_secret_t *secret);

/* On shm: earns a ring and starts it. Returns its records, which raw_unmap_ring() frees. */
enum { RAW_RING_HEAD = 4096, RAW_RING_SIZE = 256 << 10 };
unsigned char *raw_start_ring(raw_t *raw);
void raw_unmap_ring(unsigned char *records);

#endif
