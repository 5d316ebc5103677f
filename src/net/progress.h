/* The progress thread, which runs the loop when no caller does. */
#ifndef WEIR_NET_PROGRESS_H
#define WEIR_NET_PROGRESS_H

#include <pthread.h>
#include <stdatomic.h>

#include <weir/net.h>

typedef struct progress {
    pthread_t thread;
    int waker;
    bool running;
    bool parked; /* asleep with no time limit */
    /* Callers write these under the lock; the thread reads them without, so as not to stall them.
     */
    atomic_bool stopping;
    atomic_bool polled; /* a caller has polled the rings since the thread last looked */
    atomic_int waiters; /* callers that are running the loop */
} progress_t;

weir_status_t progress_start(weir_endpoint_t *endpoint);

/* Call without the lock. */
void progress_stop(progress_t *progress);

void progress_wake(progress_t *progress);

static inline void progress_note_poll(progress_t *progress)
{
    atomic_store_explicit(&progress->polled, true, memory_order_relaxed);
}

static inline void progress_count_waiter(progress_t *progress, int change)
{
    int waiters = atomic_load_explicit(&progress->waiters, memory_order_relaxed);
    atomic_store_explicit(&progress->waiters, waiters + change, memory_order_relaxed);
}

/* For a caller that has served the sockets, and so may have taken a doorbell that a parked thread
 * was relying on. */
static inline void progress_hand_back(progress_t *progress)
{
    if (progress->parked)
        progress_wake(progress);
}

#endif
