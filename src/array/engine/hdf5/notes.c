/* Writes the users' attributes and dimension names. */
#include <stdio.h>

#include "paths.h"
#include "store.h"

/* HDF5 numbers the attributes of an object as they are made, and gives out at 65,535. */
enum { MOST_REMADE = 32768 };

static weir_status_t update(store_t *store, hid_t owner, const weir_attribute_t *attribute,
                            uint64_t *remade)
{
    difference_t difference = attribute_compare(owner, attribute);
    if (difference == SAME)
        return WEIR_OK;
    if (difference != ABSENT && !store->warned_of_change) {
        host->warn("%s: attribute '%s' changes, and the file keeps only the last value of this and "
                   "any other%s",
                   store->draft.label, attribute->name,
                   store->layout == &stacked_layout ? "; layout=groups keeps those of each step"
                                                    : " of a constant");
        store->warned_of_change = true;
    }
    if (difference != OTHER_FORM || ++*remade < MOST_REMADE)
        return attribute_put(owner, attribute);
    if (*remade == MOST_REMADE)
        host->warn("%s: attribute '%s' has changed its type or length as often as HDF5 allows, and "
                   "stays as it is",
                   store->draft.label, attribute->name);
    return WEIR_OK;
}

static weir_status_t put_users(store_t *store, hid_t owner, weir_attribute_t attribute,
                               uint64_t *remade)
{
    char escaped[sizeof OWN_ESCAPE + WEIR_MAX_NAME];
    if (attribute_is_reserved(attribute.name)) {
        snprintf(escaped, sizeof escaped, OWN_ESCAPE "%s", attribute.name);
        attribute.name = escaped;
    }
    return update(store, owner, &attribute, remade);
}

static weir_status_t put_global(store_t *store, hid_t group, weir_attribute_t attribute)
{
    const char *slash = strrchr(attribute.name, '/');
    if (!slash || !path_is_possible(group, attribute.name))
        return put_users(store, group, attribute, &store->global_remade);
    char path[WEIR_MAX_NAME + 1];
    snprintf(path, sizeof path, "%.*s", (int)(slash - attribute.name), attribute.name);
    TRY(path_prepare(group, attribute.name));
    HANDLE owner = H5Gopen2(group, path, H5P_DEFAULT);
    TRY(check_write(owner, path));
    attribute.name = slash + 1;
    return put_users(store, owner, attribute, &store->global_remade);
}

weir_status_t notes_put_global(store_t *store, hid_t group, const weir_step_t *step)
{
    if (step->dimension)
        TRY(attribute_put_text(group, OWN_AXIS, step->dimension));
    for (size_t i = 0; i < step->attribute_count; i++)
        TRY(put_global(store, group, *step->attributes[i]));
    return WEIR_OK;
}

static weir_status_t put_labels(store_t *store, field_t *field, const weir_variable_t *variable)
{
    const char *labels[WEIR_MAX_DIMS + 1] = {store->axis};
    for (int d = 0; d < variable->ndim; d++)
        labels[field->stepped + d] = variable->dimensions[d];
    size_t count = field->stepped + (size_t)variable->ndim;
    return update(store, field->id,
                  &(weir_attribute_t){LABELS, WEIR_STRING, true, count, (const void *)labels},
                  &field->remade);
}

static weir_status_t declare_gap(const field_t *field)
{
    if (!field->has_gap || type_is_text(field->type) || H5Aexists(field->id, FILL_VALUE) > 0 ||
        H5Aexists(field->id, MISSING_VALUE) > 0)
        return WEIR_OK;
    element_t fill[2];
    field_whole_fill(field, fill);
    return attribute_put_number(field->id, FILL_VALUE, field->type, fill);
}

weir_status_t notes_put(store_t *store, field_t *field, const weir_variable_t *variable,
                        uint64_t edition)
{
    if (field->notes != edition) {
        for (size_t i = 0; i < variable->attribute_count; i++)
            TRY(put_users(store, field->id, *variable->attributes[i], &field->remade));
        if (variable->dimensions && variable->ndim)
            TRY(put_labels(store, field, variable));
        field->notes = edition;
    }
    return declare_gap(field);
}
