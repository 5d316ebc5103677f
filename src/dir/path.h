/* Paths in the directory. */
#ifndef WEIR_DIR_PATH_H
#define WEIR_DIR_PATH_H

#include <weir/dir.h>

/* With single slashes, and none at the end but for the root. */
typedef struct dir_path {
    char s[WEIR_DIR_PATH_MAX];
} dir_path_t;

weir_status_t dir_path_parse(const char *text, dir_path_t *path);

/* Whether it is a path as dir_path_parse() gives them. */
bool dir_path_is_clean(const char *text);

/* Whether `path` is `top` or lies below it. */
bool dir_path_within(const char *path, const char *top);

#endif
