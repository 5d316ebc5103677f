#include "array/join.h"

#include <string.h>

weir_status_t join_check(const char *name, const weir_box_t *box)
{
    for (int d = 0; d < box->ndim; d++)
        if (box->start[d] != 0 || (d > 0 && box->count[d] != box->shape[d]))
            return fail(WEIR_INVALID,
                        "variable '%s' is joined, so a block has no start, and is whole in every "
                        "dimension but the first",
                        name);
    return WEIR_OK;
}

weir_status_t join_variable(layout_t *layout, const variable_t *variable)
{
    int ndim = variable->shown.ndim;
    uint64_t shape[WEIR_MAX_DIMS], start[WEIR_MAX_DIMS] = {0};
    memcpy(shape, variable->first->shown.count, (size_t)ndim * sizeof *shape);
    shape[0] = 0;
    for (const block_t *block = variable->first; block; block = block->next) {
        const uint64_t *count = block->shown.count;
        if (memcmp(shape + 1, count + 1, (size_t)(ndim - 1) * sizeof *shape) != 0)
            return fail(WEIR_INVALID, "variable '%s' cannot join blocks of %s and %s",
                        variable->shown.name, extents_text(ndim, variable->first->shown.count).s,
                        extents_text(ndim, count).s);
        shape[0] = MIN(shape[0] + count[0], LARGEST_VARIABLE + 1);
    }
    for (const block_t *block = variable->first; block; block = block->next) {
        entry_t entry = entry_of_block(block);
        entry.joined = false;
        entry.variable.shape = shape;
        entry.block.start = start;
        TRY(entry_check(&entry));
        TRY(layout_add(layout, &entry));
        start[0] += block->shown.count[0];
    }
    return WEIR_OK;
}
