#include "flow/provenance/query/lineage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static vertex_t *add_vertex(lineage_t *lineage, vertex_t vertex)
{
    vertex.id = lineage->vertices.count;
    vertex_t *kept = scratch_copy(&lineage->annals->memory, &vertex, sizeof vertex);
    return kept && ARRAY_PUSH(lineage->vertices, kept) ? kept : NULL;
}

static void *remember(lineage_t *lineage, const char *key, void *value)
{
    key = scratch_text(&lineage->annals->memory, key);
    return key && value && names_set(&lineage->by_key, key, value) == WEIR_OK ? value : NULL;
}

vertex_t *lineage_edition(lineage_t *lineage, edition_t *edition)
{
    if (!edition->vertex)
        edition->vertex = add_vertex(
            lineage,
            (vertex_t){.edition = edition, .run = edition->run, .attempt = edition->attempt});
    return edition->vertex;
}

vertex_t *lineage_attempt(lineage_t *lineage, annal_t *run, int64_t attempt)
{
    char key[64];
    snprintf(key, sizeof key, "%p %" PRIx64, (void *)run, attempt);
    vertex_t *vertex = names_find(&lineage->by_key, key);
    return vertex ? vertex
                  : remember(lineage, key,
                             add_vertex(lineage, (vertex_t){.run = run, .attempt = attempt}));
}

arc_t *lineage_arc(lineage_t *lineage, const vertex_t *from, const vertex_t *to, const char *kind)
{
    arc_t *arc = lineage->last_arc;
    if (!from || !to)
        return NULL;
    if (arc && arc->from == from && arc->to == to && strcmp(arc->kind, kind) == 0)
        return arc;
    char key[64];
    snprintf(key, sizeof key, "%s %zx %zx", kind, from->id, to->id);
    if (!(arc = names_find(&lineage->by_key, key))) {
        arc = scratch_copy(&lineage->annals->memory, &(arc_t){.from = from, .to = to, .kind = kind},
                           sizeof *arc);
        arc = arc && ARRAY_PUSH(lineage->arcs, arc) ? remember(lineage, key, arc) : NULL;
    }
    return lineage->last_arc = arc;
}

weir_status_t arc_add(arc_t *arc, const char *variable, int64_t first_step, int64_t last_step)
{
    if (!arc)
        return fail_memory();
    if (variable && !arc->variables)
        arc->variables = json_object();
    if (variable && !json_object_get(arc->variables, variable) &&
        json_object_set_new_nocheck(arc->variables, variable, json_null()) != 0)
        return fail_memory();
    if (!ARRAY_RESERVE(arc->steps, arc->steps.count + 1))
        return fail_memory();
    step_range_t *last = &arc->steps.items[arc->steps.count ? arc->steps.count - 1 : 0];
    if (arc->steps.count == 0 || first_step < last->first || first_step - 1 > last->last)
        arc->steps.items[arc->steps.count++] = (step_range_t){first_step, last_step};
    else
        last->last = MAX(last->last, last_step);
    return WEIR_OK;
}

weir_status_t lineage_reach(lineage_t *lineage, vertex_t *vertex, double reach)
{
    if (!vertex)
        return fail_memory();
    if (vertex->is_reached &&
        !(lineage->is_upstream ? reach > vertex->reach : reach < vertex->reach))
        return WEIR_OK;
    vertex->is_reached = true;
    vertex->reach = reach;
    vertex->is_queued = vertex->is_queued || ARRAY_PUSH(lineage->queue, vertex);
    return vertex->is_queued ? WEIR_OK : fail_memory();
}

static weir_status_t take_access(sqlite3_stmt *row, void *context)
{
    accesses_t *accesses = context;
    access_t access = {sqlite3_column_int64(row, 0),
                       sqlite3_column_int64(row, 1),
                       scratch_text(accesses->memory, column_text(row, 2)),
                       sqlite3_column_int(row, 3),
                       sqlite3_column_double(row, 4),
                       column_real(row, 5),
                       column_real(row, 6)};
    return access.location && ARRAY_PUSH(accesses->list, access) ? WEIR_OK : fail_memory();
}

weir_status_t lineage_accesses(lineage_t *lineage, annal_t *run, const char *sql, cells_t cells,
                               accesses_t *accesses)
{
    accesses->memory = &lineage->annals->memory;
    return annals_scan(lineage->annals, run, sql, cells, take_access, accesses);
}

/* Of the cause's destinations that have the step, it is the one that the attempt turned to. */
weir_status_t lineage_firing(lineage_t *lineage, annal_t *run, int64_t attempt, edition_t **edition,
                             int64_t *step)
{
    *edition = NULL;
    *step = -1;
    TRY(annals_scan(lineage->annals, run, "SELECT step FROM attempts WHERE id = ? AND cause",
                    CELLS(WHOLE(attempt)), take_whole, step));
    if (*step < 0)
        return WEIR_OK;
    accesses_t found = {0};
    weir_status_t status = lineage_accesses(
        lineage, run,
        ACCESS_COLUMNS
        " INDEXED BY accesses_by_attempt CROSS JOIN steps ON access = a.id AND step = ?2"
        " WHERE a.attempt = (SELECT cause FROM attempts WHERE id = ?1) ORDER BY EXISTS"
        " (SELECT 1 FROM accesses b WHERE b.attempt = ?1 AND (b.location = a.location"
        " OR 'stream:' || b.location = a.location)) DESC, a.opened LIMIT 1",
        CELLS(WHOLE(attempt), WHOLE(*step)), &found);
    history_t *history;
    const access_t *access = found.list.count ? found.list.items : NULL;
    if (status == WEIR_OK && access &&
        (status = history_of(&lineage->histories, access->location, &history)) == WEIR_OK)
        *edition = history_find(history, run, access->id, access->since);
    free(found.list.items);
    return status;
}

bool edition_differs(const edition_t *edition, double size, double modified)
{
    return !isnan(edition->size) && !isnan(size) &&
           (edition->size != size || edition->modified != modified);
}

bool cut_to_folder(char *location)
{
    char *slash = strrchr(location, '/');
    if (slash)
        *slash = '\0';
    return slash && *location && strncmp(location, "stream:", strlen("stream:")) != 0;
}

/* ---- The answer ---- */

static weir_status_t describe_vertex(annals_t *annals, const vertex_t *vertex, json_t *nodes)
{
    const edition_t *edition = vertex->edition;
    json_t *node = json_pack("{sI ss sb so so}", "id", (json_int_t)vertex->id, "kind",
                             !edition                                    ? "attempt"
                             : edition->run && edition->is_declared      ? "file"
                             : edition->run || edition->history->is_read ? "data"
                                                                         : "file",
                             "subject", vertex->is_subject, "run",
                             jsontext_of(vertex->run ? vertex->run->name : NULL), "attempt",
                             vertex->run ? json_integer(vertex->attempt) : json_null());
    if (json_array_append_new(nodes, node) != 0)
        return fail_memory();
    if (!edition)
        return annals_scan(annals, vertex->run, ATTEMPT_COLUMNS " WHERE t.id = ?",
                           CELLS(WHOLE(vertex->attempt)), take_fields, node);
    json_t *fields =
        json_pack("{so sI so so sb}", "location", jsontext_of(edition->history->location),
                  "first_step", (json_int_t)edition->first_step, "size",
                  isnan(edition->size) ? json_null() : json_integer((json_int_t)edition->size),
                  "modified", jsontext_real(edition->modified), "changed", vertex->has_changed);
    return json_object_update_new(node, fields) == 0 ? WEIR_OK : fail_memory();
}

static int earlier_first(const void *first, const void *second)
{
    const step_range_t *a = first, *b = second;
    return (a->first > b->first) - (a->first < b->first);
}

static json_t *describe_steps(arc_t *arc)
{
    json_t *ranges = json_array();
    step_range_t *steps = arc->steps.items;
    if (arc->steps.count > 1)
        qsort(steps, arc->steps.count, sizeof *steps, earlier_first);
    for (size_t i = 0; i < arc->steps.count;) {
        step_range_t range = steps[i];
        for (; i < arc->steps.count && steps[i].first - 1 <= range.last; i++)
            range.last = MAX(range.last, steps[i].last);
        json_array_append_new(ranges,
                              json_pack("[II]", (json_int_t)range.first, (json_int_t)range.last));
    }
    return ranges;
}

static json_t *describe_arc(arc_t *arc)
{
    json_t *variables = json_array();
    for (void *at = json_object_iter(arc->variables); at;
         at = json_object_iter_next(arc->variables, at))
        json_array_append_new(variables, jsontext_of(json_object_iter_key(at)));
    return json_pack("{sI sI ss so so sb}", "from", (json_int_t)arc->from->id, "to",
                     (json_int_t)arc->to->id, "kind", arc->kind, "variables", variables, "steps",
                     describe_steps(arc), "changed", arc->has_changed);
}

weir_status_t lineage_describe(lineage_t *lineage, json_t *answer)
{
    if (json_object_update_new(answer, json_pack("{s[] s[]}", "nodes", "edges")) != 0)
        return fail_memory();
    for (size_t i = 0; i < lineage->vertices.count; i++)
        TRY(describe_vertex(lineage->annals, lineage->vertices.items[i],
                            json_object_get(answer, "nodes")));
    for (size_t i = 0; i < lineage->arcs.count; i++)
        if (json_array_append_new(json_object_get(answer, "edges"),
                                  describe_arc(lineage->arcs.items[i])) != 0)
            return fail_memory();
    json_object_set_new(answer, "unread", annals_unread(lineage->annals));
    return WEIR_OK;
}

void lineage_free(lineage_t *lineage)
{
    for (size_t i = 0; i < lineage->arcs.count; i++) {
        json_decref(lineage->arcs.items[i]->variables);
        free(lineage->arcs.items[i]->steps.items);
    }
    free((void *)lineage->arcs.items);
    free((void *)lineage->queue.items);
    free((void *)lineage->vertices.items);
    names_free(&lineage->by_key);
    histories_free(&lineage->histories);
}
