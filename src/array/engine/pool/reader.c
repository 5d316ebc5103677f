/* Rank 0 follows the series, and every rank fetches its own pieces. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/engine/pool/stage.h"

typedef struct reader {
    stage_t stage;
    fetcher_t fetcher;

    /* Rank 0's. */
    tidings_t current;
    bool was_entered; /* so the core has the sections of `current` */
    uint64_t run, next_step;
} reader_t;

static weir_status_t reader_open(const weir_opening_t *opening, void **self)
{
    reader_t *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory();
    reader->fetcher.stage = &reader->stage;
    weir_status_t status = stage_open(&reader->stage, opening, false);
    if (status == WEIR_OK)
        *self = reader;
    else
        free(reader);
    return status;
}

static weir_status_t fail_absent(const tidings_t *tidings, uint64_t step)
{
    return step < tidings->first
               ? fail(WEIR_NOT_FOUND, "step %" PRIu64 " is no longer kept: the first is %" PRIu64,
                      step, tidings->first)
               : fail(WEIR_NOT_FOUND, "there is no step %" PRIu64 ": it has %" PRIu64 " steps",
                      step, tidings->end);
}

static weir_status_t give_step(reader_t *reader, uint64_t step, bool follows, double wait,
                               weir_record_t *record)
{
    tidings_t next = {0};
    bool was_entered = reader->was_entered;
    reader->was_entered = false;
    weir_status_t status = stage_read(&reader->stage, reader->run, step, follows, wait, &next);
    if (status == WEIR_OK && !next.has_record)
        status = fail_absent(&next, step);
    if (status != WEIR_OK) {
        tidings_free(&next);
        return status;
    }
    *record = next.record;
    for (int i = 0; was_entered && i < WEIR_SECTION_COUNT; i++)
        if (bytes_equal(record->sections[i], reader->current.record.sections[i]))
            record->changed &= ~(1U << i);
    tidings_free(&reader->current);
    reader->current = next;
    reader->run = next.run;
    reader->next_step = record->step + 1;
    return WEIR_OK;
}

static weir_status_t reader_next(void *self, double timeout, weir_record_t *record)
{
    return give_step(self, ((reader_t *)self)->next_step, true, timeout, record);
}

static weir_status_t reader_seek(void *self, uint64_t step, weir_record_t *record)
{
    return give_step(self, step, false, 0, record);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    const reader_t *reader = self;
    tidings_t tidings = {0};
    weir_status_t status = stage_read(&reader->stage, reader->run, UINT64_MAX, false, 0, &tidings);
    *steps = tidings.end;
    tidings_free(&tidings);
    return status;
}

static weir_status_t reader_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    reader_t *reader = self;
    reader->fetcher.step = step->index;
    TRY(shifts_decode(directions, &reader->fetcher.shifts));
    reader->was_entered = true;
    return WEIR_OK;
}

static weir_status_t reader_read_batch(void *self, const weir_transfer_t *transfers, size_t count)
{
    return fetcher_read(&((reader_t *)self)->fetcher, transfers, count);
}

static weir_status_t reader_read(void *self, const weir_transfer_t *transfer)
{
    return reader_read_batch(self, transfer, 1);
}

static weir_status_t reader_lend(void *self, const weir_variable_t *variable,
                                 const weir_block_t *block, const void **data)
{
    return fetcher_lend(&((reader_t *)self)->fetcher, variable, block, data);
}

static weir_status_t reader_scan(void *self, const weir_inquiry_t *inquiry)
{
    return fetcher_scan(&((reader_t *)self)->fetcher, inquiry);
}

static bool reader_can_sample(void *self, const weir_variable_t *variable,
                              const weir_block_t *block)
{
    return fetcher_can_sample(&((reader_t *)self)->fetcher, variable, block);
}

static weir_status_t reader_sample(void *self, const weir_sample_t *samples, size_t count)
{
    return fetcher_sample(&((reader_t *)self)->fetcher, samples, count);
}

static weir_status_t reader_transform(void *self, const char *name, const weir_inquiry_t *inquiry)
{
    return fetcher_transform(&((reader_t *)self)->fetcher, name, inquiry);
}

static void reader_leave(void *self)
{
    fetcher_leave(&((reader_t *)self)->fetcher);
}

static void reader_close(void *self)
{
    reader_t *reader = self;
    fetcher_leave(&reader->fetcher);
    tidings_free(&reader->current);
    weir_pool_close(reader->stage.pool);
    free(reader->fetcher.shifts.items);
    free((void *)reader->fetcher.lent.items);
    free(reader);
}

const weir_engine_reader_t pool_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .read_batch = reader_read_batch,
    .lend = reader_lend,
    .leave = reader_leave,
    .close = reader_close,
    .scan = reader_scan,
    .can_sample = reader_can_sample,
    .sample = reader_sample,
    .transform = reader_transform,
};
