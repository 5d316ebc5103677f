/* A recursive ticket lock. A mutex would let a busy loop take it again and again while a caller
 * sleeps on it; tickets serve threads in the order they came. All zeros is an open one. */
#ifndef WEIR_NET_LOCK_H
#define WEIR_NET_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct lock {
    atomic_uint next_ticket, serving;
    atomic_uintptr_t owner;
    unsigned depth;
} lock_t;

void lock_await_turn(lock_t *lock, unsigned ticket);
void lock_wake_holder(lock_t *lock, unsigned ticket);

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Every call asks this, often several times, so it is worth sparing a trip into the C library. */
static inline uintptr_t this_thread(void)
{
#if defined(__x86_64__)
    uintptr_t self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
#else
    return (uintptr_t)pthread_self();
#endif
}

static inline bool lock_is_mine(const lock_t *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == this_thread();
}

static inline void lock_acquire(lock_t *lock)
{
    uintptr_t self = this_thread();
    if (atomic_load_explicit(&lock->owner, memory_order_relaxed) != self) {
        unsigned ticket = atomic_fetch_add(&lock->next_ticket, 1);
        if (atomic_load(&lock->serving) != ticket)
            lock_await_turn(lock, ticket);
        atomic_store_explicit(&lock->owner, self, memory_order_relaxed);
    }
    lock->depth++;
}

static inline void lock_release(lock_t *lock)
{
    if (--lock->depth > 0)
        return;
    atomic_store_explicit(&lock->owner, 0, memory_order_relaxed);
    unsigned serving = atomic_fetch_add(&lock->serving, 1) + 1;
    if (atomic_load(&lock->next_ticket) != serving)
        lock_wake_holder(lock, serving);
}

/* For the holder: whether another thread is waiting. */
static inline bool lock_is_wanted(const lock_t *lock)
{
    return atomic_load(&lock->next_ticket) != atomic_load(&lock->serving) + 1;
}

/* Gives up every level, and returns how many there were for lock_restore(). */
unsigned lock_suspend(lock_t *lock);
void lock_restore(lock_t *lock, unsigned depth);

#endif
