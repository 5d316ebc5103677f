/* The topics that describe a run as a whole. */
#include "flow/provenance/query/topics.h"

#define TALLY(of)                                                                                  \
    "json_object('waiting', " of "(waiting), 'running', " of "(running), 'done', " of "(done),"    \
    " 'failed', " of "(failed), 'skipped', " of "(skipped), 'stopped', " of "(stopped))"           \
    " AS 'json tasks'"

static weir_status_t read_summary(annals_t *annals, annal_t *run, json_t *summary)
{
    TRY(annals_each(annals, run,
                    "SELECT workflow, outcome AS state, (SELECT min(started) FROM sessions)"
                    " AS started, ended, host FROM sessions ORDER BY id DESC LIMIT 1",
                    NO_CELLS, take_fields, summary));
    return annals_each(annals, run, "SELECT " TALLY("sum") " FROM modules HAVING count(*)",
                       NO_CELLS, take_fields, summary);
}

/* A runner that has only just begun has recorded nothing, and so every field has a default. */
static weir_status_t summarise(annals_t *annals, annal_t *run, json_t *summary)
{
    json_t *defaults =
        json_pack("{so sn sn sn sn sn s{si si si si si si}}", "run", jsontext_of(run->name),
                  "workflow", "state", "started", "ended", "host", "tasks", "waiting", 0, "running",
                  0, "done", 0, "failed", 0, "skipped", 0, "stopped", 0);
    if (json_object_update_new(summary, defaults) != 0)
        return fail_memory();
    TRY(read_summary(annals, run, summary));
    if (json_is_string(json_object_get(summary, "state")))
        return WEIR_OK;
    bool is_live = annal_is_live(run);
    if (!is_live) /* it may have ended in between */
        TRY(read_summary(annals, run, summary));
    if (!json_is_string(json_object_get(summary, "state")))
        json_object_set_new(summary, "state", json_string(is_live ? "running" : "lost"));
    return WEIR_OK;
}

weir_status_t topic_runs(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    (void)question;
    json_t *runs = json_array();
    if (json_object_set_new(answer, "runs", runs) != 0)
        return fail_memory();
    annals_sort(annals);
    for (size_t i = 0; i < annals->runs.count; i++) {
        annal_t *run = &annals->runs.items[i];
        json_t *summary = json_object();
        if (json_array_append_new(runs, summary) != 0)
            return fail_memory();
        weir_status_t status = summarise(annals, run, summary);
        if (!run->trouble) {
            TRY(status);
            continue;
        }
        json_object_set_new(summary, "state", json_string("damaged"));
        json_object_set_new(summary, "error", jsontext_of(run->trouble));
    }
    return WEIR_OK;
}

#define VERSIONS                                                                                   \
    "WITH numbered AS (SELECT version AS id, row_number() OVER (ORDER BY min(id)) AS number,"      \
    " min(started) AS since FROM sessions GROUP BY version) "

weir_status_t topic_run(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    annal_t *run;
    TRY(annals_find(annals, question->run, &run));
    TRY(summarise(annals, run, answer));
    json_object_set_new(answer, "folder", jsontext_of(run->folder));
    json_object_set_new(answer, "plan", json_null());
    TRY(annals_each(annals, run,
                    "SELECT plan AS 'json plan' FROM sessions s CROSS JOIN versions v"
                    " ON v.id = version ORDER BY s.id DESC LIMIT 1",
                    NO_CELLS, take_fields, answer));
    TRY(annals_list(annals, run, "SELECT name, " TALLY("") " FROM modules ORDER BY position",
                    NO_CELLS, answer, "modules"));
    TRY(annals_list(annals, run,
                    VERSIONS "SELECT number AS version, since, text FROM numbered"
                             " JOIN versions USING (id) ORDER BY number",
                    NO_CELLS, answer, "versions"));
    return annals_list(annals, run,
                       VERSIONS
                       "SELECT s.id AS session, number AS version, started, ended, outcome,"
                       " host FROM sessions s JOIN numbered n ON n.id = s.version"
                       " ORDER BY s.id",
                       NO_CELLS, answer, "sessions");
}

static void merge_into_each(json_t *rows, const char *key)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_update(row, json_object_get(row, key));
        json_object_del(row, key);
    }
}

static weir_status_t take_text(sqlite3_stmt *row, void *array)
{
    return json_array_append_new(array, jsontext_of(column_text(row, 0))) ? fail_memory() : WEIR_OK;
}

weir_status_t topic_system(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    annal_t *run;
    TRY(annals_find(annals, question->run, &run));
    json_object_set_new(answer, "run", jsontext_of(run->name));
    json_object_set_new(answer, "hosts", json_array());
    TRY(annals_each(annals, run, "SELECT name FROM hosts ORDER BY name", NO_CELLS, take_text,
                    json_object_get(answer, "hosts")));
    TRY(annals_list(annals, run,
                    "SELECT path, size, modified, build AS 'json build' FROM programs"
                    " ORDER BY path, modified",
                    NO_CELLS, answer, "programs"));
    TRY(annals_list(annals, run,
                    "SELECT id AS session, started, host, system AS 'json system' FROM sessions"
                    " ORDER BY id",
                    NO_CELLS, answer, "sessions"));
    merge_into_each(json_object_get(answer, "programs"), "build");
    merge_into_each(json_object_get(answer, "sessions"), "system");
    return WEIR_OK;
}
