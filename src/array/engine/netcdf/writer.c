/* Every rank packs its blocks, and rank 0 writes them all when the step is published. */
#include "blocks.h"
#include "store.h"

typedef struct writer {
    int ranks;
    parcel_t parcel;
    store_t *store; /* on rank 0 */
} writer_t;

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    *resumption = (weir_resumption_t){0};
    writer_t *writer = calloc(1, sizeof *writer);
    if (!writer)
        return fail_memory();
    writer->ranks = opening->ranks;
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
    (void)variable, (void)tally;
    return parcel_add(&((writer_t *)self)->parcel, block, data);
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    const writer_t *writer = self;
    *share = (weir_share_t){.placement = {writer->parcel.data, writer->parcel.size}};
    return WEIR_OK;
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)counters;
    writer_t *writer = self;
    library_enter();
    return library_leave(store_step(writer->store, record, placements, writer->ranks));
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)published, (void)next_step;
    ((writer_t *)self)->parcel.size = 0;
}

static weir_status_t writer_close(void *self, bool finished)
{
    writer_t *writer = self;
    library_enter();
    weir_status_t status =
        library_leave(writer->store ? store_close(writer->store, finished) : WEIR_OK);
    free(writer->parcel.data);
    free(writer);
    return status;
}

const weir_engine_writer_t netcdf_writer = {
    .open = writer_open,
    .put = writer_put,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
};
