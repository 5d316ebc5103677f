/* <mesh>. */
#include "config/schema.h"
#include "config/xml.h"

enum { UNIFORM = 1, RECTILINEAR = 2, STRUCTURED = 4, UNSTRUCTURED = 8, GRIDS = 7, ALL = 15 };

static const char *const types[] = {"uniform", "rectilinear", "structured", "unstructured"};

static const struct part {
    const char *element, *key;
    unsigned allowed, required; /* in which types of mesh */
} parts[] = {
    {"dimensions", "dimensions", GRIDS, GRIDS},
    {"nspace", "nspace", ALL, 0},
    {"origin", "origin", UNIFORM, 0},
    {"spacing", "spacing", UNIFORM, 0},
    {"maximum", "maximum", UNIFORM, 0},
    {"coordinates-single-var", "coordinates", RECTILINEAR, RECTILINEAR},
    {"coordinates-multi-var", "coordinates", RECTILINEAR, RECTILINEAR},
    {"points-single-var", "points", STRUCTURED | UNSTRUCTURED, STRUCTURED | UNSTRUCTURED},
    {"points-multi-var", "points", STRUCTURED | UNSTRUCTURED, STRUCTURED | UNSTRUCTURED},
    {"number-of-points", "npoints", UNSTRUCTURED, 0},
    {"uniform-cells", "cells", UNSTRUCTURED, UNSTRUCTURED},
    {"mixed-cells", "cells", UNSTRUCTURED, UNSTRUCTURED},
};

static const struct part *part_of(const element_t *element, unsigned type)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (element_is(element, parts[i].element) && (parts[i].allowed & type))
            return &parts[i];
    return NULL;
}

static int read_part(xml_t *xml, const element_t *element, group_t *group, const char *mesh,
                     unsigned type)
{
    const struct part *part = part_of(element, type);
    if (!part) {
        xml_warn(xml, element, "<%s> does not belong in this type of mesh, so it is ignored",
                 element->name);
        return 0;
    }
    if (strcmp(part->key, "cells") == 0) {
        xml_expect(xml, element, " count data type ");
        return schema_cells(group, mesh, xml_word(xml, element, "count"),
                            xml_word(xml, element, "data"), xml_word(xml, element, "type"));
    }
    const char *value;
    xml_expect(xml, element, " value ");
    TRY(xml_require(xml, element, "value", &value));
    return schema_of_mesh(group, mesh, part->key, value);
}

static int check_complete(const element_t *mesh, unsigned type)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool missing = parts[i].required & type;
        for (size_t c = 0; missing && c < mesh->children.count; c++) {
            const struct part *part = part_of(mesh->children.items[c], type);
            missing = !part || strcmp(part->key, parts[i].key) != 0;
        }
        if (missing)
            return fail(err_invalid_xml_doc, "this type of mesh needs <%s>", parts[i].element);
    }
    return 0;
}

int xml_read_mesh(xml_t *xml, const element_t *element, group_t *group)
{
    static const char *const properties[][2] = {
        {"time-varying", "time-varying"},
        {"time-steps", "time-steps"},
        {"time-scale", "time-scale"},
        {"time-series-format", "time-series-format"},
        {"file", "mesh-file"},
        {"group", "mesh-group"},
    };
    xml_expect(xml, element,
               " name type time-varying time-steps time-scale time-series-format file group ref ");
    const char *name, *word = xml_word(xml, element, "type");
    TRY(xml_require(xml, element, "name", &name));
    bool is_elsewhere = element_value(element, "file") != NULL;
    unsigned type = 0;
    for (size_t i = 0; word && i < COUNT_OF(types); i++)
        if (strcasecmp(word, types[i]) == 0) {
            type = 1U << i;
            TRY(schema_of_mesh(group, name, "type", types[i]));
        }
    if (!type && (word || !is_elsewhere))
        return fail(
            err_invalid_xml_doc,
            "the type of mesh '%s' must be uniform, rectilinear, structured or unstructured", name);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        TRY(schema_of_mesh(group, name, properties[i][1],
                           xml_word(xml, element, properties[i][0])));
    for (size_t i = 0; i < element->children.count; i++)
        xml_outcome(xml, element->children.items[i],
                    read_part(xml, element->children.items[i], group, name, type));
    return is_elsewhere ? 0 : check_complete(element, type);
}
