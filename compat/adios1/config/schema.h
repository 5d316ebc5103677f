/* ADIOS's schema for meshes, which is a convention for naming attributes. Blank text is left out.
 */
#ifndef WEIR_ADIOS1_CONFIG_SCHEMA_H
#define WEIR_ADIOS1_CONFIG_SCHEMA_H

#include "config/group.h"

#define SCHEMA "/adios_schema/"

int schema_version(group_t *group, const char *version);

/* `key` is one of type, dimensions, origin, spacing, maximum, nspace, npoints, coordinates, points,
 * time-varying, time-steps, time-scale, time-series-format, mesh-file and mesh-group. */
int schema_of_mesh(group_t *group, const char *mesh, const char *key, const char *value);
/* Each of the three is a list, with an item for each set of cells. */
int schema_cells(group_t *group, const char *mesh, const char *counts, const char *variables,
                 const char *types);

/* `key` is one of mesh, centering, time-steps, time-scale, time-series-format and hyperslab. */
int schema_of_variable(group_t *group, const char *variable, const char *key, const char *value);

#endif
