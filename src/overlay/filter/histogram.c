/* DATA_HISTOGRAM. */
#include <math.h>

#include "overlay/filter/catalog.h"
#include "overlay/filter/numbers.h"

enum { MOST_BINS = 1 << 16 };
/* The counts that follow the bins. */
enum { BELOW, ABOVE, NOT_A_NUMBER, EXTRA_COUNTS };

typedef struct binning {
    const numbers_t *numbers;
    double min, max;
    uint64_t bins;
} binning_t;

static weir_status_t open_histogram(vertex_t *vertex, const spec_t *spec)
{
    binning_t *binning = vertex->state;
    TRY(spec_real(spec->parameters[0], "min", &binning->min));
    TRY(spec_real(spec->parameters[1], "max", &binning->max));
    TRY(spec_count(spec->parameters[2], "bins", MOST_BINS, &binning->bins));
    if (binning->min >= binning->max)
        return fail(WEIR_INVALID, "min (%s) must be less than max (%s)", spec->parameters[0],
                    spec->parameters[1]);
    if (!isfinite((binning->max - binning->min) * (double)binning->bins))
        return fail(WEIR_INVALID, "min and max are too far apart");
    return numbers_named(spec->parameters[3], &binning->numbers);
}

static size_t size_of_counts(const binning_t *binning)
{
    return (binning->bins + EXTRA_COUNTS) * sizeof(uint64_t);
}

static const char *fault_in(const vertex_t *vertex, const packet_t *packet)
{
    const binning_t *binning = vertex->state;
    if (is_new_to(vertex, packet))
        return numbers_fill(binning->numbers, packet->size) ? NULL : NOT_WHOLE_NUMBERS;
    return packet->size == size_of_counts(binning) ? NULL : DAMAGED_PARTIAL;
}

/* Multiplying first keeps a whole number that is on an edge in the bin which starts there. */
static size_t bin_of(const binning_t *binning, double value)
{
    if (isnan(value))
        return binning->bins + NOT_A_NUMBER;
    if (value < binning->min || value > binning->max)
        return binning->bins + (value < binning->min ? BELOW : ABOVE);
    double bin = (value - binning->min) * (double)binning->bins / (binning->max - binning->min);
    return MIN((size_t)bin, binning->bins - 1);
}

static weir_status_t count_values(vertex_t *vertex, bundle_t *set)
{
    const binning_t *binning = vertex->state;
    vertex_sift(vertex, set, fault_in);
    if (set->count == 0)
        return WEIR_OK;
    label_t label;
    void *data;
    TRY(vertex_label(vertex, set->items, set->count, &label));
    TRY(vertex_make(vertex, label, size_of_counts(binning), &data));
    uint64_t *counts = memset(data, 0, size_of_counts(binning));
    for (size_t i = 0; i < set->count; i++) {
        const packet_t *packet = set->items[i];
        if (is_new_to(vertex, packet))
            for (size_t j = 0; j < packet->size >> binning->numbers->shift; j++)
                counts[bin_of(binning, binning->numbers->real_at(packet->data, j))]++;
        else
            for (size_t j = 0; j < binning->bins + EXTRA_COUNTS; j++)
                counts[j] += ((const uint64_t *)packet->data)[j];
    }
    return WEIR_OK;
}

const filter_t histogram_filter = {
    .name = "DATA_HISTOGRAM",
    .usage = "(min,max,bins[,type])",
    .fewest = 3,
    .most = 4,
    .role = REDUCES,
    .state_size = sizeof(binning_t),
    .open = open_histogram,
    .run = count_values,
};
