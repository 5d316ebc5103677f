#include "web/server/history.h"

#include <dirent.h>

#include <weir/flow.h>

#include "web/server/disk.h"
#include "web/server/launch.h"
#include "web/server/site.h"

enum { PAGE_ROWS = 1000, MOST_PAGES = 100 };
enum { MOST_FILES = 5000, MOST_DATASETS = 1000, MOST_KEPT_ROWS = 10000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *kept_rows; /* of the runs that have ended, by version and name */

bool is_run(const char *path)
{
    return strcmp(basename(folder_of(path).s), WEIR_RUNS_FOLDER) == 0;
}

weir_status_t run_find_for(const viewer_t *viewer, const char *name, path_t *run)
{
    path_t real;
    TRY(site_confine(name, &real));
    *run = path_of("%s", site_relative(real.s));
    TRY(viewer_check_run(viewer, run->s));
    if (!is_run(run->s) || !path_version(real.s))
        return fail(WEIR_NOT_FOUND, "there is no run '%.300s'", name);
    return WEIR_OK;
}

path_t run_home(const char *run)
{
    return folder_of(folder_of(run).s);
}

static path_t database_of(const char *run)
{
    return path_of("%s/%s/provenance.db", site.root.s, run);
}

uint64_t history_version(const char *run)
{
    return path_version(database_of(run).s);
}

/* ---- Asking ---- */

/* A question that names no run opens the records of all. */
static weir_status_t check_inside(const char *home, const char *name)
{
    path_t runs = path_of("%s/" WEIR_RUNS_FOLDER, home);
    if (name)
        return site_check_links(database_of(path_of("%s/%s", runs.s, name).s).s);
    DIR *folder = opendir(path_of("%s/%s", site.root.s, runs.s).s);
    if (!folder)
        return fail(WEIR_NOT_FOUND, "no workflow has been run in '%s'", home);
    weir_status_t status = WEIR_OK;
    for (const struct dirent *entry; status == WEIR_OK && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            status = check_inside(home, entry->d_name);
    closedir(folder);
    return status;
}

weir_status_t history_ask(const char *home, weir_topic_t topic, const weir_question_t *question,
                          json_t **answer)
{
    *answer = NULL;
    TRY(check_inside(home, question->run));
    weir_buffer_t text = {0};
    weir_status_t status =
        weir_provenance(path_of("%s/%s", site.root.s, home).s, topic, question, &text);
    if (status == WEIR_OK && !(*answer = json_loadb((char *)text.data, text.size, 0, NULL)))
        status = fail_memory();
    weir_buffer_free(&text);
    return status;
}

/* A run that has pools gives them a new state folder whenever it starts. */
static path_t pool_folder(const char *run)
{
    path_t newest = {""};
    DIR *folder = opendir(path_of("%s/%s", site.root.s, run).s);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (after_prefix(entry->d_name, "directory-") && strverscmp(entry->d_name, newest.s) > 0)
            newest = path_of("%s", entry->d_name);
    if (folder)
        closedir(folder);
    return *newest.s ? path_of("%s/%s", run, newest.s) : path_of("%s/.weir", run_home(run).s);
}

path_t history_name(const char *run, const char *location)
{
    const char *stream = after_prefix(location, "stream:"), *path = stream ? stream : location;
    const char *relative = *path == '/' ? site_relative(path) : path;
    path_t name = after_prefix(location, "pool:")
                      ? path_of("%s@%s", location, pool_folder(run).s)
                      : path_of("%s%s/%s", stream ? "stream:" : "",
                                *path == '/' ? "." : run_home(run).s, relative ? relative : "..");
    dataset_t dataset;
    return dataset_find(&dataset, name.s) == WEIR_OK ? dataset.id : path_of("%s", "");
}

path_t history_location(const dataset_t *dataset)
{
    return dataset->kind == DATASET_POOL
               ? path_of("%.*s", (int)strcspn(dataset->id.s, "@"), dataset->id.s)
               : path_of("%s%s", dataset->kind == DATASET_STREAM ? "stream:" : "", dataset->real.s);
}

/* ---- Runs ---- */

static json_t *read_row(const char *run)
{
    static const char *const keys[] = {"state", "started", "ended", "host", "tasks"};
    json_t *row = OBJECT("id", text_json(run), "name", text_json(basename(run))), *record;
    path_t home = run_home(run);
    weir_status_t status =
        history_ask(home.s, WEIR_TOPIC_RUN, WEIR_QUESTION(.run = basename(run)), &record);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(row, keys[i], record ? json_object_get(record, keys[i]) : json_null());
    if (status != WEIR_OK)
        json_object_update_new(
            row, OBJECT("state", json_string("damaged"), "error", error_json(), "tasks",
                        json_pack("{sisisisisisi}", "waiting", 0, "running", 0, "done", 0, "failed",
                                  0, "skipped", 0, "stopped", 0)));
    /* A runner on another host may listen only on its loopback, and so seem lost from here. */
    const char *host = field_text(row, "host"), *state = field_text(row, "state");
    if (host && state && is_among(state, "lost") && strcmp(host, site.host) != 0 &&
        launch_is_going(run))
        json_object_set_new(row, "state", json_string("running"));
    const char *file = field_text(record, "workflow");
    path_t workflow = file ? history_name(run, basename(file)) : path_of("%s", "");
    json_object_set_new(row, "workflow", text_json(*workflow.s ? workflow.s : NULL));
    json_decref(record);
    return row;
}

json_t *history_row(const char *run)
{
    path_t key = path_of("%" PRIx64 " %s", history_version(run), run);
    pthread_mutex_lock(&lock);
    json_t *row = json_deep_copy(json_object_get(kept_rows, key.s));
    pthread_mutex_unlock(&lock);
    if (row)
        return row;
    row = read_row(run);
    if (!field_text(row, "state") || !is_among(field_text(row, "state"), "done failed stopped"))
        return row;
    pthread_mutex_lock(&lock);
    if (!kept_rows || json_object_size(kept_rows) == MOST_KEPT_ROWS) {
        json_decref(kept_rows);
        kept_rows = json_object();
    }
    json_object_set_new(kept_rows, key.s, json_deep_copy(row));
    pthread_mutex_unlock(&lock);
    return row;
}

/* ---- What they wrote ---- */

/* Its name within the folder, or "". */
static path_t last_maker(const char *home, const char *location, bool has_steps)
{
    json_t *answer = NULL;
    if (!has_steps || history_ask(home, WEIR_TOPIC_SERIES, WEIR_QUESTION(.location = location),
                                  &answer) != WEIR_OK)
        (void)history_ask(home, WEIR_TOPIC_MADE, WEIR_QUESTION(.location = location, .limit = 1),
                          &answer);
    const json_t *subject = json_array_get(json_object_get(answer, "nodes"), 0);
    const char *maker = field_text(subject ? subject : answer, "run");
    path_t name = path_of("%s", maker ? maker : "");
    json_decref(answer);
    return name;
}

static bool is_last_maker(const char *run, const char *name, bool has_steps)
{
    dataset_t dataset;
    if (dataset_find(&dataset, name) != WEIR_OK)
        return false;
    path_t location = history_location(&dataset);
    if (strcmp(history_name(run, location.s).s, name) != 0)
        return false; /* a pool of that name, but in another state folder */
    return strcmp(last_maker(run_home(run).s, location.s, has_steps).s, basename(run)) == 0;
}

bool history_has_data(const char *run, const char *data)
{
    return is_last_maker(run, data, true);
}

bool history_has_file(const char *run, const char *path)
{
    return is_last_maker(run, path, false);
}

void history_makers(const json_t *runs, const char *name, json_t *makers)
{
    dataset_t dataset;
    if (dataset_find(&dataset, name) != WEIR_OK)
        return;
    path_t location = history_location(&dataset);
    json_t *by_home = json_object();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *run = json_string_value(json_array_get(runs, i));
        path_t home = run_home(run);
        if (!field_text(by_home, home.s))
            json_object_set_new(by_home, home.s, text_json(last_maker(home.s, location.s, true).s));
        const char *maker = field_text(by_home, home.s);
        if (maker && strcmp(maker, basename(run)) == 0 && history_has_data(run, name))
            json_array_append_new(makers, text_json(run));
    }
    json_decref(by_home);
}

/* Whether the folder's other runs had all ended when this one began. Their rows are kept, so this
 * costs far less than asking them all about each data set. */
static bool is_after_all_others(const char *run)
{
    path_t runs = folder_of(run);
    json_t *own = history_row(run);
    double started = json_number_value(json_object_get(own, "started"));
    json_decref(own);
    DIR *folder = opendir(path_of("%s/%s", site.root.s, runs.s).s);
    bool is_after = folder;
    for (const struct dirent *entry; is_after && (entry = readdir(folder));) {
        path_t other = path_of("%s/%s", runs.s, entry->d_name);
        if (entry->d_name[0] == '.' || strcmp(other.s, run) == 0 || !history_version(other.s))
            continue;
        json_t *row = history_row(other.s), *ended = json_object_get(row, "ended");
        is_after = json_is_number(ended) && json_number_value(ended) < started;
        json_decref(row);
    }
    if (folder)
        closedir(folder);
    return is_after;
}

/* A writer that has given no step leaves what was there, even that of an earlier run. */
static bool is_replaced(const char *run, bool is_latest, const json_t *row, const char *name)
{
    if (!field_text(row, "engine") || json_integer_value(json_object_get(row, "end_step")) >
                                          json_integer_value(json_object_get(row, "first_step")))
        return !is_latest && !history_has_data(run, name);
    path_t maker = last_maker(run_home(run).s, field_text(row, "location"), true);
    return *maker.s && strcmp(maker.s, basename(run)) != 0;
}

static void add_product(const char *run, bool is_latest, const json_t *row, products_t *products)
{
    json_t *datasets = products->datasets, *files = products->files;
    const char *location = field_text(row, "location");
    bool is_data = location && (field_text(row, "engine") || dataset_format(location));
    path_t name = location && (is_data || files) ? history_name(run, location) : path_of("%s", "");
    if (!*name.s || (is_data && list_find(datasets, "id", name.s)))
        return;
    if (json_array_size(is_data ? datasets : files) == (is_data ? MOST_DATASETS : MOST_FILES)) {
        products->truncated = true;
        if (is_data)
            return;
        json_array_remove(files, 0);
    }
    json_t *item = is_data ? dataset_json(name.s) : OBJECT("path", text_json(name.s));
    json_object_set(item, "module", json_object_get(row, "module"));
    if (is_data) {
        json_object_set_new(item, "replaced",
                            json_boolean(is_replaced(run, is_latest, row, name.s)));
    } else {
        json_object_set(item, "attempt", json_object_get(row, "attempt"));
        json_object_set(item, "step", json_object_get(row, "step"));
    }
    json_array_append_new(is_data ? datasets : files, item);
}

weir_status_t history_products(const char *run, products_t *products)
{
    weir_question_t question = *WEIR_QUESTION(.run = basename(run), .limit = PAGE_ROWS);
    bool is_latest = is_after_all_others(run);
    for (int pages = 0; pages < MOST_PAGES && (pages == 0 || question.after); pages++) {
        json_t *page;
        TRY(history_ask(run_home(run).s, WEIR_TOPIC_DATA, &question, &page));
        const json_t *rows = json_object_get(page, "data");
        for (size_t i = 0; i < json_array_size(rows); i++)
            add_product(run, is_latest, json_array_get(rows, i), products);
        question.after = (uint64_t)json_integer_value(json_object_get(page, "next"));
        json_decref(page);
    }
    products->truncated |= question.after != 0;
    return WEIR_OK;
}

/* ---- Streams ---- */

/* Asks in each folder above the stream. What an earlier writer left does not stand for a live one.
 */
static weir_status_t ask_of_stream(const dataset_t *stream, weir_question_t question,
                                   json_t **answer)
{
    path_t location = history_location(stream), home = path_of("%s", site_relative(stream->real.s));
    question.location = location.s;
    weir_status_t status;
    do {
        home = folder_of(home.s);
        status = history_ask(home.s, WEIR_TOPIC_SERIES, &question, answer);
    } while (status == WEIR_NOT_FOUND && strcmp(home.s, ".") != 0);
    TRY(status);
    path_t run =
        path_of("%s/%s/" WEIR_RUNS_FOLDER "/%s", site.root.s, home.s, field_text(*answer, "run"));
    if (weir_run_check(run.s) == WEIR_OK || !dataset_is_streaming(stream))
        return WEIR_OK;
    json_decref(*answer);
    *answer = NULL;
    return fail(WEIR_NOT_FOUND, "no run is recording %s", stream->id.s);
}

weir_status_t history_variables(const dataset_t *stream, json_t **answer)
{
    json_t *record;
    TRY(ask_of_stream(stream, *WEIR_QUESTION(.limit = 0), &record));
    json_t *variables = json_object_get(record, "variables");
    for (size_t i = 0; i < json_array_size(variables); i++)
        json_object_update_new(
            json_array_get(variables, i),
            json_pack("{snsnsnsns{}}", "blocks", "dimensions", "units", "long_name", "attributes"));
    json_int_t steps = json_integer_value(json_object_get(record, "end_step"));
    *answer =
        json_pack("{ss si sI so sn s{sssn} s{} sO}", "state", "gone", "first_step", 0, "steps",
                  steps, "step", steps ? json_integer(steps - 1) : json_null(), "time", "step_axis",
                  "name", "time", "units", "attributes", "variables", variables);
    json_decref(record);
    return *answer ? WEIR_OK : fail_memory();
}

weir_status_t history_series(const dataset_t *stream, const char *variable, steps_t steps,
                             uint64_t size, series_table_t *table, uint64_t *end)
{
    static const char *const keys[] = {"step", "time", "min", "max", "mean"};
    json_t *record;
    TRY(ask_of_stream(stream,
                      *WEIR_QUESTION(.variable = variable, .has_step = true, .step = steps.first,
                                     .end_step = steps.end, .limit = MIN(size, 1 << 14)),
                      &record));
    *end = (uint64_t)json_integer_value(json_object_get(record, "end_step"));
    table->stride = (uint64_t)json_integer_value(json_object_get(record, "stride"));
    table->count = json_array_size(json_object_get(record, "step"));
    bool has_room = true;
    for (int c = 0; c < SERIES_COLUMNS && has_room; c++) {
        has_room = (table->columns[c] = calloc(table->count + 1, sizeof(double))) != NULL;
        for (size_t i = 0; has_room && i < table->count; i++) {
            const json_t *value = json_array_get(json_object_get(record, keys[c]), i);
            table->columns[c][i] = json_is_number(value)   ? json_number_value(value)
                                   : json_is_string(value) ? strtod(json_string_value(value), NULL)
                                                           : NAN;
        }
    }
    json_decref(record);
    return has_room ? WEIR_OK : fail_memory();
}
