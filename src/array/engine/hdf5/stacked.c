/* layout=stacked: a variable is one dataset, with the steps as its first dimension. */
#include <math.h>

#include "paths.h"
#include "store.h"

#define USE_GROUPS "which layout=stacked cannot hold; add ?layout=groups"

static const char *difference(const field_t *field, const weir_variable_t *variable)
{
    if (field->type != variable->type)
        return "changes its type";
    if (field->stepped == variable->constant)
        return "becomes constant";
    if (field->ndim != variable->ndim ||
        (field->ndim &&
         memcmp(field->shape, variable->shape, (size_t)field->ndim * sizeof *field->shape) != 0))
        return "changes its shape";
    if (field->has_gap && !same_element(field->type, field->fill, fill_of(variable)))
        return "changes a fill value that is in use";
    return NULL;
}

static bool is_unwritten(const field_t *field, const weir_variable_t *variable)
{
    return field->stepped || field->origin != variable->blocks[0]->origin;
}

static weir_status_t admit(const store_t *store, const weir_step_t *step, uint64_t *bytes)
{
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        const field_t *field = store_field(store, variable->name);
        const char *change = is_local(variable) ? "is a local array"
                             : field            ? difference(field, variable)
                                                : NULL;
        if (change)
            return fail(WEIR_UNSUPPORTED, "variable '%s' %s, " USE_GROUPS, variable->name, change);
        if (!field || is_unwritten(field, variable))
            *bytes +=
                stored_bytes_of(variable, !field || same_element(field->type, fill_of(variable),
                                                                 field->first_fill));
    }
    for (size_t i = 0; i < store->lasting.list.count; i++) {
        const field_t *field = store->lasting.list.items[i];
        if (field->stepped && !same_element(field->type, field->fill, field->first_fill))
            *bytes += tiling_for(field->type, field->ndim, field->shape).all_bytes;
    }
    return WEIR_OK;
}

static weir_status_t write_variable(store_t *store, const delivery_t *delivery,
                                    const weir_variable_t *variable)
{
    field_t *field = store_field(store, variable->name);
    bool is_new = !field;
    if (is_new)
        TRY(fields_add(&store->lasting, variable->name, &field));
    field->fill = fill_of(variable);
    field->stepped = !variable->constant;
    if (is_new)
        TRY(field_create(field, store->file, variable, store->deflate));
    if (field->stepped)
        TRY(field_extend(field, store->steps));
    if (is_new || is_unwritten(field, variable))
        TRY(field_write(field, delivery->funnel, variable, store->deflate));
    field->origin = variable->blocks[0]->origin;
    return notes_put(store, field, variable, delivery->notes);
}

static weir_status_t write_absent(store_t *store, funnel_t *funnel, field_t *field)
{
    weir_variable_t absent = field_absent(field);
    TRY(field_extend(field, store->steps));
    TRY(field_write(field, funnel, &absent, store->deflate));
    return notes_put(store, field, &absent, field->notes);
}

static weir_status_t create_time(store_t *store)
{
    field_t *time = &store->time;
    bool is_axis = strcmp(store->axis, "step") != 0 && path_is_possible(store->file, store->axis) &&
                   path_is_free(store->file, store->axis);
    *time = (field_t){.name = is_axis ? store->axis : STEP_TIME, .stepped = true, .fill.f64 = NAN};
    TRY(field_create(time, store->file, &(weir_variable_t){.name = time->name, .type = WEIR_F64},
                     false));
    return attribute_put_text(store->file, OWN_TIME, time->path);
}

static weir_status_t write_time(store_t *store, const weir_step_t *step)
{
    if (step->has_time && !store->time.id)
        TRY(create_time(store));
    if (store->time.id)
        TRY(field_extend(&store->time, store->steps));
    return step->has_time ? field_write_scalar(&store->time, &step->time) : WEIR_OK;
}

static weir_status_t write_step(store_t *store, const delivery_t *delivery)
{
    const weir_step_t *step = delivery->step;
    if (!store->axis)
        TRY(print_text(&store->axis, "%s", step_axis_name(step)));
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(write_variable(store, delivery, step->variables[i]));
    for (size_t i = 0; i < store->lasting.list.count; i++) {
        field_t *field = store->lasting.list.items[i];
        if (field->stepped && field->steps <= store->steps)
            TRY(write_absent(store, delivery->funnel, field));
    }
    TRY(write_time(store, step));
    if (store->global_notes == delivery->notes)
        return WEIR_OK;
    store->global_notes = delivery->notes;
    HANDLE root = H5Gopen2(store->file, "/", H5P_DEFAULT);
    return notes_put_global(store, root, step);
}

const layout_t stacked_layout = {"stacked", admit, write_step, scales_attach};
