/* Reading and borrowing boxes and blocks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/reader.h"

/* What a read comes down to. With no pieces and no holes it is all of a local array, or empty. */
typedef struct extract {
    weir_transfer_t transfer;
    uint64_t bytes; /* as stored */
    weir_piece_t only_piece;
    size_t hole_count;
    const weir_piece_t *holes;
} extract_t;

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

static void select_piece(extract_t *extract, const weir_variable_t *variable, weir_piece_t piece,
                         uint64_t bytes)
{
    extract->only_piece = piece;
    extract->transfer = (weir_transfer_t){.variable = variable,
                                          .start = piece.start,
                                          .count = piece.count,
                                          .piece_count = piece.block && bytes > 0,
                                          .pieces = &extract->only_piece};
    extract->bytes = bytes;
    extract->hole_count = 0;
}

static weir_status_t select_box(weir_reader_t *reader, const char *name, const weir_box_t *box,
                                extract_t *extract)
{
    const weir_variable_t *variable;
    TRY(reader_find_to_read(reader, name, &variable));
    if (box)
        TRY(check_box(variable, box));
    frame_t frame =
        box ? (frame_t){box->start, box->count} : (frame_t){box_origin, variable->shape};
    uint64_t bytes = box && box->ndim > 0
                         ? box_volume(box->ndim, box->count) * weir_type_size(variable->type)
                         : variable->bytes;
    const weir_block_t *first = variable->blocks[0];
    if (variable->kind == WEIR_LOCAL && variable->block_count == 1)
        frame.count = first->count;
    bool is_simple = variable->block_count == 1 && block_covers(first, variable->ndim, frame);
    select_piece(extract, variable,
                 (weir_piece_t){is_simple ? first : NULL, frame.start, frame.count}, bytes);
    if (is_simple || bytes == 0 || variable->kind == WEIR_LOCAL)
        return WEIR_OK;

    const plan_t *plan;
    TRY(reader_plan(reader, variable, frame, &plan));
    extract->transfer.piece_count = plan->pieces.count;
    extract->transfer.pieces = plan->pieces.items;
    extract->hole_count = plan->holes.count;
    extract->holes = plan->holes.items;
    return WEIR_OK;
}

static weir_status_t select_block(weir_reader_t *reader, const char *name, size_t index,
                                  extract_t *extract)
{
    const weir_variable_t *variable;
    const weir_block_t *block;
    TRY(reader_find_to_read(reader, name, &variable));
    TRY(reader_find_block(variable, index, &block));
    select_piece(extract, variable, (weir_piece_t){block, block->start, block->count},
                 block->bytes);
    return WEIR_OK;
}

static weir_status_t fill_holes(weir_reader_t *reader, const extract_t *extract)
{
    const weir_transfer_t *transfer = &extract->transfer;
    const weir_variable_t *variable = transfer->variable;
    fills_t fills;
    TRY(reader_fill_value(reader, variable,
                          (frame_t){extract->holes[0].start, extract->holes[0].count}, &fills));

    size_t size = weir_type_size(variable->type);
    frame_t out = {transfer->start, transfer->count};
    for (size_t i = 0; i < extract->hole_count; i++) {
        runs_t runs;
        frame_t hole = {extract->holes[i].start, extract->holes[i].count};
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

weir_status_t reader_check_text(const weir_variable_t *variable, const char *text, uint64_t bytes)
{
    if (variable->type == WEIR_STRING && text[bytes - 1] != '\0')
        return fail(WEIR_CORRUPT, "the string '%s' has no end", variable->name);
    return WEIR_OK;
}

/* Whether the engine can deliver it as it stands. The rest is left to reader_select(). */
static bool is_plain(const extract_t *extract, weir_type_t type)
{
    const weir_transfer_t *transfer = &extract->transfer;
    return transfer->variable->type == type &&
           (transfer->variable->kind != WEIR_LOCAL || transfer->piece_count > 0);
}

static weir_status_t read_extract(weir_reader_t *reader, extract_t *extract, void *out,
                                  size_t out_bytes)
{
    weir_transfer_t *transfer = &extract->transfer;
    if (extract->bytes == 0)
        return WEIR_OK;
    if (!out || out_bytes < extract->bytes)
        return fail(WEIR_INVALID,
                    "this read of variable '%s' needs a buffer of %" PRIu64 " bytes, not %zu",
                    transfer->variable->name, extract->bytes, out ? out_bytes : 0);
    transfer->out = out;
    if (extract->hole_count > 0)
        TRY(fill_holes(reader, extract));
    if (transfer->piece_count > 0)
        TRY(reader->engine->read(reader->self, transfer));
    return reader_check_text(transfer->variable, out, extract->bytes);
}

static weir_status_t borrow_extract(weir_reader_t *reader, extract_t *extract,
                                    weir_selection_t selection, const void **data)
{
    const weir_transfer_t *transfer = &extract->transfer;
    const weir_variable_t *variable = transfer->variable;
    bool plain = is_plain(extract, selection.type);
    const void *lent = NULL;
    if (!data)
        return fail(WEIR_INVALID, "there is nowhere to put the borrowed pointer");
    if (plain && transfer->piece_count == 1 && extract->hole_count == 0)
        TRY(reader_lend_piece(reader, variable, transfer->pieces, &lent));
    if (lent) {
        TRY(reader_check_text(variable, lent, extract->bytes));
        *data = lent;
        return WEIR_OK;
    }
    uint64_t elements = extract->bytes / weir_type_size(variable->type);
    selection.out_bytes = MIN(elements, LARGEST_VARIABLE / 16) * weir_type_size(selection.type);
    selection.out = scratch_take(&reader->lent, align_up(selection.out_bytes, BLOCK_ALIGNMENT));
    if (!selection.out)
        return fail(WEIR_NO_MEMORY, "cannot allocate %s for variable '%s'",
                    size_text(selection.out_bytes).s, variable->name);
    TRY(plain ? read_extract(reader, extract, selection.out, selection.out_bytes)
              : reader_select(reader, &selection, 1));
    *data = selection.out;
    return WEIR_OK;
}

weir_status_t weir_read(weir_reader_t *reader, const char *name, weir_type_t type,
                        const weir_box_t *box, void *out, size_t out_bytes)
{
    extract_t extract;
    TRY(reader_named(reader, select_box(reader, name, box, &extract)));
    if (is_plain(&extract, type))
        return reader_named(reader, read_extract(reader, &extract, out, out_bytes));
    return weir_read_selections(reader, &WEIR_SELECTION(name, type, out, out_bytes, .box = box), 1);
}

weir_status_t weir_read_block(weir_reader_t *reader, const char *name, weir_type_t type,
                              size_t block, void *out, size_t out_bytes)
{
    extract_t extract;
    TRY(reader_named(reader, select_block(reader, name, block, &extract)));
    if (is_plain(&extract, type))
        return reader_named(reader, read_extract(reader, &extract, out, out_bytes));
    return weir_read_selections(
        reader, &WEIR_SELECTION(name, type, out, out_bytes, .in_block = true, .block = block), 1);
}

weir_status_t weir_borrow(weir_reader_t *reader, const char *name, weir_type_t type,
                          const weir_box_t *box, const void **data)
{
    extract_t extract;
    if (data)
        *data = NULL;
    TRY(reader_named(reader, select_box(reader, name, box, &extract)));
    weir_selection_t selection = WEIR_SELECTION(name, type, NULL, 0, .box = box);
    return reader_named(reader, borrow_extract(reader, &extract, selection, data));
}

weir_status_t weir_borrow_block(weir_reader_t *reader, const char *name, weir_type_t type,
                                size_t block, const void **data)
{
    extract_t extract;
    if (data)
        *data = NULL;
    TRY(reader_named(reader, select_block(reader, name, block, &extract)));
    weir_selection_t selection =
        WEIR_SELECTION(name, type, NULL, 0, .in_block = true, .block = block);
    return reader_named(reader, borrow_extract(reader, &extract, selection, data));
}
