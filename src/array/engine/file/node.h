/* The ranks of a writer that are on one node, and memory that they share. */
#ifndef WEIR_FILE_NODE_H
#define WEIR_FILE_NODE_H

#include "base/support.h"

/* What one rank knows. Nodes, and the ranks within each, are in the order of their lowest ranks. */
typedef struct seat {
    int index, count;   /* among the nodes */
    int position, size; /* within this one */
    int previous, next; /* the ranks at the positions on either side, where there are any */
} seat_t;

/* Collective. */
weir_status_t node_find_seat(const group_t *group, seat_t *seat);

/* As if each rank had a node of its own. */
seat_t node_of_one(const group_t *group);

/* Maps `size` zero bytes that the whole node sees, and that no name leads to. Collective. Fails
 * with WEIR_UNSUPPORTED on every rank if any cannot. The caller unmaps *memory unless it is NULL.
 */
weir_status_t node_share(const group_t *group, const seat_t *seat, size_t size, void **memory);

#endif
