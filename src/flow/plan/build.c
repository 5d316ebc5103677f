/* Memory and problems, for the stages that make a workflow. */
#include "flow/plan/build.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void insist(workflow_t *flow, bool allocated)
{
    if (!allocated)
        longjmp(flow->out_of_memory, 1);
}

void *zeroed(workflow_t *flow, size_t count, size_t size)
{
    void *memory = scratch_take(&flow->memory, MAX(count * size, 1));
    if (!memory)
        longjmp(flow->out_of_memory, 1);
    return memset(memory, 0, count * size);
}

const char *kept_text(workflow_t *flow, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(zeroed(flow, size, 1), text, size);
}

const char *printed(workflow_t *flow, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = zeroed(flow, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *work_text(workflow_t *flow)
{
    weir_buffer_u8(&flow->work, 0);
    insist(flow, !flow->work.failed);
    flow->work.size = 0;
    return (char *)flow->work.data;
}

void problem_at(workflow_t *flow, int line, const char *setting, const char *format, ...)
{
    char text[ERROR_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t *count = &flow->public.problem_count;
    for (size_t i = 0; i < *count; i++) /* a sweep meets the same one at each point */
        if (flow->problems[i]->line == line && strcmp(flow->problems[i]->setting, setting) == 0)
            return;
    if (*count == PROBLEMS_MAX)
        return;
    weir_problem_t *problem = zeroed(flow, 1, sizeof *problem);
    *problem = (weir_problem_t){line, kept_text(flow, setting), kept_text(flow, text)};
    flow->problems[(*count)++] = problem;
}

void module_problem(workflow_t *flow, const module_t *module, int line, const char *key,
                    const char *format, ...)
{
    char text[ERROR_TEXT_MAX], setting[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(setting, sizeof setting, "modules.[%u]%s%s", module->index, *key ? "." : "", key);
    problem_at(flow, line, setting, "module '%s': %s", module->public.name, text);
}

module_t *find_module(workflow_t *flow, const char *name, int line, const char *setting)
{
    module_t *module = names_find(&flow->module_names, name);
    if (module || flow->public.problem_count == PROBLEMS_MAX)
        return module;
    nearest_t nearest = {.typed = name};
    for (size_t i = 0; i < flow->modules.count; i++)
        nearest_offer(&nearest, flow->modules.items[i].public.name);
    problem_at(flow, line, setting, "unknown module '%s'; the nearest is '%s'", name,
               nearest.word ? nearest.word : "");
    return NULL;
}

uint32_t add_joint(workflow_t *flow)
{
    uint32_t index = (uint32_t)flow->tasks.count;
    task_t task = {.kind = TASK_JOINT,
                   .gang = index,
                   .next = NO_TASK,
                   .first_use = (uint32_t)flow->uses.count};
    insist(flow, ARRAY_PUSH(flow->tasks, task));
    return index;
}

void add_edge(workflow_t *flow, uint32_t from, uint32_t to, link_kind_t kind, int line)
{
    if (flow->tasks.items[to].kind == TASK_TRIGGER && kind != LINK_STEP)
        to--;
    insist(flow, ARRAY_PUSH(flow->edges, (edge_t){from, to, line, (uint8_t)kind}));
}

void add_link(workflow_t *flow, const module_t *from, const module_t *to, link_kind_t kind,
              const char *label)
{
    char key[40];
    snprintf(key, sizeof key, "%x %x %x", from->index, to->index, (unsigned)kind);
    if (from == to || names_find(&flow->link_keys, key))
        return;
    insist(flow, names_set(&flow->link_keys, kept_text(flow, key), flow) == WEIR_OK);
    insist(flow, ARRAY_PUSH(flow->links, (link_t){from, to, label, kind}));
}

pool_plan_t *need_pool(workflow_t *flow, const char *path)
{
    for (size_t i = 0; i < flow->pools.count; i++)
        if (strcmp(flow->pools.items[i].path, path) == 0)
            return &flow->pools.items[i];
    pool_plan_t pool = {.path = kept_text(flow, path), .servers = 1, .replicas = 1};
    insist(flow, ARRAY_PUSH(flow->pools, pool));
    return &flow->pools.items[flow->pools.count - 1];
}
