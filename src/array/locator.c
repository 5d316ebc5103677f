/* The blocks are sorted along a Z-order curve and grouped under bounding boxes, level upon level.
 */
#include "array/locator.h"

#include <stdlib.h>

enum { FANOUT = 16 };

size_t blocks_winner(const weir_block_t *const *blocks, size_t count)
{
    size_t best = 0;
    while (best + 1 < count && blocks[best + 1]->rank == blocks[0]->rank)
        best++;
    return best;
}

/* The dimension in which two corners differ at the highest bit decides. */
static int compare_corners(const void *first, const void *second, void *context)
{
    const weir_variable_t *variable = context;
    const uint64_t *a = variable->blocks[*(const size_t *)first]->start;
    const uint64_t *b = variable->blocks[*(const size_t *)second]->start;
    int decider = 0;
    for (int d = 1; d < variable->ndim; d++) {
        uint64_t known = a[decider] ^ b[decider], here = a[d] ^ b[d];
        decider = known < here && known < (known ^ here) ? d : decider;
    }
    return (a[decider] > b[decider]) - (a[decider] < b[decider]);
}

static uint64_t *bounds_of(const locator_t *locator, int ndim, int level, size_t node)
{
    return locator->bounds + (locator->level_start[level] + node) * 2 * (size_t)ndim;
}

static size_t level_size(const locator_t *locator, int level)
{
    return locator->level_start[level + 1] - locator->level_start[level];
}

static void bound_level(const locator_t *locator, int ndim, int level)
{
    for (size_t child = 0; child < level_size(locator, level - 1); child++) {
        const uint64_t *inner = bounds_of(locator, ndim, level - 1, child);
        uint64_t *outer = bounds_of(locator, ndim, level, child / FANOUT);
        for (int d = 0; d < 2 * ndim; d++)
            if (child % FANOUT == 0 || (d < ndim ? inner[d] < outer[d] : inner[d] > outer[d]))
                outer[d] = inner[d];
    }
}

static weir_status_t build(locator_t *locator, const weir_variable_t *variable)
{
    int ndim = variable->ndim, levels = 0;
    for (size_t size = variable->block_count;; size = (size + FANOUT - 1) / FANOUT) {
        locator->level_start[levels + 1] = locator->level_start[levels] + size;
        levels++;
        if (size == 1)
            break;
    }
    locator->order = calloc(variable->block_count, sizeof *locator->order);
    locator->bounds = calloc(locator->level_start[levels], 2 * (size_t)ndim * sizeof(uint64_t));
    if (!locator->order || !locator->bounds) {
        locator_free(locator);
        return fail_memory();
    }
    for (size_t i = 0; i < variable->block_count; i++)
        locator->order[i] = i;
    qsort_r(locator->order, variable->block_count, sizeof(size_t), compare_corners,
            (void *)variable);
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[locator->order[i]];
        uint64_t *bounds = bounds_of(locator, ndim, 0, i);
        for (int d = 0; d < ndim; d++) {
            bounds[d] = block->start[d];
            bounds[ndim + d] = block->start[d] + block->count[d];
        }
    }
    for (int level = 1; level < levels; level++)
        bound_level(locator, ndim, level);
    locator->levels = levels;
    return WEIR_OK;
}

static bool search(locator_t *locator, int ndim, frame_t box, int level, size_t node)
{
    const uint64_t *bounds = bounds_of(locator, ndim, level, node);
    for (int d = 0; d < ndim; d++)
        if (MAX(box.start[d], bounds[d]) >= MIN(box.start[d] + box.count[d], bounds[ndim + d]))
            return true;
    if (level == 0)
        return ARRAY_PUSH(locator->hits, locator->order[node]);
    size_t end = MIN((node + 1) * FANOUT, level_size(locator, level - 1));
    for (size_t child = node * FANOUT; child < end; child++)
        if (!search(locator, ndim, box, level - 1, child))
            return false;
    return true;
}

static int compare_positions(const void *first, const void *second)
{
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

weir_status_t locator_find(locator_t *locator, const weir_variable_t *variable, frame_t box,
                           block_list_t *found)
{
    found->count = locator->hits.count = 0;
    if (variable->block_count <= FANOUT || variable->ndim == 0) {
        for (size_t i = 0; i < variable->block_count; i++) {
            const weir_block_t *block = variable->blocks[i];
            if (box_touches(variable->ndim, box, (frame_t){block->start, block->count}) &&
                !ARRAY_PUSH(*found, block))
                return fail_memory();
        }
        return WEIR_OK;
    }
    if (locator->levels == 0)
        TRY(build(locator, variable));
    if (!search(locator, variable->ndim, box, locator->levels - 1, 0) ||
        !ARRAY_RESERVE(*found, locator->hits.count))
        return fail_memory();
    if (locator->hits.count > 1)
        qsort(locator->hits.items, locator->hits.count, sizeof(size_t), compare_positions);
    for (; found->count < locator->hits.count; found->count++)
        found->items[found->count] = variable->blocks[locator->hits.items[found->count]];
    return WEIR_OK;
}

void locator_free(locator_t *locator)
{
    free(locator->order);
    free(locator->bounds);
    free(locator->hits.items);
    *locator = (locator_t){0};
}
