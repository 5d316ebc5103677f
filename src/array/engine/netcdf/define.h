/* Defines a schema's groups, dimensions and variables in a file. */
#ifndef WEIR_NETCDF_DEFINE_H
#define WEIR_NETCDF_DEFINE_H

#include "revisions.h"
#include "schema.h"

typedef struct dataset {
    int id;
    stage_t stage;
    bool deflate;
    const char *path; /* for warnings */
    revisions_t *revisions;
} dataset_t;

/* Finds or makes the groups of "GROUP/GROUP/NAME", and points *name at the last part. */
weir_status_t define_groups(const dataset_t *dataset, const char **name, int *group);

/* Defines the part of the schema that lies between two of its sizes. */
weir_status_t define_schema(const dataset_t *dataset, schema_t *schema, schema_size_t from,
                            schema_size_t to);

#endif
