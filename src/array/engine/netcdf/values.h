/* Reads the values of a source's variable in one step. */
#ifndef WEIR_NETCDF_VALUES_H
#define WEIR_NETCDF_VALUES_H

#include "source.h"

/* The box of the variable as Weir shows it: whole, and with any dimension of characters. */
weir_box_t values_box(const source_variable_t *variable);

/* The length of the variable's longest string. */
weir_status_t values_longest(const source_variable_t *variable, uint64_t step, size_t *longest);

#endif
