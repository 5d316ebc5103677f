#include "flow/provenance/query/history.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct loading {
    history_t *history;
    annal_t *run;
} loading_t;

static weir_status_t take_edition(sqlite3_stmt *row, void *context)
{
    const loading_t *loading = context;
    edition_t edition = {.history = loading->history,
                         .run = loading->run,
                         .access = sqlite3_column_int64(row, 0),
                         .attempt = sqlite3_column_int64(row, 1),
                         .is_declared = sqlite3_column_int(row, 2),
                         .has_begun = sqlite3_column_int(row, 3),
                         .first_step = sqlite3_column_int64(row, 4),
                         .since = sqlite3_column_double(row, 5),
                         .until = INFINITY,
                         .size = column_real(row, 6),
                         .modified = column_real(row, 7)};
    return ARRAY_PUSH(loading->history->editions, edition) ? WEIR_OK : fail_memory();
}

static int older_first(const void *first, const void *second)
{
    const edition_t *a = first, *b = second;
    return (a->since > b->since) - (a->since < b->since);
}

/* A writer that reported no step left the old ones, unless the next writer found some of its own:
 * it was then killed between a commit and its report. */
static void drop_fruitless(history_t *history)
{
    edition_t *editions = history->editions.items;
    size_t kept = 0, count = history->editions.count;
    for (size_t i = 0; i < count; i++)
        if (editions[i].has_begun ||
            (i + 1 < count && editions[i + 1].first_step > editions[i].first_step))
            editions[kept++] = editions[i];
    history->editions.count = kept;
}

static weir_status_t arrange(history_t *history)
{
    if (history->editions.count == 0)
        return WEIR_OK;
    qsort(history->editions.items, history->editions.count, sizeof(edition_t), older_first);
    drop_fruitless(history);
    if (!ARRAY_RESERVE(history->layers, history->editions.count + 1))
        return fail_memory();
    edition_t **showing = history->layers.items;
    size_t depth = 0;
    showing[depth++] = &history->original;
    for (size_t i = 0; i < history->editions.count; i++) {
        edition_t *edition = &history->editions.items[i];
        while (depth > 0 && showing[depth - 1]->first_step >= edition->first_step)
            showing[--depth]->until = edition->since;
        showing[depth++] = edition;
    }
    return WEIR_OK;
}

weir_status_t history_of(histories_t *histories, const char *location, history_t **result)
{
    annals_t *annals = histories->annals;
    if ((*result = names_find(&histories->by_location, location)))
        return WEIR_OK;
    history_t *history = *result = scratch_take(&annals->memory, sizeof *history);
    location = scratch_text(&annals->memory, location);
    if (!history || !location || !ARRAY_PUSH(histories->all, history))
        return fail_memory();
    *history = (history_t){.location = location,
                           .original = {.history = history,
                                        .since = -INFINITY,
                                        .until = INFINITY,
                                        .size = NAN,
                                        .modified = NAN}};
    for (size_t i = 0; i < annals->runs.count; i++)
        TRY(annals_scan(annals, &annals->runs.items[i],
                        "SELECT id, attempt, engine IS NULL, began NOT NULL, first_step,"
                        " coalesce(began, opened), size, modified FROM accesses a"
                        " WHERE writes = 1 AND location = ? AND " OUTPUT_STANDS,
                        CELLS(TEXT(location)), take_edition,
                        &(loading_t){history, &annals->runs.items[i]}));
    TRY(arrange(history));
    return names_set(&histories->by_location, location, history);
}

void histories_free(histories_t *histories)
{
    for (size_t i = 0; i < histories->all.count; i++) {
        free(histories->all.items[i]->editions.items);
        free((void *)histories->all.items[i]->layers.items);
    }
    free((void *)histories->all.items);
    names_free(&histories->by_location);
}

static place_name_t name_asked(const char *root, const char *location)
{
    const char *engine = NULL;
    static const char *const engines[] = {"stream", "pool", "null"};
    for (size_t i = 0; i < COUNT_OF(engines) && !engine; i++) {
        size_t length = strlen(engines[i]);
        if (strncmp(location, engines[i], length) == 0 && location[length] == ':') {
            engine = engines[i];
            location += length + 1;
        }
    }
    if (engine && engine != engines[0])
        return place_name(root, engine, location);
    char path[2 * PATH_MAX], real[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", *location == '/' ? "" : root, *location == '/' ? "" : "/",
             location);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    place_resolve(path, real);
    return place_name(root, engine, real);
}

weir_status_t history_asked(histories_t *histories, const weir_question_t *question,
                            history_t **history, double *time)
{
    annals_t *annals = histories->annals;
    annal_t *run = NULL;
    if (!question->location || !*question->location)
        return fail(WEIR_INVALID, "the question needs a file, a stream or a pool's array");
    if (question->run || annals->runs.count == 0)
        TRY(annals_find(annals, question->run, &run));
    TRY(history_of(histories, name_asked(annals->root, question->location).s, history));
    size_t count = (*history)->editions.count;
    const edition_t *editions = (*history)->editions.items;
    size_t end = count;
    while (run && end > 0 && editions[end - 1].run != run)
        end--;
    *time = end < count ? editions[end].since : INFINITY;
    if (run && end == 0 && count > 0)
        return fail(WEIR_NOT_FOUND, "%s did not write %s", run->name, (*history)->location);
    return WEIR_OK;
}

/* The editions that had begun before `time`. */
static size_t count_before(const history_t *history, double time)
{
    BISECT(at, history->editions.count, history->editions.items[at].since < time);
    return at;
}

edition_t *history_at(history_t *history, double time, int64_t step)
{
    size_t head = count_before(history, time);
    /* A stream had a writer, even if that host's clock is ahead. */
    if (head == 0 && strncmp(history->location, "stream:", strlen("stream:")) == 0)
        head = MIN(history->editions.count, 1);
    if (head != history->head) {
        history->head = head;
        history->scanned = history->layers.count = 0;
    }
    edition_t **layers = history->layers.items;
    size_t *count = &history->layers.count;
    while (history->scanned < head && (*count == 0 || layers[*count - 1]->first_step > step)) {
        edition_t *edition = &history->editions.items[head - ++history->scanned];
        if (*count == 0 || edition->first_step < layers[*count - 1]->first_step)
            layers[(*count)++] = edition;
    }
    BISECT(at, *count, layers[at]->first_step > step);
    return at < *count ? layers[at] : &history->original;
}

edition_t *history_find(history_t *history, const annal_t *run, int64_t access, double since)
{
    for (size_t i = count_before(history, since); i < history->editions.count; i++) {
        edition_t *edition = &history->editions.items[i];
        if (edition->since > since)
            break;
        if (edition->run == run && edition->access == access)
            return edition;
    }
    return NULL;
}
