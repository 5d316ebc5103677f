/* Finds a place in a group for any name. */
#ifndef WEIR_HDF5_PATHS_H
#define WEIR_HDF5_PATHS_H

#include "plugin.h"

/* Sets up the creation of a file, group or dataset, so that what it holds keeps its order. */
hid_t ordered_creation(hid_t class);
hid_t group_create(hid_t parent, const char *path);

/* Whether what comes before the last / of a path is, or could be made, ordinary groups. */
bool path_is_possible(hid_t group, const char *path);

/* Makes those groups. */
weir_status_t path_prepare(hid_t group, const char *path);

/* An unused path below `group`, with its groups made, for the caller to free. It is the name
 * itself, if HDF5 allows. */
weir_status_t path_choose(hid_t group, const char *name, char **path);

/* Whether there is no such link. The path's groups must exist. */
bool path_is_free(hid_t group, const char *path);

#endif
