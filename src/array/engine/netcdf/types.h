/* Element types, between Weir and NetCDF. */
#ifndef WEIR_NETCDF_TYPES_H
#define WEIR_NETCDF_TYPES_H

#include "array/engine/kit/element.h"
#include "plugin.h"

/* 0 for a user-defined type. */
weir_type_t type_from_netcdf(nc_type type);
/* Of a complex type, that of its parts. */
nc_type type_to_netcdf(weir_type_t type);

#endif
