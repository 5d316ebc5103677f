#include "pieces.h"

/* Below this, a copy into ADIOS2's buffer costs less than a write of its own. */
enum { LEAST_WRITE = 4 << 20 };

/* Rank 0's own is lent whole. Another's comes in tiles, which are runs of the piece. */
static weir_status_t gather(putter_t *putter, funnel_t *funnel, const weir_variable_t *variable,
                            const weir_piece_t *piece, size_t bytes, const void **data)
{
    if (piece->block->rank == 0 || bytes <= TILE_BYTES)
        return courier_lend(&funnel->courier, variable, piece, data);
    TRY(parcel_reserve(&putter->whole, bytes));
    tiling_t tiling = tiling_for(variable->type, variable->ndim, piece->count);
    uint64_t at[WEIR_MAX_DIMS] = {0}, start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    for (size_t done = 0, size; done < bytes; done += size) {
        for (int d = 0; d < variable->ndim; d++) {
            start[d] = piece->start[d] + at[d];
            count[d] = MIN(tiling.count[d], piece->count[d] - at[d]);
        }
        TRY(courier_lend(&funnel->courier, variable, &(weir_piece_t){piece->block, start, count},
                         data));
        size = volume_of(variable->ndim, count) * host->type_size(variable->type);
        memcpy(putter->whole.data + done, *data, size);
        for (int d = variable->ndim - 1; d >= 0 && (at[d] += count[d]) == piece->count[d]; d--)
            at[d] = 0;
    }
    *data = putter->whole.data;
    return WEIR_OK;
}

static weir_status_t put_piece(putter_t *putter, funnel_t *funnel, const weir_variable_t *variable,
                               adios2_variable *stored, const weir_piece_t *piece)
{
    size_t bytes = volume_of(variable->ndim, piece->count) * host->type_size(variable->type);
    const void *data = "";
    if (bytes)
        TRY(gather(putter, funnel, variable, piece, bytes, &data));
    /* BP5 can write within a step, and from the caller's memory. */
    bool flushes = putter->version > 4 && (putter->buffered += bytes) >= LEAST_WRITE;
    if (flushes)
        putter->buffered = 0;
    return check_write(adios2_set_selection(stored, (size_t)variable->ndim,
                                            variable->kind == WEIR_LOCAL ? NULL : piece->start,
                                            piece->count) ||
                           adios2_put(putter->engine, stored, data,
                                      flushes ? adios2_mode_deferred : adios2_mode_sync) ||
                           (flushes && adios2_perform_data_write(putter->engine)),
                       variable->name);
}

/* ADIOS2 does not say which of two blocks wins, so what another hides is left out. */
static weir_status_t put_global(putter_t *putter, funnel_t *funnel, const weir_variable_t *variable,
                                adios2_variable *stored)
{
    static const uint64_t zeros[WEIR_MAX_DIMS];
    const weir_piece_t *pieces = NULL;
    size_t count = 0;
    TRY(check_write(adios2_set_shape(stored, (size_t)variable->ndim, variable->shape),
                    variable->name));
    if (volume_of(variable->ndim, variable->shape))
        TRY(host->catalog_pieces(funnel->catalog, variable, zeros, variable->shape, &pieces,
                                 &count));
    for (size_t i = 0; i < count; i++)
        TRY(put_piece(putter, funnel, variable, stored, &pieces[i]));
    return count ? WEIR_OK
                 : put_piece(putter, funnel, variable, stored,
                             &(weir_piece_t){variable->blocks[0], zeros, zeros});
}

weir_status_t pieces_put(putter_t *putter, funnel_t *funnel, const weir_variable_t *variable,
                         adios2_variable *stored)
{
    if (!variable->ndim) {
        const void *data;
        TRY(funnel_scalar(funnel, variable, &data));
        return check_write(adios2_put(putter->engine, stored, data, adios2_mode_sync),
                           variable->name);
    }
    if (variable->kind != WEIR_LOCAL)
        return put_global(putter, funnel, variable, stored);
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[i];
        if (block->bytes || putter->version > 4) /* an empty one crashes BP4's readers */
            TRY(put_piece(putter, funnel, variable, stored,
                          &(weir_piece_t){block, block->start, block->count}));
    }
    return WEIR_OK;
}
