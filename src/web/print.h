/* Making text: paths, numbers, and the growing body of an answer. */
#ifndef WEIR_WEB_PRINT_H
#define WEIR_WEB_PRINT_H

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/support.h"

/* All before the last slash, or "." if there is none. */
path_t folder_of(const char *path);

/* The part after the last dot of the last name, or "". */
const char *ending_of(const char *path);

/* Whether `word` is among these, which blanks part, in any letter case. */
bool is_among(const char *word, const char *words);

/* What follows `prefix`, or NULL if the text starts otherwise. */
const char *after_prefix(const char *text, const char *prefix);

/* Reads the digits at *text, and moves past them and the blanks around them. */
bool take_count(const char **text, uint64_t *count);

/* Leaves a zero byte after the contents, as buffer_print() does. */
void put_bytes(weir_buffer_t *out, const void *data, size_t size);

/* With few digits, yet enough to read back the same; as a float32 if `single`. */
short_text_t real_text(double value, bool single);

#endif
