/* The event loop. It has no thread of its own: whoever holds the endpoint's lock may run a pass.
 * Threads sleep outside the lock, on the epoll descriptor, and fetch events only under it. */
#ifndef WEIR_NET_LOOP_H
#define WEIR_NET_LOOP_H

#include <weir/net.h>

#include "base/support.h"
#include "net/list.h"

/* A descriptor in the loop. It is level-triggered, so `ready` may leave work for the next pass. */
typedef struct watch {
    uint32_t events; /* 0: not watched */
    void (*ready)(struct watch *watch, uint32_t events);
    /* Optional: reads without being told that there is input, and says whether there was any. */
    bool (*try_input)(struct watch *watch);
} watch_t;

typedef struct loop {
    int epoll;
    bool dispatching; /* a pass, and so perhaps a callback, is running */
    list_t sleepers;  /* callers asleep in weir_endpoint_wait() */
    ARRAY_OF(int) spare_wakers;
    watch_t *latest;  /* the last to be ready, or NULL */
    watch_t *regular; /* the same, if it was also the one before, and has try_input() */
    unsigned failed_spins, spins_to_skip;
    long served_at; /* without a thread: loop_tick() when sockets were last served */
} loop_t;

weir_status_t loop_open(loop_t *loop);
void loop_close(loop_t *loop);

weir_status_t loop_watch(loop_t *loop, watch_t *watch, int fd, uint32_t events);

/* The kernel's coarse clock, which moves every few milliseconds. */
long loop_tick(void);

/* Serves rings, sockets and timers once. Returns whether there was anything to do. */
bool loop_pass(weir_endpoint_t *endpoint);

/* Prepares for a sleep on the epoll descriptor. False if there is work to do first. */
bool loop_arm(weir_endpoint_t *endpoint);
/* With only sockets and no spinning, a pass before a sleep would nearly always find nothing, and
 * the sleep ends at once if there is something. */
bool loop_prefers_sleep(const weir_endpoint_t *endpoint);

/* Has sleeping callers test their predicates again. */
void loop_wake_sleepers(loop_t *loop);

/* Without the lock: sleeps until `waker` (an eventfd, which this resets) or `epoll` (unless -1) is
 * readable. Returns whether `epoll` is. */
bool loop_sleep(int epoll, int waker, double timeout);

#endif
