#include "base/plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"

typedef struct search {
    char file[NAME_MAX + 1];
    char tried[ERROR_TEXT_MAX / 2];
    char *path; /* of PATH_MAX bytes */
} search_t;

static bool look_in(search_t *search, const char *folder, size_t length, const char *subfolder)
{
    size_t used = strlen(search->tried);
    snprintf(search->tried + used, sizeof search->tried - used, "%s%.*s%s", used ? ", " : "",
             (int)length, folder, subfolder);
    int written =
        snprintf(search->path, PATH_MAX, "%.*s%s/%s", (int)length, folder, subfolder, search->file);
    return written < PATH_MAX && access(search->path, F_OK) == 0;
}

static bool look_along_path(search_t *search)
{
    const char *folders = secure_getenv("WEIR_PLUGIN_PATH");
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        /* An empty entry, as left by PATH=$PATH:more, does not stand for the working folder. */
        if (length && look_in(search, folders, length, ""))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static bool look_beside_library(search_t *search)
{
    static const char within_library;
    Dl_info library;
    if (!dladdr(&within_library, &library) || !library.dli_fname)
        return false;
    const char *slash = strrchr(library.dli_fname, '/');
    return slash &&
           look_in(search, library.dli_fname, (size_t)(slash - library.dli_fname), "/weir");
}

static bool find(search_t *search, const char *kind, const char *name)
{
    /* A name comes from users, and must not lead out of the folder. */
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return false;
    int length = snprintf(search->file, sizeof search->file, "weir-%s-%s.so", kind, name);
    return length <= NAME_MAX && (look_along_path(search) || look_beside_library(search) ||
                                  look_in(search, WEIR_PLUGIN_DIR, strlen(WEIR_PLUGIN_DIR), ""));
}

bool plugin_exists(const char *kind, const char *name)
{
    char path[PATH_MAX];
    return find(&(search_t){.path = path}, kind, name);
}

static weir_status_t fail_missing(const search_t *search, const char *kind, const char *name,
                                  const char *package)
{
    return fail(WEIR_UNSUPPORTED,
                "the %s %s is not installed: install %s and build Weir again, or set "
                "WEIR_PLUGIN_PATH to the folder of weir-%s-%s.so (looked in %s)",
                name, kind, package ? package : "what it needs", kind, name, search->tried);
}

static weir_status_t open_found(const char *kind, const char *name, const char *symbol,
                                const char *package, plugin_t *plugin)
{
    void *handle = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(WEIR_UNSUPPORTED, "the %s %s does not load (%s); it needs %s", name, kind,
                    dlerror(), package ? package : "the libraries that it was built with");
    void *address = dlsym(handle, symbol);
    if (!address) {
        dlclose(handle);
        return fail(WEIR_UNSUPPORTED, "%s is not a Weir plugin: it has no %s()", plugin->path,
                    symbol);
    }
    memcpy((void *)&plugin->entry, (const void *)&address, sizeof address);
    return WEIR_OK;
}

weir_status_t plugin_load(const char *kind, const char *name, const char *symbol,
                          const char *package, plugin_t *plugin)
{
    search_t search = {.path = plugin->path};
    if (!find(&search, kind, name))
        return fail_missing(&search, kind, name, package);
    return open_found(kind, name, symbol, package, plugin);
}

weir_status_t plugin_load_named(const char *kind, const char *name, const char *symbol,
                                plugin_t *plugin)
{
    if (!name || strlen(name) >= sizeof plugin->path)
        return fail(WEIR_INVALID, "the %s's plugin needs a name or a path", kind);
    if (!strchr(name, '/') && strchr(name, '.'))
        return fail(WEIR_UNSUPPORTED, "to load the file '%s', put ./ before it", name);
    if (!strchr(name, '/'))
        return plugin_load(kind, name, symbol, NULL, plugin);
    memcpy(plugin->path, name, strlen(name) + 1);
    return open_found(kind, name, symbol, NULL, plugin);
}
