/* A back end's buffers. It keeps each wave's until every front end has taken that wave. */
#include "overlay/member/inside.h"

tag_t *tag_for(subscription_t *subscription, uint64_t key)
{
    tag_t *tag = table_find(&subscription->tags, key);
    if (!tag && (tag = table_make(&subscription->tags, key, sizeof *tag)))
        tag->key = key;
    machine_got(&subscription->member->machine, tag);
    return tag;
}

void tags_free(subscription_t *subscription)
{
    FOR_EACH_VALUE (tag_t, tag, subscription->tags) {
        queue_free(&tag->kept, backlog_release);
        free(tag);
    }
    table_free(&subscription->tags);
}

static bool can_send(const subscription_t *subscription)
{
    return daemon_of(subscription->member) && credit_is_left(&subscription->credit);
}

static void send_up(subscription_t *subscription, record_t record)
{
    record.stream = subscription->key;
    record.generation = subscription->generation;
    if (subscription->backlog.count == 0 && can_send(subscription))
        credit_spend(&subscription->credit, daemon_of(subscription->member), &record);
    else
        backlog_add(&subscription->member->machine, &subscription->backlog, &record);
}

void sending_resume(subscription_t *subscription)
{
    while (subscription->backlog.count > 0 && can_send(subscription)) {
        record_t *record = queue_pop(&subscription->backlog);
        subscription->member->has_sent_data |= record->kind == RECORD_DATA;
        credit_spend(&subscription->credit, daemon_of(subscription->member), record);
        backlog_release(record);
    }
}

static weir_status_t send_data(subscription_t *subscription, outgoing_t buffer)
{
    if (subscription->backlog.count > 0)
        return WEIR_BUSY;
    record_t record = {.kind = RECORD_DATA, .number = subscription->view.design.version};
    record_carry(&record, wrap(subscription->member, (weir_bytes_t){0}, &buffer));
    if (!record.parcel)
        return fail_memory();
    send_up(subscription, record);
    parcel_release(record.parcel);
    subscription->member->has_sent_data = true;
    return WEIR_OK;
}

static weir_status_t send_wave(subscription_t *subscription, tag_t *tag, uint64_t number,
                               outgoing_t buffer)
{
    if (number < tag->next || number >= INT64_MAX)
        return fail(number < tag->next ? WEIR_CANCELLED : WEIR_INVALID,
                    "wave %llu is out of turn: the next may be from %llu to 2^63 - 2",
                    (unsigned long long)number, (unsigned long long)tag->next);
    if (tag->kept.count >= WINDOW_BUFFERS || tag->bytes >= WINDOW_BYTES)
        return WEIR_BUSY;
    record_t *record = malloc(sizeof *record);
    if (!record)
        return fail_memory();
    *record = (record_t){.kind = RECORD_WAVE, .tag = tag->key, .number = number};
    record_carry(record, wrap(subscription->member, (weir_bytes_t){0}, &buffer));
    if (!record->parcel || !queue_push(&tag->kept, record)) {
        backlog_release(record);
        return fail_memory();
    }
    tag->bytes += record->body.size;
    tag->next = number + 1;
    if (subscription->is_settled && subscription->is_witnessed)
        send_up(subscription, *record);
    return WEIR_OK;
}

weir_status_t back_send(subscription_t *subscription, const uint64_t *wave, outgoing_t buffer)
{
    TRY(subscription_check(subscription));
    if (subscription->waves == NO_WAVES)
        return wave ? fail(WEIR_INVALID,
                           "its graph has no SYNC_WAVE or SYNC_TAG_WAVE directly after SRC")
                    : send_data(subscription, buffer);
    uint64_t key = subscription->waves == TAG_WAVES ? buffer.tag : 0;
    if (subscription->tags.count >= WEIR_TREE_TAGS_MAX && !table_find(&subscription->tags, key))
        return fail(WEIR_FULL,
                    "SYNC_TAG_WAVE takes at most %d different tags; to number the waves, "
                    "use SYNC_WAVE",
                    WEIR_TREE_TAGS_MAX);
    tag_t *tag = tag_for(subscription, key);
    if (!tag)
        return fail_memory();
    tag->is_numbered |= wave != NULL;
    return send_wave(subscription, tag, wave ? *wave : tag->next, buffer);
}

/* A root that had not heard of a newcomer may have passed the waves that it was to start with. */
static void postpone(subscription_t *subscription, tag_t *tag, uint64_t first)
{
    const record_t *oldest = queue_at(&tag->kept, 0);
    if (subscription->is_witnessed || !oldest || oldest->number >= first)
        return;
    if (tag->is_numbered) {
        subscription->was_passed_over = true;
        return;
    }
    for (size_t i = 0; i < tag->kept.count; i++)
        ((record_t *)queue_at(&tag->kept, i))->number = first + i;
    tag->next = first + tag->kept.count;
}

void sending_release(subscription_t *subscription, uint64_t key, uint64_t done)
{
    tag_t *tag = table_find(&subscription->tags, key);
    mark_t *mark = tag ? view_mark(&subscription->view, key) : NULL;
    if (!mark)
        return;
    postpone(subscription, tag, done);
    mark->done = MAX(mark->done, done);
    for (record_t *record; (record = queue_at(&tag->kept, 0)) && record->number < done;) {
        tag->bytes -= record->body.size;
        subscription->stalled_since = 0;
        backlog_release(queue_pop(&tag->kept));
    }
}

static void replay_tag(subscription_t *subscription, const tag_t *tag)
{
    const mark_t *mark = table_find(&subscription->view.marks, tag->key);
    uint64_t said = mark ? mark->done : 0;
    for (size_t i = 0; i < tag->kept.count; i++) {
        const record_t *record = queue_at(&tag->kept, i);
        send_up(subscription, *record);
        said = record->number + 1;
    }
    /* An empty bundle says that it has no part in the waves up to there. */
    if (said < tag->next)
        send_up(subscription, (record_t){.kind = RECORD_WAVE,
                                         .tag = tag->key,
                                         .number = tag->next - 1,
                                         .body = {"", 1}});
}

static void replay_tags(subscription_t *subscription)
{
    FOR_EACH_VALUE (const tag_t, tag, subscription->tags)
        replay_tag(subscription, tag);
}

void sending_replay(subscription_t *subscription)
{
    const table_t *marks = &subscription->view.marks;
    backlog_drop_waves(&subscription->backlog);
    for (size_t i = 0; i < marks->count && subscription->waves != NO_WAVES; i++) {
        const mark_t *mark = marks->items[i].value;
        tag_t *tag = tag_for(subscription, marks->items[i].key);
        if (!tag)
            return;
        postpone(subscription, tag, mark->emitted);
        tag->next = MAX(tag->next, mark->emitted);
        sending_release(subscription, tag->key, mark->done);
    }
    if (subscription->is_witnessed)
        replay_tags(subscription);
}

void sending_witnessed(subscription_t *subscription, const record_t *record)
{
    if (subscription->is_witnessed || !is_current(subscription, record))
        return;
    subscription->is_witnessed = true;
    replay_tags(subscription);
}

uint64_t sending_bytes(const subscription_t *subscription)
{
    uint64_t bytes = 0;
    FOR_EACH_VALUE (const tag_t, tag, subscription->tags)
        bytes += tag->bytes;
    return bytes;
}

bool sending_is_done(const subscription_t *subscription)
{
    if (subscription->is_settled && subscription->view.fronts.ranges.count == 0)
        return true;
    FOR_EACH_VALUE (const tag_t, tag, subscription->tags)
        if (tag->kept.count > 0)
            return false;
    return subscription->backlog.count == 0;
}
