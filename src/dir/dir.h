/* A client's handle, which the files of this folder share.
 *
 * Locks are taken in this order: the endpoint's, then `mutex`. Nothing waits for a keeper under
 * either. */
#ifndef WEIR_DIR_DIR_H
#define WEIR_DIR_DIR_H

#include <pthread.h>
#include <sys/queue.h>

#include "base/support.h"
#include "dir/answer.h"
#include "dir/keeper.h"
#include "dir/path.h"

typedef struct mount mount_t;

/* What one directory says of one path. */
typedef struct slot {
    bool known;
    bool stale, due; /* whether it is in each of the two queues */
    STAILQ_ENTRY(slot) next_stale, next_due;
    uint64_t revision;
    double paid_until;             /* for the members that the refresher has fetched */
    double fetched_at, fetched_in; /* when its last fetch ended, and how long that took */
    const weir_dir_entry_t *entry; /* or NULL */
    mount_t *referral;             /* or NULL */
    /* The root's slot has the path's watches, wherever that leads. The endpoint's lock guards them.
     */
    LIST_HEAD(, weir_dir_watch) watches;
    char path[];
} slot_t;

typedef STAILQ_HEAD(slot_queue, slot) slot_queue_t;

/* One directory: the one that was opened, or one that was delegated to. */
struct mount {
    weir_dir_t *dir;
    mount_t *next;
    keeper_t keeper;
    names_t by_path;
    ARRAY_OF(slot_t *) slots; /* sorted by path */
    slot_queue_t stale;       /* to be fetched */
    size_t stale_count;
    bool listening, refreshing; /* whether each thread has started */
    pthread_t listener, refresher;
};

typedef struct update update_t;

typedef struct update_queue {
    update_t *first, *last;
} update_queue_t;

struct weir_dir {
    weir_dir_options_t options;
    mount_t *root;

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* broadcast when anything that `mutex` guards has changed */
    bool closing;
    mount_t *mounts;
    weir_dir_lease_t *leases;
    slot_queue_t due; /* the root's slots whose watches may have news */
    update_queue_t waiting, finished;
    bool updating;
    pthread_t updater;

    /* The endpoint's lock guards these. */
    weir_endpoint_t *endpoint;
    weir_timer_t *delivery;
    weir_dir_watch_t *next_watch; /* during a delivery */
};

/* ---- dir.c ---- */

/* Finds or opens the directory at a location. */
weir_status_t dir_mount(weir_dir_t *dir, const char *location, mount_t **mount);

/* ---- ask.c ---- */

typedef struct outcome {
    weir_keeper_answer_t answer;
    const weir_dir_entry_t *entry; /* or NULL */
    mount_t *mount;                /* that answered */
    mount_t *referral;             /* or NULL */
} outcome_t;

/* Asks one directory, and tells the cache. The caller frees the outcome, whatever the status. */
weir_status_t mount_ask(mount_t *mount, const weir_keeper_request_t *request, double timeout,
                        outcome_t *outcome);
/* The same, following referrals from the root. */
weir_status_t dir_ask(weir_dir_t *dir, const weir_keeper_request_t *request, double timeout,
                      outcome_t *outcome);
void outcome_free(outcome_t *outcome);

weir_status_t fail_absent(const mount_t *mount, const char *path);

/* ---- change.c ---- */

weir_status_t check_metadata(weir_bytes_t metadata, size_t limit);

/* ---- cache.c ---- */

/* Follows `path` from now on. *slot is what the cache knows, past any referrals, or NULL. Needs the
 * mutex. */
weir_status_t cache_find(weir_dir_t *dir, const char *path, const slot_t **slot);
void cache_learn(const char *path, const outcome_t *outcome);
void cache_join_threads(mount_t *mount);
void cache_free(mount_t *mount);

/* ---- watch.c ---- */

/* The `delivery` timer's function, which makes all the callbacks that are due. */
void dir_deliver(void *context);
/* Has the watches of a path looked at in the next delivery. Needs the mutex. */
void watches_stir(weir_dir_t *dir, const char *path);
void watches_close(weir_dir_t *dir);

/* ---- update.c ---- */

void updates_deliver(weir_dir_t *dir);
void updates_close(weir_dir_t *dir);

#endif
