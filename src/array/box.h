/* Arithmetic on boxes: `ndim` starts and counts, in C order. */
#ifndef WEIR_ARRAY_BOX_H
#define WEIR_ARRAY_BOX_H

#include <weir/array.h>

#include "base/support.h"

/* All zeros. */
extern const uint64_t box_origin[WEIR_MAX_DIMS];

/* Fails with WEIR_INVALID if the box reaches outside the variable's shape. */
weir_status_t box_check_within(const weir_variable_t *variable, frame_t box);

bool box_is_zero(int ndim, const uint64_t *extents);

/* Whether two boxes have an element in common. */
bool box_touches(int ndim, frame_t a, frame_t b);

/* The product of the counts, which the caller knows not to overflow. */
uint64_t box_volume(int ndim, const uint64_t *count);

/* The runs of one piece of a transfer: from its block, to transfer->out. */
struct weir_transfer;
struct weir_piece;
void runs_of_piece(runs_t *runs, const struct weir_transfer *transfer,
                   const struct weir_piece *piece);

#endif
