/* Updates that a thread makes on behalf of a caller who cannot wait. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dir/dir.h"

struct update {
    update_t *next;
    dir_path_t path;
    uint64_t epoch;
    weir_dir_done_fn *done;
    void *context;
    failure_t failure;
    const weir_dir_entry_t *entry;
    size_t size;
    unsigned char metadata[];
};

static void enqueue(update_queue_t *queue, update_t *update)
{
    update->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = update;
    queue->last = update;
}

static update_t *dequeue(weir_dir_t *dir, update_queue_t *queue)
{
    pthread_mutex_lock(&dir->mutex);
    update_t *update = dir->closing ? NULL : queue->first;
    if (update)
        queue->first = update->next;
    pthread_mutex_unlock(&dir->mutex);
    return update;
}

static void update_free(update_t *update)
{
    weir_dir_entry_release(update->entry);
    free(update);
}

static update_t *await_update(weir_dir_t *dir)
{
    pthread_mutex_lock(&dir->mutex);
    while (!dir->closing && !dir->waiting.first)
        clock_wait(&dir->changed, &dir->mutex, INFINITY);
    pthread_mutex_unlock(&dir->mutex);
    return dequeue(dir, &dir->waiting);
}

static void *make_updates(void *argument)
{
    weir_dir_t *dir = argument;
    for (update_t *update; (update = await_update(dir));) {
        weir_bytes_t metadata = {update->metadata, update->size};
        failure_keep(&update->failure,
                     weir_dir_update(dir, update->path.s, update->epoch, metadata, &update->entry));
        pthread_mutex_lock(&dir->mutex);
        enqueue(&dir->finished, update);
        pthread_mutex_unlock(&dir->mutex);
        weir_timer_set(dir->delivery, 0);
    }
    return NULL;
}

static weir_status_t submit(weir_dir_t *dir, update_t *update)
{
    if (!dir->updating)
        TRY(thread_start(&dir->updater, "weir-dir-update", make_updates, dir));
    dir->updating = true;
    enqueue(&dir->waiting, update);
    pthread_cond_broadcast(&dir->changed);
    return WEIR_OK;
}

weir_status_t weir_dir_update_start(weir_dir_t *dir, const char *path, uint64_t epoch,
                                    weir_bytes_t metadata, weir_dir_done_fn *done, void *context)
{
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    TRY(check_metadata(metadata, WEIR_DIR_METADATA_MAX));
    update_t *update = malloc(sizeof *update + metadata.size);
    if (!update)
        return fail_memory();
    *update = (update_t){
        .path = clean, .epoch = epoch, .done = done, .context = context, .size = metadata.size};
    if (metadata.size)
        memcpy(update->metadata, metadata.data, metadata.size);
    pthread_mutex_lock(&dir->mutex);
    weir_status_t status = submit(dir, update);
    pthread_mutex_unlock(&dir->mutex);
    if (status != WEIR_OK)
        free(update);
    return status;
}

void updates_deliver(weir_dir_t *dir)
{
    for (update_t *update; (update = dequeue(dir, &dir->finished));) {
        if (update->done)
            update->done(failure_raise(&update->failure), update->entry, update->context);
        update_free(update);
    }
}

static void discard(update_queue_t *queue)
{
    while (queue->first) {
        update_t *update = queue->first;
        queue->first = update->next;
        update_free(update);
    }
}

void updates_close(weir_dir_t *dir)
{
    if (dir->updating)
        pthread_join(dir->updater, NULL);
    discard(&dir->waiting);
    discard(&dir->finished);
}
