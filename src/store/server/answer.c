/* Answers. One that could reveal a change is held until every replica has that change. */
#include "store/server/relay.h"

typedef struct held {
    struct held *next;
    session_t *session;
    uint64_t serial;
    size_t size;
    _Alignas(8) unsigned char record[];
} held_t;

static void hold(session_t *session, shard_t *shard, size_t mark)
{
    weir_buffer_t *out = &session->out;
    size_t size = out->size - mark;
    held_t *held = out->failed ? NULL : malloc(sizeof *held + size);
    if (!held) {
        out->failed = true;
        session_flush_soon(session);
        return;
    }
    *held = (held_t){NULL, session, shard->serial, size};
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

static void post(session_t *session, shard_t *shard, size_t mark)
{
    if (shard && (shard->held || !shard_is_safe(shard, shard->serial)))
        hold(session, shard, mark);
    else
        send_soon(session);
}

static void write_answer(session_t *session, shard_t *shard, answer_header_t header,
                         weir_bytes_t body)
{
    size_t mark = session->out.size;
    header.size = (uint32_t)(sizeof header + align_up(body.size, 8));
    header.body_size = (uint32_t)body.size;
    char *record = buffer_take(&session->out, header.size);
    if (record) {
        memset(record + header.size - 8, 0, 8);
        append_bytes(mempcpy(record, &header, sizeof header), body);
    }
    post(session, shard, mark);
}

static answer_header_t header_for(const job_t *job, answer_type_t type, weir_status_t status)
{
    return (answer_header_t){0, type, status, job->ask.header.slot, job->ask.header.ticket, 0};
}

void answer_with(const job_t *job, answer_type_t type, weir_status_t status, weir_bytes_t body)
{
    write_answer(job->session, job->shard, header_for(job, type, status), body);
}

verdict_t answer_failure(const job_t *job, weir_status_t status)
{
    const char *text = weir_last_error();
    answer_with(job, ANSWER_DONE, status, (weir_bytes_t){text, strlen(text)});
    return JOB_DONE;
}

void answer_notice(session_t *session, shard_t *shard, answer_type_t type, uint64_t number)
{
    write_answer(session, shard, (answer_header_t){.type = type},
                 (weir_bytes_t){&number, sizeof number});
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
    post(job->session, job->filling ? NULL : job->shard, mark);
}

void answers_release(member_t *member)
{
    for (shard_t *shard = LIST_FIRST(&member->holding), *next; shard; shard = next) {
        next = LIST_NEXT(shard, holding);
        for (held_t *held; (held = shard->held) && shard_is_safe(shard, held->serial);) {
            shard->held = held->next;
            weir_buffer_raw(&held->session->out, held->record, held->size);
            send_soon(held->session);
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
