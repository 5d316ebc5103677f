/* What follows when an attempt ends: retries, the rest of its gang, and the failure policy.
 *
 * A stream cannot be played again, so a gang is done, or runs again, as a whole. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/run/entries.h"
#include "flow/run/strays.h"

/* Seconds that readers get to end by themselves, after their writer has failed, or has ended
 * without opening their stream. An observer that has had no step gets the first. */
#define AFTER_FAILURE 2.0
#define AFTER_SILENCE 60.0

enum { TAIL_LINES = 5, TAIL_BYTES = 2048, TAILS_MAX = 10, COMPLAINTS_MAX = 100 };

static const manner_t *manner_of(const job_t *job)
{
    return job->task->module->manner;
}

static bool is_here(const job_t *job)
{
    return module_resource(job->task->module) == RESOURCE_CORES;
}

static bool has_failed(const job_t *job)
{
    return job->state == STATE_FAILED || job->state == STATE_IGNORED;
}

static bool may_retry(const job_t *job)
{
    return has_failed(job) && job->retries < (uint32_t)manner_of(job)->retries;
}

/* ---- Messages ---- */

static short_text_t cause_of(const job_t *job)
{
    short_text_t text;
    const ending_t *ending = &job->ending;
    if (job->want == WANT_STREAM)
        snprintf(text.s, sizeof text.s, "its stream's writer ended without opening the stream");
    else if (ending->outcome == OUTCOME_TIMEOUT)
        snprintf(text.s, sizeof text.s, "it ran past its time limit");
    else if (ending->outcome == OUTCOME_STOPPED)
        snprintf(text.s, sizeof text.s, "it was stopped from outside");
    else if (ending->exit.signal)
        snprintf(text.s, sizeof text.s, "signal %d (%s)", ending->exit.signal,
                 strsignal(ending->exit.signal));
    else
        snprintf(text.s, sizeof text.s, "exit status %d", ending->exit.code);
    return text;
}

static void tell_tail(run_t *run, const char *log)
{
    char tail[TAIL_BYTES + 1];
    int fd = open(log, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length = pread(fd, tail, TAIL_BYTES, MAX(size - TAIL_BYTES, 0));
    close(fd);
    while (length > 0 && tail[length - 1] == '\n')
        length--;
    if (length <= 0)
        return;
    tail[length] = '\0';
    char *rest = tail + length;
    for (int lines = 0; rest > tail && (rest[-1] != '\n' || ++lines < TAIL_LINES);)
        rest--;
    while (rest)
        tell(run, true, "  | %s", strsep(&rest, "\n"));
}

/* A sweep may fail a million times alike. */
static bool may_complain(run_t *run)
{
    if (run->complaints++ == COMPLAINTS_MAX)
        tell(run, true, "more tasks fail; `weir prov attempts --only failed` lists them");
    return run->complaints <= COMPLAINTS_MAX;
}

static void tell_failure(run_t *run, const job_t *job, const char *message)
{
    if (job->attempt == 0) {
        tell(run, true, "%s", message);
        return;
    }
    path_t log = path_of("%s/%s", run->folder.s, job_file(run, job, "logs", "log").s);
    tell(run, true, "%s%s. Its log is %s", message,
         job->state == STATE_IGNORED ? ", which is ignored" : "", log.s);
    if (run->tails++ < TAILS_MAX || (job->state != STATE_IGNORED && !run->has_failed))
        tell_tail(run, log.s);
}

void job_failed(run_t *run, job_t *job, const char *why)
{
    bool has_module = task_has_module(job->task), ignored = job->state == STATE_IGNORED;
    path_t message = path_of("%.500s failed: %.2000s", job_name(run, job), why);
    /* The first that fails the run is always told. */
    if ((!ignored && !run->has_failed) || may_complain(run))
        tell_failure(run, job, message.s);
    hooks_notify(run, ON_FAILURE, has_module ? job : NULL, message.s);
    run->has_failed |= !ignored;
    if (has_module && !ignored && !run->stopping)
        tuples_note_failure(run, job->task->module->public.name);
    if (has_module && manner_of(job)->on_failure == POLICY_ABORT)
        run_stop_all(run);
}

static void warn_of_missing_outputs(run_t *run, const job_t *job)
{
    if (job->firing || !is_here(job) || is_steered(job))
        return;
    FOR_USES(use, run, job->task)
    {
        const char *path = place_path(use->place);
        if (use->role == ROLE_WRITE && place_medium(use->place) == MEDIUM_FILE &&
            !strchr(path, '*') && access(path, F_OK) != 0)
            tell(run, true, "%s ended without making %s", job_name(run, job), path);
    }
}

/* A million firings are not to leave two million files that say nothing. */
static void remove_idle_files(run_t *run, const job_t *job)
{
    path_t log = path_of("%s/%s", run->folder.s, job_file(run, job, "logs", "log").s);
    struct stat about;
    if (is_here(job) && stat(log.s, &about) == 0 && about.st_size == 0)
        unlink(log.s);
    if (has_config(job->task->module))
        unlink(path_of("%s/%s", run->folder.s, job_file(run, job, "config", "ini").s).s);
}

/* ---- Stopping ---- */

static void job_stop(run_t *run, job_t *job)
{
    job->due = 0;
    if (job->state != STATE_RUNNING || job->stopping)
        return;
    FOR_GANG (member, run, first_of_gang(run, job))
        member->stopping |= member->carrier == job->carrier;
    check(run, tether_stop(&run->tether, job->carrier));
}

void run_stop_all(run_t *run)
{
    run->stopping = true;
    for (size_t i = 0; i < run->running.count; i++)
        job_stop(run, run->running.items[i]);
}

static bool was_cut_short(void *context, uint64_t attempt)
{
    const run_t *run = context;
    for (size_t i = 0; i < run->cut_short.count; i++)
        if (run->cut_short.items[i] == attempt)
            return true;
    return false;
}

void sweep_after_attempts(run_t *run)
{
    if (run->cut_short.count > 0 && !run->stopping)
        strays_kill(run->folder.s, was_cut_short, run);
    run->cut_short.count = 0;
}

/* ---- One attempt ---- */

void attempt_close(run_t *run, job_t *job, ending_t ending)
{
    ending.id = job->attempt;
    bool heard_all = recorder_collect(run->recorder, job->attempt);
    if ((run->recalling || !heard_all) && ending.outcome == OUTCOME_DONE && !job->firing)
        triggers_catch_up(run, job);
    job->ending = ending;
    job->is_open = false;
    if (run->flow->conditions.count > 0)
        values_collect(run, job);
    state_t state = manner_of(job)->on_failure == POLICY_IGNORE ? STATE_IGNORED : STATE_FAILED;
    if (ending.outcome == OUTCOME_DONE)
        state = STATE_DONE;
    else if (ending.outcome == OUTCOME_LOST ||
             (job->stopping && job->want != WANT_STREAM && ending.outcome != OUTCOME_TIMEOUT))
        state = STATE_STOPPED;
    set_state(run, job, state);
    if (state == STATE_IGNORED && may_retry(job))
        set_state(run, job, STATE_FAILED); /* a resume is not to ignore it yet */
    note_ended(run, job);
    record_ending(run, &ending);
    if (state == STATE_STOPPED && job->want == WANT_STEP && !run->stopping) {
        tell(run, true, "%s is skipped: its stream ended before it had a step", job_name(run, job));
        schedule_skip(run, job, SKIP_LATE);
    }
}

static void retry_later(run_t *run, job_t *job, double delay)
{
    job->due = clock_deadline(delay);
    check(run, ARRAY_PUSH(run->delayed, job) ? WEIR_OK : fail_memory());
}

static double spend_retry(run_t *run, job_t *job)
{
    const manner_t *manner = manner_of(job);
    path_t message = path_of("%.500s failed: %s. Retry %u of %d follows", job_name(run, job),
                             cause_of(job).s, ++job->retries, manner->retries);
    if (may_complain(run))
        tell(run, true, "%s", message.s);
    hooks_notify(run, ON_RETRY, job, message.s);
    return manner->retry_delay;
}

/* ---- A gang ---- */

static void stop_later(job_t *job, double delay, want_t want)
{
    if (job->stopping || (job->due > 0 && want != WANT_NOTHING))
        return;
    job->due = clock_deadline(delay);
    job->want = (uint8_t)want;
}

/* A reader whose writer never came, or has gone, would wait for ever. Reports from elsewhere may
 * be late. */
static void stop_readers_later(run_t *run, job_t *writer)
{
    FOR_USES(use, run, writer->task)
    {
        if (use->role != ROLE_WRITE || place_medium(use->place) != MEDIUM_STREAM)
            continue;
        FOR_GANG (member, run, first_of_gang(run, writer)) {
            const use_t *reading = reading_of(run, member, use->place);
            if (member->state != STATE_RUNNING || !reading)
                continue;
            if (writer->state != STATE_DONE)
                stop_later(member, AFTER_FAILURE, WANT_NOTHING);
            else if (!(writer->streams & stream_bit(run, use)) && is_here(writer))
                stop_later(member, AFTER_SILENCE, WANT_STREAM);
            else if (member->streams == 0 && is_onlooker(run, member))
                stop_later(member, is_here(member) ? AFTER_FAILURE : AFTER_SILENCE, WANT_STEP);
        }
    }
}

void gang_member_rejoin(run_t *run, job_t *job, double delay)
{
    retry_later(run, job, delay);
    set_state(run, job, STATE_QUEUED);
    job->rejoins = true;
}

static void start_alone(run_t *run, job_t *job)
{
    gang_start(run, job, true);
    FOR_GANG (member, run, first_of_gang(run, job))
        if (member->state != STATE_RUNNING && member->state != STATE_QUEUED)
            stop_readers_later(run, member);
}

void gang_member_ended(run_t *run, job_t *job)
{
    job_t *first = first_of_gang(run, job);
    if (run->stopping || first->restarts)
        return;
    if (may_retry(job) && job->task->module->rejoin) {
        gang_member_rejoin(run, job, spend_retry(run, job));
    } else if (may_retry(job) || job->ending.outcome == OUTCOME_LOST) {
        first->restarts = true;
        FOR_GANG (member, run, first)
            job_stop(run, member);
    } else if (has_failed(job) && manner_of(job)->on_failure == POLICY_ABORT && !first->pardoned) {
        run_stop_all(run);
    } else {
        absences_note(run, job);
        stop_readers_later(run, job);
    }
}

/* Its retries are for itself alone. */
static bool retries_alone(const job_t *first, const job_t *member)
{
    return member->task->module->rejoin && first->task->next != NO_TASK;
}

static bool restart_if_due(run_t *run, job_t *first)
{
    bool restarts = first->restarts;
    double delay = 0;
    FOR_GANG (member, run, first) {
        if (first->pardoned) {
            restarts |= !is_finished(member) && !is_onlooker(run, member);
        } else if (may_retry(member) && !retries_alone(first, member)) {
            double own = spend_retry(run, member);
            delay = MAX(delay, own);
            restarts = true;
        }
    }
    first->restarts = first->pardoned = false;
    if (restarts) {
        FOR_GANG (member, run, first)
            set_state(run, member, STATE_QUEUED);
        retry_later(run, first, delay);
    }
    return restarts;
}

/* One that was to rejoin finds its partners gone, and has failed after all. */
static void cancel_rejoining(run_t *run, job_t *first)
{
    FOR_GANG (member, run, first) {
        for (size_t i = 0; member->rejoins && i < run->delayed.count; i++)
            if (run->delayed.items[i] == member)
                run->delayed.items[i] = run->delayed.items[--run->delayed.count];
        bool ignored = manner_of(member)->on_failure == POLICY_IGNORE;
        bool has_not_failed = member->rejoins && member->ending.outcome >= OUTCOME_STOPPED;
        if (has_not_failed && (run->stopping || first->restarts || first->pardoned))
            set_state(run, member, STATE_STOPPED);
        else if (has_not_failed)
            schedule_skip(run, member, SKIP_LATE);
        else if (member->rejoins || (retries_alone(first, member) && has_failed(member)))
            set_state(run, member, ignored ? STATE_IGNORED : STATE_FAILED);
        member->rejoins = false;
    }
}

static void gang_ended(run_t *run, job_t *first)
{
    cancel_rejoining(run, first);
    if (first->firing && firing_is_excused(run, first))
        return;
    if (!run->stopping && restart_if_due(run, first))
        return;
    bool has_ignored = false;
    FOR_GANG (member, run, first) {
        has_ignored |= member->state == STATE_IGNORED;
        if (has_failed(member))
            job_failed(run, member, cause_of(member).s);
        else if (member->state == STATE_DONE)
            warn_of_missing_outputs(run, member);
    }
    if (first->firing) {
        if (first->state == STATE_DONE)
            remove_idle_files(run, first);
        firing_settled(run, first);
        return;
    }
    FOR_WHOLE_GANG (member, run, first) {
        if (member->state == STATE_STOPPED && has_ignored && !run->stopping) {
            set_state(run, member, STATE_IGNORED);
            note_ended(run, member);
        }
        if (is_finished(member))
            schedule_pass(run, member);
    }
}

void process_ended(run_t *run, ending_t ending)
{
    job_t *job = job_of_attempt(run, ending.id);
    if (!job || job->state != STATE_RUNNING || job->carrier != ending.id)
        return;
    job_t *first = first_of_gang(run, job);
    bool others_run = false;
    FOR_GANG (member, run, first) {
        if (member->state == STATE_RUNNING && member->carrier == ending.id) {
            running_remove(run, member);
            attempt_close(run, member, ending);
            if (ending.outcome != OUTCOME_DONE &&
                (ending.outcome != OUTCOME_FAILED || ending.exit.signal || may_retry(member)))
                check(run, ARRAY_PUSH(run->cut_short, member->attempt) ? WEIR_OK : fail_memory());
        }
        others_run |= member->state == STATE_RUNNING;
    }
    FOR_GANG (member, run, others_run ? first : NULL)
        if (member->carrier == ending.id)
            gang_member_ended(run, member);
    if (!others_run)
        gang_ended(run, first);
    rules_test(run);
}

void jobs_keep_time(run_t *run)
{
    double now = clock_now();
    for (size_t i = 0; i < run->running.count; i++)
        if (run->running.items[i]->due > 0 && run->running.items[i]->due <= now)
            job_stop(run, run->running.items[i]);
    for (size_t i = run->delayed.count; i-- > 0 && !run->stopping;) {
        job_t *job = run->delayed.items[i];
        if (job->due > now || (job->rejoins && first_of_gang(run, job)->restarts))
            continue;
        run->delayed.items[i] = run->delayed.items[--run->delayed.count];
        if (job->rejoins)
            start_alone(run, job);
        else
            schedule_queue(run, job);
        job->rejoins = false;
    }
}
