/* Toward effects. An attempt's reach is the time from which what it wrote is affected. */
#include <stdio.h>
#include <stdlib.h>

#include "flow/provenance/query/lineage.h"

typedef struct spreading {
    lineage_t *lineage;
    edition_t *edition;
    annal_t *run; /* of the users */
    vertex_t *user;
} spreading_t;

static weir_status_t take_read(sqlite3_stmt *row, void *context)
{
    spreading_t *spreading = context;
    lineage_t *lineage = spreading->lineage;
    edition_t *edition = spreading->edition;
    int64_t step = sqlite3_column_int64(row, 0), attempt = sqlite3_column_int64(row, 3);
    double at = sqlite3_column_double(row, 1);
    bool is_own = edition->run == spreading->run && edition->attempt == attempt;
    if (history_at(edition->history, at, step) != edition || (is_own && edition->is_declared))
        return WEIR_OK;
    edition->history->is_read = true;
    if (!spreading->user || spreading->user->attempt != attempt)
        spreading->user = lineage_attempt(lineage, spreading->run, attempt);
    TRY(arc_add(lineage_arc(lineage, edition->vertex, spreading->user, "read"), column_text(row, 2),
                step, step));
    return lineage_reach(lineage, spreading->user, at);
}

/* It hops from step to step, so that the reads of other editions are not gone through. */
static weir_status_t add_readers(spreading_t *spreading, const char *variable, step_range_t steps)
{
    const edition_t *edition = spreading->edition;
    return annals_scan(
        spreading->lineage->annals, spreading->run,
        "WITH RECURSIVE hop (n) AS (SELECT min(step) FROM reads WHERE place = ?1 AND step >= ?2"
        " UNION ALL SELECT (SELECT min(step) FROM reads WHERE place = ?1 AND step > n) FROM hop"
        " WHERE n < ?3) SELECT step, at, names.name, attempt FROM hop CROSS JOIN reads"
        " ON place = ?1 AND step = n AND at BETWEEN ?4 AND ?5 CROSS JOIN names ON names.id = "
        "variable"
        " CROSS JOIN accesses a ON a.id = access WHERE n <= ?3 AND (?6 IS NULL OR variable = ?6)",
        CELLS(WHOLE(text_id(edition->history->location)), WHOLE(steps.first), WHOLE(steps.last),
              REAL(edition == edition->history->editions.items && !edition->is_declared
                       ? -INFINITY
                       : edition->since),
              REAL(edition->until), WHOLE_IF(variable, text_id(variable))),
        take_read, spreading);
}

static weir_status_t find_inputs(spreading_t *spreading, accesses_t *inputs)
{
    const edition_t *edition = spreading->edition;
    place_name_t location;
    snprintf(location.s, sizeof location.s, "%s", edition->history->location);
    cells_t cells = CELLS(TEXT(location.s), REAL(edition->since), REAL(edition->until));
    if (isnan(edition->size) && (edition->is_declared || !edition->run))
        TRY(lineage_accesses(spreading->lineage, spreading->run,
                             ACCESS_COLUMNS
                             " WHERE writes = 0 AND location > ?1 || '/' AND"
                             " location < ?1 || '0' AND opened > ?2 AND opened <= ?3",
                             cells, inputs));
    do
        TRY(lineage_accesses(spreading->lineage, spreading->run,
                             ACCESS_COLUMNS
                             " WHERE writes = 0 AND location = ?1 AND opened > ?2"
                             " AND opened <= ?3 AND engine IS NULL AND " INPUT_STANDS,
                             cells, inputs));
    while (cut_to_folder(location.s));
    return WEIR_OK;
}

static weir_status_t add_user(spreading_t *spreading, const access_t *input)
{
    lineage_t *lineage = spreading->lineage;
    vertex_t *user = lineage_attempt(lineage, spreading->run, input->attempt);
    arc_t *arc = lineage_arc(lineage, spreading->edition->vertex, user, "read");
    if (!arc)
        return fail_memory();
    arc->has_changed |= edition_differs(spreading->edition, input->size, input->modified);
    return lineage_reach(lineage, user, -INFINITY);
}

static weir_status_t add_users(spreading_t *spreading)
{
    accesses_t inputs = {0};
    weir_status_t status = find_inputs(spreading, &inputs);
    for (size_t i = 0; status == WEIR_OK && i < inputs.list.count; i++)
        status = add_user(spreading, &inputs.list.items[i]);
    free(inputs.list.items);
    return status;
}

typedef ARRAY_OF(int64_t) numbers_t;

static weir_status_t take_number(sqlite3_stmt *row, void *context)
{
    numbers_t *numbers = context;
    return ARRAY_PUSH(*numbers, sqlite3_column_int64(row, 0)) ? WEIR_OK : fail_memory();
}

static weir_status_t add_if_fired(lineage_t *lineage, edition_t *edition, int64_t attempt)
{
    edition_t *firing;
    int64_t step;
    TRY(lineage_firing(lineage, edition->run, attempt, &firing, &step));
    if (firing != edition)
        return WEIR_OK;
    vertex_t *fired = lineage_attempt(lineage, edition->run, attempt);
    TRY(arc_add(lineage_arc(lineage, edition->vertex, fired, "fired"), NULL, step, step));
    return lineage_reach(lineage, fired, -INFINITY);
}

static weir_status_t add_fired(lineage_t *lineage, edition_t *edition, step_range_t steps)
{
    numbers_t attempts = {0};
    weir_status_t status =
        annals_scan(lineage->annals, edition->run,
                    "SELECT id FROM attempts WHERE cause = ? AND step BETWEEN ? AND ?",
                    CELLS(WHOLE(edition->attempt), WHOLE(steps.first), WHOLE(steps.last)),
                    take_number, &attempts);
    for (size_t i = 0; status == WEIR_OK && i < attempts.count; i++)
        status = add_if_fired(lineage, edition, attempts.items[i]);
    free(attempts.items);
    return status;
}

weir_status_t downstream_spread(lineage_t *lineage, edition_t *edition, const char *variable,
                                step_range_t steps)
{
    annals_t *annals = lineage->annals;
    vertex_t *vertex = lineage_edition(lineage, edition);
    if (!vertex)
        return fail_memory();
    if (edition->run && !edition->is_declared && !variable)
        TRY(add_fired(lineage, edition, steps));
    for (size_t i = 0; i < annals->runs.count; i++) {
        spreading_t spreading = {lineage, edition, &annals->runs.items[i], NULL};
        TRY(add_readers(&spreading, variable, steps));
        if (!vertex->is_visited)
            TRY(add_users(&spreading));
    }
    vertex->is_visited = true;
    return WEIR_OK;
}

static weir_status_t take_range(sqlite3_stmt *row, void *range)
{
    *(step_range_t *)range =
        (step_range_t){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    return WEIR_OK;
}

static weir_status_t add_output(lineage_t *lineage, const vertex_t *maker, const access_t *output,
                                double until)
{
    history_t *history;
    TRY(history_of(&lineage->histories, output->location, &history));
    edition_t *edition = history_find(history, maker->run, output->id, output->since);
    if (!edition)
        return WEIR_OK;
    step_range_t steps = {0, output->is_declared ? LAST_STEP : -1};
    if (!output->is_declared)
        TRY(annals_scan(lineage->annals, maker->run,
                        "SELECT min(step), max(step) FROM steps WHERE access = ? AND at >= ?"
                        " AND at < ? HAVING count(*)",
                        CELLS(WHOLE(output->id), REAL(maker->visited), REAL(until)), take_range,
                        &steps));
    if (steps.last < steps.first)
        return WEIR_OK;
    arc_t *arc = lineage_arc(lineage, maker, lineage_edition(lineage, edition), "wrote");
    if (!arc)
        return fail_memory();
    if (output->is_declared)
        return downstream_spread(lineage, edition, NULL, steps);
    TRY(arc_add(arc, NULL, steps.first, steps.last));
    steps.last += isinf(until) != 0; /* a killed writer's last step may have gone unreported */
    return downstream_spread(lineage, edition, NULL, steps);
}

weir_status_t downstream_visit(lineage_t *lineage, vertex_t *vertex)
{
    bool is_first = !vertex->is_visited;
    double until = is_first ? INFINITY : vertex->visited;
    vertex->is_visited = true;
    vertex->visited = vertex->reach;
    accesses_t outputs = {0};
    weir_status_t status =
        lineage_accesses(lineage, vertex->run,
                         ACCESS_COLUMNS " WHERE attempt = ? AND +writes AND (engine NOT NULL OR ?)",
                         CELLS(WHOLE(vertex->attempt), WHOLE(is_first)), &outputs);
    for (size_t i = 0; status == WEIR_OK && i < outputs.list.count; i++)
        status = add_output(lineage, vertex, &outputs.list.items[i], until);
    free(outputs.list.items);
    return status;
}
