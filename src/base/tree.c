#include "base/tree.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/status.h"

/* A longer message waits to be told that there is room for it. */
enum { SENT_UNASKED = 4096 };

void place_in_tree(int rank, int ranks, tree_node_t *node)
{
    int64_t span = 1;
    node->child_count = 0;
    for (; span < ranks && rank % (span * FANOUT) == 0; span *= FANOUT)
        for (int64_t i = 1; i < FANOUT && rank + i * span < ranks; i++)
            node->children[node->child_count++] = (int)(rank + i * span);
    node->end = (int)MIN(rank + span, ranks);
    node->parent = (int)(rank - rank % (span * FANOUT));
}

/* `part` is NULL if there was no memory even for that. */
static weir_status_t hear(const group_t *group, int child, weir_buffer_t *part)
{
    uint64_t size;
    TRY(group_receive(group, child, &size, sizeof size));
    if (part)
        weir_buffer_clear(part);
    bool has_room = part && (size == 0 || weir_buffer_extend(part, size));
    if (size > SENT_UNASKED)
        TRY(group_send(group, child, &has_room, sizeof has_room));
    if (has_room)
        return group_receive(group, child, part->data, size);
    char unwanted[SENT_UNASKED];
    if (size <= SENT_UNASKED)
        TRY(group_receive(group, child, unwanted, size));
    return fail_memory();
}

weir_status_t group_hear_branches(const group_t *group, branches_t *branches)
{
    tree_node_t node;
    place_in_tree(group->rank, group->ranks, &node);
    if (node.child_count == 0)
        return WEIR_OK;
    if (!branches->parts &&
        (branches->parts = calloc((size_t)node.child_count, sizeof *branches->parts)))
        branches->count = (size_t)node.child_count;
    failure_t failure = {0};
    for (int i = 0; i < node.child_count; i++)
        failure_keep(&failure,
                     hear(group, node.children[i], branches->parts ? &branches->parts[i] : NULL));
    return failure_raise(&failure);
}

weir_status_t group_tell_parent(const group_t *group, weir_bytes_t bytes)
{
    tree_node_t node;
    place_in_tree(group->rank, group->ranks, &node);
    uint64_t size = bytes.size;
    bool has_room = true;
    TRY(group_send(group, node.parent, &size, sizeof size));
    if (size > SENT_UNASKED)
        TRY(group_receive(group, node.parent, &has_room, sizeof has_room));
    return has_room ? group_send(group, node.parent, bytes.data, size) : WEIR_OK;
}

void branches_free(branches_t *branches)
{
    for (size_t i = 0; i < branches->count; i++)
        weir_buffer_free(&branches->parts[i]);
    free(branches->parts);
    *branches = (branches_t){0};
}
