/* A caller's buffer as a strided array. */
#ifndef WEIR_ARRAY_STRIDED_H
#define WEIR_ARRAY_STRIDED_H

#include <weir/array.h>

#include "base/support.h"

/* Finds the strides of a box of `count` in a caller's buffer; `memory` may be NULL. The first
 * element is at *offset in the buffer, which must have *bytes. */
weir_status_t strided_describe(strided_t *array, const weir_memory_t *memory, weir_type_t type,
                               int ndim, const uint64_t *count, uint64_t *offset, uint64_t *bytes);

#endif
