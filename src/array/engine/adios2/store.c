/* Writing steps, on rank 0. ADIOS2 cannot take back a step, so each is checked before it begins. */
#include <inttypes.h>
#include <search.h>
#include <unistd.h>

#include "folder.h"
#include "index.h"
#include "labels.h"
#include "pieces.h"

/* BP4 reads the length of a string as a 16-bit number. */
enum { BP4_LONGEST_TEXT = UINT16_MAX };

typedef struct field {
    char *name;
    adios2_variable *stored;
    weir_type_t type;
    weir_kind_t kind;
    int ndim;
    uint64_t notes; /* the edition that its attributes were stored from */
} field_t;

struct store {
    int version;
    folder_t folder;
    session_t session;
    labels_t labels;
    putter_t putter;
    LIST_OF(field_t) fields;
    void *by_name;
    uint64_t steps, notes;
    bool is_broken;
};

static weir_status_t open_store(store_t *store, const char *path, const settings_t *settings)
{
    TRY(folder_open(&store->folder, path, settings->sync));
    store->version = settings->format == FORMAT_BP4 ? 4 : 5;
    long_name_t parameters =
        long_name("Profile=Off,AsyncOpen=false,",
                  "StatsLevel=", settings->statistics == STATISTICS_OFF ? "0" : "1");
    TRY(check_write(!session_open(&store->session, store->folder.fd, store->version,
                                  adios2_mode_write, parameters.s),
                    path));
    store->labels =
        (labels_t){.path = path, .io = store->session.io, .can_change = store->version > 4};
    store->putter = (putter_t){.engine = store->session.engine, .version = store->version};
    return WEIR_OK;
}

weir_status_t store_open(store_t **opened, const char *path, const void *settings)
{
    if (((const settings_t *)settings)->format == FORMAT_BP3)
        return fail(WEIR_INVALID, "format=bp3 is written by the bp engine; leave out adios2:");
    store_t *store = calloc(1, sizeof *store);
    if (!store)
        return fail_memory();
    weir_status_t status = open_store(store, path, settings);
    if (status == WEIR_OK)
        *opened = store;
    else
        store_close(store, false);
    return status;
}

static weir_status_t check_text(const store_t *store, const char *name, uint64_t length)
{
    if (store->version > 4 || length <= BP4_LONGEST_TEXT)
        return WEIR_OK;
    return fail(WEIR_UNSUPPORTED, "'%.300s': a string in BP4 has at most %d bytes; use format=bp5",
                name, BP4_LONGEST_TEXT);
}

static weir_status_t check_name(const char *name)
{
    if (!is_hint(long_name(name, "/", "").s))
        return WEIR_OK;
    return fail(WEIR_UNSUPPORTED, "'%.300s': names under " HINTS " are Weir's own", name);
}

static weir_status_t check_attributes(const store_t *store,
                                      const weir_attribute_t *const *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const weir_attribute_t *value = attributes[i];
        TRY(check_name(value->name));
        for (size_t j = 0; value->type == WEIR_STRING && j < value->count; j++)
            TRY(check_text(store, value->name, strlen(((const char *const *)value->data)[j])));
    }
    return WEIR_OK;
}

static weir_status_t check_variable(const store_t *store, const weir_variable_t *variable)
{
    const field_t *field = find_named(&store->by_name, variable->name);
    if (field && (field->type != variable->type || field->kind != variable->kind ||
                  field->ndim != variable->ndim))
        return fail(WEIR_UNSUPPORTED,
                    "variable '%.300s': in BP4 and BP5 it cannot change its type or its number of "
                    "dimensions, nor between local and global",
                    variable->name);
    for (size_t i = 0; variable->type == WEIR_STRING && i < variable->block_count; i++)
        TRY(check_text(store, variable->name, variable->blocks[i]->bytes - 1));
    TRY(check_name(variable->name));
    return check_attributes(store, variable->attributes, variable->attribute_count);
}

static weir_status_t find_field(store_t *store, const weir_variable_t *variable, field_t **found)
{
    if ((*found = find_named(&store->by_name, variable->name)))
        return WEIR_OK;
    field_t *field = *found = LIST_ADD(store->fields);
    if (!field)
        return fail_memory();
    const weir_block_t *block = variable->ndim ? variable->blocks[0] : NULL;
    bool is_global = block && variable->kind != WEIR_LOCAL;
    *field = (field_t){.type = variable->type, .kind = variable->kind, .ndim = variable->ndim};
    field->stored = adios2_define_variable(
        store->session.io, variable->name, type_to_adios(variable->type), (size_t)variable->ndim,
        is_global ? variable->shape : NULL, is_global ? block->start : NULL,
        block ? block->count : NULL, adios2_constant_dims_false);
    TRY(check_write(!field->stored, variable->name));
    return name_item(&store->by_name, &field->name, variable->name);
}

static weir_status_t put_variable(store_t *store, const delivery_t *delivery,
                                  const weir_variable_t *variable)
{
    field_t *field;
    TRY(find_field(store, variable, &field));
    if (field->notes != delivery->notes)
        TRY(labels_of_variable(&store->labels, variable));
    field->notes = delivery->notes;
    if (variable->constant && variable->blocks[0]->origin != delivery->step->index)
        return WEIR_OK;
    if (variable->constant)
        TRY(labels_set(&store->labels, long_name(HINT_CONSTANT, "", variable->name).s,
                       &(weir_attribute_t){NULL, WEIR_U64, false, 1, &store->steps}));
    return pieces_put(&store->putter, delivery->funnel, variable, field->stored);
}

static weir_status_t put_hint(store_t *store, const char *name, weir_type_t type, const void *value)
{
    field_t *field;
    TRY(find_field(store, &(weir_variable_t){.name = name, .type = type}, &field));
    return check_write(adios2_put(store->session.engine, field->stored, value, adios2_mode_sync),
                       name);
}

static weir_status_t put_step(store_t *store, const delivery_t *delivery)
{
    const weir_step_t *step = delivery->step;
    adios2_engine *engine = store->session.engine;
    adios2_step_status begun;
    TRY(check_write(adios2_begin_step(engine, adios2_step_mode_append, -1, &begun),
                    store->folder.label));
    if (store->notes != delivery->notes)
        TRY(labels_of_step(&store->labels, step));
    store->notes = delivery->notes;
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(put_variable(store, delivery, step->variables[i]));
    if (step->has_time)
        TRY(put_hint(store, HINT_TIME, WEIR_F64, &step->time));
    /* BP4 does not count a step that has no variable. */
    if (!step->has_time && store->version == 4)
        TRY(put_hint(store, HINT_FILLER, WEIR_U8, &(uint8_t){0}));
    store->putter.buffered = 0;
    TRY(check_write(adios2_end_step(engine), store->folder.label));
    return folder_commit(&store->folder);
}

static weir_status_t fail_broken(const store_t *store)
{
    return fail(WEIR_IO, "'%s' could not be written, and takes nothing after its %" PRIu64 " steps",
                store->folder.label, store->steps);
}

weir_status_t store_step(store_t *store, const delivery_t *delivery)
{
    const weir_step_t *step = delivery->step;
    if (store->is_broken)
        return fail_broken(store);
    TRY(check_attributes(store, step->attributes, step->attribute_count));
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(check_variable(store, step->variables[i]));
    weir_status_t status = put_step(store, delivery);
    store->is_broken = status != WEIR_OK;
    store->steps += status == WEIR_OK;
    return status;
}

static weir_status_t finish(store_t *store)
{
    folder_t *folder = &store->folder;
    if (store->is_broken)
        return fail_broken(store);
    TRY(check_write(!session_end(&store->session), folder->label));
    if (!store->steps)
        TRY(index_empty(folder->fd, folder->label));
    /* A run with no steps gives an empty file, but does not destroy an older one. */
    return folder->draft && access(folder->path, F_OK) == 0 ? WEIR_OK : folder_commit(folder);
}

weir_status_t store_close(store_t *store, bool finished)
{
    weir_status_t status = finished ? finish(store) : WEIR_OK;
    if (store->is_broken)
        store->session.engine = NULL; /* closing it would end the step that failed */
    session_end(&store->session);
    if ((!finished || status != WEIR_OK) && store->steps &&
        !index_mark_unclosed(store->folder.fd, store->version))
        host->warn("%s: cannot mark it as unfinished", store->folder.label);
    folder_close(&store->folder);
    labels_free(&store->labels);
    free(store->putter.whole.data);
    tdestroy(store->by_name, leave_alone);
    LIST_FREE(store->fields);
    free(store);
    return status;
}
