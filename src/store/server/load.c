/* Bringing evicted values back for the jobs that need them. Such a job is blocked, and is run again
 * as soon as a task ends, before anything can be evicted to make room for the next. */
#include "store/server/persist.h"

enum { LOAD_KEYS = 1024 };

#define LOAD_BYTES (4 * MIB)

/* ---- What jobs ask ---- */

static uint64_t read_ahead_limit(const member_t *member)
{
    return MIN(LOAD_BYTES, member->server->heap.budget / 16);
}

static bool is_same_key(const full_key_t *a, const full_key_t *b)
{
    return a->shard == b->shard && a->row.bucket_size == b->row.bucket_size &&
           bytes_equal(a->row.bytes, b->row.bytes) && bytes_equal(a->column, b->column);
}

/* An evicted item is `used` from when it is asked for until it has been tried. */
static weir_status_t want(job_t *job, item_t *item)
{
    weir_buffer_t *wanted = &job->session->member->persister->wanted;
    if (item->used)
        return WEIR_OK;
    size_t before = wanted->size;
    full_key_encode(wanted, &(full_key_t){job->ask.header.shard, job->ask.row, item_column(item)});
    if (wanted->failed) {
        wanted->size = before;
        wanted->failed = false;
        return fail_memory();
    }
    item->used = true;
    job->loaded += item_value_size(item);
    return WEIR_OK;
}

weir_status_t load_for(job_t *job, item_t *item, bool ahead)
{
    const member_t *member = job->session->member;
    const persister_t *persister = member->persister;
    full_key_t key = {job->ask.header.shard, job->ask.row, item_column(item)};
    if (persister->unloadable && is_same_key(persister->unloadable, &key))
        return failure_raise(&persister->task.outcome);
    /* Its later values are pushing its earlier ones out. */
    if (ahead && job->loaded > 2 * member->server->heap.budget)
        return fail(WEIR_FULL,
                    "the values that this needs do not fit in the %s of %s at once; ask for fewer, "
                    "or raise its memory",
                    size_text(member->server->heap.budget).s, member->server->name.s);
    ahead = ahead && !item->used;
    TRY(want(job, item));
    uint64_t bytes = 0;
    for (size_t seen = 1; ahead && seen < LOAD_KEYS; seen++) {
        item = shelf_seek(&job->shard->shelf, &job->ask.row, item_column(item), true);
        if (!item || (bytes += item_value_size(item)) > read_ahead_limit(member))
            break;
        if (item->kind == ITEM_EVICTED)
            TRY(want(job, item));
    }
    return fail(WEIR_BUSY, "the value must be loaded");
}

/* ---- The task ---- */

static weir_status_t make_item(member_t *member, chore_t *chore, uint64_t size)
{
    weir_server_t *server = member->server;
    heap_t *heap = &server->heap;
    const full_key_t *key = &chore->key;
    bool is_small = size <= SMALL_VALUE_MAX;
    weir_status_t status = evict_make_room(member, is_small ? 0 : blob_cost(size));
    if (status == WEIR_FULL)
        return fail(status, "%s has no room for its %s; release values, or raise its memory of %s",
                    server->name.s, size_text(size).s, size_text(heap->budget).s);
    TRY(status);
    blob_t *blob = NULL;
    if (!is_small)
        TRY(blob_create(heap, size, &blob));
    chore->item = blob ? item_of_blob(heap, &key->row, key->column, blob)
                       : item_create(heap, &key->row, key->column, ITEM_SMALL, size);
    blob_release(blob);
    if (!chore->item)
        return fail_memory();
    chore->value = item_bytes(chore->item);
    return WEIR_OK;
}

static void keep_failure(task_t *task, const chore_t *chore, weir_status_t status)
{
    weir_stored_key_t key = stored_key(&chore->key);
    /* The key exists and nothing was changed, whatever the backend's status would suggest. */
    if (status == WEIR_NOT_FOUND)
        status = WEIR_CORRUPT;
    else if (status != WEIR_CORRUPT && status != WEIR_FULL && status != WEIR_NO_MEMORY)
        status = WEIR_IO;
    failure_keep(&task->outcome, status_context(status, "cannot load %s",
                                                key_text((weir_key_t){key.row, key.column}).s));
}

/* A value for which there is no room ends the task, as a chore with no item. */
static bool load_prepare(persister_t *persister)
{
    task_t *task = &persister->task;
    weir_buffer_t *wanted = &persister->wanted;
    uint64_t bytes = 0;
    while (persister->wanted_from < wanted->size && task->chores.count < LOAD_KEYS) {
        weir_cursor_t in = weir_cursor(wanted->data + persister->wanted_from,
                                       wanted->size - persister->wanted_from);
        full_key_t key = full_key_decode(&in);
        const item_t *item = item_at(persister->member, &key);
        weir_status_t status = WEIR_OK;
        if (item && item->kind == ITEM_EVICTED) {
            bytes += item_value_size(item);
            if (task->chores.count > 0 && bytes > read_ahead_limit(persister->member))
                break;
            chore_t *chore = task_add(task, &key);
            if (!chore)
                break;
            status = make_item(persister->member, chore, item_value_size(item));
            if (status != WEIR_OK && (status == WEIR_BUSY || task->chores.count > 1)) {
                task->chores.count--;
                break;
            }
            if (status != WEIR_OK)
                keep_failure(task, chore, status);
        }
        persister->wanted_from = wanted->size - in.left;
        if (status != WEIR_OK)
            break;
    }
    if (persister->wanted_from > wanted->size / 2) {
        wanted->size -= persister->wanted_from;
        memmove(wanted->data, wanted->data + persister->wanted_from, wanted->size);
        persister->wanted_from = 0;
    }
    return task->chores.count > 0;
}

static weir_status_t load_run(persister_t *persister)
{
    const backend_t *backend = &persister->backend;
    task_t *task = &persister->task;
    for (size_t i = 0; i < task->chores.count; i++) {
        chore_t *chore = &task->chores.items[i];
        if (!chore->item)
            continue;
        weir_stored_key_t key = stored_key(&chore->key);
        weir_status_t status =
            backend->calls.load(backend->state, &key, (void *)chore->value.data, chore->value.size);
        chore->done = status == WEIR_OK;
        if (!chore->done) {
            keep_failure(task, chore, status);
            break;
        }
    }
    /* A member that was stopped may have read what its successor wrote. */
    weir_status_t status = task_check(persister);
    if (status != WEIR_OK)
        task->outcome.status = WEIR_OK;
    return status;
}

/* A key that was put meanwhile is not saved yet, and so cannot have been evicted again. */
static void load_finish(persister_t *persister, weir_status_t status)
{
    member_t *member = persister->member;
    task_t *task = &persister->task;
    for (size_t i = 0; i < task->chores.count; i++) {
        chore_t *chore = &task->chores.items[i];
        const full_key_t *key = &chore->key;
        if (status != WEIR_OK && status != WEIR_CANCELLED && !chore->done && !persister->unloadable)
            persister->unloadable = key;
        item_t *item = item_at(member, key);
        if (!item || item->kind != ITEM_EVICTED)
            continue;
        item->used = false;
        if (!chore->done || status == WEIR_CANCELLED)
            continue;
        chore->item->used = true;
        shelf_swap(&member->server->heap, &member->shards[key->shard].shelf, &key->row, key->column,
                   chore->item, &chore->item);
    }
    evict_note_progress(persister);
    member_stir(member);
    persister->unloadable = NULL;
}

const task_kind_t load_task = {load_prepare, NULL, load_run, load_finish};
