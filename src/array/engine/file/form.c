#include "array/engine/file/form.h"

enum { CODEC_BITS = 0x0f, SHUFFLED = 0x10, TILED = 0x20 };

static bool needs_type(const form_t *form)
{
    return form->shuffled || form->tiled || form->codec == CODEC_ZFP;
}

void form_encode(const form_t *form, weir_buffer_t *out)
{
    weir_buffer_u8(out, form->codec | (form->shuffled ? SHUFFLED : 0) | (form->tiled ? TILED : 0));
    if (needs_type(form))
        weir_buffer_u8(out, form->type);
    for (int d = 0; form->tiled && d < TILE_DIMS; d++) {
        weir_buffer_varint(out, form->layer[d]);
        weir_buffer_varint(out, form->tile[d]);
    }
}

static bool decode_tiles(weir_cursor_t *in, uint64_t elements, form_t *form)
{
    uint64_t tile_bytes = form_element_size(form);
    for (int d = 0; d < TILE_DIMS; d++) {
        uint64_t extent = weir_cursor_varint(in);
        uint64_t tile = weir_cursor_varint(in);
        if (tile == 0 || tile > MIN(extent, CHECKSUM_SPAN) || elements % extent != 0)
            return false;
        form->layer[d] = extent;
        form->tile[d] = (uint32_t)tile;
        elements /= extent;
        tile_bytes *= tile;
    }
    return elements > 0 && tile_bytes <= CHECKSUM_SPAN;
}

form_t form_decode(weir_cursor_t *in, uint64_t bytes)
{
    uint8_t bits = weir_cursor_u8(in);
    form_t form = {.codec = bits & CODEC_BITS, .shuffled = bits & SHUFFLED, .tiled = bits & TILED};
    bool sound = bits < 2 * TILED;
    if (needs_type(&form)) {
        form.type = weir_cursor_u8(in);
        size_t size = weir_type_size(form.type);
        sound = sound && size > 0 && bytes % size == 0 &&
                (!form.tiled || decode_tiles(in, bytes / size, &form));
    }
    if (form.codec == CODEC_ZFP)
        sound = sound && !form.shuffled && (form.type == WEIR_F32 || form.type == WEIR_F64);
    in->failed |= !sound;
    return in->failed ? (form_t){0} : form;
}

void last_three(int ndim, const uint64_t *numbers, uint64_t padding, uint64_t last[TILE_DIMS])
{
    for (int d = 0; d < TILE_DIMS; d++)
        last[d] = ndim + d < TILE_DIMS ? padding : numbers[ndim + d - TILE_DIMS];
}

grid_t grid_of(const form_t *form, uint64_t bytes)
{
    size_t size = form_element_size(form);
    grid_t grid = {.element_size = size, .layer_bytes = bytes, .tile_bytes = CHECKSUM_SPAN};
    if (!form->tiled) {
        grid.chunks = (bytes + CHECKSUM_SPAN - 1) / CHECKSUM_SPAN;
        last_three(1, &(uint64_t){bytes / size}, 1, grid.layer);
        last_three(1, &(uint64_t){CHECKSUM_SPAN / size}, 1, grid.tile);
        last_three(1, &grid.chunks, 1, grid.across);
        return grid;
    }
    grid.layer_bytes = grid.tile_bytes = size;
    grid.chunks = 1;
    for (int d = 0; d < TILE_DIMS; d++) {
        grid.layer_bytes *= grid.layer[d] = form->layer[d];
        grid.tile_bytes *= grid.tile[d] = form->tile[d];
        grid.chunks *= grid.across[d] = (form->layer[d] - 1) / form->tile[d] + 1;
    }
    grid.chunks *= bytes / grid.layer_bytes;
    return grid;
}

static void measure(const grid_t *grid, tile_t *tile)
{
    tile->bytes = grid->element_size;
    for (int d = 0; d < TILE_DIMS; d++)
        tile->bytes *= tile->count[d] = MIN(grid->tile[d], grid->layer[d] - tile->start[d]);
}

tile_t grid_tile(const grid_t *grid, uint64_t chunk)
{
    tile_t tile;
    for (int d = TILE_DIMS - 1; d >= 0; d--) {
        tile.start[d] = chunk % grid->across[d] * grid->tile[d];
        chunk /= grid->across[d];
    }
    tile.layer = chunk;
    measure(grid, &tile);
    uint64_t before =
        tile.start[0] * grid->layer[1] * grid->layer[2] +
        tile.count[0] * (tile.start[1] * grid->layer[2] + tile.count[1] * tile.start[2]);
    tile.offset = tile.layer * grid->layer_bytes + before * grid->element_size;
    return tile;
}

void grid_advance(const grid_t *grid, tile_t *tile)
{
    int d = TILE_DIMS - 1;
    for (; d >= 0 && (tile->start[d] += grid->tile[d]) >= grid->layer[d]; d--)
        tile->start[d] = 0;
    tile->layer += d < 0;
    tile->offset += tile->bytes;
    measure(grid, tile);
}
