/* Sorts the tasks so that every edge leads forward, or else names a cycle. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flow/plan/build.h"

static int compare_edges(const void *a, const void *b)
{
    const edge_t *left = a, *right = b;
    if (left->from != right->from)
        return left->from < right->from ? -1 : 1;
    return (left->to > right->to) - (left->to < right->to);
}

static void index_edges(workflow_t *flow)
{
    add_joint(flow);
    flow->tasks.count--;
    if (flow->edges.count > 0)
        qsort(flow->edges.items, flow->edges.count, sizeof(edge_t), compare_edges);
    task_t *tasks = flow->tasks.items;
    uint32_t next = 0;
    for (uint32_t i = 0; i <= flow->tasks.count; i++) {
        tasks[i].first_edge = next;
        for (; next < flow->edges.count && flow->edges.items[next].from == i; next++)
            tasks[tasks[flow->edges.items[next].to].gang].awaited++;
    }
}

static void add_to_chain(char *chain, size_t size, const char *format, const task_t *task)
{
    size_t length = strlen(chain);
    if (task_has_module(task))
        snprintf(chain + length, size - length, "%s'%s'", length ? format : "",
                 task->module->public.name);
}

/* Each gang that is left over waits for another, so going backwards must come round. */
static void report_cycle(workflow_t *flow, uint32_t *left)
{
    const task_t *tasks = flow->tasks.items;
    const edge_t **causes = zeroed(flow, flow->tasks.count, sizeof(void *));
    uint32_t start = 0;
    for (size_t i = 0; i < flow->edges.count; i++) {
        const edge_t *edge = &flow->edges.items[i];
        if (left[tasks[edge->from].gang] > 0)
            causes[start = tasks[edge->to].gang] = edge;
    }
    while (left[start] > 0) {
        left[start] = 0;
        start = tasks[causes[start]->from].gang;
    }

    char chain[ERROR_TEXT_MAX / 2] = "";
    const edge_t *blamed = causes[start];
    const task_t *first = NULL;
    uint32_t gang = start;
    do {
        const edge_t *edge = causes[gang], *next = causes[tasks[edge->from].gang];
        add_to_chain(chain, sizeof chain, " waits for ", &tasks[edge->from]);
        if (next->to != edge->from)
            add_to_chain(chain, sizeof chain, " starts with ", &tasks[next->to]);
        first = first || !task_has_module(&tasks[edge->from]) ? first : &tasks[edge->from];
        blamed = edge->kind != LINK_ORDER ? edge : blamed;
        gang = tasks[edge->from].gang;
    } while (gang != start);
    if (first)
        add_to_chain(chain, sizeof chain, " waits for ", first);
    problem_at(flow, blamed->line, "", "a cycle: %s%s", first ? chain : "a group waits for itself",
               strstr(chain, " starts with ")
                   ? ". Modules that share a stream or a boundary belong in separate groups"
                   : "");
}

void sort_tasks(workflow_t *flow)
{
    index_edges(flow);
    const task_t *tasks = flow->tasks.items;
    uint32_t *left = zeroed(flow, flow->tasks.count, sizeof *left);
    uint32_t *order = flow->order = zeroed(flow, flow->tasks.count, sizeof *order);
    size_t end = 0;
    for (uint32_t i = 0; i < flow->tasks.count; i++)
        if (tasks[i].gang == i && (left[i] = tasks[i].awaited) == 0)
            for (uint32_t member = i; member != NO_TASK; member = tasks[member].next)
                order[end++] = member;
    for (size_t next = 0; next < end; next++) {
        const task_t *task = &tasks[order[next]];
        for (uint32_t i = task->first_edge; i < task[1].first_edge; i++) {
            uint32_t gang = tasks[flow->edges.items[i].to].gang;
            if (--left[gang] == 0)
                for (uint32_t member = gang; member != NO_TASK; member = tasks[member].next)
                    order[end++] = member;
        }
    }
    if (end < flow->tasks.count)
        report_cycle(flow, left);
}
