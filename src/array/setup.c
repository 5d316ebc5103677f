/* weir_setup(): the engines and the configuration, told to a program. */
#include <stdlib.h>
#include <string.h>

#include "array/location.h"
#include "array/registry.h"
#include "array/resolve.h"

typedef struct setup {
    weir_setup_t public;
    config_t config; /* its scratch holds the descriptions too */
    ARRAY_OF(const weir_engine_info_t *) engines;
} setup_t;

static weir_status_t keep_text(setup_t *self, const char *text, const char **copy)
{
    *copy = scratch_text(&self->config.scratch, text);
    return *copy ? WEIR_OK : fail_memory();
}

static size_t count_options(const weir_option_t *options)
{
    size_t count = 0;
    while (options && options[count].key)
        count++;
    return count;
}

static weir_status_t describe_available(setup_t *self, const weir_engine_t *engine,
                                        weir_engine_info_t *info)
{
    size_t own = count_options(engine->options);
    info->sides = (engine->writer ? WEIR_FOR_WRITER : 0) | (engine->reader ? WEIR_FOR_READER : 0);
    info->option_count = own + count_options(location_options);
    const weir_option_t **options =
        scratch_take(&self->config.scratch, info->option_count * sizeof(void *));
    if (!options)
        return fail_memory();
    for (size_t i = 0; i < info->option_count; i++)
        options[i] = i < own ? &engine->options[i] : &location_options[i - own];
    info->options = options;
    return WEIR_OK;
}

static weir_status_t add_engine(setup_t *self, const registry_row_t *row)
{
    weir_engine_info_t *info = scratch_take(&self->config.scratch, sizeof *info);
    if (!info || !ARRAY_PUSH(self->engines, info))
        return fail_memory();
    *info = (weir_engine_info_t){.name = row->name, .form = row->form};
    const weir_engine_t *engine;
    plugin_t plugin;
    if (registry_load(row->name, &engine, &plugin) != WEIR_OK)
        return keep_text(self, weir_last_error(), &info->unavailable);
    if (*plugin.path)
        TRY(keep_text(self, plugin.path, &info->plugin));
    return describe_available(self, engine, info);
}

static weir_status_t try_entry(const config_t *config, const weir_config_entry_t *entry)
{
    if (config_engine(entry)) {
        const weir_engine_t *engine;
        plugin_t plugin;
        TRY(config_context(registry_load(config_engine(entry), &engine, &plugin), entry));
        return target_check_default(engine, entry);
    }
    resolved_t resolved = {0};
    unsigned side = strcmp(entry->key, "from") == 0 ? WEIR_FOR_READER : WEIR_FOR_WRITER;
    weir_status_t status = resolve_name(&resolved, config, entry->section, side, NULL);
    scratch_free(&resolved.scratch);
    return status;
}

static weir_status_t fill(setup_t *self, const weir_options_t *options)
{
    config_t *config = &self->config;
    TRY(config_load(config, options ? options->config : NULL));
    for (const registry_row_t *row = registry_rows; row->name; row++)
        TRY(add_engine(self, row));
    for (size_t i = 0; i < config->entries.count; i++) {
        weir_config_entry_t *entry = config->entries.items[i];
        if (entry->in_force && try_entry(config, entry) != WEIR_OK)
            TRY(keep_text(self, weir_last_error(), &entry->problem));
    }
    self->public = (weir_setup_t){
        .engine_count = self->engines.count,
        .engines = self->engines.items,
        .site_file = config->site_file,
        .user_file = config->user_file,
        .entry_count = config->entries.count,
        .entries = (const weir_config_entry_t *const *)config->entries.items,
    };
    return WEIR_OK;
}

weir_status_t weir_setup(const weir_options_t *options, weir_setup_t **setup)
{
    *setup = NULL;
    setup_t *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory();
    weir_status_t status = fill(self, options);
    if (status == WEIR_OK)
        *setup = &self->public;
    else
        weir_setup_free(&self->public);
    return status;
}

void weir_setup_free(weir_setup_t *setup)
{
    setup_t *self = (setup_t *)setup;
    if (!self)
        return;
    free((void *)self->engines.items);
    config_free(&self->config);
    free(self);
}
