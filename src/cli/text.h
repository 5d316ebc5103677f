/* Names and sizes as text for people. */
#ifndef WEIR_CLI_TEXT_H
#define WEIR_CLI_TEXT_H

#include <stdio.h>

#include <weir/array.h>

/* Returned by value: use size_text(n).s in place. */
typedef struct short_text {
    char s[24 * WEIR_MAX_DIMS];
} short_text_t;

/* "512 B", "1.5 MiB" */
short_text_t size_text(uint64_t bytes);

/* "[4, 100]" */
short_text_t extents_text(int ndim, const uint64_t *extents);

/* "[4, 100]", "scalar" or "local 2D" */
short_text_t shape_text(const weir_variable_t *variable);

/* "" for one, and otherwise "s". */
const char *plural(uint64_t count);

/* The bytes in the UTF-8 character that starts `text`, or 0 if it is not one. */
size_t character_size(const char *text, size_t size);

/* Writes text, with \xNN for each byte of a control character or of what is not UTF-8. */
void put_text(FILE *out, const char *text);
void put_characters(FILE *out, const char *text, size_t size);

/* The columns that put_text() takes, counting one for each character. */
int text_width(const char *text);

#endif
