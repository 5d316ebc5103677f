#include "flow/provenance/query/annals.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weir/flow.h>

enum { MOST_OPEN = 64 };

static weir_status_t add_run(annals_t *annals, const char *name)
{
    char path[2 * PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/" WEIR_RUNS_FOLDER "/%s/" DATABASE_NAME,
                          annals->root, name);
    if (*name == '.' || (access(path, F_OK) != 0 && errno != EACCES))
        return WEIR_OK;
    path[(size_t)length - strlen("/" DATABASE_NAME)] = '\0';
    const char *folder = scratch_text(&annals->memory, path);
    return folder && ARRAY_PUSH(annals->runs, (annal_t){.name = basename(folder), .folder = folder})
               ? WEIR_OK
               : fail_memory();
}

weir_status_t annals_open(annals_t *annals, const char *folder, const char *only)
{
    *annals = (annals_t){0};
    if (!realpath(folder, annals->root))
        return fail_errno("cannot find the folder '%s'", folder);
    if (only)
        return *only && strlen(only) <= NAME_MAX && !strchr(only, '/') ? add_run(annals, only)
                                                                       : WEIR_OK;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/" WEIR_RUNS_FOLDER, annals->root);
    DIR *runs = opendir(path);
    if (!runs)
        return errno == ENOENT ? WEIR_OK : fail_errno("cannot list '%s'", path);
    weir_status_t status = WEIR_OK;
    for (const struct dirent *entry; status == WEIR_OK && (entry = readdir(runs));)
        status = add_run(annals, entry->d_name);
    closedir(runs);
    return status;
}

void annals_close(annals_t *annals)
{
    for (size_t i = 0; i < annals->runs.count; i++)
        database_close(&annals->runs.items[i].database);
    free(annals->runs.items);
    scratch_free(&annals->memory);
}

bool annal_is_live(const annal_t *run)
{
    return weir_run_check(run->folder) == WEIR_OK;
}

/* Questions go through the runs in turn, so the one to close is the last that was opened. */
static weir_status_t open_run(annals_t *annals, annal_t *run)
{
    if (annals->open_count >= MOST_OPEN && annals->last_opened)
        database_close(&annals->last_opened->database);
    else
        annals->open_count++;
    annals->last_opened = run;
    weir_status_t status = database_open(&run->database, run->folder, DATABASE_READ);
    if (status != WEIR_BUSY || annal_is_live(run))
        return status;
    database_close(&run->database);
    return database_open(&run->database, run->folder, DATABASE_RECOVER);
}

weir_status_t annals_each(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          row_fn *take, void *context)
{
    if (run->trouble)
        return fail(run->status, "%s", run->trouble);
    weir_status_t status = run->database.handle ? WEIR_OK : open_run(annals, run);
    if (status == WEIR_OK && !run->database.is_blank)
        status = database_run(&run->database, sql, cells, take, context);
    if (status == WEIR_OK || status == WEIR_END)
        return WEIR_OK;
    run->status = status;
    if (status == WEIR_NO_MEMORY ||
        !(run->trouble = scratch_text(&annals->memory, weir_last_error())))
        return fail_memory();
    /* Without locks, a reader can meet a change that is half written. */
    annals->is_unsettled |= status == WEIR_BUSY || (status == WEIR_CORRUPT && annal_is_live(run));
    return fail(status, "%s", run->trouble);
}

weir_status_t annals_scan(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          row_fn *take, void *context)
{
    weir_status_t status = annals_each(annals, run, sql, cells, take, context);
    return run->trouble ? WEIR_OK : status;
}

static weir_status_t take_start(sqlite3_stmt *row, void *run)
{
    ((annal_t *)run)->started = sqlite3_column_double(row, 0);
    return WEIR_OK;
}

static int newer_first(const void *first, const void *second)
{
    const annal_t *a = first, *b = second;
    return a->started != b->started ? (a->started < b->started) - (a->started > b->started)
                                    : strverscmp(b->name, a->name);
}

void annals_sort(annals_t *annals)
{
    for (annal_t *run = annals->runs.items; run != annals->runs.items + annals->runs.count; run++) {
        struct stat about;
        run->started = stat(run->folder, &about) == 0 ? seconds_of(about.st_mtim) : 0;
        (void)annals_scan(annals, run, "SELECT started FROM sessions ORDER BY id LIMIT 1", NO_CELLS,
                          take_start, run);
    }
    if (annals->runs.count > 1)
        qsort(annals->runs.items, annals->runs.count, sizeof(annal_t), newer_first);
    annals->last_opened = NULL;
}

weir_status_t annals_find(annals_t *annals, const char *name, annal_t **run)
{
    if (!name)
        annals_sort(annals);
    for (size_t i = 0; i < annals->runs.count; i++) {
        *run = &annals->runs.items[i];
        if (!name || strcmp((*run)->name, name) == 0)
            return WEIR_OK;
    }
    return name ? fail(WEIR_NOT_FOUND, "there is no run '%s' in %s/" WEIR_RUNS_FOLDER, name,
                       annals->root)
                : fail(WEIR_NOT_FOUND, "no workflow has been run in %s", annals->root);
}

weir_status_t take_fields(sqlite3_stmt *row, void *object)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        const char *name = sqlite3_column_name(row, i), *blank = name ? strchr(name, ' ') : NULL;
        int type = sqlite3_column_type(row, i);
        json_t *value = type == SQLITE_NULL ? NULL
                        : blank && *name == 'j'
                            ? json_loads(column_text(row, i), JSON_DECODE_ANY, NULL)
                        : blank                  ? json_boolean(sqlite3_column_int(row, i))
                        : type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(row, i))
                        : type == SQLITE_FLOAT   ? jsontext_real(sqlite3_column_double(row, i))
                                                 : jsontext_of(column_text(row, i));
        if (json_object_set_new(object, blank ? blank + 1 : name, value ? value : json_null()) != 0)
            return fail_memory();
    }
    return WEIR_OK;
}

weir_status_t take_object(sqlite3_stmt *row, void *array)
{
    json_t *object = json_object();
    return json_array_append_new(array, object) == 0 ? take_fields(row, object) : fail_memory();
}

weir_status_t annals_list(annals_t *annals, annal_t *run, const char *sql, cells_t cells,
                          json_t *object, const char *key)
{
    json_t *array = json_array();
    if (json_object_set_new(object, key, array) != 0)
        return fail_memory();
    return annals_each(annals, run, sql, cells, take_object, array);
}

json_t *annals_unread(const annals_t *annals)
{
    json_t *unread = json_array();
    for (size_t i = 0; i < annals->runs.count; i++) {
        const annal_t *run = &annals->runs.items[i];
        if (run->trouble)
            json_array_append_new(unread, json_pack("{so so}", "run", jsontext_of(run->name),
                                                    "error", jsontext_of(run->trouble)));
    }
    return unread;
}
