/* What a client and a member say to each other. A connection's first message is its introduction.
 * Any other is a run of records, each of which starts with its size and is padded to 8 bytes. A
 * member replies to every message, if only with an empty one. */
#ifndef WEIR_STORE_WIRE_H
#define WEIR_STORE_WIRE_H

#include "store/layout.h"

enum { CHANNEL_TO_MEMBER = 2, CHANNEL_FROM_MEMBER = 3, STORE_PROTOCOL = 1 };

enum {
    SMALL_VALUE_MAX = 8 << 10,  /* a longer value has pages of its own, which can be lent */
    BODY_INLINE_MAX = 32 << 10, /* a longer one travels by RMA */
    BATCH_BYTES = 24 << 10,     /* records leave once there are so many, and still fit a ring */
    REPLY_MAX = 1 << 30,
    STORE_MESSAGE_MAX = REPLY_MAX + (512 << 20),
    OUTCOME_SECONDS = 600 /* how long a member remembers a change, for the sake of a retry */
};

enum { CALLER_CLIENT = 1, CALLER_MEMBER = 2 };

typedef struct introduction {
    uint32_t protocol, caller;
    uint64_t from, to;
} introduction_t;

/* A connection, and the request that reports its end. All zeros is none. */
typedef struct line {
    weir_connection_t *connection;
    weir_request_t *watch;
} line_t;

/* Connects to a member. `context` is the connection's data. `ended` is called once, when the
 * connection ends, unless the line has been hung up. */
weir_status_t line_dial(line_t *line, weir_endpoint_t *endpoint, const weir_contact_t *contact,
                        introduction_t introduction, weir_done_fn *ended, void *context);
/* The same, for a connection that was accepted. */
weir_status_t line_accept(line_t *line, weir_connection_t *connection, weir_done_fn *ended,
                          void *context);
/* Sends the records and empties their buffer. A failure ends the connection. */
void line_send(const line_t *line, unsigned channel, weir_buffer_t *records);
/* If `gently`, what was sent still arrives. */
void line_hang_up(line_t *line, bool gently);

/* Settings for an endpoint that carries the store, whose own windows bound what is unsent. */
weir_endpoint_options_t store_endpoint_options(void);

#define fail_malformed() fail(WEIR_CORRUPT, "it sent a malformed record")

/* Cuts the next record from a message. False at its end, or if it is malformed: see in->failed. */
static inline bool next_record(weir_cursor_t *in, weir_bytes_t *record)
{
    uint32_t size = 0;
    if (in->left >= sizeof size)
        memcpy(&size, in->next, sizeof size);
    if (size == 0 || size % 8 != 0 || size > in->left) {
        in->failed = in->left > 0;
        return false;
    }
    *record = (weir_bytes_t){in->next, size};
    in->next += size;
    in->left -= size;
    return true;
}

/* Pads the record that starts at `mark`, and fills in its size. */
static inline void finish_record(weir_buffer_t *out, size_t mark)
{
    buffer_align(out);
    uint32_t size = (uint32_t)(out->size - mark);
    if (!out->failed)
        memcpy(out->data + mark, &size, sizeof size);
}

/* ---- Requests ---- */

typedef enum ask_type {
    ASK_PUT = 1, /* these four are changes */
    ASK_DROP,
    ASK_DROP_ROW,
    ASK_OPERATE,
    ASK_GET,
    ASK_INFO,
    ASK_GET_ROW,
    ASK_LIST_COLUMNS,
    ASK_SUBSCRIBE,
    ASK_RESERVE,   /* this and the next two are for the member, and not for a shard */
    ASK_LIST_ROWS, /* of the shard, if that is a seat's; otherwise of all the hashed ones */
    ASK_STATUS,
    /* From here on they have no epoch and no answer. */
    ASK_CANCEL, /* the client is done with the operation, and will not repeat it */
    ASK_ATTACH, /* operators may ask whether this client is alive */
    ASK_GOODBYE,
    ASK_RETURN, /* of the loan whose number is in `sequence` */
    ASK_TYPES
} ask_type_t;

static inline bool ask_is_change(unsigned type)
{
    return type <= ASK_OPERATE;
}

/* A member keeps such a reply only until its client has it, and outside the budget. */
static inline bool reply_is_large(weir_bytes_t reply)
{
    return reply.size > SMALL_VALUE_MAX;
}

enum {
    ASK_IF_ABSENT = 1,
    ASK_FAR_BODY = 2,  /* the body is a far_body_t */
    ASK_REFERENCE = 4, /* the value is a reference_t */
    ASK_AFTER = 8,     /* a range starts after the column */
    ASK_NEARBY = 16,   /* a replica may answer */
    ASK_FILLED = 32,   /* the returned loan now holds the body */
    ASK_SPOILED = 64   /* a write to the returned loan may yet arrive */
};

/* Then come the body (padded), the bucket, the row, the column and the operator's name. A range's
 * body is its limit and its prefix. */
typedef struct ask_header {
    uint32_t size;
    uint8_t type, flags;
    uint16_t shard;
    uint32_t epoch;
    float wait;
    /* A client has one operation at a time in a slot, so a member that keeps the outcome of each
     * slot's latest change can answer any retry. Sequences rise. */
    uint64_t sequence;
    uint16_t slot;
    uint16_t row_size, column_size;
    uint8_t bucket_size, name_size;
    uint32_t body_size;
    uint32_t ticket; /* of this attempt */
} ask_header_t;

#define NO_LOAN UINT64_MAX

/* The member takes the body from the loan, or else lends memory for the client to fill. */
typedef struct far_body {
    uint64_t size;
    uint64_t loan;
} far_body_t;

/* What a pool holds of a value that is with its producer, in the row named by `token`. */
typedef struct reference {
    uint64_t size;
    uint64_t producer, token;
    weir_secret_t secret;
    char address[];
} reference_t;

/* ---- Answers ---- */

typedef enum answer_type {
    ANSWER_DONE = 1,  /* after a failure, the body is its text, or empty if that is obvious */
    ANSWER_REFERENCE, /* the body is a reference_t */
    ANSWER_FILL,
    ANSWER_CHANGE,    /* the body is a change_header_t, the column, and a small value */
    ANSWER_ELSEWHERE, /* ask the primary */
    ANSWER_STALE,     /* refused for its epoch; ask again in the next */
    ANSWER_DEFERRED,  /* a producer will answer later */
    ANSWER_UNMAP,     /* this and the next answer nothing. The body is a region that is gone */
    ANSWER_RELEASE    /* the body is a token that the pool no longer refers to */
} answer_type_t;

/* Then come the body (padded) and any extents. */
typedef struct answer_header {
    uint32_t size;
    uint8_t type, status;
    uint16_t slot;
    uint32_t ticket;
    uint32_t body_size;
} answer_header_t;

/* Bytes in one of the member's regions, which stay as they are until the loan is returned. */
typedef struct extent {
    weir_region_key_t key;
    uint64_t offset, size;
    uint64_t loan;
} extent_t;

typedef struct answer {
    answer_header_t header;
    weir_bytes_t body;
    const extent_t *extents;
    size_t extent_count;
} answer_t;

static inline bool answer_decode(weir_bytes_t record, answer_t *answer)
{
    if (record.size < sizeof answer->header)
        return false;
    memcpy(&answer->header, record.data, sizeof answer->header);
    const char *body = (const char *)record.data + sizeof answer->header;
    uint64_t padded = align_up(answer->header.body_size, 8);
    if (padded > record.size - sizeof answer->header)
        return false;
    answer->body = (weir_bytes_t){body, answer->header.body_size};
    answer->extents = (const extent_t *)(body + padded);
    answer->extent_count = (record.size - sizeof answer->header - padded) / sizeof(extent_t);
    return true;
}

typedef struct change_header {
    uint64_t size;
    uint16_t column_size;
    uint8_t kind;
    uint8_t has_value;
    uint32_t unused;
} change_header_t;

typedef enum cell_value { CELL_NO_VALUE, CELL_INLINE, CELL_EXTENT } cell_value_t;

/* A row or a list is a run of these, each followed by its name and a zero byte (padded), and by its
 * value (padded) if that is inline. */
typedef struct cell_header {
    uint64_t size;
    uint32_t name_size;
    uint32_t value;
} cell_header_t;

void cell_encode(weir_buffer_t *out, weir_bytes_t name, uint64_t size, cell_value_t value,
                 const void *data);
/* For qsort(), on weir_cell_t. */
int cell_compare(const void *a, const void *b);

#endif
