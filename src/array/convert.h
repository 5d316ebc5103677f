/* From one element type to another. A value is rounded to the nearest floating one, and is
 * otherwise kept exactly or refused. */
#ifndef WEIR_ARRAY_CONVERT_H
#define WEIR_ARRAY_CONVERT_H

#include <weir/array.h>

/* Elements that lie `stride` bytes apart, at any alignment. */
typedef struct row {
    char *data;
    int64_t stride;
    weir_type_t type;
} row_t;

/* Fails with WEIR_INVALID unless the variable can be read as `type`. */
weir_status_t convert_check(const weir_variable_t *variable, weir_type_t type);

/* Copies `count` elements, between types that are the same or have passed that check. Fails with
 * WEIR_INVALID at a value that does not fit. */
weir_status_t convert_row(row_t to, row_t from, uint64_t count);

#endif
