/* Some elements of an array, and going through them in bounded memory. */
#ifndef WEIR_WEB_DATA_REGION_H
#define WEIR_WEB_DATA_REGION_H

#include "web/data/source.h"

enum { SLAB_ELEMENTS = 1 << 16 };

typedef struct region {
    weir_box_t box; /* with the array's shape. Its count is the number of elements taken */
    uint64_t stride[WEIR_MAX_DIMS];
    int kept_count;
    int kept[WEIR_MAX_DIMS]; /* the dimensions that are not fixed at one index */
} region_t;

/* Reads a selection such as "7,:,10:20". If that is NULL, it keeps the last `keep` dimensions and
 * fixes the others at their middle. */
weir_status_t region_parse(region_t *region, int ndim, const uint64_t *shape, const char *select,
                           int keep);
void region_print(const region_t *region, weir_buffer_t *out);

/* Reads "FIRST:END", where either may be left out, into the part of *steps that it names. */
weir_status_t steps_parse(const char *text, steps_t *steps);

uint64_t region_volume(const region_t *region);

/* The elements that follow the first `done` in C order: at most SLAB_ELEMENTS of them. */
region_t region_slab(const region_t *region, uint64_t done);

#endif
