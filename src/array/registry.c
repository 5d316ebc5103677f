#include "array/registry.h"

#include <pthread.h>
#include <string.h>

#include "array/box.h"
#include "array/catalog.h"

extern const weir_engine_t file_engine, stream_engine, pool_engine, bp_engine, null_engine;

const registry_row_t registry_rows[] = {
    {"file", "NAME.weir", ".weir", &file_engine, NULL},
    {"stream", "stream:NAME", NULL, &stream_engine, NULL},
    {"pool", "pool:/POOL/NAME", NULL, &pool_engine, NULL},
    {"null", "null:", NULL, &null_engine, NULL},
    {"netcdf", "NAME.nc", ".nc.nc4.cdf", NULL, "libnetcdf-dev"},
    {"hdf5", "NAME.h5", ".h5.hdf5", NULL, "libhdf5-dev"},
    {"bp", "NAME.bp", ".bp", &bp_engine, NULL},
    {"adios2", "NAME.bp?format=bp5", NULL, NULL,
     "libadios2 2.12 (conda-forge has it; see docs/arrays/bp.md)"},
    {0},
};

bool registry_shows_at_close(const char *name)
{
    return strcmp(name, "netcdf") == 0 || strcmp(name, "hdf5") == 0;
}

static pthread_mutex_t libraries = PTHREAD_MUTEX_INITIALIZER;

static void lock_libraries(void)
{
    pthread_mutex_lock(&libraries);
}

static void unlock_libraries(void)
{
    pthread_mutex_unlock(&libraries);
}

static const weir_host_t host = {
    .size = sizeof(weir_host_t),
    .fail = weir_fail,
    .warn = log_warning,
    .last_error = weir_last_error,
    .type_size = weir_type_size,
    .type_name = weir_type_name,
    .copy_box = box_copy,
    .catalog_open = catalog_open,
    .catalog_close = catalog_close,
    .catalog_block = catalog_block,
    .catalog_attribute = catalog_attribute,
    .catalog_dimensions = catalog_dimensions,
    .catalog_encode = catalog_encode,
    .catalog_decode = catalog_decode,
    .catalog_pieces = catalog_pieces,
    .lock = lock_libraries,
    .unlock = unlock_libraries,
    .get_mesh = weir_get_mesh,
    .get_centering = weir_get_centering,
};

static const registry_row_t *find_row(const char *name)
{
    for (const registry_row_t *row = registry_rows; row->name; row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

weir_status_t registry_check(const char *name)
{
    if (find_row(name) || plugin_exists("engine", name))
        return WEIR_OK;
    nearest_t nearest = {.typed = name};
    for (const registry_row_t *row = registry_rows; row->name; row++)
        nearest_offer(&nearest, row->name);
    return fail(WEIR_INVALID, "there is no engine '%.100s'; the nearest is '%s'", name,
                nearest.word);
}

static weir_status_t load_plugin(const char *name, const char *package,
                                 const weir_engine_t **engine, plugin_t *plugin)
{
    TRY(plugin_load("engine", name, "weir_engine_plugin", package, plugin));
    *engine = ((const weir_engine_t *(*)(const weir_host_t *))plugin->entry)(&host);
    if (!*engine || (*engine)->size < sizeof(weir_engine_t))
        return fail(WEIR_UNSUPPORTED, "%s does not work with Weir " WEIR_VERSION "; build it again",
                    plugin->path);
    if (strcmp((*engine)->name, name) != 0)
        return fail(WEIR_UNSUPPORTED, "%s holds the %s engine; name the file for it", plugin->path,
                    (*engine)->name);
    return WEIR_OK;
}

weir_status_t registry_load(const char *name, const weir_engine_t **engine, plugin_t *plugin)
{
    plugin->path[0] = '\0';
    TRY(registry_check(name));
    const registry_row_t *row = find_row(name);
    if (row && row->built_in) {
        *engine = row->built_in;
        return WEIR_OK;
    }
    if (row && !row->package && !plugin_exists("engine", name))
        return fail(WEIR_UNSUPPORTED, "the %s engine (%s) is not available in this build", name,
                    row->form);
    return load_plugin(name, row ? row->package : NULL, engine, plugin);
}

const char *registry_by_ending(const char *ending)
{
    for (const registry_row_t *row = registry_rows; row->name; row++) {
        for (const char *known = row->endings; known && *known;) {
            size_t length = 1 + strcspn(known + 1, ".");
            if (word_is(known, length, ending))
                return row->name;
            known += length;
        }
    }
    return NULL;
}

const char *registry_by_option(const char *key)
{
    for (const registry_row_t *row = registry_rows; row->name; row++)
        if (row->built_in && option_find(row->built_in->options, key, WEIR_FOR_BOTH))
            return row->name;
    return NULL;
}
