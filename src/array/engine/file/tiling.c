#include "array/engine/file/tiling.h"

#include <stdlib.h>
#include <string.h>

#include "array/box.h"

/* A smaller block is read whole about as quickly as its tiles could be found. */
#define SMALLEST_TILED MIB

/* A page is the least that the system reads, and a compressor needs more to work on. */
#define PLAIN_TILE (4 * KIB)
#define PACKED_TILE (32 * KIB)

enum { FEWEST_IN_A_TILE = 64, ZFP_SIDE = 4 };

weir_status_t tiling_parse(const char *option, tiling_t *tiling)
{
    *tiling = (tiling_t){.off = words_match(option, "off")};
    if (tiling->off || words_match(option, "auto"))
        return WEIR_OK;
    for (const char *next = option; tiling->ndim < TILE_DIMS; next++) {
        char *end;
        uint64_t extent = strtoull(next, &end, 10);
        tiling->extents[tiling->ndim++] = MIN(extent, CHECKSUM_SPAN + 1);
        next = end + strspn(end, BLANKS);
        uint64_t elements = box_volume(tiling->ndim, tiling->extents);
        if (!*next && elements >= FEWEST_IN_A_TILE && elements <= CHECKSUM_SPAN)
            return WEIR_OK;
        if (ascii_lower(*next) != 'x')
            break;
    }
    return fail(WEIR_INVALID,
                "tile='%s': expected auto, off, or up to three extents such as 16x16x16, "
                "that hold from %d elements to 64 KiB",
                option, FEWEST_IN_A_TILE);
}

/* A patch of at most `area` within `extents`, as near to a square as they allow. Where it does not
 * span an extent it is a multiple of ZFP_SIDE, given an area of at least 64. */
static void choose_patch(const uint64_t extents[2], uint64_t area, uint64_t patch[2])
{
    uint64_t side = 1;
    while (4 * side * side <= area)
        side *= 2;
    /* NOLINTNEXTLINE(*.DivideZero) */
    patch[0] = MIN(extents[0], area / MIN(extents[1], side) / ZFP_SIDE * ZFP_SIDE);
    patch[1] = MIN(extents[1], area / MAX(patch[0], 1) / ZFP_SIDE * ZFP_SIDE);
}

/* zfp codes cubes of four, so it needs tiles that keep the dimensions. A very short last dimension
 * holds a vector's components, which do not resemble each other. */
static void choose_for_zfp(const uint64_t *layer, uint64_t size, uint64_t *tile)
{
    uint64_t room = CHECKSUM_SPAN / size;
    if (box_volume(TILE_DIMS, layer) < FEWEST_IN_A_TILE)
        return;
    if (layer[2] < ZFP_SIDE && layer[0] * layer[1] >= room / 16) {
        choose_patch(layer, room, tile);
        tile[2] = 1;
        return;
    }
    choose_patch(layer + 1, room / MIN(layer[0], ZFP_SIDE), tile + 1);
    tile[0] = MIN(layer[0], MAX(room / (tile[1] * tile[2]) / ZFP_SIDE * ZFP_SIDE, 1));
}

/* Tiles are one plane deep. So planes and slabs stay in one piece, and cost what they would without
 * tiles, and cutting a band of rows into tiles happens within the cache. */
static void choose_for_planes(int ndim, const uint64_t *layer, uint64_t size, uint64_t tile_bytes,
                              uint64_t *tile)
{
    enum { WIDEST_VECTOR = 64 };
    bool has_vectors = ndim > TILE_DIMS && layer[2] * size <= WIDEST_VECTOR;
    const uint64_t *plane = has_vectors ? layer : layer + 1;
    uint64_t area = tile_bytes / (has_vectors ? layer[2] * size : size);
    uint64_t patch[2];
    choose_patch(plane, area, patch);
    if (plane[0] * plane[1] < 4 * area || plane[1] < 2 * patch[1])
        return;
    tile[0] = 1;
    tile[2] = layer[2];
    memcpy(has_vectors ? tile : tile + 1, patch, sizeof patch);
}

weir_status_t tiling_choose(const tiling_t *tiling, int ndim, const uint64_t *count, form_t *form)
{
    uint64_t size = form_element_size(form), tile[TILE_DIMS] = {0};
    last_three(ndim, count, 1, form->layer);
    if (tiling->ndim > 0 && ndim >= tiling->ndim)
        last_three(tiling->ndim, tiling->extents, 1, tile);
    else if (!tiling->off && form->codec == CODEC_ZFP && ndim > 1)
        choose_for_zfp(form->layer, size, tile);
    else if (!tiling->off && ndim >= TILE_DIMS && box_volume(ndim, count) * size >= SMALLEST_TILED)
        choose_for_planes(ndim, form->layer, size, form->codec ? PACKED_TILE : PLAIN_TILE, tile);

    uint64_t bytes = size;
    for (int d = 0; d < TILE_DIMS; d++)
        bytes *= form->tile[d] = (uint32_t)MIN(tile[d], form->layer[d]);
    if (bytes > CHECKSUM_SPAN)
        return fail(WEIR_INVALID, "a tile of %s would take %s, and 64 KiB is the most; lower tile=",
                    weir_type_name(form->type), size_text(bytes).s);
    form->tiled = bytes >= FEWEST_IN_A_TILE * size;
    return WEIR_OK;
}
