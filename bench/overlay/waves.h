/* What the contenders share. Each prints the wall and the CPU seconds of one wave. */
#ifndef WEIR_BENCH_OVERLAY_WAVES_H
#define WEIR_BENCH_OVERLAY_WAVES_H

#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "../network/common.h"

#ifndef BACK_ENDS
#define BACK_ENDS 16
#endif

enum { LEAVES = BACK_ENDS };

static inline uint64_t part_of(uint64_t leaf, uint64_t wave)
{
    return (leaf + 1) * (wave + 1);
}

static inline uint64_t sum_of(uint64_t wave)
{
    return LEAVES * (LEAVES + 1) / 2 * (wave + 1);
}

/* Of all a process's threads. 0 is this one. */
static inline double cpu_seconds(pid_t process)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0)
        errx(1, "cannot read the CPU time of process %d", process);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

typedef struct meter {
    pid_t processes[4 * LEAVES];
    size_t count;
    double wall, cpu;
} meter_t;

/* Called twice, it leaves the differences. */
static inline void meter_read(meter_t *meter)
{
    double cpu = cpu_seconds(0);
    for (size_t i = 0; i < meter->count; i++)
        cpu += cpu_seconds(meter->processes[i]);
    meter->cpu = cpu - meter->cpu;
    meter->wall = now() - meter->wall;
}

static inline void meter_print(const meter_t *meter, uint64_t waves)
{
    printf("%g %g\n", meter->wall / (double)waves, meter->cpu / (double)waves);
}

#endif
