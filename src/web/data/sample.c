#include "web/data/sample.h"

static void widen_range(sample_t *sample, const double *values, size_t count)
{
    double min = sample->min, max = sample->max;
    for (size_t i = 0; i < count; i++) {
        min = values[i] < min && values[i] > -INFINITY ? values[i] : min;
        max = values[i] > max && values[i] < INFINITY ? values[i] : max;
    }
    sample->min = min;
    sample->max = max;
}

static void copy_slab(void *context, uint64_t done, const double *values, size_t count)
{
    sample_t *sample = context;
    widen_range(sample, values, count);
    if (!sample->is_single)
        memcpy((double *)sample->values + done, values, count * sizeof *values);
    for (size_t i = 0; sample->is_single && i < count; i++)
        ((float *)sample->values)[done + i] = (float)values[i];
}

static weir_status_t take_strided(sample_t *sample, quantity_t *quantity, bool single)
{
    free(sample->values);
    sample->is_single = single;
    if (!(sample->values = malloc(MAX(sample->count, 1) * (single ? 4 : 8))))
        return fail_memory();
    return quantity_scan(quantity, &sample->region, copy_slab, sample);
}

/* Whether floats would give fewer than some thousand shades, or leave their range. */
static bool needs_doubles(const sample_t *sample)
{
    double largest = fmax(fabs(sample->min), fabs(sample->max));
    return sample->min <= sample->max && largest > 0 &&
           (largest > 1e37 || largest < 1e-30 ||
            (sample->min < sample->max && sample->max - sample->min < 1e-4 * largest));
}

typedef struct binning {
    sample_t *sample;
    uint64_t width;
    uint64_t count; /* of the numbers so far in the current bin, and their sum */
    double sum;
} binning_t;

static void bin_slab(void *context, uint64_t done, const double *values, size_t count)
{
    binning_t *binning = context;
    sample_t *sample = binning->sample;
    widen_range(sample, values, count);
    for (size_t i = 0; i < count;) {
        uint64_t bin = (done + i) / binning->width, within = (done + i) % binning->width;
        if (within == 0) {
            *binning = (binning_t){sample, binning->width, 0, 0};
            sample->low[bin] = sample->high[bin] = NAN;
        }
        double low = sample->low[bin], high = sample->high[bin];
        for (size_t end = MIN(count, i + binning->width - within); i < end; i++) {
            if (isnan(values[i]))
                continue;
            low = low <= values[i] ? low : values[i];
            high = high >= values[i] ? high : values[i];
            binning->sum += values[i];
            binning->count++;
        }
        sample->low[bin] = low;
        sample->high[bin] = high;
        ((double *)sample->values)[bin] =
            binning->count ? binning->sum / (double)binning->count : NAN;
    }
}

static weir_status_t take_binned(sample_t *sample, quantity_t *quantity, const region_t *whole)
{
    sample->values = calloc(sample->count, sizeof(double));
    sample->low = calloc(sample->count, sizeof(double));
    sample->high = calloc(sample->count, sizeof(double));
    if (!sample->values || !sample->low || !sample->high)
        return fail_memory();
    binning_t binning = {sample, sample->region.stride[whole->kept[0]], 0, 0};
    return quantity_scan(quantity, whole, bin_slab, &binning);
}

static weir_status_t take_axis(sample_t *sample, const quantity_t *quantity, int k)
{
    const region_t *region = &sample->region;
    int d = region->kept[k];
    sample->axes[k] = axis_of(quantity, d);
    if (!(sample->coordinates[k] = calloc(MAX(region->box.count[d], 1), sizeof(double))))
        return fail_memory();
    return axis_read(&sample->axes[k], region->box.start[d], region->stride[d],
                     region->box.count[d], sample->coordinates[k]);
}

weir_status_t sample_take(sample_t *sample, quantity_t *quantity, const region_t *region,
                          const uint64_t *sizes, bool compact)
{
    *sample = (sample_t){.region = *region, .min = INFINITY, .max = -INFINITY};
    if (region->kept_count > MOST_KEPT)
        return fail(WEIR_INVALID, "the selection keeps %d dimensions; fix all but %d",
                    region->kept_count, MOST_KEPT);
    for (int k = 0; k < region->kept_count; k++) {
        int d = region->kept[k];
        uint64_t count = region->box.count[d], size = MIN(sizes[k], MOST_SIDE);
        uint64_t stride = sample->region.stride[d] = MAX((count + size - 1) / size, 1);
        sample->region.box.count[d] = (count + stride - 1) / stride;
    }
    sample->count = region_volume(&sample->region);
    if (sample->count > MOST_SAMPLES)
        return fail(WEIR_FULL, "that is %zu samples, and the limit is %d; lower the size",
                    sample->count, MOST_SAMPLES);

    if (region->kept_count == 1 && sample->region.stride[region->kept[0]] > 1)
        TRY(take_binned(sample, quantity, region));
    else
        TRY(take_strided(sample, quantity, compact && region->kept_count > 1));
    if (sample->is_single && needs_doubles(sample))
        TRY(take_strided(sample, quantity, false));
    if (sample->min > sample->max)
        sample->min = sample->max = NAN;
    for (int k = 0; k < region->kept_count; k++)
        TRY(take_axis(sample, quantity, k));
    return WEIR_OK;
}

void sample_free(sample_t *sample)
{
    free(sample->values);
    free(sample->low);
    free(sample->high);
    for (int k = 0; k < MOST_KEPT; k++)
        free(sample->coordinates[k]);
}
