#include "store.h"

#include "paths.h"
#include "xdmf.h"

/* Bounds on what HDF5 adds to the file for a variable in a step, and for an attribute. */
enum { VARIABLE_BYTES = 16 << 10, NOTES_GROWTH = 32 };

static weir_status_t create_file(store_t *store)
{
    HANDLE creation = ordered_creation(H5P_FILE_CREATE);
    HANDLE access = H5Pcreate(H5P_FILE_ACCESS);
    /* The oldest format with large attributes. A later one would not open after a kill.
     * Only the views need 1.10. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110);
    store->file = H5Fcreate(descriptor_path(store->draft.fd).s, H5F_ACC_TRUNC, creation, access);
    TRY(check_write(store->file, store->draft.label));
    keep_from_children(store->file);
    TRY(attribute_put_number(store->file, OWN_FORMAT, WEIR_U64, &(uint64_t){FORMAT_VERSION}));
    TRY(attribute_put_text(store->file, OWN_LAYOUT, store->layout->name));
    return attribute_put_number(store->file, UNCLOSED_MARK, WEIR_U64, &store->steps);
}

weir_status_t store_open(store_t **opened, const char *path, const void *given)
{
    const settings_t *settings = given;
    store_t *store = calloc(1, sizeof *store);
    if (!store)
        return fail_memory();
    store->layout = settings->grouped ? &grouped_layout : &stacked_layout;
    store->deflate = settings->deflate;
    weir_status_t status = draft_open(&store->draft, path, settings->sync);
    if (status == WEIR_OK)
        status = create_file(store);
    if (status == WEIR_OK && settings->xdmf)
        status = xdmf_open(&store->xdmf, store);
    if (status == WEIR_OK)
        *opened = store;
    else
        store_close(store, false);
    return status;
}

field_t *store_field(const store_t *store, const char *name)
{
    field_t *field = find_named(&store->passing.by_name, name);
    return field ? field : find_named(&store->lasting.by_name, name);
}

static weir_status_t flush(const store_t *store)
{
    TRY(check_write(H5Fflush(store->file, H5F_SCOPE_LOCAL), store->draft.label));
    return draft_sync(&store->draft);
}

static weir_status_t carry_out(store_t *store, const delivery_t *delivery)
{
    TRY(store->layout->write(store, delivery));
    if (store->xdmf)
        TRY(xdmf_describe(store->xdmf, delivery->step));
    TRY(flush(store));
    TRY(attribute_put_number(store->file, UNCLOSED_MARK, WEIR_U64, &(uint64_t){store->steps + 1}));
    TRY(flush(store));
    TRY(draft_place(&store->draft));
    store->steps++;
    if (store->xdmf)
        xdmf_publish(store->xdmf);
    return WEIR_OK;
}

weir_status_t store_step(store_t *store, const delivery_t *delivery)
{
    if (store->broken)
        return draft_fail_broken(&store->draft, store->steps);
    const weir_step_t *step = delivery->step;
    uint64_t bytes = (step->variable_count + store->lasting.list.count) * VARIABLE_BYTES +
                     NOTES_GROWTH * delivery->notes_bytes;
    TRY(store->layout->admit(store, step, &bytes));
    TRY(draft_reserve(&store->draft, bytes));
    weir_status_t status = carry_out(store, delivery);
    store->broken = status != WEIR_OK;
    return status;
}

static weir_status_t mark_closed(store_t *store)
{
    if (store->broken)
        return draft_fail_broken(&store->draft, store->steps);
    TRY(draft_reserve(&store->draft, store->lasting.list.count * VARIABLE_BYTES));
    if (store->layout->finish)
        TRY(store->layout->finish(store));
    TRY(attribute_put_number(store->file, OWN_STEPS, WEIR_U64, &store->steps));
    return check_write(H5Adelete(store->file, UNCLOSED_MARK), store->draft.label);
}

weir_status_t store_close(store_t *store, bool finished)
{
    weir_status_t status = finished ? mark_closed(store) : WEIR_OK;
    xdmf_close(store->xdmf);
    fields_free(&store->lasting);
    fields_free(&store->passing);
    release(&store->time.id);
    herr_t closing = store->file > 0 ? H5Fclose(store->file) : 0;
    if (finished && status == WEIR_OK)
        status = check_write(closing, store->draft.label);
    if (finished && status == WEIR_OK)
        status = draft_finish(&store->draft);
    draft_close(&store->draft);
    free(store->time.path);
    free(store->axis);
    free(store);
    return status;
}
