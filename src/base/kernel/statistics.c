/* From elements of any type to a tally, by way of a variant's sums over doubles. */
#include <math.h>

#include "base/kernel/variant.h"
#include "base/memory.h"

/* Elements that are turned into doubles at a time, on the stack, where a type needs that. */
enum { BATCH = 1024 };

/* Differences within this range can be squared and summed with no overflow or underflow. */
static const double SAFE_MIN = 0x1p-400, SAFE_MAX = 0x1p400;

static bool is_gap(const series_t *series, double value)
{
    return isnan(value) || value == series->fills[0] || value == series->fills[1];
}

static series_t series_of_doubles(const double *values, size_t count)
{
    return (series_t){WEIR_F64, (const unsigned char *)values, count, values[0], false, {NAN, NAN}};
}

static void set_moments(tally_t *part, double origin, const sums_t *sums)
{
    double shift = sums->sum / (double)part->count;
    double variance = sums->squares / (double)part->count - shift * shift;
    tally_set_mean(part, origin, shift);
    part->deviation = variance > 0 ? sqrt(variance) : 0;
}

/* For magnitudes whose squares a double cannot hold: works in units of a power of two. */
static void set_scaled_moments(tally_t *part, const series_t *series)
{
    double unit = MAX(fabs(part->min.f), fabs(part->max.f)) > 1 ? 0x1p700 : 0x1p-700;
    double scale = 1 / unit, origin = series->origin * scale;
    sums_t sums = {0};
    for (size_t i = 0; i < series->count; i++) {
        double value = series_element(WEIR_F64, series->data, i);
        double difference = is_gap(series, value) ? 0 : value * scale - origin;
        sums.sum += difference;
        sums.squares += difference * difference;
    }
    set_moments(part, origin, &sums);
    part->mean *= unit;
    part->mean_rest *= unit;
    part->deviation *= unit;
}

/* Counts the gaps before the first value, drops them, and makes that value the origin. */
static void find_origin(series_t *series, size_t element_size, tally_t *part)
{
    for (; series->count > 0; series->count--, series->data += element_size) {
        series->origin = series_element(series->type, series->data, 0);
        if (!is_gap(series, series->origin))
            return;
        ++*(isnan(series->origin) ? &part->nan_count : &part->fill_count);
        series->has_gaps = true;
    }
}

/* Most data has no gaps, so the quick loop is tried first, until its result casts doubt. */
static bool may_have_gaps(const series_t *series, const sums_t *sums)
{
    return isnan(sums->sum) || (sums->min <= series->fills[0] && series->fills[0] <= sums->max) ||
           (sums->min <= series->fills[1] && series->fills[1] <= sums->max);
}

/* Fills in `part`, whose extremes are left as doubles. */
static void summarise(const variant_t *variant, series_t *series, size_t element_size,
                      tally_t *part)
{
    find_origin(series, element_size, part);
    if (series->count == 0)
        return;
    sums_t sums;
    variant->sum(series, &sums);
    if (!series->has_gaps && may_have_gaps(series, &sums)) {
        series->has_gaps = true;
        variant->sum(series, &sums);
    }
    part->nan_count += sums.nan_count;
    part->fill_count += sums.fill_count;
    part->count = series->count - sums.nan_count - sums.fill_count;
    part->min.f = sums.min;
    part->max.f = sums.max;

    double range = sums.max - sums.min;
    if (isinf(sums.min) || isinf(sums.max)) {
        part->mean = sums.min + sums.max;
        part->deviation = NAN;
    } else if (range > SAFE_MAX || (range > 0 && range < SAFE_MIN)) {
        set_scaled_moments(part, series);
    } else {
        set_moments(part, series->origin, &sums);
    }
}

static void add_series(const variant_t *variant, tally_t *tally, const unsigned char *data,
                       size_t count, size_t element_size)
{
    bool has_gaps = tally->fill_count > 0 || tally->nan_count > 0;
    series_t series = {tally->type, data, count, 0, has_gaps, {NAN, NAN}};
    for (int i = 0; i < tally->fills.count; i++)
        series.fills[i] = series_element(tally->type, tally->fills.values[i], 0);
    if (series.fills[1] == series.fills[0])
        series.fills[1] = NAN;
    tally_t part;
    tally_start(&part, tally->type, NULL);
    summarise(variant, &series, element_size, &part);
    if (tally->type <= WEIR_U64) {
        part.min.i = (int64_t)part.min.f;
        part.max.i = (int64_t)part.max.f;
    }
    tally_merge(tally, &part);
}

static bool is_fill(const fills_t *fills, const unsigned char *element, size_t size)
{
    return (fills->count > 0 && memcmp(element, fills->values[0], size) == 0) ||
           (fills->count > 1 && memcmp(element, fills->values[1], size) == 0);
}

/* A double would round a 64-bit integer, so the extremes are found here, and the sums are of each
 * value's distance above the least. Flipping the top bit orders signed values as unsigned ones. */
static void add_wide_integers(const variant_t *variant, tally_t *tally, const unsigned char *data,
                              size_t count)
{
    uint64_t flip = tally->type == WEIR_I64 ? (uint64_t)1 << 63 : 0, min = UINT64_MAX, max = 0;
    union {
        uint64_t integers[BATCH];
        double distances[BATCH];
    } batch;
    bool has_fills = tally->fills.count > 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++, data += sizeof(uint64_t)) {
        uint64_t value;
        memcpy(&value, data, sizeof value);
        if (has_fills && is_fill(&tally->fills, data, sizeof value))
            continue;
        batch.integers[kept++] = value ^= flip;
        min = MIN(min, value);
        max = MAX(max, value);
    }
    tally->fill_count += count - kept;
    if (kept == 0)
        return;
    if (max - min <= INT64_MAX) /* signed numbers convert in one instruction */
        for (size_t i = 0; i < kept; i++)
            batch.distances[i] = (double)(int64_t)(batch.integers[i] - min);
    else
        for (size_t i = 0; i < kept; i++)
            batch.distances[i] = (double)(batch.integers[i] - min);
    series_t series = series_of_doubles(batch.distances, kept);
    tally_t part = {.min.u = min ^ flip, .max.u = max ^ flip, .count = kept};
    sums_t sums;
    variant->sum(&series, &sums);
    set_moments(&part, series.origin, &sums);
    /* The least value, in two pieces that are each exactly a double. */
    uint64_t low = min % 2048;
    double high = (double)(min - low) - (double)flip;
    tally_set_mean(&part, high, part.mean + (double)low);
    tally_merge(tally, &part);
}

ALWAYS_INLINE void add_complex(const variant_t *variant, tally_t *tally, const unsigned char *data,
                               size_t count, weir_type_t half, size_t size)
{
    double magnitudes[BATCH];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++, data += size) {
        magnitudes[kept] =
            kernel_magnitude(series_element(half, data, 0), series_element(half, data, 1));
        kept += isnan(magnitudes[kept]) || !is_fill(&tally->fills, data, size);
    }
    tally->fill_count += count - kept;
    if (kept == 0)
        return;
    series_t series = series_of_doubles(magnitudes, kept);
    tally_t part = {0};
    summarise(variant, &series, sizeof(double), &part);
    tally_merge(tally, &part);
}

void variant_tally(const variant_t *variant, tally_t *tally, const void *data, size_t size)
{
    weir_type_t type = tally->type;
    if (type < WEIR_I8 || type > WEIR_C128)
        return;
    size_t element_size = weir_type_size(type), count = size >> __builtin_ctzl(element_size);
    if (type != WEIR_I64 && type != WEIR_U64 && type < WEIR_C64) {
        add_series(variant, tally, data, count, element_size);
        return;
    }
    for (size_t done = 0; done < count; done += BATCH) {
        const unsigned char *batch = (const unsigned char *)data + done * element_size;
        size_t length = MIN(count - done, BATCH);
        if (type == WEIR_C64)
            add_complex(variant, tally, batch, length, WEIR_F32, 2 * sizeof(float));
        else if (type == WEIR_C128)
            add_complex(variant, tally, batch, length, WEIR_F64, 2 * sizeof(double));
        else
            add_wide_integers(variant, tally, batch, length);
    }
}
