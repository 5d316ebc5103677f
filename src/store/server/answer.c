/* Answers. One that could reveal a change is held until every replica has that change. */
#include "store/server/persist.h"

typedef struct held {
    struct held *next;
    session_t *session;
    uint64_t serial;
    size_t size;
    bool confirms; /* that a change was made */
    _Alignas(8) unsigned char record[];
} held_t;

static void hold(session_t *session, shard_t *shard, size_t mark, bool confirms)
{
    weir_buffer_t *out = &session->out;
    size_t size = out->size - mark;
    held_t *held = out->failed ? NULL : malloc(sizeof *held + size);
    if (!held) {
        out->failed = true;
        session_flush_soon(session);
        return;
    }
    *held = (held_t){NULL, session, shard->serial, size, confirms};
    memcpy(held->record, out->data + mark, size);
    out->size = mark;
    if (!shard->held)
        LIST_INSERT_HEAD(&session->member->holding, shard, holding);
    *(shard->held ? &shard->last_held->next : &shard->held) = held;
    shard->last_held = held;
}

static void send_soon(session_t *session)
{
    if (session->out.size >= BATCH_BYTES)
        session_flush(session);
    else
        session_flush_soon(session);
}

/* A change that cannot be persisted holds back only its own confirmation, until the next try. */
static bool awaits_saving(const member_t *member, const shard_t *shard, bool confirms)
{
    weir_status_t status =
        member->persister ? save_standing(member, shard, shard->serial) : WEIR_OK;
    return status == WEIR_BUSY || (status != WEIR_OK && confirms);
}

static void post(session_t *session, shard_t *shard, size_t mark, bool confirms)
{
    if (shard && (shard->held || !shard_is_safe(shard, shard->serial) ||
                  awaits_saving(session->member, shard, confirms)))
        hold(session, shard, mark, confirms);
    else
        send_soon(session);
}

/* Returns where it starts in the session's `out`. */
static size_t write_answer(session_t *session, answer_header_t header, weir_bytes_t body)
{
    size_t mark = session->out.size;
    header.size = (uint32_t)(sizeof header + align_up(body.size, 8));
    header.body_size = (uint32_t)body.size;
    char *record = buffer_take(&session->out, header.size);
    if (record) {
        memset(record + header.size - 8, 0, 8);
        append_bytes(mempcpy(record, &header, sizeof header), body);
    }
    return mark;
}

static answer_header_t header_for(const job_t *job, answer_type_t type, weir_status_t status)
{
    return (answer_header_t){0, type, status, job->ask.header.slot, job->ask.header.ticket, 0};
}

void answer_with(const job_t *job, answer_type_t type, weir_status_t status, weir_bytes_t body)
{
    post(job->session, job->shard, write_answer(job->session, header_for(job, type, status), body),
         type == ANSWER_DONE && status == WEIR_OK && ask_is_change(job->ask.header.type));
}

verdict_t answer_failure(const job_t *job, weir_status_t status)
{
    const char *text = weir_last_error();
    answer_with(job, ANSWER_DONE, status, (weir_bytes_t){text, strlen(text)});
    return JOB_DONE;
}

void answer_notice(session_t *session, shard_t *shard, answer_type_t type, uint64_t number)
{
    weir_bytes_t body = {&number, sizeof number};
    post(session, shard, write_answer(session, (answer_header_t){.type = type}, body), false);
}

size_t answer_begin(const job_t *job, answer_type_t type, weir_status_t status)
{
    size_t mark = job->session->out.size;
    answer_header_t header = header_for(job, type, status);
    weir_buffer_raw(&job->session->out, &header, sizeof header);
    return mark;
}

void answer_end(const job_t *job, size_t mark, blob_t *const *blobs, size_t count)
{
    weir_buffer_t *out = &job->session->out;
    if (!out->failed)
        ((answer_header_t *)(out->data + mark))->body_size =
            (uint32_t)(out->size - mark - sizeof(answer_header_t));
    buffer_align(out);
    for (size_t i = 0; i < count; i++) {
        extent_t extent = {0};
        out->failed |= session_lend(job->session, blobs[i], &extent) != WEIR_OK;
        weir_buffer_raw(out, &extent, sizeof extent);
    }
    finish_record(out, mark);
    post(job->session, job->filling ? NULL : job->shard, mark, false);
}

/* False if it must wait for the backend. */
static bool send_held(const shard_t *shard, const held_t *held)
{
    session_t *session = held->session;
    const member_t *member = session->member;
    weir_status_t status = member->persister ? save_standing(member, shard, held->serial) : WEIR_OK;
    if (status == WEIR_BUSY)
        return false;
    if (status == WEIR_OK || !held->confirms) {
        weir_buffer_raw(&session->out, held->record, held->size);
    } else {
        answer_header_t header = *(const answer_header_t *)held->record;
        header.status = (uint8_t)status;
        write_answer(session, header, (weir_bytes_t){weir_last_error(), strlen(weir_last_error())});
    }
    send_soon(session);
    return true;
}

void answers_release(member_t *member)
{
    for (shard_t *shard = LIST_FIRST(&member->holding), *next; shard; shard = next) {
        next = LIST_NEXT(shard, holding);
        for (held_t *held; (held = shard->held) && shard_is_safe(shard, held->serial) &&
                           send_held(shard, held);) {
            shard->held = held->next;
            free(held);
        }
        if (!shard->held)
            LIST_REMOVE(shard, holding);
    }
}

static void discard(held_t *held)
{
    answer_t answer;
    if (answer_decode((weir_bytes_t){held->record, held->size}, &answer))
        for (size_t i = 0; i < answer.extent_count; i++)
            session_take_back(held->session, answer.extents[i].loan);
    free(held);
}

void answers_discard(member_t *member, const session_t *session)
{
    for (shard_t *shard = LIST_FIRST(&member->holding), *next; shard; shard = next) {
        next = LIST_NEXT(shard, holding);
        for (held_t **link = &shard->held, *held; (held = *link);) {
            if (session && held->session != session) {
                shard->last_held = held;
                link = &held->next;
            } else {
                *link = held->next;
                discard(held);
            }
        }
        if (!shard->held)
            LIST_REMOVE(shard, holding);
    }
}
