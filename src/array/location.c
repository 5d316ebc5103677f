/* The text that rank 0 shares has a letter for the kind of name, a line for its steering, and then
 * the lines of each location. It leaves nothing to the file system or the configuration, which
 * other ranks may see differently. */
#include "array/location.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "array/registry.h"
#include "array/resolve.h"

enum { LINES_PER_LOCATION = 6 };
enum { BY_LOCATION = 'L', BY_SECTION = 'S', BY_FIXED_SECTION = 'F' };

const weir_option_t location_options[] = {
    {"vars", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, offsetof(location_t, vars), NULL, NULL,
     "the variables that go here, such as T|wind_*; by default all"},
    {"every", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, offsetof(location_t, every), "1", NULL,
     "take the first step, and then every Nth"},
    {"first_pass", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, offsetof(location_t, first_pass), NULL, NULL,
     "a plugin for `weir cp`, whose first pass this writer runs"},
    {"optional", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, offsetof(location_t, optional), "off", NULL,
     "if it fails, give it up with a warning and go on with the other destinations"},
    {0},
};

size_t pattern_length(const char *patterns)
{
    size_t length = 0;
    while (patterns[length] && patterns[length] != '|')
        length += patterns[length] == '\\' && patterns[length + 1] ? 2 : 1;
    return length;
}

bool pattern_matches(const char *text, size_t length, const char *variable)
{
    char copy[WEIR_MAX_NAME + 1];
    if (length >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    const char *pattern = words_trim(copy);
    /* A name such as u[0] matches itself, although it looks like a pattern. */
    return strcmp(pattern, variable) == 0 || fnmatch(pattern, variable, 0) == 0;
}

bool location_wants(const location_t *location, const char *variable)
{
    for (const char *patterns = location->vars; patterns; patterns++) {
        size_t length = pattern_length(patterns);
        if (pattern_matches(patterns, length, variable))
            return true;
        patterns += length;
        if (!*patterns)
            return false;
    }
    return true;
}

bool location_is_same(const location_t *a, const location_t *b)
{
    return a->engine == b->engine &&
           (strcmp(a->real_path, b->real_path) == 0 || strcmp(a->path, b->path) == 0);
}

void *location_setting(const location_t *location, const char *key)
{
    const weir_option_t *option = option_find(location->engine->options, key, WEIR_FOR_BOTH);
    return option ? (char *)location->settings + option->offset : NULL;
}

bool location_append(const location_t *location)
{
    const weir_option_t *mode = option_find(location->engine->options, "mode", WEIR_FOR_WRITER);
    uint64_t *rewind = location_setting(location, "rewind");
    if (rewind)
        *rewind = WEIR_UNSET;
    return mode && weir_option_parse(mode, "append", location->settings) == WEIR_OK;
}

static bool is_among(const char *key, const char *const *keys)
{
    for (; keys && *keys; keys++)
        if (strcmp(key, *keys) == 0)
            return true;
    return false;
}

const char *location_difference(const location_t *a, const location_t *b, const char *const *except)
{
    static const char *const beginnings[] = {"mode", "rewind", NULL};
    for (const weir_option_t *option = a->engine->options; option && option->key; option++)
        if (!is_among(option->key, beginnings) && !is_among(option->key, except) &&
            !option_is_same(option, a->settings, b->settings))
            return option->key;
    return NULL;
}

weir_status_t location_check_option(const weir_option_t *option, const char *value)
{
    if (option == option_find(location_options, "every", WEIR_FOR_BOTH) &&
        !value[strspn(value, "0")])
        return fail(WEIR_INVALID, "every='%s': expected 1 or more", value);
    return WEIR_OK;
}

static void print_line(weir_buffer_t *out, const char *text)
{
    weir_buffer_raw(out, text, strlen(text));
    weir_buffer_u8(out, '\n');
}

static weir_status_t print_targets(const resolved_t *resolved, char **text)
{
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, !resolved->by_section ? BY_LOCATION
                         : resolved->reloads   ? BY_SECTION
                                               : BY_FIXED_SECTION);
    print_line(&out, resolved->steer ? resolved->steer : "");
    for (size_t i = 0; i < resolved->count; i++) {
        const target_t *target = &resolved->targets[i];
        /* The user's own text has no line break, but the working folder's name may. */
        const char *real =
            strchr(target->real_path, '\n') ? target->address.path : target->real_path;
        print_line(&out, target->label);
        print_line(&out, target->engine->name);
        print_line(&out, target->address.path);
        print_line(&out, real);
        target_print_place(target, target->engine->stores ? real : target->address.path, &out);
        target_print_options(target, WEIR_FOR_READER, "?", &out);
        print_line(&out, "");
        target_print_options(target, target->side, "", &out);
        print_line(&out, "");
    }
    weir_buffer_u8(&out, 0);
    weir_status_t status = weir_buffer_status(&out);
    if (status != WEIR_OK)
        weir_buffer_free(&out);
    *text = (char *)out.data;
    return status;
}

weir_status_t locations_lookup(const char *name, const weir_options_t *options, unsigned side,
                               char **text)
{
    config_t config = {0};
    resolved_t resolved = {0};
    *text = NULL;
    weir_status_t status = config_load(&config, options->config);
    if (status == WEIR_OK)
        status = resolve_name(&resolved, &config, name, side, NULL);
    if (status == WEIR_OK)
        status = resolve_suggestions(&resolved, &config, options);
    if (status == WEIR_OK)
        status = print_targets(&resolved, text);
    scratch_free(&resolved.scratch);
    config_free(&config);
    return status;
}

static weir_status_t parse_location(char **rest, unsigned side, location_t *location)
{
    location->label = strsep(rest, "\n");
    const char *engine = strsep(rest, "\n");
    location->path = strsep(rest, "\n");
    location->real_path = strsep(rest, "\n");
    location->readers_name = strsep(rest, "\n");
    char *options = strsep(rest, "\n");
    plugin_t plugin;
    TRY(registry_load(engine, &location->engine, &plugin));
    location->settings = calloc(1, MAX(location->engine->settings_size, 1));
    if (!location->settings)
        return fail_memory();
    option_set_t sets[] = {{location->engine->options, location->settings},
                           {location_options, location}};
    TRY(options_parse(options, side, sets, COUNT_OF(sets)));
    if (!location->first_pass)
        return WEIR_OK;
    TRY(weir_stage_load(location->first_pass, &location->stage));
    return location->stage->first_pass && location->stage->note_size
               ? WEIR_OK
               : fail(WEIR_INVALID, "%s has no first pass", location->first_pass);
}

weir_status_t locations_parse(const char *text, unsigned side, locations_t *locations)
{
    size_t lines = 0, size = 0;
    for (; text[size]; size++)
        lines += text[size] == '\n';
    size_t count = lines / LINES_PER_LOCATION;
    /* The text that the locations point into lies after them. */
    *locations = (locations_t){.items = calloc(1, count * sizeof(location_t) + size + 1),
                               .by_section = *text != BY_LOCATION,
                               .reloads = *text == BY_SECTION};
    if (!locations->items)
        return fail_memory();
    char *rest = memcpy(locations->items + count, text + 1, size);
    locations->steer = strsep(&rest, "\n");
    weir_status_t status = WEIR_OK;
    while (status == WEIR_OK && locations->count < count) {
        location_t *location = &locations->items[locations->count++];
        status = parse_location(&rest, side, location);
        status = status_context(status, "'%.300s'", location->label);
    }
    if (status != WEIR_OK)
        locations_free(locations);
    return status;
}

void locations_free(locations_t *locations)
{
    for (size_t i = 0; i < locations->count; i++)
        free(locations->items[i].settings);
    free(locations->items);
    *locations = (locations_t){0};
}
