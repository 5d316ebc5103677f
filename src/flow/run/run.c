/* A run from its beginning to its end. */
#include "flow/run/past.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flow/run/strays.h"

#define TICK 0.1 /* seconds */

/* ---- What the programs report ---- */

static void on_step(void *context, const reported_step_t *step)
{
    run_t *run = context;
    job_t *job = job_of_attempt(run, step->attempt);
    /* The journal has all that an attempt reported before its end, and newer values by now. */
    if (!job || (run->recalling && !(job->is_open && job->attempt == step->attempt)))
        return;
    /* A report may come in the midst of a start, whose memory must last. */
    scratch_t outer = run->passing;
    run->passing = run->reporting;
    if (job->attempt == step->attempt) {
        for (size_t i = 0; i < step->value_count && run->flow->watched.count > 0; i++)
            value_report(run, job, &step->values[i]);
        if (is_steered(job) && !step->is_late) {
            job->steering->step = MAX(job->steering->step, step->index);
            job->steering->has_step = true;
        }
    }
    triggers_hear(run, job, step);
    if (!step->is_late)
        rules_test(run);
    check(run, journal_write(&run->journal));
    run->reporting = run->passing;
    run->passing = outer;
    scratch_reset(&run->reporting);
}

static void on_stream(void *context, uint64_t attempt, const struct reported_place *stream)
{
    run_t *run = context;
    job_t *job = job_of_attempt(run, attempt);
    if (!job || job->attempt != attempt)
        return;
    FOR_USES(use, run, job->task)
    if (is_at(use->place, stream))
        job->streams |= stream_bit(run, use);
    if (job->want == WANT_STEP && !job->stopping) {
        job->want = WANT_NOTHING;
        job->due = 0;
    }
}

static bool is_ruled(void *context, uint64_t attempt)
{
    const job_t *job = job_of_attempt(context, attempt);
    return job && is_steered(job);
}

static bool is_ordered(void *context, uint64_t attempt)
{
    const job_t *job = job_of_attempt(context, attempt);
    return job && triggers_listen(context, job);
}

static weir_status_t on_check(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    const run_t *run = context;
    path_t folder = path_of("%.*s", (int)MIN(arguments.size, PATH_MAX),
                            arguments.size ? (const char *)arguments.data : "");
    return is_other_file(folder.s, run->folder.s)
               ? fail(WEIR_NOT_FOUND, "it is a copy of %s", run->folder.s)
               : WEIR_OK;
}

static weir_status_t on_stop(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    run_t *run = context;
    run->cancelled = run->stirred = true;
    return WEIR_OK;
}

/* ---- Beginning ---- */

static weir_status_t make_jobs(run_t *run)
{
    const workflow_t *flow = run->flow;
    size_t modules = flow->modules.count;
    run->jobs = lasting(run, flow->tasks.count * sizeof *run->jobs);
    run->closed = lasting(run, flow->scope_count + 1);
    run->written = lasting(run, flow->places.count);
    run->tallies = lasting(run, modules * sizeof *run->tallies);
    run->tally_list = lasting(run, modules * sizeof(void *));
    run->tally_changed = lasting(run, modules);
    if (run->failure.status != WEIR_OK || !ARRAY_PUSH(run->attempts, NULL))
        return fail_memory();
    for (size_t i = 0; i < modules; i++)
        run->tally_list[i] = &run->tallies[i];
    for (size_t i = 0; i < flow->tasks.count; i++) {
        job_t *job = &run->jobs[i];
        job->task = &flow->tasks.items[i];
        job->awaited = job->task->awaited;
        if (job->task->kind == TASK_TRIGGER)
            job->trigger = lasting(run, sizeof *job->trigger);
        count_job(run, job, 1);
    }
    return failure_raise(&run->failure);
}

/* Scripts find the command that runs them, if they have no other of that name. */
static const char *search_path_setting(run_t *run)
{
    const char *program = run->options.program, *search = getenv("PATH");
    if (!program || !search || *program != '/')
        return NULL;
    buffer_print(&run->work, "PATH=%s:%.*s", search, (int)(basename(program) - program - 1),
                 program);
    return work_copy(run);
}

/* The task that this run is within is to find all of its processes. */
static const char *outer_run_setting(run_t *run, size_t depth)
{
    const char *folder = getenv("WEIR_RUN"), *attempt = getenv("WEIR_ATTEMPT");
    if (!folder || !attempt)
        return NULL;
    buffer_print(&run->work, WITHIN "%zu=%s:%s", depth, attempt, folder);
    return work_copy(run);
}

/* They last as long as `passing`. */
static const char *const *environment_of_tasks(run_t *run)
{
    size_t count = 0, depth = 1;
    for (; environ[count]; count++)
        depth += strncmp(environ[count], WITHIN, strlen(WITHIN)) == 0;
    const char **settings = lasting(run, (count + 3) * sizeof *settings);
    if (!settings)
        return NULL;
    memcpy(settings, environ, count * sizeof *settings);
    count += (settings[count] = search_path_setting(run)) != NULL;
    settings[count] = outer_run_setting(run, depth);
    return settings;
}

static weir_status_t take_the_run(run_t *run)
{
    TRY(run_claim(run, environment_of_tasks(run)));
    TRY(journal_check(run));

    static const char *const folders[] = {"logs", "config", "values"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(make_folders_for(path_of("%s/%s/", run->folder.s, folders[i]).s));
    const char *text = run->flow->public.text;
    return replace_file(path_of("%s/workflow.cfg", run->folder.s).s,
                        (weir_bytes_t){text, strlen(text)});
}

static weir_status_t recall(run_t *run)
{
    past_t past = {0};
    weir_status_t status = journal_replay(run, &past);
    if (status == WEIR_OK && run->mark == 0 &&
        (status = io_random(&run->mark, sizeof run->mark)) == WEIR_OK)
        note_run(run);
    if (status == WEIR_OK)
        status = resume(run, &past);
    free(past.open.items);
    return status;
}

static weir_status_t begin(run_t *run)
{
    TRY(make_jobs(run));
    wiring_prepare(run);
    TRY(failure_raise(&run->failure));
    TRY(tether_endpoint(&run->endpoint, true, run->flow->public.listen));
    TRY(weir_rpc_register(run->endpoint, CALL_CHECK_RUN, on_check, run));
    TRY(weir_rpc_register(run->endpoint, CALL_STOP_RUN, on_stop, run));
    TRY(take_the_run(run));
    pools_locate(run);
    TRY(recorder_open(&run->recorder, &(recorder_setup_t){.folder = run->folder.s,
                                                          .workflow = &run->flow->public,
                                                          .endpoint = run->endpoint,
                                                          .on_step = on_step,
                                                          .on_stream = on_stream,
                                                          .is_ruled = is_ruled,
                                                          .is_ordered = is_ordered,
                                                          .context = run}));
    TRY(recall(run));
    return weir_contact_publish(run->endpoint, path_of(CONTACT_FILE, run->folder.s).s);
}

/* ---- Running ---- */

static void set_tuple_servers(run_t *run, weir_task_counts_t tally)
{
    for (size_t i = 0; i < run->flow->modules.count; i++) {
        if (run->flow->modules.items[i].public.tuple_server) {
            run->tallies[i] = tally;
            recorder_tally(run->recorder, run->flow->modules.items[i].public.name, &tally);
        }
    }
}

static void report_status(run_t *run)
{
    for (size_t i = 0; i < run->changed.count; i++) {
        uint32_t module = run->changed.items[i];
        run->tally_changed[module] = false;
        recorder_tally(run->recorder, run->flow->modules.items[module].public.name,
                       &run->tallies[module]);
    }
    run->changed.count = 0;
    weir_run_status_t status = {run->folder.s, clock_now() - run->began, run->total,
                                run->tally_list};
    if (run->options.watch && !run->options.watch(&status, run->options.context))
        run->cancelled = true;
}

static bool has_news(void *context)
{
    run_t *run = context;
    return run->stirred || run->tether.endings.count > 0 ||
           weir_connection_status(run->tether.connection) != WEIR_OK;
}

static void take_endings(run_t *run)
{
    for (size_t i = 0; i < run->tether.endings.count; i++) {
        ending_t ending = run->tether.endings.items[i];
        (ending.id & SERVICE_BIT ? service_ended : process_ended)(run, ending);
        scratch_reset(&run->passing);
    }
    run->tether.endings.count = 0;
    sweep_after_attempts(run);
}

static bool has_work(const run_t *run)
{
    return run->running.count > 0 ||
           (!run->stopping && (run->delayed.count > 0 || run->pools_awaited > 0));
}

static void work(run_t *run)
{
    for (double tick = 0;;) {
        take_endings(run);
        if (clock_now() >= tick) {
            tick = clock_now() + TICK;
            report_status(run);
            jobs_keep_time(run);
            absences_tend(run);
            hooks_tend(run);
        }
        if (run->cancelled && !run->stopping)
            run_stop_all(run);
        schedule(run);
        stalls_tend(run);
        check(run, journal_write(&run->journal));
        if (!has_work(run) || !check(run, tether_status(&run->tether)) ||
            run->failure.status != WEIR_OK)
            return;
        run->stirred = false;
        (void)weir_endpoint_wait(run->endpoint, has_news, run, clock_left(tick));
    }
}

/* ---- Ending ---- */

/* If the shepherd has died, attempts stay open in the journal, and a resume looks for their ends.
 */
static void end_processes(run_t *run)
{
    bool was_cut_short = run->stopping || run->running.count > 0;
    run->stopping = true;
    for (size_t i = 0; i < run->running.count; i++)
        run->running.items[i]->stopping = true;
    (void)tether_finish(&run->tether);
    take_endings(run);
    if (was_cut_short)
        strays_kill(run->folder.s, NULL, NULL);
    while (run->running.count > 0) {
        job_t *job = run->running.items[0];
        (void)weir_launch_cancel(WEIR_LAUNCH(.launcher = module_launcher(job->task->module),
                                             .tag = attempt_tag(run->mark, job->carrier).s));
        running_remove(run, job);
        set_state(run, job, STATE_STOPPED);
    }
}

static void skip_the_blocked(run_t *run)
{
    for (size_t i = 0; i < run->flow->tasks.count && !run->cancelled; i++) {
        job_t *job = &run->jobs[i];
        if (job->task->kind != TASK_MODULE ||
            (job->state != STATE_WAITING && job->state != STATE_QUEUED))
            continue;
        run->has_failed = true;
        mark_skipped(run, job, SKIP_BLOCKED);
        scratch_reset(&run->passing);
    }
}

/* Ctrl-C hurries the hooks, but no longer changes how the run ended. */
static void await_hooks(run_t *run)
{
    bool cancelled = run->cancelled;
    for (double tick = 0;; clock_sleep(0.005)) {
        if (clock_now() >= tick) {
            tick = clock_deadline(TICK);
            report_status(run);
        }
        if (run->cancelled)
            hooks_hurry(run);
        if (!hooks_tend(run))
            break;
    }
    run->cancelled = cancelled;
}

static path_t summary(const run_t *run)
{
    const weir_task_counts_t *total = &run->total;
    const struct {
        uint64_t count;
        const char *name;
    } parts[] = {{total->failed, "failed"},
                 {total->stopped, "stopped"},
                 {total->skipped, "skipped"},
                 {total->waiting, "not started"}};
    path_t text = path_of("%" PRIu64 " task%s done", total->done, total->done == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count > 0)
            text = path_of("%s, %" PRIu64 " %s", text.s, parts[i].count, parts[i].name);
    return path_of("%s %s: %s", basename(run->folder.s),
                   run->cancelled                          ? "was stopped"
                   : strcmp(run_outcome(run), "done") != 0 ? "failed"
                                                           : "has ended",
                   text.s);
}

static weir_status_t end(run_t *run)
{
    end_processes(run);
    skip_the_blocked(run);
    set_tuple_servers(run, (weir_task_counts_t){.done = 1});
    check(run, journal_write(&run->journal));
    path_t message = summary(run);
    hooks_notify(run, ON_END, NULL, message.s);
    await_hooks(run);
    TRY(failure_raise(&run->failure));
    if (run->cancelled || run->has_failed)
        return fail(run->cancelled ? WEIR_CANCELLED : WEIR_PEER_LOST, "%s", message.s);
    tell(run, false, "%s", message.s);
    return WEIR_OK;
}

static weir_status_t conduct(run_t *run)
{
    uint64_t before = run->total.done;
    path_t message = path_of("%s has begun", basename(run->folder.s));
    if (run->attempts.count > 1)
        message = path_of("%s is resumed, with %" PRIu64 " done and %zu still running",
                          basename(run->folder.s), before, run->running.count);
    tell(run, false, "%s; its logs are in %s/logs", message.s, run->folder.s);
    hooks_notify(run, ON_START, NULL, message.s);
    schedule_begin(run);
    pools_start(run);
    set_tuple_servers(run, (weir_task_counts_t){.running = 1});
    work(run);
    return end(run);
}

static void release(run_t *run)
{
    if (run->recorder && run->endpoint)
        weir_contact_withdraw(run->endpoint, path_of(CONTACT_FILE, run->folder.s).s);
    tether_free(&run->tether);
    weir_endpoint_close(run->endpoint, 1);
    journal_release(&run->journal);
    void *arrays[] = {run->attempts.items, run->running.items,   run->delayed.items,
                      run->changed.items,  run->cut_short.items, run->absences.items,
                      run->stalls.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    triggers_free(run);
    names_free(&run->values);
    weir_buffer_free(&run->work);
    weir_buffer_free(&run->user_config);
    scratch_free(&run->passing);
    scratch_free(&run->reporting);
    scratch_free(&run->memory);
    free(run);
}

weir_status_t weir_workflow_run(const weir_workflow_t *workflow, const weir_run_options_t *options)
{
    if (workflow->problem_count > 0)
        return fail(WEIR_INVALID, "%s has problems, and cannot run", workflow->path);
    run_t *run = calloc(1, sizeof *run);
    if (!run)
        return fail_memory();
    run->flow = (const workflow_t *)workflow;
    run->began = clock_now();
    weir_status_t status =
        options ? sized_adopt(&run->options, sizeof run->options, options, "WEIR_RUN()") : WEIR_OK;
    if (status == WEIR_OK && check(run, begin(run)))
        status = conduct(run);
    else if (status == WEIR_OK)
        status = failure_raise(&run->failure);
    failure_t failure = {0};
    failure_keep(&failure, status);
    if (run->recorder)
        failure_keep(&failure, recorder_close(run->recorder, run_outcome(run)));
    release(run);
    return failure_raise(&failure);
}
