#include "funnel.h"

enum { CHUNK_LEAST = 4096, STRINGS_IN_CHUNK = 256 };

typedef struct region {
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
} region_t;

tiling_t tiling_for(weir_type_t type, int ndim, const uint64_t *shape)
{
    tiling_t tiling = {.bytes = host->type_size(type), .all_bytes = host->type_size(type)};
    for (int d = ndim - 1; d >= 0; d--) {
        uint64_t length = MAX(shape[d], 1), tiles = howmany(length, TILE_BYTES / tiling.bytes);
        tiling.count[d] = howmany(length, tiles);
        tiling.bytes *= tiling.count[d];
        tiling.all_bytes *= tiles * tiling.count[d];
    }
    tiling.steps = type == WEIR_STRING ? STRINGS_IN_CHUNK : MAX(CHUNK_LEAST / tiling.bytes, 1);
    return tiling;
}

weir_status_t funnel_scalar(funnel_t *funnel, const weir_variable_t *variable, const void **data)
{
    weir_piece_t winner = {.block = variable->blocks[0]};
    for (size_t i = 1; i < variable->block_count && variable->blocks[i]->rank == winner.block->rank;
         i++)
        winner.block = variable->blocks[i];
    return courier_lend(&funnel->courier, variable, &winner, data);
}

static void fill_tile(const pour_t *pour, unsigned char *tile, size_t bytes)
{
    size_t filled = host->type_size(type_of_part(pour->variable->type));
    memcpy(tile, &pour->fill, filled);
    for (; filled < bytes; filled *= 2)
        memcpy(tile + filled, tile, MIN(filled, bytes - filled));
}

static weir_status_t pour_tile(funnel_t *funnel, pour_t *pour, weir_transfer_t *transfer)
{
    const weir_variable_t *variable = pour->variable;
    uint64_t volume = volume_of(variable->ndim, transfer->count), covered = 0;
    for (size_t i = 0; i < transfer->piece_count; i++)
        covered += volume_of(variable->ndim, transfer->pieces[i].count);
    const void *data;
    if (transfer->piece_count == 1 && covered == volume) {
        TRY(courier_lend(&funnel->courier, variable, transfer->pieces, &data));
    } else {
        size_t bytes = volume * host->type_size(variable->type);
        TRY(parcel_reserve(&funnel->tile, bytes));
        data = transfer->out = funnel->tile.data;
        if (covered < volume)
            fill_tile(pour, funnel->tile.data, bytes);
        pour->has_gap |= covered < volume;
        TRY(courier_fetch(&funnel->courier, transfer));
    }
    return pour->sink(pour->context, transfer->start, transfer->count, data);
}

/* Halving passes over a great empty region at once. The depth is at most the bits of a size. */
static weir_status_t pour_region(funnel_t *funnel, pour_t *pour, const tiling_t *tiling,
                                 region_t region)
{
    const weir_variable_t *variable = pour->variable;
    int d = 0;
    while (d < variable->ndim && region.count[d] <= tiling->count[d])
        d++;
    weir_piece_t whole = {pour->block, region.start, region.count};
    weir_transfer_t transfer = {variable, region.start,        region.count,
                                NULL,     pour->block != NULL, &whole};
    if (!pour->block && variable->block_count && (pour->sparse || d == variable->ndim))
        TRY(host->catalog_pieces(funnel->catalog, variable, region.start, region.count,
                                 &transfer.pieces, &transfer.piece_count));
    if (pour->sparse && !transfer.piece_count) {
        pour->has_gap = true;
        return WEIR_OK;
    }
    if (d == variable->ndim)
        return pour_tile(funnel, pour, &transfer);
    region_t upper = region;
    /* NOLINTNEXTLINE(*.DivideZero) */
    region.count[d] = howmany(region.count[d], tiling->count[d]) / 2 * tiling->count[d];
    upper.start[d] += region.count[d];
    upper.count[d] -= region.count[d];
    TRY(pour_region(funnel, pour, tiling, region));
    return pour_region(funnel, pour, tiling, upper);
}

weir_status_t funnel_pour(funnel_t *funnel, pour_t *pour)
{
    const weir_variable_t *variable = pour->variable;
    region_t all = {0};
    if (!variable->ndim && variable->block_count) {
        const void *data;
        TRY(funnel_scalar(funnel, variable, &data));
        return pour->sink(pour->context, all.start, all.count, data);
    }
    for (int d = 0; d < variable->ndim; d++)
        all.count[d] = pour->block ? pour->block->count[d] : variable->shape[d];
    if (!volume_of(variable->ndim, all.count))
        return WEIR_OK;
    tiling_t tiling = tiling_for(variable->type, variable->ndim, all.count);
    return pour_region(funnel, pour, &tiling, all);
}
