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

/* The label is what the user will know in a message, but it must not be taken for a section. */
static void print_target(const target_t *target, const config_t *config, weir_buffer_t *out)
{
    if (target->address.bare || config_has_name(config, target->label))
        target_print_place(target, target->address.path, out);
    else
        weir_buffer_raw(out, target->label, strlen(target->label));
    target_print_options(target, target->side, "?", out);
}

/* NULL if out of memory. */
static const char *text_of(resolution_t *self, size_t first, size_t count)
{
    weir_buffer_t out = {0};
    for (size_t i = 0; i < count; i++) {
        print_target(&self->resolved.targets[first + i], &self->config, &out);
        weir_buffer_u8(&out, i + 1 < count ? ',' : '\0');
    }
    const char *text =
        out.failed ? NULL : scratch_copy(&self->resolved.scratch, out.data, out.size);
    weir_buffer_free(&out);
    return text;
}

static weir_status_t describe(resolution_t *self, size_t index)
{
    const target_t *target = &self->resolved.targets[index];
    const char *text = text_of(self, index, 1);
    const weir_setting_t **settings =
        scratch_take(&self->resolved.scratch, (target->setting_count + 1) * sizeof(void *));
    if (!text || !settings)
        return fail_memory();
    for (size_t i = 0; i < target->setting_count; i++)
        settings[i] = &target->settings[i];
    self->locations[index] = (weir_location_t){
        .label = target->label,
        .text = text,
        .engine = target->engine->name,
        .stores = target->engine->stores,
        .path = target->address.path,
        .real_path = target->real_path,
        .setting_count = target->setting_count,
        .settings = settings,
    };
    self->pointers[index] = &self->locations[index];
    return WEIR_OK;
}

static weir_status_t fill(resolution_t *self, const char *name, unsigned side,
                          const char *overrides, const weir_options_t *options)
{
    TRY(config_load(&self->config, options ? options->config : NULL));
    TRY(resolve_name(&self->resolved, &self->config, name, side, overrides));
    size_t count = self->resolved.count;
    for (size_t i = 0; i < count; i++)
        TRY(describe(self, i));
    self->public = (weir_resolution_t){text_of(self, 0, count), count, self->pointers};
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
