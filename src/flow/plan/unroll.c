/* Unrolls sets, groups, loops and sweeps into tasks. A joint stands wherever many tasks wait for
 * many, so that edges stay as few as tasks. */
#include <string.h>
#include <xxhash.h>

#include "flow/plan/build.h"

typedef struct round {
    const module_group_t *group;
    const scope_t *scope;
    uint32_t number;
} round_t;

static uint64_t points_of(const sweep_t *sweep)
{
    return sweep ? sweep->points : 1;
}

static const scope_t *add_scope(workflow_t *flow, scope_t scope)
{
    scope_t *added = zeroed(flow, 1, sizeof *added);
    *added = scope;
    added->id = ++flow->scope_count;
    return added;
}

static const scope_t *enter_point(workflow_t *flow, const scope_t *outer, const loop_t *loop,
                                  uint64_t point)
{
    if (!loop->sweep && !loop->when && !loop->until)
        return outer;
    return add_scope(flow, (scope_t){.outer = outer,
                                     .sweep = loop->sweep,
                                     .number = (uint32_t)point,
                                     .named = loop->sweep != NULL});
}

static const scope_t *enter_round(workflow_t *flow, const scope_t *outer, const loop_t *loop,
                                  scope_kind_t kind, uint64_t number, uint64_t rounds)
{
    if (rounds == 1 && !loop->until)
        return outer;
    return add_scope(
        flow, (scope_t){.outer = outer, .kind = kind, .number = (uint32_t)number, .named = true});
}

static uint32_t follow(workflow_t *flow, uint32_t before, uint32_t task, int line)
{
    add_edge(flow, before, task, LINK_ORDER, line);
    return task;
}

static uint32_t add_test(workflow_t *flow, uint32_t before, task_kind_t kind, const loop_t *loop,
                         const scope_t *scope, bool is_last)
{
    const condition_t *condition = kind == TASK_WHEN ? loop->when : loop->until;
    if (!condition)
        return before;
    uint32_t index = add_joint(flow);
    task_t *task = &flow->tasks.items[index];
    task->kind = (uint8_t)kind;
    task->loop = loop;
    task->scope = scope;
    task->position = is_last;
    return follow(flow, before, index, condition->line);
}

static void add_depends(workflow_t *flow, const module_t *module, uint32_t task)
{
    for (size_t i = 0; i < module->depends.count; i++) {
        const pair_t *name = &module->depends.items[i];
        const module_t *other = names_find(&flow->module_names, name->value);
        add_edge(flow, other->end, task, LINK_DEPENDS, name->line);
    }
}

static uint32_t add_task(workflow_t *flow, uint32_t before, round_t round, size_t position,
                         uint64_t point)
{
    module_t *module = (module_t *)round.group->public.modules[position];
    uint32_t opener = module->each_step ? add_joint(flow) : NO_TASK;
    uint32_t index = add_joint(flow);
    task_t *task = &flow->tasks.items[index];
    task->kind = module->each_step ? TASK_TRIGGER : TASK_MODULE;
    task->module = module;
    task->group = round.group;
    task->round = round.number;
    task->position = (uint32_t)position;
    task->scope = !module->sweep ? round.scope
                                 : add_scope(flow, (scope_t){.outer = round.scope,
                                                             .sweep = module->sweep,
                                                             .number = (uint32_t)point,
                                                             .named = true,
                                                             .of_module = true});
    note_uses(flow);
    module->tasks++;
    flow->module_tasks++;
    if (opener != NO_TASK)
        add_edge(flow, opener, index, LINK_STEP, module->each_step->line);
    add_depends(flow, module, index);
    if (module->end != NO_TASK)
        follow(flow, index, module->end, module->public.line);
    return follow(flow, before, index, round.group->public.line);
}

static uint32_t add_round(workflow_t *flow, uint32_t before, round_t round)
{
    const weir_module_group_t *group = &round.group->public;
    for (size_t position = 0; position < group->module_count; position++) {
        const module_t *module = (const module_t *)group->modules[position];
        if (module->public.tuple_server)
            continue;
        if (!module->sweep) {
            before = add_task(flow, before, round, position, 0);
            continue;
        }
        uint32_t after = add_joint(flow);
        for (uint64_t point = 0; point < module->sweep->points; point++)
            follow(flow, add_task(flow, before, round, position, point), after, group->line);
        before = after;
    }
    return before;
}

static void add_group(workflow_t *flow, const module_group_t *group, const scope_t *outer,
                      uint64_t run)
{
    const loop_t *loop = &group->loop;
    uint64_t rounds = group->public.iterations;
    for (uint64_t point = 0; point < points_of(loop->sweep); point++) {
        const scope_t *lane = enter_point(flow, outer, loop, point);
        uint32_t last = add_test(flow, group->first, TASK_WHEN, loop, lane, false);
        for (uint64_t i = 0; i < rounds; i++) {
            const scope_t *scope = enter_round(flow, lane, loop, SCOPE_ITERATION, i, rounds);
            last = add_round(flow, last, (round_t){group, scope, (uint32_t)(run * rounds + i)});
            last = add_test(flow, last, TASK_UNTIL, loop, scope, i + 1 == rounds);
        }
        follow(flow, last, group->last, group->public.line);
    }
}

static int depends_line(const module_group_t *group)
{
    const pairs_t *own = &group->loop.depends;
    return own->count ? own->items->line : group->public.set->line;
}

static uint32_t add_run(workflow_t *flow, uint32_t before, const set_t *set, const scope_t *scope,
                        uint64_t run)
{
    module_group_t *const *groups = (module_group_t *const *)set->public.groups;
    uint32_t after = add_joint(flow);
    for (size_t i = 0; i < set->public.group_count; i++) {
        module_group_t *group = groups[i];
        int line = group->public.line;
        bool written = group->loop.path != NULL;
        group->first = written ? follow(flow, before, add_joint(flow), line) : before;
        group->last = written ? add_joint(flow) : after;
        if (written) {
            follow(flow, group->last, after, line);
            follow(flow, group->last, group->loop.end, line);
        }
    }
    for (size_t i = 0; i < set->public.group_count; i++) {
        for (size_t j = 0; j < groups[i]->public.depend_count; j++) {
            const module_group_t *other = (const module_group_t *)groups[i]->public.depends[j];
            add_edge(flow, other->public.set == &set->public ? other->last : other->loop.end,
                     groups[i]->first, LINK_DEPENDS, depends_line(groups[i]));
        }
        add_group(flow, groups[i], scope, run);
    }
    return after;
}

/* A set's own condition is tested once what the set depends on has ended. */
static uint32_t add_set_start(workflow_t *flow, const set_t *set)
{
    uint32_t start = add_joint(flow);
    const weir_module_group_t *first = set->public.groups[0];
    for (size_t i = 0; i < set->loop.awaited; i++)
        add_edge(flow, ((const module_group_t *)first->depends[i])->loop.end, start, LINK_DEPENDS,
                 set->loop.depends.items->line);
    return start;
}

static void add_set(workflow_t *flow, const set_t *set)
{
    const loop_t *loop = &set->loop;
    uint64_t runs = set->public.runs;
    uint32_t start = add_set_start(flow, set);
    for (uint64_t point = 0; point < points_of(loop->sweep); point++) {
        const scope_t *lane = enter_point(flow, NULL, loop, point);
        uint32_t last = add_test(flow, start, TASK_WHEN, loop, lane, false);
        for (uint64_t run = 0; run < runs; run++) {
            const scope_t *scope = enter_round(flow, lane, loop, SCOPE_RUN, run, runs);
            last = add_run(flow, last, set, scope, run);
            last = add_test(flow, last, TASK_UNTIL, loop, scope, run + 1 == runs);
        }
    }
}

/* ---- Before the tasks ---- */

static bool is_within_limits(workflow_t *flow)
{
    double tasks = 0, ties = 0;
    for (size_t i = 0; i < flow->sets.count; i++) {
        const set_t *set = &flow->sets.items[i];
        double runs = (double)points_of(set->loop.sweep) * (double)set->public.runs;
        for (size_t j = 0; j < set->public.group_count; j++) {
            const module_group_t *group = (const module_group_t *)set->public.groups[j];
            double rounds =
                runs * (double)points_of(group->loop.sweep) * (double)group->public.iterations;
            ties += runs * (double)group->public.depend_count;
            for (size_t k = 0; k < group->public.module_count; k++) {
                const module_t *module = (const module_t *)group->public.modules[k];
                double own = rounds * (double)points_of(module->sweep);
                tasks += own;
                ties += own * (double)(module->depends.count + module->inputs.count +
                                       module->outputs.count);
            }
            if (tasks <= TASKS_MAX && ties <= 10.0 * TASKS_MAX)
                continue;
            problem_at(flow, group->public.line, group->loop.path ? group->loop.path : "modules",
                       "with '%s', the workflow has over %d tasks, or ten times as many inputs, "
                       "outputs and dependencies",
                       group->public.name, TASKS_MAX);
            return false;
        }
    }
    return true;
}

static void prepare_module(workflow_t *flow, module_t *module)
{
    for (size_t i = 0; i < module->depends.count; i++) {
        const pair_t *name = &module->depends.items[i];
        module_t *other = find_module(flow, name->value, name->line,
                                      printed(flow, "modules.[%u].depends", module->index));
        if (other && other->mentions == 0)
            module_problem(flow, module, name->line, "depends", "'%s' is in no group's order",
                           name->value);
        if (other && other->end == NO_TASK)
            other->end = add_joint(flow);
        if (other)
            add_link(flow, other, module, LINK_DEPENDS, "");
    }
}

/* The tasks of a module that is listed twice are named for where it stands. */
static void fingerprint_positions(const module_group_t *group)
{
    for (size_t i = 0; i < group->public.module_count; i++) {
        module_t *module = (module_t *)group->public.modules[i];
        if (module->mentions > 1)
            module->fingerprint +=
                XXH3_64bits_withSeed(group->loop.path, strlen(group->loop.path), i);
    }
}

static void prepare_group(workflow_t *flow, module_group_t *group)
{
    fingerprint_positions(group);
    const module_t *const *modules = (const module_t *const *)group->public.modules;
    if (group->loop.path)
        group->loop.end = add_joint(flow);
    for (size_t i = 1; i < group->public.module_count; i++)
        add_link(flow, modules[i - 1], modules[i], LINK_ORDER, "");
    for (size_t i = 0; i < group->public.depend_count; i++) {
        const weir_module_group_t *other = group->public.depends[i];
        add_link(flow, (const module_t *)other->modules[other->module_count - 1], modules[0],
                 LINK_DEPENDS, "");
    }
}

void unroll(workflow_t *flow)
{
    if (!is_within_limits(flow))
        return;
    for (size_t i = 0; i < flow->modules.count; i++)
        prepare_module(flow, &flow->modules.items[i]);
    for (size_t i = 0; i < flow->sets.count; i++)
        for (size_t j = 0; j < flow->sets.items[i].public.group_count; j++)
            prepare_group(flow, (module_group_t *)flow->sets.items[i].public.groups[j]);
    for (size_t i = 0; i < flow->sets.count && flow->public.problem_count == 0; i++)
        add_set(flow, &flow->sets.items[i]);
}
