/* A graph of attempts and editions, which grows from its subjects: toward their causes in
 * upstream.c, and toward their effects in downstream.c.
 *
 * A step comes from all that its attempt had read before the commit. So each vertex has a reach, in
 * time or in steps, and is visited again only for what that has gained. */
#ifndef WEIR_FLOW_PROVENANCE_QUERY_LINEAGE_H
#define WEIR_FLOW_PROVENANCE_QUERY_LINEAGE_H

#include "flow/provenance/query/history.h"

typedef struct vertex {
    size_t id;
    edition_t *edition; /* NULL for an attempt */
    annal_t *run;
    int64_t attempt;
    bool is_subject, has_changed;

    bool is_queued, is_reached, is_visited;
    double reach, visited;
} vertex_t;

typedef struct step_range {
    int64_t first, last;
} step_range_t;

typedef struct arc {
    const vertex_t *from, *to;
    const char *kind; /* "wrote", "read" or "fired" */
    bool has_changed;
    json_t *variables; /* as keys */
    ARRAY_OF(step_range_t) steps;
} arc_t;

typedef struct lineage {
    annals_t *annals;
    histories_t histories;
    bool is_upstream;
    names_t by_key;
    ARRAY_OF(vertex_t *) vertices;
    ARRAY_OF(vertex_t *) queue;
    ARRAY_OF(arc_t *) arcs;
    arc_t *last_arc;
} lineage_t;

/* These give NULL if out of memory, and take NULL likewise. */
vertex_t *lineage_edition(lineage_t *lineage, edition_t *edition);
vertex_t *lineage_attempt(lineage_t *lineage, annal_t *run, int64_t attempt);
arc_t *lineage_arc(lineage_t *lineage, const vertex_t *from, const vertex_t *to, const char *kind);

/* `variable` may be NULL. */
weir_status_t arc_add(arc_t *arc, const char *variable, int64_t first_step, int64_t last_step);

/* Queues the vertex if this is further than it has been reached: upstream more, downstream less. */
weir_status_t lineage_reach(lineage_t *lineage, vertex_t *vertex, double reach);

/* A row of `accesses`. */
typedef struct access {
    int64_t id, attempt;
    const char *location;
    bool is_declared;
    double since, size, modified;
} access_t;

typedef struct accesses {
    ARRAY_OF(access_t) list; /* the caller frees its items */
    scratch_t *memory;
} accesses_t;

#define ACCESS_COLUMNS                                                                             \
    "SELECT a.id, a.attempt, a.location, a.engine IS NULL, coalesce(a.began, a.opened), a.size,"   \
    " a.modified FROM accesses a"

/* Whether the declared input `a` counts. It yields to what was read there, and to the step there
 * that fired the attempt. */
#define INPUT_STANDS                                                                               \
    "NOT EXISTS (SELECT 1 FROM accesses p INDEXED BY accesses_by_attempt CROSS JOIN reads"         \
    " ON access = p.id WHERE p.attempt = a.attempt"                                                \
    " AND p.location IN (a.location, 'stream:' || a.location))"                                    \
    " AND NOT EXISTS (SELECT 1 FROM attempts t CROSS JOIN accesses w INDEXED BY "                  \
    "accesses_by_attempt"                                                                          \
    " ON w.attempt = t.cause AND w.writes AND w.location IN (a.location, 'stream:' || a.location)" \
    " WHERE t.id = a.attempt)"

/* Adds the rows of a statement that starts with ACCESS_COLUMNS. */
weir_status_t lineage_accesses(lineage_t *lineage, annal_t *run, const char *sql, cells_t cells,
                               accesses_t *accesses);

/* The edition and step that fired an attempt. *edition is NULL if none did. */
weir_status_t lineage_firing(lineage_t *lineage, annal_t *run, int64_t attempt, edition_t **edition,
                             int64_t *step);

/* Whether a declared input differed from what the edition's maker had left. */
bool edition_differs(const edition_t *edition, double size, double modified);

/* Cuts a location to its folder. False if there is none. */
bool cut_to_folder(char *location);

/* The edition that holds a step there, or else that of a declared folder around it. */
weir_status_t upstream_source(lineage_t *lineage, history_t *history, double time, int64_t step,
                              edition_t **edition);
weir_status_t upstream_visit(lineage_t *lineage, vertex_t *vertex);

/* Adds what used those steps of the edition, and only that variable unless it is NULL. */
weir_status_t downstream_spread(lineage_t *lineage, edition_t *edition, const char *variable,
                                step_range_t steps);
weir_status_t downstream_visit(lineage_t *lineage, vertex_t *vertex);

/* Puts the graph into an answer. */
weir_status_t lineage_describe(lineage_t *lineage, json_t *answer);
void lineage_free(lineage_t *lineage);

#endif
