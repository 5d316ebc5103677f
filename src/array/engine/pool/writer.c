/* Every rank puts its blocks in the pool, and rank 0 then appends the step's record. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/engine/mode.h"
#include "array/engine/pool/stage.h"
#include "array/record.h"

/* Seconds in which the servers will have heard of a writer that has just been killed. */
#define CLAIM_WAIT 0.25

typedef struct reserved {
    weir_value_t *value;
    uint64_t offset;
} reserved_t;

typedef struct writer {
    const weir_opening_t *opening;
    const stage_settings_t *settings;
    group_t group;
    stage_t stage;
    bool has_claim;
    tidings_t found;   /* rank 0's: the step before this writer's first */
    shifts_t replaced; /* rank 0's: those of the old steps, if the first commit gives some up */
    shifts_t shifts;   /* this writer's is the last */
    uint64_t first_kept, step;
    ARRAY_OF(uint64_t) constant_steps; /* in which this rank wrote some */
    failure_t broken;
    bool is_deferring;
    uint64_t fresh_steps; /* committed since a computation last began */

    ARRAY_OF(weir_request_t *) puts;
    ARRAY_OF(reserved_t) reserved;
    bool has_blocks, has_constants, is_sealed;
    weir_buffer_t record;
} writer_t;

static const shift_t *own_shift(const writer_t *writer)
{
    return &writer->shifts.items[writer->shifts.count - 1];
}

static weir_bytes_t directions_of(const shifts_t *shifts)
{
    return (weir_bytes_t){shifts->items, shifts->count * sizeof(shift_t)};
}

static weir_key_t own_row(const writer_t *writer, row_name_t *row, uint64_t step, bool constants)
{
    return row_key(row, &writer->stage, own_shift(writer)->id, step, writer->group.rank, constants);
}

/* ---- Opening ---- */

static weir_status_t check_settings(const stage_settings_t *settings, bool *appends)
{
    if (settings->keep == 0)
        return fail(WEIR_INVALID, "keep=0: expected 1 or more");
    const char *idle = settings->memory != WEIR_UNSET ? "budget" : NULL;
    if (settings->defer != DEFAULT_DEFER)
        idle = "defer";
    if (settings->listen)
        idle = "listen";
    if (settings->hold != HOLD_PRODUCER && idle)
        return fail(WEIR_INVALID, "%s= has no effect without hold=producer", idle);
    return mode_appends(settings->mode, settings->rewind, appends);
}

/* Also clears away what a killed writer left, which may be what fills the pool. */
static weir_status_t claim(writer_t *writer, bool appends)
{
    const uint64_t arguments[] = {appends, writer->settings->rewind};
    tidings_t *found = &writer->found;
    TRY(stage_ask(&writer->stage, "claim", (weir_bytes_t){arguments, sizeof arguments}, CLAIM_WAIT,
                  found));
    writer->has_claim = true;
    if (found->has_record)
        TRY(shifts_decode(found->record.directions, &writer->replaced));
    TRY(rows_sweep(&writer->stage, &writer->replaced, found->first, found->end));
    uint64_t step = appends ? MIN(writer->settings->rewind, found->end) : 0;
    if (step == found->end)
        writer->replaced.count = 0;
    else if (step > 0)
        TRY(stage_read(&writer->stage, 0, step - 1, false, 0, found));
    if (step > 0)
        TRY(shifts_decode(found->record.directions, &writer->shifts));
    shift_t shift = {step, weir_pool_client(writer->stage.pool), (uint64_t)writer->group.ranks,
                     (uint64_t)writer->settings->hold};
    writer->first_kept = MIN(found->first, step);
    return ARRAY_PUSH(writer->shifts, shift) ? WEIR_OK : fail_memory();
}

static weir_status_t start(writer_t *writer, weir_resumption_t *resumption)
{
    const group_t *group = &writer->group;
    weir_buffer_t *shared = &writer->record;
    bool appends = false;
    TRY(check_settings(writer->settings, &appends));
    TRY(group_agree(group, stage_open(&writer->stage, writer->opening,
                                      writer->settings->hold == HOLD_PRODUCER)));
    weir_status_t status = group->rank == 0 ? claim(writer, appends) : WEIR_OK;
    weir_buffer_u64(shared, writer->first_kept);
    weir_buffer_raw(shared, writer->shifts.items, directions_of(&writer->shifts).size);
    TRY(group_share(group, status, shared));
    weir_cursor_t in = weir_cursor(shared->data, shared->size);
    writer->first_kept = weir_cursor_u64(&in);
    TRY(shifts_decode((weir_bytes_t){in.next, in.left}, &writer->shifts));
    resumption->statistics = writer->settings->statistics;
    resumption->first_step = writer->step = own_shift(writer)->first_step;
    resumption->previous = writer->found.record;
    return WEIR_OK;
}

static weir_status_t release_claim(writer_t *writer, bool finished)
{
    const uint64_t arguments[] = {finished, writer->step};
    writer->has_claim = false;
    return stage_ask(&writer->stage, "release", (weir_bytes_t){arguments, sizeof arguments}, 0,
                     NULL);
}

static void writer_free(writer_t *writer)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    if (writer->has_claim && writer->broken.status == WEIR_OK)
        (void)release_claim(writer, false);
    tidings_free(&writer->found);
    weir_pool_close(writer->stage.pool);
    free(writer->shifts.items);
    free(writer->replaced.items);
    free(writer->constant_steps.items);
    free((void *)writer->puts.items);
    free(writer->reserved.items);
    weir_buffer_free(&writer->record);
    free(writer);
    failure_raise(&earlier);
}

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    group_t group = {opening->group, opening->rank, opening->ranks};
    writer_t *writer = calloc(1, sizeof *writer);
    weir_status_t status = group_agree(&group, writer ? WEIR_OK : fail_memory());
    if (!writer)
        return status;
    *writer = (writer_t){.opening = opening, .settings = opening->settings, .group = group};
    if (status == WEIR_OK)
        status = start(writer, resumption);
    if (status == WEIR_OK)
        *self = writer;
    else
        writer_free(writer);
    return status;
}

/* ---- Hints ---- */

/* Readers must not wait while the next commit would end a step that has seen no computation. */
static bool may_defer(const writer_t *writer)
{
    return writer->settings->hold == HOLD_PRODUCER && writer->fresh_steps < writer->settings->keep;
}

/* If this fails, readers only go unscheduled. */
static void set_deferring(writer_t *writer, bool defers)
{
    if (defers || writer->is_deferring)
        (void)weir_pool_defer(writer->stage.pool, defers ? writer->settings->defer : 0);
    writer->is_deferring = defers;
}

static void writer_hint(void *self, bool computing)
{
    writer_t *writer = self;
    if (computing)
        writer->fresh_steps = 0;
    set_deferring(writer, !computing && may_defer(writer));
}

/* ---- A step ---- */

static bool is_shared(const writer_t *writer, weir_key_t key, const weir_block_t *block)
{
    return block->bytes > SMALL_BLOCK &&
           (writer->settings->hold == HOLD_PRODUCER || weir_key_is_near(writer->stage.pool, key));
}

static weir_status_t start_put(writer_t *writer, weir_key_t key, weir_value_t *value)
{
    if (!ARRAY_PUSH(writer->puts, NULL))
        return fail_memory();
    return weir_put_value_start(writer->stage.pool, key, value, 0, NULL,
                                &writer->puts.items[writer->puts.count - 1]);
}

/* A large block for another node goes straight from the caller's buffer. */
static weir_status_t writer_put(void *self, const weir_variable_t *variable,
                                const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    writer_t *writer = self;
    TRY(failure_raise(&writer->broken));
    if (block->bytes == 0)
        return WEIR_OK;
    row_name_t row;
    weir_key_t key =
        block_key(&row, &writer->stage, &writer->shifts, writer->step, block, variable->constant);
    *(variable->constant ? &writer->has_constants : &writer->has_blocks) = true;
    if (block->bytes > SMALL_BLOCK && !is_shared(writer, key, block)) {
        if (tally)
            kernel_pass(&(pass_t){.tally = tally}, data, block->bytes);
        return weir_put(writer->stage.pool, key, data, block->bytes);
    }
    weir_value_t *value;
    pass_t pass = {.streaming = kernel_streams(block->bytes), .tally = tally};
    TRY(weir_value_reserve(writer->stage.pool, key, block->bytes, &value, &pass.copy));
    kernel_pass(&pass, data, block->bytes);
    weir_status_t status = start_put(writer, key, value);
    weir_value_release(value);
    return status;
}

static weir_status_t writer_reserve(void *self, const weir_block_t *block, void **data)
{
    writer_t *writer = self;
    row_name_t row;
    weir_key_t key = block_key(&row, &writer->stage, &writer->shifts, writer->step, block, false);
    if (!is_shared(writer, key, block))
        return WEIR_OK;
    if (!ARRAY_RESERVE(writer->reserved, writer->reserved.count + 1))
        return fail_memory();
    reserved_t reserved = {.offset = block->offset};
    TRY(weir_value_reserve(writer->stage.pool, key, block->bytes, &reserved.value, data));
    if ((uintptr_t)*data % 64 == 0) {
        writer->reserved.items[writer->reserved.count++] = reserved;
    } else { /* the member has moved to another node */
        weir_value_release(reserved.value);
        *data = NULL;
    }
    return WEIR_OK;
}

static weir_status_t finish_puts(writer_t *writer)
{
    failure_t failure = {0};
    for (size_t i = 0; i < writer->puts.count; i++) {
        if (writer->puts.items[i])
            failure_keep(&failure, weir_request_wait(writer->puts.items[i], WEIR_FOREVER));
        weir_request_free(writer->puts.items[i]);
    }
    writer->puts.count = 0;
    return failure_raise(&failure);
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    (void)share;
    writer_t *writer = self;
    TRY(failure_raise(&writer->broken));
    if (!ARRAY_RESERVE(writer->constant_steps, writer->constant_steps.count + 1))
        return fail_memory();
    row_name_t row;
    weir_key_t key = own_row(writer, &row, writer->step, false);
    for (size_t i = 0; i < writer->reserved.count; i++) {
        const reserved_t *reserved = &writer->reserved.items[i];
        key.column = (weir_bytes_t){&reserved->offset, sizeof reserved->offset};
        writer->has_blocks = true;
        TRY(start_put(writer, key, reserved->value));
    }
    TRY(finish_puts(writer));
    writer->is_sealed = true;
    return WEIR_OK;
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)placements, (void)counters;
    writer_t *writer = self;
    weir_record_t whole = *record;
    whole.changed = ALL_SECTIONS;
    whole.directions = directions_of(&writer->shifts);
    weir_buffer_clear(&writer->record);
    weir_buffer_u64(&writer->record, record->step);
    weir_buffer_u64(&writer->record, writer->settings->keep);
    weir_buffer_u8(&writer->record, STAGE_VERSION);
    record_encode(&whole, &writer->record);
    TRY(weir_buffer_status(&writer->record));
    weir_status_t status =
        stage_ask(&writer->stage, "append", buffer_contents(&writer->record), 0, NULL);
    /* If the record may stand, its step cannot be written again. */
    return status == WEIR_OK || status == WEIR_FULL ? status
                                                    : failure_keep(&writer->broken, status);
}

static void drop_row(const writer_t *writer, weir_key_t key)
{
    weir_status_t status = weir_drop_row(writer->stage.pool, key);
    if (status != WEIR_OK && status != WEIR_NOT_FOUND)
        log_info("%s; the next writer will drop it", weir_last_error());
}

/* The ranks share out the rows of an earlier writer that had more of them. */
static void expire(writer_t *writer)
{
    for (; writer->step - writer->first_kept > writer->settings->keep; writer->first_kept++) {
        const shift_t *shift = shift_at(&writer->shifts, writer->first_kept);
        row_name_t row;
        for (int rank = writer->group.rank; (uint64_t)rank < shift->ranks;
             rank += writer->group.ranks)
            drop_row(writer,
                     row_key(&row, &writer->stage, shift->id, writer->first_kept, rank, false));
    }
}

/* Rank 0, once the steps that this writer replaces are no longer listed. */
static weir_status_t drop_replaced(const writer_t *writer)
{
    return writer->replaced.count > 0
               ? rows_drop(&writer->stage, &writer->replaced, own_shift(writer)->first_step)
               : WEIR_OK;
}

static void keep_step(writer_t *writer)
{
    if (writer->has_constants)
        writer->constant_steps.items[writer->constant_steps.count++] = writer->step;
    bool has_replaced = writer->step++ == own_shift(writer)->first_step;
    writer->fresh_steps++;
    if (!may_defer(writer))
        set_deferring(writer, false);
    expire(writer);
    if (has_replaced && drop_replaced(writer) != WEIR_OK)
        log_warning("%s; the steps that were replaced still take memory", weir_last_error());
}

/* Rank 0 may have appended the record and never have been told, or have died before it told this
 * rank. */
static weir_status_t check_unpublished(const writer_t *writer)
{
    tidings_t tidings = {0};
    weir_status_t status = stage_read(&writer->stage, 0, writer->step, false, 0, &tidings);
    if (status == WEIR_OK && tidings.has_record &&
        bytes_equal(tidings.record.directions, directions_of(&writer->shifts)))
        status = fail(WEIR_PEER_LOST,
                      "step %" PRIu64 " was committed after all; open it again with "
                      "mode=append",
                      writer->step);
    tidings_free(&tidings);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static void discard_step(writer_t *writer)
{
    row_name_t row;
    (void)finish_puts(writer);
    if (writer->is_sealed && writer->broken.status == WEIR_OK)
        failure_keep(&writer->broken, check_unpublished(writer));
    if (writer->broken.status == WEIR_OK && writer->has_blocks)
        drop_row(writer, own_row(writer, &row, writer->step, false));
    if (writer->broken.status == WEIR_OK && writer->has_constants)
        drop_row(writer, own_row(writer, &row, writer->step, true));
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)next_step;
    writer_t *writer = self;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    for (size_t i = 0; i < writer->reserved.count; i++)
        weir_value_release(writer->reserved.items[i].value);
    writer->reserved.count = 0;
    (published ? keep_step : discard_step)(writer);
    writer->has_blocks = writer->has_constants = writer->is_sealed = false;
    failure_raise(&earlier);
}

/* ---- Closing ---- */

static weir_status_t hand_over_row(const writer_t *writer, weir_pool_t *servers, uint64_t step,
                                   bool constants)
{
    row_name_t row;
    weir_key_t key = own_row(writer, &row, step, constants);
    weir_cells_t *columns;
    TRY(weir_list_columns(servers, key, NULL, &columns));
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < columns->count && status == WEIR_OK; i++) {
        weir_value_t *value;
        key.column = columns->items[i].name;
        if ((status = weir_get_value(writer->stage.pool, key, 0, &value)) == WEIR_OK)
            status = weir_put_value(servers, key, value);
        weir_value_release(value);
    }
    weir_cells_free(columns);
    return status;
}

/* The steps that a producer still holds go to the servers, and so outlive it. */
static weir_status_t hand_over(const writer_t *writer)
{
    stage_t plain;
    TRY(stage_open(&plain, writer->opening, false));
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < writer->constant_steps.count && status == WEIR_OK; i++)
        status = hand_over_row(writer, plain.pool, writer->constant_steps.items[i], true);
    for (uint64_t step = MAX(writer->first_kept, own_shift(writer)->first_step);
         step < writer->step && status == WEIR_OK; step++)
        status = hand_over_row(writer, plain.pool, step, false);
    weir_pool_close(plain.pool);
    return status_context(status, "the steps that this writer holds are lost");
}

static weir_status_t finish(writer_t *writer)
{
    weir_status_t status = failure_raise(&writer->broken);
    if (status == WEIR_OK && writer->settings->hold == HOLD_PRODUCER)
        status = hand_over(writer);
    TRY(group_agree(&writer->group, status));
    if (writer->group.rank != 0)
        return WEIR_OK;
    TRY(release_claim(writer, true));
    return writer->step == own_shift(writer)->first_step ? drop_replaced(writer) : WEIR_OK;
}

static weir_status_t writer_close(void *self, bool finished)
{
    set_deferring(self, false);
    writer_settle(self, false, 0);
    weir_status_t status = finished ? finish(self) : WEIR_OK;
    writer_free(self);
    return status;
}

const weir_engine_writer_t pool_writer = {
    .open = writer_open,
    .put = writer_put,
    .reserve = writer_reserve,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
    .hint = writer_hint,
};
