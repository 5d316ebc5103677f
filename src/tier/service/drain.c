/* Drains closed files in the background. Each job has one on its way, paced by the job's share.
 * Whole drafts wait a moment for others, since a file system flushes many nearly as fast as one. */
#include <math.h>

#include "tier/service/service.h"

_Static_assert((int)JOBS_MAX <= BATCH_MAX, "drain_stop() puts every job's file in one batch");

/* Under the lock. EAGAIN is no trouble: the file changed, and will be queued again. */
static void note_failure(service_t *service, record_t *record)
{
    int error = errno;
    unlink(draft_path(record->path.s, record->id).s);
    if (error == EAGAIN || record->error == (uint64_t)error)
        return;
    errno = error;
    if (error == ENOENT || error == ENOTDIR)
        service->must_search = true;
    else
        log_warning("cannot drain %s, which stays on its tier: %m", record->path.s);
    record->error = (uint64_t)(error == ENOTDIR ? ENOENT : error);
    record_write(&service->node, record, false);
}

static void begin(service_t *service, job_t *job, uint64_t id)
{
    const node_t *node = &service->node;
    for (int i = 0; i < service->batch_count; i++)
        if (service->batch[i].id == id)
            return;
    if (!slot_try(node, id, 0))
        return;
    record_t record;
    int tier = record_read(node, id, &record) ? record_tier(node, &record) : SLOW;
    job->id = id;
    job->move = (move_t){.in = -1, .out = -1};
    job->moving = tier >= 0 && tier != SLOW && move_begin(node, &record, tier, SLOW, &job->move);
    if (job->moving && (age_of(&job->move.before) < 0.02 || !is_unused(job->move.in, F_RDLCK))) {
        job->moving = false;
        errno = EAGAIN;
    }
    if (!job->moving && tier != SLOW)
        note_failure(service, &record);
    if (!job->moving)
        move_close(&job->move);
    slot_unlock(node, id);
}

/* Under the lock. True if the draft has taken the link's place. */
static bool publish(service_t *service, filled_t *file)
{
    const node_t *node = &service->node;
    record_t record;
    int tier = record_read(node, file->id, &record) ? record_tier(node, &record) : SLOW;
    if (tier == SLOW)
        return false;
    if (tier >= 0)
        errno = file->error ? file->error : EAGAIN;
    if (!file->error && tier == file->move.from && move_is_fresh(&file->move) &&
        is_unused(file->move.in, F_RDLCK) && move_publish(node, &record, &file->move))
        return true;
    note_failure(service, &record);
    return false;
}

/* Flushes each folder once, where its files come together, and gives up their locks. */
static void confirm(const node_t *node, filled_t *files, int count)
{
    path_t flushed = {""};
    for (filled_t *file = files; file < files + count; file++) {
        record_t record;
        if (record_read(node, file->id, &record)) {
            path_t folder = folder_of(record.path.s);
            if (strcmp(folder.s, flushed.s) != 0)
                sync_path((flushed = folder).s);
            move_confirm(node, &record, &file->move);
        }
        slot_unlock(node, file->id);
        move_close(&file->move);
    }
}

static void end_batch(service_t *service, bool hurries)
{
    const node_t *node = &service->node;
    filled_t *batch = service->batch, placed[BATCH_MAX];
    int count = service->batch_count, placed_count = 0;
    for (int i = 0; i < count; i++) /* the long wait, before the locks */
        if (!batch[i].error && fsync(batch[i].move.out) != 0)
            batch[i].error = errno;
    service->batch_count = 0;
    for (int i = 0; i < count; i++) {
        filled_t file = batch[i];
        /* While others' locks are held, it waits for none. */
        if (placed_count && !slot_try(node, file.id, 0)) {
            confirm(node, placed, placed_count);
            placed_count = 0;
        }
        if (!placed_count && !slot_try(node, file.id, 1)) {
            move_close(&file.move);
            continue;
        }
        double now = tier_now();
        /* A program may be between its stat() and its open(). */
        if (!hurries && !file.error && now - slot_of(node, file.id)->looked < 0.5 &&
            now > node->live->hurry_until && now - file.since < 5) {
            batch[service->batch_count++] = file;
        } else if (publish(service, &file)) {
            placed[placed_count++] = file;
            continue;
        } else {
            move_close(&file.move);
        }
        slot_unlock(node, file.id);
    }
    confirm(node, placed, placed_count);
    service->batch_due = tier_now() + (service->batch_count ? 0.1 : 0);
}

/* `error` is 0 if the draft is whole. */
static void end(service_t *service, job_t *job, int error)
{
    if (!error && !move_attributes(&job->move))
        error = errno;
    if (service->batch_count == 0)
        service->batch_due = tier_now();
    service->batch[service->batch_count++] = (filled_t){job->id, job->move, tier_now(), error};
    job->moving = false;
}

/* Gives each job in the queue a place and a file, and takes the places of those that have none. */
static void fill_jobs(service_t *service)
{
    const waiting_t *queue = service->queue.items;
    for (; service->admitted < service->queue.count; service->admitted++) {
        const char *name = queue[service->admitted].job;
        int i = 0;
        while (i < service->job_count && strcmp(service->jobs[i].name, name) != 0)
            i++;
        if (i < service->job_count || i == JOBS_MAX)
            continue;
        service->jobs[service->job_count++] = (job_t){.since = tier_now(), .due = tier_now()};
        memcpy(service->jobs[i].name, name, WORD_MAX);
        service->tick_due = 0;
    }
    for (int i = service->job_count; i-- > 0;) {
        job_t *job = &service->jobs[i];
        for (; !job->moving && job->next < service->queue.count; job->next++)
            if (strcmp(queue[job->next].job, job->name) == 0)
                begin(service, job, queue[job->next].id);
        if (!job->moving && i != --service->job_count)
            *job = service->jobs[service->job_count];
    }
}

/* The job's part of the rate. If the arbiter is silent for long, the node goes on as if alone. */
static double share_of(const service_t *service, const job_t *job, double now)
{
    if (now < job->share_until)
        return job->share;
    bool awaits = service->overlay && !job->share_until && now - job->since < 2;
    return awaits ? 0 : 1.0 / service->job_count;
}

double drain_step(service_t *service)
{
    live_t *live = service->node.live;
    fill_jobs(service);
    if (service->batch_count) {
        bool is_full = service->batch_count == BATCH_MAX;
        double due = service->batch_due + (service->job_count && !is_full ? 0.1 : 0);
        if (tier_now() >= due)
            end_batch(service, false);
        if (service->batch_count == BATCH_MAX)
            return service->batch_due;
    }
    double now = tier_now(), slowing = 1 << live->load, shares = 0;
    double rate = (double)live->settings.rate / slowing;
    job_t *job = NULL;
    for (int i = 0; i < service->job_count; i++) {
        job_t *other = &service->jobs[i];
        double share = share_of(service, other, now);
        shares += share;
        if ((share > 0 || rate == 0) && (!job || other->due < job->due))
            job = other;
    }
    live->share = (uint64_t)(rate * shares);
    if (!job || job->due > now)
        return job ? job->due : INFINITY;
    rate *= share_of(service, job, now);
    size_t most = rate > 0 ? (size_t)MIN(rate / 20 + 1, CHUNK) : CHUNK;
    most = most > MIB ? most / MIB * MIB : most; /* whole stripes */
    ssize_t done = move_is_fresh(&job->move) ? move_step(&job->move, most) : -1;
    int error = errno;
    /* With no rate to cut, a loaded slow tier is given pauses. */
    job->due = rate > 0
                   ? MAX(job->due, now - 0.1) + (double)MAX(done, 0) / rate
                   : now + (tier_now() - now) * slowing * service->job_count * (live->load > 0);
    if (done > 0)
        job->since = now;
    else
        end(service, job, done < 0 ? error : 0);
    return now;
}

void drain_stop(service_t *service)
{
    end_batch(service, true);
    for (int i = 0; i < service->job_count; i++)
        if (service->jobs[i].moving)
            end(service, &service->jobs[i], EAGAIN);
    end_batch(service, true);
    if (service->job_count)
        service->node.live->share = 0;
}
