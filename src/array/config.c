#include "array/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "array/registry.h"

static const char *const section_keys[] = {"to", "from", "reload", "steer"};

typedef struct loading {
    config_t *config;
    const char *file;
} loading_t;

static char *lower_case(char *text)
{
    for (char *at = text; *at; at++)
        *at = ascii_lower(*at);
    return text;
}

static short_text_t index_key(const char *section, const char *key)
{
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%s]%s", section, key);
    lower_case(text.s);
    return text;
}

const weir_config_entry_t *config_find(const config_t *config, const char *section, const char *key)
{
    const weir_config_entry_t *entry = names_find(&config->by_key, index_key(section, key).s);
    return entry && entry->in_force ? entry : NULL;
}

bool config_has_name(const config_t *config, const char *name)
{
    return !strchr(name, ':') &&
           (config_find(config, name, "to") || config_find(config, name, "from"));
}

const char *config_engine(const weir_config_entry_t *entry)
{
    size_t length = strlen(CONFIG_DEFAULTS);
    return strncmp(entry->section, CONFIG_DEFAULTS, length) == 0 ? entry->section + length : NULL;
}

weir_status_t config_context(weir_status_t status, const weir_config_entry_t *entry)
{
    return entry ? status_context(status, "%s:%d", entry->file, entry->line) : status;
}

/* Rewrites "Defaults : Stream" as "defaults:stream". */
static weir_status_t check_defaults(char *section)
{
    char *engine = section;
    if (!words_match(words_cut(&engine, ':'), "defaults"))
        return fail(WEIR_INVALID, "only [defaults:ENGINE] has a colon in its heading");
    engine = lower_case(words_trim(engine));
    TRY(registry_check(engine));
    memmove(section + strlen(CONFIG_DEFAULTS), engine, strlen(engine) + 1);
    memmove(section, CONFIG_DEFAULTS, sizeof CONFIG_DEFAULTS - 1);
    return WEIR_OK;
}

static weir_status_t check_key(char *section, const char *key)
{
    if (!*section)
        return fail(WEIR_INVALID, "'%s' stands above any heading; put [NAME] before it", key);
    if (strpbrk(section, "?,\\"))
        return fail(WEIR_INVALID, "[%s]: the name of a section cannot hold ? , or \\", section);
    if (strchr(section, ':'))
        return check_defaults(section);
    nearest_t nearest = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(section_keys); i++) {
        if (strcmp(key, section_keys[i]) == 0)
            return WEIR_OK;
        nearest_offer(&nearest, section_keys[i]);
    }
    return fail(WEIR_INVALID,
                "unknown key '%s' in [%s]; the nearest is '%s' (of to, from, reload, steer). "
                "Options go after a location, as in run.weir?key=value, or under [defaults:ENGINE]",
                key, section, nearest.word);
}

static void override_site(loading_t *loading, const char *section, const char *key)
{
    weir_config_entry_t *entry = names_find(&loading->config->by_key, index_key(section, key).s);
    if (entry && entry->file != loading->file)
        entry->in_force = false;
}

static weir_status_t keep(config_t *config, weir_config_entry_t entry)
{
    scratch_t *scratch = &config->scratch;
    const char *index = scratch_text(scratch, index_key(entry.section, entry.key).s);
    entry.section = scratch_text(scratch, entry.section);
    entry.key = scratch_text(scratch, entry.key);
    entry.value = scratch_text(scratch, entry.value);
    weir_config_entry_t *kept = scratch_copy(scratch, &entry, sizeof entry);
    if (!index || !entry.section || !entry.key || !entry.value || !kept ||
        !ARRAY_PUSH(config->entries, kept))
        return fail_memory();
    return names_set(&config->by_key, index, kept);
}

static weir_status_t add_entry(void *self, int line, char *section, char *key, char *value)
{
    loading_t *loading = self;
    TRY(check_key(section, lower_case(key)));
    /* Defaults are overridden one by one. A name is overridden whole, or its readers could look
     * where the site says while its writers go where the user says. */
    override_site(loading, section, key);
    for (size_t i = 0; i < COUNT_OF(section_keys); i++)
        override_site(loading, section, section_keys[i]);
    const weir_config_entry_t *earlier = config_find(loading->config, section, key);
    if (earlier)
        return fail(WEIR_INVALID, "[%s] has '%s' already, on line %d%s", section, key,
                    earlier->line, strcmp(key, "to") ? "" : "; list destinations with commas");
    return keep(loading->config, (weir_config_entry_t){.file = loading->file,
                                                       .line = line,
                                                       .section = section,
                                                       .key = key,
                                                       .value = words_unquote(value),
                                                       .in_force = true});
}

/* A file that was asked for must exist. The usual one need not. */
static weir_status_t load_file(config_t *config, const char *path, const char *variable,
                               const char *usual, const char **file)
{
    const char *named = path ? NULL : secure_getenv(variable);
    bool by_variable = named && *named;
    struct stat about;
    if (by_variable)
        path = named;
    else if (!path && lstat(usual, &about) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES
                   ? WEIR_OK
                   : fail_errno("cannot look for the configuration file %s", usual);
    *file = scratch_text(&config->scratch, path ? path : usual);
    if (!*file)
        return fail_memory();
    weir_status_t status = config_file_read(*file, add_entry, &(loading_t){config, *file});
    return by_variable ? status_context(status, "$%s", variable) : status;
}

weir_status_t config_load(config_t *config, const char *path)
{
    TRY(load_file(config, NULL, "WEIR_SITE_CONFIG", WEIR_SITE_FILE, &config->site_file));
    return load_file(config, path, "WEIR_CONFIG", "weir.ini", &config->user_file);
}

const char *config_user_file(const char *path)
{
    const char *named = secure_getenv("WEIR_CONFIG");
    return path ? path : named && *named ? named : "weir.ini";
}

void config_free(config_t *config)
{
    free((void *)config->entries.items);
    names_free(&config->by_key);
    scratch_free(&config->scratch);
}
