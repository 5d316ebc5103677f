/* <adios-group>, and its variables and attributes. */
#include "config/schema.h"
#include "config/xml.h"

typedef struct reading {
    xml_t *xml;
    group_t *group;
    list_t sources;    /* the element of each variable */
    list_t references; /* the attributes that take a variable's value */
} reading_t;

static int read_type(xml_t *xml, const element_t *element, type_t *type)
{
    const char *word;
    TRY(xml_require(xml, element, "type", &word));
    *type = type_named(word);
    if (*type == adios_unknown)
        return fail(err_invalid_type_attr,
                    "the type '%s' is unknown; among those known are byte, integer, long, real, "
                    "double, complex and string",
                    word);
    return 0;
}

static int read_variable(reading_t *reading, const element_t *element, const element_t *bounds)
{
    static const char *const properties[][2] = {
        {"mesh", "mesh"},
        {"center", "centering"},
        {"time-steps", "time-steps"},
        {"time-scale", "time-scale"},
        {"time-series-format", "time-series-format"},
        {"hyperslab", "hyperslab"},
    };
    xml_t *xml = reading->xml;
    xml_expect(xml, element,
               " name path type dimensions gwrite gread read transform mesh center time-steps "
               "time-scale time-series-format hyperslab dimension gname copy-on-write ");
    const char *name, *warning;
    type_t type;
    variable_t *variable;
    TRY(xml_require(xml, element, "name", &name));
    TRY(read_type(xml, element, &type));
    TRY(variable_define(
        reading->group, name, xml_word(xml, element, "path"), type,
        xml_word(xml, element, element_value(element, "dimension") ? "dimension" : "dimensions"),
        bounds ? xml_word(xml, bounds, "dimensions") : NULL,
        bounds ? xml_word(xml, bounds, "offsets") : NULL, &variable));
    list_add(&reading->sources, (void *)element);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        TRY(schema_of_variable(reading->group, variable->key, properties[i][1],
                               xml_word(xml, element, properties[i][0])));
    TRY(variable_set_transform(variable, xml_word(xml, element, "transform"), &warning));
    if (warning)
        xml_warn(xml, element, "%s: %s", xml_word(xml, element, "transform"), warning);
    return 0;
}

static int read_attribute(reading_t *reading, const element_t *element)
{
    xml_t *xml = reading->xml;
    xml_expect(xml, element, " name path type value var ");
    const char *name, *value = element_value(element, "value"),
                      *variable = xml_word(xml, element, "var");
    type_t type = adios_string;
    TRY(xml_require(xml, element, "name", &name));
    if (!is_blank(variable) && !is_blank(value))
        return fail(err_invalid_value_attr,
                    "the attribute '%s' has both a value and a var; give one", name);
    if (!is_blank(variable))
        list_add(&reading->references, (void *)element);
    else if (element_value(element, "type"))
        TRY(read_type(xml, element, &type));
    return attribute_parse(reading->group, name, xml_word(xml, element, "path"), type, value,
                           variable);
}

static int read_member(reading_t *reading, const element_t *element, const element_t *bounds)
{
    if (element_is(element, "var"))
        return read_variable(reading, element, bounds);
    if (element_is(element, "attribute"))
        return read_attribute(reading, element);
    if (element_is(element, "mesh"))
        return xml_read_mesh(reading->xml, element, reading->group);
    if (element_is(element, "gwrite"))
        xml_expect(reading->xml, element, " src ");
    else
        xml_warn(reading->xml, element, "<%s> does not belong in <%s>, so it is ignored",
                 element->name, element->parent->name);
    return 0;
}

static int read_bounds(reading_t *reading, const element_t *bounds)
{
    const char *word;
    xml_expect(reading->xml, bounds, " dimensions offsets ");
    TRY(xml_require(reading->xml, bounds, "dimensions", &word));
    TRY(xml_require(reading->xml, bounds, "offsets", &word));
    for (size_t i = 0; i < bounds->children.count; i++)
        xml_outcome(reading->xml, bounds->children.items[i],
                    read_member(reading, bounds->children.items[i], bounds));
    return 0;
}

static int check_reference(const reading_t *reading, const element_t *element)
{
    variable_t *variable;
    TRY(variable_find(reading->group, xml_word(reading->xml, element, "var"), &variable));
    return variable->ndim
               ? fail(err_invalid_attribute_reference,
                      "an attribute cannot take the value of the array '%s'", variable->key)
               : 0;
}

static int read_statistics(const char *word, enum ADIOS_STATISTICS_FLAG *flag)
{
    if (is_blank(word) || strcasecmp(word, "minmax") == 0 || strcasecmp(word, "default") == 0)
        *flag = adios_stat_minmax;
    else if (strcasecmp(word, "on") == 0 || strcasecmp(word, "full") == 0)
        *flag = adios_stat_full;
    else if (strcasecmp(word, "off") == 0)
        *flag = adios_stat_no;
    else
        return fail(err_invalid_xml_doc, "stats is '%s', not On, Off or MinMax", word);
    return 0;
}

int xml_read_group(xml_t *xml, const element_t *element, bool is_fortran)
{
    xml_expect(xml, element,
               " name stats time-index host-language coordination-communicator coordination-var ");
    reading_t reading = {.xml = xml};
    const char *name;
    enum ADIOS_STATISTICS_FLAG statistics = adios_stat_default;
    TRY(xml_require(xml, element, "name", &name));
    const group_t *namesake = group_find(&xml->groups, name);
    if (namesake && strcmp(namesake->name, name) == 0)
        return fail(err_missing_invalid_group, "there is a group '%s' already", name);
    xml_outcome(xml, element, read_statistics(xml_word(xml, element, "stats"), &statistics));
    xml_outcome(xml, element, xml_language(xml, element, &is_fortran));
    TRY(group_declare(&xml->groups, name, xml_word(xml, element, "time-index"), statistics,
                      is_fortran, &reading.group));
    schema_version(reading.group, xml_word(xml, element->parent, "schema-version"));

    for (size_t i = 0; i < element->children.count; i++) {
        const element_t *child = element->children.items[i];
        xml_outcome(xml, child,
                    element_is(child, "global-bounds") ? read_bounds(&reading, child)
                                                       : read_member(&reading, child, NULL));
    }
    for (size_t i = 0; i < reading.sources.count; i++)
        xml_outcome(xml, reading.sources.items[i],
                    variable_check(reading.group->variables.items[i]));
    for (size_t i = 0; i < reading.references.count; i++)
        xml_outcome(xml, reading.references.items[i],
                    check_reference(&reading, reading.references.items[i]));
    list_free(&reading.sources, NULL);
    list_free(&reading.references, NULL);
    return 0;
}
