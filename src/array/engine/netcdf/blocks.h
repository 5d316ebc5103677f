/* A rank's blocks travel to rank 0 as its placement, and are put together there. */
#ifndef WEIR_NETCDF_BLOCKS_H
#define WEIR_NETCDF_BLOCKS_H

#include "types.h"

/* All zeros is an empty one, and free(data) frees it. */
typedef struct parcel {
    unsigned char *data;
    size_t size, capacity;
} parcel_t;

weir_status_t parcel_reserve(parcel_t *parcel, size_t capacity);
weir_status_t parcel_add(parcel_t *parcel, const weir_block_t *block, const void *data);

/* The blocks of all ranks. Close it even after a failure. */
typedef struct blocks {
    struct delivery *deliveries;
    size_t count;
} blocks_t;

weir_status_t blocks_open(blocks_t *blocks, const weir_bytes_t *parcels, int ranks);
void blocks_close(blocks_t *blocks);

/* The block's bytes, or NULL if no rank sent them. */
const void *blocks_find(const blocks_t *blocks, const weir_block_t *block);

/* The bytes of the block that wins over all others, if it is the whole variable; or NULL. */
const void *blocks_whole(const blocks_t *blocks, const weir_variable_t *variable);

/* Copies each block to its place in `out`, which holds the variable. All must have been sent. */
void blocks_assemble(const blocks_t *blocks, const weir_variable_t *variable, void *out);

/* Whether some element is in no block. `room` has two bytes for each element. */
bool blocks_leave_gap(const weir_variable_t *variable, size_t volume, unsigned char *room);

#endif
