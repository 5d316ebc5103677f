/* A run in progress. All of it belongs to the thread that runs the endpoint's loop.
 *
 * A failure of the runner itself, such as a full disk under its journal, is kept by check(), and
 * stops the run. So most calls here return nothing. */
#ifndef WEIR_FLOW_RUN_RUN_H
#define WEIR_FLOW_RUN_RUN_H

#include "flow/provenance/places.h"
#include "flow/provenance/recorder.h"
#include "flow/run/folder.h"
#include "flow/run/job.h"
#include "flow/run/tether.h"

/* A reader that has ended with no step of a stream, whose writer may be waiting for it. */
typedef struct absence {
    job_t *reader;
    uint64_t attempt;
    const place_t *stream;
} absence_t;

/* What a function's driver last said of a wait for a tuple. */
typedef struct stall {
    uint64_t attempt;
    uint64_t number, age;
} stall_t;

typedef struct run {
    const workflow_t *flow;
    weir_run_options_t options;
    path_t folder;
    uint64_t mark; /* random, and the same after a resume */
    double began;
    failure_t failure;
    bool stopping, cancelled, has_failed;
    bool recalling; /* the steps that it hears may be ones that an earlier runner heard */
    bool stirred;   /* a callback has left something to do */

    weir_endpoint_t *endpoint;
    tether_t tether;
    journal_t journal;
    recorder_t *recorder;

    scratch_t memory;    /* for as long as the run */
    scratch_t passing;   /* for one start, or one ending */
    scratch_t reporting; /* takes its place during a report */
    weir_buffer_t work;
    weir_buffer_t user_config;

    job_t *jobs; /* one for each task */
    /* By number: NULL if its task has left the file, and the trigger if a firing's is over. */
    ARRAY_OF(job_t *) attempts;
    ARRAY_OF(uint64_t) cut_short; /* attempts that may just have left processes behind */
    size_t steered;               /* running jobs that have rules */
    ARRAY_OF(job_t *) running;
    ARRAY_OF(job_t *) delayed;
    names_t sources;
    queue_t spare_firings;
    queue_t reached;                  /* gangs that wait for no other task */
    queue_t ready[RESOURCE_COUNT][2]; /* gangs that wait for the budget: firings, then the rest */
    uint64_t held[RESOURCE_COUNT];
    uint8_t *closed;  /* by scope: 0, STATE_SKIPPED or STATE_UNNEEDED */
    uint8_t *written; /* by place: 0, STATE_SKIPPED or STATE_DONE */
    names_t values;
    uint64_t events;
    uint64_t complaints, tails; /* that have been told */

    weir_task_counts_t total, *tallies;
    const weir_task_counts_t **tally_list;
    bool *tally_changed;
    ARRAY_OF(uint32_t) changed;

    path_t directory; /* of the pools */
    size_t pools_awaited;

    ARRAY_OF(absence_t) absences;
    ARRAY_OF(stall_t) stalls; /* of all that run, as first seen */
    size_t stalled_attempts;  /* how many attempts there had been by then */
    double absences_due, stalls_due;
    struct notice *notices; /* for the hooks; `hook` is running the first */
    weir_process_t *hook;
    double hook_deadline;
    bool hooks_hurry, hooks_have_missed;
} run_t;

static inline job_t *job_at(const run_t *run, uint32_t task)
{
    return task == NO_TASK ? NULL : &run->jobs[task];
}

static inline job_t *first_of_gang(const run_t *run, job_t *job)
{
    return job->firing ? job : &run->jobs[job->task->gang];
}

static inline job_t *first_unskipped(const run_t *run, job_t *job)
{
    while (job && job->state == STATE_SKIPPED)
        job = job_at(run, job->task->next);
    return job;
}

static inline const use_t *use_at(const run_t *run, const task_t *task, size_t index)
{
    index += task->first_use;
    return index < task[1].first_use ? &run->flow->uses.items[index] : NULL;
}

/* The first leaves out the members that are skipped. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_GANG(member, run, first)                                                               \
    for (job_t *member = first_unskipped(run, first); (member);                                    \
         (member) = first_unskipped(run, job_at(run, (member)->task->next)))
#define FOR_WHOLE_GANG(member, run, first)                                                         \
    for (job_t *member = (first); (member); (member) = job_at(run, (member)->task->next))
#define FOR_USES(use, run, task)                                                                   \
    for (const use_t *use = use_at(run, task, 0); (use);                                           \
         (use) = use_at(run, task, (size_t)((use)-use_at(run, task, 0)) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t stream_bit(const run_t *run, const use_t *use)
{
    size_t index = (size_t)(use - run->flow->uses.items);
    return (uint64_t)1 << MIN(index - run->flow->tasks.items[use->task].first_use, 63);
}

static inline job_t *job_of_attempt(const run_t *run, uint64_t attempt)
{
    return attempt < run->attempts.count ? run->attempts.items[attempt] : NULL;
}

static inline const char *run_outcome(const run_t *run)
{
    bool failed = run->has_failed || run->failure.status != WEIR_OK;
    return run->cancelled ? "stopped" : failed ? "failed" : "done";
}

/* ---- job.c ---- */

/* Keeps a failure, and says whether there was none. */
bool check(run_t *run, weir_status_t status);
/* Zeroed memory that lasts as long as the run, or NULL after check(). */
void *lasting(run_t *run, size_t size);
/* Ends `work` with a zero byte and copies it to `passing`. After a failure it gives "". */
const char *work_copy(run_t *run);
const char *job_name(run_t *run, const job_t *job);
/* What the journal knows its task by. */
const char *job_key(run_t *run, const job_t *job);
/* Within the run's folder: KIND/NAME.ENDING, with a name that is safe for a file. */
path_t job_file(run_t *run, const job_t *job, const char *kind, const char *ending);
void set_state(run_t *run, job_t *job, state_t state);
/* Adds a job to the tallies, or with -1 takes it out. */
void count_job(run_t *run, const job_t *job, int change);
void count_task(run_t *run, const module_t *module, state_t state, int change);
/* Gives a job that has rules a fresh record of them. */
void steering_reset(run_t *run, job_t *job);
/* Its use of a place as other than a writer, or NULL. */
const use_t *reading_of(const run_t *run, const job_t *job, const place_t *place);
/* Whether its gang can do without it: all that it does with their streams is to observe. */
bool is_onlooker(const run_t *run, const job_t *job);
/* Whether a program's report is of this place. */
bool is_at(const place_t *place, const struct reported_place *reported);
void queue_push(queue_t *queue, job_t *job);
job_t *queue_pop(queue_t *queue);
void tell(run_t *run, bool trouble, const char *format, ...) WEIR_PRINTF(3, 4);

/* ---- claim.c ---- */

/* Sets `folder` and attaches `tether`. Fails with WEIR_BUSY if a run of the file is going. */
weir_status_t run_claim(run_t *run, const char *const *environment);

/* ---- schedule.c ---- */

/* Once the states are as the journal left them. */
void schedule_begin(run_t *run);
/* Starts all that can start. */
void schedule(run_t *run);
void schedule_queue(run_t *run, job_t *first);
/* Tells what waits for a job that it need not any longer. */
void schedule_pass(run_t *run, job_t *job);
/* Records a skip, which the journal has or is not to have; schedule_skip() also journals it. */
void mark_skipped(run_t *run, job_t *job, skip_t why);
void schedule_skip(run_t *run, job_t *job, skip_t why);
/* Takes a decision that a loop's condition has made, now or in the journal. */
void schedule_decided(run_t *run, job_t *job, bool holds);
state_t closed_state(const run_t *run, const scope_t *scope);

/* ---- attempt.c ---- */

/* Starts a gang or, `alone`, one of its members. */
void gang_start(run_t *run, job_t *first, bool alone);
path_t attempt_tag(uint64_t mark, uint64_t attempt);
/* Counts a job among the running, with the budget that it holds; or takes it out. */
void running_add(run_t *run, job_t *job);
void running_remove(run_t *run, job_t *job);

/* ---- ending.c ---- */

/* Journals and records the end of one attempt, and sets its job's state. */
void attempt_close(run_t *run, job_t *job, ending_t ending);
void process_ended(run_t *run, ending_t ending);
/* Acts on a member that has ended while others run. */
void gang_member_ended(run_t *run, job_t *job);
/* Starts one member again, after `delay`, while the others run. */
void gang_member_rejoin(run_t *run, job_t *job, double delay);
/* Kills what the attempts that were cut short have left outside their process groups. */
void sweep_after_attempts(run_t *run);
/* Stops and retries the jobs whose time has come. */
void jobs_keep_time(run_t *run);
void run_stop_all(run_t *run);
void job_failed(run_t *run, job_t *job, const char *why);

/* ---- trigger.c ---- */

/* Whether any module fires for its commits. */
bool triggers_listen(const run_t *run, const job_t *writer);
void triggers_hear(run_t *run, const job_t *writer, const reported_step_t *step);
/* For a writer whose reports were given up, or that ended unseen: a loss of power may have kept its
 * end, and not its last reports. */
void triggers_catch_up(run_t *run, const job_t *writer);
/* NULL after a failure. */
source_t *source_of(run_t *run, job_t *trigger, const job_t *writer);
/* Takes a step that has been committed, now or in the journal. */
void source_take(run_t *run, source_t *source, uint64_t step, uint64_t cause, bool fires);
/* Takes a change in where its steps are, now or in the journal. */
void source_turn(run_t *run, source_t *source, leg_t leg);
/* The place that has the steps of a leg. It has no options. */
location_t leg_place(const run_t *run, const source_t *source, leg_t leg);
/* Gives a step a job, or NULL after a failure. firing_retire() takes it back. */
job_t *firing_begin(run_t *run, source_t *source, uint64_t step, uint64_t cause);
void firing_retire(run_t *run, job_t *firing, state_t state);
void trigger_advance(run_t *run, job_t *trigger);
bool trigger_has_steps(job_t *trigger);
/* Whether it may have a step waiting that a switch has taken to `place`. */
bool trigger_awaits(run_t *run, job_t *trigger, const place_t *place);
/* Lets the firings that are done run again, and says whether there are any. */
bool trigger_repeat(run_t *run, job_t *trigger);
/* Whether it fires for the files of another's firings, and not for commits. */
bool follows_firings(const run_t *run, const task_t *trigger);
/* Takes a firing back to run again, if it failed while its writer was starting over. */
bool firing_is_excused(run_t *run, job_t *firing);
/* Once it has ended, and has no retry to come. */
void firing_settled(run_t *run, job_t *firing);
void triggers_free(run_t *run);

/* ---- values.c ---- */

void value_store(run_t *run, const job_t *job, const reported_value_t *value);
/* Stores and journals it, if a condition mentions it. */
void value_report(run_t *run, const job_t *job, const reported_value_t *value);
/* Takes what an attempt left in $WEIR_VALUES. */
void values_collect(run_t *run, const job_t *job);
/* Fails with WEIR_NOT_FOUND if a term has no value. `own` puts the job's own values first. */
weir_status_t condition_test(run_t *run, const condition_t *condition, const job_t *job,
                             const uint64_t *step, bool own, bool *holds);

/* ---- wiring.c ---- */

void wiring_prepare(run_t *run);
bool has_config(const module_t *module);
void config_write(run_t *run, const job_t *job);
void rule_apply(run_t *run, job_t *job, size_t index, double time);
/* Tests the rules of all that are running. */
void rules_test(run_t *run);

/* ---- pools.c ---- */

void pools_locate(run_t *run);
bool pool_has_survived(const run_t *run, const pool_plan_t *pool);
void pools_start(run_t *run);
/* Leaves word of a failed module, or with NULL removes it, for functions that wait for a tuple. */
void tuples_note_failure(run_t *run, const char *module);
void service_ended(run_t *run, ending_t ending);

/* ---- absences.c ---- */

/* For a member of a gang that has ended for good, while others run. */
void absences_note(run_t *run, job_t *reader);
void absences_tend(run_t *run);

/* ---- stalls.c ---- */

/* Call it when all that can start has started. */
void stalls_tend(run_t *run);

/* ---- hooks.c ---- */

void hooks_notify(run_t *run, hook_event_t event, const job_t *job, const char *message);
/* Starts and reaps hooks, and says whether any is left. */
bool hooks_tend(run_t *run);
/* After Ctrl-C: drops the notices that wait, but for the end's, and leaves a hook little time. */
void hooks_hurry(run_t *run);

#endif
