/* Jobs that wait for a change: gets, operators and subscriptions. They are found by a hash of what
 * they await; a job that a collision wakes only finds that it must wait again. A change wakes all
 * that await it, but of those in line only the oldest. So does a departure, of the operators whose
 * last run has asked about it. */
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

uint64_t park_line_key(const job_t *job)
{
    return park_key(job, NULL) + 1;
}

static uint64_t age_of(const table_node_t *node)
{
    return OWNER_OF(node, job_t, parked)->age;
}

/* The oldest in a line that is younger than the job, or NULL. A job that has had its turn in vain
 * belongs at the front, and nearly any other at the back. */
static table_node_t *next_in_line(const table_t *parked, const job_t *job)
{
    table_node_t *node = table_find_last(parked, job->awaited);
    if (!node || age_of(node) < job->age)
        return NULL;
    for (node = NULL; (node = table_find(parked, job->awaited, node)) && age_of(node) < job->age;)
        continue;
    return node;
}

void park_add(job_t *job)
{
    table_t *parked = &job->session->member->parked;
    table_node_t *next = job->in_line ? next_in_line(parked, job) : NULL;
    if (next)
        table_add_before(parked, &job->parked, next);
    else
        table_add(parked, &job->parked, job->awaited);
    if (job->minds)
        table_add(&job->session->member->minding, &job->minding, client_key(job->minded));
    job->place = JOB_IN_TABLE;
}

static void stop_minding(job_t *job)
{
    if (job->minds)
        table_remove(&job->session->member->minding, &job->minding);
    job->minds = false;
}

void park_wake(job_t *job)
{
    member_t *member = job->session->member;
    job_list_t *woken = &member->server->woken;
    table_remove(&member->parked, &job->parked);
    stop_minding(job);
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

static void wake_first(member_t *member, uint64_t key)
{
    table_node_t *first = table_find(&member->parked, key, NULL);
    if (first)
        park_wake(OWNER_OF(first, job_t, parked));
}

void park_pass_turn(job_t *job)
{
    if (job->in_line)
        wake_first(job->session->member, job->awaited);
    job->in_line = false;
}

static int by_age(const void *a, const void *b)
{
    uint64_t first = (*(job_t *const *)a)->age;
    uint64_t second = (*(job_t *const *)b)->age;
    return (first > second) - (first < second);
}

static bool is_behind_another(const job_t *job)
{
    return job->in_line &&
           table_find(&job->session->member->parked, job->awaited, NULL) != &job->parked;
}

void park_cancel(job_t *job)
{
    bool minded_for_its_line = job->minds && !is_behind_another(job);
    table_remove(&job->session->member->parked, &job->parked);
    stop_minding(job);
    if (minded_for_its_line)
        park_pass_turn(job);
}

typedef ARRAY_OF(job_t *) job_array_t;

/* One that is behind another in line stops minding: it is run when that one is done, or goes. */
static void gather(table_node_t *node, job_array_t *jobs)
{
    job_t *job = OWNER_OF(node, job_t, minding);
    stop_minding(job);
    if (!is_behind_another(job) && !ARRAY_PUSH(*jobs, job))
        park_wake(job);
}

static void gather_minding(const table_t *minding, uint64_t client, job_array_t *jobs)
{
    for (table_node_t *node; (node = table_find(minding, client_key(client), NULL));)
        gather(node, jobs);
}

/* Sorted first, since waking them in any other order is quadratic. */
void park_announce_departure(member_t *member, uint64_t client)
{
    job_array_t jobs = {0};
    if (client == ANY_CLIENT) {
        for (size_t i = 0; i < member->minding.size; i++)
            TAILQ_EACH (node, &member->minding.chains[i], chain)
                gather(node, &jobs);
    } else {
        gather_minding(&member->minding, client, &jobs);
        gather_minding(&member->minding, ANY_CLIENT, &jobs);
    }
    if (jobs.count > 0)
        qsort((void *)jobs.items, jobs.count, sizeof(job_t *), by_age);
    for (size_t i = 0; i < jobs.count; i++)
        park_wake(jobs.items[i]);
    free((void *)jobs.items);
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
    wake_first(member, park_line_key(job));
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
