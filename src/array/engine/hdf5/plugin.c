#include "plugin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

enum { CAUSE_BYTES = 400 };

static const weir_option_t options[] = {
    {"layout", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, grouped), "stacked",
     "stacked|groups", "one dataset for all steps of a variable, or a group for each step"},
    {"mode", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, mode), "create", "create",
     "an HDF5 file is always written anew"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, sync), "none", "none|commit",
     "when to flush to the device"},
    {"codec", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, deflate), "none",
     "none|zlib", "how to compress arrays"},
    {"xdmf", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, offsetof(settings_t, xdmf), "on", NULL,
     "describe any meshes in NAME.xmf, for ParaView and VisIt"},
    {"steps", WEIR_OPTION_CHOICE, WEIR_FOR_READER, offsetof(settings_t, step_rule), "scaled",
     "scaled|extendible|none", "which datasets of another program's file have steps"},
    {"unsupported", WEIR_OPTION_CHOICE, WEIR_FOR_READER, offsetof(settings_t, skip_unsupported),
     "refuse", "refuse|skip", "what to do with a dataset or attribute that Weir cannot hold"},
    {"external", WEIR_OPTION_CHOICE, WEIR_FOR_READER, offsetof(settings_t, refuse_external),
     "follow", "follow|refuse", "what to do with a file that leads to other files"},
    {0},
};

/* The program's own way of printing HDF5's errors, while the lock is held. */
static H5E_auto2_t printer;
static void *printer_argument;
static bool printer_is_saved;

void library_enter(void)
{
    host->lock();
    printer_is_saved = H5Eget_auto2(H5E_DEFAULT, &printer, &printer_argument) >= 0;
    if (printer_is_saved)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

weir_status_t library_leave(weir_status_t status)
{
    H5Eclear2(H5E_DEFAULT);
    if (printer_is_saved)
        H5Eset_auto2(H5E_DEFAULT, printer, printer_argument);
    host->unlock();
    return status;
}

/* Before libnetcdf 4.4.1, only the datasets bore a mark. */
static herr_t is_marked_netcdf(hid_t group, const char *name, const H5L_info_t *link, void *unused)
{
    static const char *const marks[] = {"_NCProperties", "_nc3_strict", "_Netcdf4Dimid"};
    (void)unused;
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if ((!link || link->type == H5L_TYPE_HARD) &&
            H5Aexists_by_name(group, name, marks[i], H5P_DEFAULT) > 0)
            return 1;
    return 0;
}

static const char *engine_of(const char *path)
{
    HANDLE file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0)
        return NULL;
    bool is_netcdf =
        H5Aexists(file, OWN_FORMAT) <= 0 &&
        (is_marked_netcdf(file, ".", NULL, NULL) ||
         H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, is_marked_netcdf, NULL) > 0);
    return is_netcdf ? "netcdf" : "hdf5";
}

static const char *identify(const char *path)
{
    library_enter();
    const char *name = engine_of(path);
    library_leave(WEIR_OK);
    return name;
}

static const weir_engine_t engine = {
    .size = sizeof(weir_engine_t),
    .name = "hdf5",
    .stores = true,
    .options = options,
    .settings_size = sizeof(settings_t),
    .writer = &kit_writer,
    .reader = &kit_reader,
    .identify = identify,
};

const weir_engine_t *weir_engine_plugin(const weir_host_t *given)
{
    return kit_start(given, &engine);
}

void release(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

hid_t retained(hid_t id)
{
    H5Iinc_ref(id);
    return id;
}

static herr_t copy_cause(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth == 0 && error->desc)
        snprintf(cause, CAUSE_BYTES, "%s", error->desc);
    return 0;
}

weir_status_t check_write(hid_t result, const char *name)
{
    if (result >= 0)
        return WEIR_OK;
    char cause[CAUSE_BYTES] = "HDF5 failed";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_cause, cause);
    return fail(WEIR_IO, "cannot write '%.300s': %s", name, cause);
}

weir_status_t check_read(hid_t result, const char *name)
{
    if (result >= 0)
        return WEIR_OK;
    char cause[CAUSE_BYTES] = "HDF5 failed";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_cause, cause);
    return fail(WEIR_CORRUPT,
                "cannot read '%.300s': %s; the file is damaged, cut short or not HDF5", name,
                cause);
}

void keep_from_children(hid_t file)
{
    HANDLE access = H5Fget_access_plist(file);
    void *fd;
    if (H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, H5P_DEFAULT, &fd) >= 0)
        fcntl(*(const int *)fd, F_SETFD, FD_CLOEXEC);
}

bool begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

step_path_t step_path(uint64_t step)
{
    step_path_t path;
    snprintf(path.s, sizeof path.s, "/step_%06" PRIu64, step);
    return path;
}
