#include "flow/provenance/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { SCHEMA_VERSION = 1, APPLICATION_ID = 0x57656972 /* "Weir" */ };

/* docs/formats/provenance.md explains the tables. Half a schema would keep a run from resuming. */
static const char schema[] =
    "BEGIN;"
    "PRAGMA application_id = 1466263922; PRAGMA user_version = 1;"
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, text TEXT, plan TEXT);"
    "CREATE TABLE sessions (id INTEGER PRIMARY KEY, version INTEGER, workflow TEXT, started REAL,"
    " ended REAL, outcome TEXT, host TEXT, system TEXT);"
    "CREATE TABLE modules (name TEXT PRIMARY KEY, position INTEGER, waiting INTEGER DEFAULT 0,"
    " running INTEGER DEFAULT 0, done INTEGER DEFAULT 0, failed INTEGER DEFAULT 0,"
    " skipped INTEGER DEFAULT 0, stopped INTEGER DEFAULT 0);"
    "CREATE TABLE attempts (id INTEGER PRIMARY KEY, session INTEGER, task TEXT, module TEXT,"
    " command TEXT, environment TEXT, parameters TEXT, launcher TEXT, host TEXT, ranks INTEGER,"
    " log TEXT, program INTEGER, cause INTEGER, step INTEGER, started REAL, ended REAL,"
    " outcome TEXT, code INTEGER, signal INTEGER);"
    "CREATE INDEX attempts_by_module ON attempts (module);"
    "CREATE INDEX attempts_by_cause ON attempts (cause, step) WHERE cause IS NOT NULL;"
    "CREATE TABLE skips (task TEXT UNIQUE, module TEXT, why TEXT);"
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, text TEXT);"
    "CREATE TABLE programs (id INTEGER PRIMARY KEY, path TEXT, size INTEGER, modified REAL,"
    " build TEXT);"
    "CREATE TABLE hosts (name TEXT PRIMARY KEY);"
    "CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT);"
    "CREATE TABLE accesses (id INTEGER PRIMARY KEY, attempt INTEGER, location TEXT, writes INTEGER,"
    " engine TEXT, name TEXT, host TEXT, program INTEGER, ranks INTEGER, first_step INTEGER,"
    " visible INTEGER, opened REAL, began REAL, closed REAL, finished INTEGER, size INTEGER,"
    " modified REAL);"
    "CREATE INDEX accesses_by_attempt ON accesses (attempt, location);"
    "CREATE INDEX accesses_by_location ON accesses (writes, location, opened);"
    "CREATE TABLE steps (access INTEGER, step INTEGER, at REAL, time REAL,"
    " PRIMARY KEY (access, step)) WITHOUT ROWID;"
    "CREATE INDEX steps_by_time ON steps (access, at);"
    "CREATE TABLE shapes (access INTEGER, variable INTEGER, step INTEGER, type TEXT, kind TEXT,"
    " constant INTEGER, shape TEXT, PRIMARY KEY (access, variable, step)) WITHOUT ROWID;"
    "CREATE TABLE samples (access INTEGER, variable INTEGER, step INTEGER, min REAL, max REAL,"
    " mean REAL, PRIMARY KEY (access, variable, step)) WITHOUT ROWID;"
    "CREATE TABLE ranges (access INTEGER, variable INTEGER, step INTEGER, rank INTEGER,"
    " ranks INTEGER, min REAL, max REAL, PRIMARY KEY (access, variable, step, rank)) WITHOUT ROWID;"
    "CREATE TABLE attributes (access INTEGER, variable INTEGER, name TEXT, step INTEGER, type TEXT,"
    " count INTEGER, cut INTEGER, value TEXT, PRIMARY KEY (access, variable, name, step))"
    " WITHOUT ROWID;"
    "CREATE TABLE reads (place INTEGER, step INTEGER, at REAL, access INTEGER, variable INTEGER,"
    " PRIMARY KEY (place, step, at, access, variable)) WITHOUT ROWID;"
    "CREATE INDEX reads_by_access ON reads (access, at);"
    "COMMIT;";

int64_t text_id(const char *text)
{
    return (int64_t)(XXH3_64bits(text, strlen(text)) >> 1);
}

static weir_status_t explain(const database_t *database)
{
    int code = sqlite3_extended_errcode(database->handle);
    bool is_unsettled = code == SQLITE_READONLY_ROLLBACK;
    code &= 0xff;
    weir_status_t status = code == SQLITE_BUSY || is_unsettled               ? WEIR_BUSY
                           : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? WEIR_CORRUPT
                           : code == SQLITE_FULL                             ? WEIR_FULL
                           : code == SQLITE_NOMEM                            ? WEIR_NO_MEMORY
                                                                             : WEIR_IO;
    return fail(status, "%s: %s", database->path,
                is_unsettled ? "a change to it is half written; ask as its owner, or resume the run"
                             : sqlite3_errmsg(database->handle));
}

static sqlite3_stmt *prepare(database_t *database, const char *sql)
{
    for (size_t i = 0; i < database->prepared.count; i++)
        if (database->prepared.items[i].sql == sql)
            return database->prepared.items[i].statement;
    sqlite3_stmt *statement = NULL;
    if (ARRAY_RESERVE(database->prepared, database->prepared.count + 1) &&
        sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) == SQLITE_OK)
        database->prepared.items[database->prepared.count++] = (prepared_t){sql, statement};
    return statement;
}

weir_status_t database_run(database_t *database, const char *sql, cells_t cells, row_fn *take,
                           void *context)
{
    sqlite3_stmt *statement = prepare(database, sql);
    if (!statement)
        return explain(database);
    for (int i = 0; i < (int)cells.count; i++) {
        const cell_t *cell = &cells.items[i];
        if (cell->type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, i + 1, cell->whole);
        else if (cell->type == SQLITE_FLOAT)
            sqlite3_bind_double(statement, i + 1, cell->real);
        else
            sqlite3_bind_text(statement, i + 1, cell->text, -1, SQLITE_STATIC);
    }
    weir_status_t status = WEIR_OK;
    for (int code; status == WEIR_OK && (code = sqlite3_step(statement)) != SQLITE_DONE;)
        status = code != SQLITE_ROW ? explain(database) : take ? take(statement, context) : WEIR_OK;
    sqlite3_reset(statement);
    return status;
}

weir_status_t take_whole(sqlite3_stmt *row, void *whole)
{
    *(int64_t *)whole = sqlite3_column_int64(row, 0);
    return WEIR_OK;
}

/* Lustre may be mounted without locks. Another file is asked, since closing a descriptor of the
 * database would drop the locks that this process's other threads hold on it. */
static bool has_locks(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/workflow.cfg", folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return true;
    bool works = fcntl(fd, F_GETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
    close(fd);
    return works;
}

static weir_status_t check_version(database_t *database)
{
    int64_t version = 0, application = 0;
    TRY(database_run(database, "PRAGMA user_version", NO_CELLS, take_whole, &version));
    TRY(database_run(database, "PRAGMA application_id", NO_CELLS, take_whole, &application));
    database->is_blank = version == 0;
    if (!database->is_blank && application != APPLICATION_ID)
        return fail(WEIR_CORRUPT, "%s is not a record of provenance", database->path);
    if (version > SCHEMA_VERSION)
        return fail(WEIR_UNSUPPORTED, "%s is of version %" PRId64 "; upgrade Weir", database->path,
                    version);
    return WEIR_OK;
}

weir_status_t database_open(database_t *database, const char *folder, database_mode_t mode)
{
    static const int flags[] = {[DATABASE_READ] = SQLITE_OPEN_READONLY,
                                [DATABASE_RECOVER] = SQLITE_OPEN_READWRITE,
                                [DATABASE_WRITE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
    *database = (database_t){.path = sqlite3_mprintf("%s/" DATABASE_NAME, folder)};
    if (!database->path)
        return fail_memory();
    if (sqlite3_open_v2(database->path, &database->handle, flags[mode] | SQLITE_OPEN_NOMUTEX,
                        has_locks(folder) ? NULL : "unix-none") != SQLITE_OK)
        return explain(database);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_busy_timeout(database->handle, 5000);
    TRY(check_version(database));
    if (mode != DATABASE_WRITE)
        return WEIR_OK;
    /* Or else each row of a long transaction would wait anew for a reader's lock, and none fail. */
    TRY(database_run(database, "PRAGMA cache_spill = OFF", NO_CELLS, NULL, NULL));
    if (!database->is_blank)
        return WEIR_OK;
    database->is_blank = false;
    return sqlite3_exec(database->handle, schema, NULL, NULL, NULL) == SQLITE_OK
               ? WEIR_OK
               : explain(database);
}

void database_close(database_t *database)
{
    for (size_t i = 0; i < database->prepared.count; i++)
        sqlite3_finalize(database->prepared.items[i].statement);
    free(database->prepared.items);
    sqlite3_close(database->handle);
    sqlite3_free(database->path);
    *database = (database_t){0};
}
