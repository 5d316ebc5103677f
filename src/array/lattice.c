/* Boxes that are thinned, converted, or bound for a buffer that is not packed. */
#include <stdlib.h>

#include "array/selection.h"

/* Reading through a gap of this size costs no more than stepping over it. */
#define CHEAP_GAP (64 * KIB)

typedef struct job {
    weir_reader_t *reader;
    const weir_variable_t *variable;
    const lattice_t *lattice;
    const strided_t *to;
} job_t;

/* Indices into a lattice. */
typedef struct range {
    uint64_t first[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
} range_t;

/* The elements of the lattice that lie in a piece of its bounding box. False if there are none. */
static bool find_range(const job_t *job, const weir_piece_t *piece, range_t *range)
{
    const lattice_t *lattice = job->lattice;
    for (int d = 0; d < job->variable->ndim; d++) {
        uint64_t from = piece->start[d] - lattice->start[d], stride = lattice->stride[d];
        uint64_t end = (from + piece->count[d] - 1) / stride + 1;
        range->first[d] = from / stride + (from % stride != 0);
        if (range->first[d] >= end)
            return false;
        range->count[d] = end - range->first[d];
    }
    return true;
}

static void bound(const job_t *job, const range_t *range, uint64_t *start, uint64_t *count)
{
    for (int d = 0; d < job->variable->ndim; d++) {
        start[d] = job->lattice->start[d] + range->first[d] * job->lattice->stride[d];
        count[d] = (range->count[d] - 1) * job->lattice->stride[d] + 1;
    }
}

static box_move_t move_into(const job_t *job, const range_t *range)
{
    box_move_t move = {.variable = job->variable,
                       .to = strided_at(job->to, job->variable->ndim, range->first)};
    for (int d = 0; d < job->variable->ndim; d++)
        move.count[d] = range->count[d];
    return move;
}

static weir_status_t read_tile(const job_t *job, const weir_block_t *block, const range_t *tile)
{
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    box_move_t move = move_into(job, tile);
    bound(job, tile, start, count);
    TRY(batch_stage(job->reader, job->variable, &(weir_piece_t){block, start, count}, &move.from));
    for (int d = 0; d < job->variable->ndim; d++)
        move.from.strides[d] *= tile->count[d] > 1 ? (int64_t)job->lattice->stride[d] : 0;
    return batch_move_box(job->reader, &move);
}

/* A conversion that widens is left until the elements have arrived. */
static weir_type_t narrower_type(const job_t *job)
{
    weir_type_t stored = job->variable->type, wanted = job->to->type;
    return weir_type_size(wanted) < weir_type_size(stored) ? wanted : stored;
}

static bool is_sampled(const job_t *job, const weir_block_t *block, const range_t *range)
{
    const weir_reader_t *reader = job->reader;
    bool shrinks = narrower_type(job) != job->variable->type;
    for (int d = 0; d < job->variable->ndim; d++)
        shrinks |= range->count[d] > 1 && job->lattice->stride[d] > 1;
    return shrinks && reader->engine->can_sample &&
           reader->engine->can_sample(reader->self, job->variable, block);
}

static weir_status_t sample_tile(const job_t *job, const weir_block_t *block, const range_t *tile)
{
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    box_move_t move = move_into(job, tile);
    bound(job, tile, start, count);
    weir_sample_t sample = {
        job->variable, {block, start, count}, job->lattice->stride, narrower_type(job), NULL};
    TRY(batch_sample(job->reader, sample, tile->count, &move.from));
    return batch_move_box(job->reader, &move);
}

/* How many elements of each dimension to stage at once. For a buffer in Fortran order a tile keeps
 * some depth in the first dimension, so that it fills whole cache lines there. */
static void choose_tile(const job_t *job, const range_t *range, bool sampled, uint64_t *tile)
{
    int ndim = job->variable->ndim;
    bool transposes = ndim > 1 && llabs(job->to->strides[0]) < llabs(job->to->strides[ndim - 1]);
    uint64_t depth = transposes && range->count[0] > 1 ? MIN(range->count[0], 16) : 1;
    uint64_t bytes = weir_type_size(sampled ? narrower_type(job) : job->variable->type);
    for (int d = ndim - 1; d >= 0; d--) {
        uint64_t stride = sampled ? 1 : job->lattice->stride[d];
        uint64_t room = MAX(LARGEST_STAGE / (d > 0 ? depth : 1) / bytes, 1);
        tile[d] =
            stride - 1 > CHEAP_GAP / bytes ? 1 : MIN(range->count[d], (room - 1) / stride + 1);
        bytes *= (tile[d] - 1) * stride + 1;
    }
}

static weir_status_t read_piece(const job_t *job, const weir_piece_t *piece)
{
    int ndim = job->variable->ndim;
    range_t range = {0};
    uint64_t largest[WEIR_MAX_DIMS] = {0};
    if (!find_range(job, piece, &range))
        return WEIR_OK;
    bool sampled = is_sampled(job, piece->block, &range);
    choose_tile(job, &range, sampled, largest);
    range_t tile = range;
    for (int d = 0; d >= 0;) {
        for (d = 0; d < ndim; d++)
            tile.count[d] = MIN(largest[d], range.first[d] + range.count[d] - tile.first[d]);
        TRY((sampled ? sample_tile : read_tile)(job, piece->block, &tile));
        for (d = ndim - 1;
             d >= 0 && (tile.first[d] += tile.count[d]) == range.first[d] + range.count[d]; d--)
            tile.first[d] = range.first[d];
    }
    return WEIR_OK;
}

static weir_status_t fill_hole(const job_t *job, const weir_piece_t *hole)
{
    const weir_variable_t *variable = job->variable;
    range_t range;
    fills_t fills;
    if (!find_range(job, hole, &range))
        return WEIR_OK;
    TRY(reader_fill_value(job->reader, variable, (frame_t){hole->start, hole->count}, &fills));
    box_move_t move = move_into(job, &range);
    move.from = (strided_t){.data = (char *)fills.values[0], .type = variable->type};
    return variable_named(variable, strided_copy(variable->ndim, move.count, &move.to, &move.from));
}

weir_status_t lattice_read(weir_reader_t *reader, const weir_variable_t *variable,
                           const weir_block_t *block, const lattice_t *lattice, const strided_t *to)
{
    int ndim = variable->ndim;
    job_t job = {reader, variable, lattice, to};
    uint64_t extent[WEIR_MAX_DIMS];
    for (int d = 0; d < ndim; d++)
        extent[d] = (lattice->count[d] - 1) * lattice->stride[d] + 1;
    weir_piece_t whole = {block, lattice->start, extent};
    weir_transfer_t transfer = {variable, lattice->start, extent, to->data, 1, &whole};
    if (!block) {
        const plan_t *plan;
        TRY(reader_plan(reader, variable, (frame_t){lattice->start, extent}, &plan));
        for (size_t i = 0; i < plan->holes.count; i++)
            TRY(fill_hole(&job, &plan->holes.items[i]));
        transfer.piece_count = plan->pieces.count;
        transfer.pieces = plan->pieces.items;
    }
    if (to->type == variable->type && strided_is_packed(to, ndim, lattice->count) &&
        box_volume(ndim, extent) == box_volume(ndim, lattice->count))
        return batch_add(reader, &transfer);
    for (size_t i = 0; i < transfer.piece_count; i++)
        TRY(read_piece(&job, &transfer.pieces[i]));
    return WEIR_OK;
}
