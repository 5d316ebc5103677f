/* Dealing a variable out among the ranks. A global array is read by its coordinates, so where its
 * blocks overlap every part has the values that won. */
#include <string.h>

#include "cli/interrupt.h"
#include "cli/pipeline/pipeline.h"
#include "cli/slab.h"
#include "cli/team.h"
#include "cli/text.h"

bool is_cell_bounds(weir_reader_t *reader, const weir_variable_t *variable)
{
    const weir_attribute_t *bounds;
    return variable->ndim == 2 && variable->dimensions &&
           weir_find_attribute(reader, variable->dimensions[0], "bounds", &bounds) == WEIR_OK &&
           bounds->type == WEIR_STRING && bounds->count == 1 &&
           strcmp(*(const char *const *)bounds->data, variable->name) == 0;
}

/* A dimension gets the slice of its name, or else, if `fits`, that of its position. */
static slice_t slice_for(const pipeline_t *pipeline, const weir_variable_t *variable, bool fits,
                         int d)
{
    for (int i = 0; pipeline->sliced_names && variable->dimensions && i < pipeline->select_ndim;
         i++) {
        int slice = (d + i) % pipeline->select_ndim; /* its own first, as a name may recur */
        if (strcmp(pipeline->sliced_names[slice], variable->dimensions[d]) == 0)
            return pipeline->slices[slice];
    }
    return fits ? pipeline->slices[d] : (slice_t){0, UINT64_MAX, 1};
}

/* How many of the indices 0, stride, 2 stride... lie below `end`. */
static uint64_t taken_below(uint64_t end, uint64_t stride)
{
    return end / stride + (end % stride != 0);
}

cut_t cut_of(const pipeline_t *pipeline, const copier_t *copier, const weir_variable_t *variable)
{
    cut_t cut = {.box.ndim = variable->ndim};
    bool fits =
        variable->ndim == pipeline->select_ndim && !is_cell_bounds(copier->reader, variable);
    for (int d = 0; d < variable->ndim; d++) {
        slice_t slice = slice_for(pipeline, variable, fits, d);
        uint64_t end = MIN(slice.end, variable->shape[d]);
        cut.start[d] = MIN(slice.first, end);
        cut.stride[d] = slice.stride;
        cut.box.shape[d] = cut.box.count[d] = taken_below(end - cut.start[d], slice.stride);
    }
    return cut;
}

typedef struct walk {
    copier_t *copier;
    const weir_variable_t *variable;
    cut_t cut;
    part_fn *visit;
    void *context;
} walk_t;

static weir_status_t deliver(const walk_t *walk, const weir_box_t *box, uint64_t bytes)
{
    const weir_variable_t *variable = walk->variable;
    walk->copier->bytes += bytes;
    progress_bytes(bytes * (uint64_t)team.ranks);
    TRY(interrupt_check());
    return walk->visit(walk->context, &(weir_part_t){variable->name, variable->type, *box,
                                                     bytes / weir_type_size(variable->type),
                                                     walk->copier->buffer.data});
}

static weir_status_t visit_box(const walk_t *walk, const weir_box_t *box)
{
    const weir_variable_t *variable = walk->variable;
    weir_buffer_t *buffer = &walk->copier->buffer;
    weir_box_t source = *box;
    for (int d = 0; d < box->ndim; d++)
        source.start[d] = walk->cut.start[d] + box->start[d] * walk->cut.stride[d];
    uint64_t bytes = element_count(box) * weir_type_size(variable->type);
    TRY(room_for(buffer, bytes));
    weir_selection_t selection = WEIR_SELECTION(variable->name, variable->type, buffer->data, bytes,
                                                .box = &source, .stride = walk->cut.stride);
    TRY(weir_read_selections(walk->copier->reader, &selection, 1));
    return deliver(walk, box, bytes);
}

static weir_status_t visit_block(const walk_t *walk, size_t block)
{
    const weir_variable_t *variable = walk->variable;
    weir_buffer_t *buffer = &walk->copier->buffer;
    uint64_t bytes = variable->blocks[block]->bytes;
    weir_box_t box = box_of_block(variable, block);
    TRY(room_for(buffer, bytes));
    TRY(weir_read_block(walk->copier->reader, variable->name, variable->type, block, buffer->data,
                        bytes));
    return deliver(walk, &box, bytes);
}

/* What is selected of a block, in the result's coordinates. */
static weir_box_t selected_of(const walk_t *walk, size_t index)
{
    const weir_block_t *block = walk->variable->blocks[index];
    const cut_t *cut = &walk->cut;
    weir_box_t box = cut->box;
    for (int d = 0; d < box.ndim; d++) {
        uint64_t from = MAX(block->start[d], cut->start[d]) - cut->start[d];
        uint64_t to = MAX(block->start[d] + block->count[d], cut->start[d]) - cut->start[d];
        box.start[d] = MIN(taken_below(from, cut->stride[d]), box.shape[d]);
        box.count[d] = MIN(taken_below(to, cut->stride[d]), box.shape[d]) - box.start[d];
    }
    return box;
}

static bool is_mine(uint64_t index, uint64_t total)
{
    return index >= team_share(total, team.rank) && index < team_share(total, team.rank + 1);
}

/* With fewer blocks than ranks, each block is shared out along its first dimension that is long
 * enough. */
static weir_status_t walk_blocks(const walk_t *walk)
{
    const weir_variable_t *variable = walk->variable;
    uint64_t total = 0, index = 0;
    for (size_t i = 0; i < variable->block_count; i++) {
        weir_box_t box = selected_of(walk, i);
        total += element_count(&box) > 0;
    }
    for (size_t i = 0; i < variable->block_count; i++) {
        weir_box_t box = selected_of(walk, i);
        if (element_count(&box) == 0)
            continue;
        int d = 0;
        while (d < box.ndim && box.count[d] < (uint64_t)team.ranks)
            d++;
        if (total < (uint64_t)team.ranks && d < box.ndim) {
            box.start[d] += team_share(box.count[d], team.rank);
            box.count[d] =
                team_share(box.count[d], team.rank + 1) - team_share(box.count[d], team.rank);
        } else if (!is_mine(index, total)) {
            box.count[0] = 0;
        }
        index++;
        for (slabs_t slab = slabs_of(&box, variable->type); slabs_next(&slab);)
            TRY(visit_box(walk, &slab.box));
    }
    return WEIR_OK;
}

static weir_status_t walk_grid(const walk_t *walk, const uint64_t *block_shape)
{
    weir_box_t box = walk->cut.box;
    uint64_t total = 1;
    for (int d = 0; d < box.ndim; d++)
        total *= taken_below(box.shape[d], block_shape[d]);
    for (uint64_t i = team_share(total, team.rank); i < team_share(total, team.rank + 1); i++) {
        uint64_t rest = i;
        for (int d = box.ndim - 1; d >= 0; d--) {
            uint64_t across = MAX(taken_below(box.shape[d], block_shape[d]), 1);
            box.start[d] = rest % across * block_shape[d];
            box.count[d] = MIN(block_shape[d], box.shape[d] - box.start[d]);
            rest /= across;
        }
        TRY(visit_box(walk, &box));
    }
    return WEIR_OK;
}

weir_status_t each_part(const pipeline_t *pipeline, copier_t *copier,
                        const weir_variable_t *variable, part_fn *visit, void *context)
{
    walk_t walk = {copier, variable, cut_of(pipeline, copier, variable), visit, context};
    if (variable->kind == WEIR_GLOBAL)
        return variable->ndim == pipeline->blocks_ndim ? walk_grid(&walk, pipeline->block_shape)
                                                       : walk_blocks(&walk);
    if (variable->kind == WEIR_LOCAL) {
        for (size_t i = 0; i < variable->block_count; i++)
            if (is_mine(i, variable->block_count))
                TRY(visit_block(&walk, i));
        return WEIR_OK;
    }
    if (team.rank != 0)
        return WEIR_OK;
    TRY(room_for(&copier->buffer, variable->bytes));
    TRY(weir_read(copier->reader, variable->name, variable->type, NULL, copier->buffer.data,
                  variable->bytes));
    return deliver(&walk, &walk.cut.box, variable->bytes);
}

typedef struct writing {
    copier_t *copier;
    bool has_written;
} writing_t;

static weir_status_t write_part(void *context, const weir_part_t *part)
{
    writing_t *writing = context;
    writing->has_written = true;
    return copy_write(writing->copier, part->name, part->type, part->box.ndim ? &part->box : NULL,
                      part->data);
}

weir_status_t parts_copy(const pipeline_t *pipeline, copier_t *copier,
                         const weir_variable_t *variable)
{
    bool is_due;
    writing_t writing = {copier, false};
    TRY(copy_announce(copier, variable, &is_due));
    if (!is_due)
        return WEIR_OK;
    weir_box_t none = cut_of(pipeline, copier, variable).box;
    for (int d = 0; variable->kind == WEIR_GLOBAL && d < none.ndim; d++)
        if (none.shape[d] == 0 && variable->shape[d] > 0)
            return weir_fail(WEIR_INVALID, "--select starts beyond the shape of %s, %s",
                             variable->name, shape_text(variable).s);
    TRY(each_part(pipeline, copier, variable, write_part, &writing));
    if (writing.has_written || team.rank > 0 || variable->kind != WEIR_GLOBAL)
        return WEIR_OK;
    /* An array of which nothing was written there still has its shape. */
    memset(none.count, 0, sizeof none.count);
    return weir_write(copier->writer, variable->name, variable->type, &none, "");
}
