#include "cli/slab.h"

#include "cli/support.h"

uint64_t element_count(const weir_box_t *box)
{
    uint64_t count = 1;
    for (int d = 0; d < box->ndim; d++)
        count *= box->count[d];
    return count;
}

slabs_t slabs_of(const weir_box_t *box, weir_type_t type)
{
    slabs_t slabs = {.box = *box, .whole = *box, .element_size = weir_type_size(type)};
    slabs.layers = SLAB_BYTES / slabs.element_size;
    for (slabs.axis = MAX(box->ndim - 1, 0); slabs.axis > 0; slabs.axis--) {
        if (box->count[slabs.axis] > slabs.layers)
            break;
        slabs.layers /= MAX(box->count[slabs.axis], 1);
    }
    for (int d = 0; d < slabs.axis; d++)
        slabs.box.count[d] = 1;
    return slabs;
}

static bool advance(slabs_t *slabs)
{
    weir_box_t *box = &slabs->box;
    for (int d = MIN(slabs->axis, box->ndim - 1); d >= 0; d--) {
        box->start[d] += box->count[d];
        if (box->start[d] - slabs->whole.start[d] < slabs->whole.count[d])
            return true;
        box->start[d] = slabs->whole.start[d];
    }
    return false;
}

bool slabs_next(slabs_t *slabs)
{
    if (slabs->begun ? !advance(slabs) : element_count(&slabs->whole) == 0)
        return false;
    slabs->begun = true;
    int axis = slabs->axis;
    uint64_t done = slabs->box.start[axis] - slabs->whole.start[axis];
    slabs->box.count[axis] = MIN(slabs->layers, slabs->whole.count[axis] - done);
    slabs->bytes = element_count(&slabs->box) * slabs->element_size;
    return true;
}

weir_box_t box_of_variable(const weir_variable_t *variable)
{
    weir_box_t box = {.ndim = variable->ndim};
    for (int d = 0; d < box.ndim; d++)
        box.shape[d] = box.count[d] = variable->shape[d];
    return box;
}

weir_box_t box_of_block(const weir_variable_t *variable, size_t block)
{
    weir_box_t box = box_of_variable(variable);
    for (int d = 0; d < box.ndim; d++) {
        box.start[d] = variable->blocks[block]->start[d];
        box.count[d] = variable->blocks[block]->count[d];
    }
    return box;
}

bool block_is_large(const weir_variable_t *variable, size_t block)
{
    return variable->kind == WEIR_GLOBAL && variable->blocks[block]->bytes > SLAB_BYTES;
}

uint64_t written_bytes(const weir_variable_t *variable)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < variable->block_count; i++)
        bytes += variable->blocks[i]->bytes;
    return bytes;
}

uint64_t step_bytes(const weir_step_t *step)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < step->variable_count; i++)
        bytes += written_bytes(step->variables[i]);
    return bytes;
}
