/* ADIOS's selections. */
#ifndef WEIR_ADIOS1_READ_SELECTION_H
#define WEIR_ADIOS1_READ_SELECTION_H

#include "config/support.h"

#include "adios_read_v2.h"

/* With its own points and container. NULL for NULL. */
ADIOS_SELECTION *selection_copy(const ADIOS_SELECTION *selection);

/* The coordinates of element `offset` in an array of `count`, in C order. False if it has no such
 * element. */
bool offset_to_point(uint64_t offset, int ndim, const uint64_t *count, uint64_t *coordinates);

#endif
