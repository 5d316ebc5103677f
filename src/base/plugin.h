/* Plugins are shared objects, weir-KIND-NAME.so. They are looked for in the folders of
 * $WEIR_PLUGIN_PATH, in weir/ beside the library, and under the install prefix, in that order. */
#ifndef WEIR_BASE_PLUGIN_H
#define WEIR_BASE_PLUGIN_H

#include <linux/limits.h>

#include <weir/base.h>

typedef struct plugin {
    void (*entry)(void); /* to be cast to its real type */
    char path[PATH_MAX];
} plugin_t;

bool plugin_exists(const char *kind, const char *name);

/* Loads a plugin, for the life of the process, and finds its function `symbol`. Fails with
 * WEIR_UNSUPPORTED, naming `package` (which may be NULL) as what the plugin is built with. */
weir_status_t plugin_load(const char *kind, const char *name, const char *symbol,
                          const char *package, plugin_t *plugin);

/* A user's own plugin: the file `name` if that has a slash in it, and otherwise as above. */
weir_status_t plugin_load_named(const char *kind, const char *name, const char *symbol,
                                plugin_t *plugin);

#endif
