/* Reads the journal's records into a run. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/run.h"

typedef struct started {
    attempt_record_t record;
    uint64_t carrier, fingerprint;
} started_t;

static weir_status_t whole(const weir_cursor_t *in)
{
    return in->failed ? fail(WEIR_CORRUPT, "a record is cut short, or out of order") : WEIR_OK;
}

static started_t read_started(run_t *run, weir_cursor_t *in)
{
    started_t started = {0};
    attempt_record_t *record = &started.record;
    record->attempt = weir_cursor_varint(in);
    started.carrier = weir_cursor_varint(in);
    started.fingerprint = weir_cursor_u64(in);
    record->time = weir_cursor_f64(in);
    record->ranks = (int)weir_cursor_varint(in);
    record->cause = weir_cursor_varint(in);
    record->step = weir_cursor_varint(in);
    const char **texts[] = {&record->task, &record->module, &record->launcher,
                            &record->host, &record->folder, &record->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = weir_cursor_text(in);
    const char *const **lists[] = {&record->command, &record->parameters, &record->inputs,
                                   &record->outputs, &record->environment};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = cursor_words(in, &run->passing);
    record->host = *record->host ? record->host : NULL;
    return started;
}

/* ---- Checking the file against it ---- */

typedef struct checking {
    run_t *run;
    ARRAY_OF(const module_t *) changed; /* by attempt: its module, if that has changed since */
} checking_t;

static weir_status_t refuse_change(const run_t *run, const module_t *module, const char *state)
{
    return fail(
        WEIR_INVALID,
        "%s:%d: the command, inputs or outputs of '%s' have changed, but it %s; change them "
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
        started_t started = read_started(run, &in);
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
          journal_read(path_print("%s/journal", run->folder.s).s, check_record, &checking, &size));
    free(checking.changed.items);
    return failure_raise(&run->failure);
}

/* ---- Replaying it ---- */

typedef struct replay {
    run_t *run;
    past_t *past;
} replay_t;

static weir_status_t replay_started(run_t *run, past_t *past, weir_cursor_t *in)
{
    started_t started = read_started(run, in);
    const attempt_record_t *record = &started.record;
    in->failed |= record->attempt != run->attempts.count;
    TRY(whole(in));
    job_t *job = names_find(&run->by_name, record->task);
    if (job && job->task->kind != TASK_MODULE && !job->firing)
        job = NULL;
    open_attempt_t open = {.carrier = started.carrier,
                           .launcher = scratch_text(&run->memory, record->launcher),
                           .has_changed =
                               job && job->task->module->fingerprint != started.fingerprint};
    if (!open.launcher || !ARRAY_PUSH(run->attempts, job) || !ARRAY_PUSH(past->open, open))
        return fail_memory();
    recorder_started(run->recorder, record);
    if (!job)
        return WEIR_OK;
    job->attempt = record->attempt;
    job->carrier = started.carrier;
    job->has_streamed = true;
    set_state(run, job, STATE_STOPPED);
    if (job->firing)
        job->firing->begun_with = job->firing->cause;
    if (job->task->module->rules.count > 0)
        job->steering = lasting(run, sizeof *job->steering);
    return failure_raise(&run->failure);
}

static weir_status_t replay_ended(run_t *run, past_t *past, weir_cursor_t *in)
{
    ending_t ending = ending_decode(in);
    bool ignored = weir_cursor_u8(in);
    in->failed |= ending.id == 0 || ending.id >= run->attempts.count;
    TRY(whole(in));
    past->open.items[ending.id].launcher = NULL;
    record_ending(run, &ending);
    job_t *job = job_of_attempt(run, ending.id);
    if (!job || job->attempt != ending.id)
        return WEIR_OK;
    job->ending = ending;
    set_state(run, job,
              ending.outcome == OUTCOME_DONE     ? STATE_DONE
              : ignored                          ? STATE_IGNORED
              : ending.outcome < OUTCOME_STOPPED ? STATE_FAILED
                                                 : STATE_STOPPED);
    return WEIR_OK;
}

static weir_status_t replay_decided(run_t *run, weir_cursor_t *in)
{
    job_t *job = names_find(&run->by_name, weir_cursor_text(in));
    bool holds = weir_cursor_u8(in);
    if (job && !in->failed && job->task->kind != TASK_TRIGGER)
        schedule_decided(run, job, holds);
    return whole(in);
}

static weir_status_t replay_fired(run_t *run, weir_cursor_t *in)
{
    job_t *trigger = names_find(&run->by_name, weir_cursor_text(in));
    uint64_t cause = weir_cursor_varint(in), step = weir_cursor_varint(in);
    const job_t *writer = job_of_attempt(run, cause);
    if (!in->failed && writer && trigger && !trigger->firing && trigger->task->kind == TASK_TRIGGER)
        firing_add(run, trigger, writer->firing ? trigger_of(run, writer) : writer, step, cause);
    return whole(in);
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
    if (job && !in->failed && job->steering && index < job->task->module->rules.count)
        rule_apply(run, job, index, time);
    else
        run->events++;
    return whole(in);
}

static weir_status_t index_tasks(run_t *run)
{
    for (size_t i = 0; i < run->flow->tasks.count; i++) {
        if (run->jobs[i].task->kind == TASK_JOINT)
            continue;
        const char *name = scratch_text(&run->memory, job_name(run, &run->jobs[i]));
        TRY(name ? names_set(&run->by_name, name, &run->jobs[i]) : fail_memory());
        scratch_reset(&run->passing);
    }
    return WEIR_OK;
}

static weir_status_t replay_record(void *context, weir_cursor_t in)
{
    run_t *run = ((replay_t *)context)->run;
    past_t *past = ((replay_t *)context)->past;
    scratch_reset(&run->passing);
    switch (weir_cursor_u8(&in)) {
    case ENTRY_RUN:
        run->mark = weir_cursor_u64(&in);
        return index_tasks(run);
    case ENTRY_STARTED:
        return replay_started(run, past, &in);
    case ENTRY_ENDED:
        return replay_ended(run, past, &in);
    case ENTRY_DECIDED:
        return replay_decided(run, &in);
    case ENTRY_FIRED:
        return replay_fired(run, &in);
    case ENTRY_VALUE:
        return replay_value(run, &in);
    case ENTRY_RULE:
        return replay_rule(run, &in);
    default:
        return fail(WEIR_CORRUPT, "a record is of no known kind");
    }
}

weir_status_t journal_replay(run_t *run, past_t *past)
{
    if (!ARRAY_PUSH(past->open, (open_attempt_t){0}))
        return fail_memory();
    path_t path = path_print("%s/journal", run->folder.s);
    TRY(journal_read(path.s, replay_record, &(replay_t){run, past}, &past->size));
    return journal_open(&run->journal, path.s, past->size);
}
