/* A client's requests. Most are answered straight from their message; one that must wait is copied,
 * and goes to its shard's backlog or among the parked. */
#include "store/server/persist.h"

static bool decode(weir_bytes_t record, ask_t *ask)
{
    ask_header_t *header = &ask->header;
    if (record.size < sizeof *header)
        return false;
    memcpy(header, record.data, sizeof *header);
    uint64_t padded = align_up(header->body_size, 8);
    size_t row_size = (size_t)header->bucket_size + header->row_size;
    if (sizeof *header + padded + row_size + header->column_size + header->name_size >
            record.size ||
        header->type == 0 || header->type >= ASK_TYPES || header->shard >= SHARDS ||
        header->row_size > WEIR_KEY_MAX || header->column_size > WEIR_KEY_MAX ||
        header->body_size > BODY_INLINE_MAX)
        return false;
    const char *body = (const char *)record.data + sizeof *header;
    ask->record = record;
    ask->body = (weir_bytes_t){body, header->body_size};
    ask->row = row_name((weir_bytes_t){body + padded, row_size}, header->bucket_size);
    ask->column = (weir_bytes_t){body + padded + row_size, header->column_size};
    ask->name = (weir_bytes_t){body + padded + row_size + header->column_size, header->name_size};
    return true;
}

/* ---- Keeping ---- */

static job_t *job_in_slot(const session_t *session, size_t slot)
{
    return slot < session->jobs.count ? session->jobs.items[slot] : NULL;
}

static void unlist(job_t *job)
{
    session_t *session = job->session;
    if (job->place == JOB_IN_BACKLOG) {
        TAILQ_REMOVE(&job->shard->backlog, job, node);
        session->backlogged[job->ask.header.shard]--;
        session->backlog_count--;
        if (TAILQ_EMPTY(&job->shard->backlog))
            LIST_REMOVE(job->shard, blocked);
    } else if (job->place == JOB_IN_TABLE) {
        park_cancel(job);
    } else if (job->place == JOB_WOKEN) {
        TAILQ_REMOVE(&session->member->server->woken, job, node);
    }
    job->place = JOB_LOOSE;
}

/* Values on their way in cannot be evicted. If they filled two members, each would wait for the
 * other to find room for a replica. */
static bool may_arrive(const weir_server_t *server, uint64_t size)
{
    uint64_t limit = server->heap.budget / 4;
    return server->arriving == 0 || (size <= limit && server->arriving + size <= limit);
}

static void end_arrival(job_t *job)
{
    if (!job->arriving)
        return;
    weir_server_t *server = job->session->member->server;
    server->arriving -= job->blob->size;
    job->arriving = false;
    TAILQ_EACH (member, &server->members, node)
        member->unblocked = true;
}

static void release(job_t *job)
{
    end_arrival(job);
    if (job->blob)
        blob_release(job->blob);
    if (!job->kept)
        return;
    bool had_turn = job->place != JOB_IN_TABLE;
    unlist(job);
    if (had_turn)
        park_pass_turn(job);
    job->session->member->subscriptions -= job->ask.header.type == ASK_SUBSCRIBE;
    job->session->jobs.items[job->ask.header.slot] = NULL;
    weir_timer_free(job->timer);
    /* NOLINTNEXTLINE(*.Malloc) */
    free(job);
}

static void on_expiry(void *context)
{
    job_t *job = context;
    job->expired = true;
    if (job->place == JOB_IN_TABLE)
        park_wake(job);
    server_settle(job->session->member->server);
}

static bool make_room_to_keep(session_t *session, size_t slot)
{
    while (session->jobs.count <= slot)
        if (!ARRAY_PUSH(session->jobs, NULL))
            return false;
    if (!session->backlogged)
        session->backlogged = calloc(SHARDS, sizeof *session->backlogged);
    return session->backlogged != NULL;
}

/* NULL, with the job released and its connection ending, if out of memory. */
static job_t *keep(job_t *job)
{
    if (job->kept)
        return job;
    session_t *session = job->session;
    member_t *member = session->member;
    weir_bytes_t record = job->ask.record;
    job_t *kept = malloc(sizeof *kept + record.size);
    weir_timer_t *timer = NULL;
    if (!kept || !make_room_to_keep(session, job->ask.header.slot) ||
        (job->ask.header.wait > 0 &&
         weir_timer_create(member->server->endpoint, on_expiry, kept, &timer) != WEIR_OK)) {
        weir_connection_drop(session->line.connection, fail_memory());
        release(job);
        free(kept);
        return NULL;
    }
    *kept = *job;
    memcpy(kept + 1, record.data, record.size);
    memcpy(kept + 1, &job->ask.header, sizeof job->ask.header); /* the one that was checked */
    decode((weir_bytes_t){kept + 1, record.size}, &kept->ask);
    kept->kept = true;
    kept->age = member->jobs_kept++;
    kept->timer = timer;
    if (timer)
        weir_timer_set(timer, job->ask.header.wait);
    member->subscriptions += job->ask.header.type == ASK_SUBSCRIBE;
    return session->jobs.items[job->ask.header.slot] = kept;
}

void jobs_discard(session_t *session)
{
    for (size_t slot = 0; slot < session->jobs.count; slot++)
        if (session->jobs.items[slot])
            release(session->jobs.items[slot]);
}

/* ---- Running ---- */

static far_body_t far_body_of(const job_t *job)
{
    far_body_t far = {0};
    memcpy(&far, job->ask.body.data, MIN(job->ask.body.size, sizeof far));
    return far;
}

static verdict_t lend_blank(job_t *job, answer_type_t type)
{
    const member_t *member = job->session->member;
    uint64_t size = far_body_of(job).size;
    bool is_paced = member->persister && type == ANSWER_FILL;
    if (is_paced && !may_arrive(member->server, size))
        return JOB_BLOCKED;
    weir_status_t status = change_blob(job, size, &job->blob);
    if (status != WEIR_OK && type == ANSWER_FILL) {
        change_t change = change_begin(job);
        return change_fail(&change, status, weir_last_error());
    }
    if (status != WEIR_OK)
        return answer_failure(job, status);
    job->filling = type == ANSWER_FILL;
    job->arriving = is_paced;
    member->server->arriving += is_paced ? size : 0;
    answer_end(job, answer_begin(job, type, WEIR_OK), &job->blob, 1);
    return job->filling ? JOB_BLOCKED : JOB_DONE;
}

static verdict_t run_reserve(job_t *job)
{
    return lend_blank(job, ANSWER_DONE);
}

static verdict_t (*const handlers[ASK_CANCEL])(job_t *) = {
    [ASK_PUT] = run_put,
    [ASK_DROP] = run_drop,
    [ASK_DROP_ROW] = run_drop,
    [ASK_OPERATE] = run_operate,
    [ASK_GET] = run_get,
    [ASK_INFO] = run_info,
    [ASK_GET_ROW] = run_row,
    [ASK_LIST_COLUMNS] = run_row,
    [ASK_SUBSCRIBE] = run_subscribe,
    [ASK_RESERVE] = run_reserve,
    [ASK_LIST_ROWS] = run_list_rows,
    [ASK_STATUS] = run_status,
};

/* Answers a change that has been made before. */
static bool replay(const job_t *job)
{
    const client_t *client = job->session->client;
    const ask_header_t *header = &job->ask.header;
    const outcome_t *outcome =
        header->slot < client->outcomes.count ? client->outcomes.items[header->slot] : NULL;
    if (!outcome || outcome->result.sequence < header->sequence)
        return false;
    if (outcome->result.sequence == header->sequence)
        answer_with(job, ANSWER_DONE, outcome->result.status, outcome->result.reply);
    return true;
}

static verdict_t run(job_t *job)
{
    const ask_header_t *header = &job->ask.header;
    const shard_t *shard = job->shard;
    member_t *member = job->session->member;
    member->server->shortfall = 0;
    if (shard && shard->role == ROLE_PRIMARY && shard->source)
        return JOB_BLOCKED;
    if (shard && ask_is_change(header->type)) {
        if (replay(job))
            return JOB_DONE;
        if (job->filling || !shard_can_change(shard))
            return JOB_BLOCKED;
        weir_status_t status = member->persister ? save_admit(job) : WEIR_OK;
        if (status != WEIR_OK)
            return status == WEIR_BUSY ? JOB_BLOCKED : answer_failure(job, status);
        if ((header->flags & ASK_FAR_BODY) && !job->blob)
            return lend_blank(job, ANSWER_FILL);
    }
    return handlers[header->type](job);
}

static void follow_verdict(job_t *job, verdict_t verdict)
{
    if (verdict == JOB_DONE) {
        release(job);
        return;
    }
    if (!(job = keep(job)))
        return;
    session_t *session = job->session;
    if (verdict == JOB_PARKED) {
        job->loaded = 0;
        end_arrival(job);
        unlist(job);
        park_add(job);
    } else if (job->place != JOB_IN_BACKLOG) {
        park_pass_turn(job);
        if (TAILQ_EMPTY(&job->shard->backlog))
            LIST_INSERT_HEAD(&session->member->blocked, job->shard, blocked);
        TAILQ_INSERT_TAIL(&job->shard->backlog, job, node);
        session->backlogged[job->ask.header.shard]++;
        session->backlog_count++;
        job->place = JOB_IN_BACKLOG;
    }
}

void job_dispatch(job_t *job)
{
    const session_t *session = job->session;
    bool behind =
        session->backlog_count > 0 && job->shard && session->backlogged[job->ask.header.shard] > 0;
    follow_verdict(job, behind ? JOB_BLOCKED : run(job));
}

static void stir(member_t *member, shard_t *shard)
{
    uint64_t scan = ++member->scans;
    TAILQ_EACH (job, &shard->backlog, node) {
        if (job->session->blocked_in == scan)
            continue;
        verdict_t verdict = run(job);
        if (verdict == JOB_BLOCKED)
            job->session->blocked_in = scan;
        follow_verdict(job, verdict);
    }
}

void member_stir(member_t *member)
{
    for (shard_t *shard = LIST_FIRST(&member->blocked), *next; shard; shard = next) {
        next = LIST_NEXT(shard, blocked);
        stir(member, shard);
    }
}

/* ---- Receiving ---- */

static void cancel(job_t *job)
{
    member_t *member = job->session->member;
    shard_t *shard = job->place == JOB_IN_BACKLOG ? job->shard : NULL;
    release(job);
    if (shard)
        stir(member, shard);
}

static void take_return(session_t *session, const ask_header_t *header)
{
    blob_t *blob = session_loan(session, header->sequence);
    job_t *job = job_in_slot(session, header->slot);
    bool filled = (header->flags & ASK_FILLED) && job && job->filling && job->blob == blob;
    if (blob && (header->flags & ASK_SPOILED))
        blob_taint(blob);
    session_take_back(session, header->sequence);
    session->member->unblocked |= session->member->server->short_since > 0;
    if (filled) {
        job->filling = false;
        stir(session->member, job->shard);
    }
}

static void take_notice(session_t *session, const ask_header_t *header)
{
    job_t *job = job_in_slot(session, header->slot);
    if (header->type == ASK_RETURN)
        take_return(session, header);
    else if (header->type == ASK_ATTACH)
        session->client->attached = true;
    else if (header->type == ASK_GOODBYE)
        client_say_goodbye(session);
    else if (job && job->ask.header.ticket == header->ticket)
        cancel(job);
    else
        client_say_dismissal(session, header->slot, header->sequence);
}

static weir_status_t find_body(job_t *job)
{
    far_body_t far;
    if (job->ask.body.size != sizeof far)
        return fail_malformed();
    memcpy(&far, job->ask.body.data, sizeof far);
    if (far.loan == NO_LOAN)
        return WEIR_OK;
    blob_t *blob = session_loan(job->session, far.loan);
    if (!blob)
        return fail_malformed();
    job->blob = blob_retain(blob);
    return WEIR_OK;
}

/* A replica has all that was acknowledged for as long as it is one of the shard's holders, which in
 * a broadcast pool is until it asks to leave. */
static bool may_answer_as_replica(const member_t *member, const ask_header_t *header)
{
    const shard_t *shard = &member->shards[header->shard];
    return header->type == ASK_GET && member->layout.replicas == WEIR_EVERY_MEMBER &&
           shard->role == ROLE_REPLICA && !member->leaving && !shard_is_unknown(member, shard);
}

/* Some requests have no shard in whose backlog to wait, so for these waits the client's stream
 * stops.
 */
static weir_status_t check_can_start(const job_t *job)
{
    member_t *member = job->session->member;
    if (job->ask.header.type != ASK_RESERVE)
        return member->persister ? reload_check(job) : WEIR_OK;
    uint64_t size = MIN(far_body_of(job).size, VALUE_MAX);
    return evict_make_room(member, blob_cost(size)) == WEIR_BUSY ? WEIR_BUSY : WEIR_OK;
}

static weir_status_t take(job_t *job)
{
    session_t *session = job->session;
    member_t *member = session->member;
    const ask_header_t *header = &job->ask.header;
    if (header->type >= ASK_CANCEL) {
        take_notice(session, header);
        return WEIR_OK;
    }
    if (header->epoch > member->layout.epoch || weir_connection_congested(session->line.connection))
        return WEIR_BUSY;
    if (job_in_slot(session, header->slot))
        cancel(job_in_slot(session, header->slot));
    if (header->epoch < member->layout.epoch) {
        answer_with(job, ANSWER_STALE, WEIR_OK, (weir_bytes_t){0});
        return WEIR_OK;
    }
    if (header->type < ASK_RESERVE && member->shards[header->shard].role != ROLE_PRIMARY) {
        if (!(header->flags & ASK_NEARBY))
            return fail(WEIR_CORRUPT, "it asked for a row that is another member's");
        if (!may_answer_as_replica(member, header)) {
            answer_with(job, ANSWER_ELSEWHERE, WEIR_OK, (weir_bytes_t){0});
            return WEIR_OK;
        }
    }
    if (header->type < ASK_RESERVE)
        job->shard = &member->shards[header->shard];
    weir_status_t status = check_can_start(job);
    if (status == WEIR_BUSY)
        return status;
    if (status != WEIR_OK) {
        job->shard = NULL;
        answer_failure(job, status);
        return WEIR_OK;
    }
    if (header->flags & ASK_FAR_BODY)
        TRY(find_body(job));
    job->expired = header->wait == 0;
    job_dispatch(job);
    /* Those that it woke are older than the next request. */
    if (!TAILQ_EMPTY(&member->server->woken))
        park_run_woken(member->server);
    return WEIR_OK;
}

/* Decodes a group of requests, and starts to fetch their rows, so that the cache misses overlap. */
static size_t look_ahead(session_t *session, weir_cursor_t *in, job_t *jobs, size_t most)
{
    const shard_t *shards = session->member->shards;
    size_t count = 0;
    for (weir_bytes_t record; count < most && next_record(in, &record); count++) {
        job_t *job = &jobs[count];
        if (!decode(record, &job->ask)) {
            in->failed = true;
            return 0;
        }
        job->session = session;
        job->shard = NULL;
        job->blob = NULL;
        job->loaded = 0;
        job->kept = job->filling = job->arriving = job->in_line = job->minds = false;
        job->place = JOB_LOOSE;
        __builtin_prefetch(&shards[job->ask.header.shard]);
        __builtin_prefetch(&shards[job->ask.header.shard].follower_count);
        __builtin_prefetch(&shards[job->ask.header.shard].held);
    }
    for (size_t i = 0; count > 1 && i < count; i++)
        shelf_prefetch_slot(&shards[jobs[i].ask.header.shard].shelf, jobs[i].ask.row.hash);
    for (size_t i = 0; count > 1 && i < count; i++)
        shelf_prefetch_item(&shards[jobs[i].ask.header.shard].shelf, jobs[i].ask.row.hash);
    return count;
}

weir_status_t jobs_receive(session_t *session, weir_cursor_t *in)
{
    if (!membership_is_sure(session->member))
        return WEIR_BUSY;
    job_t jobs[16];
    for (size_t count; !in->failed && (count = look_ahead(session, in, jobs, COUNT_OF(jobs)));) {
        for (size_t i = 0; i < count; i++) {
            weir_status_t status = take(&jobs[i]);
            if (status == WEIR_OK)
                continue;
            const unsigned char *record = jobs[i].ask.record.data;
            *in = weir_cursor(record, (size_t)(in->next - record) + in->left);
            return status;
        }
    }
    return in->failed ? fail_malformed() : WEIR_OK;
}
