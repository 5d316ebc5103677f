/* Writes attributes, and keeps track of each field's fill value. */
#ifndef WEIR_NETCDF_ATTRIBUTES_H
#define WEIR_NETCDF_ATTRIBUTES_H

#include "define.h"

weir_status_t attributes_put_global(const dataset_t *dataset, const weir_step_t *step);

/* `variable` may be NULL. A new field that `is_late` has steps before it to fill.
 * In rehearsal, it refuses what could not be done to the field in the real file. */
weir_status_t attributes_put(const dataset_t *dataset, field_t *field,
                             const weir_variable_t *variable, bool is_late);

/* Whether a gap in the field would pass for values. */
bool attributes_lack_fill(const field_t *field);

/* Declares the value that the real file fills the field with. */
weir_status_t attributes_declare_fill(field_t *field);

#endif
