/* What was reported of a location's steps: ranges, by step and by rank, and attributes. */
#include <inttypes.h>
#include <stdlib.h>

#include "flow/provenance/query/history.h"

typedef struct point {
    int64_t step;
    double time, min, max, mean;
} point_t;

typedef ARRAY_OF(point_t) points_t;

static weir_status_t take_point(sqlite3_stmt *row, void *context)
{
    points_t *points = context;
    point_t point = {sqlite3_column_int64(row, 0), column_real(row, 1), column_real(row, 2),
                     column_real(row, 3), column_real(row, 4)};
    return ARRAY_PUSH(*points, point) ? WEIR_OK : fail_memory();
}

static point_t sum_up(const point_t *points, size_t count)
{
    point_t sum = points[0];
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        sum.min = fmin(sum.min, points[i].min);
        sum.max = fmax(sum.max, points[i].max);
        known += !isnan(points[i].mean);
    }
    sum.mean = known ? 0 : NAN;
    for (size_t i = 0; i < count; i++)
        sum.mean += isnan(points[i].mean) ? 0 : points[i].mean / (double)known;
    return sum;
}

static weir_status_t give_points(const points_t *points, uint64_t limit, json_t *answer)
{
    static const char *const keys[] = {"step", "time", "min", "max", "mean"};
    json_t *columns[COUNT_OF(keys)];
    size_t stride = limit && points->count ? (points->count - 1) / limit + 1 : 1;
    json_object_set_new(answer, "stride", json_integer((json_int_t)stride));
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        if (json_object_set_new(answer, keys[k], columns[k] = json_array()) != 0)
            return fail_memory();
    int failed = 0;
    for (size_t i = 0; i < points->count; i += stride) {
        point_t point = sum_up(&points->items[i], MIN(stride, points->count - i));
        double reals[] = {point.time, point.min, point.max, point.mean};
        failed |= json_array_append_new(columns[0], json_integer(point.step));
        for (size_t k = 0; k < COUNT_OF(reals); k++)
            failed |= json_array_append_new(columns[k + 1], jsontext_real(reals[k]));
    }
    return failed ? fail_memory() : WEIR_OK;
}

/* A question about a location that has recorded steps. */
typedef struct asked {
    annals_t *annals;
    const weir_question_t *question;
    history_t *history; /* whose layers are those of the time in question */
    double time;
    const edition_t *newest;
} asked_t;

typedef weir_status_t answer_fn(const asked_t *asked, json_t *answer);

static weir_status_t check_variable(const asked_t *asked)
{
    const history_t *history = asked->history;
    const char *variable = asked->question->variable;
    int64_t is_known = !variable;
    for (size_t i = 0; !is_known && i < history->layers.count; i++)
        TRY(annals_each(asked->annals, history->layers.items[i]->run,
                        "SELECT 1 FROM shapes WHERE access = ? AND variable = ? LIMIT 1",
                        CELLS(WHOLE(history->layers.items[i]->access), WHOLE(text_id(variable))),
                        take_whole, &is_known));
    return is_known ? WEIR_OK
                    : fail(WEIR_NOT_FOUND, "no variable '%s' was recorded of %s", variable,
                           history->location);
}

static weir_status_t begin(histories_t *histories, asked_t *asked, json_t *answer)
{
    TRY(history_asked(histories, asked->question, &asked->history, &asked->time));
    const edition_t *newest = asked->newest = history_at(asked->history, asked->time, LAST_STEP);
    if (!newest->run || newest->is_declared)
        return fail(WEIR_NOT_FOUND, "no run in %s has recorded steps of %s", asked->annals->root,
                    asked->history->location);
    json_object_set_new(answer, "location", jsontext_of(asked->history->location));
    json_object_set_new(answer, "run", jsontext_of(newest->run->name));
    json_object_set_new(answer, "unread", annals_unread(asked->annals));
    if (asked->question->variable)
        json_object_set_new(answer, "variable", jsontext_of(asked->question->variable));
    history_at(asked->history, asked->time, 0);
    return check_variable(asked);
}

static weir_status_t answer_by(answer_fn *fill, annals_t *annals, const weir_question_t *question,
                               json_t *answer)
{
    histories_t histories = {.annals = annals};
    asked_t asked = {.annals = annals, .question = question};
    weir_status_t status = begin(&histories, &asked, answer);
    if (status == WEIR_OK)
        status = fill(&asked, answer);
    histories_free(&histories);
    return status;
}

/* ---- By step ---- */

static weir_status_t read_points(const asked_t *asked, points_t *points)
{
    const history_t *history = asked->history;
    const weir_question_t *question = asked->question;
    for (size_t i = history->layers.count; i-- > 0;) {
        const edition_t *edition = history->layers.items[i];
        TRY(annals_each(
            asked->annals, edition->run,
            "SELECT step, time, min, max, mean FROM samples CROSS JOIN steps"
            " USING (access, step) WHERE access = ? AND variable = ?"
            " AND step BETWEEN ? AND ? ORDER BY step",
            CELLS(WHOLE(edition->access), WHOLE(text_id(question->variable)),
                  WHOLE(question->has_step ? question->step : 0),
                  WHOLE(MIN((uint64_t)layer_last_step(history, i), question->end_step - 1))),
            take_point, points));
    }
    return WEIR_OK;
}

static weir_status_t fill_series(const asked_t *asked, json_t *answer)
{
    const edition_t *newest = asked->newest;
    TRY(annals_each(asked->annals, newest->run,
                    "SELECT coalesce(max(step) + 1, 0) AS end_step FROM steps WHERE access = ?",
                    CELLS(WHOLE(newest->access)), take_fields, answer));
    if (!asked->question->variable)
        return annals_list(asked->annals, newest->run, VARIABLES_OF_ACCESS,
                           CELLS(WHOLE(newest->access)), answer, "variables");
    points_t points = {0};
    weir_status_t status = read_points(asked, &points);
    if (status == WEIR_OK)
        status = give_points(&points, asked->question->limit, answer);
    free(points.items);
    return status;
}

weir_status_t topic_series(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    return answer_by(fill_series, annals, question, answer);
}

/* ---- Attributes ---- */

static weir_status_t find_maker(const asked_t *asked, int64_t step, const edition_t **edition)
{
    int64_t is_known = 0;
    *edition = history_at(asked->history, asked->time, step);
    if ((*edition)->run)
        TRY(annals_each(asked->annals, (*edition)->run,
                        "SELECT 1 FROM steps WHERE access = ? AND step = ?",
                        CELLS(WHOLE((*edition)->access), WHOLE(step)), take_whole, &is_known));
    return is_known ? WEIR_OK
                    : fail(WEIR_NOT_FOUND, "no step %" PRId64 " was recorded of %s", step,
                           asked->history->location);
}

/* Of the access ?1, from ?2 to ?3 in the variables' ids, and up to the step ?4. */
#define ATTRIBUTES(columns, grouping)                                                              \
    "SELECT n.name AS variable, a.name AS name, step, type, count, cut AS 'bool cut',"             \
    " value AS 'json value' FROM (SELECT " columns " FROM attributes WHERE access = ?1"            \
    " AND variable BETWEEN ?2 AND ?3 AND step <= ?4 " grouping ") a"                               \
    " LEFT JOIN names n ON n.id = a.variable ORDER BY step, n.name, a.name"

static weir_status_t add_attributes(const asked_t *asked, const edition_t *edition, const char *sql,
                                    int64_t step, json_t *list)
{
    const char *variable = asked->question->variable;
    return annals_each(asked->annals, edition->run, sql,
                       CELLS(WHOLE(edition->access), WHOLE(variable ? text_id(variable) : 0),
                             WHOLE(variable ? text_id(variable) : INT64_MAX), WHOLE(step)),
                       take_object, list);
}

static weir_status_t fill_attributes(const asked_t *asked, json_t *answer)
{
    const history_t *history = asked->history;
    json_t *list = json_array();
    if (json_object_set_new(answer, "attributes", list) != 0)
        return fail_memory();
    if (asked->question->has_step) {
        const edition_t *edition;
        int64_t step = (int64_t)asked->question->step;
        TRY(find_maker(asked, step, &edition));
        return add_attributes(asked, edition, ATTRIBUTES("*, max(step)", "GROUP BY variable, name"),
                              step, list);
    }
    for (size_t i = history->layers.count; i-- > 0;)
        TRY(add_attributes(asked, history->layers.items[i], ATTRIBUTES("*", ""),
                           layer_last_step(history, i), list));
    return WEIR_OK;
}

weir_status_t topic_attributes(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    return answer_by(fill_attributes, annals, question, answer);
}

/* ---- By rank ---- */

static weir_status_t find_last_step(const asked_t *asked, int64_t *step)
{
    const history_t *history = asked->history;
    *step = -1;
    for (size_t i = 0; *step < 0 && i < history->layers.count; i++)
        TRY(annals_each(asked->annals, history->layers.items[i]->run,
                        "SELECT step FROM samples CROSS JOIN steps USING (access, step) WHERE"
                        " access = ? AND variable = ? AND step <= ? ORDER BY step DESC LIMIT 1",
                        CELLS(WHOLE(history->layers.items[i]->access),
                              WHOLE(text_id(asked->question->variable)),
                              WHOLE(layer_last_step(history, i))),
                        take_whole, step));
    *step = MAX(*step, 0);
    return WEIR_OK;
}

/* Ranges hold from their step on, in each step that has a range of the whole array. */
static weir_status_t fill_ranks(const asked_t *asked, json_t *answer)
{
    const char *variable = asked->question->variable;
    const edition_t *edition;
    int64_t step = (int64_t)asked->question->step;
    if (!asked->question->has_step)
        TRY(find_last_step(asked, &step));
    TRY(find_maker(asked, step, &edition));
    json_object_set_new(answer, "step", json_integer(step));
    TRY(annals_list(
        asked->annals, edition->run,
        "SELECT rank, ranks, min, max FROM ranges WHERE access = ?1 AND variable = ?2 AND step ="
        " (SELECT max(step) FROM ranges WHERE access = ?1 AND variable = ?2 AND step <= ?3)"
        " AND (SELECT min FROM samples WHERE access = ?1 AND variable = ?2 AND step = ?3) NOT NULL"
        " ORDER BY rank",
        CELLS(WHOLE(edition->access), WHOLE(text_id(variable)), WHOLE(step)), answer, "ranges"));
    if (json_array_size(json_object_get(answer, "ranges")) > 0)
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND,
                "no rank's range of '%s' was recorded in step %" PRId64 " of %s; an array has "
                "them if its module's environment sets WEIR_REPORT_RANKS",
                variable, step, asked->history->location);
}

weir_status_t topic_ranks(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    return question->variable ? answer_by(fill_ranks, annals, question, answer)
                              : fail(WEIR_INVALID, "the question needs a variable");
}
