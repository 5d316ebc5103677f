/* Copies a box out of a block that is stored in tiles, reading only the tiles that it touches. */
#ifndef WEIR_FILE_TILES_H
#define WEIR_FILE_TILES_H

#include "array/engine/file/input.h"

weir_status_t tiles_copy(input_t *input, const stored_block_t *block,
                         const weir_transfer_t *transfer, const weir_piece_t *piece);

#endif
