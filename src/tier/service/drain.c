/* Drains closed files in the background. Each job has one on its way, paced by the job's share. */
#include <math.h>

#include "tier/service/service.h"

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
    if (!slot_try(node, id, 0))
        return;
    int tier = record_read(node, id, &job->record) ? record_tier(node, &job->record) : SLOW;
    job->move = (move_t){.in = -1, .out = -1};
    job->moving =
        tier >= 0 && tier != SLOW && move_begin(node, &job->record, tier, SLOW, &job->move);
    if (job->moving && (age_of(&job->move.before) < 0.02 || !is_unused(job->move.in, F_RDLCK))) {
        job->moving = false;
        errno = EAGAIN;
    }
    if (!job->moving && tier != SLOW)
        note_failure(service, &job->record);
    if (!job->moving)
        move_close(&job->move);
    slot_unlock(node, id);
}

/* `error` is 0 if the draft is whole. */
static void end(service_t *service, job_t *job, int error)
{
    const node_t *node = &service->node;
    uint64_t id = job->record.id;
    if (!error && fsync(job->move.out) != 0) /* the long wait, before the lock */
        error = errno;
    if (slot_try(node, id, 1)) {
        double now = tier_now();
        /* A program may be between its stat() and its open(). */
        if (!error && now - slot_of(node, id)->looked < 0.5 && now > node->live->hurry_until &&
            now - job->since < 5) {
            job->due = now + 0.1;
            slot_unlock(node, id);
            return;
        }
        int tier = record_read(node, id, &job->record) ? record_tier(node, &job->record) : SLOW;
        if (tier >= 0)
            errno = error ? error : EAGAIN;
        bool drained =
            tier == SLOW ||
            (!error && tier == job->move.from && move_is_fresh(&job->move) &&
             is_unused(job->move.in, F_RDLCK) && move_publish(node, &job->record, &job->move));
        if (!drained)
            note_failure(service, &job->record);
        slot_unlock(node, id);
    }
    move_close(&job->move);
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
    for (int i = 0; i < service->job_count; i++)
        if (service->jobs[i].moving)
            end(service, &service->jobs[i], EAGAIN);
    if (service->job_count)
        service->node.live->share = 0;
}
