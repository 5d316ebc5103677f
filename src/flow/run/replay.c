/* Reads the journal's records into a run. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/past.h"

static weir_status_t whole(const weir_cursor_t *in)
{
    return in->failed ? fail(WEIR_CORRUPT, "a record is cut short, or out of order") : WEIR_OK;
}

/* ---- Checking the file against it ---- */

typedef struct checking {
    run_t *run;
    ARRAY_OF(const module_t *) changed; /* by attempt: its module, if that has changed since */
} checking_t;

static weir_status_t refuse_change(const run_t *run, const module_t *module, const char *state)
{
    return fail(WEIR_INVALID,
                "%s:%d: the command, inputs, outputs or places in groups of '%s' have changed, but "
                "it %s; change them "
                "back, or start a new run",
                run->flow->public.path, module->public.line, module->public.name, state);
}

static weir_status_t check_record(void *context, weir_cursor_t in)
{
    checking_t *checking = context;
    run_t *run = checking->run;
    uint8_t kind = weir_cursor_u8(&in);
    if (kind == ENTRY_STARTED) {
        scratch_reset(&run->passing);
        started_t started = started_decode(&in, &run->passing);
        const module_t *module = names_find(&run->flow->module_names, started.record.module);
        module = module && module->fingerprint != started.fingerprint ? module : NULL;
        if (module && tether_was_running(&run->tether, started.carrier))
            check(run, refuse_change(run, module, "is still running"));
        return ARRAY_PUSH(checking->changed, module) ? WEIR_OK : fail_memory();
    }
    ending_t ending = kind == ENTRY_ENDED ? ending_decode(&in) : (ending_t){0};
    if (ending.outcome == OUTCOME_DONE && ending.id > 0 && ending.id <= checking->changed.count &&
        checking->changed.items[ending.id - 1])
        check(run, refuse_change(run, checking->changed.items[ending.id - 1], "has already run"));
    return WEIR_OK;
}

weir_status_t journal_check(run_t *run)
{
    checking_t checking = {.run = run};
    uint64_t size;
    check(run,
          journal_read(path_of(JOURNAL_FILE, run->folder.s).s, check_record, &checking, &size));
    free(checking.changed.items);
    return failure_raise(&run->failure);
}

/* ---- Replaying it ---- */

typedef struct replay {
    run_t *run;
    past_t *past;
    names_t by_key;
    scratch_t keys;
} replay_t;

/* NULL if the file no longer has such a trigger, or that writer. */
static source_t *source_at(run_t *run, job_t *trigger, uint64_t cause, uint64_t step)
{
    const job_t *writer = job_of_attempt(run, cause);
    return writer && trigger && trigger->trigger && step < INT64_MAX
               ? source_of(run, trigger, writer)
               : NULL;
}

static job_t *job_of_record(replay_t *replay, started_t *started)
{
    run_t *run = replay->run;
    attempt_record_t *record = &started->record;
    job_t *job = names_find(&replay->by_key, started->key);
    if (!record->cause)
        return job && job->task->kind == TASK_MODULE ? job : NULL;
    source_t *source = source_at(run, job, record->cause, record->step);
    job_t *firing = source ? firing_begin(run, source, record->step, record->cause) : NULL;
    if (firing && follows_firings(run, firing->task))
        record->cause = 0;
    if (firing)
        record->step = leg_of(firing).index;
    return firing;
}

static weir_status_t replay_started(replay_t *replay, weir_cursor_t *in)
{
    run_t *run = replay->run;
    started_t started = started_decode(in, &run->passing);
    const attempt_record_t *record = &started.record;
    in->failed |= record->attempt != run->attempts.count;
    TRY(whole(in));
    job_t *job = job_of_record(replay, &started);
    open_attempt_t open = {.carrier = started.carrier,
                           .slurm_launcher = slurm_launcher(&started, run->folder.s),
                           .started = record->time,
                           .is_open = true,
                           .has_changed =
                               job && job->task->module->fingerprint != started.fingerprint};
    if (!ARRAY_PUSH(run->attempts, job) || !ARRAY_PUSH(replay->past->open, open))
        return fail_memory();
    recorder_started(run->recorder, record);
    if (job) {
        job->attempt = record->attempt;
        job->carrier = started.carrier;
        job->streams = UINT64_MAX;
        job->is_open = true;
        set_state(run, job, STATE_STOPPED);
        steering_reset(run, job);
    }
    return failure_raise(&run->failure);
}

static weir_status_t replay_ended(run_t *run, past_t *past, weir_cursor_t *in)
{
    ending_t ending = ending_decode(in);
    bool ignored = weir_cursor_u8(in);
    in->failed |= ending.id == 0 || ending.id >= run->attempts.count;
    TRY(whole(in));
    past->open.items[ending.id].is_open = false;
    record_ending(run, &ending);
    job_t *job = job_of_attempt(run, ending.id);
    if (!job || job->attempt != ending.id)
        return WEIR_OK;
    job->ending = ending;
    job->is_open = false;
    set_state(run, job,
              ending.outcome == OUTCOME_DONE     ? STATE_DONE
              : ignored                          ? STATE_IGNORED
              : ending.outcome < OUTCOME_STOPPED ? STATE_FAILED
                                                 : STATE_STOPPED);
    if (job->firing)
        firing_retire(run, job, is_finished(job) ? job->state : STATE_WAITING);
    return WEIR_OK;
}

static weir_status_t replay_decided(replay_t *replay, weir_cursor_t *in)
{
    job_t *job = names_find(&replay->by_key, weir_cursor_text(in));
    unsigned decision = weir_cursor_u8(in);
    in->failed |= decision >= SKIP_BLOCKED;
    TRY(whole(in));
    if (job && !task_has_module(job->task))
        schedule_decided(replay->run, job, decision);
    else if (job && !job->trigger && decision != true)
        mark_skipped(replay->run, job, decision);
    return WEIR_OK;
}

static weir_status_t replay_fired(replay_t *replay, weir_cursor_t *in)
{
    job_t *trigger = names_find(&replay->by_key, weir_cursor_text(in));
    uint64_t cause = weir_cursor_varint(in), step = weir_cursor_varint(in);
    bool fires = weir_cursor_u8(in);
    TRY(whole(in));
    source_t *source = source_at(replay->run, trigger, cause, step);
    if (source)
        source_take(replay->run, source, step, cause, fires);
    return WEIR_OK;
}

static weir_status_t replay_turned(replay_t *replay, weir_cursor_t *in)
{
    job_t *trigger = names_find(&replay->by_key, weir_cursor_text(in));
    leg_t leg = {.cause = weir_cursor_varint(in)};
    leg.step = weir_cursor_varint(in);
    leg.index = weir_cursor_varint(in);
    const char *location = weir_cursor_text(in);
    TRY(whole(in));
    leg.location = *location ? location : NULL;
    source_t *source = source_at(replay->run, trigger, leg.cause, leg.step);
    if (source)
        source_turn(replay->run, source, leg);
    return WEIR_OK;
}

static weir_status_t replay_value(run_t *run, weir_cursor_t *in)
{
    const job_t *job = job_of_attempt(run, weir_cursor_varint(in));
    reported_value_t value = {.name = weir_cursor_text(in)};
    value.min = weir_cursor_f64(in);
    value.max = weir_cursor_f64(in);
    value.mean = weir_cursor_f64(in);
    if (job && !in->failed)
        value_store(run, job, &value);
    return whole(in);
}

static weir_status_t replay_rule(run_t *run, weir_cursor_t *in)
{
    job_t *job = job_of_attempt(run, weir_cursor_varint(in));
    uint64_t index = weir_cursor_varint(in);
    double time = weir_cursor_f64(in);
    if (job && !in->failed && is_steered(job) && index < job->task->module->rules.count)
        rule_apply(run, job, index, time);
    else
        run->events++;
    return whole(in);
}

static weir_status_t index_tasks(replay_t *replay)
{
    run_t *run = replay->run;
    for (size_t i = 0; i < run->flow->tasks.count; i++) {
        if (run->jobs[i].task->kind == TASK_JOINT)
            continue;
        const char *key = scratch_text(&replay->keys, job_key(run, &run->jobs[i]));
        TRY(key ? names_set(&replay->by_key, key, &run->jobs[i]) : fail_memory());
        scratch_reset(&run->passing);
    }
    return WEIR_OK;
}

static weir_status_t replay_record(void *context, weir_cursor_t in)
{
    replay_t *replay = context;
    run_t *run = replay->run;
    scratch_reset(&run->passing);
    switch (weir_cursor_u8(&in)) {
    case ENTRY_RUN:
        run->mark = weir_cursor_u64(&in);
        return index_tasks(replay);
    case ENTRY_STARTED:
        return replay_started(replay, &in);
    case ENTRY_ENDED:
        return replay_ended(run, replay->past, &in);
    case ENTRY_DECIDED:
        return replay_decided(replay, &in);
    case ENTRY_FIRED:
        return replay_fired(replay, &in);
    case ENTRY_VALUE:
        return replay_value(run, &in);
    case ENTRY_RULE:
        return replay_rule(run, &in);
    case ENTRY_TURNED:
        return replay_turned(replay, &in);
    default:
        return fail(WEIR_CORRUPT, "a record is of no known kind");
    }
}

weir_status_t journal_replay(run_t *run, past_t *past)
{
    if (!ARRAY_PUSH(past->open, (open_attempt_t){0}))
        return fail_memory();
    path_t path = path_of(JOURNAL_FILE, run->folder.s);
    replay_t replay = {.run = run, .past = past};
    weir_status_t status = journal_read(path.s, replay_record, &replay, &past->size);
    names_free(&replay.by_key);
    scratch_free(&replay.keys);
    TRY(status);
    return journal_open(&run->journal, path.s, past->size);
}
