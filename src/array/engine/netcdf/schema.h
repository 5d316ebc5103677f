/* The dimensions and variables of the file being written. It only grows, so that a step that is
 * refused can be taken back by cutting it to its former size. Nothing here calls libnetcdf. */
#ifndef WEIR_NETCDF_SCHEMA_H
#define WEIR_NETCDF_SCHEMA_H

#include "types.h"

/* Everything is defined in a file in memory before it is in the real one, and has an id in each. */
typedef enum stage { REHEARSAL, REAL, STAGE_COUNT } stage_t;

typedef struct dimension {
    char *name;
    uint64_t length; /* 0 is unlimited, which is also NetCDF's only dimension of no length */
    int id[STAGE_COUNT];
} dimension_t;

/* What tells a field's readers which values stand for nothing. */
typedef enum declared { DECLARED_NOTHING, DECLARED_MISSING, DECLARED_FILL } declared_t;

enum { FIELD_MAX_DIMS = WEIR_MAX_DIMS + 2 };

/* A NetCDF variable. */
typedef struct field {
    char *name;
    weir_type_t type;
    bool stepped;
    int ndim; /* with the step first, and the two parts of a complex number last */
    dimension_t *dimensions[FIELD_MAX_DIMS];
    size_t chunk[FIELD_MAX_DIMS];
    uint64_t bytes;        /* in a step; 1 for a string */
    uint64_t stored_bytes; /* the most that writing a step adds to the file */
    int group[STAGE_COUNT], id[STAGE_COUNT];

    uint64_t notes;   /* which edition of the attributes it has; 0 until it is in the real file */
    uint64_t planned; /* the last plan that it was in */
    declared_t declared;
    element_t fill;
    bool warned_of_names;
} field_t;

typedef struct schema_size {
    size_t dimensions, fields;
} schema_size_t;

/* All zeros is an empty one. */
typedef struct schema {
    LIST_OF(dimension_t) dimensions;
    LIST_OF(field_t) fields;
    void *dimensions_by_name, *fields_by_name;
    dimension_t *axis; /* the step's, or NULL while there is no need for one */
} schema_t;

field_t *schema_find(const schema_t *schema, const char *name);

/* Finds or adds the field for a variable, and the axis `axis_name` if that is the first to need
 * one. Fails with WEIR_UNSUPPORTED if NetCDF cannot hold the variable, or holds it otherwise. */
weir_status_t schema_field(schema_t *schema, const weir_variable_t *variable, const char *axis_name,
                           field_t **field);

/* Whether the variable names its dimensions, and not as the field does. */
bool schema_renames(const field_t *field, const weir_variable_t *variable);

schema_size_t schema_size(const schema_t *schema);
void schema_cut(schema_t *schema, schema_size_t size);
void schema_free(schema_t *schema);

#endif
