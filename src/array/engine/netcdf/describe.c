/* Tells a catalog what one step of a source holds. */
#include <stdio.h>

#include "types.h"
#include "values.h"

/* What attributes belong to: a variable, or else a group. */
typedef struct owner {
    const source_t *source;
    weir_catalog_t *catalog;
    const source_variable_t *variable;
    const char *prefix;
    int group, id;
} owner_t;

static weir_status_t add(const owner_t *owner, const weir_attribute_t *attribute)
{
    const char *variable = owner->variable ? owner->variable->name : NULL;
    return host->catalog_attribute(owner->catalog, variable, attribute);
}

/* Characters are one string, unless they are a fill value or text cannot hold them. */
static weir_status_t add_characters(const owner_t *owner, weir_attribute_t attribute)
{
    const char *text = attribute.data;
    size_t length = attribute.count;
    while (length && !text[length - 1])
        length--;
    if (strlen(text) < length || strcmp(attribute.name, FILL_VALUE) == 0)
        return add(owner, &attribute);
    return add(owner, &(weir_attribute_t){attribute.name, WEIR_STRING, false, 1, (void *)&text});
}

/* Strings are always a list, which is how they come to be written as strings again. */
static weir_status_t add_strings(const owner_t *owner, weir_attribute_t attribute, char **strings)
{
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < attribute.count; i++)
        if (!strings[i] && !(strings[i] = strdup("")))
            status = fail_memory();
    attribute.is_list = true;
    /* It could not be the fill value of the characters that such a variable is given as. */
    if (owner->variable && owner->variable->width && strcmp(attribute.name, FILL_VALUE) == 0)
        attribute.name = "string" FILL_VALUE;
    if (status == WEIR_OK)
        status = add(owner, &attribute);
    nc_free_string(attribute.count, strings);
    return status;
}

static weir_status_t add_values(const owner_t *owner, const char *stored_name,
                                weir_attribute_t attribute)
{
    size_t size = attribute.type == WEIR_STRING ? sizeof(char *) : host->type_size(attribute.type);
    void *data = calloc(attribute.count + 1, size);
    if (!data)
        return fail_memory();
    attribute.data = data;
    weir_status_t status =
        source_check(nc_get_att(owner->group, owner->id, stored_name, data), stored_name);
    if (status == WEIR_OK && attribute.type == WEIR_STRING)
        status = add_strings(owner, attribute, (char **)data);
    else if (status == WEIR_OK)
        status =
            attribute.type == WEIR_CHAR ? add_characters(owner, attribute) : add(owner, &attribute);
    free(data);
    return status;
}

static weir_status_t add_attribute(const owner_t *owner, int number)
{
    char stored_name[NC_MAX_NAME + 1], name[WEIR_MAX_NAME + NC_MAX_NAME];
    nc_type stored;
    size_t count;
    const char *path = owner->source->path;
    TRY(source_check(nc_inq_attname(owner->group, owner->id, number, stored_name), path));
    TRY(source_check(nc_inq_att(owner->group, owner->id, stored_name, &stored, &count), path));
    weir_type_t type = type_from_netcdf(stored);
    if (!type && owner->variable)
        snprintf(name, sizeof name, "%s:%s", owner->variable->name, stored_name);
    else
        snprintf(name, sizeof name, "%s%s", owner->prefix, stored_name);
    if (!type)
        return source_unsupported(owner->source, "attribute", name, "has a user-defined type");
    if (!owner->variable && strcmp(name, UNCLOSED_MARK) == 0)
        return WEIR_OK;
    return add_values(owner, stored_name, (weir_attribute_t){name, type, count != 1, count, NULL});
}

static weir_status_t add_attributes(const owner_t *owner)
{
    int count;
    TRY(source_check(nc_inq_varnatts(owner->group, owner->id, &count), owner->source->path));
    for (int number = 0; number < count; number++)
        TRY(add_attribute(owner, number));
    /* By this attribute, xarray and netCDF4-python turn the characters into strings again. */
    const char *encoding = "utf-8";
    if (owner->variable && owner->variable->width &&
        nc_inq_attid(owner->group, owner->id, "_Encoding", &(int){0}) != NC_NOERR)
        return add(owner,
                   &(weir_attribute_t){"_Encoding", WEIR_STRING, false, 1, (void *)&encoding});
    return WEIR_OK;
}

static weir_status_t add_dimensions(const source_variable_t *variable, int ndim,
                                    weir_catalog_t *catalog)
{
    char characters[WEIR_MAX_NAME + 16];
    snprintf(characters, sizeof characters, "%s_strlen", variable->name);
    const char *names[WEIR_MAX_DIMS];
    for (int d = 0; d < ndim; d++)
        names[d] = d < variable->ndim ? variable->dimensions[d]->name : characters;
    return ndim ? host->catalog_dimensions(catalog, variable->name, ndim, names) : WEIR_OK;
}

static weir_status_t add_variable(const source_t *source, const source_variable_t *variable,
                                  uint64_t step, weir_catalog_t *catalog)
{
    weir_box_t box = values_box(variable);
    weir_type_t type = variable->width ? WEIR_CHAR : variable->type;
    size_t length = 0;
    if (type == WEIR_STRING)
        TRY(values_longest(variable, step, &length));
    TRY(host->catalog_block(catalog, variable->name, type, box.ndim ? &box : NULL, length + 1,
                            !variable->stepped));
    TRY(add_dimensions(variable, box.ndim, catalog));
    return add_attributes(&(owner_t){source, catalog, variable, "", variable->group, variable->id});
}

weir_status_t source_describe(source_t *source, weir_catalog_t *catalog)
{
    if (source->axis)
        TRY(host->catalog_dimensions(catalog, NULL, 1, (const char *[]){source->axis->name}));
    for (size_t i = 0; i < source->groups.count; i++) {
        const source_group_t *group = source->groups.items[i];
        TRY(add_attributes(&(owner_t){source, catalog, NULL, group->prefix, group->id, NC_GLOBAL}));
    }
    for (size_t i = 0; i < source->variables.count; i++)
        if (source->variables.items[i]->type)
            TRY(add_variable(source, source->variables.items[i], source->step, catalog));
    source->quiet = true;
    return WEIR_OK;
}
