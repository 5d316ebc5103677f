/* Which block each element of a box comes from. */
#ifndef WEIR_ARRAY_PLAN_H
#define WEIR_ARRAY_PLAN_H

#include <weir/engine.h>

#include "array/locator.h"

/* Boxes that do not overlap and together make up the planned box. All zeros is an empty one. */
typedef struct plan {
    frame_t box; /* NULL until a plan has been made */
    ARRAY_OF(weir_piece_t) pieces;
    ARRAY_OF(weir_piece_t) holes; /* that nobody wrote; they have no block */
    ARRAY_OF(uint64_t) extents;   /* what the above point into */
} plan_t;

/* Plans a box, which is not empty, from the blocks that touch it, which are in their variable's
 * order. Where blocks overlap, the lowest rank wins, and then the last block written. */
weir_status_t plan_make(plan_t *plan, int ndim, const block_list_t *blocks, frame_t box);

bool plan_is_for(const plan_t *plan, int ndim, frame_t box);
bool block_covers(const weir_block_t *block, int ndim, frame_t box);
void plan_free(plan_t *plan);

#endif
