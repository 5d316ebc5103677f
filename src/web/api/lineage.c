/* What made a result, or used it. Each workflow's folder has its own record, so the graphs of
 * several are joined where they name the same data. */
#include <weir/flow.h>

#include "web/api/routes.h"
#include "web/server/catalog.h"
#include "web/server/history.h"

enum { MOST_NODES = 1000, MOST_QUESTIONS = 2000 };

typedef struct graph {
    const viewer_t *viewer;
    bool is_upstream;
    json_t *nodes, *edges;
    json_t *leads; /* {"id", "name", "home"}: data to ask the other folders about */
    bool truncated;
} graph_t;

static json_t *words_json(const json_t *words, const char *between)
{
    weir_buffer_t text = {0};
    put_bytes(&text, "", 0);
    for (size_t i = 0; i < json_array_size(words); i++)
        if (json_is_string(json_array_get(words, i)))
            buffer_print(&text, "%s%s", i ? between : "",
                         json_string_value(json_array_get(words, i)));
    json_t *joined = text_json((char *)text.data);
    weir_buffer_free(&text);
    return joined;
}

static json_t *attempt_node(const json_t *record)
{
    json_t *details = OBJECT("command", words_json(json_object_get(record, "command"), " "));
    static const char *const keys[] = {"state", "host", "launcher"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (field_text(record, keys[i]))
            json_object_set(details, keys[i], json_object_get(record, keys[i]));
    return OBJECT("kind", json_string("attempt"), "label", text_json(field_text(record, "task")),
                  "details", details);
}

static json_t *data_node(const json_t *record, const char *name)
{
    const char *location = field_text(record, "location");
    bool is_data = is_among(field_text(record, "kind"), "data") || dataset_format(location);
    json_t *details = json_object();
    if (json_is_true(json_object_get(record, "changed")))
        json_object_set_new(details, "changed", json_string("since it was made"));
    if (!field_text(record, "run"))
        json_object_set_new(details, "made by", json_string("no run"));
    json_t *node =
        OBJECT("kind", json_string(is_data ? "data" : "file"), "label",
               text_json(*name && *location == '/' ? name : location), "details", details);
    json_object_set_new(*name ? node : NULL, is_data ? "data" : "path", text_json(name));
    return node;
}

/* The run that made a node, or for one that none made, a name that would stand beside those. */
static path_t run_of(const json_t *record, const char *home)
{
    const char *maker = field_text(record, "run");
    path_t run = path_of("%s/" WEIR_RUNS_FOLDER "/%s", home, maker ? maker : "none");
    return strcmp(home, ".") == 0 ? path_of("%s", run.s + 2) : run;
}

static bool is_hidden(const graph_t *graph, const json_t *record, const char *home)
{
    return !record || (field_text(record, "run") &&
                       viewer_check_run(graph->viewer, run_of(record, home).s) != WEIR_OK);
}

/* Adds a node unless it is there, and gives its id; or NULL if there are too many. */
static const char *add_node(graph_t *graph, const json_t *record, const char *home,
                            const char *subject)
{
    const char *maker = field_text(record, "run"), *location = field_text(record, "location");
    path_t run = run_of(record, home);
    path_t name = location ? history_name(run.s, location) : path_of("%s", "");
    path_t id = json_is_true(json_object_get(record, "subject"))
                    ? path_of("%s", subject)
                    : path_of("%s#%lld %s", maker ? run.s : "",
                              json_integer_value(json_object_get(record, "attempt")),
                              *name.s    ? name.s
                              : location ? location
                                         : "");
    json_t *node = list_find(graph->nodes, "id", id.s);
    if (!node) {
        graph->truncated |= json_array_size(graph->nodes) == MOST_NODES;
        if (graph->truncated)
            return NULL;
        node = location ? data_node(record, name.s) : attempt_node(record);
        json_object_set_new(node, "id", text_json(id.s));
        json_array_append_new(graph->nodes, node);
        if (*name.s && strcmp(id.s, subject) != 0 && graph->is_upstream == !maker)
            json_array_append_new(graph->leads, OBJECT("id", text_json(id.s), "name",
                                                       text_json(name.s), "home", text_json(home)));
    }
    if (maker && !field_text(node, "run")) {
        json_object_set_new(node, "run", text_json(run.s));
        json_object_set(node, "attempt", json_object_get(record, "attempt"));
        json_object_del(json_object_get(node, "details"), "made by");
    }
    return field_text(node, "id");
}

static void merge(graph_t *graph, const json_t *answer, const char *home, const char *subject)
{
    const json_t *nodes = json_object_get(answer, "nodes"),
                 *edges = json_object_get(answer, "edges");
    for (size_t i = 0; i < json_array_size(edges) && !graph->truncated; i++) {
        const json_t *edge = json_array_get(edges, i);
        const json_t *from =
            json_array_get(nodes, (size_t)json_integer_value(json_object_get(edge, "from")));
        const json_t *to =
            json_array_get(nodes, (size_t)json_integer_value(json_object_get(edge, "to")));
        if (is_hidden(graph, from, home) || is_hidden(graph, to, home))
            continue;
        const char *from_id = add_node(graph, from, home, subject);
        const char *to_id = add_node(graph, to, home, subject);
        if (from_id && to_id)
            json_array_append_new(graph->edges,
                                  json_pack("{ss ss sO sO sO}", "from", from_id, "to", to_id,
                                            "label", json_object_get(edge, "kind"), "variables",
                                            json_object_get(edge, "variables"), "steps",
                                            json_object_get(edge, "steps")));
    }
}

static json_t *list_homes(void)
{
    json_t *runs = catalog_run_folders(), *homes = json_object();
    for (size_t i = 0; i < json_array_size(runs); i++)
        json_object_set_new(homes, run_home(json_string_value(json_array_get(runs, i))).s,
                            json_true());
    json_decref(runs);
    return homes;
}

static weir_status_t follow(graph_t *graph, const json_t *lead, const char *home,
                            weir_question_t question)
{
    dataset_t dataset;
    json_t *answer;
    TRY(dataset_find(&dataset, field_text(lead, "name")));
    path_t location = history_location(&dataset);
    question.location = location.s;
    weir_status_t status = history_ask(home, graph->is_upstream ? WEIR_TOPIC_MADE : WEIR_TOPIC_USED,
                                       &question, &answer);
    merge(graph, answer, home, field_text(lead, "id"));
    json_decref(answer);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status_t trace(graph_t *graph, weir_question_t question)
{
    json_t *homes = list_homes();
    weir_status_t status = WEIR_OK;
    size_t asked = 0;
    for (size_t i = 0; i < json_array_size(graph->leads); i++) {
        const json_t *lead = json_array_get(graph->leads, i);
        for (void *at = json_object_iter(homes); at && status == WEIR_OK && !graph->truncated;
             at = json_object_iter_next(homes, at)) {
            if (strcmp(json_object_iter_key(at), field_text(lead, "home")) == 0)
                continue;
            status = follow(graph, lead, json_object_iter_key(at), question);
            graph->truncated |= ++asked == MOST_QUESTIONS;
        }
        question = *WEIR_QUESTION(.has_step = false);
    }
    json_decref(homes);
    return status;
}

static weir_status_t get_lineage(request_t *request)
{
    const char *data = parameter(request, "data"), *path = parameter(request, "path");
    const char *direction = parameter(request, "direction");
    if (!data == !path || (direction && !is_among(direction, "up down")))
        return fail(WEIR_INVALID, "give either data or path; direction is up or down");
    dataset_t dataset;
    TRY(dataset_find_for(&request->viewer, &dataset, data ? data : path));
    weir_question_t question = *WEIR_QUESTION(.variable = parameter(request, "var"),
                                              .has_step = parameter(request, "step") != NULL);
    TRY(parameter_count(request, "step", 0, UINT64_MAX, &question.step));

    graph_t graph = {&request->viewer, !direction || is_among(direction, "up"),
                     json_array(),     json_array(),
                     json_array(),     false};
    json_array_append_new(graph.leads, OBJECT("id", json_string("subject"), "name",
                                              text_json(dataset.id.s), "home", json_string("")));
    weir_status_t status = trace(&graph, question);
    json_decref(graph.leads);
    return reply_if(request, status,
                    OBJECT("nodes", graph.nodes, "edges", graph.edges, "truncated",
                           json_boolean(graph.truncated)));
}

const route_t lineage_routes[] = {
    {"GET", "lineage", ROLE_READ, "data var step path direction", get_lineage, LOAD_HEAVY},
    {0},
};
