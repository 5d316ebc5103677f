#include "net/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sleepers are sorted by ticket, so that a turn wakes few besides its holder. */
static unsigned bit_of(unsigned ticket)
{
    return 1u << ticket % 32;
}

void lock_await_turn(lock_t *lock, unsigned ticket)
{
    enum { SPINS = 100 };
    unsigned serving;
    for (unsigned spins = 0; (serving = atomic_load(&lock->serving)) != ticket; spins++) {
        if (spins < SPINS)
            cpu_relax();
        else
            syscall(SYS_futex, &lock->serving, FUTEX_WAIT_BITSET_PRIVATE, serving, NULL, NULL,
                    bit_of(ticket));
    }
}

void lock_wake_holder(lock_t *lock, unsigned ticket)
{
    syscall(SYS_futex, &lock->serving, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
            bit_of(ticket));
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
