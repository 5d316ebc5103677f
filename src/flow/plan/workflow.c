/* Takes a file through the stages that make a workflow. */
#include <stdlib.h>
#include <string.h>

#include "flow/plan/build.h"
#include "flow/plan/paths.h"

static bool is_sound(const workflow_t *flow)
{
    return flow->public.problem_count == 0;
}

/* libconfig goes on without a name or a string that it has no memory to copy. */
static config_setting_t *whole(workflow_t *flow, config_setting_t *setting)
{
    const config_setting_t *parent = config_setting_parent(setting);
    if ((parent && config_setting_is_group(parent) && !config_setting_name(setting)) ||
        (config_setting_type(setting) == CONFIG_TYPE_STRING && !config_setting_get_string(setting)))
        longjmp(flow->out_of_memory, 1);
    for (int i = 0; i < config_setting_length(setting); i++)
        whole(flow, config_setting_get_elem(setting, (unsigned)i));
    return setting;
}

static void parse(workflow_t *flow, config_t *config)
{
    source_prepare(flow, flow->public.text);
    const char *text = work_text(flow);
    if (!is_sound(flow))
        return;
    if (config_read_string(config, text))
        read_file(flow, whole(flow, config_root_setting(config)));
    else
        problem_at(flow, config_error_line(config), "", "%s%s", config_error_text(config),
                   strcmp(config_error_text(config), "syntax error") != 0
                       ? ""
                       : "; write key = \"text\"; with commas between a list's items");
}

static void plan(workflow_t *flow, bool with_programs)
{
    void (*const stages[])(workflow_t *) = {join_boundaries, unroll,    check_keys, wire,
                                            sort_tasks,      set_budget};
    for (size_t i = 0; i < COUNT_OF(stages) && is_sound(flow); i++)
        stages[i](flow);
    if (with_programs && is_sound(flow))
        check_programs(flow);
}

static weir_status_t locate(workflow_t *flow, const char *path, const char *text)
{
    char *folder, *name;
    TRY(workflow_locate(path, &folder, &name));
    weir_workflow_t *public = &flow->public;
    public->folder = scratch_text(&flow->memory, folder);
    public->name = scratch_text(&flow->memory, name);
    public->path = scratch_text(&flow->memory, path);
    public->problems = (const weir_problem_t *const *)flow->problems;
    free(folder);
    free(name);
    if (!text)
        TRY(config_file_text(path, &flow->work));
    public->text = scratch_text(&flow->memory, text ? text : (const char *)flow->work.data);
    flow->work.size = 0;
    return public->folder && public->name && public->path && public->text ? WEIR_OK : fail_memory();
}

static weir_status_t build(workflow_t *flow, config_t *config, bool with_programs)
{
    if (setjmp(flow->out_of_memory))
        return fail_memory();
    parse(flow, config);
    config_destroy(config); /* its memory serves the plan */
    config_init(config);
    plan(flow, with_programs);
    return WEIR_OK;
}

static int compare_problems(const void *a, const void *b)
{
    return (*(weir_problem_t *const *)a)->line - (*(weir_problem_t *const *)b)->line;
}

weir_status_t weir_workflow_read(weir_workflow_t **workflow, const char *path,
                                 const weir_workflow_options_t *given)
{
    *workflow = NULL;
    weir_workflow_options_t options = {0};
    if (given)
        TRY(sized_adopt(&options, sizeof options, given, "WEIR_WORKFLOW()"));
    workflow_t *flow = calloc(1, sizeof *flow);
    if (!flow)
        return fail_memory();
    flow->budget[RESOURCE_CORES] = options.cores;
    config_t config;
    config_init(&config);
    weir_status_t status = locate(flow, path, options.text);
    if (status == WEIR_OK)
        status = build(flow, &config, !options.skip_programs);
    config_destroy(&config);
    if (status != WEIR_OK) {
        weir_workflow_free(&flow->public);
        return status;
    }
    *workflow = &flow->public;
    if (is_sound(flow))
        return WEIR_OK;
    qsort(flow->problems, flow->public.problem_count, sizeof(void *), compare_problems);
    const weir_problem_t *first = flow->problems[0];
    return first->line ? fail(WEIR_INVALID, "%s:%d: %s", path, first->line, first->text)
                       : fail(WEIR_INVALID, "%s: %s", path, first->text);
}

void weir_workflow_free(weir_workflow_t *workflow)
{
    workflow_t *flow = (workflow_t *)workflow;
    if (!flow)
        return;
    for (size_t i = 0; i < flow->conditions.count; i++)
        weir_expression_free(flow->conditions.items[i]->expression);
    void *arrays[] = {flow->conditions.items, flow->pools.items,  flow->tasks.items,
                      flow->edges.items,      flow->places.items, flow->uses.items,
                      flow->links.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    names_t *tables[] = {&flow->module_names, &flow->group_names, &flow->place_keys,
                         &flow->link_keys,    &flow->programs,    &flow->watched};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        names_free(tables[i]);
    weir_buffer_free(&flow->work);
    scratch_free(&flow->memory);
    free(flow);
}
