#include "flow/plan/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int line_of(setting_t *setting)
{
    return setting ? (int)config_setting_source_line(setting) : 0;
}

short_text_t setting_path(setting_t *setting)
{
    short_text_t path = {""};
    for (; setting && !config_setting_is_root(setting); setting = config_setting_parent(setting)) {
        short_text_t inner = path;
        const char *name = config_setting_name(setting), *dot = *inner.s ? "." : "";
        if (name)
            snprintf(path.s, sizeof path.s, "%.50s%s%.100s", name, dot, inner.s);
        else
            snprintf(path.s, sizeof path.s, "[%d]%s%.100s", config_setting_index(setting), dot,
                     inner.s);
    }
    return path;
}

void problem(workflow_t *flow, setting_t *setting, const char *format, ...)
{
    if (flow->public.problem_count == PROBLEMS_MAX)
        return;
    char text[ERROR_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    problem_at(flow, line_of(setting), setting_path(setting).s, "%s", text);
}

static const char *key_of(setting_t *setting)
{
    while (!config_setting_name(setting))
        setting = config_setting_parent(setting);
    return config_setting_name(setting);
}

setting_t *member(setting_t *group, const char *key)
{
    int count = group && config_setting_is_group(group) ? config_setting_length(group) : 0;
    for (int i = 0; i < count; i++) {
        setting_t *setting = config_setting_get_elem(group, (unsigned)i);
        if (words_match(config_setting_name(setting), key))
            return setting;
    }
    return NULL;
}

bool is_among(const char *name, const char *keys)
{
    for (size_t length; (length = strcspn(keys, " ")); keys += length + (keys[length] == ' '))
        if (word_is(keys, length, name))
            return true;
    return false;
}

void unknown_key(workflow_t *flow, setting_t *setting, const char *keys)
{
    char copy[ERROR_TEXT_MAX];
    snprintf(copy, sizeof copy, "%s", keys);
    nearest_t nearest = {.typed = config_setting_name(setting)};
    for (char *rest = copy; rest;)
        nearest_offer(&nearest, words_cut(&rest, ' '));
    problem(flow, setting, "unknown key '%s'; the nearest here is '%s'", nearest.typed,
            nearest.word);
}

bool check_group(workflow_t *flow, setting_t *group, const char *keys)
{
    if (!config_setting_is_group(group)) {
        problem(flow, group, "'%s' takes settings in braces: { key = value; }", key_of(group));
        return false;
    }
    for (int i = 0; i < config_setting_length(group); i++) {
        setting_t *setting = config_setting_get_elem(group, (unsigned)i);
        const char *name = config_setting_name(setting);
        if (!is_among(name, keys))
            unknown_key(flow, setting, keys);
        else if (member(group, name) != setting)
            problem(flow, setting, "'%s' is set already, on line %d", name,
                    line_of(member(group, name)));
    }
    return true;
}

void note_beyond_driver(workflow_t *flow, setting_t *group, const char *keys)
{
    for (int i = 0; i < config_setting_length(group) && !flow->public.beyond_driver; i++) {
        setting_t *setting = config_setting_get_elem(group, (unsigned)i);
        if (!is_among(config_setting_name(setting), keys))
            continue;
        flow->beyond_driver =
            (weir_problem_t){line_of(setting), kept_text(flow, setting_path(setting).s),
                             printed(flow, "'%s' needs `weir run`", config_setting_name(setting))};
        flow->public.beyond_driver = &flow->beyond_driver;
    }
}

size_t item_count(setting_t *list)
{
    return !list ? 0 : config_setting_is_list(list) ? (size_t)config_setting_length(list) : 1;
}

setting_t *item(setting_t *list, size_t index)
{
    return config_setting_is_list(list) ? config_setting_get_elem(list, (unsigned)index) : list;
}

/* Lasts as long as the tree does. */
static const char *scalar_of(workflow_t *flow, setting_t *setting)
{
    if (!setting)
        return NULL;
    if (config_setting_type(setting) == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(setting) ? "true" : "false";
    const char *text = config_setting_get_string(setting);
    if (!text)
        problem(flow, setting, "'%s' takes a word or a number here, not brackets", key_of(setting));
    return text;
}

const char *text_of(workflow_t *flow, setting_t *setting)
{
    const char *text = scalar_of(flow, setting);
    return text ? kept_text(flow, text) : NULL;
}

bool option_of(workflow_t *flow, setting_t *setting, weir_option_kind_t kind, const char *choices,
               void *field)
{
    const char *text = scalar_of(flow, setting);
    if (!text)
        return false;
    weir_option_t option = {.key = key_of(setting), .kind = kind, .choices = choices};
    if (weir_option_parse(&option, text, field) == WEIR_OK)
        return true;
    problem(flow, setting, "%s", weir_last_error());
    return false;
}

uint64_t count_of(workflow_t *flow, setting_t *setting, uint64_t least, uint64_t most,
                  uint64_t usual)
{
    const char *text = scalar_of(flow, setting);
    if (!text)
        return usual;
    char *end;
    uint64_t count = strtoull(text, &end, word_is(text, 2, "0x") ? 16 : 10);
    if (end > text && !*end && !strchr(text, '-') && count >= least && count <= most)
        return count;
    problem(flow, setting, "'%s' takes a whole number from %" PRIu64 " to %" PRIu64 ", not %s",
            key_of(setting), least, most, text);
    return usual;
}

const char *const *words_of(workflow_t *flow, setting_t *setting)
{
    static const char *const none[] = {NULL};
    size_t count = item_count(setting);
    const char **words = count ? zeroed(flow, count + 1, sizeof *words) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!(words[i] = text_of(flow, item(setting, i))))
            words[i] = "";
    return words ? words : none;
}

const char *const *command_of(workflow_t *flow, setting_t *setting)
{
    const char *const *words = words_of(flow, setting);
    if (setting && (!words[0] || !*words[0]))
        problem(flow, setting, "'%s' names no program", key_of(setting));
    else if (setting && !config_setting_is_list(setting) && strpbrk(words[0], BLANKS))
        problem(flow, setting,
                "no shell reads '%s', so list its words: [\"program\", \"argument\"]",
                key_of(setting));
    return words;
}

pairs_t pairs_of(workflow_t *flow, setting_t *setting)
{
    pairs_t pairs = {0};
    if (!setting)
        return pairs;
    bool named = config_setting_is_group(setting);
    MAKE_LIST(flow, pairs, named ? (size_t)config_setting_length(setting) : item_count(setting));
    for (size_t i = 0; i < pairs.count; i++) {
        setting_t *one = named ? config_setting_get_elem(setting, (unsigned)i) : item(setting, i);
        const char *value = text_of(flow, one);
        pairs.items[i] = (pair_t){named ? kept_text(flow, config_setting_name(one)) : NULL,
                                  value ? value : "", line_of(named ? one : setting)};
    }
    return pairs;
}

pairs_t named_pairs_of(workflow_t *flow, setting_t *setting)
{
    if (!setting || config_setting_is_group(setting))
        return pairs_of(flow, setting);
    problem(flow, setting, "'%s' takes names and values: { name = \"value\"; }", key_of(setting));
    return (pairs_t){0};
}
