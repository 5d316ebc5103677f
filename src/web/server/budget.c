#include "web/server/budget.h"

#define BUDGET (40 * MIB)
#define WORKING_ROOM (12 * MIB)
#define PATIENCE 60.0 /* seconds */

static pthread_mutex_t budget_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static size_t used;

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline)
{
    double left = deadline - clock_now();
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(fmax(left, 0) * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return left > 0 && pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

weir_status_t budget_take(size_t *held)
{
    double deadline = clock_deadline(PATIENCE);
    pthread_mutex_lock(&budget_lock);
    while (used + WORKING_ROOM > BUDGET && wait_until(&freed, &budget_lock, deadline))
        continue;
    size_t taken = used + WORKING_ROOM > BUDGET ? 0 : WORKING_ROOM;
    used += taken;
    *held += taken;
    if (used + WORKING_ROOM <= BUDGET)
        pthread_cond_signal(&freed);
    pthread_mutex_unlock(&budget_lock);
    return taken ? WEIR_OK : fail(WEIR_TIMEOUT, "the server is busy with other answers; try again");
}

void budget_set(size_t *held, size_t bytes)
{
    pthread_mutex_lock(&budget_lock);
    used = used - *held + bytes;
    if (bytes < *held)
        pthread_cond_signal(&freed);
    *held = bytes;
    pthread_mutex_unlock(&budget_lock);
}
