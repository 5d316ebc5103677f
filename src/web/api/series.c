/* Series over the steps. Those that were read are kept, so a live one costs only its new steps. */
#include "web/api/subject.h"
#include "web/data/export.h"
#include "web/data/team.h"
#include "web/server/history.h"

#define READING_TIME 2.0 /* seconds for one answer */

enum { MOST_KEPT_SERIES = 32, KEPT_POINTS = 2 * SERIES_MOST_POINTS + 4096, CSV_STEPS = 1 << 14 };

typedef struct kept {
    char *key;
    int users; /* these three are under the table's lock */
    double used;
    size_t points;
    pthread_mutex_t lock;
    series_t series;
} kept_t;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static kept_t table[MOST_KEPT_SERIES];

/* ---- The table ---- */

static kept_t *least_used(void)
{
    kept_t *least = NULL;
    for (kept_t *kept = table; kept < table + MOST_KEPT_SERIES; kept++)
        if (kept->key && kept->users == 0 && (!least || kept->used < least->used))
            least = kept;
    return least;
}

static kept_t *forget(kept_t *kept)
{
    if (kept) {
        free(kept->key);
        free(kept->series.points.items);
        *kept = (kept_t){0};
    }
    return kept;
}

static kept_t *take_kept(const char *key)
{
    pthread_mutex_lock(&table_lock);
    kept_t *found = NULL, *empty = NULL;
    for (kept_t *kept = table; kept < table + MOST_KEPT_SERIES; kept++) {
        found = kept->key && strcmp(kept->key, key) == 0 ? kept : found;
        empty = kept->key ? empty : kept;
    }
    if (!found && (found = empty ? empty : forget(least_used())))
        *found = (kept_t){strdup(key), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (found && found->key)
        found->users++;
    else
        found = NULL;
    pthread_mutex_unlock(&table_lock);
    if (found)
        pthread_mutex_lock(&found->lock);
    return found;
}

static void give_back(kept_t *kept)
{
    size_t points = kept->series.points.capacity, total = 0;
    pthread_mutex_unlock(&kept->lock);
    pthread_mutex_lock(&table_lock);
    kept->users--;
    kept->used = clock_now();
    kept->points = points;
    for (size_t i = 0; i < MOST_KEPT_SERIES; i++)
        total += table[i].points;
    for (kept_t *least; total > KEPT_POINTS && (least = least_used()); forget(least))
        total -= least->points;
    pthread_mutex_unlock(&table_lock);
}

/* ---- Finding a series ---- */

typedef struct finding {
    subject_t subject;
    dataset_t dataset;
    steps_t steps; /* that are wanted */
    uint64_t size;
    double deadline;

    series_table_t table;
    const char *source;
    uint64_t next, end; /* how far it has been read, and how far the data goes */
    json_t *labels;
} finding_t;

static weir_status_t read_on(finding_t *finding, quantity_t *quantity, series_t *series)
{
    uint64_t end = MIN(quantity->steps.end, finding->steps.end);
    finding->end = quantity->steps.end;
    TRY(team_extend(series, quantity, end, finding->deadline));
    finding->next = series->next < end ? series->next : quantity->steps.end;
    finding->steps.first =
        MAX(finding->steps.first, quantity->sources[0]->is_stream ? 0 : quantity->steps.first);
    TRY(series_reduce(series, finding->steps, finding->size, &finding->table));
    const series_table_t *found = &finding->table;
    bool has_step = found->count > 0 &&
                    quantity_enter(quantity, (uint64_t)found->columns[SERIES_STEP][0]) == WEIR_OK;
    axis_t axis = axis_of_steps(quantity->sources[0]);
    const char *units = has_step ? variable_text(quantity_variable(quantity), "units") : NULL;
    finding->labels = OBJECT("units", text_json(units), "step_axis", axis_json(&axis));
    return WEIR_OK;
}

static weir_status_t from_quantity(finding_t *finding, quantity_t *quantity)
{
    const source_t *source = quantity->sources[0];
    finding->source = source->is_stream ? "observed" : "data";
    /* The whole of a very long series is kept coarsely, so a part of it is read apart. */
    bool is_apart = !source->is_stream && quantity->steps.end > SERIES_MOST_POINTS;
    uint64_t first = is_apart ? finding->steps.first : 0;
    weir_buffer_t key = {0};
    buffer_print(&key, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %d %s\n%s",
                 quantity_version(quantity), first, is_apart ? finding->steps.end : 0,
                 quantity->block, !quantity->expression, source->name, quantity->name);
    kept_t *kept = key.failed ? NULL : take_kept((char *)key.data);
    weir_buffer_free(&key);
    if (!kept)
        return fail_memory();
    kept->series.next = MAX(kept->series.next, first);
    weir_status_t status = read_on(finding, quantity, &kept->series);
    give_back(kept);
    return status;
}

static weir_status_t find(const request_t *request, finding_t *finding)
{
    series_table_free(&finding->table);
    json_decref(finding->labels);
    finding->table = (series_table_t){0};
    finding->labels = NULL;
    if (finding->dataset.kind == DATASET_STREAM && finding->subject.var && !finding->subject.expr) {
        weir_status_t status =
            history_series(&finding->dataset, finding->subject.var, finding->steps, finding->size,
                           &finding->table, &finding->end);
        finding->source = "provenance";
        finding->next = finding->end;
        if (status != WEIR_NOT_FOUND)
            return status;
    }
    quantity_t quantity;
    weir_status_t status = subject_open(request, &quantity);
    if (status == WEIR_OK)
        status = from_quantity(finding, &quantity);
    return quantity_close(&quantity, status);
}

static weir_status_t read_finding(const request_t *request, finding_t *finding)
{
    *finding = (finding_t){.steps = {0, UINT64_MAX}, .size = 2048};
    TRY(subject_read(request, &finding->subject));
    TRY(dataset_find_for(&request->viewer, &finding->dataset, finding->subject.data));
    TRY(parameter_count(request, "size", 1, SERIES_MOST_POINTS, &finding->size));
    return steps_parse(parameter(request, "steps"), &finding->steps);
}

static weir_status_t get_series(request_t *request)
{
    finding_t finding;
    TRY(check_array_format(request));
    TRY(read_finding(request, &finding));
    finding.deadline = clock_deadline(READING_TIME);
    weir_status_t status = find(request, &finding);
    if (status != WEIR_OK) {
        series_table_free(&finding.table);
        return status;
    }
    const subject_t *subject = &finding.subject;
    json_t *head =
        OBJECT("name", text_json(subject->var ? subject->var : subject->expr), "units", json_null(),
               "step_axis", axis_json(&(axis_t){.name = "time"}), "steps", count_json(finding.end),
               "stride", count_json(finding.table.stride), "source", json_string(finding.source),
               "complete", json_boolean(finding.next >= finding.end));
    json_object_update_new(head, finding.labels);
    static const char *const names[] = {"step", "time", "min", "max", "mean"};
    array_t arrays[SERIES_COLUMNS + 1] = {{0}};
    for (int c = 0; c < SERIES_COLUMNS; c++)
        arrays[c] = (array_t){names[c], finding.table.columns[c], finding.table.count, false};
    return reply_arrays(request, head, arrays);
}

/* ---- As CSV, with every step ---- */

typedef struct listing {
    const request_t *request; /* which lasts while its answer is being sent */
    finding_t finding;
    steps_t left;
    bool has_begun;
} listing_t;

static weir_status_t next_rows(void *state, weir_buffer_t *out)
{
    listing_t *listing = state;
    finding_t *finding = &listing->finding;
    if (listing->left.first >= listing->left.end)
        return WEIR_END;
    uint64_t end = MIN(listing->left.first + CSV_STEPS, listing->left.end);
    finding->steps = (steps_t){listing->left.first, end};
    finding->end = 0;
    weir_status_t status = find(listing->request, finding);
    listing->left = (steps_t){end, MIN(listing->left.end, finding->end)};
    if (status == WEIR_NOT_FOUND && finding->end > 0 &&
        (listing->has_begun || end < listing->left.end))
        return WEIR_OK; /* other steps have the variable, or may */
    TRY(status);
    if (!listing->has_begun)
        buffer_print(out, "step,time,min,max,mean\r\n");
    listing->has_begun = true;
    for (size_t i = 0; i < finding->table.count; i++)
        for (int c = 0; c < SERIES_COLUMNS; c++) {
            csv_number(out, finding->table.columns[c][i]);
            buffer_print(out, c + 1 < SERIES_COLUMNS ? "," : "\r\n");
        }
    return WEIR_OK;
}

static void close_listing(void *state, weir_status_t outcome)
{
    listing_t *listing = state;
    (void)outcome;
    series_table_free(&listing->finding.table);
    json_decref(listing->finding.labels);
    free(listing);
}

weir_status_t download_series(request_t *request)
{
    finding_t finding;
    TRY(read_finding(request, &finding));
    finding.size = CSV_STEPS;
    finding.deadline = INFINITY;
    listing_t *listing = malloc(sizeof *listing);
    if (!listing)
        return fail_memory();
    *listing = (listing_t){request, finding, finding.steps, false};
    TRY(reply_stream(request, csv_format.media_type,
                     (producer_t){next_rows, close_listing, listing, 1, DOWNLOAD_BYTES}));
    reply_as_download(request, finding.subject.var ? finding.subject.var : "series", "csv");
    return WEIR_OK;
}

const route_t series_routes[] = {
    {"GET", "series", ROLE_READ, SUBJECT "steps size format", get_series, LOAD_HEAVY},
    {0},
};
