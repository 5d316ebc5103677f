/* The lines of the user's weir.ini, over those of the site's. */
#ifndef WEIR_ARRAY_CONFIG_H
#define WEIR_ARRAY_CONFIG_H

#include <weir/array.h>

#include "base/support.h"

/* What the name of a section of default options starts with. */
#define CONFIG_DEFAULTS "defaults:"

/* All zeros is an empty one. */
typedef struct config {
    const char *site_file, *user_file; /* NULL if there is none */
    ARRAY_OF(weir_config_entry_t *) entries;
    names_t by_key;
    scratch_t scratch;
} config_t;

/* `path` is the user's file, or NULL for the usual one. It checks the form of every line, but not
 * the locations and options in them. Free the configuration even after a failure. */
weir_status_t config_load(config_t *config, const char *path);
void config_free(config_t *config);

/* The file that config_load() takes for the user's, whether or not it exists. */
const char *config_user_file(const char *path);

/* The entry that is in force, or NULL. Letter case does not matter. */
const weir_config_entry_t *config_find(const config_t *config, const char *section,
                                       const char *key);

/* Whether a section says where `name` goes to or comes from. */
bool config_has_name(const config_t *config, const char *name);

/* The engine whose default the entry sets, or NULL if it belongs to a name. */
const char *config_engine(const weir_config_entry_t *entry);

/* status_context() with the entry's file and line; with nothing if `entry` is NULL. */
weir_status_t config_context(weir_status_t status, const weir_config_entry_t *entry);

#endif
