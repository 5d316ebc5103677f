/* NetCDF cannot take back a definition or a record, so all that can refuse a step comes before the
 * file is touched: the plan, a rehearsal of the definitions in memory, and setting room aside. */
#include "store.h"

#include <inttypes.h>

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
    weir_catalog_t *catalog;
    uint64_t steps, plans;
    parcel_t notes;         /* the last that were seen */
    uint64_t notes_edition; /* rises whenever they differ */
    uint64_t global_notes;  /* the edition that the global attributes are from */
    parcel_t room;
    bool warned_of_axis;
    bool broken;
};

weir_status_t store_open(store_t **opened, const char *path, const settings_t *settings)
{
    store_t *store = calloc(1, sizeof *store);
    if (!store)
        return fail_memory();
    weir_status_t status = output_open(&store->output, path, settings->sync);
    store->dataset =
        (dataset_t){store->output.id, REAL, settings->deflate, path, &store->revisions};
    if (status == WEIR_OK)
        status = host->catalog_open(&store->catalog);
    if (status == WEIR_OK)
        *opened = store;
    else
        store_close(store, false);
    return status;
}

static weir_status_t watch_notes(store_t *store, weir_bytes_t notes)
{
    if (store->notes_edition && notes.size == store->notes.size &&
        memcmp(notes.size ? notes.data : "", store->notes.data, notes.size) == 0)
        return WEIR_OK;
    TRY(parcel_reserve(&store->notes, notes.size + 1));
    memcpy(store->notes.data, notes.size ? notes.data : "", notes.size);
    store->notes.size = notes.size;
    store->notes_edition++;
    return WEIR_OK;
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

static weir_status_t prepare(store_t *store, plan_t *plan)
{
    TRY(plan_make(plan));
    uint64_t bytes = plan->stored_bytes + plan->count * ITEM_BYTES;
    if (needs_definitions(store, plan)) {
        TRY(rehearse(store, plan));
        bytes += 2 * store->notes.size + plan->count * DEFINITION_BYTES;
    }
    TRY(output_reserve(&store->output, bytes));
    return parcel_reserve(&store->room, plan->room);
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

static bool has_gap(store_t *store, const item_t *item)
{
    if (item->whole || !item->field->bytes)
        return false;
    size_t volume = item->field->bytes / host->type_size(item->field->type);
    return !item->variable ||
           (item->is_written && blocks_leave_gap(item->variable, volume, store->room.data));
}

static const void *assemble(store_t *store, const plan_t *plan, const item_t *item)
{
    const field_t *field = item->field;
    unsigned char *room = store->room.data;
    size_t filled = host->type_size(type_of_part(field->type));
    memcpy(room, &field->fill, filled);
    for (; filled < field->bytes; filled *= 2)
        memcpy(room + filled, room, MIN(filled, field->bytes - filled));
    if (item->variable)
        blocks_assemble(plan->blocks, item->variable, room);
    return room;
}

static weir_status_t write_item(store_t *store, const plan_t *plan, const item_t *item)
{
    field_t *field = item->field;
    if (attributes_lack_fill(field) && has_gap(store, item))
        TRY(attributes_declare_fill(field));
    if (!item->is_written)
        return WEIR_OK;
    size_t start[FIELD_MAX_DIMS] = {field->stepped ? plan->record : 0}, count[FIELD_MAX_DIMS] = {1};
    for (int d = field->stepped; d < field->ndim; d++)
        count[d] = field->dimensions[d]->length;
    const void *data = item->whole ? item->whole : assemble(store, plan, item);
    return check(nc_put_vara(field->group[REAL], field->id[REAL], start, count,
                             field->type == WEIR_STRING ? (const void *)&data : data),
                 "cannot write", field->name);
}

static weir_status_t carry_out(store_t *store, const plan_t *plan)
{
    if (needs_definitions(store, plan))
        TRY(define_really(store, plan));
    for (size_t i = 0; i < plan->count; i++)
        TRY(write_item(store, plan, &plan->items[i]));
    TRY(output_commit(&store->output, store->steps + 1));
    store->steps++;
    return WEIR_OK;
}

static weir_status_t store_blocks(store_t *store, const weir_step_t *step, const blocks_t *blocks)
{
    plan_t plan = {.schema = &store->schema,
                   .step = step,
                   .blocks = blocks,
                   .record = store->steps,
                   .number = ++store->plans,
                   .notes = store->notes_edition};
    weir_status_t status = prepare(store, &plan);
    if (status == WEIR_OK) {
        status = carry_out(store, &plan);
        store->broken = status != WEIR_OK;
    } else {
        schema_cut(&store->schema, plan.before);
    }
    free(plan.items);
    return status;
}

static weir_status_t fail_broken(const store_t *store)
{
    return fail(WEIR_IO, "'%s' could not be written, and takes nothing after its %" PRIu64 " steps",
                store->dataset.path, store->steps);
}

weir_status_t store_step(store_t *store, const weir_record_t *record, const weir_bytes_t *parcels,
                         int ranks)
{
    if (store->broken)
        return fail_broken(store);
    const weir_step_t *step;
    TRY(host->catalog_decode(store->catalog, record, &step));
    TRY(watch_notes(store, record->sections[WEIR_SECTION_NOTES]));
    blocks_t blocks;
    weir_status_t status = blocks_open(&blocks, parcels, ranks);
    if (status == WEIR_OK)
        status = store_blocks(store, step, &blocks);
    blocks_close(&blocks);
    return status;
}

weir_status_t store_close(store_t *store, bool finished)
{
    store->broken = store->broken || revisions_write(&store->revisions) != NC_NOERR;
    weir_status_t status = output_close(&store->output, finished && !store->broken);
    if (finished && store->broken)
        status = fail_broken(store);
    if (store->catalog)
        host->catalog_close(store->catalog);
    revisions_free(&store->revisions);
    schema_free(&store->schema);
    free(store->notes.data);
    free(store->room.data);
    free(store);
    return status;
}
