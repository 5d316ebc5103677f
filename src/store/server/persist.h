/* A member's part in persisting its pool. docs/store/persistence.md states what is promised.
 *
 * Every holder of a shard lists the keys whose values the backend may lack. The primary saves those
 * keys, once its followers have the changes, and then tells them to shorten their lists. So the
 * backend is never ahead of a holder, any holder may evict what is not listed, and the next primary
 * knows what remains to be saved.
 *
 * A worker thread runs one task at a time on the backend. A member enters no epoch during a task.
 */
#ifndef WEIR_STORE_SERVER_PERSIST_H
#define WEIR_STORE_SERVER_PERSIST_H

#include <semaphore.h>

#include "store/persist/backend.h"
#include "store/server/relay.h"

_Static_assert((int)SHARDS == (int)WEIR_SHARDS, "backends are told of shards");

/* A shard's unsaved keys, one for each edit, oldest first. */
typedef struct unsaved {
    weir_buffer_t records;
    uint64_t count;
    uint64_t weight; /* about the bytes that it takes to save them, but for large values */
    /* The rest is the primary's. */
    uint64_t saved_before; /* a serial */
    bool queued, failed;
    TAILQ_ENTRY(unsaved) node;
} unsaved_t;

typedef struct full_key {
    uint16_t shard;
    row_name_t row;
    weir_bytes_t column;
} full_key_t;

/* One key of a task. Its bytes are the task's own. */
typedef struct chore {
    full_key_t key;
    weir_bytes_t value; /* NULL `data`: the key is to be removed */
    blob_t *blob;       /* that holds a value to be saved */
    item_t *item;       /* that a value is loaded into */
    bool done;
} chore_t;

/* A shard as a save found it. */
typedef struct cut {
    uint16_t shard;
    uint64_t serial, count;
} cut_t;

typedef struct persister persister_t;

typedef struct task_kind {
    /* Gathers the work. False if there is none. */
    bool (*prepare)(persister_t *persister);
    bool (*may_start)(const persister_t *persister); /* may be NULL */
    weir_status_t (*run)(persister_t *persister);    /* on the worker, without the lock */
    void (*finish)(persister_t *persister, weir_status_t status);
} task_kind_t;

extern const task_kind_t save_task, load_task, reload_task;

typedef struct task {
    const task_kind_t *kind; /* NULL if there is none */
    bool started;
    bool fences;   /* it is the first of an epoch */
    bool disowned; /* the member has lost its rows meanwhile */
    failure_t outcome;
    scratch_t bytes;
    ARRAY_OF(chore_t) chores;
    ARRAY_OF(cut_t) cuts;
    bool shards[SHARDS]; /* to be reloaded, into `shelves` */
    shelf_t shelves[SHARDS];
} task_t;

struct persister {
    member_t *member;
    backend_t backend;
    bool write_behind;

    pthread_t worker;
    sem_t work;
    bool has_worker, stopping;
    bool epoch_waits; /* for the task to end */
    weir_timer_t *finishing, *waking;
    task_t task;
    const task_kind_t *last;

    TAILQ_HEAD(, unsaved) queue; /* of the shards that it leads */
    uint64_t backlog;            /* their weight */
    uint64_t unsaved_count;      /* in all shards */
    failure_t save_failure;      /* stands until the queue is empty */
    double save_after;

    weir_buffer_t wanted; /* keys to load, from `wanted_from` on */
    size_t wanted_from;
    const full_key_t *unloadable; /* while jobs are told of the task's outcome */

    bool must_reload;
    failure_t reload_failure;
    double reload_after;

    /* The eviction's clock. */
    uint16_t hand;
    uint64_t revolutions;
    bool has_candidates, exhausted;

    unsaved_t unsaved[SHARDS];
};

static inline weir_stored_key_t stored_key(const full_key_t *key)
{
    return (weir_stored_key_t){key->shard,
                               {key->row.bytes.data, key->row.bucket_size},
                               row_without_bucket(&key->row),
                               key->column};
}

static inline item_t *item_at(const member_t *member, const full_key_t *key)
{
    return shelf_find(&member->shards[key->shard].shelf, &key->row, key->column);
}

/* ---- persist.c: the hooks that take a member accept one that does not persist ---- */

/* These two wait, and are called without the lock. Opening sets member->self.persistence. */
weir_status_t persist_open(member_t *member, const weir_serve_options_t *options);
void persist_stop(member_t *member);
void persist_free(member_t *member);

/* Starts the next task, if it can. */
void persist_advance(persister_t *persister);
/* If false, the member is reviewed once it may. */
bool persist_lets_epoch_begin(member_t *member);
void persist_end_epoch(member_t *member);
void persist_begin_epoch(member_t *member);

/* Has persist_advance() called after a pause, and returns the time when that will be over. */
double persist_pause(persister_t *persister, double seconds);
/* On the worker: fails with WEIR_CANCELLED unless the member surely still leads the task's shards.
 */
weir_status_t task_check(persister_t *persister);
/* Copies the key. NULL if out of memory. */
chore_t *task_add(task_t *task, const full_key_t *key);

/* ---- unsaved.c ---- */

void full_key_encode(weir_buffer_t *out, const full_key_t *key);
full_key_t full_key_decode(weir_cursor_t *in);

/* `item` is NULL for a drop. */
weir_status_t unsaved_note(member_t *member, const full_key_t *key, const item_t *item);
/* Forgets all but the last `kept`. */
void unsaved_trim(member_t *member, uint16_t shard, uint64_t kept);
/* Takes over the list that a primary has sent with a copy. */
weir_status_t unsaved_replace(member_t *member, uint16_t shard, weir_buffer_t *records);
void unsaved_send_copy(peer_t *peer, uint16_t shard);
/* Tells a follower how many keys remain. */
void unsaved_send_count(peer_t *peer, uint16_t shard);
/* Queues the shards that the member has come to lead. */
void unsaved_requeue(persister_t *persister);

/* Walks a list, from weir_cursor() on its records. */
bool unsaved_next(weir_cursor_t *in, full_key_t *key);
/* Sets or clears the mark of each listed item. */
void unsaved_mark(const persister_t *persister, uint16_t shard, bool marked);

/* ---- save.c ---- */

/* WEIR_BUSY if a change must wait for earlier ones to be saved; or why it is refused. */
weir_status_t save_admit(const job_t *job);
weir_status_t save_note(const job_t *job, const edit_t *edits, size_t count);
/* Whether the shard's changes up to `serial` may be acknowledged: WEIR_BUSY if not yet, or the
 * failure to report in place of that. */
weir_status_t save_standing(const member_t *member, const shard_t *shard, uint64_t serial);
/* Fails with WEIR_TIMEOUT, saying why, if changes remain to be saved. */
weir_status_t save_check_finished(const member_t *member);

/* ---- load.c ---- */

/* For an evicted item of the job's row: WEIR_BUSY, after which the job is to be blocked, or why it
 * cannot be loaded. With `ahead`, some of the columns that follow are loaded too. */
weir_status_t load_for(job_t *job, item_t *item, bool ahead);

/* ---- reload.c ---- */

/* Whether the backend has yet to be asked what the shard holds. */
static inline bool shard_is_unknown(const member_t *member, const shard_t *shard)
{
    return member->persister && shard->version == 0;
}

/* WEIR_BUSY while keys that a request needs are being reloaded, or why they cannot be. */
weir_status_t reload_check(const job_t *job);

/* ---- evict.c. Nothing may be evicted while a change is open ---- */

/* Tries to make room for `bytes`, and some to spare. False if it evicted nothing. */
bool evict_for(weir_server_t *server, uint64_t bytes);
/* Whether it is worth waiting for that room. If so, the member's blocked work is tried again soon.
 */
bool evict_await(member_t *member, uint64_t bytes);
/* WEIR_OK if there is room, WEIR_BUSY to wait for it, and otherwise WEIR_FULL, with no text. */
weir_status_t evict_make_room(member_t *member, uint64_t bytes);
/* More may be evicted now. */
void evict_note_progress(persister_t *persister);
/* NULL if out of memory. */
item_t *item_of_evicted(heap_t *heap, const row_name_t *row, weir_bytes_t column, uint64_t size);

#endif
