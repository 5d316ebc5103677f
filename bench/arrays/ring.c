/* The limit on one node: a ring of slots in shared memory, two counters, and spinning. It has no
 * names, no checks and no way to survive its peer. `settings` is "SLOTS" or "SLOTS,streaming". */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __AVX__
#include <immintrin.h>
#endif

#include "contender.h"

typedef struct ring {
    _Alignas(128) _Atomic uint64_t written;
    _Alignas(128) _Atomic uint64_t released;
    _Alignas(4096) char slots[];
} ring_t;

static ring_t *ring;
static uint64_t slot_count;
static bool streaming;
static uint64_t step;      /* of this side */
static uint64_t last_seen; /* of the other side's counter */

static void prepare(const job_t *job)
{
    slot_count = strtoull(job->settings, NULL, 10);
    streaming = strstr(job->settings, "streaming") != NULL;
    if (slot_count == 0 || job->step_bytes % 64 != 0)
        errx(2, "a ring needs slots, each of whole cache lines");
    ring = mmap(NULL, sizeof *ring + slot_count * job->step_bytes, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        err(1, "mmap");
}

static void copy(void *to, const void *from, size_t size)
{
#ifdef __AVX__
    if (streaming) {
        for (size_t i = 0; i < size / sizeof(__m256i); i++)
            _mm256_stream_si256((__m256i *)to + i, _mm256_load_si256((const __m256i *)from + i));
        _mm_sfence();
        return;
    }
#endif
    memcpy(to, from, size);
}

static double *await_slot(const job_t *job, _Atomic uint64_t *counter, uint64_t lead)
{
    for (unsigned spins = 1; last_seen + lead <= step; spins++) {
        last_seen = atomic_load_explicit(counter, memory_order_acquire);
        if (spins % 4096 == 0)
            sched_yield();
    }
    return (double *)(ring->slots + step % slot_count * job->step_bytes);
}

static double *reserve(const job_t *job)
{
    return await_slot(job, &ring->released, slot_count);
}

static void write_step(const job_t *job, const double *values)
{
    if (!job->in_place)
        copy(reserve(job), values, job->step_bytes);
    atomic_store_explicit(&ring->written, ++step, memory_order_release);
}

static const double *read_step(const job_t *job, double *buffer)
{
    if (job->in_place)
        atomic_store_explicit(&ring->released, step, memory_order_release);
    const double *slot = await_slot(job, &ring->written, 0);
    step++;
    if (job->in_place)
        return slot;
    copy(buffer, slot, job->step_bytes);
    atomic_store_explicit(&ring->released, step, memory_order_release);
    return buffer;
}

const contender_t contender = {
    .prepare = prepare,
    .reserve = reserve,
    .write = write_step,
    .read = read_step,
};
