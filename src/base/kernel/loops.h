/* The body of every variant. The file that includes this first defines:
 *
 *   VARIANT, VARIANT_NAME   the table to define, and its name
 *   vector_t                a vector of doubles
 *   widen(type, data)       a vector of the elements at `data`
 *   lesser(a, b), greater(a, b), add_square(sum, a)
 *   store_streaming(to, a), finish_streaming()
 */
#define XXH_INLINE_ALL  /* so that xxHash is compiled for the instruction set of this variant */
#define XXH_NO_PREFETCH /* add_group() fetches ahead, and so does the processor */
#include <math.h>
#include <xxhash.h>

#include "base/memory.h"

typedef int64_t mask_t __attribute__((vector_size(sizeof(vector_t))));

enum { LANES = sizeof(vector_t) / sizeof(double), CACHE_LINE = 64 };

/* ---- Copy and checksum ---- */

ALWAYS_INLINE void copy_line(unsigned char *to, const unsigned char *from, bool streaming)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < CACHE_LINE; i += sizeof(vector_t)) {
        vector_t bytes;
        memcpy(&bytes, from + i, sizeof bytes);
        if (streaming)
            store_streaming(to + i, bytes);
        else
            memcpy(to + i, &bytes, sizeof bytes);
    }
}

static void copy(void *destination, const void *source, size_t size, bool streaming)
{
    unsigned char *to = destination;
    const unsigned char *from = source;
    size_t done = MIN(size, -(uintptr_t)to % CACHE_LINE);
    memcpy(to, from, done);
    if (streaming)
        for (; size - done >= CACHE_LINE; done += CACHE_LINE)
            copy_line(to + done, from + done, true);
    else
        for (; size - done >= CACHE_LINE; done += CACHE_LINE)
            copy_line(to + done, from + done, false);
    memcpy(to + done, from + done, size - done);
}

static uint64_t checksum(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

/* ---- Statistics ---- */

typedef struct lanes {
    vector_t origin, fills[2];
    vector_t min, max, sum, squares[2];
    mask_t nan_count, gap_count;
} lanes_t;

ALWAYS_INLINE vector_t splat(double value)
{
    return value - (vector_t){0};
}

/* A gap becomes the origin, which changes neither the extremes nor the sums. */
ALWAYS_INLINE vector_t take(lanes_t *lanes, weir_type_t type, bool gaps, const unsigned char *data)
{
    vector_t values = widen(type, data);
    if (!gaps)
        return values;
    mask_t nan = (mask_t)(values != values); /* NOLINT(misc-redundant-expression) */
    /* At most one of the three is all ones. Adding them compiles better than or-ing them. */
    mask_t gap = nan + (mask_t)(values == lanes->fills[0]) + (mask_t)(values == lanes->fills[1]);
    lanes->nan_count -= nan;
    lanes->gap_count -= gap;
    return (vector_t)(((mask_t)values & ~gap) | ((mask_t)lanes->origin & gap));
}

/* Four vectors at a time, paired off, so that no step waits long for the one before. */
ALWAYS_INLINE void add_group(lanes_t *lanes, weir_type_t type, bool gaps, const unsigned char *data,
                             size_t stride)
{
    /* The next span is on its way from memory while this one is summed. */
#pragma GCC unroll 4
    for (size_t i = 0; i < 4 * stride; i += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)data + CHECKSUM_SPAN + i), 0, 2);
    vector_t a = take(lanes, type, gaps, data), b = take(lanes, type, gaps, data + stride);
    vector_t c = take(lanes, type, gaps, data + 2 * stride);
    vector_t d = take(lanes, type, gaps, data + 3 * stride);
    lanes->min = lesser(lanes->min, lesser(lesser(a, b), lesser(c, d)));
    lanes->max = greater(lanes->max, greater(greater(a, b), greater(c, d)));
    a -= lanes->origin;
    b -= lanes->origin;
    c -= lanes->origin;
    d -= lanes->origin;
    lanes->sum += (a + b) + (c + d);
    lanes->squares[0] = add_square(add_square(lanes->squares[0], a), b);
    lanes->squares[1] = add_square(add_square(lanes->squares[1], c), d);
}

ALWAYS_INLINE void add_lanes(sums_t *sums, const lanes_t *lanes)
{
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        sums->min = MIN(sums->min, lanes->min[i]);
        sums->max = MAX(sums->max, lanes->max[i]);
        sums->sum += lanes->sum[i];
        sums->squares += lanes->squares[0][i] + lanes->squares[1][i];
        sums->nan_count += (uint64_t)lanes->nan_count[i];
        sums->fill_count += (uint64_t)(lanes->gap_count[i] - lanes->nan_count[i]);
    }
}

ALWAYS_INLINE void add_one(sums_t *sums, const series_t *series, double value)
{
    if (isnan(value)) {
        sums->nan_count++;
    } else if (value == series->fills[0] || value == series->fills[1]) {
        sums->fill_count++;
    } else {
        sums->min = MIN(sums->min, value);
        sums->max = MAX(sums->max, value);
        sums->sum += value - series->origin;
        sums->squares += (value - series->origin) * (value - series->origin);
    }
}

/* `type` and `size` are constants at each call, which leaves loops with no branch in them. */
ALWAYS_INLINE sums_t sum_as(const series_t *series, weir_type_t type, size_t size)
{
    vector_t origin = splat(series->origin);
    lanes_t lanes = {.origin = origin,
                     .fills = {splat(series->fills[0]), splat(series->fills[1])},
                     .min = origin,
                     .max = origin};
    sums_t sums = {.min = series->origin, .max = series->origin};
    size_t grouped = series->count - series->count % (4 * LANES), stride = LANES * size;
    const unsigned char *next = series->data, *end = next + grouped * size;
    if (series->has_gaps)
        for (; next < end; next += 4 * stride)
            add_group(&lanes, type, true, next, stride);
    else
        for (; next < end; next += 4 * stride)
            add_group(&lanes, type, false, next, stride);
    add_lanes(&sums, &lanes);
    for (size_t i = grouped; i < series->count; i++)
        add_one(&sums, series, series_element(type, series->data, i));
    return sums;
}

static void sum(const series_t *series, sums_t *sums)
{
    /* clang-format off */
    switch (series->type) {
    case WEIR_I8: *sums = sum_as(series, WEIR_I8, 1); break;
    case WEIR_U8: *sums = sum_as(series, WEIR_U8, 1); break;
    case WEIR_I16: *sums = sum_as(series, WEIR_I16, 2); break;
    case WEIR_U16: *sums = sum_as(series, WEIR_U16, 2); break;
    case WEIR_I32: *sums = sum_as(series, WEIR_I32, 4); break;
    case WEIR_U32: *sums = sum_as(series, WEIR_U32, 4); break;
    case WEIR_F32: *sums = sum_as(series, WEIR_F32, 4); break;
    default: *sums = sum_as(series, WEIR_F64, 8); break;
    }
    /* clang-format on */
}

const variant_t VARIANT = {
    .name = VARIANT_NAME,
    .copy = copy,
    .finish_streaming = finish_streaming,
    .checksum = checksum,
    .sum = sum,
};
