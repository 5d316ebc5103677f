/* Numbers, and lists of them, as users type them. */
#ifndef WEIR_CLI_NUMBERS_H
#define WEIR_CLI_NUMBERS_H

#include <weir/array.h>

/* Reads the digits at *text, and moves past them. False if there are none, or too many. */
bool take_number(const char **text, uint64_t *number);

/* Reads "A,B,C". NULL text leaves *ndim at 0. */
bool parse_extents(const char *text, uint64_t *extents, int *ndim);

/* Reads up to `most` numbers with `separator` between them. Gives how many, or 0 if that is not
 * what the text is. */
size_t parse_reals(const char *text, char separator, double *numbers, size_t most);

#endif
