#include "web/server/history.h"

#include <weir/flow.h>

#include "web/server/site.h"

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

uint64_t history_version(const char *run)
{
    return path_version(path_of("%s/%s/provenance.db", site.root.s, run).s);
}

json_t *history_row(const char *run)
{
    return OBJECT("id", text_json(run), "name", text_json(basename(run)));
}

weir_status_t history_products(const char *run, json_t *datasets, json_t *files)
{
    (void)datasets, (void)files;
    return fail(WEIR_NOT_FOUND, "nothing is recorded of %s", run);
}

bool history_has_data(const char *run, const char *data)
{
    (void)run, (void)data;
    return false;
}

bool history_has_file(const char *run, const char *path)
{
    (void)run, (void)path;
    return false;
}

weir_status_t history_variables(const dataset_t *stream, json_t **answer)
{
    (void)answer;
    return fail(WEIR_NOT_FOUND, "nothing is recorded of %s", stream->id.s);
}

weir_status_t history_series(const dataset_t *stream, const char *variable, steps_t steps,
                             series_t *series)
{
    (void)variable, (void)steps, (void)series;
    return fail(WEIR_NOT_FOUND, "nothing is recorded of %s", stream->id.s);
}
