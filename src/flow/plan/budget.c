/* What tasks hold while they run, and how much of it a run has. */
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "flow/plan/build.h"

/* sshd begins to turn clients away at ten that have not yet logged in. */
enum { USUAL_JOBS = 10, GROUPS_AT_ONCE_MAX = 64 };

resource_t module_resource(const module_t *module)
{
    const char *launcher = module_launcher(module);
    bool in_allocation = strcmp(launcher, "srun") == 0 && getenv("SLURM_JOB_ID");
    bool here = strcmp(launcher, "local") == 0 || strcmp(launcher, "mpi") == 0;
    return in_allocation || (here && !module->manner->host) ? RESOURCE_CORES : RESOURCE_JOBS;
}

uint64_t module_cost(const module_t *module)
{
    if (module_resource(module) == RESOURCE_JOBS)
        return 1;
    return (uint64_t)module->public.size * (uint64_t)module->manner->cores;
}

static uint64_t slurm_count(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static uint64_t cores_at_hand(const workflow_t *flow)
{
    cpu_set_t set;
    uint64_t own = sched_getaffinity(0, sizeof set, &set) == 0 ? (uint64_t)CPU_COUNT(&set) : 1;
    for (size_t i = 0; i < flow->modules.count && getenv("SLURM_JOB_ID"); i++)
        if (strcmp(module_launcher(&flow->modules.items[i]), "local") != 0)
            return MAX(own, slurm_count("SLURM_CPUS_ON_NODE") * slurm_count("SLURM_JOB_NUM_NODES"));
    return own;
}

/* What lets every group that the file spells out run at once, and every module that shares a pool's
 * keys. Functions may wait for each other's tuples, so there is no limit to those. */
static uint64_t groups_need(workflow_t *flow, resource_t resource)
{
    uint64_t programs = 0, functions = 0;
    for (size_t i = 0; i < flow->sets.count; i++) {
        const set_t *set = &flow->sets.items[i];
        for (size_t j = 0; j < set->public.group_count; j++) {
            const weir_module_group_t *group = set->public.groups[j];
            uint64_t most[2] = {0, 0};
            bool may_wait = set->loop.path != NULL;
            for (size_t k = 0; k < group->module_count; k++) {
                const module_t *module = (const module_t *)group->modules[k];
                may_wait |= module->shares_pool;
                uint64_t *kind = &most[module->public.function != NULL];
                if (module_resource(module) == resource && !module->public.tuple_server)
                    *kind = MAX(*kind, module_cost(module) * (uint64_t)module->parallel);
            }
            programs += may_wait ? most[0] : 0;
            functions += most[1];
        }
    }
    if (flow->public.tuple_servers > 0 && resource == RESOURCE_CORES &&
        flow->budget[resource] > 0 && functions > flow->budget[resource])
        problem_at(flow, 0, "cores",
                   "functions that wait for each other's tuples need %" PRIu64
                   " cores at once, but the budget is %" PRIu64,
                   functions, flow->budget[resource]);
    return MIN(programs, GROUPS_AT_ONCE_MAX) + functions;
}

/* A gang cannot start with less, and firings should not wait until their writer has ended. */
static uint64_t gangs_need(workflow_t *flow, resource_t resource)
{
    const task_t *tasks = flow->tasks.items;
    uint64_t largest = 0, firing = 0, given = flow->budget[resource];
    for (uint32_t i = 0; i < flow->tasks.count; i++) {
        if (tasks[i].gang != i || !task_has_module(&tasks[i]))
            continue;
        uint64_t need = 0;
        for (uint32_t member = i; member != NO_TASK; member = tasks[member].next)
            if (module_resource(tasks[member].module) == resource)
                need += module_cost(tasks[member].module);
        uint64_t *most = tasks[i].kind == TASK_TRIGGER ? &firing : &largest;
        *most = MAX(*most, need);
        if (given > 0 && need > given)
            module_problem(flow, tasks[i].module, tasks[i].module->public.line, "size",
                           "it needs %" PRIu64 " %s%s, but the budget is %" PRIu64, need,
                           resource == RESOURCE_CORES ? "cores" : "jobs",
                           tasks[i].next == NO_TASK ? "" : " with those that start with it", given);
    }
    return largest + firing;
}

/* Functions that share boundaries are one MPI program, and so start in one way. */
static void check_neighbours(workflow_t *flow, const module_t *module)
{
    const module_t *other = module->neighbour;
    if (other && strcmp(module_launcher(module), module_launcher(other)) != 0)
        module_problem(flow, module, module->public.line, "launcher",
                       "it shares boundaries with '%s', and so needs the same launcher",
                       other->public.name);
}

void set_budget(workflow_t *flow)
{
    for (size_t i = 0; i < flow->modules.count; i++)
        check_neighbours(flow, &flow->modules.items[i]);
    uint64_t usual[RESOURCE_COUNT] = {cores_at_hand(flow), USUAL_JOBS};
    for (resource_t resource = 0; resource < RESOURCE_COUNT; resource++) {
        uint64_t gangs = gangs_need(flow, resource), groups = groups_need(flow, resource);
        if (flow->budget[resource] == 0)
            flow->budget[resource] = MAX(usual[resource], MAX(gangs, groups));
    }
}
