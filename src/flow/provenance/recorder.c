#include "flow/provenance/recorder.h"

#include <search.h>
#include <stdlib.h>

#include "flow/provenance/declared.h"
#include "flow/provenance/intake.h"
#include "flow/provenance/places.h"
#include "flow/provenance/secrets.h"
#include "flow/provenance/sitting.h"

/* How much of an attempt is recorded. Files are looked at only once, since they may change. */
enum { UNTOLD, STARTED, ENDED };

/* The outputs of an attempt that is running. */
typedef struct awaited {
    uint64_t attempt;
    double started;
    const char *paths[]; /* and then their texts */
} awaited_t;

struct recorder {
    recorder_setup_t setup;
    char folder[PATH_MAX], root[PATH_MAX];
    clerk_t *clerk;
    roster_t roster;
    intake_t *intake;
    int64_t session, has_skips;
    weir_buffer_t progress; /* a byte for each attempt */
    void *awaited;          /* a tsearch() tree */
    weir_buffer_t texts[3];
};

static int progress_of(const recorder_t *recorder, uint64_t attempt)
{
    return attempt < recorder->progress.size ? recorder->progress.data[attempt] : UNTOLD;
}

static void set_progress(recorder_t *recorder, uint64_t attempt, int progress)
{
    weir_buffer_t *all = &recorder->progress;
    while (all->size <= attempt && attempt <= UINT32_MAX && !all->failed)
        weir_buffer_u8(all, UNTOLD);
    if (attempt < all->size)
        all->data[attempt] = (unsigned char)progress;
}

static weir_status_t take_progress(sqlite3_stmt *row, void *recorder)
{
    set_progress(recorder, (uint64_t)sqlite3_column_int64(row, 0),
                 sqlite3_column_int(row, 1) ? ENDED : STARTED);
    return WEIR_OK;
}

static weir_status_t take_stock(recorder_t *recorder, database_t *database)
{
    TRY(database_open(database, recorder->folder, DATABASE_WRITE));
    TRY(database_run(database, "SELECT coalesce(max(id), 0) + 1 FROM sessions", NO_CELLS,
                     take_whole, &recorder->session));
    TRY(database_run(database, "SELECT EXISTS (SELECT 1 FROM skips)", NO_CELLS, take_whole,
                     &recorder->has_skips));
    return database_run(database, "SELECT id, outcome IS NOT NULL FROM attempts", NO_CELLS,
                        take_progress, recorder);
}

static weir_status_t start(recorder_t *recorder)
{
    database_t database = {0};
    weir_status_t status = take_stock(recorder, &database);
    if (status == WEIR_OK)
        status = clerk_start(&recorder->clerk, &database);
    database_close(&database);
    TRY(status);
    recorder->roster.clerk = recorder->clerk;
    TRY(sitting_record(&recorder->roster, recorder->session, recorder->setup.workflow));
    return intake_open(&recorder->intake, &recorder->setup, &recorder->roster, recorder->root);
}

weir_status_t recorder_open(recorder_t **result, const recorder_setup_t *setup)
{
    recorder_t *recorder = *result = calloc(1, sizeof *recorder);
    if (!recorder)
        return fail_memory();
    recorder->setup = *setup;
    place_resolve(setup->folder, recorder->folder);
    place_resolve(setup->workflow->folder, recorder->root);
    recorder->setup.folder = recorder->folder;
    failure_t failure = {0};
    if (failure_keep(&failure, start(recorder)) != WEIR_OK) {
        (void)recorder_close(recorder, "failed");
        *result = NULL;
    }
    return failure_raise(&failure);
}

weir_status_t recorder_close(recorder_t *recorder, const char *outcome)
{
    if (!recorder)
        return WEIR_OK;
    failure_t failure = {0};
    failure_keep(&failure, intake_close(recorder->intake));
    if (recorder->clerk) {
        clerk_put(recorder->clerk, "UPDATE sessions SET ended = ?, outcome = ? WHERE id = ?",
                  CELLS(REAL(clock_wall()), TEXT(outcome), WHOLE(recorder->session)));
        failure_keep(&failure, clerk_stop(recorder->clerk));
    }
    roster_free(&recorder->roster);
    weir_buffer_free(&recorder->progress);
    tdestroy(recorder->awaited, free);
    for (size_t i = 0; i < COUNT_OF(recorder->texts); i++)
        weir_buffer_free(&recorder->texts[i]);
    free(recorder);
    return failure_raise(&failure);
}

static int compare_attempts(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static void await_outputs(recorder_t *recorder, const attempt_record_t *record)
{
    size_t count = 0, size = 0;
    while (record->outputs && record->outputs[count])
        size += strlen(record->outputs[count++]) + 1;
    awaited_t *awaited =
        count ? calloc(1, sizeof *awaited + (count + 1) * sizeof(char *) + size) : NULL;
    if (!awaited)
        return;
    awaited->attempt = record->attempt;
    awaited->started = record->time;
    char *text = (char *)&awaited->paths[count + 1];
    for (size_t i = 0; i < count; i++) {
        awaited->paths[i] = text;
        text = stpcpy(text, record->outputs[i]) + 1;
    }
    awaited_t **kept = tsearch(awaited, &recorder->awaited, compare_attempts);
    if (!kept || *kept != awaited)
        free(awaited);
}

static cell_t pairs_cell(weir_buffer_t *text, const char *const *pairs, bool is_environment)
{
    return TEXT(pairs && *pairs ? jsontext_print(text, secrets_pairs(pairs, is_environment))
                                : "{}");
}

/* The attempt's own row comes last, since it is what tells a resumed runner that all is there. */
void recorder_started(recorder_t *recorder, const attempt_record_t *record)
{
    int progress = progress_of(recorder, record->attempt);
    if (recorder->has_skips)
        clerk_put(recorder->clerk, "DELETE FROM skips WHERE task = ?", CELLS(TEXT(record->task)));
    if (progress != ENDED)
        await_outputs(recorder, record);
    if (progress != UNTOLD)
        return;
    set_progress(recorder, record->attempt, STARTED);
    declared_record(recorder->clerk, recorder->root,
                    &(declaration_t){.attempt = record->attempt,
                                     .paths = record->inputs,
                                     .started = record->time,
                                     .moment = record->time});
    roster_host(&recorder->roster, record->host);
    cell_t program = TEXT(NULL);
    if (record->command && record->command[0])
        program =
            roster_command(&recorder->roster, record->command[0],
                           record->folder ? record->folder : recorder->root, record->environment);
    weir_buffer_t *texts = recorder->texts;
    clerk_put(recorder->clerk,
              "INSERT OR IGNORE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
              " NULL, NULL, NULL, NULL)",
              CELLS(WHOLE(record->attempt), WHOLE(recorder->session), TEXT(record->task),
                    TEXT(record->module),
                    TEXT(jsontext_print(&texts[0], secrets_command(record->command))),
                    pairs_cell(&texts[1], record->environment, true),
                    pairs_cell(&texts[2], record->parameters, false), TEXT(record->launcher),
                    TEXT(record->host), WHOLE(record->ranks), TEXT(record->log), program,
                    WHOLE_IF(record->cause, record->cause), WHOLE_IF(record->cause, record->step),
                    REAL(record->time)));
}

void recorder_ended(recorder_t *recorder, const ending_record_t *record)
{
    if (progress_of(recorder, record->attempt) == ENDED)
        return;
    set_progress(recorder, record->attempt, ENDED);
    awaited_t **found = tfind(&record->attempt, &recorder->awaited, compare_attempts);
    if (found) {
        awaited_t *awaited = *found;
        declared_record(recorder->clerk, recorder->root,
                        &(declaration_t){.attempt = record->attempt,
                                         .paths = awaited->paths,
                                         .are_outputs = true,
                                         .has_succeeded = strcmp(record->outcome, "done") == 0,
                                         .started = awaited->started,
                                         .moment = record->time});
        tdelete(awaited, &recorder->awaited, compare_attempts);
        free(awaited);
    }
    clerk_put(recorder->clerk,
              "UPDATE attempts SET ended = ?, outcome = ?, code = ?, signal = ? WHERE id = ?",
              CELLS(REAL(record->time), TEXT(record->outcome), WHOLE(record->code),
                    WHOLE(record->signal), WHOLE(record->attempt)));
}

void recorder_skipped(recorder_t *recorder, const char *task, const char *module, const char *why)
{
    recorder->has_skips = true;
    clerk_put(recorder->clerk, "INSERT OR REPLACE INTO skips VALUES (?, ?, ?)",
              CELLS(TEXT(task), TEXT(module), TEXT(why)));
}

void recorder_event(recorder_t *recorder, uint64_t number, double time, const char *text)
{
    clerk_put(recorder->clerk, "INSERT OR IGNORE INTO events VALUES (?, ?, ?)",
              CELLS(WHOLE(number), REAL(time), TEXT(text)));
}

void recorder_tally(recorder_t *recorder, const char *module, const weir_task_counts_t *tally)
{
    clerk_put(recorder->clerk,
              "UPDATE modules SET (waiting, running, done, failed, skipped, stopped) ="
              " (?, ?, ?, ?, ?, ?) WHERE name = ?",
              CELLS(WHOLE(tally->waiting), WHOLE(tally->running), WHOLE(tally->done),
                    WHOLE(tally->failed), WHOLE(tally->skipped), WHOLE(tally->stopped),
                    TEXT(module)));
}

bool recorder_collect(recorder_t *recorder, uint64_t attempt)
{
    return intake_collect(recorder->intake, attempt);
}
