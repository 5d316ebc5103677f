/* The plan, as text, DOT or JSON. */
#include <inttypes.h>
#include <string.h>

#include "flow/plan/scope.h"
#include "flow/provenance/jsontext.h"

static const char *const link_names[] = {
    [LINK_FILE] = "file",      [LINK_STREAM] = "stream", [LINK_POOL] = "pool",
    [LINK_STEP] = "step",      [LINK_ORDER] = "order",   [LINK_BOUNDARY] = "boundary",
    [LINK_DEPENDS] = "depends"};

/* ---- Text ---- */

/* Quoted as a shell would need it, and with nothing that a terminal would act on. */
static void print_word(weir_buffer_t *out, const char *word)
{
    bool plain = *word && !strpbrk(word, BLANKS "\"'$`\\|&;<>()*?#~!");
    buffer_print(out, plain ? " " : " '");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_print(out, "'\\''");
        else if ((unsigned char)*word < ' ' || *word == 0x7f)
            buffer_print(out, "\\x%02x", (unsigned)*word);
        else
            weir_buffer_u8(out, (uint8_t)*word);
    }
    if (!plain)
        weir_buffer_u8(out, '\'');
}

static void print_name(weir_buffer_t *out, const task_t *task)
{
    size_t start = out->size;
    print_task_name(out, task, NULL);
    out->size -= !out->failed;
    for (size_t i = start; i < out->size; i++)
        out->data[i] = out->data[i] < ' ' ? '?' : out->data[i];
}

static void print_task(const workflow_t *flow, const task_t *task, weir_buffer_t *work,
                       weir_buffer_t *out)
{
    const module_t *module = task->module;
    const weir_module_t *public = &module->public;
    print_name(out, task);
    weir_buffer_u8(out, ':');
    if (public->function)
        print_word(out, public->function);
    for (const char *const *word = public->function ? public->arguments : public->command; *word;) {
        work->size = 0;
        fill_in(work, *word++, (bindings_t){.scope = task->scope}, false);
        print_word(out, work->failed ? "" : (const char *)work->data);
    }
    if (strcmp(module_launcher(module), "local") != 0)
        buffer_print(out, "  (%d by %s)", public->size, module_launcher(module));
    if (module->each_step) {
        buffer_print(out, "  for each step of");
        print_word(out, module->each_step->value);
    }
    if (module->when) {
        buffer_print(out, "  when");
        print_word(out, module->when->text);
    }
    if (&flow->tasks.items[task->gang] != task) {
        buffer_print(out, "  with ");
        print_name(out, &flow->tasks.items[task->gang]);
    }
}

static void print_text(const workflow_t *flow, weir_buffer_t *out)
{
    weir_buffer_t work = {0};
    uint64_t cores = flow->budget[RESOURCE_CORES];
    buffer_print(out, "%u task%s, within %" PRIu64 " core%s\n", flow->module_tasks,
                 flow->module_tasks == 1 ? "" : "s", cores, cores == 1 ? "" : "s");
    for (size_t i = 0; i < flow->pools.count; i++) {
        buffer_print(out, "pool");
        print_word(out, flow->pools.items[i].path);
        buffer_print(out, ", served by %d%s\n", flow->pools.items[i].servers,
                     strcmp(flow->pools.items[i].path, TUPLE_POOL) == 0 ? " as " TUPLE_SERVER : "");
    }
    for (size_t i = 0; i < flow->tasks.count; i++) {
        const task_t *task = &flow->tasks.items[flow->order[i]];
        if (task->kind == TASK_JOINT)
            continue;
        if (task_has_module(task)) {
            print_task(flow, task, &work, out);
        } else {
            print_name(out, task);
            weir_buffer_u8(out, ':');
            print_word(out, (task->kind == TASK_WHEN ? task->loop->when : task->loop->until)->text);
        }
        weir_buffer_u8(out, '\n');
    }
    for (size_t i = 0; i < flow->modules.count; i++) {
        const module_t *module = &flow->modules.items[i];
        if (module->mentions == 0 && !module->public.tuple_server)
            buffer_print(out, "%s is in no group's order, and does not run\n", module->public.name);
    }
    out->failed |= work.failed;
    weir_buffer_free(&work);
}

/* ---- DOT ---- */

static void print_label(weir_buffer_t *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&')
            buffer_print(out, "&amp;");
        else
            buffer_print(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
    }
}

static void print_dot(const workflow_t *flow, weir_buffer_t *out)
{
    buffer_print(out, "digraph workflow {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
    for (size_t i = 0; i < flow->modules.count; i++) {
        const module_t *module = &flow->modules.items[i];
        buffer_print(out, "  m%zu [label=\"", i);
        print_label(out, module->public.name);
        if (module->tasks > 1)
            buffer_print(out, "\\n%u tasks", module->tasks);
        buffer_print(out, "\"];\n");
    }
    for (size_t i = 0; i < flow->links.count; i++) {
        const link_t *link = &flow->links.items[i];
        bool together = link->kind == LINK_STREAM || link->kind == LINK_BOUNDARY;
        buffer_print(out, "  m%u -> m%u [style=%s, label=\"%s", link->from->index, link->to->index,
                     together                  ? "bold"
                     : link->kind == LINK_STEP ? "dashed"
                                               : "solid",
                     link->kind == LINK_STEP ? "each step of " : "");
        print_label(out, link->kind == LINK_BOUNDARY ? "boundary" : link->label);
        buffer_print(out, "\"];\n");
    }
    buffer_print(out, "}\n");
}

/* ---- JSON ---- */

static json_t *ports_json(pairs_t ports)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ports.count; i++)
        json_array_append_new(list, jsontext_of(ports.items[i].value));
    return list;
}

static json_t *module_json(const module_t *module)
{
    const weir_module_t *public = &module->public;
    const char *kind = public->tuple_server ? "tuple_server"
                       : public->function   ? "function"
                                            : "command";
    return json_pack("{so si ss ss si si sb so so}", "name", jsontext_of(public->name), "line",
                     public->line, "kind", kind, "launcher", module_launcher(module), "size",
                     public->size, "tasks", (int)module->tasks, "each_step",
                     module->each_step != NULL, "inputs", ports_json(module->inputs), "outputs",
                     ports_json(module->outputs));
}

static json_t *group_json(const weir_module_group_t *group)
{
    json_t *order = json_array(), *depends = json_array();
    for (size_t i = 0; i < group->module_count; i++)
        json_array_append_new(order, jsontext_of(group->modules[i]->name));
    for (size_t i = 0; i < group->depend_count; i++)
        json_array_append_new(
            depends, json_sprintf("%s.%s", group->depends[i]->set->name, group->depends[i]->name));
    return json_pack("{so si so so}", "name", jsontext_of(group->name), "iterations",
                     (int)group->iterations, "order", order, "depends", depends);
}

/* One item at a time, since a tree of 100,000 modules would be many times their size. */
static void print_item(weir_buffer_t *out, size_t index, json_t *item)
{
    if (index > 0)
        weir_buffer_u8(out, ',');
    jsontext_append(out, item);
}

static void print_json(const workflow_t *flow, weir_buffer_t *out)
{
    buffer_print(out, "{\"name\":");
    print_item(out, 0, jsontext_of(flow->public.name));
    buffer_print(out, ",\"cores\":%" PRIu64 ",\"tasks\":%u,\"modules\":[",
                 flow->budget[RESOURCE_CORES], flow->module_tasks);
    for (size_t i = 0; i < flow->modules.count; i++)
        print_item(out, i, module_json(&flow->modules.items[i]));
    buffer_print(out, "],\"sets\":[");
    for (size_t i = 0; i < flow->sets.count; i++) {
        const weir_module_set_t *set = &flow->sets.items[i].public;
        buffer_print(out, "%s{\"name\":\"%s\",\"runs\":%" PRIu64 ",\"groups\":[", i ? "," : "",
                     set->name, set->runs);
        for (size_t j = 0; j < set->group_count; j++)
            print_item(out, j, group_json(set->groups[j]));
        buffer_print(out, "]}");
    }
    buffer_print(out, "],\"edges\":[");
    for (size_t i = 0; i < flow->links.count; i++) {
        const link_t *link = &flow->links.items[i];
        print_item(out, i,
                   json_pack("{so so ss so}", "from", jsontext_of(link->from->public.name), "to",
                             jsontext_of(link->to->public.name), "kind", link_names[link->kind],
                             "label", jsontext_of(link->label)));
    }
    buffer_print(out, "]}\n");
}

weir_status_t weir_workflow_plan(const weir_workflow_t *workflow, weir_plan_format_t format,
                                 weir_buffer_t *out)
{
    static void (*const printers[])(const workflow_t *, weir_buffer_t *) = {
        [WEIR_PLAN_TEXT] = print_text, [WEIR_PLAN_DOT] = print_dot, [WEIR_PLAN_JSON] = print_json};
    if (workflow->problem_count > 0 || (size_t)format >= COUNT_OF(printers))
        return fail(WEIR_INVALID, "a plan needs a workflow without problems, and a known format");
    printers[format]((const workflow_t *)workflow, out);
    return weir_buffer_status(out);
}
