/* New values for attributes that the file has already. They wait until it closes, since HDF5 gives
 * out after 65,535 replacements on one object. */
#ifndef WEIR_NETCDF_REVISIONS_H
#define WEIR_NETCDF_REVISIONS_H

#include "plugin.h"

/* An attribute as NetCDF stores it. */
typedef struct form {
    const char *name;
    nc_type type;
    size_t count, bytes;
    const void *data;
} form_t;

/* All zeros is an empty one. */
typedef LIST_OF(struct revision) revisions_t;

bool revisions_have(const revisions_t *revisions, int group, int id, const char *name);

/* Copies the value, in place of any earlier one. */
weir_status_t revisions_keep(revisions_t *revisions, int group, int id, const form_t *form);

/* Returns libnetcdf's result. */
int revisions_write(const revisions_t *revisions);
void revisions_free(revisions_t *revisions);

#endif
