/* The requests that change nothing. */
#include "store/server/persist.h"

static bool must_wait(job_t *job, const item_t *item)
{
    if (item || job->expired)
        return false;
    job->awaited = park_key(job, &job->ask.column);
    return true;
}

static verdict_t load_first(job_t *job, item_t *item, bool ahead)
{
    if (job->shard->role != ROLE_PRIMARY) {
        answer_with(job, ANSWER_ELSEWHERE, WEIR_OK, (weir_bytes_t){0});
        return JOB_DONE;
    }
    weir_status_t status = load_for(job, item, ahead);
    return status == WEIR_BUSY ? JOB_BLOCKED : answer_failure(job, status);
}

verdict_t run_get(job_t *job)
{
    item_t *item = shelf_find(&job->shard->shelf, &job->ask.row, job->ask.column);
    if (must_wait(job, item))
        return JOB_PARKED;
    if (!item) {
        answer_with(job, ANSWER_DONE, WEIR_NOT_FOUND, (weir_bytes_t){0});
        return JOB_DONE;
    }
    if (job->session->member->server->deferral.timer && defer_get(job))
        return JOB_PARKED;
    if (item->kind == ITEM_EVICTED)
        return load_first(job, item, false);
    if (!item->used)
        item->used = true;
    blob_t *blob = item_blob(item);
    if (blob && blob->size > BODY_INLINE_MAX)
        answer_end(job, answer_begin(job, ANSWER_DONE, WEIR_OK), &blob, 1);
    else
        answer_with(job, item->kind == ITEM_REFERENCE ? ANSWER_REFERENCE : ANSWER_DONE, WEIR_OK,
                    item_bytes(item));
    return JOB_DONE;
}

verdict_t run_info(job_t *job)
{
    const member_t *member = job->session->member;
    const item_t *item = shelf_find(&job->shard->shelf, &job->ask.row, job->ask.column);
    if (must_wait(job, item))
        return JOB_PARKED;
    weir_key_info_t info;
    memset(&info, 0, sizeof info);
    info.columns = shelf_columns(&job->shard->shelf, &job->ask.row);
    info.seat = member->layout.members[layout_find(&member->layout, member->self.id)].seat;
    if (item) {
        info.size = item_value_size(item);
        info.evicted = item->kind == ITEM_EVICTED;
        info.reference = item->kind == ITEM_REFERENCE;
    }
    answer_with(job, ANSWER_DONE, item ? WEIR_OK : WEIR_NOT_FOUND,
                (weir_bytes_t){&info, sizeof info});
    return JOB_DONE;
}

verdict_t run_status(job_t *job)
{
    weir_member_t description;
    member_describe(job->session->member, &description);
    answer_with(job, ANSWER_DONE, WEIR_OK, (weir_bytes_t){&description, sizeof description});
    return JOB_DONE;
}

/* ---- Rows and lists ---- */

static weir_range_t range_of(const job_t *job)
{
    weir_cursor_t in = weir_cursor(job->ask.body.data, job->ask.body.size);
    uint64_t limit = weir_cursor_u64(&in);
    weir_range_t range = {.prefix = {in.next, in.left}, .limit = limit ? limit : UINT64_MAX};
    if (job->ask.header.flags & ASK_AFTER)
        range.after = job->ask.column;
    return range;
}

static verdict_t end_cells(job_t *job, size_t mark, bool complete)
{
    weir_server_t *server = job->session->member->server;
    weir_buffer_t *out = &job->session->out;
    if (complete && out->size - mark <= REPLY_MAX) {
        answer_end(job, mark, server->blobs.items, server->blobs.count);
        return JOB_DONE;
    }
    out->size = mark;
    return answer_failure(job, complete ? fail(WEIR_FULL,
                                               "the answer has over %s of names and small values; "
                                               "ask for a range with a limit",
                                               size_text(REPLY_MAX).s)
                                        : fail_memory());
}

verdict_t run_row(job_t *job)
{
    weir_server_t *server = job->session->member->server;
    weir_buffer_t *out = &job->session->out;
    const shelf_t *shelf = &job->shard->shelf;
    weir_range_t range = range_of(job);
    bool beyond = range.after.data && compare_names(range.after, range.prefix) >= 0;
    item_t *item = shelf_seek(shelf, &job->ask.row, beyond ? range.after : range.prefix, beyond);

    size_t mark = answer_begin(job, ANSWER_DONE, WEIR_OK);
    server->blobs.count = 0;
    for (; item && range.limit > 0 && has_prefix(item_column(item), range.prefix) &&
           out->size - mark <= REPLY_MAX;
         range.limit--, item = shelf_seek(shelf, &job->ask.row, item_column(item), true)) {
        if (item->kind == ITEM_EVICTED && job->ask.header.type == ASK_GET_ROW) {
            out->size = mark;
            return load_first(job, item, true);
        }
        uint64_t size = item_value_size(item);
        cell_value_t value = size > BODY_INLINE_MAX ? CELL_EXTENT : CELL_INLINE;
        if (job->ask.header.type != ASK_GET_ROW || item->kind > ITEM_BLOB)
            value = CELL_NO_VALUE;
        else
            item->used = true;
        if (value == CELL_EXTENT && !ARRAY_PUSH(server->blobs, item_blob(item)))
            return end_cells(job, mark, false);
        cell_encode(out, item_column(item), size, value, item_bytes(item).data);
    }
    return end_cells(job, mark, true);
}

verdict_t run_list_rows(job_t *job)
{
    weir_range_t range = range_of(job);
    size_t mark = answer_begin(job, ANSWER_DONE, WEIR_OK);
    job->session->member->server->blobs.count = 0;
    return end_cells(job, mark, listing_encode(job, &range));
}
