/* A run's provenance.db: opening it, and its prepared statements. */
#ifndef WEIR_FLOW_PROVENANCE_DATABASE_H
#define WEIR_FLOW_PROVENANCE_DATABASE_H

#include <sqlite3.h>

#include "base/support.h"

#define DATABASE_NAME "provenance.db"

/* A statement's parameter. NaN and NULL text are SQL's NULL. */
typedef struct cell {
    int type; /* SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT */
    union {
        int64_t whole;
        double real;
        const char *text;
    };
} cell_t;

#define WHOLE(value) ((cell_t){SQLITE_INTEGER, .whole = (int64_t)(value)})
#define REAL(value) ((cell_t){SQLITE_FLOAT, .real = (value)})
#define TEXT(value) ((cell_t){SQLITE_TEXT, .text = (value)})
#define WHOLE_IF(condition, value) ((condition) ? WHOLE(value) : TEXT(NULL))

/* The parameters ?1, ?2 and so on. */
typedef struct cells {
    const cell_t *items;
    size_t count;
} cells_t;

#define CELLS(...) ((cells_t){(cell_t[]){__VA_ARGS__}, COUNT_OF(((cell_t[]){__VA_ARGS__}))})
#define NO_CELLS ((cells_t){0})

typedef struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
} prepared_t;

/* All zeros is a closed one. One thread at a time may use it. */
typedef struct database {
    sqlite3 *handle;
    char *path;
    bool is_blank; /* its runner has yet to make the tables */
    ARRAY_OF(prepared_t) prepared;
} database_t;

typedef enum database_mode {
    DATABASE_READ,
    DATABASE_RECOVER, /* may take back the half-written change of a runner that was killed */
    DATABASE_WRITE    /* creates it if need be */
} database_mode_t;

/* Close it even after a failure. Fails with WEIR_UNSUPPORTED if it is of a later version. */
weir_status_t database_open(database_t *database, const char *folder, database_mode_t mode);
void database_close(database_t *database);

typedef weir_status_t row_fn(sqlite3_stmt *row, void *context);

/* Runs a statement, and gives each row to `take`, which may be NULL and must not use the database.
 * `sql` is a literal, which is prepared once. Fails with WEIR_BUSY if another process is in the
 * way.
 */
weir_status_t database_run(database_t *database, const char *sql, cells_t cells, row_fn *take,
                           void *context);

/* A row_fn that sets an int64_t from the first column. */
weir_status_t take_whole(sqlite3_stmt *row, void *whole);

/* The number that stands for a name, a location or a program in the tables. */
int64_t text_id(const char *text);

#endif
