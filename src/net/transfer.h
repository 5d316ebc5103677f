/* RMA as frames on a connection; window.h has the ways around that.
 *
 * A transfer is one operation, as either side sees it: rma.c is the side that starts it, and
 * target.c the side that owns the memory. The target answers in the order asked, so data frames and
 * answers name no operation: they belong to the oldest that is still open. */
#ifndef WEIR_NET_TRANSFER_H
#define WEIR_NET_TRANSFER_H

#include "net/list.h"
#include "net/wire.h"

/* Consecutive bytes in memory, in a file, or both. */
typedef struct span {
    unsigned char *data;
    int file; /* or -1 */
    uint64_t offset;
    uint64_t size;
    const void *owner; /* the region or transfer */
} span_t;

/* A word in another process, which keeps its value for as long as some memory there may be read. */
typedef struct seal {
    uint64_t address, value;
} seal_t;

typedef struct transfer {
    list_t node;
    frame_type_t type;
    uint64_t number; /* counting the connection's operations in that direction, from 1 */
    bool at_target;  /* its bytes are found by key, and not by `local` */
    weir_status_t status;
    char *error;
    uint64_t operands[2]; /* of an atomic operation; the target puts the result in the first */
    seal_t seal;          /* of the starting side's memory, for the target to read that */

    /* The starting side's. */
    uint64_t request;
    bool fence, has_message;
    bool has_waited;  /* for windows */
    bool needs_owner; /* a quicker way has failed */
    bool streaming;   /* it is too large for the cache */
    bool confirming;  /* on a fabric: all has moved, and the regions must prove to be live */
    unsigned posted;  /* operations that the fabric has not finished */
    weir_buffer_t message;
    void *before; /* as wide as the word, which is the one piece */

    uint64_t left; /* bytes, from the current piece on */
    size_t index, count;
    weir_rma_piece_t pieces[]; /* used up as the transfer goes */
} transfer_t;

typedef struct rma {
    list_t waiting, started; /* this side's */
    list_t direct;           /* this side's, through windows */
    list_t asked;            /* the peer's */
    size_t started_count, started_pieces, asked_count, asked_pieces;
    uint64_t last_started, last_asked;
    bool answers_next; /* the two directions take turns at the socket */
    struct windows *windows;
} rma_t;

/* ---- transfer.c ---- */

/* The caller fills in the pieces, and then counts them with transfer_measure(). */
weir_status_t transfer_create(frame_type_t type, size_t count, transfer_t **transfer);
weir_status_t transfer_measure(transfer_t *transfer);
void transfer_free(transfer_t *transfer);

static inline bool transfer_is_atomic(const transfer_t *transfer)
{
    return transfer->type == FRAME_FETCH_ADD || transfer->type == FRAME_COMPARE_SWAP;
}

static inline bool transfer_maps_writable(const transfer_t *transfer)
{
    return transfer->pieces[0].offset != 0;
}

/* The WEIR_REMOTE_ right that it needs. */
unsigned transfer_right(const transfer_t *transfer);

/* Whether its pieces are long enough to be worth a system call each. */
bool transfer_is_coarse(const transfer_t *transfer);

/* Puts the word's earlier value in the first operand. */
void transfer_apply_atomic(transfer_t *transfer, void *word);

/* Keeps the first failure, with the last error. After one, the transfer touches no memory. */
void transfer_fail(transfer_t *transfer, weir_status_t status);

/* The rest of the current piece. It is empty if the transfer has finished or failed, which it does
 * here if the region has been freed. */
span_t transfer_span(const weir_endpoint_t *endpoint, transfer_t *transfer);
void transfer_advance(transfer_t *transfer, uint64_t size);

/* Puts received bytes in their places. */
void transfer_scatter(const weir_endpoint_t *endpoint, transfer_t *transfer, const void *data,
                      size_t size);

/* Queues the next data frame. False if the transfer has nothing more to send. */
bool transfer_send(weir_connection_t *connection, transfer_t *transfer, frame_type_t type);

void span_advance(span_t *span, uint64_t size);
weir_status_t span_copy(const span_t *span, void *to);

/* ---- rma.c ---- */

void rma_init(rma_t *rma);

/* Starts the operations that a fence, the limits or the handshake no longer hold back. */
void rma_start_waiting(weir_connection_t *connection);

/* Sends an operation to the peer, and awaits its answer. */
void rma_ask(weir_connection_t *connection, transfer_t *transfer);

/* The two ends of a direct transfer: it is over, or its rest goes through the peer's loop. */
void rma_complete(weir_connection_t *connection, transfer_t *transfer);
void rma_leave_to_owner(weir_connection_t *connection, transfer_t *transfer);

/* Queues some data or answers, if there are any. The output is empty. */
bool rma_produce(weir_connection_t *connection);

/* Where READ_DATA goes; NULL if none is due. */
transfer_t *rma_read_sink(weir_connection_t *connection);
weir_status_t rma_done(weir_connection_t *connection, wire_frame_t *frame);

/* Frees the transfers of both sides. */
void rma_drop(weir_connection_t *connection);

/* ---- target.c ---- */

weir_status_t target_transfer(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t target_atomic(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t target_map(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t target_window(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t target_pull(weir_connection_t *connection, wire_frame_t *frame);
weir_status_t target_cancel(weir_connection_t *connection, wire_frame_t *frame);
transfer_t *target_write_sink(weir_connection_t *connection);
bool target_produce(weir_connection_t *connection);

#endif
