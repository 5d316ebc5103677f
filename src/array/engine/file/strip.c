#include "array/engine/file/strip.h"

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Runs of `length` bytes, three deep: planes, rows, and tiles along a row. */
typedef struct weave {
    uint64_t length;
    uint64_t count[3];
    struct side {
        char *data;
        uint64_t strides[3];
    } to, from;
} weave_t;

typedef enum store { CACHED, STREAMED, STREAMED_UNALIGNED } store_t;

enum { STREAMED_UNIT = 16, SHORTEST_STREAMED_ROW = 512 };

static inline __attribute__((always_inline)) void copy_run(char *to, const char *from,
                                                           uint64_t length, store_t store)
{
#ifdef __x86_64__
#pragma GCC unroll 8
    for (uint64_t i = 0; store == STREAMED && i < length; i += STREAMED_UNIT)
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
    for (uint64_t i = 0; store == STREAMED_UNALIGNED && i < length; i += sizeof(long long)) {
        long long word;
        memcpy(&word, from + i, sizeof word);
        _mm_stream_si64((void *)(to + i), word);
    }
    if (store != CACHED)
        return;
#endif
    (void)store;
    memcpy(to, from, length);
}

/* Inlined with a constant `length`, a run becomes a few moves. */
static inline __attribute__((always_inline)) void copy_runs(weave_t weave, uint64_t length,
                                                            store_t store)
{
    for (uint64_t plane = 0; plane < weave.count[0]; plane++) {
        char *to = weave.to.data + plane * weave.to.strides[0];
        const char *from = weave.from.data + plane * weave.from.strides[0];
        for (uint64_t row = 0; row < weave.count[1]; row++)
            for (uint64_t tile = 0; tile < weave.count[2]; tile++)
                copy_run(to + row * weave.to.strides[1] + tile * weave.to.strides[2],
                         from + row * weave.from.strides[1] + tile * weave.from.strides[2], length,
                         store);
    }
#ifdef __x86_64__
    if (store != CACHED)
        _mm_sfence();
#endif
}

static void copy(const weave_t *weave, bool streaming)
{
    uint64_t length = weave->length;
    const struct side *to = &weave->to;
    bool aligned = ((uintptr_t)to->data | to->strides[0] | to->strides[1]) % STREAMED_UNIT == 0;
    streaming &= length % STREAMED_UNIT == 0 && length * weave->count[2] >= SHORTEST_STREAMED_ROW;
    if (streaming && aligned && length == 128)
        copy_runs(*weave, 128, STREAMED);
    else if (streaming && aligned)
        copy_runs(*weave, length, STREAMED);
    else if (streaming)
        copy_runs(*weave, length, STREAMED_UNALIGNED);
    else if (length == 4)
        copy_runs(*weave, 4, CACHED);
    else if (length == 8)
        copy_runs(*weave, 8, CACHED);
    else if (length == 128)
        copy_runs(*weave, 128, CACHED);
    else
        copy_runs(*weave, length, CACHED);
}

strip_t strip_at(const grid_t *grid, uint64_t chunk, uint64_t most)
{
    strip_t strip = {.grid = grid, .first = grid_tile(grid, chunk)};
    const tile_t *first = &strip.first;
    strip.tiles = MIN(most, grid->across[2] - chunk % grid->across[2]);
    strip.width = MIN(strip.tiles * grid->tile[2], grid->layer[2] - first->start[2]);
    strip.bytes = first->count[0] * first->count[1] * strip.width * grid->element_size;
    return strip;
}

/* In up to three parts: a tile that is cut at its start, whole ones, and one cut at its end. */
static void move(const strip_t *strip, char *tiles, const sheet_t *sheet, bool to_tiles)
{
    const tile_t *first = &strip->first;
    uint64_t size = strip->grid->element_size, whole = strip->grid->tile[2];
    uint64_t low[TILE_DIMS], high[TILE_DIMS];
    for (int d = 0; d < TILE_DIMS; d++) {
        low[d] = MAX(first->start[d], sheet->start[d]);
        high[d] = MIN(first->start[d] + (d == 2 ? strip->width : first->count[d]),
                      sheet->start[d] + sheet->count[d]);
    }
    uint64_t column_bytes = first->count[0] * first->count[1] * size;
    uint64_t row = (low[0] - first->start[0]) * first->count[1] + low[1] - first->start[1];
    char *array = sheet->data + (low[0] - sheet->start[0]) * sheet->strides[0] +
                  (low[1] - sheet->start[1]) * sheet->strides[1];
    for (uint64_t x = low[2]; x < high[2];) {
        uint64_t edge = x - x % whole;
        uint64_t width = MIN(whole, strip->grid->layer[2] - edge);
        uint64_t taken = MIN(edge + width, high[2]) - x;
        uint64_t alike = taken == whole ? (high[2] - x) / whole : 1;
        struct side in_tiles = {
            tiles + (edge - first->start[2]) * column_bytes + (row * width + x - edge) * size,
            {first->count[1] * width * size, width * size, width * column_bytes}};
        struct side in_array = {array + (x - sheet->start[2]) * size,
                                {sheet->strides[0], sheet->strides[1], width * size}};
        copy(&(weave_t){taken * size,
                        {high[0] - low[0], high[1] - low[1], alike},
                        to_tiles ? in_tiles : in_array,
                        to_tiles ? in_array : in_tiles},
             !to_tiles && sheet->streaming);
        x += alike * taken;
    }
}

void strip_gather(const strip_t *strip, void *tiles, const sheet_t *sheet)
{
    move(strip, tiles, sheet, true);
}

void strip_scatter(const strip_t *strip, const void *tiles, const sheet_t *sheet)
{
    move(strip, (char *)tiles, sheet, false);
}
