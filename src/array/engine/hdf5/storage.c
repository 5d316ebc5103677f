/* What a dataset needs from outside its file: filters, and the files of a virtual one. */
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "source.h"

static const char *missing_filter(hid_t creation, char *room, size_t size)
{
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        unsigned flags;
        size_t values = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, &flags, &values, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0) {
            snprintf(room, size, "needs a filter that is not on HDF5_PLUGIN_PATH (%d, %s)", filter,
                     name);
            return room;
        }
    }
    return NULL;
}

/* Whether it is in one of the places where HDF5 looks. A name with % is a pattern, left to HDF5. */
static bool can_be_found(hid_t dataset, const char *name)
{
    char own[PATH_MAX] = "", beside[2 * PATH_MAX];
    H5Fget_name(dataset, own, sizeof own);
    const char *slash = *name == '/' ? strrchr(name, '/') : NULL;
    snprintf(beside, sizeof beside, "%s/%s", dirname(own), slash ? slash + 1 : name);
    return strcmp(name, ".") == 0 || strchr(name, '%') || getenv("HDF5_VDS_PREFIX") ||
           access(name, R_OK) == 0 || access(beside, R_OK) == 0;
}

/* HDF5 would give fill values for such a file, and say nothing. */
static const char *missing_part(hid_t dataset, hid_t creation, char *room, size_t size)
{
    size_t parts = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &parts);
    for (size_t i = 0; i < parts; i++) {
        char name[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, name, sizeof name - 1);
        if (!can_be_found(dataset, name)) {
            snprintf(room, size, "has values in a missing file (%.300s)", name);
            return room;
        }
    }
    return NULL;
}

const char *storage_problem(hid_t dataset, char *room, size_t size)
{
    HANDLE creation = H5Dget_create_plist(dataset);
    return missing_filter(creation, room, size) ? room
                                                : missing_part(dataset, creation, room, size);
}
