/* Reads the values of a source's variable in one step. */
#ifndef WEIR_NETCDF_VALUES_H
#define WEIR_NETCDF_VALUES_H

#include "source.h"

/* The box of the variable as Weir shows it: whole, and with any dimension of characters. */
weir_box_t values_box(const source_variable_t *variable);

/* Copies a part of that box. A string, of `text_size` bytes, is copied whole. */
weir_status_t values_read(const source_variable_t *variable, uint64_t step, const uint64_t *start,
                          const uint64_t *count, size_t text_size, void *out);

/* The length of the variable's longest string. */
weir_status_t values_longest(const source_variable_t *variable, uint64_t step, size_t *longest);

/* Gives the record the step's time, if the file has one for it. */
weir_status_t values_time(const source_t *source, weir_record_t *record);

#endif
