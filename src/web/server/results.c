#include "web/server/results.h"

#include "web/server/catalog.h"
#include "web/server/history.h"
#include "web/server/store.h"

/* The threads that make one answer share its viewer's memory. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

json_t *results_origin_of(const char *name)
{
    json_t *origin = json_array(), *runs = catalog_run_folders();
    json_array_append_new(origin, text_json(name));
    history_makers(runs, name, origin);
    json_decref(runs);
    return origin;
}

static json_int_t present_version(void)
{
    return 3 * (json_int_t)store_version("scripts") + (json_int_t)store_version("analyses");
}

static json_t *shared_scripts(void)
{
    json_t *scripts = json_array(), *ids = json_object();
    (void)store_list("scripts", scripts, NULL);
    for (size_t i = 0; i < json_array_size(scripts); i++) {
        const json_t *script = json_array_get(scripts, i);
        if (json_is_true(json_object_get(script, "shared")))
            json_object_set_new(ids, field_text(script, "id"), json_true());
    }
    json_decref(scripts);
    return ids;
}

static bool has_any(const json_t *set, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_object_get(set, json_string_value(json_array_get(names, i))))
            return true;
    return false;
}

/* An analysis that names nothing that it reads is not known to be of any run. */
static bool is_covered(const json_t *analysis, const json_t *covered)
{
    const json_t *origins = json_object_get(analysis, "origins");
    for (size_t i = 0; i < json_array_size(origins); i++)
        if (!has_any(covered, json_array_get(origins, i)))
            return false;
    return json_array_size(origins) > 0;
}

/* By their folders. The oldest comes first, so a result of a result is found too. */
static json_t *covered_runs(const json_t *shared)
{
    json_t *scripts = shared_scripts(), *analyses = json_array();
    json_t *covered = json_object(), *runs = json_object();
    if (json_object_size(scripts) > 0)
        (void)store_list("analyses", analyses, NULL);
    for (size_t i = 0; i < json_array_size(shared); i++)
        json_object_set_new(covered, json_string_value(json_array_get(shared, i)), json_true());
    for (size_t i = 0; i < json_array_size(analyses); i++) {
        const json_t *analysis = json_array_get(analyses, i);
        const char *run = field_text(analysis, "run");
        if (run && json_object_get(scripts, field_text(analysis, "script")) &&
            is_covered(analysis, covered)) {
            json_object_set_new(covered, run, json_true());
            json_object_set_new(runs, run_home(run).s, text_json(run));
        }
    }
    json_decref(scripts);
    json_decref(analyses);
    json_decref(covered);
    return runs;
}

path_t results_run_around(json_t *memory, const json_t *shared, const char *name)
{
    pthread_mutex_lock(&lock);
    if (json_object_size(memory) == 0) {
        json_object_set_new(memory, "version", json_integer(present_version()));
        json_object_set_new(memory, "runs", covered_runs(shared));
    }
    pthread_mutex_unlock(&lock);
    const json_t *runs = json_object_get(memory, "runs");
    for (const char *end = strchr(name, '/'); end; end = strchr(end + 1, '/')) {
        const char *run = field_text(runs, path_of("%.*s", (int)(end - name), name).s);
        if (run)
            return path_of("%s", run);
    }
    return path_of("%s", "");
}

bool results_are_stale(const json_t *memory)
{
    const json_t *version = json_object_get(memory, "version");
    return version && json_integer_value(version) != present_version();
}
