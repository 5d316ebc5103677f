/* Single elements of any type: comparing them, and writing them so that they read back exactly. */
#ifndef WEIR_CLI_VALUE_H
#define WEIR_CLI_VALUE_H

#include "cli/text.h"

bool is_text(weir_type_t type);
bool is_complex(weir_type_t type);

bool is_floating(weir_type_t type);

/* Holds every 64-bit integer and every double exactly. */
typedef long double number_t;

/* Real number `index` of an array, in which a complex element counts as two. */
number_t number_at(weir_type_t type, const void *data, size_t index);

/* A minimum or maximum from weir_statistics(). */
number_t number_of(weir_type_t type, weir_number_t number);

/* The fewest digits that read back, in the precision of `type`, as `number`; or nan, inf, -inf. */
short_text_t number_text(weir_type_t type, number_t number);

/* Element `index` of an array that is not text. A complex one is written as 1.5-2j. */
short_text_t element_text(weir_type_t type, const void *data, size_t index);

/* The first of `count` elements in which two arrays differ, or `count`. NaN equals NaN. */
size_t first_difference(weir_type_t type, const void *a, const void *b, size_t count);

#endif
