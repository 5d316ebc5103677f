/* Watches: each is told when the cache's entry is no longer the one that it was last given. */
#include <stdlib.h>

#include "dir/dir.h"

struct weir_dir_watch {
    weir_dir_t *dir;
    const char *path; /* its slot's */
    weir_dir_watch_fn *changed;
    void *context;
    bool told;
    const weir_dir_entry_t *entry;
    LIST_ENTRY(weir_dir_watch) node;
};

static void deliver_to(weir_dir_watch_t *watch)
{
    weir_dir_t *dir = watch->dir;
    const slot_t *slot;
    pthread_mutex_lock(&dir->mutex);
    cache_find(dir, watch->path, &slot);
    bool due = slot && (!watch->told || slot->entry != watch->entry);
    const weir_dir_entry_t *entry = due ? weir_dir_entry_retain(slot->entry) : NULL;
    pthread_mutex_unlock(&dir->mutex);
    if (!due)
        return;
    weir_dir_entry_release(watch->entry);
    watch->entry = weir_dir_entry_retain(entry);
    watch->told = true;
    watch->changed(entry, watch->context); /* which may free the watch */
    weir_dir_entry_release(entry);
}

void watches_stir(weir_dir_t *dir, const char *path)
{
    slot_t *slot = names_find(&dir->root->by_path, path);
    if (!slot || slot->due)
        return;
    slot->due = true;
    STAILQ_INSERT_TAIL(&dir->due, slot, next_due);
}

void dir_deliver(void *context)
{
    /* What callbacks make due waits for the next delivery. */
    weir_dir_t *dir = context;
    slot_queue_t turn = STAILQ_HEAD_INITIALIZER(turn);
    pthread_mutex_lock(&dir->mutex);
    STAILQ_CONCAT(&turn, &dir->due);
    for (slot_t *slot; (slot = STAILQ_FIRST(&turn));) {
        STAILQ_REMOVE_HEAD(&turn, next_due);
        slot->due = false;
        pthread_mutex_unlock(&dir->mutex);
        for (weir_dir_watch_t *watch = LIST_FIRST(&slot->watches); watch; watch = dir->next_watch) {
            dir->next_watch = LIST_NEXT(watch, node);
            deliver_to(watch);
        }
        pthread_mutex_lock(&dir->mutex);
    }
    pthread_mutex_unlock(&dir->mutex);
    updates_deliver(dir);
}

static weir_status_t attach(weir_dir_watch_t *watch, const char *path)
{
    weir_dir_t *dir = watch->dir;
    const slot_t *known;
    TRY(cache_find(dir, path, &known));
    slot_t *slot = names_find(&dir->root->by_path, path);
    watch->path = slot->path;
    LIST_INSERT_HEAD(&slot->watches, watch, node);
    watches_stir(dir, path);
    return WEIR_OK;
}

weir_status_t weir_dir_watch(weir_dir_t *dir, const char *path, weir_dir_watch_fn *changed,
                             void *context, weir_dir_watch_t **watch)
{
    *watch = NULL;
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    weir_dir_watch_t *made = malloc(sizeof *made);
    if (!made)
        return fail_memory();
    *made = (weir_dir_watch_t){.dir = dir, .changed = changed, .context = context};

    weir_endpoint_lock(dir->endpoint);
    pthread_mutex_lock(&dir->mutex);
    weir_status_t status = attach(made, clean.s);
    pthread_mutex_unlock(&dir->mutex);
    if (status == WEIR_OK) {
        *watch = made;
        weir_timer_set(dir->delivery, 0);
    } else {
        free(made);
    }
    weir_endpoint_unlock(dir->endpoint);
    return status;
}

void weir_dir_unwatch(weir_dir_watch_t *watch)
{
    if (!watch)
        return;
    weir_dir_t *dir = watch->dir;
    weir_endpoint_lock(dir->endpoint);
    if (dir->next_watch == watch)
        dir->next_watch = LIST_NEXT(watch, node);
    LIST_REMOVE(watch, node);
    weir_endpoint_unlock(dir->endpoint);
    weir_dir_entry_release(watch->entry);
    free(watch);
}

/* A directory that is closing adds no slot. */
void watches_close(weir_dir_t *dir)
{
    for (size_t i = 0; dir->root && i < dir->root->slots.count; i++) {
        const slot_t *slot = dir->root->slots.items[i];
        for (weir_dir_watch_t *watch = LIST_FIRST(&slot->watches), *next; watch; watch = next) {
            next = LIST_NEXT(watch, node);
            weir_dir_unwatch(watch);
        }
    }
}
