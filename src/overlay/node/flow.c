/* Data on its way up, and results on their way down, against credit. */
#include "overlay/node/inside.h"

enum { MOST_TASKS = 64 };

bool data_hear(stream_t *stream, const record_t *record)
{
    mill_t *mill = record->flags & DATA_RESULT ? NULL : mill_for_data(stream, record->number);
    if (!mill) {
        flow_pass(stream, record, stream->node->is_root);
        return true;
    }
    weir_cursor_t in = record_cursor(record);
    bundle_t bundle = {0};
    bundle_decode(&in, &stream->node->scratch, &bundle);
    /* Nothing is held for back ends that have all left, or in a graph that has been replaced. */
    bool flush = stream->census.backs.ranges.count == 0 || mill != stream->up;
    if (!in.failed)
        grind(stream, mill, &(record_t){.kind = RECORD_DATA, .number = record->number}, &bundle,
              flush);
    bundle_free(&bundle);
    return !in.failed;
}

static bool can_rise(const stream_t *stream)
{
    return parent_of(stream) && credit_is_left(&stream->credit);
}

/* With no front end, the root keeps data for the next. Waves are kept by their back ends. */
static bool can_fall(const stream_t *stream, const record_t *record)
{
    FOR_EACH_VALUE (const share_t, share, stream->fronts)
        if (!credit_is_left(&share->credit))
            return false;
    return stream->fronts.count > 0 || record->kind == RECORD_WAVE || !stream->node->is_root;
}

static void pass_up(stream_t *stream, const record_t *record)
{
    if (stream->rising.count > 0 || !can_rise(stream))
        backlog_add(&stream->node->machine, &stream->rising, record);
    else
        credit_spend(&stream->credit, parent_of(stream), record);
}

/* Results that a daemon made as a root, and has no front end for, go to its new root. */
static void fall(stream_t *stream, const record_t *record)
{
    if (stream->fronts.count == 0 && record->flags & DATA_RESULT)
        pass_up(stream, record);
    record_t falling = *record;
    falling.flags &= ~DATA_RESULT;
    FOR_EACH_VALUE (share_t, share, stream->fronts)
        credit_spend(&share->credit, share->peer->link, &falling);
}

static void pass_down(stream_t *stream, const record_t *record)
{
    if (stream->falling.count > 0 || !can_fall(stream, record))
        backlog_add(&stream->node->machine, &stream->falling, record);
    else
        fall(stream, record);
}

void flow_pass(stream_t *stream, const record_t *record, bool is_final)
{
    if (!is_final) {
        pass_up(stream, record);
        return;
    }
    record_t result = *record;
    result.flags = record->kind == RECORD_DATA ? DATA_RESULT : 0;
    pass_down(stream, &result);
}

static void repay_parent(stream_t *stream)
{
    if (stream->falling.count == 0 && parent_of(stream))
        credit_repay(&stream->credit, parent_of(stream), stream->key);
}

void flow_fall(stream_t *stream, const record_t *record)
{
    stream->credit.owed += record_cost(record);
    if (record->kind == RECORD_WAVE && is_current(stream, record))
        machine_got(&stream->node->machine, view_note_emitted(&stream->view, record));
    if (record->kind == RECORD_DATA || is_current(stream, record))
        pass_down(stream, record);
    repay_parent(stream);
}

void flow_repay(share_t *share)
{
    const stream_t *stream = share->stream;
    const queue_t *backlog = stream->node->is_root ? &stream->falling : &stream->rising;
    if (backlog->count == 0 && stream->tasks.count < MOST_TASKS)
        credit_repay(&share->credit, share->peer->link, stream->key);
}

static void resume_rising(stream_t *stream)
{
    while (stream->rising.count > 0 && (can_rise(stream) || stream->node->is_root)) {
        record_t *record = queue_pop(&stream->rising);
        if (parent_of(stream))
            credit_spend(&stream->credit, parent_of(stream), record);
        else if (record->kind == RECORD_DATA)
            data_hear(stream, record);
        backlog_release(record);
    }
}

void flow_resume(stream_t *stream)
{
    resume_rising(stream);
    while (stream->falling.count > 0 && can_fall(stream, queue_at(&stream->falling, 0))) {
        record_t *record = queue_pop(&stream->falling);
        fall(stream, record);
        backlog_release(record);
    }
    repay_parent(stream);
    FOR_EACH_VALUE (share_t, share, stream->shares)
        flow_repay(share);
    if (stream->shares.count == 0 && stream->rising.count == 0 && stream->tasks.count == 0)
        stream_stir(stream);
}
