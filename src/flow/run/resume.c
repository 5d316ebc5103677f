/* Takes up a run where its last runner left it. A failure from before the resume costs no retry. */
#include <string.h>

#include "flow/run/run.h"
#include "flow/run/strays.h"

typedef struct resumption {
    run_t *run;
    past_t *past;
} resumption_t;

static weir_status_t take_ending(void *context, weir_cursor_t in)
{
    past_t *past = context;
    weir_cursor_u8(&in);
    ending_t ending = ending_decode(&in);
    if (!in.failed && ending.id < past->open.count) {
        past->open.items[ending.id].has_ended = true;
        past->open.items[ending.id].ending = ending;
    }
    return WEIR_OK;
}

static bool is_running(const resumption_t *resumption, const open_attempt_t *open)
{
    return tether_was_running(&resumption->run->tether, open->carrier);
}

static const open_attempt_t *carrier_of(const past_t *past, const open_attempt_t *open)
{
    return open->carrier < past->open.count ? &past->open.items[open->carrier] : open;
}

/* Nobody saw it end, and no shepherd has it. A pool's servers are lost with their shepherd. */
static bool is_lost(void *context, uint64_t attempt)
{
    const resumption_t *resumption = context;
    const past_t *past = resumption->past;
    if (attempt == 0 || attempt >= past->open.count)
        return resumption->run->tether.running.count == 0;
    const open_attempt_t *open = &past->open.items[attempt];
    return open->launcher && !is_running(resumption, open) && !carrier_of(past, open)->has_ended;
}

static weir_status_t end_the_lost(resumption_t *resumption)
{
    run_t *run = resumption->run;
    if (run->tether.generation == 1 && resumption->past->open.count == 1)
        return WEIR_OK;
    strays_kill(run->folder.s, is_lost, resumption);
    for (uint64_t attempt = 1; attempt < resumption->past->open.count; attempt++) {
        const open_attempt_t *open = &resumption->past->open.items[attempt];
        if (is_lost(resumption, attempt) && open->carrier == attempt)
            TRY(weir_launch_cancel(
                WEIR_LAUNCH(.launcher = open->launcher, .tag = attempt_tag(run, attempt).s)));
    }
    return WEIR_OK;
}

static void close_or_adopt(resumption_t *resumption, uint64_t attempt)
{
    run_t *run = resumption->run;
    const open_attempt_t *open = &resumption->past->open.items[attempt];
    const open_attempt_t *carrier = carrier_of(resumption->past, open);
    job_t *job = job_of_attempt(run, attempt);
    ending_t ending = {.outcome = OUTCOME_LOST, .time = time_of_day()};
    if (carrier->has_ended)
        ending = carrier->ending;
    if (job && job->attempt == attempt && is_running(resumption, open)) {
        running_add(run, job);
        if (job->firing)
            trigger_of(run, job)->trigger->active++;
    } else if (job && job->attempt == attempt) {
        /* What it made is not what the file now asks for. */
        ending.outcome = open->has_changed ? OUTCOME_LOST : ending.outcome;
        job->stopping = ending.outcome == OUTCOME_STOPPED;
        attempt_close(run, job, ending);
    } else {
        ending.id = attempt;
        if (is_running(resumption, open))
            check(run, tether_stop(&run->tether, open->carrier));
        note_ended(run, &(job_t){.ending = ending});
        record_ending(run, &ending);
    }
    scratch_reset(&run->passing);
}

/* ---- What must run again ---- */

static bool is_finished(const job_t *job)
{
    return job->state == STATE_DONE || job->state == STATE_IGNORED || job->state == STATE_SKIPPED;
}

static void repeat_gang(run_t *run, job_t *first)
{
    FOR_GANG (member, run, first)
        set_state(run, member, STATE_WAITING);
}

static void take_up_gang(run_t *run, job_t *first)
{
    bool runs = false, finished = true;
    FOR_GANG (member, run, first) {
        runs |= member->state == STATE_RUNNING;
        finished &= is_finished(member);
    }
    if (!runs && !finished)
        repeat_gang(run, first);
    FOR_GANG (member, run, runs ? first : NULL) {
        if (member->state == STATE_RUNNING)
            continue;
        first->pardoned |= !is_finished(member);
        if (member->state == STATE_WAITING || member->state == STATE_STOPPED) {
            set_state(run, member, STATE_STOPPED);
            member->ending.outcome = OUTCOME_LOST;
        }
        gang_member_ended(run, member);
    }
}

static void take_up_firings(run_t *run, trigger_t *trigger)
{
    queue_t all = trigger->pending;
    trigger->pending = (queue_t){0};
    for (job_t *firing; (firing = queue_pop(&all));) {
        if (!is_finished(firing) && firing->state != STATE_RUNNING) {
            set_state(run, firing, STATE_WAITING);
            queue_push(&trigger->pending, firing);
        }
    }
}

static bool is_in_pool(const place_t *place, const pool_plan_t *pool)
{
    const char *path = place_path(place);
    size_t length = strlen(pool->path);
    return place_medium(place) == MEDIUM_POOL && strncmp(path, pool->path, length) == 0 &&
           (path[length] == '\0' || path[length] == '/');
}

static bool repeat_if_done(run_t *run, job_t *job)
{
    bool runs = false;
    FOR_GANG (member, run, first_of_gang(run, job))
        runs |= member->state == STATE_RUNNING;
    if (job->state != STATE_DONE || runs)
        return false;
    repeat_gang(run, first_of_gang(run, job));
    return true;
}

/* A trigger that has firings to come, or a task that has not run. */
static bool has_work_left(const job_t *job)
{
    return job->task->kind == TASK_TRIGGER ? job->trigger->pending.first != NULL
                                           : !is_finished(job);
}

static bool refill_place(run_t *run, const place_t *place)
{
    const use_t *uses = run->flow->uses.items;
    bool is_wanted = false, repeats = false;
    for (uint32_t i = place->first_use; i != NO_TASK; i = uses[i].next)
        is_wanted |= uses[i].role != ROLE_WRITE && has_work_left(&run->jobs[uses[i].task]);
    for (uint32_t i = place->first_use; i != NO_TASK && is_wanted; i = uses[i].next)
        if (uses[i].role == ROLE_WRITE)
            repeats |= repeat_if_done(run, &run->jobs[uses[i].task]);
    return repeats;
}

/* Any function may have left tuples for any other. */
static bool refill_tuples(run_t *run)
{
    bool is_wanted = false, repeats = false;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < run->flow->tasks.count; i++) {
            job_t *job = &run->jobs[i];
            if (job->task->kind != TASK_MODULE || !job->task->module->public.function)
                continue;
            is_wanted |= !is_finished(job);
            repeats |= pass == 1 && is_wanted && repeat_if_done(run, job);
        }
    }
    return repeats;
}

/* Says whether anything is to run again, which may in turn need another pool. */
static bool refill_pools(run_t *run)
{
    const workflow_t *flow = run->flow;
    bool any = false;
    for (const pool_plan_t *pool = flow->pools.items; pool < flow->pools.items + flow->pools.count;
         pool++) {
        if (pool_has_survived(run, pool))
            continue;
        bool repeats = strcmp(pool->path, TUPLE_POOL) == 0 && refill_tuples(run);
        for (size_t i = 0; i < flow->places.count; i++)
            if (is_in_pool(flow->places.items[i], pool))
                repeats |= refill_place(run, flow->places.items[i]);
        if (repeats)
            tell(run, false, "what the pool %s held is gone, so its writers run again", pool->path);
        any |= repeats;
    }
    return any;
}

weir_status_t resume(run_t *run, past_t *past)
{
    resumption_t resumption = {run, past};
    uint64_t size;
    for (unsigned i = 1; i <= run->tether.generation; i++)
        TRY(journal_read(path_print(ENDINGS_FILE, run->folder.s, i).s, take_ending, past, &size));
    TRY(end_the_lost(&resumption));
    run->recalling = true;
    for (uint64_t attempt = 1; attempt < past->open.count; attempt++)
        if (past->open.items[attempt].launcher)
            close_or_adopt(&resumption, attempt);
    recorder_collect(run->recorder, 0);
    run->recalling = false;
    for (size_t i = 0; i < run->running.count; i++)
        if (run->running.items[i]->steering && has_config(run->running.items[i]->task->module))
            config_write(run, run->running.items[i]);

    for (size_t i = 0; i < run->flow->tasks.count; i++) {
        job_t *job = &run->jobs[i];
        if (job->task->kind == TASK_MODULE && job->task->gang == i)
            take_up_gang(run, job);
        if (job->task->kind == TASK_TRIGGER)
            take_up_firings(run, job->trigger);
    }
    while (run->flow->pools.count > 0 && refill_pools(run))
        continue;
    return failure_raise(&run->failure);
}
