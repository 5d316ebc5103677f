/* Takes an input as a workflow.cfg. It is refused with lines that it has, or gives a plan in which
 * every edge leads forward. Nothing is started. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "flow/plan/build.h"
#include "fuzz.h"

enum { MOST_TASKS = 300 };

void __real_note_uses(workflow_t *flow);
void __wrap_note_uses(workflow_t *flow);

/* A few bytes can ask for a million tasks, which would take all the time. So memory runs out. */
void __wrap_note_uses(workflow_t *flow)
{
    insist(flow, flow->module_tasks < MOST_TASKS);
    __real_note_uses(flow);
}

static void check_order(const workflow_t *flow)
{
    size_t *positions = calloc(flow->tasks.count + 1, sizeof *positions);
    for (size_t i = 0; i < flow->tasks.count; i++)
        positions[flow->order[i]] = i;
    for (size_t i = 0; i < flow->edges.count; i++)
        REQUIRE(positions[flow->edges.items[i].from] < positions[flow->edges.items[i].to]);
    free(positions);
}

static void check_plans(const weir_workflow_t *workflow)
{
    weir_buffer_t plan = {0};
    REQUIRE_OK(weir_workflow_plan(workflow, WEIR_PLAN_JSON, &plan));
    json_t *graph = json_loadb((const char *)plan.data, plan.size, 0, NULL);
    REQUIRE(json_array_size(json_object_get(graph, "modules")) == workflow->module_count);
    json_decref(graph);
    REQUIRE_OK(weir_workflow_plan(workflow, WEIR_PLAN_TEXT, &plan));
    REQUIRE_OK(weir_workflow_plan(workflow, WEIR_PLAN_DOT, &plan));
    weir_buffer_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fence_enter();
    char *text = strndup((const char *)data, size);
    int lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n' || *at == '\r';
    weir_workflow_t *workflow;
    weir_status_t status =
        weir_workflow_read(&workflow, "w.cfg", WEIR_WORKFLOW(.text = text, .skip_programs = true));
    free(text);
    if (status == WEIR_OK) {
        check_order((const workflow_t *)workflow);
        check_plans(workflow);
    }
    for (size_t i = 0; workflow && i < workflow->problem_count; i++)
        REQUIRE(*workflow->problems[i]->text && workflow->problems[i]->line <= lines);
    weir_workflow_free(workflow);
    fence_leave();
    return 0;
}
