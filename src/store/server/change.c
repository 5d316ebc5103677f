/* Changes to a row at its primary. Edits are made in place, and what they replace is kept until the
 * change is known to fit, here and at every replica. */
#include "store/server/persist.h"

change_t change_begin(job_t *job)
{
    weir_server_t *server = job->session->member->server;
    server->edits.count = 0;
    return (change_t){job, server, heap_in_use(&server->heap), 0};
}

static weir_status_t fail_full(weir_server_t *server, uint64_t bytes)
{
    server->shortfall = bytes;
    return fail(WEIR_FULL,
                "%s has no room for %s more: it uses %s of its %s; drop values, add members or "
                "raise its memory",
                server->name.s, size_text(bytes).s, size_text(heap_in_use(&server->heap)).s,
                size_text(server->heap.budget).s);
}

weir_status_t change_blob(const job_t *job, uint64_t size, blob_t **blob)
{
    weir_server_t *server = job->session->member->server;
    if (size <= VALUE_MAX && !heap_has_room(&server->heap, blob_cost(size)))
        return fail_full(server, size);
    return blob_create(&server->heap, size, blob);
}

/* A change that frees as much as it takes may go past the limit for new data, so that a full store
 * can still be emptied. */
static weir_status_t check_room(const change_t *change, bool is_final)
{
    const heap_t *heap = &change->server->heap;
    if (heap_in_use(heap) <= change->in_use || heap_has_room(heap, 0))
        return WEIR_OK;
    bool may_exceed = !is_final || change->cost <= 0;
    if (may_exceed && heap_in_use(heap) <= heap->budget)
        return WEIR_OK;
    weir_status_t status = fail_full(change->server, (uint64_t)MAX(change->cost, 1));
    change->server->shortfall = 1; /* the change has taken that memory already */
    return status;
}

static weir_status_t prepare_edit(change_t *change, bool adds)
{
    const job_t *job = change->job;
    weir_server_t *server = change->server;
    uint64_t growth = adds ? shelf_growth(&job->shard->shelf) : 0;
    if (growth > 0 && !heap_has_room(&server->heap, growth) &&
        shelf_columns(&job->shard->shelf, &job->ask.row) == 0)
        return fail_full(server, growth);
    if (adds)
        TRY(check_room(change, false));
    return ARRAY_RESERVE(server->edits, server->edits.count + 1) ? WEIR_OK : fail_memory();
}

weir_status_t change_edit(change_t *change, weir_bytes_t column, item_t *item)
{
    const job_t *job = change->job;
    weir_server_t *server = change->server;
    item_t *old = NULL;
    weir_status_t status = prepare_edit(change, item != NULL);
    if (status == WEIR_OK)
        status = shelf_swap(&server->heap, &job->shard->shelf, &job->ask.row, column, item, &old);
    if (status != WEIR_OK) {
        item_free(&server->heap, item);
        return status;
    }
    if (!item && !old)
        return WEIR_NOT_FOUND;
    server->edits.items[server->edits.count++] = (edit_t){old, item, false};
    change->cost += (int64_t)item_cost(item) - (int64_t)item_cost(old);
    return WEIR_OK;
}

static weir_status_t put_small(change_t *change, weir_bytes_t column, item_kind_t kind, size_t size,
                               void **data)
{
    item_t *item = item_create(&change->server->heap, &change->job->ask.row, column, kind, size);
    if (!item)
        return fail_memory();
    if (*data && size > 0)
        memcpy(item->payload, *data, size);
    *data = item->payload;
    return change_edit(change, column, item);
}

weir_status_t change_put(change_t *change, weir_bytes_t column, blob_t *blob, size_t size,
                         void **data)
{
    if (!blob && size <= SMALL_VALUE_MAX)
        return put_small(change, column, ITEM_SMALL, size, data);
    if (blob) {
        blob_retain(blob);
    } else {
        TRY(change_blob(change->job, size, &blob));
        if (*data)
            copy_value(blob->data, *data, size);
    }
    *data = blob->data;
    item_t *item = item_of_blob(&change->server->heap, &change->job->ask.row, column, blob);
    blob_release(blob);
    return item ? change_edit(change, column, item) : fail_memory();
}

void change_undo(change_t *change)
{
    const job_t *job = change->job;
    weir_server_t *server = change->server;
    while (server->edits.count > 0) {
        const edit_t *edit = &server->edits.items[--server->edits.count];
        item_t *undone;
        shelf_swap(&server->heap, &job->shard->shelf, &job->ask.row,
                   item_column(edit->new ? edit->new : edit->old), edit->old, &undone);
        item_free(&server->heap, undone);
    }
    shelf_tidy(&server->heap, &job->shard->shelf, &job->ask.row);
    change->cost = 0;
}

/* ---- Ending ---- */

static void release_reference(const job_t *job, const item_t *item)
{
    const reference_t *reference = (const reference_t *)item->payload;
    const client_t *producer = client_find(job->session->member, reference->producer);
    if (producer && producer->session)
        answer_notice(producer->session, job->shard, ANSWER_RELEASE, reference->token);
}

static void free_replaced(const change_t *change)
{
    const job_t *job = change->job;
    weir_server_t *server = change->server;
    bool dropped = false;
    for (size_t i = 0; i < server->edits.count; i++) {
        const edit_t *edit = &server->edits.items[i];
        if (edit->old && edit->old->kind == ITEM_REFERENCE && !edit->moved)
            release_reference(job, edit->old);
        item_free(&server->heap, edit->old);
        dropped |= !edit->new;
    }
    if (dropped)
        shelf_tidy(&server->heap, &job->shard->shelf, &job->ask.row);
}

/* Of a job that made no edit, and so could be run again. A put or a drop that failed might then
 * succeed out of its turn, so it is remembered while the budget allows. */
static bool is_worth_remembering(const job_t *job)
{
    const heap_t *heap = &job->session->member->server->heap;
    return job->ask.header.type != ASK_OPERATE && heap_in_use(heap) < heap_outer_limit(heap);
}

static bool adds_or_drops(const edit_t *edits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!edits[i].old || !edits[i].new)
            return true;
    return false;
}

/* Every change passes through here, once it is certain. */
static verdict_t conclude(change_t *change, weir_status_t status, const weir_bytes_t *reply,
                          uint64_t credit)
{
    job_t *job = change->job;
    session_t *session = job->session;
    const edit_t *edits = change->server->edits.items;
    size_t count = change->server->edits.count;
    const ask_header_t *header = &job->ask.header;
    result_t result = {session->id, header->sequence, header->slot, status, {0}};
    if (session->member->persister && save_note(job, edits, count) != WEIR_OK) {
        change_undo(change);
        return answer_failure(job, WEIR_NO_MEMORY);
    }
    bool remembered = reply && (count > 0 || is_worth_remembering(job));
    if (remembered) {
        result.reply = status == WEIR_FULL ? (weir_bytes_t){0} : *reply;
        if (outcome_keep(session->member, job->shard, session->client, &result) != WEIR_OK) {
            change_undo(change);
            return answer_failure(job, WEIR_NO_MEMORY);
        }
    }
    if (remembered || count > 0)
        shard_replicate(job, edits, count, remembered ? &result : NULL, credit);
    park_announce(job, edits, count);
    if (change->server->stretch_count > 0 && adds_or_drops(edits, count))
        stretches_note(job);
    free_replaced(change);
    if (!reply)
        return JOB_PARKED;
    answer_with(job, ANSWER_DONE, status, *reply);
    return JOB_DONE;
}

/* Whether a job that found no room for so much should be run again. */
static bool room_is_coming(member_t *member, uint64_t bytes)
{
    bool evicted = evict_for(member->server, bytes);
    member->unblocked |= evicted;
    return evicted || evict_await(member, bytes);
}

verdict_t change_fail(change_t *change, weir_status_t status, const char *text)
{
    const weir_server_t *server = change->server;
    uint64_t taken = heap_in_use(&server->heap) - MIN(change->in_use, heap_in_use(&server->heap));
    change_undo(change);
    if (status == WEIR_FULL && server->shortfall > 0 &&
        room_is_coming(change->job->session->member, taken + server->shortfall))
        return JOB_BLOCKED;
    return conclude(change, status, &(weir_bytes_t){text, strlen(text)}, 0);
}

verdict_t change_commit(change_t *change, const weir_bytes_t *reply)
{
    const job_t *job = change->job;
    uint64_t credit = (uint64_t)MAX(change->cost, 0);
    /* A replica has the old value until all of the new one has come. */
    if (job->blob && job->ask.header.type == ASK_PUT)
        credit = MAX(credit, blob_cost(job->blob->size));
    weir_status_t status = check_room(change, true);
    if (status == WEIR_OK && job->shard->follower_count > 0)
        status = shard_check_credit(job->shard, credit);
    if (status == WEIR_OK)
        return conclude(change, WEIR_OK, reply, credit);
    if (status != WEIR_BUSY)
        return change_fail(change, status, weir_last_error());
    change_undo(change);
    return JOB_BLOCKED;
}

/* ---- Puts and drops ---- */

static weir_status_t put(change_t *change)
{
    const ask_t *ask = &change->job->ask;
    void *data = (void *)ask->body.data;
    if (!(ask->header.flags & ASK_REFERENCE))
        return change_put(change, ask->column, change->job->blob, ask->body.size, &data);
    if (ask->body.size <= sizeof(reference_t) || ask->body.size > SMALL_VALUE_MAX)
        return fail_malformed();
    return put_small(change, ask->column, ITEM_REFERENCE, ask->body.size, &data);
}

verdict_t run_put(job_t *job)
{
    change_t change = change_begin(job);
    if ((job->ask.header.flags & ASK_IF_ABSENT) &&
        shelf_find(&job->shard->shelf, &job->ask.row, job->ask.column))
        return change_fail(&change, WEIR_BUSY, "");
    weir_status_t status = put(&change);
    return status == WEIR_OK ? change_commit(&change, &(weir_bytes_t){0})
                             : change_fail(&change, status, weir_last_error());
}

verdict_t run_drop(job_t *job)
{
    change_t change = change_begin(job);
    weir_status_t status = WEIR_NOT_FOUND;
    if (job->ask.header.type == ASK_DROP)
        status = change_edit(&change, job->ask.column, NULL);
    else
        for (const item_t *item;
             status != WEIR_NO_MEMORY &&
             (item = shelf_seek(&job->shard->shelf, &job->ask.row, (weir_bytes_t){0}, false));)
            status = change_edit(&change, item_column(item), NULL);
    return status == WEIR_OK
               ? change_commit(&change, &(weir_bytes_t){0})
               : change_fail(&change, status, status == WEIR_NOT_FOUND ? "" : weir_last_error());
}
