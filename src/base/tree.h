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

/* What a rank has heard from those just below it, in their order. All zeros to begin
 * with; it may be used again. */
typedef struct branches {
    weir_buffer_t *parts;
    size_t count;
} branches_t;

/* For merging on the way up: each rank hears its branches and then, unless it is rank 0, tells its
 * parent, even after a failure. */
weir_status_t group_hear_branches(const group_t *group, branches_t *branches);
weir_status_t group_tell_parent(const group_t *group, weir_bytes_t bytes);
void branches_free(branches_t *branches);

#endif
