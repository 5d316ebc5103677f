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

/* 1 if it has values in another file, and below 0 if that cannot be told. */
static herr_t is_stored_outside(hid_t dataset)
{
    HANDLE creation = H5Dget_create_plist(dataset);
    size_t parts = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL && H5Pget_virtual_count(creation, &parts) < 0)
        return -1;
    for (size_t i = 0; i < parts; i++) {
        char name[4] = "";
        H5Pget_virtual_filename(creation, i, name, sizeof name - 1);
        if (strcmp(name, ".") != 0)
            return 1;
    }
    int files = H5Pget_external_count(creation);
    return MIN(files, 1);
}

/* A soft link can leave the file only by way of an external one, which is met in its turn. */
static herr_t leads_outside(hid_t root, const char *name, const H5L_info_t *link, void *culprit)
{
    snprintf(culprit, PATH_MAX, "%s", name);
    if (link->type != H5L_TYPE_HARD)
        return link->type != H5L_TYPE_SOFT;
    HANDLE id = H5Oopen(root, name, H5P_DEFAULT);
    return id < 0 ? -1 : H5Iget_type(id) == H5I_DATASET ? is_stored_outside(id) : 0;
}

weir_status_t storage_check_inside(const source_t *source)
{
    char culprit[PATH_MAX] = "/";
    herr_t found = H5Lvisit(source->file, H5_INDEX_NAME, H5_ITER_NATIVE, leads_outside, culprit);
    TRY(check_read(found, culprit));
    return found
               ? fail(WEIR_DENIED, "'%.300s' leads to another file, which is refused here", culprit)
               : WEIR_OK;
}
