/* From one element type to another. A value is rounded to the nearest floating one, and is
 * otherwise kept exactly or refused. It is in base so that a server can convert what it holds. */
#ifndef WEIR_BASE_CONVERT_H
#define WEIR_BASE_CONVERT_H

#include <weir/base.h>

/* Elements that lie `stride` bytes apart, at any alignment. */
typedef struct row {
    char *data;
    int64_t stride;
    weir_type_t type;
} row_t;

bool convert_is_possible(weir_type_t from, weir_type_t to);

/* Copies `count` elements, between types for which that holds. Fails with
 * WEIR_INVALID at a value that does not fit. */
weir_status_t convert_row(row_t to, row_t from, uint64_t count);

#endif
