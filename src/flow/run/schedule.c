/* Takes tasks from waiting to running: their turn, their conditions, and the budget. */
#include "flow/run/run.h"

state_t closed_state(const run_t *run, const scope_t *scope)
{
    for (; scope; scope = scope->outer)
        if (run->closed[scope->id])
            return run->closed[scope->id];
    return STATE_WAITING;
}

static void mark_outputs(run_t *run, const job_t *job)
{
    const task_t *task = job->task;
    for (uint32_t i = task->first_use; i < task[1].first_use; i++) {
        const use_t *use = &run->flow->uses.items[i];
        uint8_t *mark = &run->written[use->place->id];
        if (use->role == ROLE_WRITE && *mark != STATE_DONE && job->state != STATE_UNNEEDED)
            *mark = job->state == STATE_SKIPPED ? STATE_SKIPPED : STATE_DONE;
    }
}

void schedule_pass(run_t *run, job_t *job)
{
    const task_t *task = job->task;
    job->passed = true;
    mark_outputs(run, job);
    for (uint32_t i = task->first_edge; i < task[1].first_edge; i++) {
        const edge_t *edge = &run->flow->edges.items[i];
        job_t *first = first_of_gang(run, &run->jobs[edge->to]);
        if (--first->awaited == 0)
            queue_push(&run->reached, first);
        else if (edge->kind == LINK_STEP)
            trigger_advance(run, first);
    }
}

void schedule_skip(run_t *run, job_t *job, state_t state, const char *why)
{
    set_state(run, job, state);
    if (state == STATE_SKIPPED)
        recorder_skipped(run->recorder, job_name(run, job), job->task->module->public.name, why);
}

static void skip_gang(run_t *run, job_t *first, state_t state, const char *why)
{
    FOR_GANG (member, run, first) {
        schedule_skip(run, member, state, why);
        schedule_pass(run, member);
    }
}

void schedule_decided(run_t *run, job_t *job, bool holds)
{
    const task_t *task = job->task;
    if (task_has_module(task)) {
        FOR_GANG (member, run, first_of_gang(run, job))
            schedule_skip(run, member, STATE_SKIPPED, "a condition does not hold");
        return;
    }
    set_state(run, job, STATE_DONE);
    if (task->kind == TASK_WHEN && !holds)
        run->closed[task->scope->id] = STATE_SKIPPED;
    if (task->kind == TASK_UNTIL && holds)
        run->closed[task->scope->outer->id] = STATE_UNNEEDED;
}

static bool test(run_t *run, job_t *job, const condition_t *condition, bool *holds)
{
    if (condition_test(run, condition, job, NULL, false, holds) == WEIR_OK)
        return true;
    set_state(run, job, STATE_FAILED);
    job_failed(run, job, path_print("%s", weir_last_error()).s);
    return false;
}

static void consider_test(run_t *run, job_t *job)
{
    const task_t *task = job->task;
    const condition_t *condition = task->kind == TASK_WHEN ? task->loop->when : task->loop->until;
    bool holds;
    if (closed_state(run, task->scope) == STATE_WAITING) {
        if (!test(run, job, condition, &holds))
            return;
        note_decided(run, job, holds);
        schedule_decided(run, job, holds);
        if (task->kind == TASK_UNTIL && !holds && task->position)
            tell(run, true, "%s: '%s' does not hold after the last of %u rounds", task->loop->path,
                 condition->text, task->scope->number + 1);
    }
    schedule_pass(run, job);
}

static bool lacks_input(const run_t *run, const task_t *task)
{
    for (uint32_t i = task->first_use; i < task[1].first_use; i++) {
        const use_t *use = &run->flow->uses.items[i];
        if (use->role == ROLE_READ && place_medium(use->place) != MEDIUM_STREAM &&
            run->written[use->place->id] == STATE_SKIPPED)
            return true;
    }
    return false;
}

/* A condition that let a task start is not tested again when it is resumed. */
static void consider_gang(run_t *run, job_t *first)
{
    FOR_GANG (member, run, first) {
        const condition_t *when = member->task->module->when;
        state_t closed = closed_state(run, member->task->scope);
        bool holds = true;
        if (closed != STATE_WAITING) {
            skip_gang(run, first, closed, "a condition does not hold");
            return;
        }
        if (lacks_input(run, member->task)) {
            skip_gang(run, first, STATE_SKIPPED, "what makes its input was skipped");
            return;
        }
        if (when && member->attempt == 0 && !test(run, member, when, &holds))
            return;
        if (!holds) {
            note_decided(run, member, false);
            skip_gang(run, first, STATE_SKIPPED, "a condition does not hold");
            return;
        }
    }
    schedule_queue(run, first);
}

static void consider(run_t *run, job_t *job)
{
    if (job->state != STATE_WAITING || job->passed)
        return;
    switch ((task_kind_t)job->task->kind) {
    case TASK_JOINT:
        schedule_pass(run, job);
        break;
    case TASK_WHEN:
    case TASK_UNTIL:
        consider_test(run, job);
        break;
    case TASK_TRIGGER:
        trigger_advance(run, job);
        break;
    case TASK_MODULE:
        consider_gang(run, job);
        break;
    }
}

void schedule_queue(run_t *run, job_t *first)
{
    resource_t resource = RESOURCE_JOBS;
    FOR_GANG (member, run, first) {
        set_state(run, member, STATE_QUEUED);
        resource = MIN(resource, module_resource(member->task->module));
    }
    queue_push(&run->ready[resource][first->firing == NULL], first);
}

static bool fits(const run_t *run, job_t *first)
{
    uint64_t need[RESOURCE_COUNT] = {0};
    FOR_GANG (member, run, first)
        need[module_resource(member->task->module)] += module_cost(member->task->module);
    for (resource_t i = 0; i < RESOURCE_COUNT; i++)
        if (need[i] > 0 && run->held[i] + need[i] > run->flow->budget[i])
            return false;
    return true;
}

/* Nothing overtakes the head of a queue, or a wide gang would never find room. */
static void start_from(run_t *run, queue_t *queues)
{
    for (int i = 0; i < 2; i++) {
        for (; queues[i].first && run->failure.status == WEIR_OK; scratch_reset(&run->passing)) {
            if (!fits(run, queues[i].first))
                return;
            gang_start(run, queue_pop(&queues[i]), false);
        }
    }
}

void schedule(run_t *run)
{
    for (job_t *job; !run->stopping && (job = queue_pop(&run->reached));) {
        consider(run, job);
        scratch_reset(&run->passing);
    }
    for (resource_t i = 0; i < RESOURCE_COUNT && !run->stopping && run->pools_awaited == 0; i++)
        start_from(run, run->ready[i]);
}

static bool is_settled(const run_t *run, job_t *first)
{
    FOR_GANG (member, run, first)
        if (member->state != STATE_DONE && member->state != STATE_IGNORED &&
            member->state != STATE_SKIPPED)
            return false;
    return true;
}

void schedule_begin(run_t *run)
{
    size_t count = run->flow->tasks.count;
    for (size_t i = 0; i < count; i++)
        if (run->jobs[i].task->gang == i && run->jobs[i].awaited == 0)
            queue_push(&run->reached, &run->jobs[i]);
    for (size_t i = 0; i < count; i++)
        if (run->jobs[i].task->gang == i && is_settled(run, &run->jobs[i]))
            FOR_GANG (member, run, &run->jobs[i])
                schedule_pass(run, member);
}
