/* A stage's first pass over a writer's blocks, for one destination. */
#ifndef WEIR_ARRAY_FIRST_PASS_H
#define WEIR_ARRAY_FIRST_PASS_H

#include "array/outlet.h"

weir_status_t first_pass_block(outlet_t *outlet, const weir_variable_t *variable,
                               const weir_block_t *block, const void *data);

/* Adds this rank's note to the step, once it has all its other blocks. */
weir_status_t first_pass_finish(outlet_t *outlet);

#endif
