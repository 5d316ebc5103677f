/* Virtual datasets, which show XDMF readers the values in the one form that they all take: a whole
 * dataset with a plain name. They lie in a group of their own, and copy no values. */
#ifndef WEIR_HDF5_VIEWS_H
#define WEIR_HDF5_VIEWS_H

#include "store.h"

/* Set `store`, and zero the rest. */
typedef struct views {
    store_t *store;
    uint64_t count;
    field_t numbers; /* 0, 1, 2... */
} views_t;

typedef struct view {
    char path[48];
    weir_type_t type;
    int ndim;
    uint64_t shape[WEIR_MAX_DIMS];
} view_t;

/* Shows a field's last step. Several fields of one shape are shown as the columns of an added last
 * dimension, as 64-bit reals. */
weir_status_t views_show(views_t *views, const field_t *const *fields, int count, view_t *view);

/* Shows the numbers from 0 up to `length`, which are stored once. */
weir_status_t views_count(views_t *views, uint64_t length, view_t *view);

void views_free(views_t *views);

#endif
