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

#endif
