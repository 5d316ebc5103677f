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

#endif
