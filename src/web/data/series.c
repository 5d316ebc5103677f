#include "web/data/series.h"

static void merge(series_point_t *into, const series_point_t *point)
{
    if (point->weight == 0)
        return;
    spread_t *spread = &into->spread;
    into->weight += point->weight;
    double share = (double)point->weight / (double)into->weight;
    spread->min = fmin(spread->min, point->spread.min);
    spread->max = fmax(spread->max, point->spread.max);
    spread->mean = into->weight == point->weight
                       ? point->spread.mean
                       : spread->mean * (1 - share) + point->spread.mean * share;
}

/* There is room for it. */
static void append(series_t *series, series_point_t point)
{
    series_point_t *end = series->points.items + series->points.count;
    if (series->points.count && end[-1].step >> series->halvings == point.step >> series->halvings)
        merge(end - 1, &point);
    else
        series->points.items[series->points.count++] = point;
}

weir_status_t series_add(series_t *series, uint64_t step, double time, spread_t spread)
{
    while (series->points.count == SERIES_MOST_POINTS) {
        series->halvings++;
        series->points.count = 0;
        for (size_t i = 0; i < SERIES_MOST_POINTS; i++)
            append(series, series->points.items[i]);
    }
    if (!ARRAY_RESERVE(series->points, series->points.count + 1))
        return fail_memory();
    append(series, (series_point_t){step, time, spread, !isnan(spread.min)});
    series->next = step + 1;
    return WEIR_OK;
}

weir_status_t series_extend(series_t *series, quantity_t *quantity, uint64_t end, double deadline)
{
    weir_status_t absence = WEIR_OK;
    series->next = MAX(series->next, quantity->steps.first);
    uint64_t start = series->next;
    while (series->next < end) {
        spread_t spread;
        weir_status_t status = quantity_enter(quantity, series->next);
        if (status == WEIR_NOT_FOUND) {
            absence = status;
            series->next++;
        } else {
            TRY(status);
            TRY(quantity_spread(quantity, NULL, &spread));
            TRY(series_add(series, series->next, quantity->time, spread));
        }
        if (series->next < end && clock_now() > deadline)
            return WEIR_OK;
    }
    if (series->points.count > 0 || absence == WEIR_OK)
        return WEIR_OK;
    series->next = start;
    return absence;
}

weir_status_t series_reduce(const series_t *series, steps_t steps, uint64_t size,
                            series_table_t *table)
{
    const series_point_t *points = series->points.items;
    size_t at = 0, end = series->points.count;
    while (at < end && points[at].step >> series->halvings < steps.first >> series->halvings)
        at++;
    while (at < end && points[end - 1].step >= steps.end)
        end--;
    *table = (series_table_t){.stride = (uint64_t)1 << series->halvings};
    if (end - at > size)
        table->stride *= ((points[end - 1].step - points[at].step) / size >> series->halvings) + 1;
    for (int c = 0; c < SERIES_COLUMNS; c++)
        if (!(table->columns[c] = calloc(MIN(end - at, size) + 1, sizeof(double))))
            return fail_memory();

    bool joins = end - at > size;
    for (uint64_t origin = at < end ? points[at].step : 0; at < end; table->count++) {
        series_point_t point = points[at++];
        while (joins && at < end &&
               (points[at].step - origin) / table->stride == (point.step - origin) / table->stride)
            merge(&point, &points[at++]);
        double row[] = {(double)point.step, point.time, point.spread.min, point.spread.max,
                        point.spread.mean};
        for (int c = 0; c < SERIES_COLUMNS; c++)
            table->columns[c][table->count] = row[c];
    }
    return WEIR_OK;
}

void series_table_free(series_table_t *table)
{
    for (int c = 0; c < SERIES_COLUMNS; c++)
        free(table->columns[c]);
}
