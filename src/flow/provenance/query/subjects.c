/* The topics that are graphs: from the question to the vertices that they grow from. */
#include <inttypes.h>
#include <stdio.h>

#include "flow/provenance/query/lineage.h"

static bool has_changed(const char *root, const edition_t *edition)
{
    const char *location = edition->history->location;
    char path[3 * PATH_MAX];
    struct stat about;
    snprintf(path, sizeof path, "%s/%s", *location == '/' ? "" : root, location);
    return stat(path, &about) == 0 &&
           edition_differs(edition, (double)about.st_size, seconds_of(about.st_mtim));
}

/* Lowers steps->last to the last that has the variable, or to -1 if none has. */
static weir_status_t narrow(annals_t *annals, const edition_t *edition, const char *variable,
                            step_range_t *steps)
{
    if (!edition->run || edition->is_declared)
        return WEIR_OK;
    cell_t cells[] = {WHOLE(edition->access), WHOLE(steps->first), WHOLE(steps->last),
                      WHOLE(variable ? text_id(variable) : 0)};
    steps->last = -1;
    return annals_scan(annals, edition->run,
                       variable ? "SELECT step FROM samples WHERE access = ?1 AND variable = ?4"
                                  " AND step BETWEEN ?2 AND ?3 ORDER BY step DESC LIMIT 1"
                                : "SELECT step FROM steps WHERE access = ?1"
                                  " AND step BETWEEN ?2 AND ?3 ORDER BY step DESC LIMIT 1",
                       (cells_t){cells, variable ? 4 : 3}, take_whole, &steps->last);
}

static weir_status_t add_subject(lineage_t *lineage, const weir_question_t *question,
                                 edition_t *edition, int64_t last_shown)
{
    step_range_t steps = {edition->first_step, last_shown};
    if (question->has_step)
        steps = (step_range_t){(int64_t)question->step, (int64_t)question->step};
    /* What a later writer has added to is there, whether or not it was all reported. */
    if (question->variable || (question->has_step && last_shown == LAST_STEP))
        TRY(narrow(lineage->annals, edition, question->variable, &steps));
    if (steps.last < steps.first)
        return WEIR_OK;
    vertex_t *vertex = lineage_edition(lineage, edition);
    if (!vertex)
        return fail_memory();
    vertex->is_subject = true;
    vertex->has_changed = has_changed(lineage->annals->root, edition);
    return lineage->is_upstream ? lineage_reach(lineage, vertex, (double)steps.last)
                                : downstream_spread(lineage, edition, question->variable, steps);
}

static weir_status_t refuse(const lineage_t *lineage, const weir_question_t *question,
                            const history_t *history)
{
    char step[48] = "";
    if (question->has_step)
        snprintf(step, sizeof step, "step %" PRIu64 " of ", question->step);
    bool has_unread = false;
    for (size_t i = 0; i < lineage->annals->runs.count; i++)
        has_unread |= lineage->annals->runs.items[i].trouble != NULL;
    const char *variable = question->variable;
    return fail(WEIR_NOT_FOUND, "no run in %s%s made %s%s%s%s%s", lineage->annals->root,
                has_unread ? " that can be read" : "", variable ? "'" : "",
                variable ? variable : "", variable ? "' in " : "", step, history->location);
}

/* Spreading moves the layers, so each is looked up anew. */
static weir_status_t add_location(lineage_t *lineage, const weir_question_t *question)
{
    history_t *history;
    double time;
    TRY(history_asked(&lineage->histories, question, &history, &time));
    for (int64_t last = LAST_STEP; last >= 0;) {
        edition_t *edition = history_at(history, time, last);
        if (lineage->is_upstream && last == LAST_STEP)
            TRY(upstream_source(lineage, history, time, last, &edition));
        int64_t step = (int64_t)question->step;
        if ((edition->run || !lineage->is_upstream) &&
            (!question->has_step || (step >= edition->first_step && step <= last)))
            TRY(add_subject(lineage, question, edition, last));
        last = edition->first_step - 1;
    }
    return lineage->vertices.count ? WEIR_OK : refuse(lineage, question, history);
}

static weir_status_t add_attempt(lineage_t *lineage, const weir_question_t *question)
{
    annal_t *run;
    int64_t exists = 0;
    TRY(annals_find(lineage->annals, question->run, &run));
    TRY(annals_each(lineage->annals, run, "SELECT 1 FROM attempts WHERE id = ?",
                    CELLS(WHOLE(question->attempt)), take_whole, &exists));
    if (!exists)
        return fail(WEIR_NOT_FOUND, "%s has no attempt %" PRIu64, run->name, question->attempt);
    vertex_t *vertex = lineage_attempt(lineage, run, (int64_t)question->attempt);
    if (vertex)
        vertex->is_subject = true;
    return lineage_reach(lineage, vertex, lineage->is_upstream ? INFINITY : -INFINITY);
}

static weir_status_t trace(annals_t *annals, const weir_question_t *question, bool is_upstream,
                           json_t *answer)
{
    lineage_t lineage = {.annals = annals, .histories.annals = annals, .is_upstream = is_upstream};
    weir_status_t status =
        (question->attempt && !question->location ? add_attempt : add_location)(&lineage, question);
    for (size_t i = 0; status == WEIR_OK && i < lineage.queue.count; i++) {
        if (question->limit && lineage.vertices.count >= question->limit)
            break;
        vertex_t *vertex = lineage.queue.items[i];
        vertex->is_queued = false;
        status = (is_upstream ? upstream_visit : downstream_visit)(&lineage, vertex);
    }
    if (status == WEIR_OK)
        status = lineage_describe(&lineage, answer);
    lineage_free(&lineage);
    return status;
}

weir_status_t topic_made(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    return trace(annals, question, true, answer);
}

weir_status_t topic_used(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    return trace(annals, question, false, answer);
}
