/* The arithmetic of statistics, one value at a time. */
#ifndef WEIR_BASE_KERNEL_TALLY_H
#define WEIR_BASE_KERNEL_TALLY_H

#include "base/kernel.h"

/* Adds `count` elements. Slow, but right for every type and magnitude. */
void tally_carefully(tally_t *tally, const void *data, size_t count);

#endif
