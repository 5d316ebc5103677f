/* Buffers as filters see them. */
#ifndef WEIR_OVERLAY_PACKET_H
#define WEIR_OVERLAY_PACKET_H

#include "overlay/ids.h"

/* One allocation, which free() frees. */
typedef struct packet {
    uint32_t tag;
    /* 0 for a member's own buffer. Otherwise 1 + the vertex of the graph that it last left. */
    uint8_t exit;
    uint64_t weight; /* how many of the members' buffers it stands for */
    weir_tree_set_t from;
    void *data; /* aligned to 16 bytes */
    size_t size;
} packet_t;

/* Its data is unset, its exit 0 and its weight 1. NULL if out of memory. */
packet_t *packet_make(uint32_t tag, weir_tree_set_t from, size_t size);

/* NULL if out of memory. */
packet_t *packet_copy(const packet_t *packet);

static inline weir_bytes_t packet_bytes(const packet_t *packet)
{
    return (weir_bytes_t){packet->data, packet->size};
}

/* Packets that travel together, and which it owns. All zeros is an empty one. */
typedef ARRAY_OF(packet_t *) bundle_t;

/* Takes the packet, which may be NULL, and frees it on failure. */
weir_status_t bundle_add(bundle_t *bundle, packet_t *packet);
/* Leaves `from` empty, or on failure as it was. */
weir_status_t bundle_move(bundle_t *to, bundle_t *from);
/* By rising key; packets with the same key keep their order. */
weir_status_t bundle_sort(bundle_t *bundle, uint64_t (*key)(const packet_t *, const void *context),
                          const void *context);
void bundle_clear(bundle_t *bundle);
void bundle_free(bundle_t *bundle);

void packet_encode_head(const packet_t *packet, weir_buffer_t *out);
void bundle_encode(const bundle_t *bundle, weir_buffer_t *out);
/* Adds to the bundle, using `scratch`. Running out of memory fails the cursor. */
void bundle_decode(weir_cursor_t *in, ids_t *scratch, bundle_t *bundle);

#endif
