/* A shard that no living member has held starts from the backend. Only its keys are read: each
 * value starts as evicted. Until then its version is 0, and it moves between members as an empty
 * one, so keys that are too many for the first member to start can wait for the others. */
#include "store/server/persist.h"

static const double RELOAD_PAUSE = 2;

weir_status_t reload_check(const job_t *job)
{
    const member_t *member = job->session->member;
    const persister_t *persister = member->persister;
    bool needs_keys = job->shard ? shard_is_unknown(member, job->shard)
                                 : job->ask.header.type == ASK_LIST_ROWS && persister->must_reload;
    if (!needs_keys)
        return WEIR_OK;
    return persister->reload_failure.status ? failure_raise(&persister->reload_failure) : WEIR_BUSY;
}

static bool reload_prepare(persister_t *persister)
{
    if (!persister->must_reload)
        return false;
    double pause = clock_left(persister->reload_after);
    if (pause > 0) {
        persist_pause(persister, pause);
        return false;
    }
    member_t *member = persister->member;
    persister->must_reload = false;
    for (size_t i = 0; i < SHARDS; i++) {
        const shard_t *shard = &member->shards[i];
        persister->task.shards[i] = shard->role == ROLE_PRIMARY && shard_is_unknown(member, shard);
        persister->must_reload |= persister->task.shards[i];
    }
    if (!persister->must_reload)
        weir_channel_resume(member->server->endpoint);
    return persister->must_reload;
}

static weir_status_t add_key(const weir_stored_key_t *key, uint64_t size, void *context)
{
    persister_t *persister = context;
    member_t *member = persister->member;
    weir_server_t *server = member->server;
    if (key->shard >= SHARDS || !persister->task.shards[key->shard] ||
        key->bucket.size > WEIR_BUCKET_MAX || key->row.size > WEIR_KEY_MAX ||
        key->column.size > WEIR_KEY_MAX)
        return fail(WEIR_INVALID, "the backend gave a key that was not asked for, or is too long");
    char name[WEIR_BUCKET_MAX + WEIR_KEY_MAX];
    append_bytes(append_bytes(name, key->bucket), key->row);
    row_name_t row =
        row_name((weir_bytes_t){name, key->bucket.size + key->row.size}, (uint8_t)key->bucket.size);

    HOLDING(server->endpoint);
    if (persister->epoch_waits || persister->task.disowned || persister->stopping)
        return fail(WEIR_CANCELLED, "the pool's members have changed");
    if (!heap_has_room(&server->heap, 0))
        evict_for(server, 0);
    if (!heap_has_room(&server->heap, 0))
        return fail(WEIR_FULL,
                    "the keys alone do not fit in its %s; add members or raise its memory",
                    size_text(server->heap.budget).s);
    item_t *item = item_of_evicted(&server->heap, &row, key->column, size);
    if (!item)
        return fail_memory();
    item_t *old;
    weir_status_t status = shelf_swap(&server->heap, &persister->task.shelves[key->shard], &row,
                                      key->column, item, &old);
    item_free(&server->heap, status == WEIR_OK ? old : item);
    return status;
}

static weir_status_t reload_run(persister_t *persister)
{
    const backend_t *backend = &persister->backend;
    weir_status_t status =
        backend->calls.enumerate(backend->state, persister->task.shards, add_key, persister);
    if (status != WEIR_CORRUPT)
        TRY(status);
    else
        log_warning("pool '%s': %s", persister->member->path, weir_last_error());
    return task_check(persister);
}

static void note_failure(persister_t *persister, weir_status_t status)
{
    const member_t *member = persister->member;
    bool is_new = persister->reload_failure.status == WEIR_OK;
    persister->reload_failure.status = WEIR_OK;
    failure_keep(&persister->reload_failure,
                 status_context(status == WEIR_FULL ? WEIR_FULL : WEIR_IO,
                                "%s cannot reload pool '%s'", member->server->name.s,
                                member->path));
    if (is_new)
        log_warning("%s", weir_last_error());
    persister->reload_after = persist_pause(persister, RELOAD_PAUSE);
}

static void install(member_t *member, shard_t *shard, shelf_t *shelf)
{
    shelf_clear(&member->server->heap, &shard->shelf);
    shard->shelf = *shelf;
    *shelf = (shelf_t){0};
    shard->version = member->self.id + ++member->serial;
    for (size_t i = 0; i < shard->follower_count; i++) {
        if (shard->followers[i].state == FOLLOWER_IN_STEP) {
            shard->followers[i].state = FOLLOWER_UNKNOWN;
            member->out_of_step++;
        }
    }
}

static void reload_finish(persister_t *persister, weir_status_t status)
{
    member_t *member = persister->member;
    if (status != WEIR_OK) {
        if (status != WEIR_CANCELLED)
            note_failure(persister, status);
        return;
    }
    for (size_t i = 0; i < SHARDS; i++)
        if (persister->task.shards[i])
            install(member, &member->shards[i], &persister->task.shelves[i]);
    persister->must_reload = false;
    primary_reach_out(member);
}

const task_kind_t reload_task = {reload_prepare, NULL, reload_run, reload_finish};
