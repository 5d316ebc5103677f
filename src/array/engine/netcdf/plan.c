#include "plan.h"

/* Gives the axis its length in steps that hold nothing else. */
#define STEP_INDEX "step_index"

static void add_item(plan_t *plan, item_t item)
{
    field_t *field = item.field;
    field->planned = plan->number;
    item.is_written &= field->bytes > 0;
    plan->items[plan->count++] = item;
    if (!item.is_written)
        return;
    plan->lengthens_axis |= field->stepped;
    bool is_string = field->type == WEIR_STRING && item.variable;
    plan->stored_bytes += is_string ? item.variable->bytes : field->stored_bytes;
}

static weir_status_t add_variable(plan_t *plan, const weir_variable_t *variable, const char *axis)
{
    field_t *field;
    TRY(schema_field(plan->schema, variable, axis, &field));
    add_item(plan, (item_t){field, variable, NULL, !(variable->constant && field->notes)});
    return WEIR_OK;
}

static weir_status_t add_own(plan_t *plan, const char *name, weir_type_t type, const void *value,
                             const char *axis)
{
    field_t *field;
    weir_variable_t variable = {.name = name, .type = type, .kind = WEIR_SCALAR};
    TRY(schema_field(plan->schema, &variable, axis, &field));
    add_item(plan, (item_t){field, NULL, value, true});
    return WEIR_OK;
}

static bool holds_time(const plan_t *plan, const weir_variable_t *variable)
{
    const void *data;
    if (!variable || !is_number_each_step(variable) ||
        funnel_scalar(plan->funnel, variable, &data) != WEIR_OK)
        return false;
    double value = (double)element_value(variable->type, data);
    return value == (variable->type == WEIR_F32 ? (float)plan->step->time : plan->step->time);
}

static weir_status_t add_time(plan_t *plan, const char *axis)
{
    const weir_variable_t *coordinate = find_variable(plan->step, axis);
    const weir_variable_t *other = find_variable(plan->step, STEP_TIME);
    if (holds_time(plan, other ? other : coordinate))
        return WEIR_OK;
    if (other)
        return fail(WEIR_UNSUPPORTED,
                    "variable '" STEP_TIME "' is not the step's time, for which NetCDF files keep "
                    "that name; rename it");
    const field_t *field = schema_find(plan->schema, axis);
    bool is_free =
        !coordinate && (!field || (field->type == WEIR_F64 && field->stepped && field->ndim == 1));
    return add_own(plan, is_free ? axis : STEP_TIME, WEIR_F64, &plan->step->time, axis);
}

/* The axis is as long as the longest variable, so every step must write to one. */
static weir_status_t lengthen_axis(plan_t *plan, const char *axis)
{
    if (plan->lengthens_axis)
        return WEIR_OK;
    /* A file of one step, all constant, needs no axis. */
    if (!plan->record && !plan->schema->axis && (plan->count || plan->step->attribute_count))
        return WEIR_OK;
    for (size_t i = 0; i < plan->schema->fields.count; i++) {
        field_t *field = plan->schema->fields.items[i];
        if (field->stepped && field->bytes && strcmp(field->name, STEP_INDEX) != 0) {
            add_item(plan, (item_t){field, NULL, NULL, true});
            return WEIR_OK;
        }
    }
    return add_own(plan, STEP_INDEX, WEIR_U64, &plan->record, axis);
}

/* The file's own filling serves for an absent variable, unless it declares another value. */
static void add_absent(plan_t *plan)
{
    for (size_t i = 0; i < plan->schema->fields.count; i++) {
        field_t *field = plan->schema->fields.items[i];
        if (!field->stepped || field->planned == plan->number || field->declared == DECLARED_FILL)
            continue;
        bool differs = !same_element(field->type, field->fill, default_fill(field->type));
        add_item(plan, (item_t){field, NULL, NULL, differs});
    }
}

weir_status_t plan_make(plan_t *plan)
{
    const weir_step_t *step = plan->step;
    plan->before = schema_size(plan->schema);
    plan->items = calloc(plan->before.fields + step->variable_count + 2, sizeof *plan->items);
    if (!plan->items)
        return fail_memory();
    const char *axis = plan->schema->axis ? plan->schema->axis->name : step_axis_name(step);
    if (step->has_time)
        TRY(add_time(plan, axis));
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(add_variable(plan, step->variables[i], axis));
    TRY(lengthen_axis(plan, axis));
    add_absent(plan);
    return WEIR_OK;
}
