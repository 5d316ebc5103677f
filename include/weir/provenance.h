/* What the runs of a folder's workflows did, and where their results came from. Link with
 * -lweir-flow. docs/workflows/provenance.md gives the form of each answer. */
#ifndef WEIR_PROVENANCE_H
#define WEIR_PROVENANCE_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_topic {
    WEIR_TOPIC_RUNS = 1, /* all of them, newest first, with their states and tallies */

    /* Of one run. */
    WEIR_TOPIC_RUN = 2,      /* also its plan, its modules and the versions of its file */
    WEIR_TOPIC_SYSTEM = 3,   /* hosts, programs, source commit and environment */
    WEIR_TOPIC_ATTEMPTS = 4, /* these four come in pages */
    WEIR_TOPIC_SKIPS = 5,
    WEIR_TOPIC_EVENTS = 6,
    WEIR_TOPIC_DATA = 7, /* the files, streams and pools that it wrote */

    /* Of a location, across all the runs. */
    WEIR_TOPIC_MADE = 8,    /* what made it, and what that came from, as a graph */
    WEIR_TOPIC_USED = 9,    /* what used it, and what came of that */
    WEIR_TOPIC_SERIES = 10, /* a variable's min, max and mean by step; without one, the variables */
    WEIR_TOPIC_ATTRIBUTES = 11, /* each value that they have had; with a step, those in force */
    WEIR_TOPIC_RANKS = 12 /* an array's min and max on each rank, in a step or else its last */
} weir_topic_t;

/* What does not bear on the topic is passed over. */
typedef struct weir_question {
    size_t size; /* sizeof(weir_question_t) */

    /* Such as "heat.2"; NULL: the newest. With a location, it means the data as that run left it,
     * and NULL the data as it is now. */
    const char *run;

    /* A path, absolute or from the folder; "stream:PATH"; or "pool:/POOL/NAME". It has no options
     * and no escapes. */
    const char *location;
    const char *variable;
    bool has_step;
    uint64_t step; /* for a series, the first */

    /* Only that attempt, or its data. With no location, it is the subject of a graph. */
    uint64_t attempt;
    const char *module; /* only attempts of that module */
    const char *state;  /* only attempts in that state, such as "failed" */
    bool newest_first;  /* of attempts */

    uint64_t after;  /* the `next` of the page before; 0 for the first */
    uint64_t offset; /* items to pass over then, at the cost of reading them */
    /* The items in a page, or 1,000 if it is 0. For a series, the most points, each of which then
     * sums up several steps; 0: every step. A graph stops growing once it has so many nodes. */
    uint64_t limit;
    uint64_t end_step; /* unless 0: a series stops before this one */
} weir_question_t;

#define WEIR_QUESTION(...) WEIR_SIZED(weir_question_t, __VA_ARGS__)

/* Appends the answer as a JSON object, without a zero byte. `folder` has the workflows' files and
 * their weir-runs. `question` may be NULL. Any thread may ask at any time, and no run waits for it.
 *
 * Fails with WEIR_NOT_FOUND (no such run, or nothing recorded of that location, variable or step),
 * WEIR_CORRUPT, or WEIR_UNSUPPORTED (the run is of a later Weir). An answer on all the runs instead
 * names those that it could not read. */
WEIR_API weir_status_t weir_provenance(const char *folder, weir_topic_t topic,
                                       const weir_question_t *question, weir_buffer_t *json);

#ifdef __cplusplus
}
#endif

#endif
