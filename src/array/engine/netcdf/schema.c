#include "schema.h"

#include <inttypes.h>
#include <search.h>

#define LEAVE_OUT "send it to a .weir file instead, or leave it out with vars="

field_t *schema_find(const schema_t *schema, const char *name)
{
    return find_named(&schema->fields_by_name, name);
}

static bool schema_has_dimension(const schema_t *schema, const char *name)
{
    return find_named(&schema->dimensions_by_name, name) != NULL;
}

static weir_status_t add_dimension(schema_t *schema, const char *name, uint64_t length,
                                   dimension_t **dimension)
{
    *dimension = LIST_ADD(schema->dimensions);
    TRY(name_item(&schema->dimensions_by_name, (char **)*dimension, name));
    (*dimension)->length = length;
    return WEIR_OK;
}

static weir_status_t append_dimension(field_t *field, dimension_t *dimension)
{
    const char *name = dimension->name + (*dimension->name == '/');
    const char *slash = strrchr(name, '/');
    if (slash &&
        strncmp(name, field->name + (*field->name == '/'), (size_t)(slash - name) + 1) != 0)
        return fail(WEIR_UNSUPPORTED,
                    "dimension '%s' is in a group that variable '%s' is not in; take the / from "
                    "its name",
                    dimension->name, field->name);
    field->dimensions[field->ndim++] = dimension;
    return WEIR_OK;
}

static weir_status_t append_axis(schema_t *schema, field_t *field, const char *name)
{
    if (!schema->axis && schema_has_dimension(schema, name))
        return fail(WEIR_UNSUPPORTED, "'%s' names the step axis and another dimension; rename one",
                    name);
    if (!schema->axis)
        TRY(add_dimension(schema, name, 0, &schema->axis));
    return append_dimension(field, schema->axis);
}

static weir_status_t append_named(schema_t *schema, field_t *field, const char *name,
                                  uint64_t length)
{
    dimension_t *dimension = find_named(&schema->dimensions_by_name, name);
    if (!dimension)
        TRY(add_dimension(schema, name, length, &dimension));
    if (dimension == schema->axis)
        return fail(WEIR_UNSUPPORTED,
                    "'%s' names the step axis and a dimension of variable '%s'; rename one", name,
                    field->name);
    if (dimension->length != length)
        return fail(WEIR_UNSUPPORTED,
                    "dimension '%s' has length %" PRIu64 " in variable '%s' and %" PRIu64
                    " in another, and NetCDF gives a name one length; rename one",
                    name, length, field->name, dimension->length);
    return append_dimension(field, dimension);
}

static weir_status_t append_dimensions(schema_t *schema, field_t *field,
                                       const weir_variable_t *variable)
{
    for (int d = 0; d < variable->ndim; d++) {
        dimension_name_t unnamed = unnamed_dimension(d, variable->shape[d]);
        bool named = variable->dimensions && *variable->dimensions[d];
        TRY(append_named(schema, field, named ? variable->dimensions[d] : unnamed.s,
                         variable->shape[d]));
    }
    return type_is_complex(variable->type) ? append_named(schema, field, "complex", 2) : WEIR_OK;
}

static void choose_chunks(field_t *field, const weir_variable_t *variable)
{
    tiling_t tiling = tiling_for(field->type, variable->ndim, variable->shape);
    field->bytes = host->type_size(field->type) * volume_of(variable->ndim, variable->shape);
    field->stored_bytes = tiling.all_bytes;
    field->chunk[0] = tiling.steps;
    for (int d = 0; d < variable->ndim; d++)
        field->chunk[field->stepped + d] = tiling.count[d];
    if (type_is_complex(field->type))
        field->chunk[field->ndim - 1] = 2;
}

static weir_status_t add_field(schema_t *schema, const weir_variable_t *variable,
                               const char *axis_name, field_t **added)
{
    field_t *field = *added = LIST_ADD(schema->fields);
    TRY(name_item(&schema->fields_by_name, (char **)field, variable->name));
    field->type = variable->type;
    field->stepped = !variable->constant;
    field->fill = default_fill(field->type);
    if (field->stepped)
        TRY(append_axis(schema, field, axis_name));
    TRY(append_dimensions(schema, field, variable));
    choose_chunks(field, variable);
    return WEIR_OK;
}

static const char *difference(const field_t *field, const weir_variable_t *variable)
{
    if (field->type != variable->type)
        return "changes its type";
    if (field->stepped == variable->constant)
        return "becomes constant";
    if (field->ndim != field->stepped + variable->ndim + type_is_complex(field->type))
        return "changes its shape";
    for (int d = 0; d < variable->ndim; d++)
        if (field->dimensions[field->stepped + d]->length != variable->shape[d])
            return "changes its shape";
    return NULL;
}

weir_status_t schema_field(schema_t *schema, const weir_variable_t *variable, const char *axis_name,
                           field_t **field)
{
    /* An array with no extent in any dimension looks like a local one, and is let through. */
    if (variable->kind == WEIR_LOCAL && variable->bytes)
        return fail(WEIR_UNSUPPORTED,
                    "variable '%s' is a local array, which NetCDF cannot hold; give it a "
                    "shape, " LEAVE_OUT,
                    variable->name);
    *field = schema_find(schema, variable->name);
    if (!*field)
        return add_field(schema, variable, axis_name, field);
    const char *change = difference(*field, variable);
    if (change)
        return fail(WEIR_UNSUPPORTED, "variable '%s' %s, which NetCDF cannot hold; " LEAVE_OUT,
                    variable->name, change);
    return WEIR_OK;
}

bool schema_renames(const field_t *field, const weir_variable_t *variable)
{
    for (int d = 0; variable->dimensions && d < variable->ndim; d++)
        if (*variable->dimensions[d] &&
            strcmp(variable->dimensions[d], field->dimensions[field->stepped + d]->name) != 0)
            return true;
    return false;
}

schema_size_t schema_size(const schema_t *schema)
{
    return (schema_size_t){schema->dimensions.count, schema->fields.count};
}

void schema_cut(schema_t *schema, schema_size_t size)
{
    for (size_t i = size.fields; i < schema->fields.count; i++)
        if (schema->fields.items[i]->name)
            tdelete(schema->fields.items[i], &schema->fields_by_name, compare_names);
    for (size_t i = size.dimensions; i < schema->dimensions.count; i++) {
        dimension_t *dimension = schema->dimensions.items[i];
        if (dimension->name)
            tdelete(dimension, &schema->dimensions_by_name, compare_names);
        if (dimension == schema->axis)
            schema->axis = NULL;
    }
    LIST_CUT(schema->fields, size.fields);
    LIST_CUT(schema->dimensions, size.dimensions);
}

void schema_free(schema_t *schema)
{
    schema_cut(schema, (schema_size_t){0});
    LIST_FREE(schema->fields);
    LIST_FREE(schema->dimensions);
}
