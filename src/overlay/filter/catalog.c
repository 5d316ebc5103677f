#include "overlay/filter/catalog.h"

#include <stddef.h>

enum { PREFIX_LENGTH = sizeof "SYNC_" - 1 };

static const filter_t *const built_in[] = {
    &sync_wave_filter,      &sync_tag_wave_filter, &sync_tag_filter, &sync_batch_filter,
    &sync_tag_batch_filter, &sum_filter,           &min_filter,      &max_filter,
    &mean_filter,           &histogram_filter,     &top_filter,      &concat_filter,
    &gather_filter,         &group_filter,         &merge_filter};

struct filters {
    ARRAY_OF(const weir_filter_t *) users;
};

bool name_is_reserved(const char *name)
{
    size_t length = strnlen(name, PREFIX_LENGTH);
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

/* nearest_offer() compares with lower case, and a name is shown as it is written. */
static void offer(nearest_t *nearest, const char *name, size_t skipped)
{
    short_text_t lower = {""};
    for (size_t i = 0; name[skipped + i] && i + 1 < sizeof lower.s; i++)
        lower.s[i] = ascii_lower(name[skipped + i]);
    nearest_t trial = {.typed = nearest->typed};
    nearest_offer(&trial, lower.s);
    if (trial.distance < nearest->distance)
        *nearest = (nearest_t){trial.typed, name, trial.distance};
}

weir_status_t filters_find(const filters_t *filters, const char *name, vertex_t *vertex)
{
    vertex->user = find_user(filters, name);
    vertex->filter = vertex->user ? &user_filter : built_in_filter(name);
    if (vertex->filter)
        return WEIR_OK;
    nearest_t nearest = {.typed = name, .distance = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        offer(&nearest, built_in[i]->name, 0);             /* NOLINT(*.NullDereference) */
        offer(&nearest, built_in[i]->name, PREFIX_LENGTH); /* so that SUM leads to DATA_SUM */
    }
    for (size_t i = 0; filters && i < filters->users.count; i++)
        offer(&nearest, filters->users.items[i]->name, 0);
    return fail(WEIR_INVALID, "there is no filter '%s'%s; the nearest is %s", name,
                name_is_reserved(name) ? "" : ", built in or in this domain's libraries",
                nearest.word);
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
