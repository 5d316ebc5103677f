#include "array/engine/file/gauge.h"

#include <math.h>

/* Seconds a byte. Until something has been timed, any pace will do. */
#define SOME_PACE 1e-9

/* While its first write is under way, a subfile may prove to be this much slower than the rest. */
#define DOUBT 8.0

/* An idle subfile looks this much quicker after each step, so that in time it is tried again. */
#define FORGIVENESS 0.8

char gauge_zeros[SMALLEST_TIMED];

double gauge_pace(const gauge_t *gauge, double otherwise)
{
    double bytes = gauge->bytes;
    return bytes >= SMALLEST_TIMED ? gauge->seconds / bytes : otherwise;
}

double gauge_forecast(const gauge_t *gauge, uint64_t bytes, double quickest, double now)
{
    double under_way = (double)gauge->under_way;
    double guess = isinf(quickest) ? SOME_PACE : quickest;
    double pace = gauge_pace(gauge, under_way > 0 ? DOUBT * guess : guess);
    /* On average, what is under way is half done. */
    return fmax(gauge->busy_until - now, under_way * pace / 2) + (double)bytes * pace;
}

void gauge_begin(gauge_t *gauge, uint64_t bytes, double quickest, double now)
{
    double pace = gauge_pace(gauge, isinf(quickest) ? SOME_PACE : quickest);
    gauge->busy_until = fmax(gauge->busy_until, now) + (double)bytes * pace;
    gauge->under_way += bytes;
}

/* Time in which several ranks were at work counts once. */
void gauge_end(gauge_t *gauge, uint64_t bytes, double began, double now)
{
    double before = atomic_exchange(&gauge->last_done, now);
    gauge_add(gauge, bytes, fmax(now - fmax(began, before), 0));
    gauge->under_way -= bytes;
}

void gauge_add(gauge_t *gauge, uint64_t bytes, double seconds)
{
    gauge->seconds = gauge->seconds + seconds;
    gauge->bytes = gauge->bytes + (double)bytes;
    gauge->was_used = true;
}

void gauge_age(gauge_t *gauge, uint64_t step)
{
    uint64_t before = gauge->step;
    if (before >= step || !atomic_compare_exchange_strong(&gauge->step, &before, step))
        return;
    bool was_used = atomic_exchange(&gauge->was_used, false);
    double weight = was_used && gauge->bytes >= 2 * SMALLEST_TIMED ? 0.5 : 1;
    gauge->seconds = gauge->seconds * (was_used ? weight : FORGIVENESS);
    gauge->bytes = gauge->bytes * weight;
    gauge->busy_until = 0; /* the step has been flushed */
}
