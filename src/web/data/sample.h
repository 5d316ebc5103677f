/* A scalar, line, field or volume, reduced to the size at which it will be shown. */
#ifndef WEIR_WEB_DATA_SAMPLE_H
#define WEIR_WEB_DATA_SAMPLE_H

#include "web/data/axis.h"

enum { MOST_SAMPLES = 1 << 21, MOST_SIDE = 1 << 16, MOST_KEPT = 3 };

typedef struct sample {
    region_t region; /* with the strides that were chosen */
    size_t count;
    bool is_single; /* the values are floats, and not doubles */
    void *values;
    double *low, *high; /* of each bin of a line that was reduced; else NULL */
    double min, max;    /* of the finite values that were read; or NaN */
    axis_t axes[MOST_KEPT];
    double *coordinates[MOST_KEPT];
} sample_t;

/* `sizes` has the most samples for each kept dimension. With `compact`, a field or volume is given
 * as floats unless its range needs more. Free it even if this fails. */
weir_status_t sample_take(sample_t *sample, quantity_t *quantity, const region_t *region,
                          const uint64_t *sizes, bool compact);
void sample_free(sample_t *sample);

#endif
