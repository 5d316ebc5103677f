#include "net/loop.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"

typedef struct sleeper {
    list_t node;
    int waker;
} sleeper_t;

typedef struct wait {
    weir_predicate_fn *ready;
    void *context;
    double deadline;
} wait_t;

static weir_status_t waker_take(loop_t *loop, int *waker)
{
    if (loop->spare_wakers.count > 0)
        *waker = loop->spare_wakers.items[--loop->spare_wakers.count];
    else if ((*waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return fail_errno("cannot make an event descriptor");
    return WEIR_OK;
}

static void waker_return(loop_t *loop, int waker)
{
    if (!ARRAY_PUSH(loop->spare_wakers, waker))
        close(waker);
}

weir_status_t loop_open(loop_t *loop)
{
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll < 0)
        return fail_errno("cannot make an event loop");
    /* With one in hand, a lone caller can still wait when descriptors have run out. */
    int waker;
    TRY(waker_take(loop, &waker));
    waker_return(loop, waker);
    return WEIR_OK;
}

void loop_close(loop_t *loop)
{
    for (size_t i = 0; i < loop->spare_wakers.count; i++)
        close(loop->spare_wakers.items[i]);
    free(loop->spare_wakers.items);
    if (loop->epoll >= 0)
        close(loop->epoll);
}

weir_status_t loop_watch(loop_t *loop, watch_t *watch, int fd, uint32_t events)
{
    if (events == watch->events)
        return WEIR_OK;
    if (!(events & EPOLLIN) && loop->latest == watch)
        loop->latest = loop->regular = NULL;
    int change = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(loop->epoll, change, fd, &event) != 0)
        return fail_errno("cannot watch a descriptor");
    watch->events = events;
    return WEIR_OK;
}

void loop_wake_sleepers(loop_t *loop)
{
    for (list_t *node; (node = list_pop(&loop->sleepers));)
        eventfd_write(CONTAINER_OF(node, sleeper_t, node)->waker, 1);
}

bool loop_sleep(int epoll, int waker, double timeout)
{
    struct pollfd watched[] = {{.fd = epoll, .events = POLLIN}, {.fd = waker, .events = POLLIN}};
    struct timespec span = timespec_from(fmax(timeout, 0));
    ppoll(watched, COUNT_OF(watched), timeout < 0 ? NULL : &span, NULL);
    eventfd_t count;
    if (watched[1].revents)
        eventfd_read(waker, &count);
    return watched[0].revents != 0;
}

/* ---- Passes ---- */

static bool finish_pass(weir_endpoint_t *endpoint, bool worked)
{
    endpoint->loop.dispatching = false;
    if (worked) {
        endpoint_settle(endpoint);
        loop_wake_sleepers(&endpoint->loop);
    }
    return worked;
}

/* Rings and fabrics make a descriptor readable only after loop_arm(). */
static bool poll_sources(weir_endpoint_t *endpoint)
{
    bool worked = leases_poll(endpoint);
    return (endpoint->ports && fabrics_poll(endpoint)) || worked;
}

bool loop_arm(weir_endpoint_t *endpoint)
{
    return leases_arm(endpoint) && fabrics_arm(endpoint);
}

bool loop_prefers_sleep(const weir_endpoint_t *endpoint)
{
    return endpoint->options.spin == 0 && endpoint->leases.count == 0 && !endpoint->ports;
}

static bool serve_rings(weir_endpoint_t *endpoint)
{
    endpoint->loop.dispatching = true;
    return finish_pass(endpoint, poll_sources(endpoint));
}

static void note_ready(loop_t *loop, watch_t *watch)
{
    bool readable = watch->try_input && (watch->events & EPOLLIN);
    loop->regular = readable && watch == loop->latest ? watch : NULL;
    loop->latest = watch;
}

bool loop_pass(weir_endpoint_t *endpoint)
{
    struct epoll_event events[64];
    endpoint->loop.dispatching = true;
    int count = epoll_wait(endpoint->loop.epoll, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        watch_t *watch = events[i].data.ptr;
        if (!watch->events)
            continue;
        note_ready(&endpoint->loop, watch);
        watch->ready(watch, events[i].events);
    }
    return finish_pass(endpoint, poll_sources(endpoint) || count > 0);
}

long loop_tick(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Whether the clock has ticked since this last returned true. */
static bool sockets_are_due(loop_t *loop)
{
    long before = loop->served_at;
    loop->served_at = loop_tick();
    return loop->served_at != before;
}

static bool poll_cheaply(weir_endpoint_t *endpoint)
{
    endpoint_settle(endpoint);
    progress_note_poll(&endpoint->progress);
    if (!endpoint->options.thread && sockets_are_due(&endpoint->loop))
        return loop_pass(endpoint);
    return serve_rings(endpoint);
}

bool weir_endpoint_poll(weir_endpoint_t *endpoint)
{
    LOCKED(endpoint);
    return !endpoint->loop.dispatching && poll_cheaply(endpoint);
}

bool weir_endpoint_in_callback(const weir_endpoint_t *endpoint)
{
    return endpoint->loop.dispatching;
}

int weir_endpoint_descriptor(const weir_endpoint_t *endpoint)
{
    return endpoint->loop.epoll;
}

void weir_endpoint_progress(weir_endpoint_t *endpoint)
{
    LOCKED(endpoint);
    if (endpoint->loop.dispatching)
        return;
    loop_pass(endpoint);
    endpoint_settle(endpoint);
    if (!loop_arm(endpoint))
        weir_channel_resume(endpoint); /* its timer makes the descriptor readable */
    progress_hand_back(&endpoint->progress);
}

/* ---- Waiting ---- */

static bool is_over(const wait_t *wait)
{
    return wait->ready && wait->ready(wait->context);
}

/* Lets in any thread that wants the lock, and says whether there was one. */
static bool share_lock(weir_endpoint_t *endpoint)
{
    if (!lock_is_wanted(&endpoint->lock))
        return false;
    endpoint_settle(endpoint);
    lock_restore(&endpoint->lock, lock_suspend(&endpoint->lock));
    return true;
}

/* While one socket brings all the input, reading it outright saves a system call a message. */
static bool poll_regular(weir_endpoint_t *endpoint)
{
    enum { READS = 8 };
    loop_t *loop = &endpoint->loop;
    for (int i = 0; i < READS && loop->regular && endpoint->leases.count == 0; i++) {
        loop->dispatching = true;
        if (finish_pass(endpoint, loop->regular->try_input(loop->regular)))
            return true;
    }
    return false;
}

/* A few microseconds of polling. Returns as soon as anything has happened. */
static bool spin_round(weir_endpoint_t *endpoint)
{
    enum { RING_POLLS = 128, FABRIC_POLLS = 16 };
    int polls = endpoint->ports ? FABRIC_POLLS : endpoint->leases.count > 0 ? RING_POLLS : 0;
    for (int i = 0; i < polls; i++) {
        if (serve_rings(endpoint))
            return true;
        cpu_relax();
    }
    return loop_pass(endpoint) || poll_regular(endpoint) || share_lock(endpoint);
}

/* Spinning pays only if the peer has a core of its own and answers soon. No setting reveals that,
 * so spins that fail are followed by ever more waits without one, until a trial succeeds. */
static bool spin(weir_endpoint_t *endpoint, double deadline)
{
    enum { FAILURES_FORGIVEN = 2, LONGEST_SKIP_LOG2 = 6 };
    loop_t *loop = &endpoint->loop;
    if (loop_prefers_sleep(endpoint))
        return false;
    if (endpoint->options.spin == 0 || loop->spins_to_skip > 0) {
        loop->spins_to_skip -= loop->spins_to_skip > 0;
        return loop_pass(endpoint);
    }
    if (spin_round(endpoint))
        return true;
    for (double until = clock_deadline(endpoint->options.spin), now; (now = clock_now()) < until;) {
        if (now >= deadline)
            return false;
        if (spin_round(endpoint)) {
            loop->failed_spins = 0;
            return true;
        }
    }
    loop->failed_spins = MIN(loop->failed_spins + 1, FAILURES_FORGIVEN + LONGEST_SKIP_LOG2);
    if (loop->failed_spins > FAILURES_FORGIVEN)
        loop->spins_to_skip = 1u << (loop->failed_spins - FAILURES_FORGIVEN);
    return false;
}

static weir_status_t doze(weir_endpoint_t *endpoint, double deadline)
{
    loop_t *loop = &endpoint->loop;
    if (loop_arm(endpoint)) {
        sleeper_t sleeper;
        TRY(waker_take(loop, &sleeper.waker));
        list_append(&loop->sleepers, &sleeper.node);
        unsigned depth = lock_suspend(&endpoint->lock);
        loop_sleep(loop->epoll, sleeper.waker, clock_left(deadline));
        lock_restore(&endpoint->lock, depth);
        list_remove(&sleeper.node);
        waker_return(loop, sleeper.waker);
    }
    loop_pass(endpoint);
    return WEIR_OK;
}

static weir_status_t run_until(weir_endpoint_t *endpoint, const wait_t *wait)
{
    /* A ring that is never empty must not keep the sockets and timers waiting. */
    for (unsigned round = 1;; round++) {
        endpoint_settle(endpoint);
        progress_note_poll(&endpoint->progress);
        if (round % 16 == 0 && loop_pass(endpoint) && is_over(wait))
            return WEIR_OK;
        if (!spin(endpoint, wait->deadline))
            TRY(doze(endpoint, wait->deadline));
        share_lock(endpoint);
        if (is_over(wait))
            return WEIR_OK;
        if (!isinf(wait->deadline) && clock_now() >= wait->deadline)
            return WEIR_TIMEOUT;
    }
}

static weir_status_t run_once(weir_endpoint_t *endpoint, const wait_t *wait)
{
    loop_pass(endpoint);
    return is_over(wait) ? WEIR_OK : WEIR_TIMEOUT;
}

weir_status_t weir_endpoint_wait(weir_endpoint_t *endpoint, weir_predicate_fn *ready, void *context,
                                 double timeout)
{
    LOCKED(endpoint);
    wait_t wait = {.ready = ready, .context = context};
    if (is_over(&wait))
        return WEIR_OK;
    if (endpoint->loop.dispatching)
        return fail(WEIR_INVALID, "a callback cannot wait; use a completion callback or a timer");
    if (poll_cheaply(endpoint) && is_over(&wait))
        return WEIR_OK;

    wait.deadline = clock_deadline(timeout);
    loop_wake_sleepers(&endpoint->loop);
    progress_count_waiter(&endpoint->progress, 1);
    weir_status_t status = timeout == 0 ? run_once(endpoint, &wait) : run_until(endpoint, &wait);
    progress_count_waiter(&endpoint->progress, -1);
    progress_hand_back(&endpoint->progress);
    return status == WEIR_TIMEOUT ? fail(status, "the wait ran out") : status;
}
