/* Starting and merging tallies. */
#include <math.h>

#include "base/kernel/variant.h"

void tally_start(tally_t *tally, weir_type_t type, const fills_t *fills)
{
    static const tally_t empty;
    *tally = empty;
    tally->type = type;
    if (fills)
        tally->fills = *fills;
}

static bool is_less(weir_type_t type, weir_number_t a, weir_number_t b)
{
    if (type <= WEIR_I64)
        return a.i < b.i;
    return type <= WEIR_U64 ? a.u < b.u : a.f < b.f;
}

/* Chan's pairwise update, with no intermediate that can overflow. `major` has the larger count, so
 * its mean moves by at most half the gap. */
static void merge_moments(tally_t *into, const tally_t *major, const tally_t *minor)
{
    if (!isfinite(major->mean) || !isfinite(minor->mean)) {
        into->mean = major->mean + minor->mean;
        into->deviation = NAN;
        return;
    }
    double share = (double)minor->count / (double)(major->count + minor->count);
    double half_gap =
        (minor->mean / 2 - major->mean / 2) + (minor->mean_rest - major->mean_rest) / 2;
    double within = hypot(sqrt(1 - share) * major->deviation, sqrt(share) * minor->deviation);
    into->deviation = hypot(within, 2 * sqrt(share * (1 - share)) * half_gap);
    tally_set_mean(into, major->mean, major->mean_rest + 2 * share * half_gap);
}

void tally_merge(tally_t *into, const tally_t *other)
{
    into->nan_count += other->nan_count;
    into->fill_count += other->fill_count;
    if (other->count == 0)
        return;
    if (into->count == 0 || is_less(into->type, other->min, into->min))
        into->min = other->min;
    if (into->count == 0 || is_less(into->type, into->max, other->max))
        into->max = other->max;
    if (into->count == 0) {
        into->mean = other->mean;
        into->mean_rest = other->mean_rest;
        into->deviation = other->deviation;
    } else if (into->count >= other->count) {
        merge_moments(into, into, other);
    } else {
        merge_moments(into, other, into);
    }
    into->count += other->count;
}
