/* layout=groups: a step is a group that stands alone. A constant is linked into each later one. */
#include "paths.h"
#include "store.h"

/* A constant is written anew if the commit that first brought it failed at another destination. */
static field_t *stored_constant(const store_t *store, const weir_variable_t *variable)
{
    field_t *field = find_named(&store->lasting.by_name, variable->name);
    return field && variable->constant && field->origin == variable->blocks[0]->origin ? field
                                                                                       : NULL;
}

static weir_status_t admit(const store_t *store, const weir_step_t *step, uint64_t *bytes)
{
    for (size_t i = 0; i < step->variable_count; i++)
        if (!stored_constant(store, step->variables[i]))
            *bytes += stored_bytes_of(step->variables[i], true);
    return WEIR_OK;
}

static weir_status_t link_constant(hid_t group, const field_t *field)
{
    TRY(path_prepare(group, field->path));
    return check_write(H5Lcreate_hard(field->id, ".", group, field->path, H5P_DEFAULT, H5P_DEFAULT),
                       field->name);
}

static weir_status_t new_field(store_t *store, const weir_variable_t *variable, field_t **field)
{
    fields_t *fields = variable->constant ? &store->lasting : &store->passing;
    *field = find_named(&fields->by_name, variable->name);
    if (!*field)
        return fields_add(fields, variable->name, field);
    release(&(*field)->id);
    free((*field)->path);
    **field = (field_t){.name = (*field)->name};
    return WEIR_OK;
}

static weir_status_t write_variable(store_t *store, const delivery_t *delivery, hid_t group,
                                    const weir_variable_t *variable)
{
    field_t *field = stored_constant(store, variable);
    if (!field) {
        TRY(new_field(store, variable, &field));
        field->group = step_path(store->steps);
        field->fill = fill_of(variable);
        field->origin = variable->blocks[0]->origin;
        TRY(field_create(field, group, variable, store->deflate));
        TRY(field_write(field, delivery->funnel, variable, store->deflate));
        if (variable->constant)
            TRY(attribute_put_number(field->id, OWN_CONSTANT, WEIR_U8, &(uint8_t){1}));
    }
    return notes_put(store, field, variable, delivery->notes);
}

static weir_status_t write_step(store_t *store, const delivery_t *delivery)
{
    const weir_step_t *step = delivery->step;
    fields_free(&store->passing);
    HANDLE group = group_create(store->file, step_path(store->steps).s);
    TRY(check_write(group, store->draft.label));
    /* The links come first, so that no new variable takes their paths. */
    for (size_t i = 0; i < step->variable_count; i++) {
        const field_t *field = stored_constant(store, step->variables[i]);
        if (field)
            TRY(link_constant(group, field));
    }
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(write_variable(store, delivery, group, step->variables[i]));
    if (step->has_time)
        TRY(attribute_put_number(group, OWN_TIME, WEIR_F64, &step->time));
    return notes_put_global(store, group, step);
}

const layout_t grouped_layout = {"groups", admit, write_step, NULL};
