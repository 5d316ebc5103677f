/* A layout on its way to rank 0: each variable as a record stores it, led by its size. So outlines
 * are merged without decoding their blocks. */
#ifndef WEIR_ARRAY_OUTLINE_H
#define WEIR_ARRAY_OUTLINE_H

#include "array/layout.h"

void outline_encode(const layout_t *layout, weir_buffer_t *out);
void outline_add(weir_buffer_t *outline, weir_bytes_t variable);

/* Takes the next variable from an outline. */
weir_status_t outline_next(weir_cursor_t *outline, glimpse_t *variable);

/* The outlines are in the order of their ranks. Fails with WEIR_INVALID if they disagree. */
weir_status_t outlines_merge(const weir_buffer_t *outlines, size_t count, weir_buffer_t *out);

#endif
