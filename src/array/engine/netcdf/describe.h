/* Tells a catalog what one step of a source holds. */
#ifndef WEIR_NETCDF_DESCRIBE_H
#define WEIR_NETCDF_DESCRIBE_H

#include "source.h"

weir_status_t describe_step(const source_t *source, uint64_t step, weir_catalog_t *catalog);

/* Whether the description depends on the step, as it holds the length of each string. */
bool describe_varies(const source_t *source);

#endif
