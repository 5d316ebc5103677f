/* Jobs that wait for a change: gets, operators and subscriptions. They are found by a hash of what
 * they await; a job that a collision wakes only finds that it must wait again. */
#include "store/server/server.h"

/* A subscriber that is further behind loses its connection, and starts again with a SYNC. */
#define SUBSCRIBER_BACKLOG_MAX (64 * MIB)

uint64_t park_key(const job_t *job, const weir_bytes_t *column)
{
    uint64_t row = hash_name((weir_bytes_t){&job->ask.header.shard, 2}, job->ask.row.hash);
    return column ? hash_name(*column, row) : row;
}

static uint64_t subscription_key(const job_t *job)
{
    return ~park_key(job, NULL);
}

void park_wake(job_t *job)
{
    member_t *member = job->session->member;
    job_list_t *woken = &member->server->woken;
    table_remove(&member->parked, &job->parked);
    job->place = JOB_WOKEN;
    job_t *older = TAILQ_LAST(woken, job_list);
    while (older && older->age > job->age)
        older = TAILQ_PREV(older, job_list, node);
    if (older)
        TAILQ_INSERT_AFTER(woken, older, job, node);
    else
        TAILQ_INSERT_HEAD(woken, job, node);
}

void park_run_woken(weir_server_t *server)
{
    for (job_t *job; (job = TAILQ_FIRST(&server->woken));) {
        TAILQ_REMOVE(&server->woken, job, node);
        job->place = JOB_LOOSE;
        job_dispatch(job);
    }
}

static void wake_all(member_t *member, uint64_t key)
{
    for (table_node_t *node = table_find(&member->parked, key, NULL), *next; node; node = next) {
        next = table_find(&member->parked, key, node);
        job_t *job = OWNER_OF(node, job_t, parked);
        if (job->ask.header.type != ASK_SUBSCRIBE)
            park_wake(job);
    }
}

void park_wake_operators(member_t *member)
{
    for (size_t i = 0; i < member->parked.size; i++) {
        TAILQ_EACH (node, &member->parked.chains[i], chain) {
            job_t *job = OWNER_OF(node, job_t, parked);
            if (job->ask.header.type == ASK_OPERATE)
                park_wake(job);
        }
    }
}

static weir_bytes_t edited_column(const edit_t *edit)
{
    return item_column(edit->new ? edit->new : edit->old);
}

static void report(const job_t *subscription, const edit_t *edit)
{
    weir_bytes_t column = edited_column(edit);
    const item_t *item = edit->new;
    change_header_t header = {.column_size = (uint16_t)column.size, .kind = WEIR_CHANGE_DROP};
    if (item) {
        header.kind = WEIR_CHANGE_PUT;
        header.size = item_value_size(item);
        header.has_value = item->kind == ITEM_SMALL;
    }
    weir_buffer_t *out = &subscription->session->out;
    size_t mark = answer_begin(subscription, ANSWER_CHANGE, WEIR_OK);
    weir_buffer_raw(out, &header, sizeof header);
    weir_buffer_raw(out, column.data, column.size);
    if (header.has_value)
        weir_buffer_raw(out, item->payload, item->payload_size);
    answer_end(subscription, mark, NULL, 0);
}

static void tell_subscribers(const job_t *job, const edit_t *edits, size_t count)
{
    const table_t *parked = &job->session->member->parked;
    uint64_t key = subscription_key(job);
    for (table_node_t *node = NULL; (node = table_find(parked, key, node));) {
        const job_t *other = OWNER_OF(node, job_t, parked);
        if (other->ask.header.type != ASK_SUBSCRIBE || other->shard != job->shard ||
            other->ask.row.bucket_size != job->ask.row.bucket_size ||
            !bytes_equal(other->ask.row.bytes, job->ask.row.bytes))
            continue;
        weir_connection_t *connection = other->session->line.connection;
        if (weir_connection_backlog(connection) > SUBSCRIBER_BACKLOG_MAX)
            weir_connection_drop(connection, fail(WEIR_FULL, "it fell behind a subscription"));
        for (size_t i = 0; i < count; i++)
            report(other, &edits[i]);
    }
}

void park_announce(const job_t *job, const edit_t *edits, size_t count)
{
    member_t *member = job->session->member;
    if (member->parked.count == 0 || count == 0)
        return;
    if (member->subscriptions > 0)
        tell_subscribers(job, edits, count);
    wake_all(member, park_key(job, NULL));
    for (size_t i = 0; i < count; i++) {
        weir_bytes_t column = edited_column(&edits[i]);
        wake_all(member, park_key(job, &column));
    }
}

verdict_t run_subscribe(job_t *job)
{
    change_header_t header = {.kind = WEIR_CHANGE_SYNC};
    answer_with(job, ANSWER_CHANGE, WEIR_OK, (weir_bytes_t){&header, sizeof header});
    job->awaited = subscription_key(job);
    return JOB_PARKED;
}
