/* The engines that Weir knows, built in or as plugins. */
#ifndef WEIR_ARRAY_REGISTRY_H
#define WEIR_ARRAY_REGISTRY_H

#include <weir/engine.h>

#include "base/support.h"

typedef struct registry_row {
    const char *name; /* also its prefix in a location */
    const char *form;
    const char *endings;           /* ".nc.cdf", or NULL if it is asked for by prefix only */
    const weir_engine_t *built_in; /* or NULL for a plugin */
    const char *package;           /* that the plugin is built with; NULL if Weir has no plugin */
} registry_row_t;

/* Ends with a NULL name. */
extern const registry_row_t registry_rows[];

/* Fails with WEIR_INVALID, naming the nearest, unless `name` has a row or is an installed plugin.
 */
weir_status_t registry_check(const char *name);

/* Also fails with WEIR_UNSUPPORTED if the engine is not available. plugin->path is left empty for
 * one that is built in. */
weir_status_t registry_load(const char *name, const weir_engine_t **engine, plugin_t *plugin);

/* The name of the engine for an ending such as ".nc", or NULL. */
const char *registry_by_ending(const char *ending);

/* Whether readers can see the engine's steps only once their writer has closed. */
bool registry_shows_at_close(const char *name);

/* The name of a built-in engine that has the option `key`, or NULL. */
const char *registry_by_option(const char *key);

#endif
