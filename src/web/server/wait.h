/* Waiting for another thread. */
#ifndef WEIR_WEB_SERVER_WAIT_H
#define WEIR_WEB_SERVER_WAIT_H

#include <pthread.h>

#include "web/print.h"

/* Waits on a condition until a finite time of clock_now(). False if that has come. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline)
{
    struct timespec until = {(time_t)deadline, (long)(fmod(deadline, 1) * 1e9)};
    return clock_now() < deadline &&
           pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

#endif
