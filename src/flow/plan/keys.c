/* The journal knows a task by its key, so no two may have the same. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "flow/plan/build.h"
#include "flow/plan/scope.h"

typedef struct keyed {
    uint64_t hash;
    const task_t *task;
} keyed_t;

/* Of equal keys, a module's comes last. */
static int compare_hashes(const void *a, const void *b)
{
    const keyed_t *left = a, *right = b;
    if (left->hash != right->hash)
        return left->hash < right->hash ? -1 : 1;
    return task_has_module(left->task) - task_has_module(right->task);
}

static const char *key_of(workflow_t *flow, const task_t *task)
{
    print_task_key(&flow->work, task);
    return work_text(flow);
}

static void refuse_key(workflow_t *flow, const task_t *task)
{
    int line = task_has_module(task)     ? task->module->public.line
               : task->kind == TASK_WHEN ? task->loop->when->line
                                         : task->loop->until->line;
    const char *key = key_of(flow, task);
    problem_at(flow, line, "", "two tasks would be called '%.200s'; %s", key,
               strchr(key, '[') ? "to run a value twice, sweep a second parameter too"
                                : "choose another name");
}

void check_keys(workflow_t *flow)
{
    keyed_t *all = zeroed(flow, flow->tasks.count, sizeof *all);
    size_t count = 0;
    for (const task_t *task = flow->tasks.items; task < flow->tasks.items + flow->tasks.count;
         task++) {
        const char *key = task->kind == TASK_JOINT ? NULL : key_of(flow, task);
        if (key)
            all[count++] = (keyed_t){XXH3_64bits(key, strlen(key)), task};
    }
    qsort(all, count, sizeof *all, compare_hashes);
    for (size_t i = 1; i < count && flow->public.problem_count == 0; i++)
        if (all[i].hash == all[i - 1].hash)
            refuse_key(flow, all[i].task);
}
