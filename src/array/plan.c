/* The box is cut along the faces of blocks until each part is either covered by the best block that
 * touches it or touched by none. Cutting at an arbitrary block makes a grid of B blocks cost B log
 * B in whatever order the ranks hold them, and overlaps and holes need no other code. */
#include "array/plan.h"

#include <stdlib.h>
#include <string.h>

/* A part of the box, and the blocks that touch it: a span of planner_t's `touching`. */
typedef struct part {
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    size_t first, end;
} part_t;

typedef struct planner {
    plan_t *plan;
    int ndim;
    uint32_t fraction; /* of the way through a part's blocks; it advances by the golden ratio */
    ARRAY_OF(part_t) parts; /* a stack, as is `touching` */
    ARRAY_OF(const weir_block_t *) touching;
} planner_t;

bool block_covers(const weir_block_t *block, int ndim, frame_t box)
{
    for (int d = 0; d < ndim; d++)
        if (box.start[d] < block->start[d] ||
            box.start[d] + box.count[d] > block->start[d] + block->count[d])
            return false;
    return true;
}

/* Pushes `part`, with those of `count` blocks that touch it. There is room for them. */
static bool push_part(planner_t *planner, part_t *part, const weir_block_t *const *blocks,
                      size_t count)
{
    part->first = planner->touching.count;
    for (size_t i = 0; i < count; i++)
        if (box_touches(planner->ndim, (frame_t){blocks[i]->start, blocks[i]->count},
                        (frame_t){part->start, part->count}))
            /* NOLINTNEXTLINE(*.NullDereference) */
            planner->touching.items[planner->touching.count++] = blocks[i];
    part->end = planner->touching.count;
    return ARRAY_PUSH(planner->parts, *part);
}

static bool store_extents(planner_t *planner, const part_t *part)
{
    plan_t *plan = planner->plan;
    size_t ndim = (size_t)planner->ndim;
    if (!ARRAY_RESERVE(plan->extents, plan->extents.count + 2 * ndim + 1))
        return false;
    uint64_t *stored = plan->extents.items + plan->extents.count;
    memcpy(stored, part->start, ndim * sizeof *stored);
    memcpy(stored + ndim, part->count, ndim * sizeof *stored);
    plan->extents.count += 2 * ndim;
    return true;
}

/* The outermost face of `block` that lies inside the part, so that rows stay whole. */
static bool find_face(const weir_block_t *block, int ndim, const part_t *part, int *axis,
                      uint64_t *at)
{
    for (*axis = 0; *axis < ndim; ++*axis) {
        *at = block->start[*axis];
        if (*at <= part->start[*axis])
            *at += block->count[*axis];
        if (*at < part->start[*axis] + part->count[*axis])
            return true;
    }
    return false;
}

static bool cut_part(planner_t *planner, const part_t *part, int axis, uint64_t at)
{
    size_t count = part->end - part->first;
    part_t lower = *part;
    part_t upper = *part;
    lower.count[axis] = at - part->start[axis];
    upper.start[axis] = at;
    upper.count[axis] -= lower.count[axis];
    return ARRAY_RESERVE(planner->touching, part->end + 2 * count) &&
           push_part(planner, &upper, planner->touching.items + part->first, count) &&
           push_part(planner, &lower, planner->touching.items + part->first, count);
}

static bool plan_part(planner_t *planner, const part_t *part)
{
    const weir_block_t **blocks = planner->touching.items + part->first;
    size_t count = part->end - part->first;
    size_t best = blocks_winner(blocks, count);

    int axis;
    uint64_t at;
    if (count == 0 || !find_face(blocks[best], planner->ndim, part, &axis, &at))
        return store_extents(planner, part) &&
               ARRAY_PUSH(planner->plan->pieces,
                          (weir_piece_t){.block = count ? blocks[best] : NULL});
    int pivot_axis;
    uint64_t pivot_at;
    planner->fraction += 0x9e3779b9;
    const weir_block_t *pivot = blocks[(uint64_t)count * planner->fraction >> 32];
    if (find_face(pivot, planner->ndim, part, &pivot_axis, &pivot_at))
        return cut_part(planner, part, pivot_axis, pivot_at);
    return cut_part(planner, part, axis, at);
}

/* Points the pieces at their extents, which have stopped moving, and sets the holes apart. */
static bool finish_plan(plan_t *plan, int ndim)
{
    const uint64_t *next = plan->extents.items;
    size_t kept = 0;
    for (size_t i = 0; i < plan->pieces.count; i++) {
        next += 2 * ndim;
        weir_piece_t piece = {plan->pieces.items[i].block, next, next + ndim};
        if (piece.block)
            plan->pieces.items[kept++] = piece;
        else if (!ARRAY_PUSH(plan->holes, piece))
            return false;
    }
    plan->pieces.count = kept;
    plan->box = (frame_t){plan->extents.items, plan->extents.items + ndim};
    return true;
}

weir_status_t plan_make(plan_t *plan, int ndim, const block_list_t *blocks, frame_t box)
{
    planner_t planner = {.plan = plan, .ndim = ndim};
    part_t part;
    memcpy(part.start, box.start, (size_t)ndim * sizeof *part.start);
    memcpy(part.count, box.count, (size_t)ndim * sizeof *part.count);
    plan->box = (frame_t){0};
    plan->pieces.count = plan->holes.count = plan->extents.count = 0;

    bool fine = store_extents(&planner, &part) &&
                ARRAY_RESERVE(planner.touching, blocks->count + 1) &&
                push_part(&planner, &part, blocks->items, blocks->count);
    while (fine && planner.parts.count > 0) {
        part = planner.parts.items[--planner.parts.count];
        planner.touching.count = part.end;
        fine = plan_part(&planner, &part);
    }
    free(planner.parts.items);
    free(planner.touching.items);
    return fine && finish_plan(plan, ndim) ? WEIR_OK : fail_memory();
}

bool plan_is_for(const plan_t *plan, int ndim, frame_t box)
{
    size_t size = (size_t)ndim * sizeof *box.start;
    return plan->box.start && memcmp(plan->box.start, box.start, size) == 0 &&
           memcmp(plan->box.count, box.count, size) == 0;
}

void plan_free(plan_t *plan)
{
    free(plan->pieces.items);
    free(plan->holes.items);
    free(plan->extents.items);
    *plan = (plan_t){0};
}
