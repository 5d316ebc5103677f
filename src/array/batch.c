#include <stdlib.h>
#include <string.h>

#include "array/reader.h"

#define MOST_STAGED (4 * MIB)
enum { MOST_TRANSFERS = 4096, MOST_POINTS = 1 << 16 };

weir_status_t variable_named(const weir_variable_t *variable, weir_status_t status)
{
    return status == WEIR_OK ? status : status_context(status, "variable '%s'", variable->name);
}

static bool keep_extents(batch_t *batch, int ndim, const uint64_t **start, const uint64_t **count)
{
    *start = scratch_copy(&batch->memory, *start, (size_t)ndim * sizeof **start);
    *count = scratch_copy(&batch->memory, *count, (size_t)ndim * sizeof **count);
    return *start && *count;
}

static weir_status_t keep_transfer(batch_t *batch, weir_transfer_t transfer)
{
    int ndim = transfer.variable->ndim;
    weir_piece_t *pieces =
        scratch_copy(&batch->memory, transfer.pieces, transfer.piece_count * sizeof *pieces);
    bool fine = pieces && keep_extents(batch, ndim, &transfer.start, &transfer.count);
    for (size_t i = 0; fine && i < transfer.piece_count; i++)
        fine = keep_extents(batch, ndim, &pieces[i].start, &pieces[i].count);
    transfer.pieces = pieces;
    return fine && ARRAY_PUSH(batch->transfers, transfer) ? WEIR_OK : fail_memory();
}

static weir_status_t make_room(weir_reader_t *reader, uint64_t bytes)
{
    const batch_t *batch = &reader->batch;
    bool is_full = batch->staged + bytes > MOST_STAGED ||
                   MAX(batch->transfers.count, batch->boxes.count) >= MOST_TRANSFERS ||
                   batch->points.count >= MOST_POINTS;
    return is_full ? batch_finish(reader, WEIR_OK) : WEIR_OK;
}

weir_status_t batch_add(weir_reader_t *reader, const weir_transfer_t *transfer)
{
    TRY(make_room(reader, 0));
    return transfer->piece_count > 0 ? keep_transfer(&reader->batch, *transfer) : WEIR_OK;
}

weir_status_t batch_stage(weir_reader_t *reader, const weir_variable_t *variable,
                          const weir_piece_t *piece, strided_t *source)
{
    int ndim = variable->ndim;
    const weir_block_t *block = piece->block;
    const void *lent = NULL;
    uint64_t bytes = box_volume(ndim, piece->count) * weir_type_size(variable->type);
    TRY(make_room(reader, bytes));
    if (reader->engine->lend)
        TRY(reader->engine->lend(reader->self, variable, block, &lent));
    if (lent) {
        *source = strided_packed(lent, variable->type, ndim, block->count);
        for (int d = 0; d < ndim; d++)
            source->data += (int64_t)(piece->start[d] - block->start[d]) * source->strides[d];
        return WEIR_OK;
    }
    void *staged = scratch_take(&reader->batch.memory, bytes);
    if (!staged)
        return fail_memory();
    reader->batch.staged += bytes;
    *source = strided_packed(staged, variable->type, ndim, piece->count);
    return keep_transfer(&reader->batch,
                         (weir_transfer_t){variable, piece->start, piece->count, staged, 1, piece});
}

weir_status_t batch_sample(weir_reader_t *reader, weir_sample_t sample, const uint64_t *count,
                           strided_t *source)
{
    batch_t *batch = &reader->batch;
    int ndim = sample.variable->ndim;
    uint64_t bytes = box_volume(ndim, count) * weir_type_size(sample.type);
    TRY(make_room(reader, bytes));
    sample.out = scratch_take(&batch->memory, bytes);
    sample.stride = scratch_copy(&batch->memory, sample.stride, (size_t)ndim * sizeof(uint64_t));
    if (!sample.out || !sample.stride ||
        !keep_extents(batch, ndim, &sample.piece.start, &sample.piece.count) ||
        !ARRAY_PUSH(batch->samples, sample))
        return fail_memory();
    batch->staged += bytes;
    *source = strided_packed(sample.out, sample.type, ndim, count);
    return WEIR_OK;
}

weir_status_t batch_move_box(weir_reader_t *reader, const box_move_t *move)
{
    return ARRAY_PUSH(reader->batch.boxes, *move) ? WEIR_OK : fail_memory();
}

weir_status_t batch_move_point(weir_reader_t *reader, point_move_t move)
{
    return ARRAY_PUSH(reader->batch.points, move) ? WEIR_OK : fail_memory();
}

static weir_status_t run(weir_reader_t *reader, const batch_t *batch)
{
    const weir_engine_reader_t *engine = reader->engine;
    if (engine->read_batch && batch->transfers.count > 0)
        TRY(engine->read_batch(reader->self, batch->transfers.items, batch->transfers.count));
    for (size_t i = 0; !engine->read_batch && i < batch->transfers.count; i++)
        TRY(engine->read(reader->self, &batch->transfers.items[i]));
    if (batch->samples.count > 0)
        TRY(engine->sample(reader->self, batch->samples.items, batch->samples.count));
    for (size_t i = 0; i < batch->boxes.count; i++) {
        const box_move_t *move = &batch->boxes.items[i];
        TRY(variable_named(move->variable, strided_copy(move->variable->ndim, move->count,
                                                        &move->to, &move->from)));
    }
    for (size_t i = 0; i < batch->points.count; i++) {
        const point_move_t *move = &batch->points.items[i];
        TRY(variable_named(move->variable,
                           convert_row(move->to, (row_t){move->from, 0, move->variable->type}, 1)));
    }
    return WEIR_OK;
}

weir_status_t batch_finish(weir_reader_t *reader, weir_status_t status)
{
    batch_t *batch = &reader->batch;
    if (status == WEIR_OK)
        status = run(reader, batch);
    batch->transfers.count = batch->boxes.count = batch->points.count = batch->staged = 0;
    batch->samples.count = 0;
    scratch_reset(&batch->memory);
    return status;
}

void batch_free(batch_t *batch)
{
    free(batch->transfers.items);
    free(batch->samples.items);
    free(batch->boxes.items);
    free(batch->points.items);
    scratch_free(&batch->memory);
}
