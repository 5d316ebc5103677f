#include "array/engine/stream/pace.h"

#include <math.h>

#define SMALLEST_STREAMED (4 * KIB)
#define SMALLEST_TIMED (64 * KIB)

/* Streaming stores leave the reader to fetch from memory, so they must win clearly. */
#define MARGIN 1.5

/* A trial of streaming stores also costs the reader, and the next copy to that place. So they are
 * rare while ordinary stores are the quicker by what is known. */
enum { COPIES_PER_TRIAL = 64, COPIES_PER_IDLE_TRIAL = 1024 };

void pace_copy(pace_t *pace, pass_t *pass, const void *data, uint64_t bytes, uint64_t step_bytes)
{
    pass->streaming = bytes >= SMALLEST_STREAMED && kernel_streams(step_bytes);
    if (pass->streaming || bytes < SMALLEST_TIMED || !pass->copy) {
        kernel_pass(pass, data, bytes);
        return;
    }
    bool streams = pace->cost[true] > 0 && pace->cost[false] > MARGIN * pace->cost[true];
    unsigned period =
        pace->cost[false] < pace->cost[true] ? COPIES_PER_IDLE_TRIAL : COPIES_PER_TRIAL;
    pass->streaming = streams != (++pace->copies % period == 0);
    double start = clock_now();
    kernel_pass(pass, data, bytes);
    double cost = (clock_now() - start) / (double)bytes;

    /* A copy can be interrupted but not hurried, so a low figure is believed sooner. */
    double *known = &pace->cost[pass->streaming];
    *known = *known > 0 ? fmin(cost, 1.25 * *known) : cost;
}
