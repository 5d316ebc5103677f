/* What the simulation and the analysis do with each step. */
#ifndef WEIR_BENCH_WORK_H
#define WEIR_BENCH_WORK_H

#include <stddef.h>
#include <stdint.h>

/* Value i becomes step + i. */
void fill_step(double *values, size_t count, uint64_t step);

/* Sums every value, and exits unless the sum is exactly that of fill_step(). */
void verify_step(const double *values, size_t count, uint64_t step);

#endif
