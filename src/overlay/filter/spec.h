/* A filter as users type it: NAME, or NAME(a, b). */
#ifndef WEIR_OVERLAY_SPEC_H
#define WEIR_OVERLAY_SPEC_H

#include "base/support.h"

#define FILTER_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { SPEC_TEXT_MAX = 1024, MOST_PARAMETERS = 16 };

typedef struct spec {
    const char *name;
    const char *parameters[MOST_PARAMETERS]; /* NULL past `count` */
    size_t count;
    char text[SPEC_TEXT_MAX + 1];
} spec_t;

weir_status_t spec_parse(const char *text, spec_t *spec);

/* These name the parameter as `what` when they refuse it. A count is from 1 to `most`. */
weir_status_t spec_count(const char *text, const char *what, uint64_t most, uint64_t *count);
weir_status_t spec_real(const char *text, const char *what, double *real);

#endif
