/* Gives a group's attributes to a writer. */
#ifndef WEIR_ADIOS1_WRITE_ATTRIBUTES_H
#define WEIR_ADIOS1_WRITE_ATTRIBUTES_H

#include "write/output.h"

/* One rank is enough. An attribute that cannot be set is left out with a warning. */
void attributes_write(const group_t *group, output_t *output);

#endif
