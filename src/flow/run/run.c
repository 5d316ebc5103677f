/* A run from its beginning to its end. */
#include "flow/run/run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/run/strays.h"

#define TICK 0.1 /* seconds */

/* ---- What the programs report ---- */

static void on_step(void *context, const reported_step_t *step)
{
    run_t *run = context;
    job_t *job = job_of_attempt(run, step->attempt);
    if (!job)
        return;
    /* A report may come in the midst of a start, whose memory must last. */
    scratch_t outer = run->passing;
    run->passing = run->reporting;
    if (job->attempt == step->attempt) {
        for (size_t i = 0; i < step->value_count && run->flow->watched.count > 0; i++)
            value_report(run, job, &step->values[i]);
        if (job->steering && !step->is_late) {
            job->steering->step = step->index;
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

static void on_stream(void *context, uint64_t attempt, const char *real_path)
{
    (void)real_path;
    job_t *job = job_of_attempt(context, attempt);
    if (job && job->attempt == attempt)
        job->has_streamed = true;
}

static bool is_ruled(void *context, uint64_t attempt)
{
    const job_t *job = job_of_attempt(context, attempt);
    return job && job->steering;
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

/* Two runs at once would write the same outputs. Pools that only wait for a resume are ended. */
static weir_status_t check_last_run_is_over(run_t *run)
{
    weir_status_t status = tether_attach(&run->tether, run->endpoint, run->folder.s, NULL);
    if (status == WEIR_OK && run->tether.running.count > 0 &&
        !(run->tether.running.items[0] & SERVICE_BIT))
        status =
            fail(WEIR_BUSY, "its tasks are still running; add --resume, or end them with --stop");
    if (status == WEIR_OK)
        status = tether_finish(&run->tether);
    tether_free(&run->tether);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status_context(status, "%s", run->folder.s);
}

static weir_status_t choose_folder(run_t *run)
{
    const weir_workflow_t *file = &run->flow->public;
    unsigned last = last_run_number(file->folder, file->name);
    run->folder = run_folder(file->folder, file->name, last);
    if (last > 0 && run->options.resume)
        return WEIR_OK;
    if (last > 0)
        TRY(check_last_run_is_over(run));
    run->folder = run_folder(file->folder, file->name, last + 1);
    TRY(make_folders_for(run->folder.s));
    if (mkdir(run->folder.s, 0777) == 0)
        return WEIR_OK;
    return errno == EEXIST ? fail(WEIR_BUSY, "another runner has just started %s", run->folder.s)
                           : fail_errno("cannot make %s", run->folder.s);
}

/* Scripts find the command that runs them, if they have no other of that name. */
static const char *const *environment_of_tasks(run_t *run)
{
    const char *program = run->options.program, *search = getenv("PATH");
    size_t count = 0;
    while (environ[count])
        count++;
    const char **settings = lasting(run, (count + 2) * sizeof *settings);
    char *path = NULL;
    if (settings)
        memcpy(settings, environ, count * sizeof *settings);
    if (settings && program && search && *program == '/' &&
        asprintf(&path, "PATH=%s:%.*s", search, (int)(basename(program) - program - 1), program) >
            0) {
        settings[count] = scratch_text(&run->memory, path);
        free(path);
    }
    return settings;
}

static weir_status_t take_the_run(run_t *run)
{
    const char *const *environment = environment_of_tasks(run);
    weir_status_t status = tether_attach(&run->tether, run->endpoint, run->folder.s, environment);
    if (status == WEIR_NOT_FOUND)
        status = tether_create(&run->tether, run->endpoint, run->folder.s, environment);
    TRY(status_context(status, "%s", run->folder.s));
    TRY(journal_check(run));

    static const char *const folders[] = {"logs", "config", "values"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(make_folders_for(path_print("%s/%s/", run->folder.s, folders[i]).s));
    const char *text = run->flow->public.text;
    return replace_file(path_print("%s/workflow.cfg", run->folder.s).s,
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
    TRY(tether_endpoint(&run->endpoint, true, run->flow->listen));
    TRY(weir_rpc_register(run->endpoint, CALL_STOP_RUN, on_stop, run));
    TRY(choose_folder(run));
    TRY(take_the_run(run));
    pools_locate(run);
    TRY(recorder_open(&run->recorder, &(recorder_setup_t){.folder = run->folder.s,
                                                          .workflow = &run->flow->public,
                                                          .endpoint = run->endpoint,
                                                          .on_step = on_step,
                                                          .on_stream = on_stream,
                                                          .is_ruled = is_ruled,
                                                          .context = run}));
    TRY(recall(run));
    return weir_contact_publish(run->endpoint, path_print(CONTACT_FILE, run->folder.s).s);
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
            hooks_tend(run);
        }
        if (run->cancelled)
            run_stop_all(run);
        schedule(run);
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
                                             .tag = attempt_tag(run, job->carrier).s));
        running_remove(run, job);
        set_state(run, job, STATE_STOPPED);
    }
}

static void skip_the_blocked(run_t *run)
{
    for (size_t i = 0; i < run->flow->tasks.count && !run->cancelled; i++) {
        job_t *job = &run->jobs[i];
        bool is_trigger = job->task->kind == TASK_TRIGGER;
        if (!task_has_module(job->task))
            continue;
        for (job_t *one = is_trigger ? job->trigger->pending.first : job; one;
             one = is_trigger ? one->next : NULL) {
            if (one->state == STATE_WAITING || one->state == STATE_QUEUED)
                schedule_skip(run, one, STATE_SKIPPED, "another task failed");
            scratch_reset(&run->passing);
        }
    }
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
    path_t text = path_print("%" PRIu64 " task%s done", total->done, total->done == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count > 0)
            text = path_print("%s, %" PRIu64 " %s", text.s, parts[i].count, parts[i].name);
    return path_print("%s %s: %s", basename(run->folder.s),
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
    bool cancelled = run->cancelled;
    report_status(run);
    run->cancelled = cancelled;
    path_t message = summary(run);
    hooks_notify(run, ON_END, NULL, message.s);
    while (hooks_tend(run))
        clock_sleep(0.005);
    TRY(failure_raise(&run->failure));
    if (run->cancelled || run->has_failed)
        return fail(run->cancelled ? WEIR_CANCELLED : WEIR_PEER_LOST, "%s", message.s);
    tell(run, false, "%s", message.s);
    return WEIR_OK;
}

static weir_status_t conduct(run_t *run)
{
    uint64_t before = run->total.done;
    path_t message = path_print("%s has begun", basename(run->folder.s));
    if (run->attempts.count > 1)
        message = path_print("%s is resumed, with %" PRIu64 " done and %zu still running",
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
        weir_contact_withdraw(run->endpoint, path_print(CONTACT_FILE, run->folder.s).s);
    tether_free(&run->tether);
    weir_endpoint_close(run->endpoint, 1);
    journal_close(&run->journal);
    void *arrays[] = {run->attempts.items, run->running.items, run->delayed.items,
                      run->changed.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    names_free(&run->by_name);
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
