#include "overlay/filter/catalog.h"

#include <stddef.h>

static const filter_t *const built_in[] = {
    &sync_wave_filter,      &sync_tag_wave_filter, &sync_tag_filter, &sync_batch_filter,
    &sync_tag_batch_filter, &sum_filter,           &min_filter,      &max_filter,
    &mean_filter,           &histogram_filter,     &top_filter,      &concat_filter,
    &gather_filter,         &group_filter};

struct filters {
    ARRAY_OF(const weir_filter_t *) users;
};

bool name_is_reserved(const char *name)
{
    size_t length = strnlen(name, strlen("SYNC_"));
    return word_is(name, length, "SYNC_") || word_is(name, length, "DATA_");
}

const filter_t *built_in_filter(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (words_match(name, built_in[i]->name))
            return built_in[i];
    return NULL;
}

static const weir_filter_t *find_user(const filters_t *filters, const char *name)
{
    for (size_t i = 0; filters && i < filters->users.count; i++)
        if (words_match(name, filters->users.items[i]->name))
            return filters->users.items[i];
    return NULL;
}

weir_status_t filters_find(const filters_t *filters, const char *name, vertex_t *vertex)
{
    vertex->user = find_user(filters, name);
    vertex->filter = vertex->user ? &user_filter : built_in_filter(name);
    if (vertex->filter)
        return WEIR_OK;
    /* nearest_offer() wants the known words in lower case. The built-in ones are offered without
     * their prefixes too, so that SUM leads to DATA_SUM. */
    nearest_t nearest = {.typed = name};
    const char *best = NULL;
    for (size_t i = 0; i < COUNT_OF(built_in) + (filters ? filters->users.count : 0); i++) {
        bool is_built_in = i < COUNT_OF(built_in);
        const char *known =
            is_built_in ? built_in[i]->name : filters->users.items[i - COUNT_OF(built_in)]->name;
        short_text_t lower = {""};
        for (size_t j = 0; known[j] && j + 1 < sizeof lower.s; j++)
            lower.s[j] = ascii_lower(known[j]);
        size_t before = nearest.distance;
        nearest_offer(&nearest, lower.s);
        if (is_built_in)
            nearest_offer(&nearest, lower.s + strlen("data_"));
        if (!best || nearest.distance < before)
            best = known;
    }
    return fail(WEIR_INVALID, "there is no filter '%s'%s; the nearest is %s", name,
                name_is_reserved(name) ? "" : ", built in or in this domain's libraries", best);
}

static weir_status_t admit(filters_t *filters, const weir_filter_t *filter)
{
    if (filter->size < offsetof(weir_filter_t, close) + sizeof filter->close)
        return fail(WEIR_INVALID, "a filter's size is not sizeof(weir_filter_t)");
    const char *name = filter->name ? filter->name : "";
    if (!*name || name[strspn(name, FILTER_NAME_LETTERS)] || name_is_reserved(name))
        return fail(WEIR_INVALID,
                    "'%s' cannot name a filter: use letters, digits and _, and begin with neither "
                    "SYNC_ nor DATA_",
                    name);
    if (filter->kind < WEIR_FILTER_MAP || filter->kind > WEIR_FILTER_ROOT || !filter->run)
        return fail(WEIR_INVALID, "%s needs a kind and a run()", name);
    const weir_filter_t *known = find_user(filters, name);
    if (known && known != filter)
        return fail(WEIR_INVALID, "there is already a filter named %s", name);
    return known || ARRAY_PUSH(filters->users, filter) ? WEIR_OK : fail_memory();
}

static weir_status_t load(filters_t *filters, const char *library)
{
    plugin_t plugin;
    TRY(plugin_load_named("filter", library, "weir_filter_plugin", &plugin));
    const weir_filter_t *const *list = ((const weir_filter_t *const *(*)(void))plugin.entry)();
    if (!list || !*list)
        return fail(WEIR_INVALID, "it has no filters");
    for (; *list; list++)
        TRY(admit(filters, *list));
    return WEIR_OK;
}

weir_status_t filters_load(const char *const *libraries, size_t count, filters_t **filters)
{
    *filters = calloc(1, sizeof **filters);
    weir_status_t status = *filters ? WEIR_OK : fail_memory();
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = status_context(load(*filters, libraries[i]), "filter library '%s'", libraries[i]);
    if (status != WEIR_OK) {
        filters_free(*filters);
        *filters = NULL;
    }
    return status;
}

void filters_free(filters_t *filters)
{
    if (filters)
        free((void *)filters->users.items);
    free(filters);
}
