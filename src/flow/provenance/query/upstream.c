/* Toward causes. An edition's reach is its last step that matters, and an attempt's the time up to
 * which its reads do. */
#include <stdio.h>
#include <stdlib.h>

#include "flow/provenance/query/lineage.h"

weir_status_t upstream_source(lineage_t *lineage, history_t *history, double time, int64_t step,
                              edition_t **edition)
{
    *edition = history_at(history, time, step);
    place_name_t folder;
    snprintf(folder.s, sizeof folder.s, "%s", history->location);
    while (!(*edition)->run && cut_to_folder(folder.s)) {
        history_t *around;
        TRY(history_of(&lineage->histories, folder.s, &around));
        edition_t *found = history_at(around, time, 0);
        *edition = found->is_declared ? found : *edition;
    }
    return WEIR_OK;
}

static weir_status_t depend(lineage_t *lineage, edition_t *edition, const vertex_t *user,
                            const char *kind, const char *variable, int64_t step)
{
    vertex_t *source = lineage_edition(lineage, edition);
    TRY(arc_add(lineage_arc(lineage, source, user, kind), variable, step, step));
    return lineage_reach(lineage, source, (double)step);
}

typedef struct reading {
    lineage_t *lineage;
    const vertex_t *reader;
    history_t *history;
    edition_t *fallback;
} reading_t;

static weir_status_t take_read(sqlite3_stmt *row, void *context)
{
    const reading_t *reading = context;
    const vertex_t *reader = reading->reader;
    int64_t step = sqlite3_column_int64(row, 0);
    edition_t *edition = history_at(reading->history, sqlite3_column_double(row, 1), step);
    /* A declared output dates from its attempt's start, yet is not what that attempt read. */
    if (edition->is_declared && edition->run == reader->run && edition->attempt == reader->attempt)
        edition = history_at(reading->history, edition->since, step);
    reading->history->is_read = true;
    return depend(reading->lineage, edition->run ? edition : reading->fallback, reader, "read",
                  column_text(row, 2), step);
}

static weir_status_t add_reads(lineage_t *lineage, const vertex_t *reader, const access_t *access,
                               double from)
{
    reading_t reading = {.lineage = lineage, .reader = reader};
    TRY(history_of(&lineage->histories, access->location, &reading.history));
    TRY(upstream_source(lineage, reading.history, access->since, 0, &reading.fallback));
    if (reading.fallback->history == reading.history)
        reading.fallback = &reading.history->original;
    return annals_scan(lineage->annals, reader->run,
                       "SELECT step, at, name FROM reads CROSS JOIN names ON id = variable"
                       " WHERE access = ? AND at > ? AND at <= ?",
                       CELLS(WHOLE(access->id), REAL(from), REAL(reader->visited)), take_read,
                       &reading);
}

static weir_status_t depend_on_all(lineage_t *lineage, edition_t *edition, const vertex_t *user,
                                   const access_t *input, int64_t last_step)
{
    vertex_t *source = lineage_edition(lineage, edition);
    arc_t *arc = lineage_arc(lineage, source, user, "read");
    if (!arc)
        return fail_memory();
    arc->has_changed |= edition_differs(edition, input->size, input->modified);
    if (!edition->run) {
        edition->size = input->size;
        edition->modified = input->modified;
    }
    return lineage_reach(lineage, source, (double)last_step);
}

static weir_status_t add_layers(lineage_t *lineage, const vertex_t *user, const access_t *input,
                                const char *location, history_t **result)
{
    TRY(history_of(&lineage->histories, location, result));
    history_t *history = *result;
    history_at(history, input->since, 0);
    for (size_t i = 0; i < history->layers.count; i++)
        TRY(depend_on_all(lineage, history->layers.items[i], user, input,
                          layer_last_step(history, i)));
    return WEIR_OK;
}

static weir_status_t add_contents(lineage_t *lineage, const vertex_t *user, const access_t *folder)
{
    annals_t *annals = lineage->annals;
    accesses_t within = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < annals->runs.count; i++)
        status = lineage_accesses(lineage, &annals->runs.items[i],
                                  ACCESS_COLUMNS " WHERE writes = 1 AND location > ?1 || '/'"
                                                 " AND location < ?1 || '0' GROUP BY location",
                                  CELLS(TEXT(folder->location)), &within);
    history_t *history;
    for (size_t i = 0; status == WEIR_OK && i < within.list.count; i++)
        status = add_layers(lineage, user, folder, within.list.items[i].location, &history);
    free(within.list.items);
    return status;
}

static weir_status_t add_input(lineage_t *lineage, const vertex_t *user, const access_t *input)
{
    history_t *history;
    edition_t *edition;
    TRY(add_layers(lineage, user, input, input->location, &history));
    if (history->layers.count == 0) {
        TRY(upstream_source(lineage, history, input->since, 0, &edition));
        TRY(depend_on_all(lineage, edition, user, input, LAST_STEP));
    }
    return isnan(input->size) ? add_contents(lineage, user, input) : WEIR_OK;
}

static weir_status_t visit_attempt(lineage_t *lineage, vertex_t *vertex, bool is_first, double from)
{
    edition_t *firing = NULL;
    int64_t step;
    if (is_first)
        TRY(lineage_firing(lineage, vertex->run, vertex->attempt, &firing, &step));
    if (firing)
        TRY(depend(lineage, firing, vertex, "fired", NULL, step));
    accesses_t inputs = {0};
    weir_status_t status = lineage_accesses(
        lineage, vertex->run,
        ACCESS_COLUMNS " WHERE attempt = ? AND NOT writes"
                       " AND iif(engine IS NULL, ? AND " INPUT_STANDS ", opened <= ?)",
        CELLS(WHOLE(vertex->attempt), WHOLE(is_first), REAL(vertex->visited)), &inputs);
    for (size_t i = 0; status == WEIR_OK && i < inputs.list.count; i++) {
        const access_t *input = &inputs.list.items[i];
        status = input->is_declared ? add_input(lineage, vertex, input)
                                    : add_reads(lineage, vertex, input, from);
    }
    free(inputs.list.items);
    return status;
}

static weir_status_t take_real(sqlite3_stmt *row, void *real)
{
    *(double *)real = sqlite3_column_double(row, 0);
    return WEIR_OK;
}

/* A step that went unreported may have come from anything that its attempt read. */
static weir_status_t visit_edition(lineage_t *lineage, const vertex_t *vertex)
{
    const edition_t *edition = vertex->edition;
    if (!edition->run)
        return WEIR_OK;
    vertex_t *maker = lineage_attempt(lineage, edition->run, edition->attempt);
    if (!lineage_arc(lineage, maker, vertex, "wrote"))
        return fail_memory();
    double commit = INFINITY;
    bool is_all = vertex->visited >= (double)LAST_STEP;
    if (!edition->is_declared)
        TRY(annals_scan(
            lineage->annals, edition->run,
            is_all ? "SELECT at FROM steps WHERE access = ? AND step <= ?"
                     " ORDER BY step DESC LIMIT 1"
                   : "SELECT at FROM steps WHERE access = ? AND step = ?",
            CELLS(WHOLE(edition->access), WHOLE(is_all ? LAST_STEP : (int64_t)vertex->visited)),
            take_real, &commit));
    return lineage_reach(lineage, maker, commit);
}

weir_status_t upstream_visit(lineage_t *lineage, vertex_t *vertex)
{
    bool is_first = !vertex->is_visited;
    double from = is_first ? -INFINITY : vertex->visited;
    vertex->is_visited = true;
    vertex->visited = vertex->reach;
    return vertex->edition ? visit_edition(lineage, vertex)
                           : visit_attempt(lineage, vertex, is_first, from);
}
