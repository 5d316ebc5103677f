/* Moves elements between an array in C order and a strip: tiles that are neighbours in the last
 * dimension, lying end to end. It goes along the array's rows, since the array is in main memory
 * and the strip in the cache. */
#ifndef WEIR_FILE_STRIP_H
#define WEIR_FILE_STRIP_H

#include "array/engine/file/form.h"

typedef struct strip {
    const grid_t *grid;
    tile_t first;
    uint64_t width; /* in elements */
    uint64_t tiles, bytes;
} strip_t;

/* The longest strip from `chunk` on, of at most `most` tiles. */
strip_t strip_at(const grid_t *grid, uint64_t chunk, uint64_t most);

/* A box within a layer, and where in memory its elements are. */
typedef struct sheet {
    uint64_t start[TILE_DIMS], count[TILE_DIMS];
    char *data;
    uint64_t strides[TILE_DIMS - 1]; /* in bytes */
    bool streaming;                  /* what is copied to it should bypass the cache */
} sheet_t;

/* Each copies what the strip and the sheet have in common, which is something. */
void strip_gather(const strip_t *strip, void *tiles, const sheet_t *sheet);
void strip_scatter(const strip_t *strip, const void *tiles, const sheet_t *sheet);

#endif
