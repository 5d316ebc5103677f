/* Defining attributes. */
#include <errno.h>
#include <math.h>

#include "config/schema.h"

static bool is_text(type_t type)
{
    return type == adios_string || type == adios_string_array;
}

static void forget_value(attribute_t *attribute)
{
    for (size_t i = 0; is_text(attribute->type) && i < attribute->count; i++)
        free(((char **)attribute->data)[i]);
    free(attribute->data);
    free(attribute->variable);
    *attribute =
        (attribute_t){.name = attribute->name, .stored = attribute->stored, .type = adios_unknown};
}

/* The attribute of this name, without a value. */
static attribute_t *blank_attribute(group_t *group, const char *name, const char *path)
{
    char *stored = path_join(path, name);
    attribute_t *attribute = map_find(&group->attribute_by_name, stored);
    if (attribute) {
        free(stored);
    } else {
        attribute = list_add(&group->attributes, zeroed(1, sizeof *attribute));
        attribute->name = text_copy(name);
        attribute->stored = stored;
        map_add(&group->attribute_by_name, stored, attribute);
    }
    forget_value(attribute);
    group->attribute_version++;
    return attribute;
}

int attribute_define(group_t *group, const char *name, const char *path, type_t type, size_t count,
                     const void *values)
{
    if (is_blank(name))
        return fail(err_invalid_attrname, "an attribute needs a name");
    if (!is_text(type) && !type_to_weir(type))
        return fail(err_invalid_type_attr, "'%s': Weir has no attributes of type %s", name,
                    type_name(type));
    if (!values || (!count && type != adios_string))
        return fail(err_invalid_value_attr, "the attribute '%s' has no value", name);
    attribute_t *attribute = blank_attribute(group, name, path);
    attribute->type = type;
    attribute->count = type == adios_string ? 1 : count;
    if (!is_text(type)) {
        attribute->data = copy_of(values, count * type_size(type));
        return 0;
    }
    char **texts = attribute->data = zeroed(attribute->count, sizeof *texts);
    for (size_t i = 0; i < attribute->count; i++)
        texts[i] = text_copy(type == adios_string ? values : ((const char *const *)values)[i]);
    return 0;
}

static bool parse_number(type_t type, const char *text, weir_number_t *element)
{
    double real;
    if (type == adios_real || type == adios_double) {
        bool parsed = parse_real(text, &real);
        number_store(type, element, real);
        return parsed && isfinite(number_at(type, element, 0));
    }
    char *end;
    errno = 0;
    long double value = strchr(text, '-') ? (long double)strtoll(text, &end, 10)
                                          : (long double)strtoull(text, &end, 10);
    bool is_unsigned = type >= adios_unsigned_byte;
    long double half = (long double)(UINT64_C(1) << (8 * type_size(type) - 1));
    if (errno || end == text || !is_blank(end) || value < (is_unsigned ? 0 : -half) ||
        value >= (is_unsigned ? 2 * half : half))
        return false;
    number_store(type, element, value);
    return true;
}

int attribute_parse(group_t *group, const char *name, const char *path, type_t type,
                    const char *value, const char *variable)
{
    if (is_blank(name))
        return fail(err_invalid_attrname, "an attribute needs a name");
    if (!is_blank(variable) && is_blank(value)) {
        blank_attribute(group, name, path)->variable = text_copy(variable);
        return 0;
    }
    if (!value || type == adios_string)
        return attribute_define(group, name, path, adios_string, 1, value);
    if (!type_is_integer(type) && type != adios_real && type != adios_double)
        return fail(err_invalid_type_attr, "the attribute '%s' of type %s cannot be given as text",
                    name, type_name(type));
    weir_number_t element;
    if (!parse_number(type, value, &element))
        return fail(err_invalid_value_attr, "the attribute '%s': '%s' is not one value of type %s",
                    name, value, type_name(type));
    return attribute_define(group, name, path, type, 1, &element);
}

void attributes_move(group_t *group, const char *path)
{
    map_free(&group->attribute_by_name);
    for (size_t i = 0; i < group->attributes.count; i++) {
        attribute_t *attribute = group->attributes.items[i];
        if (strncmp(attribute->stored, SCHEMA, strlen(SCHEMA)) != 0) {
            free(attribute->stored);
            attribute->stored = path_join(path, attribute->name);
        }
        map_add(&group->attribute_by_name, attribute->stored, attribute);
    }
    group->attribute_version++;
}

static void attribute_free(void *item)
{
    attribute_t *attribute = item;
    forget_value(attribute);
    free(attribute->name);
    free(attribute->stored);
    free(attribute);
}

void attributes_clear(group_t *group)
{
    map_free(&group->attribute_by_name);
    list_free(&group->attributes, attribute_free);
    group->attribute_version++;
}
