#include "attributes.h"

static form_t form_of(const weir_attribute_t *attribute)
{
    form_t form = {attribute->name, type_to_netcdf(attribute->type), attribute->count,
                   attribute->count * host->type_size(attribute->type), attribute->data};
    if (type_is_complex(attribute->type))
        form.count *= 2;
    if (attribute->type == WEIR_STRING && !attribute->is_list) {
        form.type = NC_CHAR;
        form.data = *(const char *const *)attribute->data;
        form.count = form.bytes = strlen(form.data);
    }
    return form;
}

static form_t fill_form(const char *name, weir_type_t type, const element_t *fill)
{
    return (form_t){name, type_to_netcdf(type), 1, host->type_size(type_of_part(type)), fill};
}

static bool same_strings(char **stored, const form_t *form)
{
    bool same = true;
    for (size_t i = 0; i < form->count; i++)
        same &= strcmp(stored[i] ? stored[i] : "", ((const char *const *)form->data)[i]) == 0;
    nc_free_string(form->count, stored);
    return same;
}

static bool is_stored(int group, int id, const form_t *form)
{
    nc_type type;
    size_t count;
    if (nc_inq_att(group, id, form->name, &type, &count) != NC_NOERR || type != form->type ||
        count != form->count)
        return false;
    void *stored = calloc(count + 1, sizeof(element_t));
    bool same = stored && nc_get_att(group, id, form->name, stored) == NC_NOERR;
    if (same && count)
        same = type == NC_STRING ? same_strings((char **)stored, form)
                                 : memcmp(stored, form->data, form->bytes) == 0;
    free(stored);
    return same;
}

static weir_status_t put(int group, int id, const form_t *form, const char *owner)
{
    weir_status_t status =
        check(nc_put_att(group, id, form->name, form->type, form->count, form->data),
              "cannot set attribute", form->name);
    return status == WEIR_OK ? WEIR_OK : fail(status, "%s: %s", owner, host->last_error());
}

static weir_status_t update(const dataset_t *dataset, int group, int id, const form_t *form,
                            const char *owner)
{
    if (dataset->stage != REAL || nc_inq_attid(group, id, form->name, &(int){0}) != NC_NOERR)
        return put(group, id, form, owner);
    if (!revisions_have(dataset->revisions, group, id, form->name)) {
        if (is_stored(group, id, form))
            return WEIR_OK;
        if (!dataset->revisions->count)
            host->warn("%s: attribute '%s' of %s changes; NetCDF keeps only the last value of this "
                       "and any other",
                       dataset->path, form->name, owner);
    }
    return revisions_keep(dataset->revisions, group, id, form);
}

weir_status_t attributes_put_global(const dataset_t *dataset, const weir_step_t *step)
{
    for (size_t i = 0; i < step->attribute_count; i++) {
        form_t form = form_of(step->attributes[i]);
        int group;
        TRY(define_groups(dataset, &form.name, &group));
        if (group == dataset->id && strcmp(form.name, UNCLOSED_MARK) == 0)
            return fail(WEIR_UNSUPPORTED, "the attribute name '" UNCLOSED_MARK "' is Weir's own");
        TRY(update(dataset, group, NC_GLOBAL, &form, "the file"));
    }
    return WEIR_OK;
}

static weir_status_t put_fill(const dataset_t *dataset, field_t *field,
                              const weir_attribute_t *attribute)
{
    element_t fill = {0};
    bool is_string = field->type == WEIR_STRING && attribute->type == WEIR_STRING;
    if (attribute->count != 1 ||
        !(is_string || element_from_attribute(attribute, field->type, &fill)))
        return fail(WEIR_UNSUPPORTED, "the " FILL_VALUE " of '%s' must be one %s value",
                    field->name, host->type_name(type_of_part(field->type)));
    form_t form = fill_form(FILL_VALUE, field->type, &fill);
    if (is_string)
        form.data = attribute->data;
    if (field->notes)
        return is_stored(field->group[REAL], field->id[REAL], &form)
                   ? WEIR_OK
                   : fail(WEIR_UNSUPPORTED,
                          "the " FILL_VALUE " of '%s' cannot change once NetCDF holds the "
                          "variable; set it in the variable's first step",
                          field->name);
    field->declared = DECLARED_FILL;
    field->fill = fill;
    return put(field->group[dataset->stage], field->id[dataset->stage], &form, field->name);
}

static void note_missing(field_t *field, const weir_attribute_t *attribute)
{
    element_t missing;
    if (field->declared == DECLARED_FILL)
        return;
    field->declared = DECLARED_MISSING;
    if (element_from_attribute(attribute, field->type, &missing))
        field->fill = missing;
}

static weir_status_t put_one(const dataset_t *dataset, field_t *field,
                             const weir_attribute_t *attribute)
{
    if (strcmp(attribute->name, FILL_VALUE) == 0)
        return put_fill(dataset, field, attribute);
    if (dataset->stage == REAL && strcmp(attribute->name, MISSING_VALUE) == 0)
        note_missing(field, attribute);
    form_t form = form_of(attribute);
    return update(dataset, field->group[dataset->stage], field->id[dataset->stage], &form,
                  field->name);
}

weir_status_t attributes_put(const dataset_t *dataset, field_t *field,
                             const weir_variable_t *variable, bool is_late)
{
    for (size_t i = 0; variable && i < variable->attribute_count; i++)
        TRY(put_one(dataset, field, variable->attributes[i]));
    if (dataset->stage != REAL || field->notes || !is_late || !field->stepped ||
        field->declared == DECLARED_FILL || type_is_text(field->type))
        return WEIR_OK;
    field->declared = DECLARED_FILL;
    form_t form = fill_form(FILL_VALUE, field->type, &field->fill);
    return put(field->group[REAL], field->id[REAL], &form, field->name);
}

bool attributes_lack_fill(const field_t *field)
{
    return field->declared == DECLARED_NOTHING && !type_is_text(field->type);
}

/* It may be too late for _FillValue, and readers honour missing_value as well. */
weir_status_t attributes_declare_fill(field_t *field)
{
    field->declared = DECLARED_MISSING;
    form_t form = fill_form(MISSING_VALUE, field->type, &field->fill);
    return put(field->group[REAL], field->id[REAL], &form, field->name);
}
