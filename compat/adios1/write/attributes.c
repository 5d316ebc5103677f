#include "write/attributes.h"

#include "outcome.h"

/* ADIOS has attributes only by full name, as "T/units". BP takes them so. Elsewhere one that is
 * named for a variable becomes that variable's. */
static void set(const group_t *group, const output_t *output, weir_attribute_t attribute)
{
    const char *slash = strrchr(attribute.name, '/');
    const variable_t *owner = NULL;
    if (slash && slash[1] && !output->destination->has_bp) {
        char *path = text_format("%.*s", (int)(slash - attribute.name), attribute.name);
        owner = map_find_path(&group->by_key, path);
        attribute.name = owner ? slash + 1 : attribute.name;
        free(path);
    }
    if (weir_set_attribute(output->writer, owner ? owner->stored : NULL, &attribute) != WEIR_OK)
        warn("an attribute is left out: %s", weir_last_error());
}

static void set_from_variable(const group_t *group, const output_t *output,
                              const attribute_t *attribute)
{
    variable_t *variable;
    if (variable_find(group, attribute->variable, &variable) || variable->ndim)
        warn("the attribute '%s' is left out, since '%s' is no scalar of its group",
             attribute->stored, attribute->variable);
    else if (variable->value)
        set(group, output,
            (weir_attribute_t){attribute->stored, type_to_weir(variable->type), false, 1,
                               variable->type == adios_string ? &variable->value
                                                              : variable->value});
}

void attributes_write(const group_t *group, output_t *output)
{
    bool changed = output->attribute_version != group->attribute_version;
    if (changed && !output->destination->only_bp)
        set(group, output,
            (weir_attribute_t){GROUP_ATTRIBUTE, WEIR_STRING, false, 1, &group->name});
    for (size_t i = 0; i < group->attributes.count; i++) {
        const attribute_t *attribute = group->attributes.items[i];
        bool is_texts = attribute->type == adios_string_array;
        if (attribute->variable)
            set_from_variable(group, output, attribute);
        else if (changed)
            set(group, output,
                (weir_attribute_t){
                    attribute->stored, is_texts ? WEIR_STRING : type_to_weir(attribute->type),
                    is_texts || attribute->count > 1, attribute->count, attribute->data});
    }
    output->attribute_version = group->attribute_version;
}
