#include "read/piece.h"

#include "outcome.h"
#include "read/selection.h"

static int choose_block(piece_t *piece, int index)
{
    const weir_variable_t *variable = piece->variable;
    if (index < 0 || (size_t)index >= variable->block_count)
        return fail(err_out_of_bound, "'%s' has %zu blocks in this step, so none is number %d",
                    variable->name, variable->block_count, index);
    piece->selection.in_block = true;
    piece->selection.block = (size_t)index;
    return 0;
}

/* Of the array that the piece's coordinates are in. */
static const uint64_t *extents(const piece_t *piece)
{
    return piece->selection.in_block ? piece->variable->blocks[piece->selection.block]->count
                                     : piece->variable->shape;
}

static int set_box(piece_t *piece, const file_t *file,
                   const ADIOS_SELECTION_BOUNDINGBOX_STRUCT *box)
{
    const weir_variable_t *variable = piece->variable;
    if (box->ndim != variable->ndim)
        return fail(err_out_of_bound, "'%s' has %d dimensions, and the selection %d",
                    variable->name, variable->ndim, box->ndim);
    file_order(file, box->ndim, box->start, piece->box.start);
    file_order(file, box->ndim, box->count, piece->box.count);
    for (int d = 0; d < box->ndim; d++) {
        uint64_t extent = extents(piece)[d], start = piece->box.start[d],
                 count = piece->box.count[d];
        if (count > extent || start > extent - count)
            return fail(err_out_of_bound,
                        "'%s': %" PRIu64 " elements from %" PRIu64
                        " do not fit in a dimension of %" PRIu64,
                        variable->name, count, start, extent);
    }
    return 0;
}

/* The box, or the block, that a selection covers. Where no block is named, a scalar or a local
 * array means its first. */
static int set_region(piece_t *piece, const file_t *file, const ADIOS_SELECTION *selection)
{
    const weir_variable_t *variable = piece->variable;
    bool by_block = selection && selection->type == ADIOS_SELECTION_WRITEBLOCK;
    if (by_block || variable->kind != WEIR_GLOBAL)
        TRY(choose_block(piece, by_block ? selection->u.block.index : 0));
    piece->box = (weir_box_t){.ndim = variable->ndim};
    for (int d = 0; d < variable->ndim; d++)
        piece->box.count[d] = extents(piece)[d];
    if (selection && selection->type == ADIOS_SELECTION_BOUNDINGBOX && variable->ndim)
        return set_box(piece, file, &selection->u.bb);
    return 0;
}

static int set_points(piece_t *piece, const file_t *file, const ADIOS_SELECTION_POINTS_STRUCT *list)
{
    const weir_box_t *box = &piece->box;
    bool are_offsets = list->ndim == 1 && list->container_selection;
    if (list->ndim != box->ndim && !are_offsets)
        return fail(err_invalid_dimension, "'%s' has %d dimensions, and the points %d",
                    piece->variable->name, box->ndim, list->ndim);
    piece->points = zeroed(list->npoints, (size_t)box->ndim * sizeof(uint64_t));
    for (size_t i = 0; i < list->npoints; i++) {
        uint64_t *at = piece->points + i * (size_t)box->ndim;
        bool is_within =
            !are_offsets || offset_to_point(list->points[i], box->ndim, box->count, at);
        if (!are_offsets)
            file_order(file, box->ndim, list->points + i * (size_t)box->ndim, at);
        for (int d = 0; d < box->ndim; d++) {
            is_within &= at[d] < box->count[d];
            at[d] += box->start[d];
        }
        if (!is_within)
            return fail(err_out_of_bound, "'%s': point %zu lies outside it", piece->variable->name,
                        i);
    }
    piece->selection.points = piece->points;
    piece->selection.point_count = list->npoints;
    piece->selection.out_bytes = list->npoints * weir_type_size(piece->variable->type);
    return 0;
}

static int set_run(piece_t *piece, const ADIOS_SELECTION_WRITEBLOCK_STRUCT *run)
{
    size_t size = weir_type_size(piece->variable->type),
           elements = piece->selection.out_bytes / size;
    if (run->nelements > elements || run->element_offset > elements - run->nelements)
        return fail(err_out_of_bound, "block %d of '%s' has only %zu elements", run->index,
                    piece->variable->name, elements);
    piece->is_run = true;
    piece->first = run->element_offset * size;
    piece->selection.out_bytes = run->nelements * size;
    return 0;
}

int piece_plan(piece_t *piece, const file_t *file, const weir_variable_t *variable,
               const ADIOS_SELECTION *selection)
{
    *piece = (piece_t){variable, WEIR_SELECTION(variable->name, variable->type, NULL, 0),
                       .points = NULL};
    bool by_points = selection && selection->type == ADIOS_SELECTION_POINTS;
    TRY(set_region(piece, file, by_points ? selection->u.points.container_selection : selection));
    if (!variable->ndim) {
        piece->selection.out_bytes = variable->blocks[piece->selection.block]->bytes;
        return 0;
    }
    if (by_points)
        return set_points(piece, file, &selection->u.points);
    piece->selection.box = &piece->box;
    piece->selection.out_bytes = weir_type_size(variable->type);
    for (int d = 0; d < variable->ndim; d++)
        piece->selection.out_bytes *= piece->box.count[d];
    bool by_run = selection && selection->type == ADIOS_SELECTION_WRITEBLOCK &&
                  selection->u.block.is_sub_pg_selection;
    return by_run ? set_run(piece, &selection->u.block) : 0;
}

/* The elements that a block and a box share, and where they are in the whole array. */
static uint64_t intersect(const weir_block_t *block, const weir_box_t *box, weir_box_t *part)
{
    uint64_t elements = 1;
    part->ndim = box->ndim;
    for (int d = 0; elements && d < box->ndim; d++) {
        uint64_t end = MIN(box->start[d] + box->count[d], block->start[d] + block->count[d]);
        part->start[d] = MAX(box->start[d], block->start[d]);
        elements *= part->count[d] = end - MIN(part->start[d], end);
    }
    return elements;
}

/* Blocks that overlap and also leave a hole may pass, but then the hole is found by the read. */
static bool has_overlap(const weir_variable_t *variable, const weir_box_t *box)
{
    weir_box_t part;
    uint64_t room = 1, covered = 0;
    for (int d = 0; d < box->ndim; d++)
        room *= box->count[d];
    for (size_t i = 0; i < variable->block_count && covered <= room; i++)
        covered += intersect(variable->blocks[i], box, &part);
    return covered > room;
}

/* As ADIOS reads: the last block shows where several overlap, and a part of the buffer that none
 * covers is left alone. Weir would take the lowest rank's, and refuse a hole. */
static weir_status_t read_by_blocks(weir_reader_t *reader, const weir_variable_t *variable,
                                    const weir_box_t *box, void *out, size_t bytes)
{
    weir_status_t status = WEIR_OK;
    weir_box_t part = {0};
    weir_memory_t memory = {.size = sizeof memory};
    for (size_t i = 0; status == WEIR_OK && i < variable->block_count; i++) {
        if (!intersect(variable->blocks[i], box, &part))
            continue;
        for (int d = 0; d < box->ndim; d++) {
            memory.shape[d] = box->count[d];
            memory.start[d] = part.start[d] - box->start[d];
            part.start[d] -= variable->blocks[i]->start[d];
        }
        status = weir_read_selections(reader,
                                      &WEIR_SELECTION(variable->name, variable->type, out, bytes,
                                                      .in_block = true, .block = i, .box = &part,
                                                      .memory = &memory),
                                      1);
    }
    return status;
}

static weir_status_t read_global(weir_reader_t *reader, const piece_t *piece)
{
    const weir_selection_t *selection = &piece->selection;
    if (selection->box)
        return read_by_blocks(reader, piece->variable, selection->box, selection->out,
                              selection->out_bytes);
    weir_status_t status = WEIR_OK;
    size_t size = weir_type_size(selection->type), ndim = (size_t)piece->box.ndim;
    weir_box_t one = {.ndim = piece->box.ndim};
    for (size_t i = 0; status == WEIR_OK && i < selection->point_count; i++) {
        for (size_t d = 0; d < ndim; d++) {
            one.start[d] = piece->points[i * ndim + d];
            one.count[d] = 1;
        }
        status =
            read_by_blocks(reader, piece->variable, &one, (char *)selection->out + i * size, size);
    }
    return status;
}

static weir_status_t read_alone(weir_reader_t *reader, const piece_t *piece)
{
    const weir_selection_t *selection = &piece->selection;
    if (!selection->out_bytes)
        return WEIR_OK;
    if (!piece->variable->ndim && !piece->is_run)
        return weir_read_block(reader, selection->name, selection->type, selection->block,
                               selection->out, selection->out_bytes);
    if (piece->is_run) {
        const void *block;
        weir_status_t status =
            weir_borrow_block(reader, selection->name, selection->type, selection->block, &block);
        if (status == WEIR_OK)
            memcpy(selection->out, (const char *)block + piece->first, selection->out_bytes);
        return status;
    }
    weir_status_t status =
        piece->has_overlap ? WEIR_NOT_FOUND : weir_read_selections(reader, selection, 1);
    return status == WEIR_NOT_FOUND && !selection->in_block ? read_global(reader, piece) : status;
}

static bool joins_batch(const piece_t *piece)
{
    return piece->variable->ndim && !piece->is_run && piece->selection.out_bytes &&
           !piece->has_overlap;
}

int pieces_read(const file_t *file, piece_t *pieces, size_t count)
{
    weir_reader_t *reader = file->source->reader;
    weir_selection_t *batch = zeroed(count, sizeof *batch);
    size_t batched = 0;
    for (piece_t *piece = pieces; piece < pieces + count; piece++) {
        piece->has_overlap =
            !piece->selection.in_block && has_overlap(piece->variable, &piece->box);
        if (joins_batch(piece))
            batch[batched++] = piece->selection;
    }
    weir_status_t status = batched ? weir_read_selections(reader, batch, batched) : WEIR_OK;
    free(batch);
    bool one_by_one = status == WEIR_NOT_FOUND;
    status = one_by_one ? WEIR_OK : status;
    for (size_t i = 0; status == WEIR_OK && i < count; i++)
        if (one_by_one || !joins_batch(&pieces[i]))
            status = read_alone(reader, &pieces[i]);
    return code_of(status, err_file_read_error);
}
