/* Finds the blocks of a variable that touch a box, without looking at the others. */
#ifndef WEIR_ARRAY_LOCATOR_H
#define WEIR_ARRAY_LOCATOR_H

#include "array/box.h"
#include "base/support.h"

typedef ARRAY_OF(const weir_block_t *) block_list_t;

enum { LOCATOR_LEVELS = 16 };

/* All zeros to begin with. It serves one variable, and is built when first needed. */
typedef struct locator {
    size_t *order;    /* positions in the variable's blocks, neighbours together */
    uint64_t *bounds; /* of each node of the tree: its lower corner, and then its upper */
    size_t level_start[LOCATOR_LEVELS + 1]; /* the first node of each level, from the leaves up */
    int levels;
    ARRAY_OF(size_t) hits;
} locator_t;

/* Replaces `found`. The blocks are in the variable's order. */
weir_status_t locator_find(locator_t *locator, const weir_variable_t *variable, frame_t box,
                           block_list_t *found);
void locator_free(locator_t *locator);

/* The position of the block that shows where these, which are in a variable's order, overlap. */
size_t blocks_winner(const weir_block_t *const *blocks, size_t count);

#endif
