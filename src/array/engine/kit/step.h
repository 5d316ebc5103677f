/* Questions about a step. */
#ifndef WEIR_KIT_STEP_H
#define WEIR_KIT_STEP_H

#include "kit.h"

/* NULL if there is none. */
const weir_variable_t *find_variable(const weir_step_t *step, const char *name);

bool is_number_each_step(const weir_variable_t *variable);

/* What to call the steps' dimension in a file that begins with this step. */
const char *step_axis_name(const weir_step_t *step);

/* What to call a dimension that has no name. Arrays of one shape share these, which lets xarray
 * combine them. */
typedef struct dimension_name {
    char s[48];
} dimension_name_t;
dimension_name_t unnamed_dimension(int position, uint64_t length);

#endif
