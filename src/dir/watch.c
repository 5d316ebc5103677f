/* Watches: each is told when the cache's entry is no longer the one that it was last given. */
#include <stdlib.h>

#include "dir/dir.h"

struct weir_dir_watch {
    weir_dir_t *dir;
    weir_dir_watch_t *next;
    weir_dir_watch_fn *changed;
    void *context;
    bool told;
    const weir_dir_entry_t *entry;
    dir_path_t path;
};

static void deliver_to(weir_dir_watch_t *watch)
{
    weir_dir_t *dir = watch->dir;
    const slot_t *slot;
    pthread_mutex_lock(&dir->mutex);
    cache_find(dir, watch->path.s, &slot);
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

void dir_deliver(void *context)
{
    weir_dir_t *dir = context;
    for (weir_dir_watch_t *watch = dir->watches; watch; watch = dir->next_watch) {
        dir->next_watch = watch->next;
        deliver_to(watch);
    }
    updates_deliver(dir);
}

weir_status_t weir_dir_watch(weir_dir_t *dir, const char *path, weir_dir_watch_fn *changed,
                             void *context, weir_dir_watch_t **watch)
{
    *watch = NULL;
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    const slot_t *slot;
    pthread_mutex_lock(&dir->mutex);
    weir_status_t status = cache_find(dir, clean.s, &slot);
    pthread_mutex_unlock(&dir->mutex);
    TRY(status);
    weir_dir_watch_t *made = malloc(sizeof *made);
    if (!made)
        return fail_memory();
    weir_endpoint_lock(dir->endpoint);
    *made = (weir_dir_watch_t){dir, dir->watches, changed, context, .path = clean};
    *watch = dir->watches = made;
    weir_timer_set(dir->delivery, 0);
    weir_endpoint_unlock(dir->endpoint);
    return WEIR_OK;
}

void weir_dir_unwatch(weir_dir_watch_t *watch)
{
    if (!watch)
        return;
    weir_dir_t *dir = watch->dir;
    weir_endpoint_lock(dir->endpoint);
    weir_dir_watch_t **link = &dir->watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    if (dir->next_watch == watch)
        dir->next_watch = watch->next;
    weir_endpoint_unlock(dir->endpoint);
    weir_dir_entry_release(watch->entry);
    free(watch);
}
