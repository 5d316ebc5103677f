#include "array/engine/file/strip.h"

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Runs of `length` bytes, three deep: planes, rows, and tiles along a row. */
typedef struct shuttle {
    uint64_t length;
    uint64_t count[3];
    struct side {
        char *data;
        uint64_t strides[3];
    } to, from;
    uint64_t lead; /* when gathering: how far ahead to prefetch the source */
} shuttle_t;

typedef enum manner { CACHED, PREFETCHED, STREAMED, STREAMED_UNALIGNED } manner_t;

enum { STREAMED_UNIT = 16, SHORTEST_STREAMED_ROW = 512, CACHE_LINE = 64, USUAL_RUN = CACHE_LINE };

/* The first level has too few lines under way at once, and the tiles' stride evicts them. */
enum { TO_SECOND_LEVEL = 2 };

static inline __attribute__((always_inline)) void
copy_run(char *to, const char *from, uint64_t length, manner_t manner, uint64_t lead)
{
    for (uint64_t i = 0; manner == PREFETCHED && i < length; i += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)from + lead + i), 0, TO_SECOND_LEVEL);
#ifdef __x86_64__
#pragma GCC unroll 8
    for (uint64_t i = 0; manner == STREAMED && i < length; i += STREAMED_UNIT)
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
    for (uint64_t i = 0; manner == STREAMED_UNALIGNED && i < length; i += sizeof(long long)) {
        long long word;
        memcpy(&word, from + i, sizeof word);
        _mm_stream_si64((void *)(to + i), word);
    }
    if (manner >= STREAMED)
        return;
#endif
    memcpy(to, from, length);
}

static inline __attribute__((always_inline)) void copy_runs(shuttle_t shuttle, uint64_t length,
                                                            manner_t manner)
{
    for (uint64_t plane = 0; plane < shuttle.count[0]; plane++) {
        char *to = shuttle.to.data + plane * shuttle.to.strides[0];
        const char *from = shuttle.from.data + plane * shuttle.from.strides[0];
        for (uint64_t row = 0; row < shuttle.count[1]; row++)
            for (uint64_t tile = 0; tile < shuttle.count[2]; tile++)
                copy_run(to + row * shuttle.to.strides[1] + tile * shuttle.to.strides[2],
                         from + row * shuttle.from.strides[1] + tile * shuttle.from.strides[2],
                         length, manner, shuttle.lead);
    }
#ifdef __x86_64__
    if (manner >= STREAMED)
        _mm_sfence();
#endif
}

/* With a constant length, a run becomes a few moves. */
static inline __attribute__((always_inline)) void copy_in(const shuttle_t *shuttle, manner_t manner)
{
    if (shuttle->length == USUAL_RUN)
        copy_runs(*shuttle, USUAL_RUN, manner);
    else if (shuttle->length == USUAL_RUN / 2)
        copy_runs(*shuttle, USUAL_RUN / 2, manner);
    else if (shuttle->length == sizeof(float) && manner < STREAMED)
        copy_runs(*shuttle, sizeof(float), manner);
    else if (shuttle->length == sizeof(double) && manner < STREAMED)
        copy_runs(*shuttle, sizeof(double), manner);
    else
        copy_runs(*shuttle, shuttle->length, manner);
}

/* The scattered stores keep the processor from running ahead by itself. */
static void gather(shuttle_t shuttle)
{
    enum { LEAD = 8192 };
    shuttle.lead = (LEAD / (shuttle.length * shuttle.count[2]) + 1) * shuttle.from.strides[1];
    copy_in(&shuttle, PREFETCHED);
}

static void scatter(shuttle_t shuttle, bool streaming)
{
    const struct side *to = &shuttle.to;
    if (!streaming || shuttle.length % STREAMED_UNIT != 0 ||
        shuttle.length * shuttle.count[2] < SHORTEST_STREAMED_ROW)
        copy_in(&shuttle, CACHED);
    else if (((uintptr_t)to->data | to->strides[0] | to->strides[1]) % STREAMED_UNIT == 0)
        copy_in(&shuttle, STREAMED);
    else
        copy_in(&shuttle, STREAMED_UNALIGNED);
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
        uint64_t planes = high[0] - low[0], rows = high[1] - low[1];
        if (to_tiles)
            gather((shuttle_t){taken * size, {planes, rows, alike}, in_tiles, in_array, 0});
        else
            scatter((shuttle_t){taken * size, {planes, rows, alike}, in_array, in_tiles, 0},
                    sheet->streaming);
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
