/* The tree of a group's ranks. A rank's subtree is the ranks that follow it, so what is passed up
 * stays in order, and no rank hears from more than FANOUT - 1 others a level. */
#ifndef WEIR_BASE_TREE_H
#define WEIR_BASE_TREE_H

#include "base/group.h"

enum { FANOUT = 16, MOST_CHILDREN = 8 * (FANOUT - 1) };

typedef struct tree_node {
    int parent;
    int end; /* of its subtree */
    int child_count;
    int children[MOST_CHILDREN];
} tree_node_t;

void place_in_tree(int rank, int ranks, tree_node_t *node);

#endif
