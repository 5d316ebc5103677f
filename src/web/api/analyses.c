/* Runs a script, as a workflow of one module in a folder of its own. */
#include <errno.h>
#include <unistd.h>

#include <weir/flow.h>

#include "web/api/collections.h"
#include "web/api/routes.h"
#include "web/api/scripts.h"
#include "web/editor/syntax.h"
#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/launch.h"
#include "web/server/results.h"
#include "web/server/store.h"

#define ANALYSES_FOLDER "analyses"

typedef struct analysis {
    json_t *script;
    json_t *inputs; /* their values, by name */
    json_t *words;  /* what each {NAME} becomes */
    json_t *reads, *writes, *outputs;
    json_t *origins; /* see results.h */
    path_t name, folder, source;
} analysis_t;

/* ---- Inputs ---- */

/* The data set of `datasets` that has the name of `id`. */
static weir_status_t replace_data(json_t *id, const json_t *datasets, const char *run)
{
    json_t *old = dataset_json(json_string_value(id));
    const json_t *same = list_find(datasets, "id", json_string_value(id));
    if (!same)
        same = list_find(datasets, "name", field_text(old, "name"));
    json_decref(old);
    if (!same)
        return fail(WEIR_NOT_FOUND, "%s wrote nothing with the name of %s", run,
                    json_string_value(id));
    if (json_is_true(json_object_get(same, "replaced")))
        return fail(WEIR_NOT_FOUND, "%s has another run's data, not that of %s",
                    field_text(same, "id"), run);
    json_string_set(id, field_text(same, "id"));
    return WEIR_OK;
}

static weir_status_t move_to_run(analysis_t *analysis, const viewer_t *viewer, const char *name)
{
    path_t run;
    TRY(run_find_for(viewer, name, &run));
    json_t *datasets = json_array(), *inputs = json_object_get(analysis->script, "inputs");
    weir_status_t status = history_products(run.s, &(products_t){.datasets = datasets});
    for (size_t i = 0; status == WEIR_OK && i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i);
        json_t *value = json_object_get(analysis->inputs, field_text(input, "name"));
        if (is_of_type(input, "data") && json_is_string(value))
            status = replace_data(value, datasets, run.s);
    }
    json_decref(datasets);
    return status;
}

/* The script may have been edited since the analysis that is repeated. */
static void drop_former_inputs(analysis_t *analysis)
{
    for (void *at = json_object_iter(analysis->inputs), *next; at; at = next) {
        const char *name = json_object_iter_key(at);
        next = json_object_iter_next(analysis->inputs, at);
        if (!list_find(json_object_get(analysis->script, "inputs"), "name", name))
            json_object_del(analysis->inputs, name);
    }
}

static weir_status_t gather(analysis_t *analysis, request_t *request)
{
    static const field_t fields[] = {{"script", FIELD_NAME, false},   {"repeat", FIELD_NAME, false},
                                     {"inputs", FIELD_OBJECT, false}, {"run", FIELD_NAME, false},
                                     {"machine", FIELD_NAME, false},  {0}};
    json_t *body = request->body, *earlier = NULL;
    TRY(fields_check(body, fields));
    if (!field_text(body, "script") == !field_text(body, "repeat"))
        return fail(WEIR_INVALID, "give either script or repeat");
    if (field_text(body, "repeat"))
        TRY(store_read("analyses", field_text(body, "repeat"), &earlier));
    json_object_update(analysis->inputs, json_object_get(earlier, "inputs"));
    const char *script = field_text(earlier ? earlier : body, "script");
    path_t id = path_of("%s", script ? script : "");
    json_decref(earlier);
    TRY(store_read("scripts", id.s, &analysis->script));
    drop_former_inputs(analysis);
    if (field_text(body, "run"))
        TRY(move_to_run(analysis, &request->viewer, field_text(body, "run")));

    json_t *given = json_object_get(body, "inputs");
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        if (!list_find(json_object_get(analysis->script, "inputs"), "name",
                       json_object_iter_key(at)))
            return fail(WEIR_INVALID, "the script has no input '%.100s'", json_object_iter_key(at));
    json_object_update(analysis->inputs, given);
    return WEIR_OK;
}

/* A file becomes a path from the root, where the script runs, that no program takes for an option.
 * A stream or pool becomes a location. */
static weir_status_t take_path(analysis_t *analysis, const char *name, path_t *word)
{
    dataset_t dataset;
    TRY(dataset_find(&dataset, name));
    const char *id = dataset.id.s;
    if (dataset.kind == DATASET_FILE && !path_version(dataset.real.s))
        return fail(WEIR_NOT_FOUND, "there is no '%s'", id);
    if (dataset.kind == DATASET_FILE)
        json_array_append_new(analysis->reads, text_json(id));
    json_array_append_new(analysis->origins, results_origin_of(id));
    if (dataset.kind == DATASET_FILE) {
        *word = path_of("%s%s", *id == '-' ? "./" : "", id);
        return WEIR_OK;
    }
    weir_buffer_t location = {0};
    dataset_put_location(&dataset, site_relative(dataset.real.s), &location);
    weir_status_t status = weir_buffer_status(&location);
    if (status == WEIR_OK)
        *word = path_of("%s", (char *)location.data);
    weir_buffer_free(&location);
    return status;
}

static weir_status_t take_input(analysis_t *analysis, const json_t *input)
{
    const char *name = field_text(input, "name");
    json_t *value = json_object_get(analysis->inputs, name);
    if (!value || json_is_null(value))
        json_object_set(analysis->inputs, name, value = json_object_get(input, "default"));
    TRY(input_check(input, value));
    path_t word = json_is_real(value) ? path_of("%s", real_text(json_real_value(value), false).s)
                  : json_is_integer(value) ? path_of("%lld", json_integer_value(value))
                                           : path_of("%s", json_is_true(value) ? "true" : "false");
    bool is_path = is_of_type(input, "data file");
    if (is_path)
        TRY(status_context(take_path(analysis, json_string_value(value), &word), "the input '%s'",
                           name));
    json_object_set_new(analysis->words, name,
                        json_is_string(value) && !is_path ? json_incref(value) : text_json(word.s));
    return WEIR_OK;
}

/* ---- The workflow ---- */

/* Whoever may see an analysis may see its folder, so that name stays taken even if the folder goes.
 */
static json_t *taken_folders(void)
{
    json_t *analyses = json_array(), *taken = json_object();
    (void)store_list("analyses", analyses, NULL);
    for (size_t i = 0; i < json_array_size(analyses); i++) {
        const char *run = field_text(json_array_get(analyses, i), "run");
        if (run)
            json_object_set_new(taken, basename(run_home(run).s), json_true());
    }
    json_decref(analyses);
    return taken;
}

static weir_status_t make_folder(analysis_t *analysis)
{
    analysis->name = path_of("%.60s", field_text(analysis->script, "name"));
    for (char *at = analysis->name.s; *at; at++)
        if (*at == '*' || !syntax_name_length(at))
            *at = (char)(*at >= '0' && *at <= '9' ? *at : '_');
    path_t parent;
    TRY(site_confine(ANALYSES_FOLDER, &parent));
    if (mkdir(parent.s, 0777) != 0 && errno != EEXIST)
        return fail_errno("cannot make '%s'", parent.s);
    json_t *taken = taken_folders();
    weir_status_t status = WEIR_OK;
    for (unsigned number = 1; status == WEIR_OK && !*analysis->folder.s; number++) {
        path_t folder = path_of("%s/%s.%u", parent.s, analysis->name.s, number);
        if (json_object_get(taken, basename(folder.s)))
            continue;
        if (mkdir(folder.s, 0777) == 0)
            analysis->folder = folder;
        else if (errno != EEXIST)
            status = fail_errno("cannot make '%s'", folder.s);
    }
    json_decref(taken);
    return status;
}

/* The runner would fill in {run} and {iteration}, unless their braces are doubled. */
static json_t *literal_json(const char *text)
{
    weir_buffer_t out = {0};
    put_bytes(&out, "", 0);
    while (*text) {
        const char *end = after_prefix(text, "{run") ? text + 4 : after_prefix(text, "{iteration");
        size_t digits = end && after_prefix(end, ":0") ? strspn(end + 1, "0123456789") : 0;
        end = end && digits > 0 && digits <= 3 ? end + 1 + digits : end;
        int length = end && *end == '}' ? (int)(end + 1 - text) : 1;
        buffer_print(&out, length > 1 ? "{%.*s}" : "%.*s", length, text);
        text += length;
    }
    json_t *word = text_json((char *)out.data);
    weir_buffer_free(&out);
    return word;
}

static json_t *fill_in(const char *text, const json_t *words)
{
    weir_buffer_t out = {0};
    put_bytes(&out, "", 0);
    while (*text) {
        int length = *text == '{' ? (int)strcspn(text + 1, "{}") : 0;
        const char *value = length && text[length + 1] == '}'
                                ? field_text(words, path_of("%.*s", length, text + 1).s)
                                : NULL;
        put_bytes(&out, value ? value : text, value ? strlen(value) : 1);
        text += value ? length + 2 : 1;
    }
    json_t *word = out.failed ? json_null() : literal_json((char *)out.data);
    weir_buffer_free(&out);
    return word;
}

/* The runner would take what follows a question mark for options, unless that is escaped. */
static json_t *literals_json(const json_t *paths)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        weir_buffer_t place = {0};
        if (strchr(path, '?')) {
            buffer_print(&place, "file:./");
            words_escape(&place, path, SPECIAL_MARKS);
            put_bytes(&place, "", 0);
        } else {
            buffer_print(&place, "./%s", path);
        }
        json_array_append_new(list, place.failed ? json_null() : literal_json((char *)place.data));
        weir_buffer_free(&place);
    }
    return list;
}

static void take_outputs(analysis_t *analysis)
{
    const json_t *outputs = json_object_get(analysis->script, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        json_t *path = text_json(
            path_of("%s/%s", site_relative(analysis->folder.s), field_text(output, "file")).s);
        const char *whole = path ? json_string_value(path) : "", *name = basename(whole);
        json_object_set_new(analysis->words, field_text(output, "name"),
                            bytes_json(whole, (size_t)(name - whole) + strcspn(name, "*")));
        json_array_append(analysis->writes, path);
        json_array_append_new(analysis->outputs,
                              OBJECT("name", text_json(field_text(output, "name")), "type",
                                     text_json(field_text(output, "type")), "path", path));
    }
}

/* Each analysis has its own copy, so that a later edit changes neither it nor its record. */
static weir_status_t write_source(analysis_t *analysis)
{
    const json_t *source = json_object_get(analysis->script, "source");
    if (!source)
        return WEIR_OK;
    analysis->source = path_of("%s/%s", analysis->folder.s, field_text(source, "file"));
    TRY(file_store(analysis->source.s, field_text(source, "text"), 0777));
    json_t *path = text_json(site_relative(analysis->source.s));
    json_array_append(analysis->reads, path);
    json_object_set_new(analysis->words, "source", path);
    return WEIR_OK;
}

/* The root as seen from a folder in it, since another machine may have the root at another path. */
static path_t way_to_root(const char *folder)
{
    path_t way = {".."};
    for (const char *at = strchr(site_relative(folder), '/'); at; at = strchr(at + 1, '/'))
        way = path_of("%s/..", way.s);
    return way;
}

static weir_status_t write_workflow(const analysis_t *analysis, const char *path)
{
    const json_t *words = json_object_get(analysis->script, "command");
    json_t *command = json_array(), *modules = json_array();
    for (size_t i = 0; i < json_array_size(words); i++)
        json_array_append_new(
            command, fill_in(json_string_value(json_array_get(words, i)), analysis->words));
    json_array_append_new(modules, OBJECT("name", text_json(analysis->name.s), "command", command,
                                          "folder", text_json(way_to_root(analysis->folder.s).s),
                                          "inputs", literals_json(analysis->reads), "outputs",
                                          literals_json(analysis->writes)));
    json_t *settings = OBJECT("modules", modules);
    weir_buffer_t text = {0};
    weir_status_t status = syntax_rewrite("", settings, &text);
    if (status == WEIR_OK)
        status = file_store(path, (char *)text.data, 0666);
    weir_buffer_free(&text);
    json_decref(settings);
    return status;
}

static weir_status_t begin(analysis_t *analysis, request_t *request, path_t *run)
{
    TRY(gather(analysis, request));
    json_t *script = analysis->script;
    if (!field_text(script, "name") || script_check(&request->viewer, script) != WEIR_OK)
        return fail(WEIR_CORRUPT, "the script's record is damaged; save it again");
    const json_t *inputs = json_object_get(script, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        TRY(take_input(analysis, json_array_get(inputs, i)));
    TRY(make_folder(analysis));
    take_outputs(analysis);
    path_t path = path_of("%s/%s.cfg", analysis->folder.s, analysis->name.s);
    const char *machine = field_text(request->body, "machine");
    weir_status_t status = write_source(analysis);
    if (status == WEIR_OK)
        status = write_workflow(analysis, path.s);
    if (status == WEIR_OK)
        status = launch_run(&(launching_t){.workflow = path.s, .machine = machine}, run);
    if (status != WEIR_OK && status != WEIR_TIMEOUT) {
        unlink(path.s);
        if (*analysis->source.s)
            unlink(analysis->source.s);
        rmdir(path_of("%s/" WEIR_RUNS_FOLDER, analysis->folder.s).s);
        rmdir(analysis->folder.s);
    }
    return status;
}

static weir_status_t post_analysis(request_t *request)
{
    analysis_t analysis = {.inputs = json_object(),
                           .words = json_object(),
                           .reads = json_array(),
                           .writes = json_array(),
                           .outputs = json_array(),
                           .origins = json_array()};
    path_t run = {""};
    weir_status_t status = begin(&analysis, request, &run);
    json_t *item =
        OBJECT("script", text_json(field_text(analysis.script, "id")), "name",
               text_json(field_text(analysis.script, "name")), "author",
               text_json(viewer_name(&request->viewer)), "inputs", analysis.inputs, "run",
               text_json(run.s), "outputs", analysis.outputs, "origins", analysis.origins);
    json_object_set(item, "machine", json_object_get(request->body, "machine"));
    if (status == WEIR_OK)
        status = store_write("analyses", item);
    json_decref(analysis.script);
    json_decref(analysis.words);
    json_decref(analysis.reads);
    json_decref(analysis.writes);
    return reply_if(request, status, item_shown(&request->viewer, item));
}

const route_t analysis_routes[] = {{"POST", "analyses", ROLE_OWNER, "", post_analysis, LOAD_LIGHT},
                                   {0}};
