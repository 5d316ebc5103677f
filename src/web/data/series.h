/* The least, greatest and mean value in each step, in bounded memory. */
#ifndef WEIR_WEB_DATA_SERIES_H
#define WEIR_WEB_DATA_SERIES_H

#include "web/data/quantity.h"

enum { SERIES_MOST_POINTS = 1 << 17 };

typedef struct series_point {
    uint64_t step; /* the first of those that it covers, as is the time */
    double time;
    spread_t spread;
    uint64_t weight; /* the steps that had a number */
} series_point_t;

/* All zeros is an empty one. */
typedef struct series {
    ARRAY_OF(series_point_t) points;
    unsigned halvings; /* a point covers 2^halvings steps, once there have been too many */
    uint64_t next;     /* the first step that has not been looked at */
} series_t;

/* Steps must rise. */
weir_status_t series_add(series_t *series, uint64_t step, double time, spread_t spread);

/* Reads on towards the step `end`, but stops at the deadline. Steps that lack a variable are left
 * out. Fails with WEIR_NOT_FOUND if all do. */
weir_status_t series_extend(series_t *series, quantity_t *quantity, uint64_t end, double deadline);

enum { SERIES_STEP, SERIES_TIME, SERIES_MIN, SERIES_MAX, SERIES_MEAN, SERIES_COLUMNS };

typedef struct series_table {
    size_t count;
    uint64_t stride;
    double *columns[SERIES_COLUMNS];
} series_table_t;

/* Some steps in at most `size` points. Free the table even if this fails. */
weir_status_t series_reduce(const series_t *series, steps_t steps, uint64_t size,
                            series_table_t *table);
void series_table_free(series_table_t *table);

#endif
