/* What the parts of the NetCDF engine share. docs/arrays/netcdf.md gives the mapping. */
#ifndef WEIR_NETCDF_PLUGIN_H
#define WEIR_NETCDF_PLUGIN_H

#include <netcdf.h>

#include "array/engine/kit/format.h"

typedef struct settings {
    int mode;
    int sync;
    int deflate;
    int skip_unsupported;
} settings_t;

/* Turns a result of libnetcdf, or an errno, into a status, with "ACTION 'NAME': " before its text.
 */
weir_status_t failure_of(int code, const char *action, const char *name);

static inline weir_status_t check(int code, const char *action, const char *name)
{
    if (code == NC_NOERR)
        return WEIR_OK;
    weir_status_t status = failure_of(code, action, name);
    return status == WEIR_OK ? WEIR_IO : status;
}

#endif
