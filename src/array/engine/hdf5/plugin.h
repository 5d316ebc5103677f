/* What the parts of the HDF5 engine share. docs/arrays/hdf5.md gives the mapping. */
#ifndef WEIR_HDF5_PLUGIN_H
#define WEIR_HDF5_PLUGIN_H

#include <hdf5.h>

#include "array/engine/kit/format.h"

enum { FORMAT_VERSION = 1 };

/* The engine's own attributes and groups all begin with this. */
#define OWN "weir_"
#define OWN_FORMAT OWN "format"
#define OWN_LAYOUT OWN "layout"
#define OWN_STEPS OWN "steps"
#define OWN_AXIS OWN "step_axis"
#define OWN_TIME OWN "time"
#define OWN_NAME OWN "name"
#define OWN_CONSTANT OWN "constant"
#define OWN_BLOCKS OWN "blocks"
#define OWN_VIEWS OWN "xdmf"
/* Goes before a user's attribute whose name is reserved. */
#define OWN_ESCAPE OWN "user_"

#define LABELS "DIMENSION_LABELS"
/* How the name begins of a scale that has no values. libnetcdf looks for these very words. */
#define PLACEHOLDER "This is a netCDF dimension but not a netCDF variable."

typedef enum step_rule { STEPS_SCALED, STEPS_EXTENDIBLE, STEPS_NONE } step_rule_t;

typedef struct settings {
    int mode;
    int sync;
    int deflate;
    int grouped;
    bool xdmf;
    int skip_unsupported;
    int step_rule;
    int refuse_external;
} settings_t;

/* Declares an identifier that is closed at the end of its scope, unless it is negative. */
#define HANDLE __attribute__((cleanup(release))) hid_t
void release(const hid_t *id);

/* Gives a handle another owner. */
hid_t retained(hid_t id);

/* Turn a result of HDF5 into a status. Any other call into HDF5 before this would erase the cause.
 * In reading, a failure means damage. */
weir_status_t check_write(hid_t result, const char *name);
weir_status_t check_read(hid_t result, const char *name);

/* HDF5 leaves its descriptor, and so its lock, to the programs that this one starts. */
void keep_from_children(hid_t file);

bool begins_with(const char *text, const char *prefix);

/* The path of a step's group. */
typedef struct step_path {
    char s[32];
} step_path_t;
step_path_t step_path(uint64_t step);

#endif
