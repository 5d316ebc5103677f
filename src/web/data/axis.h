/* The name, units and coordinates of a dimension. Texts last as long as the step. */
#ifndef WEIR_WEB_DATA_AXIS_H
#define WEIR_WEB_DATA_AXIS_H

#include "web/data/quantity.h"

typedef struct axis {
    const char *name;
    const char *units; /* or NULL */
    bool has_coordinates;

    weir_reader_t *reader;
    const weir_variable_t *positions; /* or NULL, if they are evenly spaced */
    bool between;                     /* an element lies between two positions */
    double origin, spacing;
} axis_t;

axis_t axis_of(const quantity_t *quantity, int dimension);

/* Just the name and units of the steps' times. */
axis_t axis_of_steps(const source_t *source);

/* The coordinates of `count` elements, or else their indices. */
weir_status_t axis_read(const axis_t *axis, uint64_t start, uint64_t stride, size_t count,
                        double *out);

#endif
