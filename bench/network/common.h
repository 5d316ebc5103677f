/* What the bare and the MPI contenders share. */
#ifndef WEIR_BENCH_NETWORK_COMMON_H
#define WEIR_BENCH_NETWORK_COMMON_H

#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline uint64_t number(const char *text)
{
    return strtoull(text, NULL, 10);
}

static inline long checked(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static inline void pin(const char *cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(number(cpu), &cpus);
    checked(sched_setaffinity(0, sizeof cpus, &cpus), "sched_setaffinity");
}

static inline void expect(uint64_t got, uint64_t wanted)
{
    if (got != wanted)
        errx(1, "got %ju in place of %ju", (uintmax_t)got, (uintmax_t)wanted);
}

#endif
