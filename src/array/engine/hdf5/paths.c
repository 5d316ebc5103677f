#include "paths.h"

#include <stdio.h>

hid_t ordered_creation(hid_t class)
{
    hid_t creation = H5Pcreate(class);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    if (class != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return creation;
}

hid_t group_create(hid_t parent, const char *path)
{
    HANDLE creation = ordered_creation(H5P_GROUP_CREATE);
    return H5Gcreate2(parent, path, H5P_DEFAULT, creation, H5P_DEFAULT);
}

bool path_is_free(hid_t group, const char *path)
{
    return H5Lexists(group, path, H5P_DEFAULT) <= 0;
}

static bool is_plain_group(hid_t parent, const char *path)
{
    HANDLE group = H5Gopen2(parent, path, H5P_DEFAULT);
    return group >= 0 && H5Aexists(group, OWN_BLOCKS) == 0;
}

bool path_is_possible(hid_t group, const char *path)
{
    char above[WEIR_MAX_NAME + 1];
    for (const char *part = path;; part++) {
        size_t length = strcspn(part, "/");
        if (!length || (length == 1 && *part == '.'))
            return false;
        part += length;
        if (!*part)
            return !begins_with(path, OWN);
        snprintf(above, sizeof above, "%.*s", (int)(part - path), path);
        if (!path_is_free(group, above) && !is_plain_group(group, above))
            return false;
    }
}

weir_status_t path_prepare(hid_t group, const char *path)
{
    char above[WEIR_MAX_NAME + 1];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        if (path_is_free(group, above)) {
            HANDLE made = group_create(group, above);
            TRY(check_write(made, above));
        }
    }
    return WEIR_OK;
}

weir_status_t path_choose(hid_t group, const char *name, char **path)
{
    name += name[0] == '/';
    if (path_is_possible(group, name) && path_is_free(group, name)) {
        TRY(path_prepare(group, name));
        return print_text(path, "%s", name);
    }
    for (unsigned number = 1;; number++) {
        TRY(print_text(path, "_%s_%u", name, number));
        for (char *slash = *path; (slash = strchr(slash, '/'));)
            *slash = '_';
        if (path_is_free(group, *path))
            return WEIR_OK;
        free(*path);
    }
}
