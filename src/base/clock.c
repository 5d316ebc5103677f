#include "base/clock.h"

#include <math.h>
#include <time.h>

#include <weir/base.h>

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double clock_wall(void)
{
    return seconds_on(CLOCK_REALTIME);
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

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline)
{
    if (isinf(deadline))
        return pthread_cond_wait(condition, mutex) == 0;
    struct timespec until = {(time_t)deadline, (long)(fmod(deadline, 1) * 1e9)};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}
