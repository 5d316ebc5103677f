/* NetCDF cannot take back a definition or a record, so all that can refuse a step comes before the
 * file is touched: the plan, a rehearsal of the definitions in memory, and setting room aside. */
#include "attributes.h"
#include "output.h"
#include "plan.h"

/* Bounds on what HDF5 adds to the file for a variable, when it is defined and in a step. */
enum { DEFINITION_BYTES = 8 << 10, ITEM_BYTES = 16 << 10 };

struct store {
    output_t output;
    dataset_t dataset;
    schema_t schema;
    revisions_t revisions;
    uint64_t steps, plans;
    uint64_t global_notes; /* the edition that the global attributes are from */
    bool warned_of_axis;
    bool broken;
};

weir_status_t store_open(store_t **opened, const char *path, const void *given)
{
    const settings_t *settings = given;
    store_t *store = calloc(1, sizeof *store);
    if (!store)
        return fail_memory();
    weir_status_t status = output_open(&store->output, path, settings->sync);
    store->dataset =
        (dataset_t){store->output.id, REAL, settings->deflate, path, &store->revisions};
    if (status == WEIR_OK)
        *opened = store;
    else
        store_close(store, false);
    return status;
}

static bool needs_attributes(const plan_t *plan, const item_t *item)
{
    return !item->field->notes || (item->variable && item->field->notes != plan->notes);
}

static bool needs_definitions(const store_t *store, const plan_t *plan)
{
    bool needs = store->global_notes != plan->notes;
    for (size_t i = 0; i < plan->count; i++)
        needs |= needs_attributes(plan, &plan->items[i]);
    return needs;
}

static weir_status_t define(store_t *store, const dataset_t *dataset, const plan_t *plan)
{
    TRY(define_schema(dataset, &store->schema, plan->before, schema_size(&store->schema)));
    TRY(attributes_put_global(dataset, plan->step));
    for (const item_t *item = plan->items; item < plan->items + plan->count; item++)
        if (needs_attributes(plan, item))
            TRY(attributes_put(dataset, item->field, item->variable, plan->record > 0));
    return check(nc_sync(dataset->id), "cannot define the step in", dataset->path);
}

static weir_status_t rehearse_in(store_t *store, const dataset_t *dataset, const plan_t *plan)
{
    TRY(define_schema(dataset, &store->schema, (schema_size_t){0}, plan->before));
    /* Some names clash only with what has been written out already. */
    TRY(check(nc_sync(dataset->id), "cannot define the step in", dataset->path));
    return define(store, dataset, plan);
}

static weir_status_t rehearse(store_t *store, const plan_t *plan)
{
    dataset_t dataset = store->dataset;
    dataset.stage = REHEARSAL;
    /* HDF5 looks for a file of this name even so, and there can be none. */
    TRY(check(nc_create("/dev/null/rehearsal", NC_NETCDF4 | NC_DISKLESS, &dataset.id),
              "cannot define the step in", dataset.path));
    weir_status_t status = rehearse_in(store, &dataset, plan);
    nc_close(dataset.id);
    return status == WEIR_IO ? WEIR_UNSUPPORTED : status;
}

static weir_status_t prepare(store_t *store, plan_t *plan, uint64_t notes_bytes)
{
    TRY(plan_make(plan));
    uint64_t bytes = plan->stored_bytes + plan->count * ITEM_BYTES;
    if (needs_definitions(store, plan)) {
        TRY(rehearse(store, plan));
        bytes += 2 * notes_bytes + plan->count * DEFINITION_BYTES;
    }
    return draft_reserve(&store->output.draft, bytes);
}

static void warn_of_new_names(store_t *store, const plan_t *plan)
{
    const char *axis = plan->step->dimension;
    const dimension_t *stored = store->schema.axis;
    if (axis && stored && strcmp(axis, stored->name) != 0 && !store->warned_of_axis) {
        host->warn("%s: the step axis stays '%s'; to have '%s', name it in the first step",
                   store->dataset.path, stored->name, axis);
        store->warned_of_axis = true;
    }
    for (const item_t *item = plan->items; item < plan->items + plan->count; item++) {
        if (item->variable && !item->field->warned_of_names &&
            schema_renames(item->field, item->variable)) {
            host->warn("%s: the dimensions of '%s' keep the names of its first step",
                       store->dataset.path, item->field->name);
            item->field->warned_of_names = true;
        }
    }
}

static weir_status_t define_really(store_t *store, const plan_t *plan)
{
    TRY(define(store, &store->dataset, plan));
    warn_of_new_names(store, plan);
    store->global_notes = plan->notes;
    for (const item_t *item = plan->items; item < plan->items + plan->count; item++)
        if (needs_attributes(plan, item))
            item->field->notes = plan->notes;
    return WEIR_OK;
}

typedef struct target {
    const field_t *field;
    uint64_t record;
} target_t;

static weir_status_t write_tile(void *context, const uint64_t *start, const uint64_t *count,
                                const void *data)
{
    const target_t *target = context;
    const field_t *field = target->field;
    size_t starts[FIELD_MAX_DIMS] = {field->stepped ? target->record : 0},
           counts[FIELD_MAX_DIMS] = {1};
    int end = field->ndim - type_is_complex(field->type);
    for (int d = field->stepped; d < end; d++) {
        starts[d] = start[d - field->stepped];
        counts[d] = count[d - field->stepped];
    }
    if (end < field->ndim)
        counts[end] = 2;
    return check(nc_put_vara(field->group[REAL], field->id[REAL], starts, counts,
                             field->type == WEIR_STRING ? (const void *)&data : data),
                 "cannot write", field->name);
}

static weir_status_t write_item(const plan_t *plan, const item_t *item)
{
    field_t *field = item->field;
    target_t target = {field, plan->record};
    uint64_t shape[FIELD_MAX_DIMS] = {0};
    if (item->own)
        return write_tile(&target, shape, shape, item->own);
    weir_variable_t absent = {.type = field->type, .shape = shape};
    absent.ndim = field->ndim - field->stepped - type_is_complex(field->type);
    for (int d = 0; d < absent.ndim; d++)
        shape[d] = field->dimensions[field->stepped + d]->length;
    pour_t pour = {.variable = item->variable ? item->variable : &absent,
                   .fill = field->fill,
                   .sink = write_tile,
                   .context = &target,
                   .has_gap = !item->variable && field->bytes};
    if (item->is_written)
        TRY(funnel_pour(plan->funnel, &pour));
    return pour.has_gap && attributes_lack_fill(field) ? attributes_declare_fill(field) : WEIR_OK;
}

static weir_status_t carry_out(store_t *store, const plan_t *plan)
{
    if (needs_definitions(store, plan))
        TRY(define_really(store, plan));
    for (size_t i = 0; i < plan->count; i++)
        TRY(write_item(plan, &plan->items[i]));
    TRY(output_commit(&store->output, store->steps + 1));
    store->steps++;
    return WEIR_OK;
}

weir_status_t store_step(store_t *store, const delivery_t *delivery)
{
    if (store->broken)
        return draft_fail_broken(&store->output.draft, store->steps);
    plan_t plan = {.schema = &store->schema,
                   .step = delivery->step,
                   .funnel = delivery->funnel,
                   .record = store->steps,
                   .number = ++store->plans,
                   .notes = delivery->notes};
    weir_status_t status = prepare(store, &plan, delivery->notes_bytes);
    if (status == WEIR_OK) {
        status = carry_out(store, &plan);
        store->broken = status != WEIR_OK;
    } else {
        schema_cut(&store->schema, plan.before);
    }
    free(plan.items);
    return status;
}

weir_status_t store_close(store_t *store, bool finished)
{
    int code = store->broken ? NC_NOERR : revisions_write(&store->revisions);
    weir_status_t status =
        output_close(&store->output, finished && !store->broken && code == NC_NOERR);
    if (finished && store->broken)
        status = draft_fail_broken(&store->output.draft, store->steps);
    else if (finished && code != NC_NOERR)
        status =
            check(code, "cannot store the attributes that changed in", store->output.draft.label);
    revisions_free(&store->revisions);
    schema_free(&store->schema);
    free(store);
    return status;
}
