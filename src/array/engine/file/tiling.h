/* The `tile` option: which blocks are stored in tiles, and of what shape. */
#ifndef WEIR_FILE_TILING_H
#define WEIR_FILE_TILING_H

#include "array/engine/file/form.h"

typedef struct tiling {
    bool off;
    int ndim; /* of the user's own shape, or 0 */
    uint64_t extents[TILE_DIMS];
} tiling_t;

/* Reads "auto", "off", or a shape such as "16x16x16". */
weir_status_t tiling_parse(const char *option, tiling_t *tiling);

/* Completes a form that has its codec and type, for a block that is not empty. */
weir_status_t tiling_choose(const tiling_t *tiling, int ndim, const uint64_t *count, form_t *form);

#endif
