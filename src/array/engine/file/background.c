#include "array/engine/file/background.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

#include "array/record.h"

struct background {
    background_settings_t settings;
    pthread_t thread;
    weir_buffer_t sections[WEIR_SECTION_COUNT]; /* the thread's: as last published */

    /* The caller's. */
    uint64_t used;    /* by the step being built */
    uint64_t durable; /* as all ranks know it */
    bool lost_record; /* `changed` bits may refer to a step that was not queued */
    double blocked;

    pthread_mutex_t mutex;
    pthread_cond_t work, progress;
    uint64_t queued, stored, agreed, published; /* steps */
    held_t steps[MOST_STEPS_APART];
    uint64_t charged; /* the sum of their charges */
    room_t spare;     /* of a stored step, for the next */
    uint64_t spare_charge;
    weir_buffer_t remark;
    uint64_t remark_after;
    failure_t failure;
    bool reported;
    bool paused, awaited, stopping;
};

static held_t *step_at(background_t *self, uint64_t serial)
{
    return &self->steps[serial % MOST_STEPS_APART];
}

static bool is_alone(const background_t *self)
{
    return self->settings.group->ranks == 1;
}

/* ---- The thread ---- */

static bool must_pause(const background_t *self)
{
    return self->paused && !self->awaited && !self->stopping;
}

static void pause_if_asked(void *argument)
{
    background_t *self = argument;
    pthread_mutex_lock(&self->mutex);
    while (must_pause(self))
        pthread_cond_wait(&self->work, &self->mutex);
    pthread_mutex_unlock(&self->mutex);
}

/* Each job is entered and left with the mutex held. */
static void store_next(background_t *self)
{
    held_t *step = step_at(self, self->stored);
    pthread_mutex_unlock(&self->mutex);
    weir_status_t status = held_store(step, self->settings.deposit, self->settings.has_statistics);
    if (status == WEIR_OK)
        room_reset(&step->room);
    pthread_mutex_lock(&self->mutex);
    if (failure_keep(&self->failure, status) != WEIR_OK)
        return;
    room_free(&self->spare);
    self->spare = step->room;
    self->spare_charge = step->charge;
    self->charged -= step->charge;
    step->room = (room_t){0};
    self->stored++;
    if (is_alone(self))
        self->agreed++;
}

static void publish_next(background_t *self)
{
    const background_settings_t *settings = &self->settings;
    held_t *step = step_at(self, self->published);
    pthread_mutex_unlock(&self->mutex);
    weir_status_t status = held_publish(step, settings->group->ranks, settings->deposit,
                                        settings->publisher, self->sections);
    if (status == WEIR_OK)
        held_free(step);
    pthread_mutex_lock(&self->mutex);
    self->published += failure_keep(&self->failure, status) == WEIR_OK;
}

static void store_remark(background_t *self)
{
    weir_buffer_t remark = self->remark;
    self->remark = (weir_buffer_t){0};
    pthread_mutex_unlock(&self->mutex);
    if (publisher_remark(self->settings.publisher, buffer_contents(&remark)) != WEIR_OK)
        log_warning("%s", weir_last_error());
    weir_buffer_free(&remark);
    pthread_mutex_lock(&self->mutex);
}

static bool do_job(background_t *self)
{
    if (self->failure.status != WEIR_OK || must_pause(self))
        return false;
    if (self->remark.size && self->published >= self->remark_after)
        store_remark(self);
    else if (self->published < self->agreed)
        publish_next(self);
    else if (self->stored < self->queued && (is_alone(self) || !self->stopping))
        store_next(self);
    else
        return false;
    return true;
}

static void *run(void *argument)
{
    background_t *self = argument;
    /* Such a thread does not take the core from the caller that wakes it. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    pthread_mutex_lock(&self->mutex);
    for (;;) {
        if (do_job(self))
            pthread_cond_signal(&self->progress);
        else if (self->stopping)
            break;
        else
            pthread_cond_wait(&self->work, &self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

weir_status_t background_start(background_t **result, const background_settings_t *settings)
{
    background_t *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory();
    self->settings = *settings;
    self->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->work = self->progress = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    settings->deposit->tools.before_write = pause_if_asked;
    settings->deposit->tools.argument = self;
    weir_status_t status = thread_start(&self->thread, "weir-output", run, self);
    if (status == WEIR_OK)
        *result = self;
    else
        free(self);
    return status;
}

/* ---- The caller ---- */

static weir_status_t wait_until(background_t *self, const uint64_t *count, uint64_t target)
{
    while (*count < target && self->failure.status == WEIR_OK) {
        self->awaited = true;
        pthread_cond_signal(&self->work);
        pthread_cond_wait(&self->progress, &self->mutex);
    }
    self->awaited = false;
    self->reported = self->failure.status != WEIR_OK;
    return failure_raise(&self->failure);
}

/* With the mutex held: waits until *count reaches `target`, or there is a failure to report. */
static weir_status_t await(background_t *self, const uint64_t *count, uint64_t target)
{
    if (self->reported) { /* the caller has had the chance to put it right */
        self->failure.status = WEIR_OK;
        const uint64_t *retried = self->published < self->agreed ? &self->published : &self->stored;
        TRY(wait_until(self, retried, *retried + 1));
    }
    return wait_until(self, count, target);
}

static weir_status_t explain_late(weir_status_t status)
{
    return status_context(status, "an earlier step is still in memory, and will be tried again");
}

static weir_status_t lock_and_await(background_t *self, const uint64_t *count, uint64_t target,
                                    uint64_t *reached)
{
    pthread_mutex_lock(&self->mutex);
    weir_status_t status = await(self, count, target);
    *reached = *count;
    pthread_mutex_unlock(&self->mutex);
    return status;
}

/* With the mutex held: lets the step being built hold `needed` bytes. */
static weir_status_t make_room(background_t *self, uint64_t needed)
{
    uint64_t budget = self->settings.budget;
    held_t *step = step_at(self, self->queued);
    TRY(await(self, &self->stored, budget == WEIR_UNSET && self->queued ? self->queued - 1 : 0));
    while (self->charged - step->charge + needed > budget)
        TRY(await(self, &self->stored, self->stored + 1));
    if (!step->room.mappings.items) {
        step->room = self->spare;
        needed = MAX(needed, self->spare_charge);
        self->spare = (room_t){0};
        self->spare_charge = 0;
    }
    needed = MAX(needed, step->charge);
    self->charged += needed - step->charge;
    step->charge = needed;
    if (self->charged + self->spare_charge > budget) {
        room_free(&self->spare);
        self->spare_charge = 0;
    }
    return WEIR_OK;
}

weir_status_t background_reserve(background_t *self, const weir_block_t *block, void **data)
{
    uint64_t needed = self->used + block->bytes;
    if (needed > self->settings.budget)
        return fail(WEIR_FULL, "one step needs %s or more but budget is %s; raise budget=",
                    size_text(needed).s, size_text(self->settings.budget).s);
    double began = clock_now();
    pthread_mutex_lock(&self->mutex);
    uint64_t stored = self->stored;
    weir_status_t status = make_room(self, needed);
    self->blocked += self->stored > stored ? clock_now() - began : 0;
    pthread_mutex_unlock(&self->mutex);
    TRY(explain_late(status));
    self->used = needed;
    return held_reserve(step_at(self, self->queued), block, data);
}

weir_status_t background_put(background_t *self, const weir_variable_t *variable,
                             const weir_block_t *block, const void *data, tally_t *tally)
{
    held_t *step = step_at(self, self->queued);
    if (!held_has(step, block))
        TRY(background_reserve(self, block, &(void *){NULL}));
    return held_describe(step, variable, block, data, tally);
}

weir_status_t background_publish(background_t *self, const weir_record_t *record)
{
    return held_record(step_at(self, self->queued), record,
                       self->lost_record ? ALL_SECTIONS : record->changed);
}

void background_settle(background_t *self, bool published)
{
    held_t *step = step_at(self, self->queued);
    uint64_t refund = published ? 0 : step->charge;
    step->serial = self->queued;
    if (!published)
        held_free(step);
    self->used = 0;
    self->lost_record = !published;
    pthread_mutex_lock(&self->mutex);
    self->charged -= refund;
    self->queued += published;
    pthread_mutex_unlock(&self->mutex);
    pthread_cond_signal(&self->work);
}

/* Hands rank 0 the reports of the steps that every rank has stored. */
static weir_status_t agree(background_t *self, uint64_t stored)
{
    const group_t *group = self->settings.group;
    int64_t common = (int64_t)stored;
    TRY(group_minimum(group, &common));
    while (self->agreed < (uint64_t)common) {
        held_t *step = step_at(self, self->agreed);
        TRY(group_gather(group, buffer_contents(&step->report), &step->reports));
        if (group->rank != 0)
            held_free(step);
        pthread_mutex_lock(&self->mutex);
        self->agreed++;
        self->published += group->rank != 0;
        pthread_mutex_unlock(&self->mutex);
        pthread_cond_signal(&self->work);
    }
    return WEIR_OK;
}

static weir_status_t advance(background_t *self, bool wait, uint64_t *pending)
{
    const group_t *group = self->settings.group;
    /* After the next commit, the step that is then built must have a place too. */
    bool is_full = self->queued + 2 > self->durable + MOST_STEPS_APART;
    uint64_t target = wait ? self->queued : is_full ? self->queued - MOST_STEPS_APART / 2 : 0;
    uint64_t reached = 0;
    *pending = self->queued - self->durable;
    if (*pending == 0)
        return WEIR_OK;
    if (!is_alone(self)) {
        TRY(group_agree(group, lock_and_await(self, &self->stored, target, &reached)));
        TRY(agree(self, reached));
    }
    weir_status_t status =
        group->rank == 0 ? lock_and_await(self, &self->published, target, &reached) : WEIR_OK;
    TRY(group_agree(group, status));
    TRY(group_broadcast(group, &reached, sizeof reached));
    self->durable = reached;
    *pending = self->queued - self->durable;
    return WEIR_OK;
}

weir_status_t background_advance(background_t *self, bool wait, uint64_t *pending)
{
    return explain_late(advance(self, wait, pending));
}

void background_hint(background_t *self, bool computing)
{
    pthread_mutex_lock(&self->mutex);
    self->paused = !computing;
    pthread_mutex_unlock(&self->mutex);
    if (computing)
        pthread_cond_signal(&self->work);
}

weir_status_t background_remark(background_t *self, weir_bytes_t remark)
{
    pthread_mutex_lock(&self->mutex);
    if (!self->remark.size) /* one that waits is not put off for ever by those that replace it */
        self->remark_after = self->queued;
    weir_buffer_clear(&self->remark);
    weir_buffer_raw(&self->remark, remark.data, remark.size);
    weir_status_t status = weir_buffer_status(&self->remark);
    pthread_mutex_unlock(&self->mutex);
    pthread_cond_signal(&self->work);
    return status;
}

double background_blocked(const background_t *self)
{
    return self->blocked;
}

weir_status_t background_finish(background_t *self)
{
    pthread_mutex_lock(&self->mutex);
    self->reported = self->failure.status != WEIR_OK;
    pthread_mutex_unlock(&self->mutex);
    uint64_t pending;
    weir_status_t status = advance(self, true, &pending);
    return status_context(status, "the last %" PRIu64 " committed step%s may be lost", pending,
                          pending == 1 ? "" : "s");
}

void background_stop(background_t *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->stopping = true;
    pthread_mutex_unlock(&self->mutex);
    pthread_cond_signal(&self->work);
    pthread_join(self->thread, NULL);
    for (size_t i = 0; i < MOST_STEPS_APART; i++)
        held_free(&self->steps[i]);
    for (int i = 0; i < WEIR_SECTION_COUNT; i++)
        weir_buffer_free(&self->sections[i]);
    weir_buffer_free(&self->remark);
    room_free(&self->spare);
    free(self);
}
