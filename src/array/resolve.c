#include "array/resolve.h"

#include <string.h>

#include "array/steering.h"

#define DIGITS "0123456789"

typedef struct resolver {
    resolved_t *resolved;
    const config_t *config;
    unsigned side;
} resolver_t;

/* One item of a list, cut at its question mark. */
typedef struct item {
    char *label;
    char *options; /* or NULL */
} item_t;

/* Passes over empty items, as a trailing comma leaves. False at the end. */
static bool next_item(char **rest, item_t *item)
{
    while (*rest) {
        item->options = words_unquote(words_cut(rest, ','));
        if (*item->options) {
            item->label = words_cut(&item->options, '?');
            return true;
        }
    }
    return false;
}

static bool ends_with_vars(const char *options)
{
    if (!options)
        return false;
    for (size_t at; options[at = words_find(options, "&")];)
        options += at + 1;
    options += strspn(options, BLANKS);
    return word_is(options, strcspn(options, "=" BLANKS), "vars");
}

static bool same_place(const target_t *a, const target_t *b)
{
    return (a->engine == b->engine || (a->engine->stores && b->engine->stores)) &&
           strcmp(a->real_path, b->real_path) == 0;
}

static weir_status_t insert(resolved_t *resolved, const target_t *target)
{
    if (resolved->count == MOST_DESTINATIONS)
        return fail(WEIR_INVALID, "a writer has at most %d destinations", MOST_DESTINATIONS);
    for (size_t i = 0; i < resolved->count; i++)
        if (same_place(&resolved->targets[i], target))
            return fail(WEIR_INVALID, "it is the same destination as '%s'; give it once",
                        resolved->targets[i].label);
    size_t at = resolved->count++;
    for (; at > 0 && target->engine->stores && !resolved->targets[at - 1].engine->stores; at--)
        resolved->targets[at] = resolved->targets[at - 1];
    resolved->targets[at] = *target;
    return WEIR_OK;
}

/* A comma that was meant to join options, variables or digits would otherwise make a file. */
static weir_status_t check_after(const item_t *before, const char *label)
{
    bool is_plain = !strpbrk(label, ".:/");
    if (is_plain && ends_with_vars(before->options))
        return fail(WEIR_INVALID, "a comma starts another destination; write vars=A|B for several "
                                  "variables, or end this name in .weir");
    if (is_plain && strspn(label, DIGITS) && before->options && *before->options &&
        strchr(DIGITS, before->options[strlen(before->options) - 1]))
        return fail(WEIR_INVALID, "a comma starts another destination; write a fraction with a "
                                  "point, or end this name in .weir");
    size_t key = strcspn(label, "=.:/");
    if (before->options && label[key] == '=')
        return fail(WEIR_INVALID, "a comma starts another destination; options are joined by &");
    return WEIR_OK;
}

static weir_status_t add_item(resolver_t *resolver, item_t item, const item_t *before)
{
    resolved_t *resolved = resolver->resolved;
    bool writing = resolver->side == WEIR_FOR_WRITER;
    TRY(check_after(before, item.label));
    if (!writing && resolved->count)
        return fail(WEIR_INVALID, "a reader has one location; write \\, for a comma in a path");
    target_t target;
    TRY(target_open(&target, item.label, resolver->side, resolver->config, &resolved->scratch));
    if (writing ? !target.engine->writer : !target.engine->reader)
        return fail(WEIR_UNSUPPORTED, "the %s engine cannot be %s", target.engine->name,
                    writing ? "written" : "read");
    TRY(target_apply(&target, item.options, REFUSE_OTHERS, &resolved->scratch));
    return insert(resolved, &target);
}

static weir_status_t add_list(resolver_t *resolver, const char *list)
{
    char *rest = scratch_text(&resolver->resolved->scratch, list);
    if (!rest)
        return fail_memory();
    for (item_t item, before = {0}; next_item(&rest, &item); before = item)
        TRY(status_context(add_item(resolver, item, &before), "'%.300s'", item.label));
    if (!resolver->resolved->count)
        return fail(WEIR_INVALID, "no location is given; name one, such as run.weir or null:");
    return WEIR_OK;
}

static weir_status_t add_if_readable(resolver_t *resolver, item_t item)
{
    resolved_t *resolved = resolver->resolved;
    target_t target;
    TRY(target_open(&target, item.label, WEIR_FOR_READER, resolver->config, &resolved->scratch));
    if (!target.engine->reader || strcmp(target.engine->name, "null") == 0)
        return WEIR_OK;
    TRY(target_apply(&target, item.options, SKIP_OTHER_SIDE, &resolved->scratch));
    return insert(resolved, &target);
}

static weir_status_t add_first_readable(resolver_t *resolver, const weir_config_entry_t *to)
{
    char *rest = scratch_text(&resolver->resolved->scratch, to->value);
    if (!rest)
        return fail_memory();
    for (item_t item; !resolver->resolved->count && next_item(&rest, &item);)
        TRY(status_context(add_if_readable(resolver, item), "'%.300s'", item.label));
    if (!resolver->resolved->count)
        return fail(WEIR_INVALID, "[%s] goes nowhere that can be read; add from = LOCATION",
                    to->section);
    return WEIR_OK;
}

static weir_status_t read_reload(resolver_t *resolver, const char *section)
{
    static const weir_option_t option = {.key = "reload", .kind = WEIR_OPTION_SWITCH};
    const weir_config_entry_t *entry = config_find(resolver->config, section, option.key);
    return config_context(
        weir_option_parse(&option, entry ? entry->value : "on", &resolver->resolved->reloads),
        entry);
}

static weir_status_t read_steer(resolver_t *resolver, const char *section)
{
    const weir_config_entry_t *entry = config_find(resolver->config, section, "steer");
    if (!entry)
        return WEIR_OK;
    resolver->resolved->steer = entry->value;
    weir_buffer_t steering = {0};
    weir_status_t status = steering_parse(entry->value, &steering);
    weir_buffer_free(&steering);
    return config_context(status, entry);
}

static weir_status_t add_section(resolver_t *resolver, const char *section)
{
    resolver->resolved->by_section = true;
    if (resolver->side == WEIR_FOR_WRITER) {
        TRY(read_reload(resolver, section));
        TRY(read_steer(resolver, section));
    }
    const weir_config_entry_t *to = config_find(resolver->config, section, "to");
    const weir_config_entry_t *from = config_find(resolver->config, section, "from");
    const weir_config_entry_t *own = resolver->side == WEIR_FOR_WRITER ? to : from;
    if (own)
        return config_context(add_list(resolver, own->value), own);
    if (to)
        return config_context(add_first_readable(resolver, to), to);
    return config_context(fail(WEIR_INVALID, "[%s] cannot be written; add to = LOCATION", section),
                          from ? from : config_find(resolver->config, section, "steer"));
}

static weir_status_t apply_to_all(resolved_t *resolved, const char *options,
                                  strictness_t strictness)
{
    for (target_t *target = resolved->targets; target < resolved->targets + resolved->count;
         target++)
        TRY(status_context(target_apply(target, options, strictness, &resolved->scratch),
                           "'%.300s'", target->label));
    return WEIR_OK;
}

static weir_status_t refuse_sections(resolver_t *resolver, char *list)
{
    for (item_t item; next_item(&list, &item);)
        if (config_has_name(resolver->config, item.label))
            return fail(WEIR_INVALID,
                        "the section [%s] cannot be part of a list; add to its own list instead "
                        "or, for several variables, write vars=A|B",
                        item.label);
    return WEIR_OK;
}

static weir_status_t add_name(resolver_t *resolver, const char *name)
{
    char *copy = scratch_text(&resolver->resolved->scratch, name);
    if (!copy)
        return fail_memory();
    if (name[words_find(name, ",")]) {
        TRY(refuse_sections(resolver, copy));
        return add_list(resolver, name);
    }
    item_t item;
    if (!next_item(&copy, &item))
        return add_list(resolver, name);
    /* A section that only steers is refused, for it would seem to work. */
    bool steers =
        resolver->side == WEIR_FOR_WRITER && config_find(resolver->config, item.label, "steer");
    if (!steers && !config_has_name(resolver->config, item.label))
        return add_list(resolver, name);
    TRY(add_section(resolver, item.label));
    return apply_to_all(resolver->resolved, item.options, REFUSE_OTHERS);
}

weir_status_t resolve_name(resolved_t *resolved, const config_t *config, const char *name,
                           unsigned side, const char *overrides)
{
    if (side != WEIR_FOR_WRITER && side != WEIR_FOR_READER)
        return fail(WEIR_INVALID, "the side must be WEIR_FOR_WRITER or WEIR_FOR_READER");
    TRY(add_name(&(resolver_t){resolved, config, side}, name ? name : ""));
    TRY(apply_to_all(resolved, overrides, SKIP_OTHERS));
    for (size_t i = 0; i < resolved->count; i++)
        TRY(status_context(target_choose_format(&resolved->targets[i], config, &resolved->scratch),
                           "'%.300s'", resolved->targets[i].label));
    return WEIR_OK;
}

weir_status_t resolve_suggestions(resolved_t *resolved, const config_t *config,
                                  const weir_options_t *options)
{
    for (size_t i = 0; options->suggest && i < resolved->count; i++) {
        target_t *target = &resolved->targets[i];
        weir_location_t location;
        TRY(target_describe(target, config, &resolved->scratch, &location));
        const char *suggested = options->suggest(options->context, &location);
        weir_status_t status = target_apply(target, suggested, SKIP_GIVEN, &resolved->scratch);
        if (status == WEIR_OK && suggested)
            status = target_choose_format(target, config, &resolved->scratch);
        TRY(status_context(status, "'%.300s'", target->label));
    }
    return WEIR_OK;
}
