/* A variable in the file being written: a dataset or, for a local array, a group of them. */
#ifndef WEIR_HDF5_FIELD_H
#define WEIR_HDF5_FIELD_H

#include "attributes.h"

typedef struct field {
    char *name;
    char *path;        /* from the group that it was made in */
    step_path_t group; /* "" for the root */
    hid_t id;
    weir_type_t type;
    bool stepped; /* the dataset has the steps as a first dimension, before `shape` */
    int ndim;
    uint64_t shape[WEIR_MAX_DIMS];

    uint64_t origin;            /* of a constant, as its blocks give it */
    uint64_t notes;             /* which edition of the attributes it has */
    uint64_t steps;             /* that it has so far */
    uint64_t remade;            /* attributes that have changed their type or length */
    element_t fill, first_fill; /* what stands in a gap; and where HDF5 has no chunk */
    bool has_gap;
    bool is_scale;
} field_t;

/* All zeros is an empty one. */
typedef struct fields {
    LIST_OF(field_t) list;
    void *by_name;
} fields_t;

weir_status_t fields_add(fields_t *fields, const char *name, field_t **field);
void fields_free(fields_t *fields);

/* Whether the variable is stored as a group of blocks. An array with no extent in any dimension
 * looks like a local one, and is not. */
bool is_local(const weir_variable_t *variable);

/* The variable's declared fill value, or else the usual one. */
element_t fill_of(const weir_variable_t *variable);

/* The most that writing the variable adds to the file, with or without the tiles in its gaps. */
uint64_t stored_bytes_of(const weir_variable_t *variable, bool sparse);

/* Makes the field in `parent`. Set its `stepped`, `group` and `fill` first. */
weir_status_t field_create(field_t *field, hid_t parent, const weir_variable_t *variable,
                           bool deflate);

/* Gives a field that is stepped one more step than `step`, all of it filled. */
weir_status_t field_extend(field_t *field, uint64_t step);

/* Writes the variable's blocks. In a field that is stepped, they go in the last step. */
weir_status_t field_write(field_t *field, funnel_t *funnel, const weir_variable_t *variable,
                          bool deflate);
weir_status_t field_write_scalar(field_t *field, const void *value);

/* The fill value as one whole element, both parts of a complex number being the same. */
void field_whole_fill(const field_t *field, element_t whole[2]);

/* A variable of the field's type and shape, with no blocks. */
weir_variable_t field_absent(const field_t *field);

#endif
