/* Writes one run's provenance.db: what the runner tells it, and what the run's programs report.
 *
 * Every call is made on the thread that runs the endpoint's loop, and none waits for the database.
 * A resumed runner tells it all that the journal has again, in order, so telling twice is harmless.
 * Times are seconds since 1970. A failure to record is logged, and given by recorder_close(). */
#ifndef WEIR_FLOW_PROVENANCE_RECORDER_H
#define WEIR_FLOW_PROVENANCE_RECORDER_H

#include <weir/flow.h>
#include <weir/net.h>

typedef struct recorder recorder_t;

typedef struct reported_value {
    const char *name;
    double min, max, mean; /* a scalar's value, three times; NaN if it has no number */
} reported_value_t;

/* A step that a program has committed. */
typedef struct reported_step {
    uint64_t attempt;
    const char *name; /* that the program opened */
    size_t place_count;
    const struct reported_place {
        const char *engine; /* these two are weir_location_t's */
        const char *real_path;
        uint64_t step; /* its index there */
    } * places;        /* that the step has reached, and where a reader can now see it */
    size_t value_count;
    const reported_value_t *values;
    uint64_t index; /* of the writer's commit, which keeps counting when it switches */
    /* It has only now come to show, and rules have seen it at its commit. If later steps have been
     * committed, the newest is then given again, so that its values are the last. */
    bool is_late;
    /* All that its writer sent steps to at that commit. */
    size_t destination_count;
    const struct reported_place *destinations;
    /* If it has reached the best of those to read it from: that one's location. Otherwise NULL. */
    const char *best_location;
} reported_step_t;

typedef struct recorder_setup {
    const char *folder; /* the run's, absolute */
    const weir_workflow_t *workflow;
    weir_endpoint_t *endpoint; /* has no thread. The runner publishes it as FOLDER/contact */

    /* Called at least once for every step at each of its places, and before its writer is answered.
     * A step that shows only after its commit is given then; and if the attempt is ruled, also at
     * the commit, with no place. */
    void (*on_step)(void *context, const reported_step_t *step);
    /* A writer has opened this stream, or a reader has had its first step of it. */
    void (*on_stream)(void *context, uint64_t attempt, const struct reported_place *stream);
    /* Whether the attempt's commits must wait for their answers, since a rule may steer it. */
    bool (*is_ruled)(void *context, uint64_t attempt);
    /* Whether each of its writers must be heard after those that closed before it opened. That
     * takes a look at the attempt's spools for each that opens. */
    bool (*is_ordered)(void *context, uint64_t attempt);
    void *context;
} recorder_setup_t;

/* Also records a session of the runner: the workflow's text, its plan and this host's system. */
weir_status_t recorder_open(recorder_t **recorder, const recorder_setup_t *setup);

/* `outcome` is "done", "failed" or "stopped". Call it before the endpoint closes. */
weir_status_t recorder_close(recorder_t *recorder, const char *outcome);

/* One try at one task. Lists end with NULL. */
typedef struct attempt_record {
    uint64_t attempt; /* from 1, within the run. Its programs have it as $WEIR_ATTEMPT */
    const char *task; /* such as "plot[step=3]"; the same in each try */
    const char *module;
    const char *const *command;
    const char *const *environment; /* NAME=VALUE, added to the runner's */
    const char *const *parameters;  /* NAME=VALUE: of its sweep, iteration and step */
    const char *launcher;
    const char *host; /* NULL: this one, or Slurm's choice */
    int ranks;
    const char *log; /* within the run's folder */
    /* The paths that it declares, absolute. They may be files or folders of any kind. */
    const char *const *inputs;
    const char *const *outputs;
    uint64_t cause; /* the attempt whose step fired it, or 0 */
    uint64_t step;  /* that one's index where it is */
    double time;
    const char *folder; /* that it starts in; NULL: the workflow's */
} attempt_record_t;

void recorder_started(recorder_t *recorder, const attempt_record_t *record);

typedef struct ending_record {
    uint64_t attempt;
    /* "done", "failed", "timeout", "stopped", or "lost" if nobody saw it end. */
    const char *outcome;
    int code, signal;
    double time;
} ending_record_t;

void recorder_ended(recorder_t *recorder, const ending_record_t *record);

/* A task that does not run, and why. It may yet, after a resume. */
void recorder_skipped(recorder_t *recorder, const char *task, const char *module, const char *why);

/* Something else that happened, such as a rule that was applied. `number` is its own in the run. */
void recorder_event(recorder_t *recorder, uint64_t number, double time, const char *text);

/* How far a module's tasks have come. */
void recorder_tally(recorder_t *recorder, const char *module, const weir_task_counts_t *tally);

/* Takes in the reports that programs left in the run's folder for want of a runner: those of one
 * attempt, which has ended, or with 0 all that are there so far. It calls on_step() for each before
 * it returns. The runner calls it for every attempt, so finding none must cost next to nothing.
 * False once any report has had to be given up. */
bool recorder_collect(recorder_t *recorder, uint64_t attempt);

#endif
