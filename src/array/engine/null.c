/* `null:` takes every step and keeps nothing, to show what a program costs without its output. */
#include <weir/engine.h>

static weir_status_t null_open(const weir_opening_t *opening, void **self,
                               weir_resumption_t *resumption)
{
    (void)opening, (void)resumption;
    *self = NULL;
    return WEIR_OK;
}

static weir_status_t null_put(void *self, const weir_variable_t *variable,
                              const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    (void)self, (void)variable, (void)block, (void)data, (void)tally;
    return WEIR_OK;
}

static weir_status_t null_seal(void *self, weir_share_t *share)
{
    (void)self, (void)share;
    return WEIR_OK;
}

static weir_status_t null_publish(void *self, const weir_record_t *record,
                                  const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)self, (void)record, (void)placements, (void)counters;
    return WEIR_OK;
}

static void null_settle(void *self, bool published, uint64_t next_step)
{
    (void)self, (void)published, (void)next_step;
}

static weir_status_t null_close(void *self, bool finished)
{
    (void)self, (void)finished;
    return WEIR_OK;
}

static const weir_engine_writer_t null_writer = {
    .open = null_open,
    .put = null_put,
    .seal = null_seal,
    .publish = null_publish,
    .settle = null_settle,
    .close = null_close,
};

static const weir_option_t no_options[] = {{0}};

const weir_engine_t null_engine = {
    .size = sizeof(weir_engine_t),
    .name = "null",
    .options = no_options,
    .writer = &null_writer,
};
