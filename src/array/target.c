#include "array/target.h"

#include <string.h>
#include <sys/stat.h>

#include "array/location.h"
#include "array/registry.h"

static const weir_option_t *find_option(const weir_engine_t *engine, const char *key, unsigned side)
{
    const weir_option_t *option = option_find(engine->options, key, side);
    return option ? option : option_find(location_options, key, side);
}

static weir_status_t refuse_key(const weir_engine_t *engine, const char *key, unsigned side)
{
    option_set_t sets[] = {{engine->options, NULL}, {location_options, NULL}};
    weir_status_t status = options_refuse(key, side, sets, COUNT_OF(sets));
    const char *owner = find_option(engine, key, WEIR_FOR_BOTH) ? NULL : registry_by_option(key);
    if (owner)
        return fail(status, "%s; '%s' belongs to the %s engine, not the %s engine",
                    weir_last_error(), key, owner, engine->name);
    return status;
}

static weir_status_t check_value(const weir_option_t *option, const char *value)
{
    if (strchr(value, '\n'))
        return fail(WEIR_INVALID, "the value of '%s' holds a line break", option->key);
    TRY(option_check(option, value));
    return location_check_option(option, value);
}

weir_status_t target_check_default(const weir_engine_t *engine, const weir_config_entry_t *entry)
{
    const weir_option_t *option = find_option(engine, entry->key, WEIR_FOR_BOTH);
    return config_context(option ? check_value(option, entry->value)
                                 : refuse_key(engine, entry->key, WEIR_FOR_BOTH),
                          entry);
}

static weir_setting_t *find_setting(const target_t *target, const char *key)
{
    for (size_t i = 0; i < target->setting_count; i++)
        if (words_match(key, target->settings[i].option->key))
            return &target->settings[i];
    return NULL;
}

static weir_status_t list_settings(target_t *target, scratch_t *scratch)
{
    const weir_option_t *tables[] = {target->engine->options, location_options};
    weir_buffer_t list = {0};
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const weir_option_t *option = tables[t]; option && option->key; option++)
            if (option->sides & target->side)
                weir_buffer_raw(&list, &(weir_setting_t){option, option->initial, false},
                                sizeof(weir_setting_t));
    target->setting_count = list.size / sizeof(weir_setting_t);
    target->settings = list.size ? scratch_copy(scratch, list.data, list.size) : NULL;
    bool failed = list.failed || (list.size && !target->settings);
    weir_buffer_free(&list);
    return failed ? fail_memory() : WEIR_OK;
}

static weir_status_t apply_defaults(target_t *target, const config_t *config)
{
    for (size_t i = 0; i < config->entries.count; i++) {
        const weir_config_entry_t *entry = config->entries.items[i];
        const char *engine = config_engine(entry);
        if (!entry->in_force || !engine || strcmp(engine, target->engine->name) != 0)
            continue;
        TRY(target_check_default(target->engine, entry));
        weir_setting_t *setting = find_setting(target, entry->key);
        if (setting)
            *setting = (weir_setting_t){setting->option, entry->value, true};
    }
    return WEIR_OK;
}

weir_status_t target_open(target_t *target, const char *label, unsigned side,
                          const config_t *config, scratch_t *scratch)
{
    *target = (target_t){.side = side, .label = label};
    if (strchr(label, '\n'))
        return fail(WEIR_INVALID, "a location cannot hold a line break");
    plugin_t plugin;
    TRY(address_parse(label, side, scratch, &target->address));
    TRY(registry_load(target->address.engine, &target->engine, &plugin));
    target->real_path = address_real_path(target->address.path, scratch);
    if (!target->real_path)
        return fail_memory();
    TRY(list_settings(target, scratch));
    return apply_defaults(target, config);
}

static weir_status_t apply_one(target_t *target, const char *key, const char *value,
                               strictness_t strictness, bool *seen)
{
    weir_setting_t *setting = find_setting(target, key);
    if (strictness == SKIP_GIVEN && (!setting || setting->given))
        return WEIR_OK;
    if (!setting) {
        if (strictness == SKIP_OTHERS ||
            (strictness == SKIP_OTHER_SIDE && find_option(target->engine, key, WEIR_FOR_BOTH)))
            return WEIR_OK;
        return refuse_key(target->engine, key,
                          strictness == REFUSE_OTHERS ? target->side : WEIR_FOR_BOTH);
    }
    if (seen[setting - target->settings])
        return fail(WEIR_INVALID, "option '%s' is given twice", setting->option->key);
    seen[setting - target->settings] = true;
    *setting = (weir_setting_t){setting->option, value, true};
    return check_value(setting->option, value);
}

weir_status_t target_apply(target_t *target, const char *options, strictness_t strictness,
                           scratch_t *scratch)
{
    if (!options)
        return WEIR_OK;
    char *rest = scratch_text(scratch, options);
    bool *seen = scratch_take(scratch, target->setting_count + 1);
    if (!rest || !seen)
        return fail_memory();
    memset(seen, 0, target->setting_count);
    for (;;) {
        char *key, *value;
        TRY(options_next(&rest, &key, &value));
        if (!key)
            return WEIR_OK;
        TRY(apply_one(target, key, value, strictness, seen));
    }
}

static bool wants_adios2(const target_t *target)
{
    const weir_setting_t *format = find_setting(target, "format");
    struct stat about;
    if (!format || strcmp(target->engine->name, "bp") != 0)
        return false;
    if (target->side == WEIR_FOR_READER && stat(target->address.path, &about) == 0)
        return S_ISDIR(about.st_mode);
    return !words_match(format->value, "bp3");
}

weir_status_t target_choose_format(target_t *target, const config_t *config, scratch_t *scratch)
{
    if (!wants_adios2(target))
        return WEIR_OK;
    const target_t before = *target;
    plugin_t plugin;
    TRY(registry_load(target->address.engine = "adios2", &target->engine, &plugin));
    TRY(list_settings(target, scratch));
    TRY(apply_defaults(target, config));
    for (size_t i = 0; i < before.setting_count; i++) {
        const weir_setting_t *given = &before.settings[i];
        weir_setting_t *setting = find_setting(target, given->option->key);
        if (!given->given)
            continue;
        if (!setting)
            return fail(WEIR_INVALID, "option '%s' is for BP3 only", given->option->key);
        *setting = (weir_setting_t){setting->option, given->value, true};
        TRY(check_value(setting->option, setting->value));
    }
    return WEIR_OK;
}

void target_print_place(const target_t *target, const char *path, weir_buffer_t *out)
{
    words_escape(out, target->engine->name, "");
    weir_buffer_u8(out, ':');
    words_escape(out, path, "?,&\"'");
}

void target_print_options(const target_t *target, unsigned side, const char *lead,
                          weir_buffer_t *out)
{
    for (size_t i = 0; i < target->setting_count; i++) {
        const weir_setting_t *setting = &target->settings[i];
        if (!setting->given || !(setting->option->sides & side))
            continue;
        weir_buffer_raw(out, lead, strlen(lead));
        weir_buffer_raw(out, setting->option->key, strlen(setting->option->key));
        weir_buffer_u8(out, '=');
        words_escape(out, setting->value, "&,");
        lead = "&";
    }
}

/* The label is what the user will know in a message, but it must not be taken for a section. NULL
 * if out of memory. */
static const char *text_of(const target_t *target, const config_t *config, scratch_t *scratch)
{
    weir_buffer_t out = {0};
    if (target->address.bare || config_has_name(config, target->label))
        target_print_place(target, target->address.path, &out);
    else
        weir_buffer_raw(&out, target->label, strlen(target->label));
    target_print_options(target, target->side, "?", &out);
    weir_buffer_u8(&out, 0);
    const char *text = out.failed ? NULL : scratch_copy(scratch, out.data, out.size);
    weir_buffer_free(&out);
    return text;
}

weir_status_t target_describe(const target_t *target, const config_t *config, scratch_t *scratch,
                              weir_location_t *location)
{
    const char *text = text_of(target, config, scratch);
    const weir_setting_t **settings =
        scratch_take(scratch, (target->setting_count + 1) * sizeof(void *));
    if (!text || !settings)
        return fail_memory();
    for (size_t i = 0; i < target->setting_count; i++)
        settings[i] = &target->settings[i];
    *location = (weir_location_t){
        .label = target->label,
        .text = text,
        .engine = target->engine->name,
        .stores = target->engine->stores,
        .path = target->address.path,
        .real_path = target->real_path,
        .setting_count = target->setting_count,
        .settings = settings,
    };
    return WEIR_OK;
}
