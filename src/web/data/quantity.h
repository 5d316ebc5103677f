/* What is looked at: a variable, or an expression over the variables of one or more data sets.
 * Its values are doubles: unpacked, with NaN for one that is a fill value or not valid. */
#ifndef WEIR_WEB_DATA_QUANTITY_H
#define WEIR_WEB_DATA_QUANTITY_H

#include "web/data/operand.h"

enum { MOST_TERMS = 32, MOST_SOURCES = 4 };

typedef struct subject {
    const char *data;
    const char *var, *expr; /* one of the two */
    uint64_t block;         /* of local arrays */
} subject_t;

typedef struct quantity {
    opener_t opener;
    char *name;
    uint64_t block;
    weir_expression_t *expression; /* NULL for a variable */
    size_t source_count, operand_count;
    source_t *sources[MOST_SOURCES];
    bool is_timeless[MOST_SOURCES]; /* its only step goes with every step of the first */
    operand_t operands[MOST_TERMS];
    steps_t steps; /* that all its sources have */
    double next_check;

    /* Of the current step. */
    uint64_t step;
    double time; /* or NaN */
    int ndim;
    const uint64_t *shape;
    const operand_t *model; /* the first array, which gives the axes; or NULL */
    weir_buffer_t slab;
} quantity_t;

/* Close it even if this fails. It keeps nothing of `subject`. */
weir_status_t quantity_open(quantity_t *quantity, const opener_t *opener, const subject_t *subject);
/* Fails with WEIR_BUSY if a source has changed in a way that spoils what was read. */
weir_status_t quantity_verify(const quantity_t *quantity);

/* `outcome` is that of its use, and is passed through unless quantity_verify() fails. */
weir_status_t quantity_close(quantity_t *quantity, weir_status_t outcome);

/* Changes when any of its sources may have been replaced. */
uint64_t quantity_version(const quantity_t *quantity);

/* Goes to a step, or NEWEST_STEP. Fails with WEIR_NOT_FOUND if that lacks a variable. */
weir_status_t quantity_enter(quantity_t *quantity, uint64_t step);

/* The same, or else to the last of the `reach` steps before it that lacks none. */
weir_status_t quantity_enter_last(quantity_t *quantity, uint64_t step, uint64_t reach);

/* The variable, unless this is an expression. */
const weir_variable_t *quantity_variable(const quantity_t *quantity);

/* The type in which quantity_read_stored() gives values: the variable's own, unless that is packed
 * or this is an expression. */
weir_type_t quantity_stored_type(const quantity_t *quantity);

/* These lend a slab's elements until the next read. The second masks only real numbers. */
weir_status_t quantity_read(quantity_t *quantity, const region_t *slab, const double **values);
weir_status_t quantity_read_stored(quantity_t *quantity, const region_t *slab, const void **data);

/* Passes all of a region to `visit`, a slab at a time, with the number of elements before it. */
typedef void slab_fn(void *context, uint64_t done, const double *values, size_t count);
weir_status_t quantity_scan(quantity_t *quantity, const region_t *region, slab_fn *visit,
                            void *context);

/* Of a region or, if that is NULL, of everything; then from stored statistics where it can. */
weir_status_t quantity_spread(quantity_t *quantity, const region_t *region, spread_t *spread);

#endif
