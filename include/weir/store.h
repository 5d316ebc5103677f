/* The in-memory store: pools of keyed values, the servers that hold them, operators that run at the
 * data, and the backends that persist it. docs/store.md states the model.
 *
 * Threads. Any thread may make any call on a pool or a server. A pool has an endpoint, whose rules
 * in <weir/net.h> hold here: callbacks run under its lock, and may make any call that does not
 * wait.
 *
 * Failures. An operation rides out joins, departures and failovers, and takes effect once. It fails
 * with WEIR_PEER_LOST when no member is left or reachable, or the answer to a change is lost, and
 * with WEIR_TIMEOUT when the pool has been silent for `timeout`; after these, and after
 * WEIR_CANCELLED, a change may or may not have been made. After any other failure it has not, but
 * for a multicast change, which stays made at the seats before the one that failed. */
#ifndef WEIR_STORE_H
#define WEIR_STORE_H

#include <string.h>

#include <weir/backend.h>
#include <weir/net.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_pool weir_pool_t;
typedef struct weir_value weir_value_t;
typedef struct weir_server weir_server_t;

enum {
    WEIR_KEY_MAX = 1024,           /* bytes in a row's name, and in a column's */
    WEIR_BUCKET_MAX = 255,         /* bytes in a bucket's name */
    WEIR_OPERATOR_NAME_MAX = 255,  /* bytes in an operator's name */
    WEIR_SEATS = 1024,             /* members of a pool */
    WEIR_OPERATIONS_MAX = 1 << 16, /* operations under way on one handle */
    WEIR_ANY_SEAT = -1
};

/* ---- Keys ---- */

/* Any bytes. The row picks the member. A 1D key is one whose column is empty. */
typedef struct weir_key {
    weir_bytes_t row, column;
} weir_key_t;

/* The key points to what it is made from. */
static inline weir_key_t weir_key_bytes(const void *row, size_t row_size, const void *column,
                                        size_t column_size)
{
    weir_key_t key = {{row, row_size}, {column, column_size}};
    return key;
}

/* `column` is NULL for a 1D key. */
static inline weir_key_t weir_key(const char *row, const char *column)
{
    return weir_key_bytes(row, row ? strlen(row) : 0, column, column ? strlen(column) : 0);
}

typedef struct weir_key_room {
    char bytes[2 * WEIR_KEY_MAX + 2];
} weir_key_room_t;

/* Formats a key as printf() does, as in "pressure-%d|%d". The format's first '|' parts the row from
 * the column; one in an argument is plain text. The key points into `room`. One that is too long is
 * never cut short: the call that is given it fails with WEIR_INVALID. */
WEIR_API weir_key_t weir_key_format(weir_key_room_t *room, const char *format, ...)
    WEIR_PRINTF(2, 3);

/* ---- Opening a pool ----
 *
 * Each member has a seat, a number from 0. Rows are spread over the members by their hash, unless
 * the handle names seats. Rows at a seat are apart from the hashed ones and from other seats'. They
 * are replicated like any others, and another member holds them while the seat is empty. */

/* Gives the seat for a row, or WEIR_ANY_SEAT to hash it. All who share the row must agree. */
typedef int weir_place_fn(weir_bytes_t row, void *context);

typedef struct weir_pool_options {
    size_t size; /* sizeof(weir_pool_options_t) */

    const char *directory; /* NULL: $WEIR_DIRECTORY, or else ./.weir */
    const char *bucket;    /* keys in different buckets never meet; NULL is the bucket "" */
    const char *transport; /* NULL: the fastest that reaches each member */
    double timeout;        /* how long an operation bears a silent pool, or WEIR_FOREVER */
    double wait;           /* how long opening waits for the pool to have a member */

    /* One seat: all rows are that peer's. Several: puts and drops go to each in turn (multicast),
     * and everything else to the first. */
    const int *seats;
    size_t seat_count;
    weir_place_fn *place;
    void *place_context;

    /* Values that this handle puts stay in this process, which serves them until they are replaced
     * or dropped, or it closes. The pool holds where they are, and any handle can get them. */
    bool reference;
    const char *listen; /* for `reference`: as in weir_endpoint_options_t */
    uint64_t memory;    /* the budget of a local pool, or for `reference`; 0: half the node's */

    /* Bytes of values to keep from gets. It sees this handle's changes and nobody else's, so it
     * suits keys that are written once. */
    uint64_t cache;
} weir_pool_options_t;

#define WEIR_POOL_OPTIONS_INIT                                                                     \
    {                                                                                              \
        .size = sizeof(weir_pool_options_t), .timeout = 60                                         \
    }

/* A NULL `path` makes a local pool, which lives in this handle and needs no server. `options` may
 * be NULL, and is not kept. Fails with WEIR_NOT_FOUND if nobody serves the pool. */
WEIR_API weir_status_t weir_pool_open(weir_pool_t **pool, const char *path,
                                      const weir_pool_options_t *options);

/* Cancels what is under way, and frees the handle with its requests. Values stay valid until they
 * are released. It waits, and no other thread may be using the pool. NULL is ignored. */
WEIR_API void weir_pool_close(weir_pool_t *pool);

/* For timers, for the lock, and to wait with weir_endpoint_wait(). */
WEIR_API weir_endpoint_t *weir_pool_endpoint(const weir_pool_t *pool);

/* The number by which operators know this handle. It is random, and never 0. */
WEIR_API uint64_t weir_pool_client(const weir_pool_t *pool);

/* For a handle with `reference`: for the next `seconds`, in place of any earlier setting, others'
 * gets of its values wait unless they share its memory. 0 lets them go. The wait does not count
 * against their `timeout`. Fails with WEIR_INVALID for any other handle. */
WEIR_API weir_status_t weir_pool_defer(weir_pool_t *pool, double seconds);

/* ---- Values ----
 *
 * Bytes with a count of references. A large value from a member on this node is that member's own
 * memory, and counts against its budget until released. It does not change when its key does. */

WEIR_API const void *weir_value_data(const weir_value_t *value); /* aligned to at least 8 bytes */
WEIR_API size_t weir_value_size(const weir_value_t *value);
/* Retaining returns its argument. NULL is ignored. */
WEIR_API weir_value_t *weir_value_retain(weir_value_t *value);
WEIR_API void weir_value_release(weir_value_t *value);

/* Makes a value for the caller to fill through *data, and then to put under `key`, after which it
 * must not be changed. If the key's member is on this node, that put copies nothing. */
WEIR_API weir_status_t weir_value_reserve(weir_pool_t *pool, weir_key_t key, size_t size,
                                          weir_value_t **value, void **data);

/* ---- Blocking operations ----
 *
 * A `wait` is in seconds. With 0, an absent key fails with WEIR_NOT_FOUND at once; otherwise with
 * WEIR_TIMEOUT, when the wait runs out. A key over WEIR_KEY_MAX, or an empty row, is WEIR_INVALID.
 */

/* Returns when every replica has the value. Fails with WEIR_FULL if one has no room for it. */
WEIR_API weir_status_t weir_put(weir_pool_t *pool, weir_key_t key, const void *data, size_t size);
/* Fails with WEIR_BUSY if the key has a value. */
WEIR_API weir_status_t weir_put_if_absent(weir_pool_t *pool, weir_key_t key, const void *data,
                                          size_t size);
WEIR_API weir_status_t weir_put_value(weir_pool_t *pool, weir_key_t key, weir_value_t *value);

/* Sets *size, unless `size` is NULL; also if `capacity` is too small, which is WEIR_FULL. */
WEIR_API weir_status_t weir_get(weir_pool_t *pool, weir_key_t key, void *buffer, size_t capacity,
                                size_t *size);
WEIR_API weir_status_t weir_get_wait(weir_pool_t *pool, weir_key_t key, double wait, void *buffer,
                                     size_t capacity, size_t *size);
/* The caller releases *value. */
WEIR_API weir_status_t weir_get_value(weir_pool_t *pool, weir_key_t key, double wait,
                                      weir_value_t **value);

/* These fail with WEIR_NOT_FOUND if there is nothing to drop. Calls on rows ignore key.column. */
WEIR_API weir_status_t weir_drop(weir_pool_t *pool, weir_key_t key);
WEIR_API weir_status_t weir_drop_row(weir_pool_t *pool, weir_key_t key);

typedef struct weir_key_info {
    uint64_t size;    /* of the value */
    uint64_t columns; /* in its row */
    int seat;         /* of the member that answered */
    bool evicted;     /* it is persisted, and not in memory */
    bool reference;   /* it is with its producer */
    uint64_t reserved[4];
} weir_key_info_t;

/* Fills in `columns` and `seat` even if this fails with WEIR_NOT_FOUND. */
WEIR_API weir_status_t weir_key_info(weir_pool_t *pool, weir_key_t key, double wait,
                                     weir_key_info_t *info);

/* ---- Rows and lists ---- */

typedef struct weir_cell {
    weir_bytes_t name; /* of a column, or of a row; a zero byte follows it */
    uint64_t size;     /* of the value; in a list of rows, the number of columns */
    const void *data;  /* the value, aligned to 8 bytes; NULL in a list */
} weir_cell_t;

/* In the byte order of their names. */
typedef struct weir_cells {
    size_t count;
    const weir_cell_t *items;
} weir_cells_t;

WEIR_API void weir_cells_free(weir_cells_t *cells);

/* Which names to take. NULL, or all zeros, is every one. */
typedef struct weir_range {
    weir_bytes_t prefix;
    weir_bytes_t after; /* if `data` is not NULL: only names beyond this */
    uint64_t limit;     /* unless 0: only so many, from the first */
} weir_range_t;

/* The columns of a row at one instant, with their values, in one transfer. An absent row has none.
 * A value that is with its producer has no `data`; get it by its key. */
WEIR_API weir_status_t weir_get_row(weir_pool_t *pool, weir_key_t key, const weir_range_t *range,
                                    weir_cells_t **cells);
WEIR_API weir_status_t weir_list_columns(weir_pool_t *pool, weir_key_t key,
                                         const weir_range_t *range, weir_cells_t **cells);
/* The rows of the handle's bucket, at its first seat if it names any. Each member looks through all
 * that it holds, but not for every page: it keeps the names that come next. */
WEIR_API weir_status_t weir_list_rows(weir_pool_t *pool, const weir_range_t *range,
                                      weir_cells_t **cells);

/* Runs an operator on the key's row, at its primary. `wait` is how long it may stay parked. The
 * caller releases *reply, unless `reply` is NULL. Fails as the operator does, or with
 * WEIR_UNSUPPORTED if the member has none of that name. */
WEIR_API weir_status_t weir_operate(weir_pool_t *pool, const char *name, weir_key_t key,
                                    const void *arguments, size_t size, double wait,
                                    weir_value_t **reply);

/* ---- Asynchronous operations ----
 *
 * `options` and `request` are as for any request. Keys, names and ranges are copied. Data, buffers
 * and the places for results must stay valid until the request is done; freeing it makes it so.
 * One handle's operations on a row take effect in the order started, but for those that are
 * waiting, and for multicast and reference puts.
 *
 * Operations travel in batches while earlier ones are unanswered, and starting one may run the
 * callbacks of others. At WEIR_OPERATIONS_MAX, or with much unsent, a start waits for room; in a
 * callback it fails with WEIR_FULL at that number. */

enum { WEIR_IF_ABSENT = 1 };

WEIR_API weir_status_t weir_put_start(weir_pool_t *pool, weir_key_t key, const void *data,
                                      size_t size, unsigned flags,
                                      const weir_request_options_t *options,
                                      weir_request_t **request);
/* Holds a reference of its own to the value. */
WEIR_API weir_status_t weir_put_value_start(weir_pool_t *pool, weir_key_t key, weir_value_t *value,
                                            unsigned flags, const weir_request_options_t *options,
                                            weir_request_t **request);
WEIR_API weir_status_t weir_get_start(weir_pool_t *pool, weir_key_t key, double wait, void *buffer,
                                      size_t capacity, size_t *size,
                                      const weir_request_options_t *options,
                                      weir_request_t **request);
WEIR_API weir_status_t weir_get_value_start(weir_pool_t *pool, weir_key_t key, double wait,
                                            weir_value_t **value,
                                            const weir_request_options_t *options,
                                            weir_request_t **request);
WEIR_API weir_status_t weir_drop_start(weir_pool_t *pool, weir_key_t key,
                                       const weir_request_options_t *options,
                                       weir_request_t **request);
WEIR_API weir_status_t weir_drop_row_start(weir_pool_t *pool, weir_key_t key,
                                           const weir_request_options_t *options,
                                           weir_request_t **request);
WEIR_API weir_status_t weir_key_info_start(weir_pool_t *pool, weir_key_t key, double wait,
                                           weir_key_info_t *info,
                                           const weir_request_options_t *options,
                                           weir_request_t **request);
WEIR_API weir_status_t weir_get_row_start(weir_pool_t *pool, weir_key_t key,
                                          const weir_range_t *range, weir_cells_t **cells,
                                          const weir_request_options_t *options,
                                          weir_request_t **request);
WEIR_API weir_status_t weir_list_columns_start(weir_pool_t *pool, weir_key_t key,
                                               const weir_range_t *range, weir_cells_t **cells,
                                               const weir_request_options_t *options,
                                               weir_request_t **request);
WEIR_API weir_status_t weir_list_rows_start(weir_pool_t *pool, const weir_range_t *range,
                                            weir_cells_t **cells,
                                            const weir_request_options_t *options,
                                            weir_request_t **request);
WEIR_API weir_status_t weir_operate_start(weir_pool_t *pool, const char *name, weir_key_t key,
                                          const void *arguments, size_t size, double wait,
                                          weir_value_t **reply,
                                          const weir_request_options_t *options,
                                          weir_request_t **request);

/* ---- Subscriptions ---- */

typedef enum weir_change_kind {
    /* Every change from now on will be reported, in order; read the row to learn of earlier ones.
     * This comes first, and again whenever the pool's members or a connection have changed. */
    WEIR_CHANGE_SYNC = 1,
    WEIR_CHANGE_PUT = 2,
    WEIR_CHANGE_DROP = 3
} weir_change_kind_t;

typedef struct weir_change {
    weir_change_kind_t kind;
    weir_key_t key;
    uint64_t size;    /* of the value that was put */
    const void *data; /* that value, unaligned, if it is of at most 8 KiB; otherwise NULL */
} weir_change_t;

/* A callback of the pool's endpoint. The change is lent until it returns. */
typedef void weir_change_fn(const weir_change_t *change, void *context);

/* Reports the changes to a row, each once every replica has it. The request is done only when it
 * fails; free it to end the subscription. */
WEIR_API weir_status_t weir_subscribe(weir_pool_t *pool, weir_key_t key, weir_change_fn *changed,
                                      void *context, const weir_request_options_t *options,
                                      weir_request_t **request);

/* ---- Members ---- */

typedef struct weir_member {
    int seat;
    char name[160]; /* "PROGRAM[PID] on HOST" */
    bool joining;   /* rows are on their way to it */
    bool leaving;   /* it is handing its rows over */

    /* These come from the member itself. */
    bool answered;
    uint64_t values, bytes;                 /* in this pool, as their primary */
    uint64_t replica_values, replica_bytes; /* in this pool, for other members */
    uint64_t memory_used, memory;           /* of its server, for all pools */
    uint64_t clients;                       /* connected to it for this pool */
    uint64_t unpersisted;                   /* changes that it has, and the backend may lack */
    uint64_t reserved[7];
} weir_member_t;

typedef struct weir_pool_status {
    uint64_t epoch;
    unsigned replicas;
    bool moving; /* rows are being moved, or redundancy restored */
    size_t member_count;
    const weir_member_t *members; /* by seat */
} weir_pool_status_t;

/* Asks every member, and waits at most `wait` for them. The caller frees *status with free(). */
WEIR_API weir_status_t weir_pool_status(weir_pool_t *pool, double wait,
                                        weir_pool_status_t **status);

/* Waits until the pool has at least so many members, and no rows are moving. */
WEIR_API weir_status_t weir_pool_wait(weir_pool_t *pool, size_t members, double timeout);

/* The seats of the members that hold the key's row, or would; the primary is first. Stores at most
 * `capacity`, and sets *count to their number. Sends no message. */
WEIR_API weir_status_t weir_locate(weir_pool_t *pool, weir_key_t key, int *seats, size_t capacity,
                                   size_t *count);

/* Whether the key's primary is known to share memory with this process, so that a large value is
 * got without a copy. It is false until that member has answered something. Sends no message. */
WEIR_API bool weir_key_is_near(weir_pool_t *pool, weir_key_t key);

/* ---- Operators ----
 *
 * An operator runs on the server's loop, with its row to itself, and must not wait. If it returns
 * WEIR_OK, its changes and its reply are replicated as one, and a retry gets that reply without
 * another run. If it fails, or its changes do not fit (WEIR_FULL), they are undone.
 *
 * A run may also be undone and made again, as when a value must first be loaded; so an operator
 * keeps all its state in the row. Every member needs the same operators. */

typedef struct weir_operation weir_operation_t;

/* Use the functions below. Going through a table lets a plugin import no Weir symbol. */
typedef struct weir_operation_calls {
    size_t size;
    weir_status_t (*get)(weir_operation_t *, weir_bytes_t column, weir_bytes_t *value);
    weir_status_t (*put)(weir_operation_t *, weir_bytes_t column, const void *data, size_t size);
    weir_status_t (*reserve)(weir_operation_t *, weir_bytes_t column, size_t size, void **data);
    weir_status_t (*move)(weir_operation_t *, weir_bytes_t from, weir_bytes_t to);
    weir_status_t (*drop)(weir_operation_t *, weir_bytes_t column);
    bool (*seek)(weir_operation_t *, weir_bytes_t from, bool beyond, weir_bytes_t *column,
                 uint64_t *size);
    uint64_t (*count)(weir_operation_t *);
    void *(*reply)(weir_operation_t *, size_t size);
    weir_status_t (*park)(weir_operation_t *, const weir_bytes_t *column);
    bool (*alive)(weir_operation_t *, uint64_t client);
    uint64_t (*departures)(weir_operation_t *);
    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
} weir_operation_calls_t;

struct weir_operation {
    const weir_operation_calls_t *calls;
    weir_key_t key;
    weir_bytes_t arguments; /* aligned to 8 bytes */
    uint64_t client;        /* the caller's weir_pool_client() */
    uint64_t call;          /* with `client`, names this call through all its runs and retries */
    bool expired;           /* its wait is 0 or has run out, so it cannot park */
};

typedef weir_status_t weir_operator_fn(weir_operation_t *operation, void *context);

/* Values (aligned to 8 bytes) and names that these give stay valid until the operator returns, even
 * if their columns are changed. Getting and moving can fail with WEIR_BUSY, for a value that must
 * be loaded: return that. They and dropping fail with WEIR_NOT_FOUND for an absent column. */
static inline weir_status_t weir_row_get(weir_operation_t *operation, weir_bytes_t column,
                                         weir_bytes_t *value)
{
    return operation->calls->get(operation, column, value);
}

/* Putting all of a large `arguments`, or of a large value of this row, shares it without a copy. */
static inline weir_status_t weir_row_put(weir_operation_t *operation, weir_bytes_t column,
                                         const void *data, size_t size)
{
    return operation->calls->put(operation, column, data, size);
}

/* Puts a value that the operator fills before it returns. */
static inline weir_status_t weir_row_reserve(weir_operation_t *operation, weir_bytes_t column,
                                             size_t size, void **data)
{
    return operation->calls->reserve(operation, column, size, data);
}

static inline weir_status_t weir_row_move(weir_operation_t *operation, weir_bytes_t from,
                                          weir_bytes_t to)
{
    return operation->calls->move(operation, from, to);
}

static inline weir_status_t weir_row_drop(weir_operation_t *operation, weir_bytes_t column)
{
    return operation->calls->drop(operation, column);
}

/* The first column at or beyond `from` in byte order, in logarithmic time; false if there is none.
 * `size`, which may be NULL, gets the size of its value. */
static inline bool weir_row_first(weir_operation_t *operation, weir_bytes_t from,
                                  weir_bytes_t *column, uint64_t *size)
{
    return operation->calls->seek(operation, from, false, column, size);
}

/* Moves *column on to the next. */
static inline bool weir_row_next(weir_operation_t *operation, weir_bytes_t *column, uint64_t *size)
{
    return operation->calls->seek(operation, *column, true, column, size);
}

static inline uint64_t weir_row_count(weir_operation_t *operation)
{
    return operation->calls->count(operation);
}

/* Adds `size` bytes to the reply, for the operator to fill before it adds more. NULL, with the last
 * error set, if the reply would pass 1 GiB or memory has run out: return WEIR_FULL. */
static inline void *weir_operation_reply(weir_operation_t *operation, size_t size)
{
    return operation->calls->reply(operation, size);
}

/* Return this to keep the changes made so far, discard the reply, and be run again: when another
 * call changes `column` (or, with NULL, any of the row), when a client goes that this run has
 * found alive, when the wait runs out, and sometimes for no reason. Calls are run again oldest
 * first. If `expired` is set, this fails with WEIR_TIMEOUT. */
static inline weir_status_t weir_operation_park(weir_operation_t *operation,
                                                const weir_bytes_t *column)
{
    return operation->calls->park(operation, column);
}

/* False once a client that has called an operator of this pool has closed, died or lost touch. */
static inline bool weir_operation_alive(weir_operation_t *operation, uint64_t client)
{
    return operation->calls->alive(operation, client);
}

/* Differs, across failovers too, whenever a client may have gone since an earlier run. An operator
 * that stores it need not ask about its clients again while it stays the same. A run that asks for
 * it and parks is made again when any client goes. */
static inline uint64_t weir_operation_departures(weir_operation_t *operation)
{
    return operation->calls->departures(operation);
}

/* A plugin, weir-operator-NAME.so, exports `weir_operator_plugin`, which returns a static list that
 * ends with a NULL name. */
typedef struct weir_operator {
    const char *name;
    weir_operator_fn *run;
    void *context;
} weir_operator_t;

typedef const weir_operator_t *weir_operator_plugin_fn(void);

/* ---- Servers ---- */

typedef struct weir_server_options {
    size_t size; /* sizeof(weir_server_options_t) */

    uint64_t memory;       /* the budget for all its pools, at least 1 MiB; 0: half the node's */
    const char *directory; /* NULL: $WEIR_DIRECTORY, or else ./.weir */
    bool host_directory;   /* host a state folder whenever nobody else does */
    double lease;          /* how long it may be silent before its pools go on without it */
    double timeout;        /* how long it waits for the directory, or bears a silent client */

    /* These are as in weir_endpoint_options_t. */
    const char *transport, *listen;
    uint16_t port_first, port_last;
    const char *contact_group;

    /* Serve on a thread. Without one, the program must be in weir_server_run() nearly always. */
    bool thread;
} weir_server_options_t;

#define WEIR_SERVER_OPTIONS_INIT                                                                   \
    {                                                                                              \
        .size = sizeof(weir_server_options_t), .host_directory = true, .lease = 10, .timeout = 60, \
        .thread = true                                                                             \
    }

#define WEIR_EVERY_MEMBER 0xffffu

typedef struct weir_serve_options {
    size_t size; /* sizeof(weir_serve_options_t) */

    /* Copies of each row. WEIR_EVERY_MEMBER makes a broadcast pool, in which a get is answered on
     * the caller's node if a member is there. 0: as the pool has, and 1 for a new one. */
    unsigned replicas;
    int seat; /* WEIR_ANY_SEAT: the lowest that is free */

    const char *persist; /* a folder or rados://POOL, as in docs/store/persistence.md; or NULL */
    bool write_behind;   /* acknowledge a change before it is persisted */
    const weir_backend_t *backend; /* the program's own, which is given `persist`; or NULL */
    void *backend_context;
} weir_serve_options_t;

#define WEIR_SERVE_OPTIONS_INIT                                                                    \
    {                                                                                              \
        .size = sizeof(weir_serve_options_t), .seat = WEIR_ANY_SEAT                                \
    }

/* `options` may be NULL, and is not kept. */
WEIR_API weir_status_t weir_server_open(weir_server_t **server,
                                        const weir_server_options_t *options);

/* Leaves every pool at once, as if it had died; drain first to lose nothing. No other thread may
 * be using the server. NULL is ignored. */
WEIR_API void weir_server_close(weir_server_t *server);

/* Registers an operator for all the server's pools, in place of any earlier one of that name. */
WEIR_API weir_status_t weir_server_register(weir_server_t *server, const char *name,
                                            weir_operator_fn *run, void *context);
/* Registers those of a plugin: a NAME, or the path of its file if there is a slash in it. */
WEIR_API weir_status_t weir_server_load(weir_server_t *server, const char *plugin);
/* Registers an operator for a local pool. */
WEIR_API weir_status_t weir_pool_register(weir_pool_t *pool, const char *name,
                                          weir_operator_fn *run, void *context);

/* Joins a pool, making it if need be, and returns as a member; its rows may still be arriving.
 * Fails with WEIR_INVALID if the pool has other `replicas`, or WEIR_BUSY if the seat is taken. */
WEIR_API weir_status_t weir_server_join(weir_server_t *server, const char *path,
                                        const weir_serve_options_t *options);

/* Hands the rows of a pool (with NULL, of all) to the other members, finishes persisting, and
 * leaves. The rows of the last member go with it. After WEIR_TIMEOUT the handover goes on, and the
 * call may be repeated. */
WEIR_API weir_status_t weir_server_drain(weir_server_t *server, const char *path, double timeout);

/* Serves on this thread for that long, or until weir_server_interrupt(). A waiting thread polls
 * before it sleeps, so this answers sooner than the server's own thread does. */
WEIR_API void weir_server_run(weir_server_t *server, double seconds);
/* Ends the present weir_server_run(), or the next. Not for a signal handler. */
WEIR_API void weir_server_interrupt(weir_server_t *server);

/* This server as a member of a pool. Fails with WEIR_NOT_FOUND if it is none. */
WEIR_API weir_status_t weir_server_status(weir_server_t *server, const char *path,
                                          weir_member_t *member);

#ifdef __cplusplus
}
#endif

#endif
