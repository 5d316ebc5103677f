/* The editor's files: opening, checking and saving them; launching; and ModMaker. */
#include <weir/flow.h>

#include "web/api/routes.h"
#include "web/editor/syntax.h"
#include "web/server/catalog.h"
#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/launch.h"
#include "web/server/program.h"

#define MODMAKER_PATIENCE 600.0 /* seconds */

/* The text and its settings must fit in one request. */
enum { WORKFLOW_BYTES = 384 << 10 };

static pthread_mutex_t save_lock = PTHREAD_MUTEX_INITIALIZER;

static weir_status_t find_workflow(const char *path, path_t *real)
{
    TRY(site_confine(path, real));
    const char *relative = site_relative(real->s);
    if (!is_among(ending_of(relative), "cfg") || path_is_hidden(relative))
        return fail(WEIR_DENIED,
                    "a workflow's name ends in .cfg and is not hidden, unlike '%.300s'", path);
    return WEIR_OK;
}

static json_t *version_json(const char *text)
{
    char digest[2 * DIGEST_BYTES + 1];
    digest_digits(digest, text);
    return json_stringn(digest, 16);
}

static void add_verdict(json_t *document, const char *real, const char *text)
{
    json_t *problems = json_array(), *plan = NULL;
    weir_workflow_t *workflow = NULL;
    weir_buffer_t printed = {0};
    weir_status_t status = weir_workflow_read(&workflow, real, WEIR_WORKFLOW(.text = text));
    if (status == WEIR_OK &&
        (status = weir_workflow_plan(workflow, WEIR_PLAN_JSON, &printed)) == WEIR_OK)
        plan = json_loadb((char *)printed.data, printed.size, 0, NULL);
    for (size_t i = 0; workflow && i < workflow->problem_count; i++) {
        const weir_problem_t *problem = workflow->problems[i];
        json_array_append_new(problems, OBJECT("line", json_integer(problem->line), "setting",
                                               text_json(problem->setting), "text",
                                               text_json(problem->text)));
    }
    if (status != WEIR_OK && json_array_size(problems) == 0)
        json_array_append_new(problems, OBJECT("line", json_integer(0), "setting", json_string(""),
                                               "text", error_json()));
    weir_buffer_free(&printed);
    weir_workflow_free(workflow);
    json_object_update_new(document,
                           OBJECT("problems", problems, "plan", plan ? plan : json_null()));
}

static json_t *document_of(const char *real, const char *text)
{
    node_t root;
    json_t *settings = syntax_parse(text, &root) == WEIR_OK ? json_incref(root.value) : json_null();
    syntax_free(&root);
    path_t run = last_run_of(real);
    json_t *document =
        OBJECT("path", text_json(site_relative(real)), "version", version_json(text), "text",
               text_json(text), "settings", settings, "last_run", text_json(*run.s ? run.s : NULL));
    add_verdict(document, real, text);
    return document;
}

static weir_status_t get_workflows(request_t *request)
{
    return reply_json(request, catalog_workflows());
}

/* Other bytes would not come back from a browser as they were. */
static weir_status_t load_text(const char *real, weir_buffer_t *text)
{
    TRY(file_load(real, WORKFLOW_BYTES, text));
    json_t *trial = json_string((char *)text->data);
    bool is_text = json_string_length(trial) == text->size;
    json_decref(trial);
    return is_text ? WEIR_OK
                   : fail(WEIR_UNSUPPORTED, "'%s' is not UTF-8 text; save it as that", real);
}

static weir_status_t get_workflow(request_t *request)
{
    const char *path;
    path_t real;
    TRY(parameter_required(request, "path", &path));
    TRY(find_workflow(path, &real));
    weir_buffer_t text = {0};
    weir_status_t status = load_text(real.s, &text);
    if (status == WEIR_OK)
        status = reply_json(request, document_of(real.s, (char *)text.data));
    weir_buffer_free(&text);
    return status;
}

static weir_status_t check_unchanged(const char *real, const json_t *version)
{
    weir_buffer_t old = {0};
    weir_status_t status = file_load(real, WORKFLOW_BYTES, &old);
    if (status == WEIR_OK) {
        json_t *found = version_json((char *)old.data);
        if (!json_equal(found, version))
            status = fail(WEIR_BUSY,
                          version ? "'%s' has changed since it was opened; open it again, or save "
                                    "under another name"
                                  : "'%s' is there already; open it, or choose another name",
                          real);
        json_decref(found);
    }
    weir_buffer_free(&old);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status_t save(const char *real, const char *text, const json_t *version)
{
    if (is_run(folder_of(site_relative(real)).s))
        return fail(WEIR_DENIED, "that is a run's record of its workflow; save it elsewhere");
    pthread_mutex_lock(&save_lock);
    weir_status_t status = check_unchanged(real, version);
    if (status == WEIR_OK)
        status = file_store(real, text, 0666);
    pthread_mutex_unlock(&save_lock);
    return status;
}

static weir_status_t check_or_save(request_t *request)
{
    static const field_t fields[] = {{"path", FIELD_NAME, true},
                                     {"text", FIELD_TEXT, true},
                                     {"settings", FIELD_OBJECT, false},
                                     {"version", FIELD_NAME, false},
                                     {0}};
    json_t *body = request->body;
    path_t real;
    TRY(fields_check(body, fields));
    TRY(find_workflow(field_text(body, "path"), &real));
    const json_t *settings = json_object_get(body, "settings");
    weir_buffer_t rewritten = {0};
    weir_status_t status =
        settings ? syntax_rewrite(field_text(body, "text"), settings, &rewritten) : WEIR_OK;
    const char *text = settings ? (char *)rewritten.data : field_text(body, "text");
    if (status == WEIR_OK && strlen(text) > WORKFLOW_BYTES)
        status =
            fail(WEIR_FULL, "the editor takes a workflow of up to %s", size_text(WORKFLOW_BYTES).s);
    if (status == WEIR_OK && strcmp(request->method, "PUT") == 0)
        status = save(real.s, text, json_object_get(body, "version"));
    if (status == WEIR_OK)
        status = reply_json(request, document_of(real.s, text));
    weir_buffer_free(&rewritten);
    return status;
}

static weir_status_t post_launch(request_t *request)
{
    static const field_t fields[] = {{"path", FIELD_NAME, true},
                                     {"resume", FIELD_SWITCH, false},
                                     {"cores", FIELD_COUNT, false},
                                     {"machine", FIELD_NAME, false},
                                     {0}};
    json_t *body = request->body;
    path_t real, run;
    TRY(fields_check(body, fields));
    TRY(find_workflow(field_text(body, "path"), &real));
    if (!path_version(real.s))
        return fail(WEIR_NOT_FOUND, "there is no '%s'; save it first", real.s);
    launching_t launching = {real.s, field_text(body, "machine"),
                             json_is_true(json_object_get(body, "resume")),
                             (uint64_t)json_integer_value(json_object_get(body, "cores"))};
    TRY(launch_run(&launching, &run));
    return reply_json(request, OBJECT("run", text_json(run.s)));
}

static weir_status_t post_stop(request_t *request)
{
    static const field_t fields[] = {{"run", FIELD_NAME, true}, {0}};
    path_t run;
    TRY(fields_check(request->body, fields));
    TRY(run_find_for(&request->viewer, field_text(request->body, "run"), &run));
    TRY(launch_stop(run.s));
    return reply_json(request, json_object());
}

static weir_status_t post_modmaker(request_t *request)
{
    static const field_t fields[] = {{"path", FIELD_NAME, true},
                                     {"name", FIELD_NAME, false},
                                     {"output", FIELD_NAME, false},
                                     {"workflow", FIELD_NAME, false},
                                     {0}};
    json_t *body = request->body;
    path_t source, output, workflow = path_of("%s/any.cfg", site.root.s), name;
    TRY(fields_check(body, fields));
    TRY(site_confine(field_text(body, "path"), &source));
    if (field_text(body, "workflow"))
        TRY(find_workflow(field_text(body, "workflow"), &workflow));
    const char *command[8] = {site.weir, "modmaker", "--json", source.s};
    size_t count = 4;
    if (field_text(body, "name")) {
        name = path_of("--name=%s", field_text(body, "name"));
        command[count++] = name.s;
    }
    if (field_text(body, "output")) {
        TRY(site_confine(field_text(body, "output"), &output));
        command[count++] = "--output";
        command[count++] = output.s;
    }
    outcome_t outcome;
    weir_status_t status =
        program_run(NULL, command, folder_of(workflow.s).s, MODMAKER_PATIENCE, &outcome);
    if (status == WEIR_OK)
        status = reply_text(request, "application/json", (char *)outcome.output.data);
    weir_buffer_free(&outcome.output);
    return status == WEIR_PEER_LOST ? WEIR_INVALID : status;
}

const route_t workflow_routes[] = {
    {"GET", "workflows", ROLE_OWNER, "", get_workflows, LOAD_LIGHT},
    {"GET", "workflow", ROLE_OWNER, "path", get_workflow, LOAD_HEAVY},
    {"PUT", "workflow", ROLE_OWNER, "", check_or_save, LOAD_HEAVY},
    {"POST", "workflow/check", ROLE_OWNER, "", check_or_save, LOAD_HEAVY},
    {"POST", "launch", ROLE_OWNER, "", post_launch, LOAD_LIGHT},
    {"POST", "stop", ROLE_OWNER, "", post_stop, LOAD_LIGHT},
    {"POST", "modmaker", ROLE_OWNER, "", post_modmaker, LOAD_LIGHT},
    {0},
};
