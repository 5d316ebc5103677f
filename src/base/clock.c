#include "base/clock.h"

#include <math.h>
#include <time.h>

#include <weir/base.h>

double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_deadline(double timeout)
{
    return timeout < 0 ? INFINITY : clock_now() + timeout;
}

double clock_left(double deadline)
{
    return isinf(deadline) ? WEIR_FOREVER : fmax(deadline - clock_now(), 0);
}

void clock_sleep(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    nanosleep(&span, NULL);
}
