/* Each topic fills in the answer's object. */
#ifndef WEIR_FLOW_PROVENANCE_QUERY_TOPICS_H
#define WEIR_FLOW_PROVENANCE_QUERY_TOPICS_H

#include "flow/provenance/query/annals.h"

typedef weir_status_t topic_fn(annals_t *annals, const weir_question_t *question, json_t *answer);

topic_fn topic_runs, topic_run, topic_system, topic_attempts, topic_skips, topic_events, topic_data;
topic_fn topic_made, topic_used, topic_series, topic_attributes, topic_ranks;

#define ATTEMPT_COLUMNS                                                                            \
    "SELECT t.id AS attempt, task, module, coalesce(t.outcome, 'running') AS state, code, signal," \
    " t.started AS started, t.ended AS ended, command AS 'json command',"                          \
    " parameters AS 'json parameters', environment AS 'json environment', launcher,"               \
    " coalesce((SELECT host FROM accesses a WHERE a.attempt = t.id AND host NOT NULL), t.host,"    \
    " (SELECT host FROM sessions s WHERE s.id = session AND launcher NOT IN ('srun', 'sbatch')))"  \
    " AS host, ranks, log, (SELECT path FROM programs p WHERE p.id = program) AS program, cause,"  \
    " step, session FROM attempts t"

/* Whether the access `a`, which writes, counts: a declaration yields to a writer's own report. */
#define OUTPUT_STANDS                                                                              \
    "(a.engine NOT NULL OR NOT EXISTS (SELECT 1 FROM accesses w INDEXED BY accesses_by_attempt"    \
    " WHERE w.attempt = a.attempt AND w.location = a.location AND w.writes AND w.engine NOT "      \
    "NULL))"

/* The variables of the access ?1, each as it last was. */
#define VARIABLES_OF_ACCESS                                                                        \
    "SELECT name, type, kind, constant AS 'bool constant', shape AS 'json shape' FROM"             \
    " (SELECT *, max(step) FROM shapes WHERE access = ?1 GROUP BY variable)"                       \
    " CROSS JOIN names ON id = variable ORDER BY name"

#endif
