/* What was reported of a location's variables, step by step. */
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

static weir_status_t read_points(annals_t *annals, const history_t *history,
                                 const weir_question_t *question, points_t *points)
{
    int64_t is_known = 0;
    for (size_t i = history->layers.count; i-- > 0;) {
        const edition_t *edition = history->layers.items[i];
        cell_t access = WHOLE(edition->access), variable = WHOLE(text_id(question->variable));
        TRY(annals_each(annals, edition->run,
                        "SELECT 1 FROM shapes WHERE access = ? AND variable = ? LIMIT 1",
                        CELLS(access, variable), take_whole, &is_known));
        TRY(annals_each(
            annals, edition->run,
            "SELECT step, time, min, max, mean FROM samples CROSS JOIN steps"
            " USING (access, step) WHERE access = ? AND variable = ?"
            " AND step BETWEEN ? AND ? ORDER BY step",
            CELLS(access, variable, WHOLE(question->has_step ? question->step : 0),
                  WHOLE(MIN((uint64_t)layer_last_step(history, i), question->end_step - 1))),
            take_point, points));
    }
    return is_known ? WEIR_OK
                    : fail(WEIR_NOT_FOUND, "no variable '%s' was recorded of %s",
                           question->variable, history->location);
}

static weir_status_t fill(histories_t *histories, const weir_question_t *question, points_t *points,
                          json_t *answer)
{
    annals_t *annals = histories->annals;
    history_t *history;
    double time;
    TRY(history_asked(histories, question, &history, &time));
    const edition_t *newest = history_at(history, time, LAST_STEP);
    if (!newest->run || newest->is_declared)
        return fail(WEIR_NOT_FOUND, "no run in %s has recorded steps of %s", annals->root,
                    history->location);
    json_object_set_new(answer, "location", jsontext_of(history->location));
    json_object_set_new(answer, "run", jsontext_of(newest->run->name));
    json_object_set_new(answer, "unread", annals_unread(annals));
    TRY(annals_each(annals, newest->run,
                    "SELECT coalesce(max(step) + 1, 0) AS end_step FROM steps WHERE access = ?",
                    CELLS(WHOLE(newest->access)), take_fields, answer));
    if (!question->variable)
        return annals_list(annals, newest->run, VARIABLES_OF_ACCESS, CELLS(WHOLE(newest->access)),
                           answer, "variables");
    json_object_set_new(answer, "variable", jsontext_of(question->variable));
    history_at(history, time, 0);
    TRY(read_points(annals, history, question, points));
    return give_points(points, question->limit, answer);
}

weir_status_t topic_series(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    histories_t histories = {.annals = annals};
    points_t points = {0};
    weir_status_t status = fill(&histories, question, &points, answer);
    free(points.items);
    histories_free(&histories);
    return status;
}
