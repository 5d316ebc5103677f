/* A server, and the parts of it that each have a file. Unless it says otherwise, a function here is
 * called under the endpoint's lock. Each callback ends with server_settle(). */
#ifndef WEIR_STORE_SERVER_H
#define WEIR_STORE_SERVER_H

#include "store/memory/shelf.h"
#include "store/roster.h"
#include "store/table.h"

typedef struct member member_t;
typedef struct session session_t;
typedef struct peer peer_t;
typedef struct client client_t;
typedef struct job job_t;
typedef struct stretch stretch_t;
typedef TAILQ_HEAD(job_list, job) job_list_t;

/* ---- Shards ---- */

typedef enum role { ROLE_NONE, ROLE_REPLICA, ROLE_PRIMARY } role_t;

typedef enum following {
    FOLLOWER_UNKNOWN,
    FOLLOWER_ASKED, /* for its version */
    FOLLOWER_BEHIND,
    FOLLOWER_COPYING,
    FOLLOWER_IN_STEP /* it is sent every change */
} following_t;

/* Another member that holds a shard of this primary's, or is to. */
typedef struct follower {
    peer_t *peer;
    following_t state;
    bool required;  /* it is a holder, or has been in step in this epoch */
    uint64_t since; /* the serial of the question, and then of the copy */
} follower_t;

typedef struct shard {
    shelf_t shelf;
    uint64_t version; /* names its contents among all members; 0 if it never had any */
    uint64_t serial;  /* of its latest change here */
    LIST_HEAD(, outcome) outcomes;
    follower_t *followers;
    uint16_t follower_count;
    uint8_t role;
    uint64_t primary;
    /* The primary that it last followed. A new primary clears this once that one knows. */
    uint64_t source;
    struct held *held, *last_held; /* answers that await replication */
    job_list_t backlog;
    LIST_ENTRY(shard) holding, blocked;
} shard_t;

/* ---- Jobs: requests in the hands of a member ---- */

typedef struct ask {
    ask_header_t header;
    weir_bytes_t record, body, column, name;
    row_name_t row;
} ask_t;

typedef enum verdict {
    JOB_DONE,
    JOB_BLOCKED, /* run it again at member_stir(); its client's later jobs on the shard wait */
    JOB_PARKED   /* run it again when `awaited` changes */
} verdict_t;

typedef enum job_place { JOB_LOOSE, JOB_IN_BACKLOG, JOB_IN_TABLE, JOB_WOKEN } job_place_t;

enum { ANY_CLIENT = 0 };

struct job {
    ask_t ask;
    session_t *session;
    shard_t *shard;
    blob_t *blob;  /* a far body */
    bool kept;     /* it has been copied from its message */
    bool filling;  /* the client is writing `blob` */
    bool arriving; /* `blob` counts in the server's `arriving` */
    bool expired;
    bool in_line; /* it last parked where only the oldest is woken */
    bool minds;   /* it is also to be woken when `minded` departs */
    job_place_t place;
    uint64_t loaded;  /* bytes of evicted values that it has asked for */
    uint64_t awaited; /* from park_key() */
    uint64_t minded;  /* a client, or ANY_CLIENT */
    /* The rest is set once it is kept. */
    uint64_t age;
    weir_timer_t *timer;
    TAILQ_ENTRY(job) node;
    table_node_t parked, minding;
};

/* ---- Connections ---- */

/* What a primary has sent of a change and of a copy, which are each applied at their end. */
typedef struct intake {
    bool muted; /* something was refused, so nothing more of that epoch is acknowledged */
    uint64_t applied, received, promised;
    blob_t *blob; /* for the next edit */
    weir_buffer_t change, copied_outcomes, copied_unsaved;
    ARRAY_OF(blob_t *) change_blobs;
    shelf_t copy;
} intake_t;

typedef struct loan {
    blob_t *blob;
    size_t next_free; /* plus 1 */
} loan_t;

/* A connection from a client, or from another member. */
struct session {
    member_t *member;
    line_t line;
    uint64_t id;
    client_t *client; /* NULL for a member */
    intake_t intake;
    size_t consumed; /* of a message that has to wait */
    weir_buffer_t out;
    bool unflushed;
    ARRAY_OF(job_t *) jobs; /* by slot */
    uint32_t *backlogged;   /* by shard */
    size_t backlog_count;
    uint64_t blocked_in; /* the scan of a backlog in which one of its jobs was blocked */
    ARRAY_OF(loan_t) loans;
    size_t free_loan; /* plus 1 */
    TAILQ_ENTRY(session) node, flushing;
};

typedef ARRAY_OF(uint16_t) shard_numbers_t;

/* Another member, and this one's connection to it. */
struct peer {
    member_t *member;
    uint64_t id;
    line_t line;
    bool resting; /* it is not dialled until the next retry */
    bool starved; /* it had no room for a copy */
    bool warned, warned_of_room;
    bool wanting;                /* credit has been asked for */
    bool awaited;                /* a shard is taken over once it reaches this epoch */
    uint32_t told;               /* the epoch that it was last told of */
    uint32_t epoch;              /* that it is known to have reached */
    uint32_t ready;              /* the epoch in which it has reported that its heirs are in step */
    uint64_t applied, last_copy; /* serials */
    uint64_t sent, received;     /* bytes */
    uint64_t credit, wanted, refused;
    TAILQ_HEAD(parcel_list, parcel) parcels;
    shard_numbers_t behind[2]; /* by whether it is required */
    shard_t *copying;
    uint64_t copy_cost;
    shelf_walk_t walk;
    bool unflushed;
    TAILQ_ENTRY(peer) node, flushing;
};

/* ---- Members and servers ---- */

/* A server's part in one pool. */
struct member {
    weir_server_t *server;
    char *path;
    applicant_t self;
    struct persister *persister; /* NULL unless the pool is persisted */
    TAILQ_ENTRY(member) node;

    weir_dir_lease_t *lease;
    weir_dir_watch_t *watch;
    const weir_dir_entry_t *entry;
    bool joined, admitted, leaving, gone, moving;
    bool unblocked;       /* server_settle() is to stir it */
    bool current;         /* the layout is no older than the lease */
    uint64_t proposed_at; /* the epoch of the entry for which a layout is on its way */
    bool rejoining, has_rejoiner, stopping;
    pthread_t rejoiner;
    failure_t refusal;
    bool stranded; /* it has gone without handing its rows over */
    double forbears_until, give_up_at;
    uint64_t reported_to;
    weir_timer_t *retry, *review;
    bool retrying;

    TAILQ_HEAD(, session) sessions;
    TAILQ_HEAD(, peer) peers;
    size_t out_of_step; /* followers, and predecessors that may not know yet */
    uint64_t serial, jobs_kept, scans;
    LIST_HEAD(, shard) holding, blocked;
    table_t parked, minding; /* jobs, by `awaited` and by `minded` */
    size_t subscriptions;

    table_t clients;
    TAILQ_HEAD(, client) absent; /* longest first */
    uint64_t departures;
    bool in_grace; /* clients may still be on their way here */
    weir_timer_t *grace, *forgetting;

    layout_t layout;
    shard_t shards[SHARDS];
};

typedef struct edit {
    item_t *old, *new;
    bool moved; /* `old` lives on under another column */
} edit_t;

typedef struct registered {
    weir_operator_fn *run;
    void *context;
    char name[];
} registered_t;

typedef struct deferral {
    weir_timer_t *timer; /* NULL unless gets have ever been deferred */
    double until;
    uint64_t owner; /* the client that is the producer itself */
} deferral_t;

struct weir_server {
    weir_endpoint_t *endpoint;
    weir_dir_t *dir; /* NULL inside a pool's handle */
    double lease, timeout;
    short_text_t name;
    heap_t heap;
    TAILQ_HEAD(, member) members;
    names_t operators;
    ARRAY_OF(registered_t *) registered;
    bool interrupted;
    uint64_t arriving;  /* bytes of large values that persisted pools have yet to take in */
    double short_since; /* when it began to wait for memory, or 0 */
    deferral_t deferral;

    heap_t stretch_heap;             /* outside the budget */
    TAILQ_HEAD(, stretch) stretches; /* least recently used first */
    size_t stretch_count;

    job_list_t woken;
    TAILQ_HEAD(, session) unflushed_sessions;
    TAILQ_HEAD(, peer) unflushed_peers;

    /* For the one job that is running. */
    ARRAY_OF(edit_t) edits;
    ARRAY_OF(blob_t *) blobs;
    weir_buffer_t reply;
    uint64_t shortfall; /* bytes for which it found no room */
};

static inline uint16_t shard_number(const member_t *member, const shard_t *shard)
{
    return (uint16_t)(shard - member->shards);
}

/* ---- server.c ---- */

/* Serves one pool, as SOLE_MEMBER, on a handle's endpoint. Stop it before that closes, and free it
 * afterwards, also if this fails. */
weir_status_t server_embed(weir_server_t **server, weir_endpoint_t *endpoint, uint64_t budget);
void server_stop(weir_server_t *server);
void server_free(weir_server_t *server);

/* Runs the jobs that were woken, and sends all that is due. */
void server_settle(weir_server_t *server);

/* ---- member.c ---- */

weir_status_t member_create(weir_server_t *server, const char *path, applicant_t self,
                            member_t **member);
void member_free(member_t *member);
/* Ends its connections, and forgets its rows and its layout. */
void member_reset(member_t *member);
/* Enters an epoch. All jobs and held answers are dropped, since their clients will ask again. */
weir_status_t member_adopt(member_t *member, const layout_t *layout);
void member_describe(const member_t *member, weir_member_t *description);
/* Has what could not be done tried again shortly. */
void member_retry(member_t *member);
void member_review_soon(member_t *member);
void shard_clear(member_t *member, shard_t *shard);

/* ---- membership.c ---- */

/* These two wait, and are called without the lock. */
weir_status_t membership_start(member_t *member);
void membership_end(member_t *member);
/* Acts on the pool's entry in the directory, and on how far a move has come. */
void membership_review(member_t *member);
/* Whether nobody can have taken this member's place. */
bool membership_is_sure(member_t *member);

/* ---- session.c ---- */

extern const weir_channel_t session_channel;
void session_end(session_t *session, bool gently);
void session_flush_soon(session_t *session);
void session_flush(session_t *session);
weir_status_t session_lend(session_t *session, blob_t *blob, extent_t *extent);
/* NULL if there is no such loan. */
blob_t *session_loan(const session_t *session, uint64_t loan);
void session_take_back(session_t *session, uint64_t loan);
void sessions_announce_unmap(weir_region_key_t key, void *server);

/* ---- answer.c ---- */

/* Starts an answer in the session's `out`, to which the caller appends the body. */
size_t answer_begin(const job_t *job, answer_type_t type, weir_status_t status);
/* Lends the blobs, and sends the answer once the shard's changes so far are safe. */
void answer_end(const job_t *job, size_t mark, blob_t *const *blobs, size_t count);
void answer_with(const job_t *job, answer_type_t type, weir_status_t status, weir_bytes_t body);
/* Answers with the last error. */
verdict_t answer_failure(const job_t *job, weir_status_t status);
/* `shard` may be NULL, for a notice that waits for nothing. */
void answer_notice(session_t *session, shard_t *shard, answer_type_t type, uint64_t number);
/* Sends the held answers that have become safe. */
void answers_release(member_t *member);
/* Of one session, or with NULL of all. */
void answers_discard(member_t *member, const session_t *session);

/* ---- job.c ---- */

/* Takes a client's records. WEIR_BUSY if the rest of them must wait. */
weir_status_t jobs_receive(session_t *session, weir_cursor_t *in);
/* Runs a job that is in no list, or puts it where it must wait. */
void job_dispatch(job_t *job);
void jobs_discard(session_t *session);
/* Runs the blocked jobs again. */
void member_stir(member_t *member);

/* ---- park.c ---- */

/* With a NULL `column`, for any of the row. */
uint64_t park_key(const job_t *job, const weir_bytes_t *column);
/* For the line of jobs that wait their turn at its row. */
uint64_t park_line_key(const job_t *job);
void park_add(job_t *job);
/* For a parked job that will not be run again. */
void park_cancel(job_t *job);
/* For a job that has been run and does not park again: wakes the next, if it was in line. */
void park_pass_turn(job_t *job);
void park_wake(job_t *job);
void park_run_woken(weir_server_t *server);
/* Tells those that wait for what `job` has just changed. */
void park_announce(const job_t *job, const edit_t *edits, size_t count);
/* Wakes the jobs that mind that client's departure; with ANY_CLIENT, anyone's. */
void park_announce_departure(member_t *member, uint64_t client);
verdict_t run_subscribe(job_t *job);

/* ---- defer.c ---- */

/* As weir_pool_defer(), for a server inside the handle `owner`. */
weir_status_t server_defer(weir_server_t *server, uint64_t owner, double seconds);
/* Whether the get is to be parked, in which case its client has been told. */
bool defer_get(job_t *job);

/* ---- read.c ---- */

verdict_t run_get(job_t *job);
verdict_t run_info(job_t *job);
verdict_t run_row(job_t *job);
verdict_t run_list_rows(job_t *job);
verdict_t run_status(job_t *job);

/* ---- listing.c ---- */

/* Appends the rows that a job lists to its session's `out`. False if out of memory. */
bool listing_encode(const job_t *job, const weir_range_t *range);
weir_status_t stretches_open(weir_server_t *server);
/* The job has added or dropped columns of its row. Within an epoch, nothing else does that to a
 * shard that has been listed. */
void stretches_note(const job_t *job);
void stretches_drop(member_t *member);

/* ---- change.c ---- */

/* The edits of one job to its row, which are kept or undone together. */
typedef struct change {
    job_t *job;
    weir_server_t *server;
    uint64_t in_use; /* by the heap, before it */
    int64_t cost;
} change_t;

/* How a change ended, for a retry. */
typedef struct result {
    uint64_t client, sequence;
    uint16_t slot;
    weir_status_t status;
    weir_bytes_t reply;
} result_t;

change_t change_begin(job_t *job);
/* A blob that fits the budget. */
weir_status_t change_blob(const job_t *job, uint64_t size, blob_t **blob);
/* Puts `blob`, or else a copy of *data, or if that is NULL unset bytes. Sets *data to the value. */
weir_status_t change_put(change_t *change, weir_bytes_t column, blob_t *blob, size_t size,
                         void **data);
/* Takes over `item`, which is NULL for a drop. WEIR_NOT_FOUND, with no text, if that finds none. */
weir_status_t change_edit(change_t *change, weir_bytes_t column, item_t *item);
void change_undo(change_t *change);
/* Keeps the edits if there is room for them everywhere, and otherwise undoes them. Answers with
 * `reply`, unless that is NULL and the job is to be parked. */
verdict_t change_commit(change_t *change, const weir_bytes_t *reply);
/* Undoes the edits, and answers with the failure. */
verdict_t change_fail(change_t *change, weir_status_t status, const char *text);

verdict_t run_put(job_t *job);
verdict_t run_drop(job_t *job);

/* ---- operate.c ---- */

verdict_t run_operate(job_t *job);

/* ---- clients.c ---- */

typedef struct outcome {
    LIST_ENTRY(outcome) node; /* among its shard's, unless the sequence is 0 */
    result_t result;
} outcome_t;

struct client {
    table_node_t node;
    session_t *session;
    bool attached, departed;
    double absent_since;
    TAILQ_ENTRY(client) absence;
    ARRAY_OF(outcome_t *) outcomes; /* by slot */
};

/* For a table. Identities are random, but all odd. */
static inline uint64_t client_key(uint64_t id)
{
    return id >> 1 | id << 63;
}

weir_status_t clients_open(member_t *member);
void clients_close(member_t *member);
/* NULL if it is unknown. */
client_t *client_find(const member_t *member, uint64_t id);
weir_status_t client_arrive(session_t *session);
void client_depart(session_t *session);
/* A client that has closed retries nothing, so its outcomes go, here and at the replicas. */
void client_say_goodbye(session_t *session);
void client_hear_goodbye(member_t *member, uint64_t id);
/* Nor does it retry a change that it has dismissed, so a large reply to that goes likewise. */
void client_say_dismissal(session_t *session, uint64_t slot, uint64_t sequence);
void client_hear_dismissal(member_t *member, uint64_t id, uint64_t slot, uint64_t sequence);
bool client_is_alive(const member_t *member, uint64_t id);
/* Gives the clients of shards that have just come here the time to connect. */
void clients_begin_grace(member_t *member);

/* `client` may be NULL, to be found by the result. */
weir_status_t outcome_keep(member_t *member, shard_t *shard, client_t *client,
                           const result_t *result);
void outcomes_clear(member_t *member, shard_t *shard);

#endif
