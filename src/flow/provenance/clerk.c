#include "flow/provenance/clerk.h"

#include <stdlib.h>
#include <unistd.h>

/* Seconds: for a batch to gather, and before one that failed is tried again. */
#define GATHERING 0.2
#define RETRY 1.0

#define FULL_QUEUE (4 * MIB)

enum { MOST_CELLS = 16 };

struct clerk {
    database_t database;
    pthread_t thread;
    weir_buffer_t batch; /* the thread's */
    uint64_t ordered;    /* removals; the caller's */

    pthread_mutex_t mutex;
    pthread_cond_t work, progress;
    weir_buffer_t queue;
    uint64_t removed;
    bool is_idle, is_stopping;
    failure_t trouble; /* of the last try */
    bool has_lost;     /* something, for want of memory */
};

/* ---- Orders: a statement's address, or NULL to remove a file; and then its cells ---- */

static void encode_order(weir_buffer_t *out, const char *sql, cells_t cells)
{
    weir_buffer_u64(out, (uintptr_t)sql);
    weir_buffer_u8(out, (uint8_t)cells.count);
    for (const cell_t *cell = cells.items; cell != cells.items + cells.count; cell++) {
        bool is_text = cell->type == SQLITE_TEXT;
        weir_buffer_u8(out, is_text && !cell->text ? SQLITE_NULL : (uint8_t)cell->type);
        if (!is_text)
            weir_buffer_u64(out, (uint64_t)cell->whole);
        else if (cell->text)
            weir_buffer_text(out, cell->text);
    }
}

static const char *decode_order(weir_cursor_t *in, cell_t *items, size_t *count)
{
    const char *sql = (const char *)(uintptr_t)weir_cursor_u64(in);
    *count = weir_cursor_u8(in);
    for (size_t i = 0; i < *count; i++) {
        int type = weir_cursor_u8(in);
        items[i] = type == SQLITE_NULL   ? TEXT(NULL)
                   : type == SQLITE_TEXT ? TEXT(weir_cursor_text(in))
                                         : (cell_t){type, .whole = (int64_t)weir_cursor_u64(in)};
    }
    return sql;
}

/* ---- The thread ---- */

static weir_status_t run_statements(clerk_t *clerk, weir_buffer_t *paths)
{
    TRY(database_run(&clerk->database, "BEGIN", NO_CELLS, NULL, NULL));
    for (weir_cursor_t in = weir_cursor(clerk->batch.data, clerk->batch.size); in.left > 0;) {
        cell_t items[MOST_CELLS];
        cells_t cells = {items, 0};
        const char *sql = decode_order(&in, items, &cells.count);
        if (sql)
            TRY(database_run(&clerk->database, sql, cells, NULL, NULL));
        else if (cells.count == 1)
            weir_buffer_raw(paths, items[0].text, strlen(items[0].text) + 1);
    }
    TRY(weir_buffer_status(paths));
    return database_run(&clerk->database, "COMMIT", NO_CELLS, NULL, NULL);
}

static weir_status_t write_batch(clerk_t *clerk, bool may_remove, uint64_t *removed)
{
    weir_buffer_t paths = {0};
    weir_status_t status = run_statements(clerk, &paths);
    if (status != WEIR_OK)
        sqlite3_exec(clerk->database.handle, "ROLLBACK", NULL, NULL, NULL);
    for (size_t at = 0; status == WEIR_OK && may_remove && at < paths.size; ++*removed) {
        char *path = (char *)paths.data + at;
        at += strlen(path) + 1;
        unlink(path);
        *strrchr(path, '/') = '\0';
        rmdir(path);
    }
    weir_buffer_free(&paths);
    return status;
}

static void pause_for(clerk_t *clerk, double seconds, bool heeds_queue)
{
    double deadline = clock_deadline(seconds);
    while (!clerk->is_stopping && !(heeds_queue && clerk->queue.size >= FULL_QUEUE) &&
           clock_left(deadline) > 0)
        clock_wait(&clerk->work, &clerk->mutex, deadline);
}

static void gather(clerk_t *clerk)
{
    clerk->is_idle = true;
    while (clerk->queue.size == 0 && !clerk->is_stopping)
        pthread_cond_wait(&clerk->work, &clerk->mutex);
    clerk->is_idle = false;
    pause_for(clerk, GATHERING, true);
    weir_buffer_t spare = clerk->batch;
    clerk->batch = clerk->queue;
    clerk->queue = spare;
    pthread_cond_signal(&clerk->progress);
}

/* A batch that fails is kept, so a full disk or a reader that holds its lock only delays it. */
static void *run(void *argument)
{
    clerk_t *clerk = argument;
    pthread_mutex_lock(&clerk->mutex);
    while (!clerk->is_stopping || clerk->queue.size > 0 || clerk->batch.size > 0) {
        if (clerk->batch.size == 0)
            gather(clerk);
        bool may_remove = !clerk->has_lost, was_sound = clerk->trouble.status == WEIR_OK;
        uint64_t removed = 0;
        pthread_mutex_unlock(&clerk->mutex);
        weir_status_t status = write_batch(clerk, may_remove, &removed);
        if (status != WEIR_OK && was_sound)
            log_warning("provenance is held back: %s", weir_last_error());
        pthread_mutex_lock(&clerk->mutex);
        clerk->removed += removed;
        clerk->trouble.status = WEIR_OK;
        if (failure_keep(&clerk->trouble, status) == WEIR_OK) {
            weir_buffer_clear(&clerk->batch);
            continue;
        }
        pthread_cond_signal(&clerk->progress);
        if (clerk->is_stopping)
            break;
        pause_for(clerk, RETRY, false);
    }
    pthread_mutex_unlock(&clerk->mutex);
    return NULL;
}

/* ---- The caller ---- */

weir_status_t clerk_start(clerk_t **result, database_t *database)
{
    clerk_t *clerk = malloc(sizeof *clerk);
    if (!clerk)
        return fail_memory();
    *clerk = (clerk_t){.database = *database,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .work = PTHREAD_COND_INITIALIZER,
                       .progress = PTHREAD_COND_INITIALIZER};
    weir_status_t status = thread_start(&clerk->thread, "weir-record", run, clerk);
    if (status != WEIR_OK) {
        free(clerk);
        return status;
    }
    *database = (database_t){0};
    *result = clerk;
    return WEIR_OK;
}

void clerk_put(clerk_t *clerk, const char *sql, cells_t cells)
{
    weir_buffer_t *queue = &clerk->queue;
    pthread_mutex_lock(&clerk->mutex);
    size_t before = queue->size;
    encode_order(queue, sql, cells);
    if (queue->failed || cells.count > MOST_CELLS) {
        clerk->has_lost = true;
        queue->size = before;
        queue->failed = false;
    }
    if ((clerk->is_idle && before == 0) || (before < FULL_QUEUE && queue->size >= FULL_QUEUE))
        pthread_cond_signal(&clerk->work);
    pthread_mutex_unlock(&clerk->mutex);
}

uint64_t clerk_remove(clerk_t *clerk, const char *path)
{
    clerk_put(clerk, NULL, CELLS(TEXT(path)));
    return ++clerk->ordered;
}

uint64_t clerk_removals(clerk_t *clerk)
{
    pthread_mutex_lock(&clerk->mutex);
    uint64_t removed = clerk->removed;
    pthread_mutex_unlock(&clerk->mutex);
    return removed;
}

bool clerk_is_full(clerk_t *clerk)
{
    pthread_mutex_lock(&clerk->mutex);
    bool is_full = clerk->queue.size >= FULL_QUEUE;
    pthread_mutex_unlock(&clerk->mutex);
    return is_full;
}

bool clerk_await_room(clerk_t *clerk)
{
    pthread_mutex_lock(&clerk->mutex);
    while (clerk->queue.size >= FULL_QUEUE && clerk->trouble.status == WEIR_OK)
        pthread_cond_wait(&clerk->progress, &clerk->mutex);
    bool has_room = clerk->queue.size < FULL_QUEUE;
    pthread_mutex_unlock(&clerk->mutex);
    return has_room;
}

weir_status_t clerk_stop(clerk_t *clerk)
{
    pthread_mutex_lock(&clerk->mutex);
    clerk->is_stopping = true;
    pthread_cond_signal(&clerk->work);
    pthread_mutex_unlock(&clerk->mutex);
    pthread_join(clerk->thread, NULL);
    database_close(&clerk->database);
    weir_status_t status = clerk->has_lost ? fail_memory() : failure_raise(&clerk->trouble);
    weir_buffer_free(&clerk->queue);
    weir_buffer_free(&clerk->batch);
    free(clerk);
    return status_context(status, "provenance is incomplete until the run is resumed");
}
