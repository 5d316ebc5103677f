#include "plugin.h"

#include <dlfcn.h>

static const weir_option_t options[] = {
    {"mode", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, mode), "create", "create",
     "a NetCDF file is always written anew"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, sync), "none", "none|commit",
     "when to flush to the device"},
    {"codec", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, deflate), "none",
     "none|zlib", "how to compress arrays"},
    {"unsupported", WEIR_OPTION_CHOICE, WEIR_FOR_READER, offsetof(settings_t, skip_unsupported),
     "refuse", "refuse|skip", "what to do with a variable or attribute that Weir cannot hold"},
    {0},
};

static const weir_engine_t engine = {
    .size = sizeof(weir_engine_t),
    .name = "netcdf",
    .stores = true,
    .options = options,
    .settings_size = sizeof(settings_t),
    .writer = &kit_writer,
    .reader = &kit_reader,
};

const weir_engine_t *weir_engine_plugin(const weir_host_t *given)
{
    return kit_start(given, &engine);
}

/* HDF5 prints the errors that libnetcdf provokes on purpose, and libnetcdf turns that off only for
 * the first thread. The function is looked up, since HDF5 is libnetcdf's dependency and not ours.
 */
static void silence_hdf5(void)
{
    static _Thread_local bool silenced;
    int (*set_printer)(int64_t stack, void *printer, void *argument);
    void *address = silenced ? NULL : dlsym(RTLD_DEFAULT, "H5Eset_auto2");
    memcpy((void *)&set_printer, (const void *)&address, sizeof address);
    if (set_printer)
        set_printer(0, NULL, NULL);
    silenced = true;
}

void library_enter(void)
{
    host->lock();
    silence_hdf5();
}

weir_status_t library_leave(weir_status_t status)
{
    host->unlock();
    return status;
}

static weir_status_t status_for(int code)
{
    switch (code) {
    case NC_ENOMEM:
        return WEIR_NO_MEMORY;
    case NC_ENOFILTER:
    case NC_ENOTBUILT:
        return WEIR_UNSUPPORTED;
    default:
        return status_of_errno(code);
    }
}

weir_status_t failure_of(int code, const char *action, const char *name)
{
    return fail(status_for(code), "%s '%.300s': %s", action, name, nc_strerror(code));
}
