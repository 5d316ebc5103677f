/* How a block's elements are cut into chunks, and what each chunk is packed with. */
#ifndef WEIR_FILE_FORM_H
#define WEIR_FILE_FORM_H

#include "base/support.h"

enum { CODEC_NONE, CODEC_ZLIB, CODEC_ZSTD, CODEC_LZ4, CODEC_ZFP };

/* Tiles cut a block's last three dimensions. The earlier ones number its layers. */
enum { TILE_DIMS = 3 };

/* All zeros is the plain form: the bytes as they are, cut at every CHECKSUM_SPAN. */
typedef struct form {
    uint8_t codec;
    bool shuffled;
    bool tiled;
    uint8_t type;              /* a weir_type_t; stored only where the form depends on it */
    uint32_t tile[TILE_DIMS];  /* if tiled */
    uint64_t layer[TILE_DIMS]; /* if tiled: the block's last extents, led by ones if too few */
} form_t;

static inline bool form_is_plain(const form_t *form)
{
    return !form->codec && !form->tiled;
}

static inline size_t form_element_size(const form_t *form)
{
    return form->type ? weir_type_size(form->type) : 1;
}

void form_encode(const form_t *form, weir_buffer_t *out);

/* Marks the cursor failed if the form cannot be that of a block of `bytes`. */
form_t form_decode(weir_cursor_t *in, uint64_t bytes);

/* The last three of `ndim` numbers, led by `padding` if there are fewer. */
void last_three(int ndim, const uint64_t *numbers, uint64_t padding, uint64_t last[TILE_DIMS]);

/* A block's chunks, as tiles. A block that is not tiled counts as one long row. */
typedef struct grid {
    size_t element_size;
    uint64_t layer[TILE_DIMS], tile[TILE_DIMS];
    uint64_t across[TILE_DIMS]; /* tiles in each dimension */
    uint64_t layer_bytes;
    uint64_t tile_bytes; /* of a tile that no edge cuts short */
    uint64_t chunks;
} grid_t;

grid_t grid_of(const form_t *form, uint64_t bytes);

typedef struct tile {
    uint64_t layer;
    uint64_t start[TILE_DIMS], count[TILE_DIMS];
    uint64_t bytes;
    uint64_t offset; /* the bytes of all the tiles before it */
} tile_t;

tile_t grid_tile(const grid_t *grid, uint64_t chunk);

/* Makes `tile` the one after it, which takes no division. */
void grid_advance(const grid_t *grid, tile_t *tile);

#endif
