#include "flow/provenance/places.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

place_name_t place_name(const char *root, const char *engine, const char *real_path)
{
    bool is_pool = engine && strcmp(engine, "pool") == 0;
    bool has_prefix = is_pool || (engine && (strcmp(engine, "stream") == 0 || !*real_path));
    size_t length = strlen(root);
    if (!is_pool && strncmp(real_path, root, length) == 0 && real_path[length] == '/')
        real_path += length + 1;
    place_name_t name;
    snprintf(name.s, sizeof name.s, "%s%s%s", has_prefix ? engine : "", has_prefix ? ":" : "",
             real_path);
    return name;
}

void place_resolve(const char *path, char *real)
{
    if (realpath(path, real))
        return;
    const char *name = basename(path);
    char *folder = strndup(path, (size_t)(name - path));
    size_t length = folder && realpath(folder, real) ? strlen(real) : 0;
    snprintf(real + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "", length ? name : path);
    free(folder);
}
