/* The parts of weir_read_selections(). Each adds to the reader's batch. */
#ifndef WEIR_ARRAY_SELECTION_H
#define WEIR_ARRAY_SELECTION_H

#include "array/reader.h"

/* `count` elements that lie `stride` apart from `start`, in the variable's coordinates. */
typedef struct lattice {
    uint64_t start[WEIR_MAX_DIMS], stride[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
} lattice_t;

/* Reads a lattice that is within bounds and not empty: from `block` or, if that is NULL, from
 * whichever blocks show. */
weir_status_t lattice_read(weir_reader_t *reader, const weir_variable_t *variable,
                           const weir_block_t *block, const lattice_t *lattice,
                           const strided_t *to);

/* Reads points, whose coordinates are within `block` unless that is NULL. */
weir_status_t points_read(weir_reader_t *reader, const weir_variable_t *variable,
                          const weir_block_t *block, const uint64_t *points, size_t count,
                          row_t to);

#endif
