/* Where one writer rank's blocks are: two lists of extents, which cover in order the step's payload
 * and the payload of constants. A block lies within one extent. */
#ifndef WEIR_STREAM_PLACEMENT_H
#define WEIR_STREAM_PLACEMENT_H

#include "array/engine/stream/stream.h"

enum { PAYLOAD_STEP, PAYLOAD_CONSTANT, PAYLOAD_KINDS };

/* A byte after lists that are not both empty: a reader on another node must take turns (gate.h). */
enum { PLACEMENT_SCHEDULED = 1 };

typedef struct extent {
    uint64_t offset; /* in the payload */
    uint64_t size;
    weir_region_key_t key;
    uint64_t at; /* in the region */
    bool spilled;
    struct slab *slab; /* the writer's own; NULL if spilled */
} extent_t;

typedef ARRAY_OF(extent_t) extents_t;

/* Adds an extent, or lengthens the last one. False if out of memory. */
bool extents_add(extents_t *extents, extent_t extent);
void extents_sort(extents_t *extents);
uint64_t extents_size(const extents_t *extents);

/* The extent that holds the block, or NULL. */
const extent_t *extents_find(const extents_t *extents, const weir_block_t *block);

void extents_encode(const extents_t *extents, weir_buffer_t *out);
weir_status_t extents_decode(weir_cursor_t *in, extents_t *extents);

#endif
