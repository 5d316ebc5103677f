/* Fires a module for each step that its writer commits, once, even if the writer starts over or
 * switches to other destinations. */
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

location_t leg_place(const run_t *run, const source_t *source, leg_t leg)
{
    const place_t *watched = watched_place(run, source->trigger->task);
    path_t text = path_of("%s", leg.location ? leg.location : place_path(watched));
    if (!leg.location)
        return (location_t){.medium = place_medium(watched), .options = "", .path = text};
    location_t place = location_parse(text.s, true, "");
    place.options = "";
    return place;
}

/* A pool or a stream is left as the file has it, since its options may be needed to find it. */
static const char *watched_location(run_t *run, const job_t *trigger)
{
    const use_t *use = use_at(run, trigger->task, 0);
    bool is_file = place_medium(use->place) == MEDIUM_FILE;
    if (is_file)
        words_escape(&run->work, place_path(use->place), SPECIAL_MARKS);
    else
        fill_in(&run->work, use->port->value, bindings_of(trigger), use->port->name != NULL);
    char *text = scratch_text(&run->memory, work_copy(run));
    check(run, text ? WEIR_OK : fail_memory());
    return text && !is_file ? words_cut(&text, ',') : text;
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
    if (!trigger->trigger->sources && !follows_firings(run, trigger->task))
        trigger->trigger->location = watched_location(run, trigger);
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
    course_reach(&source->course, step, cause);
    source->trigger->trigger->has_heard = true;
}

void source_turn(run_t *run, source_t *source, leg_t leg)
{
    bool is_kept = !leg.location || (leg.location = scratch_text(&run->memory, leg.location));
    check(run, is_kept && course_turn(&source->course, leg) ? WEIR_OK : fail_memory());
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

bool trigger_awaits(run_t *run, job_t *trigger, const place_t *place)
{
    for (source_t *source = trigger->trigger->sources; source; source = source->older) {
        const stretch_t *waiting = ledger_first_waiting(&source->ledger);
        for (size_t i = source->course.legs.count; waiting && i-- > 0;) {
            leg_t leg = source->course.legs.items[i];
            location_t its = leg_place(run, source, leg);
            if (its.medium == place_medium(place) && strcmp(its.path.s, place_path(place)) == 0)
                return true;
            if (leg.step <= waiting->first)
                break;
        }
    }
    return false;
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
        for (source_t *source = trigger ? trigger->sources : NULL; source; source = source->older) {
            free(source->ledger.stretches.items);
            free(source->course.legs.items);
        }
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

/* A module that has the place as an input needs a step that lasts. */
static bool is_within_reach(run_t *run, const source_t *source, uint64_t step)
{
    leg_t leg = course_find(&source->course, step);
    job_t *job = source->trigger;
    if (!leg.location || leg_place(run, source, leg).medium != MEDIUM_STREAM)
        return true;
    FOR_USES(use, run, job->task)
    {
        if (use->role != ROLE_READ || use->place != watched_place(run, job->task))
            continue;
        if (!job->trigger->has_missed)
            tell(run, true, "%s does not fire for steps that go only to %s, which it cannot read",
                 job_name(run, job), leg.location);
        job->trigger->has_missed = true;
        return false;
    }
    return true;
}

static void take_commit(run_t *run, source_t *source, uint64_t step, uint64_t cause)
{
    bool fires = is_wanted(run, source->trigger, step) && is_within_reach(run, source, step);
    note_fired(run, source, step, cause, fires);
    source_take(run, source, step, cause, fires);
}

/* A writer that goes on past steps that nobody has heard of was killed before it reported them. */
static void hear_commit(run_t *run, source_t *source, const char *location, uint64_t index,
                        uint64_t cause)
{
    const course_t *course = &source->course;
    leg_t leg = {course_number(course, location, index, cause), index, cause, location};
    if (leg.step == NO_STEP)
        return;
    uint64_t earlier = course->newest_cause;
    bool may_have_lost = earlier > 0 && cause > earlier && !source->writer->trigger &&
                         leg_place(run, source, leg).medium != MEDIUM_STREAM;
    while (may_have_lost && course_next(course) < leg.step && run->failure.status == WEIR_OK)
        take_commit(run, source, course_next(course), earlier);
    if (!course_leads_to(course, leg)) {
        note_turned(run, source, leg);
        source_turn(run, source, leg);
    }
    take_commit(run, source, leg.step, cause);
    trigger_advance(run, source->trigger);
    run->stirred = true;
}

/* Whether the step is of an output that begins at `place`, and no longer goes there. */
static bool has_left(const run_t *run, const job_t *writer, const reported_step_t *step,
                     const place_t *place)
{
    bool begins_there = false;
    FOR_USES(use, run, writer->task)
    begins_there |= use->place == place && use->role == ROLE_WRITE && !use->is_incidental &&
                    use->port->name && words_match(use->port->name, step->name);
    if (!begins_there || writer->task->kind != TASK_MODULE)
        return false;
    for (size_t i = 0; i < step->destination_count; i++)
        if (is_at(place, &step->destinations[i]))
            return false;
    return true;
}

/* The trigger that an edge leads to, if it is of that kind. */
static job_t *listener(const run_t *run, uint32_t edge, bool to_firings)
{
    job_t *job = &run->jobs[run->flow->edges.items[edge].to];
    bool listens = run->flow->edges.items[edge].kind == LINK_STEP;
    return listens && follows_firings(run, job->task) == to_firings ? job : NULL;
}

bool triggers_listen(const run_t *run, const job_t *writer)
{
    for (uint32_t i = writer->task->first_edge; i < writer->task[1].first_edge; i++)
        if (listener(run, i, false))
            return true;
    return false;
}

void triggers_hear(run_t *run, const job_t *writer, const reported_step_t *step)
{
    for (uint32_t i = writer->task->first_edge; i < writer->task[1].first_edge; i++) {
        job_t *trigger = listener(run, i, false);
        for (size_t j = 0; trigger && j < step->place_count; j++) {
            const place_t *place = watched_place(run, trigger->task);
            bool is_watched = is_at(place, &step->places[j]);
            if (!is_watched && !(step->best_location && has_left(run, writer, step, place)))
                continue;
            source_t *source = source_of(run, trigger, writer);
            if (source)
                hear_commit(run, source, is_watched ? NULL : step->best_location,
                            step->places[j].step, step->attempt);
        }
    }
}

static uint64_t steps_in(run_t *run, const char *path)
{
    weir_reader_t *reader = NULL;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = "/dev/null";
    uint64_t count = 0;
    words_escape(&run->work, path, SPECIAL_MARKS);
    if (weir_reader_open(&reader, work_copy(run), &options) != WEIR_OK ||
        weir_step_count(reader, &count) != WEIR_OK)
        count = 0;
    weir_reader_close(reader);
    return count;
}

/* It looks in the file that the steps last went to. */
void triggers_catch_up(run_t *run, const job_t *writer)
{
    for (uint32_t i = writer->task->first_edge; i < writer->task[1].first_edge; i++) {
        job_t *trigger = listener(run, i, false);
        source_t *source = trigger ? source_of(run, trigger, writer) : NULL;
        if (!source)
            continue;
        leg_t next = course_find(&source->course, course_next(&source->course));
        location_t place = leg_place(run, source, next);
        uint64_t count = place.medium == MEDIUM_FILE ? steps_in(run, place.path.s) : 0;
        for (; next.index < count; next.index++)
            take_commit(run, source, next.step++, writer->attempt);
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
           source->course.newest_cause == writer->attempt && source->course.newest_step >= step;
}

static void trigger_end(run_t *run, job_t *job, state_t closed)
{
    const trigger_t *trigger = job->trigger;
    const place_t *place = watched_place(run, job->task);
    state_t written = run->written[place->id];
    bool is_idle = closed == STATE_WAITING && !trigger->has_heard;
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
