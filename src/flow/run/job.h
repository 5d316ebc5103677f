/* What has become of a task in a run. */
#ifndef WEIR_FLOW_RUN_JOB_H
#define WEIR_FLOW_RUN_JOB_H

#include "flow/plan/scope.h"
#include "flow/run/course.h"
#include "flow/run/ledger.h"
#include "flow/run/protocol.h"

typedef enum state {
    STATE_WAITING = 0,
    STATE_QUEUED, /* for the budget, or for the time of its retry */
    STATE_RUNNING,
    STATE_DONE,
    STATE_FAILED,
    STATE_IGNORED, /* it failed, and what depends on it goes on */
    STATE_SKIPPED,
    STATE_STOPPED,
    STATE_UNNEEDED /* its loop ended before it */
} state_t;

typedef struct queue {
    struct job *first, *last;
} queue_t;

/* Why a task is skipped. The journal has all but the last. */
typedef enum skip {
    SKIP_CONDITION = 0,
    SKIP_INPUT = 2,
    SKIP_PARTNER = 3,
    SKIP_LATE = 4,
    SKIP_BLOCKED
} skip_t;

/* The steps of one writer that fire one trigger. One that has a job is STATE_RUNNING here. */
typedef struct source {
    struct job *trigger;
    const struct job *writer;
    ledger_t ledger;
    course_t course;
    struct source *older;        /* of the trigger's */
    struct source *next_pending; /* of those that may have a step waiting */
    bool is_pending;
} source_t;

/* A firing has a job only from when its turn comes until it has ended. */
typedef struct firing {
    source_t *source;
    uint64_t step;
    uint64_t cause;      /* the writer's attempt that committed it */
    uint64_t begun_with; /* the writer's attempt when its turn came */
} firing_t;

typedef struct trigger {
    source_t *sources, *first_pending, *last_pending;
    const char *location; /* of the place that it names; NULL if it follows firings */
    int active;           /* firings that are queued or running */
    bool has_heard, has_fired, failed;
    bool warned, has_missed; /* it has told of its condition; of steps that it cannot read */
} trigger_t;

/* Why a reader is to be stopped, though its writer has ended well. */
typedef enum want { WANT_NOTHING, WANT_STREAM, WANT_STEP } want_t;

/* Of an attempt at a module that has rules. */
typedef struct steering {
    uint64_t holding; /* a bit for each rule whose condition held when last tested */
    uint64_t warned;
    uint64_t applications;
    uint64_t applied[64]; /* for each rule, `applications` after it was last applied; or 0 */
    uint64_t step;
    bool has_step;
} steering_t;

/* What has become of a task of the plan, or of one firing of it. */
typedef struct job {
    const task_t *task;
    struct job *next; /* in a queue */
    firing_t *firing;
    trigger_t *trigger;
    steering_t *steering;
    uint64_t attempt; /* the last, or 0 */
    uint64_t carrier; /* the attempt whose process it runs in */
    double due;       /* for its retry or, while it runs, for stopping it; 0 if neither */
    uint64_t streams; /* stream_bit() of each that it has opened to write, or has had a step of */
    uint32_t awaited;
    uint32_t retries;
    uint32_t slot; /* in `running` */
    ending_t ending;
    uint8_t state;
    bool passed;   /* what waits for it has been told */
    bool stopping; /* it has been told to stop */
    uint8_t want;
    bool is_open; /* the journal has no end of its attempt */
    bool rejoins; /* its retry is for itself alone */
    /* Of a gang's first, once none is running: they all start again; or do so if one has failed. */
    bool restarts, pardoned;
} job_t;

/* A spare firing keeps the steering of a module that it ran before. */
static inline bool is_steered(const job_t *job)
{
    return job->steering && job->task->module->rules.count > 0;
}

static inline bool is_finished(const job_t *job)
{
    return job->state == STATE_DONE || job->state == STATE_IGNORED || job->state == STATE_SKIPPED;
}

static inline const uint64_t *step_of(const job_t *job)
{
    return job->firing ? &job->firing->step : NULL;
}

/* Where a firing's step is. Any other job gets zeros. */
static inline leg_t leg_of(const job_t *job)
{
    return job->firing ? course_find(&job->firing->source->course, job->firing->step) : (leg_t){0};
}

static inline bindings_t bindings_of(const job_t *job)
{
    leg_t leg = leg_of(job);
    if (job->firing && !leg.location)
        leg.location = job->firing->source->trigger->trigger->location;
    return (bindings_t){job->task->scope, step_of(job), leg.location, leg.index};
}

#endif
