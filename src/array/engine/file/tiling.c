#include "array/engine/file/tiling.h"

#include <stdlib.h>
#include <string.h>

#include "array/box.h"

/* A smaller block is read whole about as quickly as its tiles could be found. */
#define SMALLEST_TILED MIB

/* A page is the least that the system reads, and a compressor needs more to work on. */
#define PLAIN_TILE (4 * KIB)
#define PACKED_TILE (32 * KIB)

enum { FEWEST_IN_A_TILE = 64, ZFP_SIDE = 4, CACHE_LINE = 64 };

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

/* A vector's components stay together, and the two dimensions before them are cut. */
static void choose_for_vectors(const uint64_t *layer, uint64_t volume, uint64_t *tile)
{
    uint64_t area = volume / layer[2], patch[2];
    choose_patch(layer, area, patch);
    if (layer[0] * layer[1] < 4 * area || layer[1] < 2 * patch[1])
        return;
    memcpy(tile, patch, sizeof patch);
    tile[2] = layer[2];
}

/* As near to a cube as the layer allows, with rows of at least half a cache line. A plane across
 * the rows costs the most, since each of its tiles is a read, so a tile is sooner deep than wide.
 */
static void choose_cube(const uint64_t *layer, uint64_t volume, uint64_t line, uint64_t *tile)
{
    if (layer[2] < 2 * line || box_volume(TILE_DIMS, layer) < 4 * volume)
        return;
    tile[0] = tile[1] = 1;
    tile[2] = MAX(line / 2, 1);
    for (;;) {
        int shortest = -1;
        for (int i = 0; i < TILE_DIMS; i++) {
            int d = (const int[]){0, 2, 1}[i];
            if (tile[d] < layer[d] && (shortest < 0 || tile[d] < tile[shortest]))
                shortest = d;
        }
        if (shortest < 0 || 2 * box_volume(TILE_DIMS, tile) > volume)
            return;
        tile[shortest] = MIN(2 * tile[shortest], layer[shortest]);
    }
}

static void choose_for_planes(int ndim, const form_t *form, uint64_t *tile)
{
    uint64_t size = form_element_size(form);
    uint64_t volume = (form->codec ? PACKED_TILE : PLAIN_TILE) / size;
    if (ndim > TILE_DIMS && form->layer[2] * size <= CACHE_LINE)
        choose_for_vectors(form->layer, volume, tile);
    else
        choose_cube(form->layer, volume, CACHE_LINE / size, tile);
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
        choose_for_planes(ndim, form, tile);

    uint64_t bytes = size;
    for (int d = 0; d < TILE_DIMS; d++)
        bytes *= form->tile[d] = (uint32_t)MIN(tile[d], form->layer[d]);
    if (bytes > CHECKSUM_SPAN)
        return fail(WEIR_INVALID, "a tile of %s would take %s, and 64 KiB is the most; lower tile=",
                    weir_type_name(form->type), size_text(bytes).s);
    form->tiled = bytes >= FEWEST_IN_A_TILE * size;
    return WEIR_OK;
}
