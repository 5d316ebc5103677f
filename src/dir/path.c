#include "dir/path.h"

#include <string.h>

#include "base/support.h"

weir_status_t dir_path_parse(const char *text, dir_path_t *path)
{
    if (!text)
        return fail(WEIR_INVALID, "the directory path is NULL");
    if (has_control_character(text))
        return fail(WEIR_INVALID, "a directory path may hold no control character");
    if (*text != '/')
        return fail(WEIR_INVALID, "'%.200s' is not a directory path: start it with /", text);
    *path = (dir_path_t){"/"};
    size_t used = 0;
    int depth = 0;
    for (const char *part = text; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return fail(WEIR_INVALID, "the directory path '%.200s' has . or .. in it", text);
        if (used + 1 + length >= sizeof path->s || ++depth > WEIR_DIR_DEPTH_MAX)
            return fail(WEIR_INVALID, "the path '%.60s...' has more than %d bytes or %d parts",
                        text, WEIR_DIR_PATH_MAX - 1, WEIR_DIR_DEPTH_MAX);
        path->s[used] = '/';
        memcpy(path->s + used + 1, part, length);
        used += 1 + length;
        part += length;
    }
    return WEIR_OK;
}

bool dir_path_is_clean(const char *text)
{
    dir_path_t clean;
    return dir_path_parse(text, &clean) == WEIR_OK && strcmp(clean.s, text) == 0;
}

bool dir_path_within(const char *path, const char *top)
{
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 &&
           (length == 1 || path[length] == '\0' || path[length] == '/');
}
