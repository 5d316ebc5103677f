/* A pool's handle, and the parts of it that each have a file. Unless it says otherwise, a function
 * here is called under the endpoint's lock. */
#ifndef WEIR_STORE_POOL_H
#define WEIR_STORE_POOL_H

#include <stdatomic.h>

#include "store/roster.h"
#include "store/table.h"
#include "store/wire.h"

typedef struct link link_t;
typedef struct op op_t;
typedef struct cache cache_t;

/* What lets values outlive their pool. */
typedef struct tether {
    atomic_size_t references;
    pthread_rwlock_t lock;
    weir_pool_t *pool; /* NULL once it is closing */
} tether_t;

/* One of a member's regions, in this process. */
typedef struct mapping {
    atomic_size_t references;
    tether_t *tether;
    weir_bytes_t bytes;
    weir_region_key_t key;
    bool writable;
    link_t *link; /* NULL once the connection has ended, and its loans with it */
    LIST_ENTRY(mapping) node;
} mapping_t;

struct weir_value {
    atomic_size_t references;
    void *data;
    size_t size;
    mapping_t *mapping; /* NULL if the bytes follow */
    uint64_t loan;
};

/* The way to a member, or to a producer of references. */
struct link {
    weir_pool_t *pool;
    uint64_t id;
    weir_contact_t *contact; /* a producer's; a member's is in the directory */
    line_t line;
    weir_buffer_t batch;
    size_t batched;
    bool busy;     /* a message is unanswered, so that records gather */
    bool heard;    /* on this connection */
    bool resting;  /* until `redial` */
    bool progress; /* an operation has ended since the last sweep */
    uint64_t latest_done;
    unsigned failures; /* in a row, to connect */
    weir_status_t refusal_status;
    char *refusal; /* of a dial that failed at once */
    weir_timer_t *redial;
    LIST_HEAD(, mapping) mappings;
    TAILQ_ENTRY(link) node;
};

/* What a call asks for, and where its results go. */
typedef struct order {
    ask_type_t type;
    uint8_t flags;
    bool by_seat; /* or else as the handle places and keeps the row */
    int seat;
    link_t *target; /* or else the row's primary */
    weir_key_t key;
    const char *name;
    double wait;
    weir_bytes_t body;
    weir_value_t *value; /* whose bytes the body is */
    const weir_range_t *range;

    void *buffer; /* for a get, an info or a status */
    size_t capacity;
    size_t *size;
    weir_value_t **result;
    weir_cells_t **cells;
    weir_change_fn *changed;
    void *context;
} order_t;

typedef enum op_stage {
    OP_ASKING,
    OP_FILLING,  /* the member's memory, with the body */
    OP_FETCHING, /* what the member has lent */
    OP_COMPOUND, /* it is made of others */
    OP_ENDED     /* but the caller has yet to be told */
} op_stage_t;

typedef struct compound compound_t;

struct op {
    order_t order; /* its key, name and range are not kept */
    weir_pool_t *pool;
    ask_header_t header;
    op_stage_t stage;
    bool may_be_made;      /* it is a change that has been sent, and that no member has refused */
    bool may_be_persisted; /* by a member that died, of which the next knows nothing */
    bool is_deferred;      /* by its producer, in the present attempt */
    link_t *link;
    TAILQ_ENTRY(op) node;
    table_node_t by_request;
    double started, wait_until, silence;
    uint64_t weight;      /* in `pending_bytes` */
    uint64_t cache_stamp; /* the pool's `changes` plus 1 if the result may be cached; otherwise 0 */

    uint64_t token; /* of the reference that a get has been given */
    uint64_t token_before;
    char *doubt; /* why the reference before gave no value */
    weir_request_t *transfer;
    ARRAY_OF(extent_t) loans;
    weir_value_t *made_value;
    weir_cells_t *made_cells;
    compound_t *compound;
    weir_status_t status;
    char *failure;

    weir_buffer_t names; /* as on the wire, and then a body that is made here */
};

typedef TAILQ_HEAD(op_list, op) op_list_t;

struct weir_pool {
    weir_endpoint_t *endpoint;
    weir_connection_t *anchor;
    weir_pool_options_t options; /* its text and seats are not kept */
    char *path;                  /* NULL for a local pool */
    uint64_t client;
    char bucket[WEIR_BUCKET_MAX];
    uint8_t bucket_size;
    int *seats;
    tether_t *tether;
    cache_t *cache;
    weir_server_t *server; /* of a local pool, or for references */
    link_t *own;           /* to that */
    bool closing, attached;

    weir_dir_t *dir;
    const weir_dir_entry_t *entry;
    failure_t unusable; /* the entry is */
    bool deserted;      /* no server holds a lease */
    TAILQ_HEAD(, link) links;
    link_t *nearby; /* a member on this node that has every row */

    ARRAY_OF(op_t *) slots;
    op_list_t pending; /* in the order started */
    op_list_t ended, spare;
    table_t requests;
    size_t busy_slots, changes_pending;
    uint64_t pending_bytes;
    uint64_t sequence, changes, tokens;
    uint32_t ticket;
    weir_timer_t *sweep, *tell;
    bool sweeping;
    double now; /* as of the last sweep */

    link_t *routes[SHARDS]; /* NULL until needed */
    layout_t layout;
};

/* ---- pool.c ---- */

/* "pool '/P'" */
short_text_t pool_text(const weir_pool_t *pool);
/* Brings the layout up to date with the directory. Called without the lock. */
weir_status_t pool_refresh(weir_pool_t *pool);
weir_status_t seat_check(int seat);
/* Odd, and no other handle's. It takes the lock. */
uint64_t pool_next_token(weir_pool_t *pool);
weir_status_t pool_shard(const weir_pool_t *pool, const order_t *order, uint16_t *shard);
/* NULL if nobody holds the shard. */
link_t *pool_route(weir_pool_t *pool, uint16_t shard);

/* ---- calls.c ---- */

weir_status_t key_check(weir_key_t key);
/* These check the order, and take the lock. The second waits for its end. */
weir_status_t pool_start(weir_pool_t *pool, const order_t *order,
                         const weir_request_options_t *options, weir_request_t **request);
weir_status_t pool_call(weir_pool_t *pool, const order_t *order);
/* Whether the order is known to go to a member whose memory can be mapped. It takes the lock. */
bool pool_is_near(weir_pool_t *pool, const order_t *order);

/* ---- link.c ---- */

/* Makes it if need be; NULL if out of memory. `contact` is NULL for a member. */
link_t *link_get(weir_pool_t *pool, uint64_t id, const weir_contact_t *contact);
/* No operation may still use it. */
void link_free(link_t *link);
/* Connects, unless it is connected or resting, and sends what has waited. */
void link_dial(link_t *link);
/* Connects to every member, for operators to know that this client is alive. */
void links_attach(weir_pool_t *pool);
/* A record has been added to the batch. */
void link_note_record(link_t *link);
void link_flush(link_t *link);
/* Sends a record that has no answer, if there is a connection. */
void link_notify(link_t *link, ask_header_t header);
void link_return(link_t *link, uint64_t loan);

/* ---- op.c ---- */

weir_status_t ops_open(weir_pool_t *pool);
void ops_close(weir_pool_t *pool);
/* Makes an operation with its request, and sends nothing. */
weir_status_t op_create(weir_pool_t *pool, const order_t *order,
                        const weir_request_options_t *options, weir_request_t **request, op_t **op);
weir_status_t op_start(weir_pool_t *pool, const order_t *order,
                       const weir_request_options_t *options, weir_request_t **request);
/* Makes a new attempt, at its target or the row's primary. */
void op_send(op_t *op);
/* The same, unless the member may have forgotten an earlier one. */
void op_repeat(op_t *op);
/* The same, for a get that was at a replica or a producer. */
void op_ask_primary(op_t *op);
/* The same, and the get fails for this cause if it is given the same reference again. */
void op_doubt_reference(op_t *op, const char *cause);
/* Gives up the present attempt, and what it has borrowed. */
void op_rewind(op_t *op);
/* Tells its member that it will not be repeated. */
void op_dismiss(const op_t *op);
/* Ends it with the last error. The first runs the caller's callback at once if this is one, so no
 * walk over operations may be under way. */
void op_finish(op_t *op, weir_status_t status);
void op_finish_later(op_t *op, weir_status_t status);
weir_key_t op_key(const op_t *op);
/* Ends the changes sent to a member that would do harm if made twice. */
void ops_doubt(weir_pool_t *pool, uint64_t member);
/* After a change of epoch. Those that were for one member end with WEIR_BUSY. */
void ops_resend(weir_pool_t *pool);
/* Ends, with the last error, those that use the link; or with NULL those for any member. */
void ops_fail(weir_pool_t *pool, const link_t *link, weir_status_t status);

/* ---- reply.c ---- */

extern const weir_channel_t reply_channel;
/* Hands a get its value, which came from a member or the cache, and sets its status. */
weir_status_t reply_deliver(op_t *op, weir_value_t *value);

/* ---- cells.c ---- */

/* Makes the cells of an answer, and in `pieces` the reads that complete them, one an extent. */
weir_status_t cells_decode(const answer_t *answer, weir_cells_t **cells, weir_rma_piece_t *pieces);
/* The first `limit` (unless that is 0) of several lists, some of which may be NULL. */
weir_status_t cells_merge(weir_cells_t *const *lists, size_t count, uint64_t limit,
                          weir_cells_t **merged);

/* ---- value.c ---- */

weir_status_t tether_open(weir_pool_t *pool);
/* Called without the lock. */
void tether_cut(weir_pool_t *pool);
/* With a copy of `data`, unless that is NULL. */
weir_status_t value_create(const void *data, size_t size, weir_value_t **value);
/* Takes over the loan if it succeeds. */
weir_status_t value_borrow(mapping_t *mapping, const extent_t *extent, weir_value_t **value);
mapping_t *mapping_find(const link_t *link, weir_region_key_t key, bool writable);
/* Takes over the bytes, also on failure. */
weir_status_t mapping_add(link_t *link, weir_region_key_t key, bool writable, weir_bytes_t bytes,
                          mapping_t **mapping);
/* With a `key` of 0, all of them. */
void mappings_drop(link_t *link, weir_region_key_t key);

/* ---- cache.c ---- */

weir_status_t value_cache_open(weir_pool_t *pool);
void value_cache_close(cache_t *cache);
/* Lends the value for the operation's key, or gives NULL. */
weir_value_t *value_cache_find(cache_t *cache, const op_t *op);
void value_cache_keep(cache_t *cache, const op_t *op, weir_bytes_t value);
/* Forgets what a change may touch. */
void value_cache_forget(cache_t *cache, const op_t *op);

/* ---- compound.c ---- */

/* Starts an order of any kind, as one operation or as several. */
weir_status_t order_start(weir_pool_t *pool, const order_t *order,
                          const weir_request_options_t *options, weir_request_t **request);
void compound_free(compound_t *compound);
/* Drops a value that this handle has kept as a reference. */
void reference_release(weir_pool_t *pool, uint64_t token);

#endif
