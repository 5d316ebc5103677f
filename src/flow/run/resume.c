/* Takes up a run where its last runner left it. A failure from before the resume costs no retry. */
#include <string.h>

#include "flow/run/past.h"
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
    /* A journal that has lost its end to a power failure gives the same numbers again. */
    if (!in.failed && ending.id < past->open.count &&
        ending.time >= past->open.items[ending.id].started) {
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

/* No shepherd has it, and it was not seen to end well. A pool's servers go with their shepherd. */
static bool is_cut_short(void *context, uint64_t attempt)
{
    const resumption_t *resumption = context;
    const past_t *past = resumption->past;
    if (attempt == 0 || attempt >= past->open.count)
        return resumption->run->tether.running.count == 0;
    const open_attempt_t *open = &past->open.items[attempt], *carrier = carrier_of(past, open);
    return open->is_open && !is_running(resumption, open) &&
           (!carrier->has_ended || carrier->ending.outcome != OUTCOME_DONE);
}

static weir_status_t end_the_lost(resumption_t *resumption)
{
    run_t *run = resumption->run;
    if (run->tether.generation == 1 && resumption->past->open.count == 1)
        return WEIR_OK;
    strays_kill(run->folder.s, is_cut_short, resumption);
    for (uint64_t attempt = 1; attempt < resumption->past->open.count; attempt++) {
        const open_attempt_t *open = &resumption->past->open.items[attempt];
        if (open->slurm_launcher && !open->has_ended && is_cut_short(resumption, attempt))
            TRY(weir_launch_cancel(WEIR_LAUNCH(.launcher = open->slurm_launcher,
                                               .tag = attempt_tag(run->mark, attempt).s)));
    }
    return WEIR_OK;
}

static void close_or_adopt(resumption_t *resumption, uint64_t attempt)
{
    run_t *run = resumption->run;
    const open_attempt_t *open = &resumption->past->open.items[attempt];
    const open_attempt_t *carrier = carrier_of(resumption->past, open);
    job_t *job = job_of_attempt(run, attempt);
    ending_t ending = {.outcome = OUTCOME_LOST, .time = clock_wall()};
    if (carrier->has_ended)
        ending = carrier->ending;
    if (job && job->attempt == attempt && is_running(resumption, open)) {
        running_add(run, job);
        if (job->firing)
            job->firing->source->trigger->trigger->active++;
    } else if (job && job->attempt == attempt) {
        /* What it made is not what the file now asks for. */
        ending.outcome = open->has_changed ? OUTCOME_LOST : ending.outcome;
        job->stopping = ending.outcome == OUTCOME_STOPPED;
        attempt_close(run, job, ending);
        if (job->firing)
            firing_retire(run, job, is_finished(job) ? job->state : STATE_WAITING);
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

static void repeat_gang(run_t *run, job_t *first)
{
    FOR_WHOLE_GANG (member, run, first)
        set_state(run, member, STATE_WAITING);
}

static void take_up_member(run_t *run, job_t *first, job_t *member)
{
    if (!is_finished(member) && is_onlooker(run, member)) {
        gang_member_rejoin(run, member, 0);
        return;
    }
    first->pardoned |= !is_finished(member);
    if (member->state == STATE_WAITING || member->state == STATE_STOPPED) {
        set_state(run, member, STATE_STOPPED);
        member->ending.outcome = OUTCOME_LOST;
    }
    gang_member_ended(run, member);
}

/* An onlooker is no reason to run the others again. */
static void take_up_gang(run_t *run, job_t *first)
{
    bool runs = false, finished = true;
    FOR_GANG (member, run, first) {
        runs |= member->state == STATE_RUNNING;
        finished &= is_finished(member) || is_onlooker(run, member);
    }
    if (!runs && !finished) {
        repeat_gang(run, first);
        return;
    }
    FOR_GANG (member, run, first) {
        if (runs && member->state != STATE_RUNNING)
            take_up_member(run, first, member);
        else if (!runs && !is_finished(member))
            schedule_skip(run, member, SKIP_LATE);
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
    if (job->trigger)
        return trigger_repeat(run, job);
    bool runs = false;
    FOR_GANG (member, run, first_of_gang(run, job))
        runs |= member->state == STATE_RUNNING;
    if (job->state != STATE_DONE || runs)
        return false;
    repeat_gang(run, first_of_gang(run, job));
    return true;
}

/* A trigger that has firings to come, or a task that has not run and is to. */
static bool has_work_left(const run_t *run, job_t *job)
{
    if (job->trigger)
        return trigger_has_steps(job);
    if (is_finished(job))
        return false;
    FOR_WHOLE_GANG (member, run, first_of_gang(run, job))
        if (member->attempt == 0 && closed_state(run, member->task->scope) == STATE_UNNEEDED)
            return false;
    return job->attempt > 0 || closed_state(run, job->task->scope) == STATE_WAITING;
}

/* A module that fires has no use of the places that it follows a switch to. */
static bool is_followed_to(run_t *run, const use_t *writing)
{
    const task_t *task = &run->flow->tasks.items[writing->task];
    for (uint32_t i = task->first_edge; i < task[1].first_edge; i++) {
        const edge_t *edge = &run->flow->edges.items[i];
        if (edge->kind == LINK_STEP && trigger_awaits(run, &run->jobs[edge->to], writing->place))
            return true;
    }
    return false;
}

static bool refill_place(run_t *run, const place_t *place)
{
    const use_t *uses = run->flow->uses.items;
    bool is_wanted = false, repeats = false;
    for (uint32_t i = place->first_use; i != NO_TASK; i = uses[i].next)
        is_wanted |= uses[i].role == ROLE_WRITE ? is_followed_to(run, &uses[i])
                                                : has_work_left(run, &run->jobs[uses[i].task]);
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
            is_wanted |= has_work_left(run, job);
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
        TRY(journal_read(path_of(ENDINGS_FILE, run->folder.s, i).s, take_ending, past, &size));
    TRY(end_the_lost(&resumption));
    run->recalling = true;
    for (uint64_t attempt = 1; attempt < past->open.count; attempt++)
        if (past->open.items[attempt].is_open)
            close_or_adopt(&resumption, attempt);
    recorder_collect(run->recorder, 0);
    run->recalling = false;
    for (size_t i = 0; i < run->running.count; i++)
        if (is_steered(run->running.items[i]) && has_config(run->running.items[i]->task->module))
            config_write(run, run->running.items[i]);

    for (size_t i = 0; i < run->flow->tasks.count; i++) {
        job_t *job = &run->jobs[i];
        if (job->task->kind == TASK_MODULE && job->task->gang == i)
            take_up_gang(run, job);
        scratch_reset(&run->passing);
    }
    while (run->flow->pools.count > 0 && refill_pools(run))
        continue;
    return failure_raise(&run->failure);
}
