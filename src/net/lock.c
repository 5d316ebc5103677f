#include "net/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lock_await_turn(lock_t *lock, unsigned ticket)
{
    enum { SPINS = 100 };
    unsigned serving;
    for (unsigned spins = 0; (serving = atomic_load(&lock->serving)) != ticket; spins++) {
        if (spins < SPINS)
            cpu_relax();
        else
            syscall(SYS_futex, &lock->serving, FUTEX_WAIT_PRIVATE, serving, NULL);
    }
}

void lock_wake_waiters(lock_t *lock)
{
    syscall(SYS_futex, &lock->serving, FUTEX_WAKE_PRIVATE, INT_MAX);
}

unsigned lock_suspend(lock_t *lock)
{
    unsigned depth = lock->depth;
    lock->depth = 1;
    lock_release(lock);
    return depth;
}

void lock_restore(lock_t *lock, unsigned depth)
{
    lock_acquire(lock);
    lock->depth = depth;
}
