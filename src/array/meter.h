/* Where a writer's time goes. It runs only once there is a file to keep the result, so that a
 * stream of small steps never reads the clock. */
#ifndef WEIR_ARRAY_METER_H
#define WEIR_ARRAY_METER_H

#include "array/remark.h"

typedef struct reading {
    uint64_t bytes;
    double seconds[PHASE_COUNT];
} reading_t;

typedef struct meter {
    bool is_running;
    double began, next_report;
    uint64_t step_bytes;
    reading_t mine;
    remark_t report; /* rank 0's, of all ranks */
} meter_t;

static inline double meter_now(const meter_t *meter)
{
    return meter->is_running ? clock_now() : 0;
}

/* Charges a phase with the time since `start`, which meter_now() gave, and returns the time. */
static inline double meter_charge(meter_t *meter, int phase, double start)
{
    double now = start > 0 ? clock_now() : 0;
    meter->mine.seconds[phase] += now - start;
    return now;
}

/* Collective: brings rank 0's report up to date. */
weir_status_t meter_report(meter_t *meter, const group_t *group, uint64_t commits);

#endif
