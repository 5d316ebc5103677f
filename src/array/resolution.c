/* weir_resolve(): what a name stands for, told to a program. */
#include <stdlib.h>
#include <string.h>

#include "array/resolve.h"

typedef struct resolution {
    weir_resolution_t public;
    config_t config;
    resolved_t resolved;
    weir_location_t locations[MOST_DESTINATIONS];
    const weir_location_t *pointers[MOST_DESTINATIONS];
} resolution_t;

/* NULL if out of memory. */
static const char *join_texts(resolution_t *self)
{
    weir_buffer_t out = {0};
    for (size_t i = 0; i < self->resolved.count; i++) {
        weir_buffer_raw(&out, self->locations[i].text, strlen(self->locations[i].text));
        weir_buffer_u8(&out, i + 1 < self->resolved.count ? ',' : '\0');
    }
    const char *text =
        out.failed ? NULL : scratch_copy(&self->resolved.scratch, out.data, out.size);
    weir_buffer_free(&out);
    return text;
}

static weir_status_t fill(resolution_t *self, const char *name, unsigned side,
                          const char *overrides, const weir_options_t *options)
{
    weir_options_t own = WEIR_OPTIONS_INIT;
    resolved_t *resolved = &self->resolved;
    TRY(sized_adopt(&own, sizeof own, options, "WEIR_OPTIONS_INIT"));
    TRY(config_load(&self->config, own.config));
    TRY(resolve_name(resolved, &self->config, name, side, overrides));
    TRY(resolve_suggestions(resolved, &self->config, &own));
    for (size_t i = 0; i < resolved->count; i++) {
        self->pointers[i] = &self->locations[i];
        TRY(target_describe(&resolved->targets[i], &self->config, &resolved->scratch,
                            &self->locations[i]));
    }
    self->public =
        (weir_resolution_t){join_texts(self), resolved->count, self->pointers, resolved->reloads};
    return self->public.text ? WEIR_OK : fail_memory();
}

weir_status_t weir_resolve(const char *name, unsigned side, const char *overrides,
                           const weir_options_t *options, weir_resolution_t **resolution)
{
    *resolution = NULL;
    resolution_t *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory();
    weir_status_t status = fill(self, name, side, overrides, options);
    if (status == WEIR_OK)
        *resolution = &self->public;
    else
        weir_resolution_free(&self->public);
    return status;
}

void weir_resolution_free(weir_resolution_t *resolution)
{
    resolution_t *self = (resolution_t *)resolution;
    if (!self)
        return;
    scratch_free(&self->resolved.scratch);
    config_free(&self->config);
    free(self);
}

weir_status_t weir_has_section(const char *name, unsigned side, const weir_options_t *options,
                               bool *found)
{
    config_t config = {0};
    weir_status_t status = config_load(&config, options ? options->config : NULL);
    *found = status == WEIR_OK && name && config_has_name(&config, name) &&
             (side != WEIR_FOR_WRITER || config_find(&config, name, "to"));
    config_free(&config);
    return status;
}

const weir_setting_t *weir_find_setting(const weir_location_t *location, const char *key)
{
    for (size_t i = 0; i < location->setting_count; i++)
        if (words_match(key, location->settings[i]->option->key))
            return location->settings[i];
    return NULL;
}
