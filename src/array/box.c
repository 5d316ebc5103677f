#include "array/box.h"

#include <weir/engine.h>

#include "base/support.h"

const uint64_t box_origin[WEIR_MAX_DIMS];

weir_status_t box_check_within(const weir_variable_t *variable, frame_t box)
{
    int ndim = variable->ndim;
    for (int d = 0; d < ndim; d++)
        if (box.count[d] > variable->shape[d] || box.start[d] > variable->shape[d] - box.count[d])
            return fail(WEIR_INVALID,
                        "variable '%s': start %s and count %s reach outside its shape %s",
                        variable->name, extents_text(ndim, box.start).s,
                        extents_text(ndim, box.count).s, extents_text(ndim, variable->shape).s);
    return WEIR_OK;
}

bool box_is_zero(int ndim, const uint64_t *extents)
{
    uint64_t any = 0;
    for (int d = 0; d < ndim; d++)
        any |= extents[d];
    return any == 0;
}

bool box_touches(int ndim, frame_t a, frame_t b)
{
    for (int d = 0; d < ndim; d++)
        if (MAX(a.start[d], b.start[d]) >= MIN(a.start[d] + a.count[d], b.start[d] + b.count[d]))
            return false;
    return true;
}

uint64_t box_volume(int ndim, const uint64_t *count)
{
    uint64_t volume = 1;
    for (int d = 0; d < ndim; d++)
        volume *= count[d];
    return volume;
}

void runs_of_piece(runs_t *runs, const weir_transfer_t *transfer, const weir_piece_t *piece)
{
    const weir_variable_t *variable = transfer->variable;
    const weir_block_t *block = piece->block;
    runs_start(runs, variable->ndim, variable->ndim ? weir_type_size(variable->type) : block->bytes,
               (frame_t){piece->start, piece->count}, (frame_t){transfer->start, transfer->count},
               (frame_t){block->start, block->count});
}
