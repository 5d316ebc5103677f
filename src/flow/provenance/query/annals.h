/* The databases of a folder's runs, open for one question. */
#ifndef WEIR_FLOW_PROVENANCE_QUERY_ANNALS_H
#define WEIR_FLOW_PROVENANCE_QUERY_ANNALS_H

#include <weir/provenance.h>

#include "flow/provenance/database.h"
#include "flow/provenance/jsontext.h"
#include "flow/provenance/places.h"

typedef struct annal {
    const char *name, *folder;
    database_t database;
    const char *trouble; /* why it cannot be read, or NULL */
    weir_status_t status;
    double started; /* set by annals_sort() */
} annal_t;

typedef struct annals {
    char root[PATH_MAX];
    ARRAY_OF(annal_t) runs;
    size_t open_count;
    annal_t *last_opened;
    bool is_unsettled; /* a failure came while a runner was writing, and may pass */
    scratch_t memory;
} annals_t;

/* Of all the runs, or `only` of one. Close them even after a failure. */
weir_status_t annals_open(annals_t *annals, const char *folder, const char *only);
void annals_close(annals_t *annals);

/* Puts the newest first. This moves the runs. */
void annals_sort(annals_t *annals);

/* NULL stands for the newest, and sorts them. */
weir_status_t annals_find(annals_t *annals, const char *name, annal_t **run);

bool annal_is_live(const annal_t *run);

/* As database_run(). `take` may end it early with WEIR_END. A run's first failure is its last. */
weir_status_t annals_each(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          row_fn *take, void *context);

/* The same, but a run that cannot be read has no rows. */
weir_status_t annals_scan(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          row_fn *take, void *context);

/* A row_fn that appends an object to a JSON array. A column named "json X" is parsed, and one named
 * "bool X" is true or false. */
weir_status_t take_object(sqlite3_stmt *row, void *array);

/* A row_fn that puts the columns into a JSON object. */
weir_status_t take_fields(sqlite3_stmt *row, void *object);

/* Sets object[key] to the rows, as an array of objects. */
weir_status_t annals_list(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          json_t *object, const char *key);

/* [{"run", "error"}] of those that could not be read. */
json_t *annals_unread(const annals_t *annals);

/* Of the column, or "" for NULL. */
static inline const char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

/* NaN for NULL. */
static inline double column_real(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

#endif
