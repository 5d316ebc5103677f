/* Saving. A task takes whole shards as they stand between two changes, so it holds no half of one.
 */
#include "store/server/persist.h"

/* A task takes no further shard once it has so much. */
#define SAVE_BYTES (64 * MIB)
enum { SAVE_KEYS = 1024 };

static const double SAVE_PAUSE = 0.2;

static bool is_failing(const persister_t *persister)
{
    return persister->save_failure.status != WEIR_OK;
}

/* ---- What jobs ask ---- */

weir_status_t save_admit(const job_t *job)
{
    const member_t *member = job->session->member;
    const persister_t *persister = member->persister;
    unsigned type = job->ask.header.type;
    if (member->gone)
        return WEIR_BUSY;
    /* A drop may be what frees the disk. */
    if (is_failing(persister))
        return type == ASK_DROP || type == ASK_DROP_ROW ? WEIR_OK
                                                        : failure_raise(&persister->save_failure);
    return persister->backlog < MIN(4 * MIB, member->server->heap.budget / 32) ? WEIR_OK
                                                                               : WEIR_BUSY;
}

weir_status_t save_note(const job_t *job, const edit_t *edits, size_t count)
{
    member_t *member = job->session->member;
    persister_t *persister = member->persister;
    uint16_t shard = job->ask.header.shard;
    for (const edit_t *edit = edits; edit != edits + count; edit++) {
        full_key_t key = {shard, job->ask.row, item_column(edit->new ? edit->new : edit->old)};
        TRY(unsaved_note(member, &key, edit->new));
    }
    unsaved_t *unsaved = &persister->unsaved[shard];
    if (count > 0 && is_failing(persister)) {
        TAILQ_REMOVE(&persister->queue, unsaved, node);
        TAILQ_INSERT_HEAD(&persister->queue, unsaved, node);
        unsaved->failed = false;
    }
    return WEIR_OK;
}

weir_status_t save_standing(const member_t *member, const shard_t *shard, uint64_t serial)
{
    const persister_t *persister = member->persister;
    const unsaved_t *unsaved = &persister->unsaved[shard_number(member, shard)];
    if (persister->write_behind || !unsaved->queued || serial < unsaved->saved_before)
        return WEIR_OK;
    if (!unsaved->failed)
        return WEIR_BUSY;
    return fail(WEIR_TIMEOUT, "the change is made in memory, but not yet persisted: %s",
                persister->save_failure.text);
}

weir_status_t save_check_finished(const member_t *member)
{
    const persister_t *persister = member->persister;
    if (!persister || TAILQ_EMPTY(&persister->queue) || (member->gone && !member->current))
        return WEIR_OK;
    return fail(WEIR_TIMEOUT, "changes to pool '%s' remain to be persisted%s%s", member->path,
                is_failing(persister) ? ": " : "",
                is_failing(persister) ? persister->save_failure.text : "");
}

/* ---- The task ---- */

/* A value that is with its producer goes when that does, and so is saved as none. */
static bool add_key(task_t *task, const full_key_t *key, const item_t *item, uint64_t *bytes)
{
    chore_t *chore = task_add(task, key);
    if (!chore || !item || item->kind == ITEM_REFERENCE)
        return chore;
    chore->value = item_bytes(item);
    *bytes += chore->value.size;
    if (item_blob(item)) {
        chore->blob = blob_retain(item_blob(item));
        return true;
    }
    void *copy = scratch_take(&task->bytes, chore->value.size + 1);
    if (copy)
        append_bytes(copy, chore->value);
    return (chore->value.data = copy);
}

static bool add_shard(persister_t *persister, uint16_t shard, uint64_t *bytes)
{
    const member_t *member = persister->member;
    const unsaved_t *unsaved = &persister->unsaved[shard];
    task_t *task = &persister->task;
    bool whole =
        ARRAY_PUSH(task->cuts, (cut_t){shard, member->shards[shard].serial, unsaved->count});
    weir_cursor_t in = weir_cursor(unsaved->records.data, unsaved->records.size);
    for (full_key_t key; whole && unsaved_next(&in, &key);) {
        item_t *item = item_at(member, &key);
        if (item && (item->marked || item->kind == ITEM_EVICTED))
            continue;
        if (item)
            item->marked = true;
        whole = add_key(task, &key, item, bytes);
    }
    unsaved_mark(persister, shard, false);
    return whole;
}

/* After a failure shards are tried one at a time, so that one value holds up no others. */
static bool save_prepare(persister_t *persister)
{
    const member_t *member = persister->member;
    const task_t *task = &persister->task;
    double pause = persister->save_after > 0 ? clock_left(persister->save_after) : 0;
    if (pause > 0) {
        persist_pause(persister, pause);
        return false;
    }
    uint64_t bytes = 0;
    TAILQ_EACH (unsaved, &persister->queue, node) {
        uint16_t number = (uint16_t)(unsaved - persister->unsaved);
        const shard_t *shard = &member->shards[number];
        if (shard->source || !(member->gone || shard_can_change(shard)))
            continue;
        if (!add_shard(persister, number, &bytes)) {
            persister->save_after = persist_pause(persister, SAVE_PAUSE);
            return false;
        }
        if (is_failing(persister) || bytes >= SAVE_BYTES || task->chores.count >= SAVE_KEYS)
            break;
    }
    return task->cuts.count > 0;
}

/* When all the members leave together, a follower may have gone already, and none will take over.
 */
static bool save_may_start(const persister_t *persister)
{
    const member_t *member = persister->member;
    for (size_t i = 0; i < persister->task.cuts.count && !member->gone; i++) {
        const cut_t *cut = &persister->task.cuts.items[i];
        if (!shard_is_safe(&member->shards[cut->shard], cut->serial))
            return false;
    }
    return true;
}

static weir_status_t cancel_if_replaced(persister_t *persister)
{
    const backend_t *backend = &persister->backend;
    weir_status_t status = task_check(persister);
    if (status != WEIR_OK && backend->calls.cancel)
        backend->calls.cancel(backend->state);
    return status;
}

static weir_status_t save_run(persister_t *persister)
{
    const backend_t *backend = &persister->backend;
    for (size_t i = 0; i < persister->task.chores.count; i++) {
        /* The batch exists by now, so a successor's fence will find it. A backend may start to make
         * its changes before the flush. */
        if (i == 1)
            TRY(cancel_if_replaced(persister));
        const chore_t *chore = &persister->task.chores.items[i];
        weir_stored_key_t key = stored_key(&chore->key);
        weir_status_t status = chore->value.data
                                   ? backend->calls.store(backend->state, &key, chore->value)
                                   : backend->calls.remove(backend->state, &key);
        if (status != WEIR_OK)
            return status_context(status, "%s", key_text((weir_key_t){key.row, key.column}).s);
    }
    TRY(cancel_if_replaced(persister));
    return backend->calls.flush(backend->state);
}

static void note_saved(persister_t *persister, const cut_t *cut)
{
    member_t *member = persister->member;
    const shard_t *shard = &member->shards[cut->shard];
    unsaved_t *unsaved = &persister->unsaved[cut->shard];
    unsaved_trim(member, cut->shard, unsaved->count - cut->count);
    unsaved->saved_before = cut->serial + 1;
    for (size_t i = 0; i < shard->follower_count; i++)
        if (shard->followers[i].state == FOLLOWER_IN_STEP)
            unsaved_send_count(shard->followers[i].peer, cut->shard);
}

static void note_failure(persister_t *persister, weir_status_t status)
{
    const member_t *member = persister->member;
    bool is_new = !is_failing(persister);
    persister->save_failure.status = WEIR_OK;
    failure_keep(&persister->save_failure, status_context(status == WEIR_FULL ? WEIR_FULL : WEIR_IO,
                                                          "%s cannot persist pool '%s'",
                                                          member->server->name.s, member->path));
    if (is_new)
        log_warning("%s; it refuses puts until it can", weir_last_error());
    for (size_t i = 0; i < persister->task.cuts.count; i++) {
        unsaved_t *unsaved = &persister->unsaved[persister->task.cuts.items[i].shard];
        unsaved->failed = true;
        TAILQ_REMOVE(&persister->queue, unsaved, node);
        TAILQ_INSERT_TAIL(&persister->queue, unsaved, node);
    }
    persister->save_after = persist_pause(persister, SAVE_PAUSE);
}

static void save_finish(persister_t *persister, weir_status_t status)
{
    if (status == WEIR_BUSY || status == WEIR_CANCELLED)
        return;
    persister->save_after = 0;
    if (status != WEIR_OK)
        note_failure(persister, status);
    for (size_t i = 0; status == WEIR_OK && i < persister->task.cuts.count; i++)
        note_saved(persister, &persister->task.cuts.items[i]);
    if (is_failing(persister) && TAILQ_EMPTY(&persister->queue)) {
        log_warning("pool '%s' is being persisted again", persister->member->path);
        persister->save_failure.status = WEIR_OK;
    }
    answers_release(persister->member);
}

const task_kind_t save_task = {save_prepare, save_may_start, save_run, save_finish};
