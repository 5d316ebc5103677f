/* Fires a module for each step that its writer commits, once, even if the writer starts over. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/run.h"

job_t *trigger_of(const run_t *run, const job_t *firing)
{
    return &run->jobs[firing->task - run->flow->tasks.items];
}

static bool has_passed_well(const job_t *job)
{
    return job->state == STATE_DONE || job->state == STATE_IGNORED;
}

/* A writer that starts over replaces its file, so its old steps wait until it is past them. */
static bool can_read_step(const trigger_t *trigger, const firing_t *firing)
{
    const job_t *writer = firing->writer;
    if (writer->task->kind == TASK_TRIGGER || has_passed_well(writer))
        return true;
    return writer->state == STATE_RUNNING && !writer->stopping &&
           (firing->cause == writer->attempt ||
            (trigger->newest_cause == writer->attempt && trigger->newest_step > firing->step));
}

void trigger_advance(run_t *run, job_t *job)
{
    trigger_t *trigger = job->trigger;
    const job_t *opener = job - 1;
    if (!opener->passed || job->passed || job->state != STATE_WAITING)
        return;
    state_t closed = closed_state(run, job->task->scope);
    for (job_t *next; (next = trigger->pending.first);) {
        if (closed == STATE_WAITING && (trigger->active >= job->task->module->parallel ||
                                        !can_read_step(trigger, next->firing)))
            return;
        queue_pop(&trigger->pending);
        if (closed != STATE_WAITING) {
            schedule_skip(run, next, closed, "a condition does not hold");
        } else {
            trigger->active++;
            schedule_queue(run, next);
        }
    }
    if (job->awaited > 0 || trigger->active > 0)
        return;
    job->state = trigger->failed ? STATE_FAILED : closed != STATE_WAITING ? closed : STATE_DONE;
    if (!trigger->failed)
        schedule_pass(run, job);
}

void firing_settled(run_t *run, job_t *firing)
{
    job_t *job = trigger_of(run, firing);
    job->trigger->active--;
    job->trigger->failed |= !has_passed_well(firing);
    trigger_advance(run, job);
}

bool firing_is_excused(run_t *run, job_t *job)
{
    const job_t *writer = job->firing->writer;
    if (job->state == STATE_DONE || run->stopping || writer->attempt == job->firing->begun_with)
        return false;
    job_t *owner = trigger_of(run, job);
    set_state(run, job, STATE_WAITING);
    owner->trigger->active--;
    queue_t *pending = &owner->trigger->pending;
    job->next = pending->first;
    pending->last = pending->first ? pending->last : job;
    pending->first = job;
    trigger_advance(run, owner);
    return true;
}

static job_t *firing_find(run_t *run, const job_t *trigger, firing_t firing, const char **name)
{
    *name = job_name(run, &(job_t){.task = trigger->task, .firing = &firing});
    return names_find(&run->by_name, *name);
}

job_t *firing_add(run_t *run, job_t *trigger, const job_t *writer, uint64_t step, uint64_t cause)
{
    firing_t firing = {.step = step, .cause = cause, .writer = writer};
    const char *name;
    job_t *job = firing_find(run, trigger, firing, &name);
    trigger->trigger->newest_cause = cause;
    trigger->trigger->newest_step = step;
    if (job) {
        job->firing->cause = MAX(job->firing->cause, cause);
        return job;
    }
    job = lasting(run, sizeof *job);
    firing_t *kept = scratch_copy(&run->memory, &firing, sizeof firing);
    const char *key = scratch_text(&run->memory, name);
    if (!job || !check(run, kept && key ? names_set(&run->by_name, key, job) : fail_memory()))
        return NULL;
    *job = (job_t){.task = trigger->task, .firing = kept};
    count_job(run, job, 1);
    queue_push(&trigger->trigger->pending, job);
    return job;
}

/* A link may lead to the place, or to its folder. */
static bool is_at(const place_t *place, const struct reported_place *reported)
{
    const char *path = place_path(place), *name = basename(path);
    bool is_stream = strcmp(reported->engine, "stream") == 0;
    path_t real;
    if (is_stream != (place_medium(place) == MEDIUM_STREAM))
        return false;
    if (strcmp(path, reported->real_path) == 0)
        return true;
    if (realpath(path, real.s))
        return strcmp(real.s, reported->real_path) == 0;
    return realpath(path_print("%.*s", (int)(name - path), path).s, real.s) &&
           strcmp(path_from(real.s, name).s, reported->real_path) == 0;
}

static bool is_wanted(run_t *run, job_t *trigger, uint64_t step)
{
    const module_t *module = trigger->task->module;
    bool holds = true;
    if (!module->when ||
        condition_test(run, module->when, trigger, &step, false, &holds) == WEIR_OK)
        return holds;
    if (!trigger->trigger->warned)
        tell(run, true, "%s does not fire: %s", module->public.name,
             path_print("%s", weir_last_error()).s);
    trigger->trigger->warned = true;
    return false;
}

static void fire(run_t *run, job_t *trigger, const job_t *writer, uint64_t step, uint64_t cause)
{
    if (!is_wanted(run, trigger, step))
        return;
    job_t *job = firing_add(run, trigger, writer, step, cause);
    if (job && job->state == STATE_WAITING)
        note_fired(run, job);
    trigger_advance(run, trigger);
    run->stirred = true;
}

void triggers_hear(run_t *run, const job_t *writer, const reported_step_t *step)
{
    const workflow_t *flow = run->flow;
    const task_t *task = writer->task;
    writer = writer->firing ? trigger_of(run, writer) : writer;
    for (uint32_t i = task->first_edge; i < task[1].first_edge; i++) {
        if (flow->edges.items[i].kind != LINK_STEP)
            continue;
        job_t *trigger = &run->jobs[flow->edges.items[i].to];
        const place_t *place = flow->uses.items[trigger->task->first_use].place;
        for (size_t j = 0; j < step->place_count; j++)
            if (is_at(place, &step->places[j]))
                fire(run, trigger, writer, step->places[j].step, step->attempt);
    }
}
