/* Gathering up the tree of ranks. Sizes go up first, so that a rank that has no memory for its
 * subtree can say so before any data moves. */
#include <stdlib.h>
#include <string.h>

#include "base/group.h"
#include "base/memory.h"
#include "base/status.h"
#include "base/tree.h"

enum { ALIGNMENT = 16 };

/* What a rank sends up: its own part, and then the framed parts of the ranks below it. */
typedef struct load {
    uint64_t own, below;
} load_t;

/* A frame is the part's size and then the part, each padded. */
static uint64_t frame_size(uint64_t part)
{
    return ALIGNMENT + align_up(part, ALIGNMENT);
}

static weir_status_t pass_sizes(const group_t *group, const tree_node_t *node, load_t *loads,
                                load_t *mine)
{
    for (int i = 0; i < node->child_count; i++) {
        TRY(group_receive(group, node->children[i], &loads[i], sizeof(load_t)));
        mine->below += frame_size(loads[i].own) + loads[i].below;
    }
    return group->rank == 0 ? WEIR_OK : group_send(group, node->parent, mine, sizeof *mine);
}

static weir_status_t make_room(const group_t *group, gathered_t *gathered, uint64_t below)
{
    if (group->rank == 0 && !gathered->parts &&
        !(gathered->parts = calloc((size_t)group->ranks, sizeof *gathered->parts)))
        return fail_memory();
    weir_buffer_clear(&gathered->storage);
    return below == 0 || weir_buffer_extend(&gathered->storage, below) ? WEIR_OK : fail_memory();
}

static weir_status_t receive_parts(const group_t *group, const tree_node_t *node,
                                   const load_t *loads, unsigned char *next)
{
    for (int i = 0; i < node->child_count; i++) {
        load_t load = loads[i];
        *(uint64_t *)next = load.own;
        TRY(group_receive(group, node->children[i], next + ALIGNMENT, load.own));
        next += frame_size(load.own);
        TRY(group_receive(group, node->children[i], next, load.below));
        next += load.below;
    }
    return WEIR_OK;
}

weir_status_t group_gather(const group_t *group, weir_bytes_t mine, gathered_t *gathered)
{
    tree_node_t node;
    load_t load = {.own = mine.size}, loads[MOST_CHILDREN];
    place_in_tree(group->rank, group->ranks, &node);
    TRY(pass_sizes(group, &node, loads, &load));
    TRY(group_agree(group, make_room(group, gathered, load.below)));
    unsigned char *next = gathered->storage.data;
    TRY(receive_parts(group, &node, loads, next));
    if (group->rank != 0) {
        TRY(group_send(group, node.parent, mine.data, mine.size));
        return group_send(group, node.parent, next, load.below);
    }
    gathered->parts[0] = mine;
    for (int rank = 1; rank < group->ranks; next += frame_size(gathered->parts[rank++].size))
        gathered->parts[rank] = (weir_bytes_t){next + ALIGNMENT, *(const uint64_t *)next};
    return WEIR_OK;
}

void gathered_free(gathered_t *gathered)
{
    free(gathered->parts);
    weir_buffer_free(&gathered->storage);
    *gathered = (gathered_t){0};
}

weir_status_t group_scatter(const group_t *group, const void *all, void *mine, size_t size)
{
    tree_node_t node;
    place_in_tree(group->rank, group->ranks, &node);
    size_t subtree = (size_t)(node.end - group->rank) * size;
    char *received = group->rank == 0 ? NULL : malloc(subtree);
    const char *parts = group->rank == 0 ? all : received;
    weir_status_t status = group_agree(group, parts ? WEIR_OK : fail_memory());
    if (status == WEIR_OK && received)
        status = group_receive(group, node.parent, received, subtree);
    for (int i = 0; i < node.child_count && status == WEIR_OK; i++) {
        int child = node.children[i];
        int end = i + 1 < node.child_count ? node.children[i + 1] : node.end;
        status = group_send(group, child, parts + (size_t)(child - group->rank) * size,
                            (size_t)(end - child) * size);
    }
    if (status == WEIR_OK && parts)
        memcpy(mine, parts, size);
    free(received);
    return status;
}
