/* One-shot timers: a heap, and one timerfd that is set no later than the earliest of them. */
#ifndef WEIR_NET_TIMER_H
#define WEIR_NET_TIMER_H

#include <time.h>

#include "net/loop.h"

struct weir_timer {
    weir_endpoint_t *endpoint;
    weir_timer_fn *fire;
    void *context;
    double due;
    size_t place; /* in the heap, counting from 1; 0 if stopped */
};

typedef struct timers {
    int fd;
    watch_t watch;
    double programmed; /* when `fd` expires */
    ARRAY_OF(weir_timer_t *) heap;
    size_t existing; /* the heap has room for all, so that starting one cannot fail */
    list_t created;  /* by the program */
} timers_t;

weir_status_t timers_open(weir_endpoint_t *endpoint);
void timers_close(timers_t *timers);

weir_status_t timer_init(weir_timer_t *timer, weir_endpoint_t *endpoint, weir_timer_fn *fire,
                         void *context);
void timer_destroy(weir_timer_t *timer);

/* WEIR_FOREVER stops it. */
void timer_start(weir_timer_t *timer, double seconds);
void timer_stop(weir_timer_t *timer);

static inline bool timer_is_running(const weir_timer_t *timer)
{
    return timer->place != 0;
}

struct timespec timespec_from(double seconds);

#endif
