/* Fires a module for each step that its writer commits, once, even if the writer starts over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/array.h>

#include "flow/run/entries.h"

static const place_t *watched_place(const run_t *run, const task_t *trigger)
{
    return run->flow->uses.items[trigger->first_use].place;
}

bool follows_firings(const run_t *run, const task_t *trigger)
{
    return strstr(watched_place(run, trigger)->key, "{step") != NULL;
}

/* ---- The steps ---- */

source_t *source_of(run_t *run, job_t *trigger, const job_t *writer)
{
    char key[40];
    writer = writer->firing ? writer->firing->source->trigger : writer;
    snprintf(key, sizeof key, "%tx %tx", trigger - run->jobs, writer - run->jobs);
    source_t *source = names_find(&run->sources, key);
    if (source)
        return source;
    const char *kept = scratch_text(&run->memory, key);
    source = lasting(run, sizeof *source);
    if (!source || !check(run, kept ? names_set(&run->sources, kept, source) : fail_memory()))
        return NULL;
    *source = (source_t){.trigger = trigger, .writer = writer, .older = trigger->trigger->sources};
    return trigger->trigger->sources = source;
}

/* A step that has a job is counted as that. */
static void mark(run_t *run, source_t *source, uint64_t step, uint64_t cause, state_t state)
{
    const module_t *module = source->trigger->task->module;
    const stretch_t *before = ledger_find(&source->ledger, step);
    if (before && before->state != STATE_RUNNING)
        count_task(run, module, before->state, -1);
    if (state != STATE_RUNNING)
        count_task(run, module, state, 1);
    cause = before ? MAX(before->cause, cause) : cause;
    check(run, ledger_set(&source->ledger, step, cause, state) ? WEIR_OK : fail_memory());
    if (state != STATE_WAITING || source->is_pending)
        return;
    trigger_t *trigger = source->trigger->trigger;
    *(trigger->first_pending ? &trigger->last_pending->next_pending : &trigger->first_pending) =
        source;
    trigger->last_pending = source;
    source->next_pending = NULL;
    source->is_pending = true;
}

void source_take(run_t *run, source_t *source, uint64_t step, uint64_t cause, bool fires)
{
    const stretch_t *before = ledger_find(&source->ledger, step);
    if (before || fires)
        mark(run, source, step, cause, before ? before->state : STATE_WAITING);
    if (cause >= source->newest_cause) {
        source->newest_cause = cause;
        source->newest_step = step;
    }
}

/* They are of the first pending source. */
static const stretch_t *next_steps(trigger_t *trigger)
{
    for (source_t *source; (source = trigger->first_pending);) {
        const stretch_t *steps = ledger_first_waiting(&source->ledger);
        if (steps)
            return steps;
        source->is_pending = false;
        trigger->first_pending = source->next_pending;
    }
    return NULL;
}

bool trigger_has_steps(job_t *trigger)
{
    return next_steps(trigger->trigger) != NULL;
}

bool trigger_repeat(run_t *run, job_t *trigger)
{
    bool any = false;
    for (source_t *source = trigger->trigger->sources; source; source = source->older) {
        for (size_t i = source->ledger.stretches.count;
             i-- > 0 && run->failure.status == WEIR_OK;) {
            stretch_t steps =
                source->ledger.stretches.items[MIN(i, source->ledger.stretches.count - 1)];
            for (; steps.state == STATE_DONE && steps.first < steps.end; any = true)
                mark(run, source, steps.first++, steps.cause, STATE_WAITING);
        }
    }
    return any;
}

void triggers_free(run_t *run)
{
    for (size_t i = 0; run->jobs && i < run->flow->tasks.count; i++) {
        const trigger_t *trigger = run->jobs[i].trigger;
        for (source_t *source = trigger ? trigger->sources : NULL; source; source = source->older)
            free(source->ledger.stretches.items);
    }
    names_free(&run->sources);
}

/* ---- Hearing of them ---- */

static bool is_wanted(run_t *run, job_t *trigger, uint64_t step)
{
    const module_t *module = trigger->task->module;
    bool holds = true;
    if (!module->when ||
        condition_test(run, module->when, trigger, &step, false, &holds) == WEIR_OK)
        return holds;
    if (!trigger->trigger->warned)
        tell(run, true, "%s does not fire: %s", module->public.name,
             path_of("%s", weir_last_error()).s);
    trigger->trigger->warned = true;
    return false;
}

static void take_commit(run_t *run, source_t *source, uint64_t step, uint64_t cause)
{
    bool fires = is_wanted(run, source->trigger, step);
    note_fired(run, source, step, cause, fires);
    source_take(run, source, step, cause, fires);
}

/* A writer that goes on past steps that nobody has heard of was killed before it reported them. */
static void hear_commit(run_t *run, source_t *source, uint64_t step, uint64_t cause)
{
    uint64_t earlier = source->newest_cause;
    if (cause == earlier && step <= source->newest_step)
        return;
    bool may_have_lost = earlier > 0 && cause > earlier && !source->writer->trigger &&
                         place_medium(watched_place(run, source->trigger->task)) != MEDIUM_STREAM;
    while (may_have_lost && source->newest_step + 1 < step && run->failure.status == WEIR_OK)
        take_commit(run, source, source->newest_step + 1, earlier);
    take_commit(run, source, step, cause);
    trigger_advance(run, source->trigger);
    run->stirred = true;
}

/* The trigger that an edge leads to, if it is of that kind. */
static job_t *listener(const run_t *run, uint32_t edge, bool to_firings)
{
    job_t *job = &run->jobs[run->flow->edges.items[edge].to];
    bool listens = run->flow->edges.items[edge].kind == LINK_STEP;
    return listens && follows_firings(run, job->task) == to_firings ? job : NULL;
}

void triggers_hear(run_t *run, const job_t *writer, const reported_step_t *step)
{
    for (uint32_t i = writer->task->first_edge; i < writer->task[1].first_edge; i++) {
        job_t *trigger = listener(run, i, false);
        for (size_t j = 0; trigger && j < step->place_count; j++) {
            bool is_watched = is_at(watched_place(run, trigger->task), &step->places[j]);
            source_t *source = is_watched ? source_of(run, trigger, writer) : NULL;
            if (source)
                hear_commit(run, source, step->places[j].step, step->attempt);
        }
    }
}

static uint64_t steps_in(run_t *run, const place_t *place)
{
    weir_reader_t *reader = NULL;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = "/dev/null";
    uint64_t count = 0;
    words_escape(&run->work, place_path(place), SPECIAL_MARKS);
    if (weir_reader_open(&reader, work_copy(run), &options) != WEIR_OK ||
        weir_step_count(reader, &count) != WEIR_OK)
        count = 0;
    weir_reader_close(reader);
    return count;
}

void triggers_catch_up(run_t *run, const job_t *writer)
{
    for (uint32_t i = writer->task->first_edge; i < writer->task[1].first_edge; i++) {
        job_t *trigger = listener(run, i, false);
        const place_t *place = trigger ? watched_place(run, trigger->task) : NULL;
        uint64_t count = place && place_medium(place) == MEDIUM_FILE ? steps_in(run, place) : 0;
        source_t *source = count > 0 ? source_of(run, trigger, writer) : NULL;
        if (!source)
            continue;
        for (uint64_t step = source->newest_cause ? source->newest_step + 1 : 0; step < count;
             step++)
            take_commit(run, source, step, writer->attempt);
    }
}

/* This follows from the firing's end, and so needs no record of its own in the journal. */
static void fire_followers(run_t *run, const job_t *job)
{
    uint64_t step = job->firing->step;
    for (uint32_t i = job->task->first_edge; i < job->task[1].first_edge; i++) {
        job_t *trigger = listener(run, i, true);
        source_t *source = trigger ? source_of(run, trigger, job) : NULL;
        if (source) {
            source_take(run, source, step, job->attempt, is_wanted(run, trigger, step));
            trigger_advance(run, trigger);
        }
    }
}

/* ---- Firings ---- */

job_t *firing_begin(run_t *run, source_t *source, uint64_t step, uint64_t cause)
{
    job_t *job = queue_pop(&run->spare_firings);
    if (!job && (job = lasting(run, sizeof *job)))
        job->firing = lasting(run, sizeof *job->firing);
    if (!job || !job->firing)
        return NULL;
    *job = (job_t){.task = source->trigger->task, .firing = job->firing, .steering = job->steering};
    *job->firing = (firing_t){source, step, cause, source->writer->attempt};
    mark(run, source, step, cause, STATE_RUNNING);
    source->trigger->trigger->has_fired = true;
    count_job(run, job, 1);
    return job;
}

void firing_retire(run_t *run, job_t *job, state_t state)
{
    const firing_t *firing = job->firing;
    count_job(run, job, -1);
    mark(run, firing->source, firing->step, firing->cause, state);
    if (state == STATE_DONE)
        fire_followers(run, job);
    if (job->attempt < run->attempts.count)
        run->attempts.items[job->attempt] = firing->source->trigger;
    queue_push(&run->spare_firings, job);
}

/* A writer that starts over replaces its file, so its old steps wait until it is past them. */
static bool can_read_step(const source_t *source, uint64_t step)
{
    const job_t *writer = source->writer;
    if (writer->trigger || is_finished(writer))
        return true;
    return writer->state == STATE_RUNNING && !writer->stopping &&
           source->newest_cause == writer->attempt && source->newest_step >= step;
}

static void trigger_end(run_t *run, job_t *job, state_t closed)
{
    const trigger_t *trigger = job->trigger;
    const place_t *place = watched_place(run, job->task);
    state_t written = run->written[place->id];
    bool is_idle = closed == STATE_WAITING && !trigger->sources;
    if (is_idle && written == STATE_DONE && !follows_firings(run, job->task))
        tell(run, true, "%s never fired: no step was committed to %s", job_name(run, job),
             place_path(place));
    job->state = trigger->failed                       ? STATE_FAILED
                 : closed != STATE_WAITING             ? closed
                 : is_idle && written == STATE_SKIPPED ? STATE_SKIPPED
                                                       : STATE_DONE;
    if (job->state == STATE_SKIPPED)
        mark_skipped(run, job, is_idle ? SKIP_INPUT : SKIP_CONDITION);
    if (!trigger->failed)
        schedule_pass(run, job);
}

/* A loop that has ended still needs the steps of the rounds that it ran. */
void trigger_advance(run_t *run, job_t *job)
{
    trigger_t *trigger = job->trigger;
    const job_t *opener = job - 1;
    if (!opener->passed || job->passed || job->state != STATE_WAITING)
        return;
    state_t closed = trigger->has_fired ? STATE_WAITING : closed_state(run, job->task->scope);
    for (const stretch_t *next; run->failure.status == WEIR_OK && (next = next_steps(trigger));) {
        source_t *source = trigger->first_pending;
        if (closed != STATE_WAITING) {
            mark(run, source, next->first, next->cause, closed);
            continue;
        }
        if (trigger->active >= job->task->module->parallel || !can_read_step(source, next->first))
            return;
        job_t *firing = firing_begin(run, source, next->first, next->cause);
        if (firing) {
            trigger->active++;
            schedule_queue(run, firing);
        }
    }
    if (job->awaited == 0 && trigger->active == 0)
        trigger_end(run, job, closed);
}

static void firing_end(run_t *run, job_t *firing, state_t state)
{
    job_t *owner = firing->firing->source->trigger;
    owner->trigger->active--;
    firing_retire(run, firing, state);
    trigger_advance(run, owner);
}

void firing_settled(run_t *run, job_t *firing)
{
    firing->firing->source->trigger->trigger->failed |= !is_finished(firing);
    firing_end(run, firing, firing->state);
}

bool firing_is_excused(run_t *run, job_t *job)
{
    const firing_t *firing = job->firing;
    if (job->state == STATE_DONE || run->stopping ||
        firing->source->writer->attempt == firing->begun_with)
        return false;
    firing_end(run, job, STATE_WAITING);
    return true;
}
