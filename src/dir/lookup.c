/* The calls that read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dir/dir.h"

/* Even a wait that only polls gives the host this long to answer. */
#define ANSWER_TIME 1.0

static weir_status_t fetch(weir_dir_t *dir, const char *path, double timeout,
                           const weir_dir_entry_t **entry)
{
    weir_keeper_request_t request = {.verb = WEIR_KEEPER_FETCH, .path = path};
    outcome_t outcome;
    weir_status_t status = dir_ask(dir, &request, timeout, &outcome);
    if (status == WEIR_OK && !outcome.entry)
        status = fail_absent(outcome.mount, path);
    if (entry)
        *entry = weir_dir_entry_retain(outcome.entry);
    outcome_free(&outcome);
    return status;
}

weir_status_t weir_dir_fetch(weir_dir_t *dir, const char *path, const weir_dir_entry_t **entry)
{
    if (entry)
        *entry = NULL;
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    return fetch(dir, clean.s, dir->options.timeout, entry);
}

const weir_dir_entry_t *weir_dir_cached(weir_dir_t *dir, const char *path)
{
    dir_path_t clean;
    if (dir_path_parse(path, &clean) != WEIR_OK)
        return NULL;
    const slot_t *slot;
    pthread_mutex_lock(&dir->mutex);
    cache_find(dir, clean.s, &slot);
    const weir_dir_entry_t *entry = slot ? weir_dir_entry_retain(slot->entry) : NULL;
    pthread_mutex_unlock(&dir->mutex);
    return entry;
}

static void give(const weir_dir_entry_t *found, const weir_dir_entry_t **entry)
{
    if (entry)
        *entry = found;
    else
        weir_dir_entry_release(found);
}

weir_status_t weir_dir_lookup(weir_dir_t *dir, const char *path, const weir_dir_entry_t **entry)
{
    const weir_dir_entry_t *found = weir_dir_cached(dir, path);
    give(found, entry);
    return found ? WEIR_OK : weir_dir_fetch(dir, path, entry);
}

static void await_cache(weir_dir_t *dir, const char *path, size_t members, double deadline)
{
    pthread_mutex_lock(&dir->mutex);
    const slot_t *slot;
    while (cache_find(dir, path, &slot) == WEIR_OK &&
           !(slot && slot->entry && slot->entry->member_count >= members) &&
           clock_wait(&dir->changed, &dir->mutex, deadline))
        continue;
    pthread_mutex_unlock(&dir->mutex);
}

/* Fails with WEIR_NOT_FOUND if the entry is absent or too small. */
static weir_status_t fetch_large(weir_dir_t *dir, const char *path, size_t members, double timeout,
                                 const weir_dir_entry_t **entry)
{
    const weir_dir_entry_t *found;
    TRY(fetch(dir, path, timeout, &found));
    size_t count = found->member_count;
    give(found, count >= members ? entry : NULL);
    if (count < members)
        return fail(WEIR_NOT_FOUND, "'%s' has %zu of %zu members", path, count, members);
    return WEIR_OK;
}

weir_status_t weir_dir_wait(weir_dir_t *dir, const char *path, size_t members, double timeout,
                            const weir_dir_entry_t **entry)
{
    if (entry)
        *entry = NULL;
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    for (double deadline = clock_deadline(timeout);;) {
        double patience = timeout < 0 ? WEIR_FOREVER : fmax(clock_left(deadline), ANSWER_TIME);
        weir_status_t status = fetch_large(dir, clean.s, members, patience, entry);
        if (status != WEIR_NOT_FOUND && status != WEIR_PEER_LOST && status != WEIR_TIMEOUT)
            return status;
        if (clock_now() >= deadline)
            return status_context(WEIR_TIMEOUT, "waited %g s", timeout);
        if (status == WEIR_NOT_FOUND)
            await_cache(dir, clean.s, members, deadline);
        else
            clock_sleep(0.05);
    }
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const weir_dir_item_t *)a)->path, ((const weir_dir_item_t *)b)->path);
}

static weir_status_t visit_items(const weir_keeper_answer_t *answer, weir_dir_item_fn *visit,
                                 void *context)
{
    ARRAY_OF(weir_dir_item_t) list = {0};
    weir_status_t status = WEIR_OK;
    weir_cursor_t records = answer_records(answer);
    for (weir_keeper_record_t item; status == WEIR_OK && answer_next(&records, &item);)
        if (!ARRAY_PUSH(list, (weir_dir_item_t){item.text, item.number, item.count,
                                                record_location(&item)}))
            status = fail_memory();
    if (records.failed)
        status = fail(WEIR_CORRUPT, "the directory's listing is damaged");
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_path);
    for (size_t i = 0; status == WEIR_OK && i < list.count; i++)
        visit(&list.items[i], context);
    free(list.items);
    return status;
}

weir_status_t weir_dir_list(weir_dir_t *dir, const char *path, weir_dir_item_fn *visit,
                            void *context)
{
    dir_path_t clean;
    TRY(dir_path_parse(path, &clean));
    weir_keeper_request_t request = {.verb = WEIR_KEEPER_LIST, .path = clean.s};
    outcome_t outcome;
    weir_status_t status = dir_ask(dir, &request, dir->options.timeout, &outcome);
    if (status == WEIR_OK)
        status = visit_items(&outcome.answer, visit, context);
    outcome_free(&outcome);
    return status;
}
