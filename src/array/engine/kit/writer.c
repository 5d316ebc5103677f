/* Every rank keeps its blocks, and rank 0 fetches and writes them as it publishes the step. */
#include "format.h"

typedef struct writer {
    funnel_t funnel;
    store_t *store;         /* on rank 0, as is the rest */
    parcel_t notes;         /* the last that were seen */
    uint64_t notes_edition; /* rises whenever they differ */
} writer_t;

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    *resumption = (weir_resumption_t){0};
    writer_t *writer = calloc(1, sizeof *writer);
    if (!writer)
        return fail_memory();
    writer->funnel.courier.opening = opening;
    weir_status_t status = WEIR_OK;
    if (opening->rank == 0) {
        library_enter();
        status = library_leave(store_open(&writer->store, opening->path, opening->settings));
    }
    if (status == WEIR_OK)
        *self = writer;
    else
        free(writer);
    return status;
}

static weir_status_t writer_put(void *self, const weir_variable_t *variable,
                                const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    (void)tally;
    return courier_keep(&((writer_t *)self)->funnel.courier, variable, block, data);
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    (void)self;
    *share = (weir_share_t){0};
    return WEIR_OK;
}

static weir_status_t watch_notes(writer_t *writer, weir_bytes_t notes)
{
    if (writer->notes_edition && notes.size == writer->notes.size &&
        memcmp(notes.size ? notes.data : "", writer->notes.data, notes.size) == 0)
        return WEIR_OK;
    TRY(parcel_reserve(&writer->notes, notes.size + 1));
    memcpy(writer->notes.data, notes.size ? notes.data : "", notes.size);
    writer->notes.size = notes.size;
    writer->notes_edition++;
    return WEIR_OK;
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)placements, (void)counters;
    writer_t *writer = self;
    funnel_t *funnel = &writer->funnel;
    if (!funnel->catalog)
        TRY(host->catalog_open(&funnel->catalog));
    TRY(watch_notes(writer, record->sections[WEIR_SECTION_NOTES]));
    delivery_t delivery = {NULL, funnel, writer->notes_edition, writer->notes.size};
    TRY(host->catalog_decode(funnel->catalog, record, &delivery.step));
    library_enter();
    return library_leave(store_step(writer->store, &delivery));
}

static weir_status_t writer_attend(void *self)
{
    return courier_attend(&((writer_t *)self)->funnel.courier);
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)published, (void)next_step;
    courier_forget(&((writer_t *)self)->funnel.courier);
}

static weir_status_t writer_close(void *self, bool finished)
{
    writer_t *writer = self;
    library_enter();
    weir_status_t status =
        library_leave(writer->store ? store_close(writer->store, finished) : WEIR_OK);
    if (writer->funnel.catalog)
        host->catalog_close(writer->funnel.catalog);
    courier_free(&writer->funnel.courier);
    free(writer->funnel.tile.data);
    free(writer->notes.data);
    free(writer);
    return status;
}

const weir_engine_writer_t kit_writer = {
    .open = writer_open,
    .put = writer_put,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
    .attend = writer_attend,
};
