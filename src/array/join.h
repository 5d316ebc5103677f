/* Joined arrays: each rank gives only its count, and rank 0 lays the blocks end to end. */
#ifndef WEIR_ARRAY_JOIN_H
#define WEIR_ARRAY_JOIN_H

#include "array/layout.h"

/* Checks a box whose first extent is WEIR_JOINED. */
weir_status_t join_check(const char *name, const weir_box_t *box);

/* Adds a joined variable to a layout as the global array that its blocks make. */
weir_status_t join_variable(layout_t *layout, const variable_t *variable);

#endif
