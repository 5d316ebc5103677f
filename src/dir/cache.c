/* The cache. For each directory, one thread hears which paths have changed, and another fetches
 * those that are cached. A fetch brings all of an entry's members, so those of a large entry are
 * spaced out, and each then brings many changes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dir/dir.h"

#define RETRY_PAUSE 0.2

/* An entry is fetched at so many members a second, apart from a few fetches after a quiet time. */
enum { MEMBERS_A_SECOND = 1000, BURST = 4 };

/* After a fetch, a slot rests for so many times as long as that took, or as its members cost if
 * that is less. So a keeper that has fallen behind its caches has time for joins and renewals. */
enum { REST = 4 };

static void pause_after_failure(weir_dir_t *dir)
{
    log_debug("%s", weir_last_error());
    double deadline = clock_deadline(RETRY_PAUSE);
    while (!dir->closing && clock_wait(&dir->changed, &dir->mutex, deadline))
        continue;
}

/* Of the first slot that does not sort before `path`. */
static size_t position(const mount_t *mount, const char *path)
{
    BISECT(at, mount->slots.count, strcmp(mount->slots.items[at]->path, path) < 0);
    return at;
}

static void fetch_soon(mount_t *mount, slot_t *slot)
{
    if (slot->stale)
        return;
    STAILQ_INSERT_TAIL(&mount->stale, slot, next_stale);
    mount->stale_count++;
    slot->stale = true;
}

static void mark_subtree(mount_t *mount, const char *top)
{
    for (size_t at = position(mount, top); at < mount->slots.count; at++) {
        slot_t *slot = mount->slots.items[at];
        if (strncmp(slot->path, top, strlen(top)) != 0)
            return;
        if (dir_path_within(slot->path, top))
            fetch_soon(mount, slot);
    }
}

static void mark_stale(mount_t *mount, const weir_keeper_answer_t *changes)
{
    weir_cursor_t records = answer_records(changes);
    for (weir_keeper_record_t change; answer_next(&records, &change);)
        mark_subtree(mount, change.text);
    pthread_cond_broadcast(&mount->dir->changed);
}

static double fetch_cost(const slot_t *slot)
{
    return slot->entry ? (double)slot->entry->member_count / MEMBERS_A_SECOND : 0;
}

/* The oldest stale slot that may be fetched now. If that is NULL, one may be at *soonest. */
static slot_t *next_to_refresh(mount_t *mount, double *soonest)
{
    double now = clock_now();
    *soonest = INFINITY;
    slot_t *slot;
    STAILQ_FOREACH(slot, &mount->stale, next_stale)
    {
        double cost = fetch_cost(slot);
        /* An entry that has shrunk does not go on paying for the members that it had. */
        slot->paid_until = fmin(slot->paid_until, now + BURST * cost);
        double rested = slot->fetched_at + REST * fmin(slot->fetched_in, cost);
        double due = fmax(slot->paid_until - (BURST - 1) * cost, rested);
        if (due <= now)
            break;
        *soonest = fmin(*soonest, due);
    }
    return slot;
}

/* While every slot is waiting for its turn to be fetched, news could add nothing; and the keeper
 * would have to tell each of a large entry's members of each join. False if the directory closes.
 */
static bool await_use_for_news(mount_t *mount)
{
    weir_dir_t *dir = mount->dir;
    double soonest;
    while (!dir->closing && mount->stale_count == mount->slots.count &&
           !next_to_refresh(mount, &soonest))
        clock_wait(&dir->changed, &dir->mutex, soonest);
    return !dir->closing;
}

static void *listen_for_changes(void *argument)
{
    mount_t *mount = argument;
    weir_dir_t *dir = mount->dir;
    weir_keeper_request_t request = {WEIR_KEEPER_CHANGES, "/", .seconds = dir->options.lease / 2};
    pthread_mutex_lock(&dir->mutex);
    while (await_use_for_news(mount)) {
        pthread_mutex_unlock(&dir->mutex);
        outcome_t outcome;
        weir_status_t status = mount_ask(mount, &request, request.seconds + 10, &outcome);
        pthread_mutex_lock(&dir->mutex);
        if (status == WEIR_OK) {
            mark_stale(mount, &outcome.answer);
            request.number = outcome.answer.revision;
        } else {
            request.number = 0; /* asks for everything: the next host may have another history */
            pause_after_failure(dir);
        }
        outcome_free(&outcome);
    }
    pthread_mutex_unlock(&dir->mutex);
    return NULL;
}

static void refresh(mount_t *mount, slot_t *slot)
{
    weir_dir_t *dir = mount->dir;
    uint64_t before = slot->revision;
    double began = clock_now();
    STAILQ_REMOVE(&mount->stale, slot, slot, next_stale);
    mount->stale_count--;
    slot->stale = false;
    pthread_mutex_unlock(&dir->mutex);
    weir_keeper_request_t request = {.verb = WEIR_KEEPER_FETCH, .path = slot->path};
    outcome_t outcome;
    weir_status_t status = mount_ask(mount, &request, dir->options.timeout, &outcome);
    pthread_mutex_lock(&dir->mutex);
    if (status != WEIR_OK) {
        fetch_soon(mount, slot);
        pause_after_failure(dir);
    } else if (outcome.answer.revision >= before) {
        slot->fetched_at = clock_now();
        slot->fetched_in = slot->fetched_at - began;
        slot->paid_until = fmax(slot->paid_until, slot->fetched_at) + fetch_cost(slot);
    } else {
        log_warning("the directory %s was erased and begun again", mount->keeper.location);
        slot->revision = 0;
        fetch_soon(mount, slot);
    }
    outcome_free(&outcome);
}

static void *refresh_slots(void *argument)
{
    mount_t *mount = argument;
    weir_dir_t *dir = mount->dir;
    pthread_mutex_lock(&dir->mutex);
    while (!dir->closing) {
        double soonest;
        slot_t *slot = next_to_refresh(mount, &soonest);
        if (slot)
            refresh(mount, slot);
        else
            clock_wait(&dir->changed, &dir->mutex, soonest);
    }
    pthread_mutex_unlock(&dir->mutex);
    return NULL;
}

static weir_status_t start_threads(mount_t *mount)
{
    if (mount->dir->closing)
        return fail(WEIR_CANCELLED, "the directory is closing");
    if (!mount->listening)
        TRY(thread_start(&mount->listener, "weir-dir-listen", listen_for_changes, mount));
    mount->listening = true;
    if (!mount->refreshing)
        TRY(thread_start(&mount->refresher, "weir-dir-fetch", refresh_slots, mount));
    mount->refreshing = true;
    return WEIR_OK;
}

static weir_status_t slot_of(mount_t *mount, const char *path, slot_t **found)
{
    *found = names_find(&mount->by_path, path);
    if (*found)
        return WEIR_OK;
    TRY(start_threads(mount));
    size_t size = strlen(path) + 1;
    slot_t *slot = calloc(1, sizeof *slot + size);
    if (!slot || !ARRAY_RESERVE(mount->slots, mount->slots.count + 1)) {
        free(slot);
        return fail_memory();
    }
    memcpy(slot->path, path, size);
    size_t at = position(mount, path);
    slot_t **place = &mount->slots.items[at];
    memmove((void *)(place + 1), (void *)place, (mount->slots.count++ - at) * sizeof(void *));
    *place = slot;
    fetch_soon(mount, slot);
    pthread_cond_broadcast(&mount->dir->changed);
    *found = slot;
    return names_set(&mount->by_path, slot->path, slot);
}

weir_status_t cache_find(weir_dir_t *dir, const char *path, const slot_t **slot)
{
    *slot = NULL;
    mount_t *mount = dir->root;
    for (int hops = 0; mount && hops <= WEIR_DIR_HOPS_MAX; hops++) {
        slot_t *here;
        TRY(slot_of(mount, path, &here));
        if (here->known && !here->referral)
            *slot = here;
        mount = here->referral;
    }
    return WEIR_OK;
}

/* Says whether the slot has changed. */
static bool slot_learn(slot_t *slot, const outcome_t *outcome)
{
    if (outcome->answer.revision <= slot->revision)
        return false;
    bool same =
        slot->known && slot->revision && slot->referral == outcome->referral &&
        (slot->entry ? slot->entry->epoch : 0) == (outcome->entry ? outcome->entry->epoch : 0);
    slot->revision = outcome->answer.revision;
    if (same)
        return false;
    weir_dir_entry_release(slot->entry);
    slot->entry = weir_dir_entry_retain(outcome->entry);
    slot->referral = outcome->referral;
    slot->known = true;
    return true;
}

void cache_learn(const char *path, const outcome_t *outcome)
{
    weir_dir_t *dir = outcome->mount->dir;
    pthread_mutex_lock(&dir->mutex);
    slot_t *slot = names_find(&outcome->mount->by_path, path);
    bool changed = slot && slot_learn(slot, outcome);
    if (changed && slot->referral) /* so that the next directory's answer is learnt too */
        slot_of(slot->referral, path, &slot);
    if (changed) {
        watches_stir(dir, path);
        pthread_cond_broadcast(&dir->changed);
    }
    pthread_mutex_unlock(&dir->mutex);
    if (changed)
        weir_timer_set(dir->delivery, 0);
}

void cache_join_threads(mount_t *mount)
{
    if (mount->listening)
        pthread_join(mount->listener, NULL);
    if (mount->refreshing)
        pthread_join(mount->refresher, NULL);
}

void cache_free(mount_t *mount)
{
    for (size_t i = 0; i < mount->slots.count; i++) {
        weir_dir_entry_release(mount->slots.items[i]->entry);
        free(mount->slots.items[i]);
    }
    free((void *)mount->slots.items);
    names_free(&mount->by_path);
}
