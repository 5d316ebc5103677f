/* The frames on a connection's socket, specified in docs/formats/network.md. */
#ifndef WEIR_NET_WIRE_H
#define WEIR_NET_WIRE_H

#include <weir/net.h>

enum {
    WIRE_MAGIC = 0x52494557, /* "WEIR" */
    WIRE_VERSION = 1,
    WIRE_UNPROVEN_MAX = 256,    /* the largest frame before the secret is proved */
    WIRE_CONTROL_MAX = 8 << 10, /* and afterwards, unless it holds a message, pieces or data */
    WIRE_HEADROOM = 512,        /* beyond `message_limit`, for the header of a channel's protocol */
    WIRE_PIECE = 3 * sizeof(uint64_t),
    WIRE_OPERATIONS_MAX = 64 /* RMA operations that await an answer, each way */
};

typedef enum frame_type {
    FRAME_HELLO = 1,
    FRAME_PROOF = 2,
    FRAME_CONNECT = 3,
    FRAME_ACCEPT = 4,
    FRAME_REJECT = 5,
    FRAME_HEARTBEAT = 6,
    FRAME_CLOSE = 7,
    FRAME_MESSAGE = 8,
    FRAME_RING_OFFER = 9,
    FRAME_RING_START = 10,
    FRAME_RING_RECALL = 11,
    FRAME_RING_RETURN = 12,
    FRAME_DOORBELL = 13,
    FRAME_READ = 14,
    FRAME_WRITE = 15,
    FRAME_FETCH_ADD = 16,
    FRAME_COMPARE_SWAP = 17,
    FRAME_MAP = 18,
    FRAME_CANCEL = 19,
    FRAME_READ_DATA = 20,
    FRAME_WRITE_DATA = 21,
    FRAME_DONE = 22,
    FRAME_WINDOW = 23,
    FRAME_REVOKE = 24,
    FRAME_PULL = 25,
    FRAME_KIND = 26,
    FRAME_FABRIC = 27,
    FRAME_RELEASE = 28,
    FRAME_PADDING = 29,
    FRAME_TYPES
} frame_type_t;

typedef struct frame_header {
    uint32_t size; /* of the body that follows */
    uint8_t type;
    uint8_t channel; /* of a message */
    uint16_t reserved;
} frame_header_t;

typedef struct wire_frame {
    frame_header_t header;
    weir_cursor_t body;
} wire_frame_t;

#endif
