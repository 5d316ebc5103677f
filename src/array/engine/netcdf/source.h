/* An open NetCDF file, seen as Weir's variables in steps. What a group holds is named GROUP/NAME.
 */
#ifndef WEIR_NETCDF_SOURCE_H
#define WEIR_NETCDF_SOURCE_H

#include "classic.h"

typedef struct source_group {
    char *prefix; /* "" or "GROUP/" */
    int id;
} source_group_t;

typedef struct source_dimension {
    char *name;
    int id;
    size_t length;
    bool unlimited;
    bool leads, follows; /* it is some variable's first dimension; or a later one */
} source_dimension_t;

typedef struct source_variable {
    char *name;
    int group, id;
    weir_type_t type; /* as stored */
    bool stepped;     /* its first dimension is the step, which `dimensions` leaves out */
    int ndim;
    source_dimension_t *dimensions[WEIR_MAX_DIMS + 1];
    /* An array of strings is given as characters, with this last dimension. Otherwise 0. */
    size_t width;
} source_variable_t;

struct source {
    const char *path;
    int fd, id;
    bool skip_unsupported;
    bool quiet; /* another rank, or an earlier step, has given the warnings */
    extent_t extent;
    LIST_OF(source_group_t) groups;
    LIST_OF(source_dimension_t) dimensions;
    LIST_OF(source_variable_t) variables;
    void *by_name;
    const source_dimension_t *axis; /* the step's, or NULL */
    uint64_t steps;
    bool unclosed;
    uint64_t step; /* the current one */
};

/* NULL if there is none. */
const source_variable_t *source_find(const source_t *source, const char *name);

/* Fails with WEIR_UNSUPPORTED, or only warns if the user asked to skip such things. */
weir_status_t source_unsupported(const source_t *source, const char *what, const char *name,
                                 const char *reason);

/* check() for reading, where an error of HDF5 means damage. */
weir_status_t source_check(int code, const char *name);

#endif
