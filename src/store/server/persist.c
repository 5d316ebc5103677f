/* The worker that calls the backend, and the choice of its tasks. */
#include "store/server/persist.h"

chore_t *task_add(task_t *task, const full_key_t *key)
{
    char *bytes = scratch_take(&task->bytes, key->row.bytes.size + key->column.size + 1);
    if (!bytes || !ARRAY_PUSH(task->chores, (chore_t){.key = *key}))
        return NULL;
    chore_t *chore = &task->chores.items[task->chores.count - 1];
    chore->key.row.bytes.data = bytes;
    chore->key.column.data = bytes = append_bytes(bytes, key->row.bytes);
    append_bytes(bytes, key->column);
    return chore;
}

static void task_clear(persister_t *persister)
{
    task_t *task = &persister->task;
    for (size_t i = 0; i < task->chores.count; i++) {
        blob_release(task->chores.items[i].blob);
        item_free(&persister->member->server->heap, task->chores.items[i].item);
    }
    for (size_t i = 0; task->kind == &reload_task && i < SHARDS; i++)
        shelf_clear(&persister->member->server->heap, &task->shelves[i]);
    scratch_reset(&task->bytes);
    task->chores.count = task->cuts.count = 0;
    task->kind = NULL;
    task->started = task->disowned = false;
    task->outcome.status = WEIR_OK;
}

weir_status_t task_check(persister_t *persister)
{
    HOLDING(persister->member->server->endpoint);
    if (persister->task.disowned || persister->stopping || !membership_is_sure(persister->member))
        return fail(WEIR_CANCELLED, "another member may have taken this one's place");
    return WEIR_OK;
}

/* ---- The worker ---- */

static weir_status_t run_task(persister_t *persister)
{
    const backend_t *backend = &persister->backend;
    if (persister->task.fences && backend->calls.fence)
        TRY(backend->calls.fence(backend->state));
    persister->task.fences = false;
    return persister->task.kind->run(persister);
}

static void *work(void *context)
{
    persister_t *persister = context;
    weir_endpoint_t *endpoint = persister->member->server->endpoint;
    for (;;) {
        while (sem_wait(&persister->work) != 0)
            continue;
        weir_endpoint_lock(endpoint);
        bool stopping = persister->stopping;
        weir_endpoint_unlock(endpoint);
        if (stopping)
            return NULL;
        weir_status_t status = run_task(persister);
        HOLDING(endpoint);
        failure_keep(&persister->task.outcome, status);
        weir_timer_set(persister->finishing, 0);
    }
}

static void finish(void *context)
{
    persister_t *persister = context;
    member_t *member = persister->member;
    task_t *task = &persister->task;
    if (!task->disowned)
        task->kind->finish(persister, failure_raise(&task->outcome));
    task_clear(persister);
    TAILQ_EACH (each, &member->server->members, node)
        each->unblocked = true;
    if (persister->epoch_waits) {
        persister->epoch_waits = false;
        membership_review(member);
    }
    weir_channel_resume(member->server->endpoint);
    server_settle(member->server);
}

static void wake(void *context)
{
    server_settle(((persister_t *)context)->member->server);
}

double persist_pause(persister_t *persister, double seconds)
{
    double over = clock_deadline(seconds);
    weir_timer_set(persister->waking, seconds);
    return over;
}

/* Loads and saves take turns. */
static bool choose_task(persister_t *persister)
{
    bool loaded_last = persister->last == &load_task;
    const task_kind_t *kinds[] = {&reload_task, loaded_last ? &save_task : &load_task,
                                  loaded_last ? &load_task : &save_task};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i]->prepare(persister)) {
            persister->last = persister->task.kind = kinds[i];
            return true;
        }
        task_clear(persister);
    }
    return false;
}

void persist_advance(persister_t *persister)
{
    task_t *task = &persister->task;
    bool has_work = task->kind || persister->must_reload || persister->wanted.size ||
                    !TAILQ_EMPTY(&persister->queue);
    if (!has_work || task->started || persister->stopping || !persister->member->admitted ||
        !membership_is_sure(persister->member) || (!task->kind && !choose_task(persister)) ||
        (task->kind->may_start && !task->kind->may_start(persister)))
        return;
    task->started = true;
    sem_post(&persister->work);
}

/* ---- Epochs ---- */

bool persist_lets_epoch_begin(member_t *member)
{
    persister_t *persister = member->persister;
    return !persister || !(persister->epoch_waits = persister->task.started);
}

void persist_end_epoch(member_t *member)
{
    persister_t *persister = member->persister;
    if (!persister)
        return;
    if (persister->task.started)
        persister->task.disowned = true;
    else
        task_clear(persister);
}

void persist_begin_epoch(member_t *member)
{
    persister_t *persister = member->persister;
    if (!persister)
        return;
    persister->task.fences = persister->must_reload = true;
    persister->reload_failure.status = WEIR_OK;
    persister->reload_after = 0;
    unsaved_requeue(persister);
}

/* ---- Opening and closing ---- */

/* As the directory spells it. */
static void tidy_path(const char *path, char tidy[WEIR_DIR_PATH_MAX])
{
    size_t length = 0;
    for (; *path && length < WEIR_DIR_PATH_MAX - 1; path++)
        if (*path != '/' || (path[1] && path[1] != '/'))
            tidy[length++] = *path;
    tidy[length] = '\0';
}

static weir_status_t attach(member_t *member, persister_t *persister)
{
    weir_endpoint_t *endpoint = member->server->endpoint;
    HOLDING(endpoint);
    member->persister = persister;
    member->self.persistence = persister->backend.place;
    TRY(weir_timer_create(endpoint, finish, persister, &persister->finishing));
    TRY(weir_timer_create(endpoint, wake, persister, &persister->waking));
    TRY(thread_start(&persister->worker, "weir-persist", work, persister));
    persister->has_worker = true;
    return WEIR_OK;
}

weir_status_t persist_open(member_t *member, const weir_serve_options_t *options)
{
    if (!options->persist && !options->backend)
        return options->write_behind
                   ? fail(WEIR_INVALID, "writing behind needs a place to persist in")
                   : WEIR_OK;
    char path[WEIR_DIR_PATH_MAX];
    tidy_path(member->path, path);
    backend_t backend;
    TRY(backend_open(&backend, options->persist, path, options->backend, options->backend_context));
    persister_t *persister = calloc(1, sizeof *persister);
    if (!persister) {
        backend_close(&backend);
        return fail_memory();
    }
    persister->member = member;
    persister->backend = backend;
    persister->write_behind = options->write_behind;
    TAILQ_INIT(&persister->queue);
    sem_init(&persister->work, 0, 0);
    return attach(member, persister);
}

void persist_stop(member_t *member)
{
    persister_t *persister = member->persister;
    if (!persister)
        return;
    weir_endpoint_lock(member->server->endpoint);
    persister->stopping = true;
    weir_endpoint_unlock(member->server->endpoint);
    sem_post(&persister->work);
    if (persister->has_worker)
        pthread_join(persister->worker, NULL);
    backend_close(&persister->backend);
}

void persist_free(member_t *member)
{
    persister_t *persister = member->persister;
    if (!persister)
        return;
    task_clear(persister);
    weir_timer_free(persister->finishing);
    weir_timer_free(persister->waking);
    scratch_free(&persister->task.bytes);
    free(persister->task.chores.items);
    free(persister->task.cuts.items);
    weir_buffer_free(&persister->wanted);
    sem_destroy(&persister->work);
    free(persister);
    member->persister = NULL;
}
