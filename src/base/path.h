/* A path, or another short text, by value. */
#ifndef WEIR_BASE_PATH_H
#define WEIR_BASE_PATH_H

#include <linux/limits.h>

#include <weir/base.h>

typedef struct path {
    char s[PATH_MAX];
} path_t;

/* Empty if it would not fit, so that a part of a path never names another file. */
path_t path_of(const char *format, ...) WEIR_PRINTF(1, 2);

/* `name` in the real folder of the library or program that holds `address`; empty if unknown. */
path_t path_beside(const void *address, const char *name);

#endif
