/* The one option parser: "key=value&key=value", read against tables of weir_option_t. */
#ifndef WEIR_BASE_OPTIONS_H
#define WEIR_BASE_OPTIONS_H

#include <weir/base.h>

/* A table, and the struct that it fills. */
typedef struct option_set {
    const weir_option_t *options;
    void *settings;
} option_set_t;

/* Stores every default, and then what `text` says. `text` is cut up in place, and text settings
 * point into it. `side` is WEIR_FOR_WRITER, WEIR_FOR_READER or WEIR_FOR_BOTH.
 *
 * Fails with WEIR_INVALID for a bad value, a repeated key, a key of the other side, or an unknown
 * key, for which it names the nearest known one. */
weir_status_t options_parse(char *text, unsigned side, const option_set_t *sets, size_t set_count);

/* Cuts the next key and its unescaped value from *rest, in place. At the end *key is NULL. */
weir_status_t options_next(char **rest, char **key, char **value);

/* The row of a table, which may be NULL, that has `key` for one of `sides`; or NULL. */
const weir_option_t *option_find(const weir_option_t *options, const char *key, unsigned sides);

/* Fails with WEIR_INVALID, saying why `side` has no option `key` and which is the nearest. */
weir_status_t options_refuse(const char *key, unsigned side, const option_set_t *sets,
                             size_t set_count);

/* Reads a decimal number with no sign and no unit, such as 1e-3. */
bool option_read_real(const char *text, double *value);
/* Whether two structs of settings have the same value for an option. */
bool option_is_same(const weir_option_t *option, const void *a, const void *b);

/* Fails as weir_option_parse() would, and stores nothing. */
weir_status_t option_check(const weir_option_t *option, const char *text);

#endif
