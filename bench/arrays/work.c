/* Vectors keep this at the speed of memory: slower work would hide how the contenders differ. */
#include "work.h"

#include <err.h>
#include <inttypes.h>

typedef double vector_t __attribute__((vector_size(32), aligned(8), may_alias));

enum { LANES = 4, GROUP = 4 * LANES };

void fill_step(double *values, size_t count, uint64_t step)
{
    vector_t next = (vector_t){0, 1, 2, 3} + (double)step;
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP, next += GROUP) {
        vector_t *group = (vector_t *)(values + i);
        group[0] = next;
        group[1] = next + LANES;
        group[2] = next + 2 * LANES;
        group[3] = next + 3 * LANES;
    }
    for (; i < count; i++)
        values[i] = (double)(step + i);
}

void verify_step(const double *values, size_t count, uint64_t step)
{
    vector_t a = {0}, b = {0}, c = {0}, d = {0};
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        const vector_t *group = (const vector_t *)(values + i);
        a += group[0];
        b += group[1];
        c += group[2];
        d += group[3];
    }
    a += b + c + d;
    double sum = a[0] + a[1] + a[2] + a[3];
    for (; i < count; i++)
        sum += values[i];
    uint64_t expected = count * step + count * (count - 1) / 2;
    if (sum != (double)expected)
        errx(1, "step %" PRIu64 " sums to %.0f, not %" PRIu64, step, sum, expected);
}
