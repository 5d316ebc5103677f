/* Who wrote a location, in all the runs, and whose steps it held at any time. */
#ifndef WEIR_FLOW_PROVENANCE_QUERY_HISTORY_H
#define WEIR_FLOW_PROVENANCE_QUERY_HISTORY_H

#include "flow/provenance/query/topics.h"

#define LAST_STEP INT64_MAX

/* What one writer, or one declared output, put at a location. */
typedef struct edition {
    struct history *history;
    annal_t *run; /* NULL for what was there before any run */
    int64_t access, attempt;
    bool is_declared, has_begun;
    int64_t first_step;
    double since, until;   /* when it began, and when all of it had been replaced */
    double size, modified; /* NaN if they are not known */
    struct vertex *vertex;
} edition_t;

typedef struct history {
    const char *location;
    bool is_read; /* by steps, and so no plain file */
    edition_t original;
    ARRAY_OF(edition_t) editions; /* oldest first */

    /* The editions that showed while `head` editions had begun, newest first, as far as known. */
    size_t head, scanned;
    ARRAY_OF(edition_t *) layers;
} history_t;

/* Set `annals`, and the rest to zero. */
typedef struct histories {
    annals_t *annals;
    names_t by_location;
    ARRAY_OF(history_t *) all;
} histories_t;

weir_status_t history_of(histories_t *histories, const char *location, history_t **history);
void histories_free(histories_t *histories);

/* The history of the question's location, and the time that the question is about. */
weir_status_t history_asked(histories_t *histories, const weir_question_t *question,
                            history_t **history, double *time);

/* The edition that held `step` just before `time`, which may be the original. Afterwards the layers
 * reach at least to that step. */
edition_t *history_at(history_t *history, double time, int64_t step);

/* The last step at which layers[index] shows. */
static inline int64_t layer_last_step(const history_t *history, size_t index)
{
    return index ? history->layers.items[index - 1]->first_step - 1 : LAST_STEP;
}

/* NULL if that access made no edition. */
edition_t *history_find(history_t *history, const annal_t *run, int64_t access, double since);

#endif
