/* What the runs under the root have recorded. A run is named by its folder's path within the root,
 * and its data and files are named as clients name them. */
#ifndef WEIR_WEB_SERVER_HISTORY_H
#define WEIR_WEB_SERVER_HISTORY_H

#include <weir/provenance.h>

#include "web/data/series.h"
#include "web/server/dataset.h"

/* Whether a path is that of a run's folder, by its form. */
bool is_run(const char *path);

/* The run's name after links, if it is there and the viewer may see it. */
weir_status_t run_find_for(const viewer_t *viewer, const char *name, path_t *run);

/* The folder of a run's workflow. */
path_t run_home(const char *run);

/* Asks about the runs of a workflow's folder. *answer is NULL after a failure. */
weir_status_t history_ask(const char *home, weir_topic_t topic, const weir_question_t *question,
                          json_t **answer);

/* Between a location in a run's record and a client's name, which is "" for one outside the root.
 */
path_t history_name(const char *run, const char *location);
path_t history_location(const dataset_t *dataset);

/* Changes when the run records something. */
uint64_t history_version(const char *run);

/* Its row in the list of runs, which tells of any damage. */
json_t *history_row(const char *run);

typedef struct products {
    json_t *datasets, *files;
    bool truncated;
} products_t;

/* Appends the data sets that a run wrote and, unless `files` is NULL, the newest other files. */
weir_status_t history_products(const char *run, products_t *products);

/* Whether the run wrote this, and no later one has. */
bool history_has_data(const char *run, const char *data);
bool history_has_file(const char *run, const char *path);

/* Appends those of `runs` that have this data set or file. It asks once in each folder. */
void history_makers(const json_t *runs, const char *name, json_t *makers);

/* What was last recorded of a stream. These fail with WEIR_NOT_FOUND if nothing was. */
weir_status_t history_variables(const dataset_t *stream, json_t **answer);
weir_status_t history_series(const dataset_t *stream, const char *variable, steps_t steps,
                             uint64_t size, series_table_t *table, uint64_t *end);

#endif
