/* Defining a variable, and finding its box from the scalars that its dimensions name. */
#include <errno.h>

#include "config/group.h"

enum { NO_TIME = -1 };

/* Takes the time index out of a list, and gives its place. */
static int remove_time(const group_t *group, list_t *list, int otherwise)
{
    int place = otherwise;
    for (size_t i = 0; i < list->count; i++)
        if (strcasecmp(list->items[i], group->time_index) == 0)
            place = (int)i;
    if (place != NO_TIME) {
        void *name = list->items[place];
        list_remove(list, name);
        free(name);
    }
    return place;
}

static extent_t *extents_from(const list_t *list, size_t ndim)
{
    extent_t *extents = zeroed(ndim, sizeof *extents);
    for (size_t i = 0; i < list->count; i++) {
        const char *text = list->items[i];
        errno = 0;
        extents[i].number = strtoull(text, NULL, 10);
        if (strcasecmp(text, "JoinedDim") == 0)
            extents[i].number = WEIR_JOINED;
        else if (errno || text[strspn(text, "0123456789")])
            extents[i].name = text_copy(text);
    }
    return extents;
}

static int set_extents(variable_t *variable, list_t *count, list_t *shape, list_t *start)
{
    size_t with_time = count->count;
    int time = remove_time(variable->group, count, NO_TIME);
    remove_time(variable->group, shape, shape->count == with_time ? time : NO_TIME);
    remove_time(variable->group, start, start->count == with_time ? time : NO_TIME);
    size_t ndim = count->count;
    if (ndim > WEIR_MAX_DIMS)
        return fail(err_invalid_dimension, "'%s' has %zu dimensions; the most is %d", variable->key,
                    ndim, WEIR_MAX_DIMS);
    if (ndim && variable->type == adios_string)
        return fail(err_invalid_dimension,
                    "the string '%s' cannot have dimensions; make it an array of bytes",
                    variable->key);
    if (!ndim)
        return 0;
    if (shape->count && shape->count != ndim)
        return fail(err_invalid_global_dimension, "'%s' has %zu dimensions, but %zu global ones",
                    variable->key, ndim, shape->count);
    if (start->count && start->count != ndim)
        return fail(err_invalid_offset, "'%s' has %zu dimensions, but %zu offsets", variable->key,
                    ndim, start->count);
    variable->ndim = (int)ndim;
    variable->count = extents_from(count, ndim);
    variable->shape = extents_from(shape, ndim);
    variable->start = extents_from(start, ndim);
    return 0;
}

static void variable_free(void *item)
{
    variable_t *variable = item;
    for (int d = 0; d < variable->ndim; d++) {
        free(variable->count[d].name);
        free(variable->shape[d].name);
        free(variable->start[d].name);
    }
    void *parts[] = {variable->count, variable->shape,  variable->start,
                     variable->name,  variable->key,    variable->stored,
                     variable->value, variable->breaks, variable};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
}

static void enter(group_t *group, variable_t *variable)
{
    list_add(&group->variables, variable);
    map_add(&group->by_key, variable->key, variable);
    variable->first = map_find(&group->by_key, variable->key);
    if (variable->first->last)
        variable->first->last->next = variable;
    variable->first->last = variable;
    if (variable->first == variable && !map_add(&group->by_name, variable->name, variable))
        ((variable_t *)map_find(&group->by_name, variable->name))->shares_name = true;
}

int variable_define(group_t *group, const char *name, const char *path, type_t type,
                    const char *count, const char *shape, const char *start, variable_t **result)
{
    if (is_blank(name))
        return fail(err_invalid_varname, "a variable needs a name");
    if (!type_to_weir(type))
        return fail(err_invalid_type_attr, "'%s': Weir has no variables of type %s", name,
                    type_name(type));
    variable_t *variable = zeroed(1, sizeof *variable);
    *variable = (variable_t){.group = group,
                             .name = text_copy(name),
                             .key = path_join(path, name),
                             .stored = path_join(path, name),
                             .type = type};
    list_t lists[] = {list_split(count, ","), list_split(shape, ","), list_split(start, ",")};
    int code = set_extents(variable, &lists[0], &lists[1], &lists[2]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_free(&lists[i], free);
    if (code)
        variable_free(variable);
    else
        enter(group, *result = variable);
    return code;
}

int variable_find(const group_t *group, const char *name, variable_t **variable)
{
    if ((*variable = map_find_path(&group->by_key, name)))
        return 0;
    *variable = map_find(&group->by_name, name);
    if (!*variable)
        return fail(err_invalid_varname, "group '%s' has no variable '%s'", group->name, name);
    if ((*variable)->shares_name)
        return fail(err_invalid_varname,
                    "several variables are named '%s'; give its path, as in '%s'", name,
                    (*variable)->key);
    return 0;
}

/* Gives a dimension's attribute, or else sets its scalar. */
static int look_up(const variable_t *variable, extent_t *extent, const attribute_t **attribute)
{
    const group_t *group = variable->group;
    *attribute = NULL;
    if (extent->scalar)
        return 0;
    const attribute_t *named = map_find_path(&group->by_key, extent->name)
                                   ? NULL
                                   : map_find_path(&group->attribute_by_name, extent->name);
    if (named && !named->variable && type_is_integer(named->type) && named->count == 1) {
        *attribute = named;
        return 0;
    }
    variable_t *scalar;
    if (variable_find(group, named && named->variable ? named->variable : extent->name, &scalar))
        return fail(err_invalid_var_as_dimension, "a dimension of '%s': %s", variable->key,
                    weir_last_error());
    if (scalar->ndim || !type_is_integer(scalar->type))
        return fail(err_invalid_type_as_dimension,
                    "'%s', a dimension of '%s', is not an integer scalar", extent->name,
                    variable->key);
    extent->scalar = scalar;
    return 0;
}

int variable_check(variable_t *variable)
{
    const attribute_t *attribute;
    extent_t *lists[] = {variable->count, variable->shape, variable->start};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (int d = 0; d < variable->ndim; d++)
            if (lists[i][d].name)
                TRY(look_up(variable, &lists[i][d], &attribute));
    return 0;
}

static int evaluate(const variable_t *variable, extent_t *extent, uint64_t *number)
{
    *number = extent->number;
    if (!extent->name)
        return 0;
    const attribute_t *attribute;
    TRY(look_up(variable, extent, &attribute));
    if (!attribute && !extent->scalar->value)
        return fail(err_invalid_var_as_dimension,
                    "'%s' needs '%s', which this step has not written yet", variable->key,
                    extent->name);
    long double value = attribute ? number_at(attribute->type, attribute->data, 0)
                                  : number_at(extent->scalar->type, extent->scalar->value, 0);
    if (value < 0)
        return fail(err_invalid_dimension, "'%s', a dimension of '%s', is %.0Lf", extent->name,
                    variable->key, value);
    *number = (uint64_t)value;
    return 0;
}

int variable_box(variable_t *variable, weir_box_t *box)
{
    box->ndim = variable->ndim;
    for (int d = 0; d < variable->ndim; d++) {
        int to = variable->group->is_fortran ? variable->ndim - 1 - d : d;
        TRY(evaluate(variable, &variable->count[d], &box->count[to]));
        TRY(evaluate(variable, &variable->shape[d], &box->shape[to]));
        TRY(evaluate(variable, &variable->start[d], &box->start[to]));
    }
    return 0;
}

static bool is_one_of(const char *word, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(word, *words, length) == 0)
            return true;
    return false;
}

int variable_set_transform(variable_t *variable, const char *transform, const char **warning)
{
    static const char *const plain[] = {"", "none", "identity", NULL};
    static const char *const zlib[] = {"zlib", NULL};
    static const char *const others[] = {"bzip2", "szip", "isobar", "aplod", "alacrity", "lz4",
                                         "blosc", "zfp",  "sz",     "mgard", NULL};
    transform = transform ? transform + strspn(transform, " ") : "";
    size_t length = strcspn(transform, ": ");
    int before = variable->codec_level;
    *warning = NULL;
    if (is_one_of(transform, length, plain)) {
        variable->codec_level = 0;
    } else if (is_one_of(transform, length, zlib)) {
        const char *colon = strchr(transform, ':');
        long level = colon ? strtol(colon + 1, NULL, 10) : 1;
        variable->codec_level = (int)MIN(MAX(level, 1), 9);
    } else if (is_one_of(transform, length, others)) {
        variable->codec_level = 1;
        *warning = "zlib stands in for this transform, and keeps the values exactly";
    } else {
        return fail(err_invalid_transform_type,
                    "'%s': the transform '%s' is unknown; use zlib or none", variable->key,
                    transform);
    }
    variable->group->storage_version += variable->codec_level != before;
    return 0;
}

void variables_clear(group_t *group)
{
    map_free(&group->by_key);
    map_free(&group->by_name);
    list_free(&group->variables, variable_free);
}
