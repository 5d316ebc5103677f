/* Takes tasks from waiting to running: their turn, their conditions, and the budget. */
#include "flow/run/entries.h"

state_t closed_state(const run_t *run, const scope_t *scope)
{
    for (; scope; scope = scope->outer)
        if (run->closed[scope->id])
            return run->closed[scope->id];
    return STATE_WAITING;
}

/* What a rule would switch to is made only if that rule was applied. */
static bool has_made(const job_t *job, const use_t *use)
{
    if (job->state == STATE_SKIPPED)
        return false;
    for (size_t i = 0; use->is_incidental && is_steered(job) && i < job->task->module->rules.count;
         i++) {
        pairs_t switches = job->task->module->rules.items[i].switches;
        for (size_t j = 0; j < switches.count; j++)
            if (use->port == &switches.items[j])
                return job->steering->applied[i] > 0;
    }
    return true;
}

static void mark_outputs(run_t *run, const job_t *job)
{
    FOR_USES(use, run, job->task)
    {
        uint8_t *mark = &run->written[use->place->id];
        if (use->role == ROLE_WRITE && *mark != STATE_DONE && job->state != STATE_UNNEEDED)
            *mark = has_made(job, use) ? STATE_DONE : STATE_SKIPPED;
    }
}

/* A gang that was adopted, and is to start again, is in another queue already. */
static void reach(run_t *run, job_t *first)
{
    FOR_GANG (member, run, first)
        if (member->state == STATE_QUEUED || member->state == STATE_RUNNING)
            return;
    queue_push(&run->reached, first);
}

void schedule_pass(run_t *run, job_t *job)
{
    const task_t *task = job->task;
    if (job->passed)
        return;
    job->passed = true;
    mark_outputs(run, job);
    for (uint32_t i = task->first_edge; i < task[1].first_edge; i++) {
        const edge_t *edge = &run->flow->edges.items[i];
        job_t *first = first_of_gang(run, &run->jobs[edge->to]);
        if (--first->awaited == 0)
            reach(run, first);
        else if (edge->kind == LINK_STEP)
            trigger_advance(run, first);
    }
}

void mark_skipped(run_t *run, job_t *job, skip_t why)
{
    static const char *const texts[] = {[SKIP_CONDITION] = "a condition does not hold",
                                        [SKIP_INPUT] = "its input was not made",
                                        [SKIP_PARTNER] = "a module that it starts with was skipped",
                                        [SKIP_LATE] = "its stream had ended",
                                        [SKIP_BLOCKED] = "another task failed"};
    set_state(run, job, STATE_SKIPPED);
    recorder_skipped(run->recorder, job_name(run, job), job->task->module->public.name, texts[why]);
}

void schedule_skip(run_t *run, job_t *job, skip_t why)
{
    note_decided(run, job, why);
    mark_skipped(run, job, why);
}

void schedule_decided(run_t *run, job_t *job, bool holds)
{
    const task_t *task = job->task;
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
    job_failed(run, job, path_of("%s", weir_last_error()).s);
    return false;
}

static void consider_test(run_t *run, job_t *job)
{
    const task_t *task = job->task;
    const condition_t *condition = task->kind == TASK_WHEN ? task->loop->when : task->loop->until;
    bool holds;
    if (job->state == STATE_WAITING && closed_state(run, task->scope) == STATE_WAITING) {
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
    FOR_USES(use, run, task)
    if (use->role == ROLE_READ && !use->is_incidental &&
        place_medium(use->place) != MEDIUM_STREAM && run->written[use->place->id] == STATE_SKIPPED)
        return true;
    return false;
}

/* A stream's writer can do without its readers only if the runner can tell it so. */
static bool needs_a_skipped_member(const run_t *run, job_t *first, const use_t *own)
{
    bool is_boundary = place_medium(own->place) == MEDIUM_BOUNDARY;
    bool has_lost_reader = false, has_reader = false;
    FOR_WHOLE_GANG (member, run, first) {
        bool is_skipped = member->state == STATE_SKIPPED;
        FOR_USES(use, run, member->task)
        {
            if (use->place != own->place)
                continue;
            if (is_skipped && use->role == ROLE_WRITE)
                return true;
            *(is_skipped ? &has_lost_reader : &has_reader) |= use->role == ROLE_READ;
        }
    }
    return !is_boundary && own->role == ROLE_WRITE && !own->port->name && has_lost_reader &&
           !has_reader;
}

static bool skip_a_partner(run_t *run, job_t *first)
{
    bool any = false;
    FOR_GANG (member, run, first) {
        FOR_USES(use, run, member->task)
        {
            medium_t medium = place_medium(use->place);
            if ((medium == MEDIUM_STREAM || medium == MEDIUM_BOUNDARY) &&
                needs_a_skipped_member(run, first, use)) {
                schedule_skip(run, member, SKIP_PARTNER);
                any = true;
                break;
            }
        }
    }
    return any;
}

/* False if its condition fails. What let a task start is not tested again when it is resumed. */
static bool consider_member(run_t *run, job_t *job)
{
    const condition_t *when = job->task->module->when;
    bool holds = job->attempt > 0 || closed_state(run, job->task->scope) == STATE_WAITING;
    bool is_lacking = holds && job->attempt == 0 && lacks_input(run, job->task);
    if (holds && !is_lacking && when && job->attempt == 0 && !test(run, job, when, &holds))
        return false;
    if (holds && !is_lacking)
        return true;
    schedule_skip(run, job, is_lacking ? SKIP_INPUT : SKIP_CONDITION);
    while (skip_a_partner(run, first_of_gang(run, job)))
        continue;
    return true;
}

/* A gang that a resume found finished is passed only in its turn, so that the order holds among
 * the tasks that run before and after it. */
static void consider_gang(run_t *run, job_t *first)
{
    bool waits = false, is_unneeded = false;
    FOR_GANG (member, run, first) {
        if (member->state != STATE_WAITING && !is_finished(member))
            return;
        waits |= member->state == STATE_WAITING;
        is_unneeded |=
            member->attempt == 0 && closed_state(run, member->task->scope) == STATE_UNNEEDED;
    }
    FOR_GANG (member, run, waits ? first : NULL) {
        if (is_unneeded)
            set_state(run, member, STATE_UNNEEDED);
        else if (!consider_member(run, member))
            return;
    }
    if (waits && !is_unneeded && first_unskipped(run, first)) {
        schedule_queue(run, first);
        return;
    }
    FOR_WHOLE_GANG (member, run, first)
        schedule_pass(run, member);
}

static void consider(run_t *run, job_t *job)
{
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

void schedule_begin(run_t *run)
{
    for (size_t i = 0; i < run->flow->tasks.count; i++)
        if (run->jobs[i].task->gang == i && run->jobs[i].awaited == 0)
            reach(run, &run->jobs[i]);
}
