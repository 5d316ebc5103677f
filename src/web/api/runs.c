/* The list of runs and data sets, and what each run did. */
#include "web/api/files.h"
#include "web/api/routes.h"
#include "web/server/catalog.h"
#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/launch.h"

/* Removes the rows that the viewer may not see, or did not ask for. */
static void sift(const request_t *request, json_t *rows,
                 weir_status_t (*check)(const viewer_t *viewer, const char *id))
{
    const char *wanted = parameter(request, "q");
    for (size_t i = json_array_size(rows); i-- > 0;) {
        const char *id = field_text(json_array_get(rows, i), "id");
        if (!id || (wanted && !strcasestr(id, wanted)) || check(&request->viewer, id) != WEIR_OK)
            json_array_remove(rows, i);
    }
}

static weir_status_t get_runs(request_t *request)
{
    json_t *catalog = catalog_runs();
    sift(request, json_object_get(catalog, "runs"), viewer_check_run);
    sift(request, json_object_get(catalog, "datasets"), viewer_check_data);
    return reply_json(request, catalog);
}

static const char *module_state(const json_t *tasks)
{
    static const char *const states[] = {"running", "failed", "stopped",
                                         "waiting", "done",   "skipped"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (json_integer_value(json_object_get(tasks, states[i])) > 0)
            return states[i];
    return "waiting";
}

static weir_status_t describe(const char *run, json_t *answer)
{
    json_t *record, *events;
    TRY(history_ask(run_home(run).s, WEIR_TOPIC_RUN, WEIR_QUESTION(.run = basename(run)), &record));
    json_t *modules = json_object_get(record, "modules");
    for (size_t i = 0; i < json_array_size(modules); i++) {
        json_t *module = json_array_get(modules, i);
        json_object_set_new(module, "state",
                            json_string(module_state(json_object_get(module, "tasks"))));
    }
    json_object_set(answer, "plan", json_object_get(record, "plan"));
    json_object_set(answer, "modules", modules);
    json_decref(record);

    TRY(history_ask(run_home(run).s, WEIR_TOPIC_EVENTS, WEIR_QUESTION(.run = basename(run)),
                    &events));
    json_object_set(answer, "events", json_object_get(events, "events"));
    json_t *files = json_object_get(answer, "files");
    products_t products = {json_object_get(answer, "datasets"), files,
                           json_is_integer(json_object_get(events, "next"))};
    json_decref(events);
    TRY(history_products(run, &products));
    json_object_set_new(answer, "truncated", json_boolean(products.truncated));
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *file = json_array_get(files, i);
        const char *kind = file_kind(field_text(file, "path"));
        json_object_set_new(file, "type", json_string(kind ? kind : "other"));
    }
    return WEIR_OK;
}

static weir_status_t read_run(const request_t *request, path_t *run)
{
    const char *name;
    TRY(parameter_required(request, "run", &name));
    return run_find_for(&request->viewer, name, run);
}

static weir_status_t get_run(request_t *request)
{
    path_t run;
    TRY(read_run(request, &run));
    json_t *answer = history_row(run.s);
    path_t log = launch_log(run.s);
    bool has_log = path_version(path_of("%s/%s", site.root.s, log.s).s);
    json_object_update_new(answer, OBJECT("datasets", json_array(), "files", json_array(), "log",
                                          text_json(has_log ? log.s : NULL)));
    return reply_if(request, describe(run.s, answer), answer);
}

static weir_status_t get_attempts(request_t *request)
{
    path_t run;
    TRY(read_run(request, &run));
    weir_question_t question =
        *WEIR_QUESTION(.run = basename(run.s), .module = parameter(request, "module"),
                       .state = parameter(request, "state"), .newest_first = true, .limit = 200);
    TRY(parameter_count(request, "offset", 0, UINT64_MAX, &question.offset));
    TRY(parameter_count(request, "limit", 1, 1000, &question.limit));
    json_t *answer;
    TRY(history_ask(run_home(run.s).s, WEIR_TOPIC_ATTEMPTS, &question, &answer));
    const json_t *attempts = json_object_get(answer, "attempts");
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        json_t *attempt = json_array_get(attempts, i);
        const char *log = field_text(attempt, "log");
        path_t path = path_of("%s/%s", run.s, log ? log : "");
        bool has_log = log && path_version(path_of("%s/%s", site.root.s, path.s).s);
        json_object_set_new(attempt, "log", text_json(has_log ? path.s : NULL));
        json_object_del(attempt, "environment");
    }
    json_object_del(answer, "next");
    json_object_del(answer, "run");
    return reply_json(request, answer);
}

const route_t run_routes[] = {
    {"GET", "runs", ROLE_READ, "q", get_runs, LOAD_HEAVY},
    {"GET", "run", ROLE_READ, "run", get_run, LOAD_HEAVY},
    {"GET", "attempts", ROLE_READ, "run module state offset limit", get_attempts, LOAD_HEAVY},
    {0},
};
