/* Reading and borrowing boxes and blocks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/reader.h"

/* What a read comes down to. With no pieces and no holes it is all of a local array, or empty. */
typedef struct selection {
    weir_transfer_t transfer;
    uint64_t bytes;
    weir_piece_t only_piece;
    size_t hole_count;
    const weir_piece_t *holes;
} selection_t;

void reader_forget_plans(weir_reader_t *reader)
{
    for (size_t i = 0; i < reader->plans.count; i++) {
        for (size_t p = 0; reader->plans.items[i] && p < PLANS_PER_VARIABLE; p++)
            plan_free(&reader->plans.items[i]->plans[p]);
        free(reader->plans.items[i]);
    }
    reader->plans.count = 0;
}

static plan_cache_t *plan_cache_of(weir_reader_t *reader, const weir_variable_t *variable)
{
    size_t position = ((const variable_t *)variable)->position;
    if (reader->planned_layout != reader->view.layout_version)
        reader_forget_plans(reader);
    reader->planned_layout = reader->view.layout_version;
    while (reader->plans.count <= position)
        if (!ARRAY_PUSH(reader->plans, NULL))
            return NULL;
    if (!reader->plans.items[position])
        reader->plans.items[position] = calloc(1, sizeof(plan_cache_t));
    return reader->plans.items[position];
}

weir_status_t reader_plan(weir_reader_t *reader, const weir_variable_t *variable, frame_t box,
                          const plan_t **plan)
{
    plan_cache_t *cache = plan_cache_of(reader, variable);
    if (!cache)
        return fail_memory();
    for (*plan = cache->plans; *plan < cache->plans + PLANS_PER_VARIABLE; ++*plan)
        if (plan_is_for(*plan, variable->ndim, box))
            return WEIR_OK;
    plan_t *replaced = &cache->plans[cache->oldest++ % PLANS_PER_VARIABLE];
    *plan = replaced;
    return plan_make(replaced, variable, box);
}

static weir_status_t find_typed(weir_reader_t *reader, const char *name, weir_type_t type,
                                const weir_variable_t **variable)
{
    TRY(reader_find(reader, name, variable));
    if ((*variable)->type != type)
        return fail(WEIR_INVALID, "variable '%s' is %s, and cannot be read as %s", name,
                    weir_type_name((*variable)->type), weir_type_name(type));
    return WEIR_OK;
}

static weir_status_t check_box(const weir_variable_t *variable, const weir_box_t *box)
{
    int ndim = variable->ndim;
    if (variable->kind == WEIR_LOCAL)
        return fail(WEIR_INVALID,
                    "variable '%s' is rank-local, so it has no boxes; use a NULL box "
                    "or weir_read_block()",
                    variable->name);
    if (box->ndim != ndim)
        return fail(WEIR_INVALID, "variable '%s' has %d dimensions, but the box has %d",
                    variable->name, ndim, box->ndim);
    return box_check_within(variable, (frame_t){box->start, box->count});
}

static void select_piece(selection_t *selection, const weir_variable_t *variable,
                         weir_piece_t piece, uint64_t bytes)
{
    selection->only_piece = piece;
    selection->transfer = (weir_transfer_t){.variable = variable,
                                            .start = piece.start,
                                            .count = piece.count,
                                            .piece_count = piece.block && bytes > 0,
                                            .pieces = &selection->only_piece};
    selection->bytes = bytes;
    selection->hole_count = 0;
}

static weir_status_t select_box(weir_reader_t *reader, const char *name, weir_type_t type,
                                const weir_box_t *box, selection_t *selection)
{
    const weir_variable_t *variable;
    TRY(find_typed(reader, name, type, &variable));
    if (box)
        TRY(check_box(variable, box));
    frame_t frame =
        box ? (frame_t){box->start, box->count} : (frame_t){box_origin, variable->shape};
    uint64_t bytes = box && box->ndim > 0 ? box_volume(box->ndim, box->count) * weir_type_size(type)
                                          : variable->bytes;
    const weir_block_t *first = variable->blocks[0];
    if (variable->kind == WEIR_LOCAL && variable->block_count == 1)
        frame.count = first->count;
    bool is_simple = variable->block_count == 1 && block_covers(first, variable->ndim, frame);
    select_piece(selection, variable,
                 (weir_piece_t){is_simple ? first : NULL, frame.start, frame.count}, bytes);
    if (is_simple || bytes == 0 || variable->kind == WEIR_LOCAL)
        return WEIR_OK;

    const plan_t *plan;
    TRY(reader_plan(reader, variable, frame, &plan));
    selection->transfer.piece_count = plan->pieces.count;
    selection->transfer.pieces = plan->pieces.items;
    selection->hole_count = plan->holes.count;
    selection->holes = plan->holes.items;
    return WEIR_OK;
}

static weir_status_t select_block(weir_reader_t *reader, const char *name, weir_type_t type,
                                  size_t index, selection_t *selection)
{
    const weir_variable_t *variable;
    const weir_block_t *block;
    TRY(find_typed(reader, name, type, &variable));
    TRY(reader_find_block(variable, index, &block));
    select_piece(selection, variable, (weir_piece_t){block, block->start, block->count},
                 block->bytes);
    return WEIR_OK;
}

static weir_status_t fill_holes(weir_reader_t *reader, const selection_t *selection)
{
    const weir_transfer_t *transfer = &selection->transfer;
    const weir_variable_t *variable = transfer->variable;
    fills_t fills = note_fills(notes_find(&reader->view.notes, variable->name), variable->type);
    if (fills.count == 0)
        return fail(WEIR_NOT_FOUND,
                    "nobody wrote start %s, count %s of variable '%s' in step %" PRIu64
                    "; read within its blocks, or declare a _FillValue",
                    extents_text(variable->ndim, selection->holes[0].start).s,
                    extents_text(variable->ndim, selection->holes[0].count).s, variable->name,
                    reader->view.step.index);

    size_t size = weir_type_size(variable->type);
    frame_t out = {transfer->start, transfer->count};
    for (size_t i = 0; i < selection->hole_count; i++) {
        runs_t runs;
        frame_t hole = {selection->holes[i].start, selection->holes[i].count};
        for (runs_start(&runs, variable->ndim, size, hole, out, out); runs.left;
             runs_advance(&runs)) {
            char *run = (char *)transfer->out + runs.to;
            memcpy(run, fills.values[0], size);
            for (uint64_t done = size; done < runs.length; done *= 2)
                memcpy(run + done, run, MIN(done, runs.length - done));
        }
    }
    return WEIR_OK;
}

weir_status_t reader_read_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, void *out)
{
    return reader->engine->read(
        reader->self, &(weir_transfer_t){variable, piece->start, piece->count, out, 1, piece});
}

weir_status_t reader_lend_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, const void **data)
{
    runs_t runs;
    *data = NULL;
    if (!reader->engine->lend)
        return WEIR_OK;
    runs_of_piece(&runs, &(weir_transfer_t){variable, piece->start, piece->count, NULL, 1, piece},
                  piece);
    if (runs.left == 1)
        TRY(reader->engine->lend(reader->self, variable, piece->block, data));
    if (*data)
        *data = (const char *)*data + runs.from;
    return WEIR_OK;
}

static weir_status_t read_end_to_end(weir_reader_t *reader, const weir_variable_t *variable,
                                     char *out)
{
    for (size_t i = 0; i < variable->block_count; out += variable->blocks[i++]->bytes) {
        const weir_block_t *block = variable->blocks[i];
        if (block->bytes > 0)
            TRY(reader_read_piece(reader, variable,
                                  &(weir_piece_t){block, block->start, block->count}, out));
    }
    return WEIR_OK;
}

static weir_status_t check_text(const selection_t *selection, const char *text)
{
    const weir_variable_t *variable = selection->transfer.variable;
    if (variable->type == WEIR_STRING && text[selection->bytes - 1] != '\0')
        return fail(WEIR_CORRUPT, "the string '%s' has no end", variable->name);
    return WEIR_OK;
}

static weir_status_t read_selection(weir_reader_t *reader, selection_t *selection, void *out,
                                    size_t out_bytes)
{
    weir_transfer_t *transfer = &selection->transfer;
    if (selection->bytes == 0)
        return WEIR_OK;
    if (!out || out_bytes < selection->bytes)
        return fail(WEIR_INVALID,
                    "this read of variable '%s' needs a buffer of %" PRIu64 " bytes, not %zu",
                    transfer->variable->name, selection->bytes, out ? out_bytes : 0);
    transfer->out = out;
    if (selection->hole_count > 0)
        TRY(fill_holes(reader, selection));
    else if (transfer->piece_count == 0)
        return read_end_to_end(reader, transfer->variable, out);
    if (transfer->piece_count > 0)
        TRY(reader->engine->read(reader->self, transfer));
    return check_text(selection, out);
}

static weir_status_t borrow_selection(weir_reader_t *reader, selection_t *selection,
                                      const void **data)
{
    const weir_transfer_t *transfer = &selection->transfer;
    const void *lent = NULL;
    if (!data)
        return fail(WEIR_INVALID, "there is nowhere to put the borrowed pointer");
    if (transfer->piece_count == 1 && selection->hole_count == 0)
        TRY(reader_lend_piece(reader, transfer->variable, transfer->pieces, &lent));
    if (lent) {
        TRY(check_text(selection, lent));
        *data = lent;
        return WEIR_OK;
    }
    void *copy = scratch_take(&reader->lent, align_up(selection->bytes, BLOCK_ALIGNMENT));
    if (!copy)
        return fail(WEIR_NO_MEMORY, "cannot allocate %s for variable '%s'",
                    size_text(selection->bytes).s, transfer->variable->name);
    TRY(read_selection(reader, selection, copy, selection->bytes));
    *data = copy;
    return WEIR_OK;
}

weir_status_t weir_read(weir_reader_t *reader, const char *name, weir_type_t type,
                        const weir_box_t *box, void *out, size_t out_bytes)
{
    selection_t selection;
    TRY(reader_named(reader, select_box(reader, name, type, box, &selection)));
    return reader_named(reader, read_selection(reader, &selection, out, out_bytes));
}

weir_status_t weir_read_block(weir_reader_t *reader, const char *name, weir_type_t type,
                              size_t block, void *out, size_t out_bytes)
{
    selection_t selection;
    TRY(reader_named(reader, select_block(reader, name, type, block, &selection)));
    return reader_named(reader, read_selection(reader, &selection, out, out_bytes));
}

weir_status_t weir_borrow(weir_reader_t *reader, const char *name, weir_type_t type,
                          const weir_box_t *box, const void **data)
{
    selection_t selection;
    if (data)
        *data = NULL;
    TRY(reader_named(reader, select_box(reader, name, type, box, &selection)));
    return reader_named(reader, borrow_selection(reader, &selection, data));
}

weir_status_t weir_borrow_block(weir_reader_t *reader, const char *name, weir_type_t type,
                                size_t block, const void **data)
{
    selection_t selection;
    if (data)
        *data = NULL;
    TRY(reader_named(reader, select_block(reader, name, type, block, &selection)));
    return reader_named(reader, borrow_selection(reader, &selection, data));
}
