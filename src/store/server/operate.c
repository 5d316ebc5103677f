/* Running an operator on a row. */
#include "store/compute/builtin.h"
#include "store/server/persist.h"

typedef struct run {
    weir_operation_t operation; /* first, so that each is the other */
    change_t change;
    bool parked;
    failure_t *unloaded; /* WEIR_BUSY if a value is being loaded, or why it cannot be */
} run_t;

static run_t *run_of(weir_operation_t *operation)
{
    return (run_t *)operation;
}

static weir_status_t fail_absent(const run_t *run, weir_bytes_t column)
{
    return fail(WEIR_NOT_FOUND, "%s has no value",
                key_text((weir_key_t){run->operation.key.row, column}).s);
}

static weir_status_t find(run_t *run, weir_bytes_t column, item_t **item)
{
    const job_t *job = run->change.job;
    if (!(*item = shelf_find(&job->shard->shelf, &job->ask.row, column)))
        return fail_absent(run, column);
    if ((*item)->kind != ITEM_EVICTED)
        return WEIR_OK;
    if (run->unloaded->status != WEIR_OK)
        return failure_raise(run->unloaded);
    return failure_keep(run->unloaded, load_for(run->change.job, *item, true));
}

static weir_status_t check_column(weir_bytes_t column)
{
    return column.size <= WEIR_KEY_MAX
               ? WEIR_OK
               : fail(WEIR_INVALID, "a column's name has %zu bytes; the limit is %d", column.size,
                      WEIR_KEY_MAX);
}

static weir_status_t row_get(weir_operation_t *operation, weir_bytes_t column, weir_bytes_t *value)
{
    run_t *run = run_of(operation);
    item_t *item;
    TRY(find(run, column, &item));
    if (item->kind == ITEM_REFERENCE)
        return fail(WEIR_UNSUPPORTED, "the value of %s is with its producer",
                    key_text((weir_key_t){operation->key.row, column}).s);
    item->used = true;
    *value = item_bytes(item);
    return !item_blob(item) || ARRAY_PUSH(run->change.server->blobs, item_blob(item))
               ? WEIR_OK
               : fail_memory();
}

/* The arguments, or a value that this run has got, if that is what these bytes are. */
static blob_t *blob_at(const run_t *run, const void *data, size_t size)
{
    const weir_server_t *server = run->change.server;
    for (size_t i = server->blobs.count; size > SMALL_VALUE_MAX && i-- > 0;)
        if (server->blobs.items[i]->data == data && server->blobs.items[i]->size == size)
            return server->blobs.items[i];
    return NULL;
}

static weir_status_t row_put(weir_operation_t *operation, weir_bytes_t column, const void *data,
                             size_t size)
{
    run_t *run = run_of(operation);
    TRY(check_column(column));
    if (!data && size > 0)
        return fail(WEIR_INVALID, "the value's data is NULL");
    void *bytes = (void *)data;
    return change_put(&run->change, column, blob_at(run, data, size), size, &bytes);
}

static weir_status_t row_reserve(weir_operation_t *operation, weir_bytes_t column, size_t size,
                                 void **data)
{
    *data = NULL;
    TRY(check_column(column));
    return change_put(&run_of(operation)->change, column, NULL, size, data);
}

static weir_status_t row_move(weir_operation_t *operation, weir_bytes_t from, weir_bytes_t to)
{
    run_t *run = run_of(operation);
    weir_server_t *server = run->change.server;
    item_t *item;
    TRY(check_column(to));
    TRY(find(run, from, &item));
    if (compare_names(from, to) == 0)
        return WEIR_OK;
    item_t *moved =
        item_create(&server->heap, &run->change.job->ask.row, to, item->kind, item->payload_size);
    if (!moved)
        return fail_memory();
    memcpy(moved->payload, item->payload, item->payload_size);
    if (item_blob(moved))
        blob_retain(item_blob(moved));
    TRY(change_edit(&run->change, to, moved));
    TRY(change_edit(&run->change, from, NULL));
    server->edits.items[server->edits.count - 1].moved = true;
    return WEIR_OK;
}

static weir_status_t row_drop(weir_operation_t *operation, weir_bytes_t column)
{
    weir_status_t status = change_edit(&run_of(operation)->change, column, NULL);
    return status == WEIR_NOT_FOUND ? fail_absent(run_of(operation), column) : status;
}

static bool row_seek(weir_operation_t *operation, weir_bytes_t from, bool beyond,
                     weir_bytes_t *column, uint64_t *size)
{
    const job_t *job = run_of(operation)->change.job;
    const item_t *item = shelf_seek(&job->shard->shelf, &job->ask.row, from, beyond);
    if (item)
        *column = item_column(item);
    if (item && size)
        *size = item_value_size(item);
    return item != NULL;
}

static uint64_t row_count(weir_operation_t *operation)
{
    const job_t *job = run_of(operation)->change.job;
    return shelf_columns(&job->shard->shelf, &job->ask.row);
}

static void *extend_reply(weir_operation_t *operation, size_t size)
{
    weir_buffer_t *reply = &run_of(operation)->change.server->reply;
    if (size > REPLY_MAX - reply->size) {
        weir_fail(WEIR_FULL, "an operator's reply is at most %s", size_text(REPLY_MAX).s);
        return NULL;
    }
    /* One byte more, so that an empty reply has an address. */
    void *added = weir_buffer_extend(reply, size + 1);
    if (added)
        reply->size--;
    else
        weir_fail(WEIR_FULL, "out of memory for an operator's reply");
    return added;
}

static weir_status_t park(weir_operation_t *operation, const weir_bytes_t *column)
{
    run_t *run = run_of(operation);
    if (operation->expired)
        return fail(WEIR_TIMEOUT, "the wait ran out");
    run->parked = true;
    run->change.job->awaited = park_key(run->change.job, column);
    run->change.job->in_line = false;
    return WEIR_OK;
}

weir_status_t operation_park_in_line(weir_operation_t *operation)
{
    TRY(park(operation, NULL));
    job_t *job = run_of(operation)->change.job;
    job->awaited = park_line_key(job);
    job->in_line = true;
    return WEIR_OK;
}

static void mind(job_t *job, uint64_t client)
{
    job->minded = job->minds && job->minded != client ? ANY_CLIENT : client;
    job->minds = true;
}

static bool alive(weir_operation_t *operation, uint64_t client)
{
    job_t *job = run_of(operation)->change.job;
    if (!client_is_alive(job->session->member, client))
        return false;
    mind(job, client);
    return true;
}

static uint64_t departures(weir_operation_t *operation)
{
    job_t *job = run_of(operation)->change.job;
    mind(job, ANY_CLIENT);
    return job->session->member->departures;
}

static const weir_operation_calls_t calls = {
    .size = sizeof(weir_operation_calls_t),
    .get = row_get,
    .put = row_put,
    .reserve = row_reserve,
    .move = row_move,
    .drop = row_drop,
    .seek = row_seek,
    .count = row_count,
    .reply = extend_reply,
    .park = park,
    .alive = alive,
    .departures = departures,
    .fail = weir_fail,
};

static weir_status_t call(run_t *run)
{
    const job_t *job = run->change.job;
    weir_server_t *server = run->change.server;
    char name[WEIR_OPERATOR_NAME_MAX + 1];
    *(char *)append_bytes(name, job->ask.name) = '\0';
    const registered_t *registered = names_find(&server->operators, name);
    if (!registered)
        return fail(WEIR_UNSUPPORTED, "%s has no operator named '%s'; its owner must load it",
                    server->name.s, name);
    server->blobs.count = 0;
    if (job->blob) {
        run->operation.arguments = (weir_bytes_t){job->blob->data, job->blob->size};
        if (!ARRAY_PUSH(server->blobs, job->blob))
            return fail_memory();
    }
    weir_fail(WEIR_OK, "%s", "the operator gave no reason");
    return registered->run(&run->operation, registered->context);
}

verdict_t run_operate(job_t *job)
{
    session_t *session = job->session;
    weir_buffer_t *reply = &session->member->server->reply;
    failure_t unloaded;
    unloaded.status = WEIR_OK; /* its text is long to clear */
    run_t run = {.operation = {.calls = &calls,
                               .key = {row_without_bucket(&job->ask.row), job->ask.column},
                               .arguments = job->ask.body,
                               .client = session->id,
                               .call = job->ask.header.sequence,
                               .expired = job->expired},
                 .change = change_begin(job),
                 .unloaded = &unloaded};
    job->minds = false;
    weir_status_t status = call(&run);
    weir_bytes_t contents = buffer_contents(reply);
    verdict_t verdict = JOB_BLOCKED;
    if (unloaded.status == WEIR_BUSY)
        change_undo(&run.change);
    else if (unloaded.status != WEIR_OK) /* even if the operator took the value for absent */
        verdict = change_fail(&run.change, unloaded.status, unloaded.text);
    else if (status != WEIR_OK)
        verdict = change_fail(&run.change, status, weir_last_error());
    else
        verdict = change_commit(&run.change, run.parked ? NULL : &contents);
    buffer_recycle(reply);
    return verdict;
}
