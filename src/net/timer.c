#include "net/timer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "net/endpoint.h"

typedef struct created_timer {
    weir_timer_t timer;
    list_t node;
} created_timer_t;

struct timespec timespec_from(double seconds)
{
    const double longest = 1e9;
    seconds = fmin(seconds, longest);
    return (struct timespec){(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
}

static weir_timer_t *at(const timers_t *timers, size_t place)
{
    return timers->heap.items[place - 1];
}

static void put(timers_t *timers, size_t place, weir_timer_t *timer)
{
    timers->heap.items[place - 1] = timer;
    timer->place = place;
}

/* Puts `timer` in the heap, where `place` is vacant. */
static void sift(timers_t *timers, size_t place, weir_timer_t *timer)
{
    for (; place > 1 && at(timers, place / 2)->due > timer->due; place /= 2)
        put(timers, place, at(timers, place / 2));
    for (size_t child; (child = 2 * place) <= timers->heap.count; place = child) {
        child += child < timers->heap.count && at(timers, child + 1)->due < at(timers, child)->due;
        if (at(timers, child)->due >= timer->due)
            break;
        put(timers, place, at(timers, child));
    }
    put(timers, place, timer);
}

static void program(timers_t *timers, double due)
{
    struct itimerspec setting = {0};
    if (!isinf(due))
        setting.it_value = timespec_from(due);
    timerfd_settime(timers->fd, TFD_TIMER_ABSTIME, &setting, NULL);
    timers->programmed = due;
}

void timer_stop(weir_timer_t *timer)
{
    if (!timer_is_running(timer))
        return;
    timers_t *timers = &timer->endpoint->timers;
    weir_timer_t *last = at(timers, timers->heap.count--);
    if (last != timer)
        sift(timers, timer->place, last);
    timer->place = 0;
}

void timer_start(weir_timer_t *timer, double seconds)
{
    timers_t *timers = &timer->endpoint->timers;
    timer_stop(timer);
    if (!(seconds >= 0))
        return;
    timer->due = clock_now() + seconds;
    sift(timers, ++timers->heap.count, timer);
    if (timer->due < timers->programmed)
        program(timers, timer->due);
}

static void fire_due(watch_t *watch, uint32_t events)
{
    (void)events;
    timers_t *timers = CONTAINER_OF(watch, timers_t, watch);
    for (double now = clock_now(); timers->heap.count > 0 && at(timers, 1)->due < now;) {
        weir_timer_t *timer = at(timers, 1);
        timer_stop(timer);
        timer->fire(timer->context);
    }
    program(timers, timers->heap.count > 0 ? at(timers, 1)->due : INFINITY);
}

weir_status_t timers_open(weir_endpoint_t *endpoint)
{
    timers_t *timers = &endpoint->timers;
    timers->programmed = INFINITY;
    timers->watch.ready = fire_due;
    timers->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timers->fd < 0)
        return fail_errno("cannot make a timer");
    return loop_watch(&endpoint->loop, &timers->watch, timers->fd, EPOLLIN);
}

void timers_close(timers_t *timers)
{
    for (list_t *node; (node = list_pop(&timers->created));)
        free(CONTAINER_OF(node, created_timer_t, node));
    free(timers->heap.items);
    if (timers->fd >= 0)
        close(timers->fd);
}

weir_status_t timer_init(weir_timer_t *timer, weir_endpoint_t *endpoint, weir_timer_fn *fire,
                         void *context)
{
    if (!ARRAY_RESERVE(endpoint->timers.heap, endpoint->timers.existing + 1))
        return fail_memory();
    endpoint->timers.existing++;
    *timer = (weir_timer_t){.endpoint = endpoint, .fire = fire, .context = context};
    return WEIR_OK;
}

void timer_destroy(weir_timer_t *timer)
{
    timer_stop(timer);
    timer->endpoint->timers.existing--;
}

weir_status_t weir_timer_create(weir_endpoint_t *endpoint, weir_timer_fn *fire, void *context,
                                weir_timer_t **timer)
{
    LOCKED(endpoint);
    created_timer_t *created = malloc(sizeof *created);
    if (!created || timer_init(&created->timer, endpoint, fire, context) != WEIR_OK) {
        free(created);
        return fail_memory();
    }
    list_append(&endpoint->timers.created, &created->node);
    *timer = &created->timer;
    return WEIR_OK;
}

void weir_timer_set(weir_timer_t *timer, double seconds)
{
    LOCKED(timer->endpoint);
    timer_start(timer, seconds);
}

void weir_timer_free(weir_timer_t *timer)
{
    if (!timer)
        return;
    LOCKED(timer->endpoint);
    created_timer_t *created = CONTAINER_OF(timer, created_timer_t, timer);
    timer_destroy(timer);
    list_remove(&created->node);
    free(created);
}
