/* Writing attributes: the users', and Weir's hints. */
#ifndef WEIR_ADIOS2_LABELS_H
#define WEIR_ADIOS2_LABELS_H

#include "plugin.h"

/* An attribute as it was last stored. */
typedef struct label {
    char *name;
    weir_type_t type;
    bool is_list, has_warned;
    parcel_t value;
} label_t;

/* Set the first three, and zero the rest. */
typedef struct labels {
    const char *path;
    adios2_io *io;
    bool can_change; /* BP4 keeps one value of each */
    LIST_OF(label_t) list;
    void *by_name;
    parcel_t value;
} labels_t;

/* Stores `value` under `name`, unless that is what the file has. */
weir_status_t labels_set(labels_t *labels, const char *name, const weir_attribute_t *value);

/* The same for all that the step says of itself, or of a variable. */
weir_status_t labels_of_step(labels_t *labels, const weir_step_t *step);
weir_status_t labels_of_variable(labels_t *labels, const weir_variable_t *variable);

void labels_free(labels_t *labels);

#endif
