/* weir_read_selections(): checks each selection, and walks its range of steps. */
#include "array/selection.h"

#include <inttypes.h>
#include <string.h>

/* One selection, as it applies to one step. */
typedef struct chosen {
    const weir_selection_t *selection;
    const weir_variable_t *variable;
    const weir_block_t *block; /* NULL: the whole variable's coordinates */
    bool end_to_end;           /* all the blocks of a local array, or a string */
    lattice_t lattice;         /* for points and `end_to_end`, only count[0] */
    int ndim;                  /* of the buffer */
    strided_t to;
    uint64_t offset, bytes; /* of the first element in the buffer, and of all that it needs */
} chosen_t;

static weir_status_t choose_block(chosen_t *chosen)
{
    const weir_selection_t *selection = chosen->selection;
    const weir_variable_t *variable = chosen->variable;
    if (selection->in_block)
        return reader_find_block(variable, selection->block, &chosen->block);
    if (selection->block != 0)
        return fail(WEIR_INVALID, "a selection with a block needs in_block too");
    if (variable->kind == WEIR_SCALAR)
        chosen->block = variable->blocks[blocks_winner(variable->blocks, variable->block_count)];
    if (variable->kind != WEIR_LOCAL)
        return WEIR_OK;
    chosen->end_to_end = true;
    if (selection->box || selection->stride || selection->points || selection->memory)
        return fail(WEIR_INVALID, "variable '%s' is rank-local; select within one of its blocks",
                    variable->name);
    return WEIR_OK;
}

static weir_status_t choose_lattice(chosen_t *chosen)
{
    const weir_variable_t *variable = chosen->variable;
    const weir_box_t *box = chosen->selection->box;
    const uint64_t *shape = chosen->block ? chosen->block->count : variable->shape;
    lattice_t *lattice = &chosen->lattice;
    int ndim = chosen->ndim = variable->ndim;
    if (box && box->ndim != ndim)
        return fail(WEIR_INVALID, "variable '%s' has %d dimensions, but the box has %d",
                    variable->name, ndim, box->ndim);
    for (int d = 0; d < ndim; d++) {
        uint64_t stride = chosen->selection->stride ? chosen->selection->stride[d] : 1;
        uint64_t start = box ? box->start[d] : 0;
        if (stride == 0)
            return fail(WEIR_INVALID, "variable '%s': a stride is 1 or more", variable->name);
        uint64_t most = start < shape[d] ? (shape[d] - start - 1) / stride + 1 : 0;
        lattice->count[d] = box ? box->count[d] : most;
        if (start > shape[d] || lattice->count[d] > most)
            return fail(WEIR_INVALID,
                        "variable '%s': in dimension %d, %" PRIu64 " elements from %" PRIu64
                        " with stride %" PRIu64 " reach outside the shape %s",
                        variable->name, d, lattice->count[d], start, stride,
                        extents_text(ndim, shape).s);
        lattice->start[d] = start + (chosen->block ? chosen->block->start[d] : 0);
        lattice->stride[d] = stride;
    }
    return WEIR_OK;
}

static weir_status_t choose_elements(chosen_t *chosen)
{
    const weir_selection_t *selection = chosen->selection;
    const weir_variable_t *variable = chosen->variable;
    chosen->ndim = 1;
    if (selection->points && (selection->box || selection->stride))
        return fail(WEIR_INVALID, "a selection has points, or else a box and a stride");
    if (!selection->points && selection->point_count > 0)
        return fail(WEIR_INVALID, "the selection's points are NULL");
    if (variable->type == WEIR_STRING && (selection->points || selection->memory))
        return fail(WEIR_INVALID, "variable '%s' is a string, and is read whole", variable->name);
    if (variable->type == WEIR_STRING)
        chosen->lattice.count[0] = chosen->block->bytes;
    else if (selection->points)
        chosen->lattice.count[0] = selection->point_count;
    else if (chosen->end_to_end)
        chosen->lattice.count[0] = variable->bytes / weir_type_size(variable->type);
    else
        return choose_lattice(chosen);
    return WEIR_OK;
}

static weir_status_t choose(weir_reader_t *reader, const weir_selection_t *selection,
                            chosen_t *chosen)
{
    *chosen = (chosen_t){.selection = selection};
    TRY(reader_find_to_read(reader, selection->name, &chosen->variable));
    if (!convert_is_possible(chosen->variable->type, selection->type))
        return fail(WEIR_INVALID, "variable '%s' is %s, and cannot be read as %s",
                    chosen->variable->name, weir_type_name(chosen->variable->type),
                    weir_type_name(selection->type));
    TRY(choose_block(chosen));
    TRY(choose_elements(chosen));
    TRY(variable_named(chosen->variable,
                       strided_describe(&chosen->to, selection->memory, selection->type,
                                        chosen->ndim, chosen->lattice.count, &chosen->offset,
                                        &chosen->bytes)));
    if (box_volume(chosen->ndim, chosen->lattice.count) == 0)
        chosen->bytes = 0;
    return WEIR_OK;
}

static weir_status_t check_room(const chosen_t *chosen, uint64_t steps)
{
    const weir_selection_t *selection = chosen->selection;
    size_t room = selection->out ? selection->out_bytes : 0;
    if (chosen->bytes <= room / steps)
        return WEIR_OK;
    return fail(WEIR_INVALID, "this read of variable '%s' needs a buffer of %.0f bytes, not %zu",
                selection->name, (double)chosen->bytes * (double)steps, room);
}

static weir_status_t read_end_to_end(weir_reader_t *reader, const weir_variable_t *variable,
                                     weir_type_t type, char *out)
{
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[i];
        lattice_t lattice = {0};
        for (int d = 0; d < variable->ndim; d++) {
            lattice.stride[d] = 1;
            lattice.count[d] = block->count[d];
        }
        strided_t to = strided_packed(out, type, variable->ndim, block->count);
        if (block->bytes > 0)
            TRY(lattice_read(reader, variable, block, &lattice, &to));
        out += box_volume(variable->ndim, block->count) * weir_type_size(type);
    }
    return WEIR_OK;
}

/* Into the buffer's `position`th step. */
static weir_status_t read_chosen(weir_reader_t *reader, chosen_t *chosen, uint64_t position)
{
    const weir_selection_t *selection = chosen->selection;
    const weir_variable_t *variable = chosen->variable;
    const weir_block_t *block = chosen->block;
    if (chosen->bytes == 0)
        return WEIR_OK;
    char *out = chosen->to.data =
        (char *)selection->out + position * chosen->bytes + chosen->offset;
    if (variable->type == WEIR_STRING) {
        TRY(reader_read_piece(reader, variable, &(weir_piece_t){block, box_origin, box_origin},
                              out));
        return reader_check_text(variable, out, block->bytes);
    }
    if (selection->points)
        return points_read(reader, variable, block, selection->points, selection->point_count,
                           (row_t){out, chosen->to.strides[0], selection->type});
    if (chosen->end_to_end)
        return read_end_to_end(reader, variable, selection->type, out);
    return lattice_read(reader, variable, block, &chosen->lattice, &chosen->to);
}

static weir_status_t read_step(weir_reader_t *history, const weir_selection_t *selection,
                               uint64_t position, lattice_t *first)
{
    chosen_t chosen;
    TRY(reader_seek(history, selection->first_step + position));
    TRY(choose(history, selection, &chosen));
    if (position == 0)
        *first = chosen.lattice;
    if (memcmp(first->count, chosen.lattice.count, sizeof first->count) != 0)
        return fail(WEIR_INVALID,
                    "variable '%s' changes its shape in step %" PRIu64 "; give a box, or read "
                    "step by step",
                    selection->name, selection->first_step + position);
    TRY(check_room(&chosen, selection->step_count));
    return batch_finish(history, read_chosen(history, &chosen, position));
}

static weir_status_t read_selection(weir_reader_t *reader, const weir_selection_t *selection)
{
    if (selection->step_count > 0) {
        weir_reader_t *history;
        lattice_t first;
        TRY(reader_history(reader, &history));
        for (uint64_t position = 0; position < selection->step_count; position++)
            TRY(read_step(history, selection, position, &first));
        return WEIR_OK;
    }
    if (selection->first_step != 0)
        return fail(WEIR_INVALID, "a selection with a first step needs a step count too");
    chosen_t chosen;
    TRY(choose(reader, selection, &chosen));
    TRY(check_room(&chosen, 1));
    return read_chosen(reader, &chosen, 0);
}

weir_status_t reader_select(weir_reader_t *reader, const weir_selection_t *selections, size_t count)
{
    size_t size = count > 0 && selections ? selections->size : 0;
    if (count > 0 && size < sizeof *selections)
        return fail(WEIR_INVALID, "the selections have no valid size; use WEIR_SELECTION()");
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = read_selection(reader, (const void *)((const char *)selections + i * size));
    return batch_finish(reader, status);
}

weir_status_t weir_read_selections(weir_reader_t *reader, const weir_selection_t *selections,
                                   size_t count)
{
    if (!reader)
        return fail(WEIR_INVALID, "the reader is NULL");
    return reader_named(reader, reader_select(reader, selections, count));
}
