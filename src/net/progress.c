#include "net/progress.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "net/connection.h"

/* How long after a caller's last poll the thread takes over the rings. */
static const double STANDBY = 1e-3;

/* The program is computing, or has long been asleep in the loop itself. Senders are asked to ring
 * the doorbell only now, so that a polling caller costs them no system call. */
static void take_over(weir_endpoint_t *endpoint)
{
    progress_t *progress = &endpoint->progress;
    lock_acquire(&endpoint->lock);
    bool relieved = atomic_load(&progress->waiters) > 0;
    bool parked =
        relieved || ((!loop_pass(endpoint) || loop_prefers_sleep(endpoint)) && loop_arm(endpoint));
    progress->parked = parked;
    lock_release(&endpoint->lock);
    if (parked)
        loop_sleep(relieved ? -1 : endpoint->loop.epoll, progress->waker, WEIR_FOREVER);
}

/* The program polls the rings, but serves the sockets only while it waits. */
static void stand_by(weir_endpoint_t *endpoint)
{
    progress_t *progress = &endpoint->progress;
    for (double until = clock_deadline(STANDBY), left; (left = clock_left(until)) > 0;) {
        int epoll = atomic_load(&progress->waiters) > 0 ? -1 : endpoint->loop.epoll;
        if (loop_sleep(epoll, progress->waker, left) && atomic_load(&progress->waiters) == 0) {
            lock_acquire(&endpoint->lock);
            loop_pass(endpoint);
            lock_release(&endpoint->lock);
        }
    }
}

static void *run(void *argument)
{
    weir_endpoint_t *endpoint = argument;
    while (!atomic_load(&endpoint->progress.stopping)) {
        if (atomic_exchange(&endpoint->progress.polled, false))
            stand_by(endpoint);
        else
            take_over(endpoint);
    }
    return NULL;
}

weir_status_t progress_start(weir_endpoint_t *endpoint)
{
    progress_t *progress = &endpoint->progress;
    progress->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (progress->waker < 0)
        return fail_errno("cannot make an event descriptor");
    weir_status_t status = thread_start(&progress->thread, "weir-net", run, endpoint);
    progress->running = status == WEIR_OK;
    if (!progress->running)
        close(progress->waker);
    return status;
}

void progress_wake(progress_t *progress)
{
    progress->parked = false;
    eventfd_write(progress->waker, 1);
}

void progress_stop(progress_t *progress)
{
    if (!progress->running)
        return;
    atomic_store(&progress->stopping, true);
    eventfd_write(progress->waker, 1);
    pthread_join(progress->thread, NULL);
    close(progress->waker);
    progress->running = progress->parked = false;
}
