/* The directory's contents, and the rules for changing them. No I/O, and no clock. */
#ifndef WEIR_DIR_FOLDER_LEDGER_H
#define WEIR_DIR_FOLDER_LEDGER_H

#include "base/support.h"
#include "dir/folder/wire.h"

enum { LEDGER_RECEIPTS = 4096, LEDGER_BYTES_MAX = 256 << 20 };

typedef struct seat {
    petition_t joined; /* points into `bytes` */
    uint64_t incarnation;

    /* The host's; see roll.c. */
    double deadline;
    bool excused, unreachable;
    weir_connection_t *witness;

    size_t size;
    unsigned char bytes[];
} seat_t;

/* An entry, or a delegation. */
typedef struct listing {
    uint64_t epoch;
    bool delegated;
    weir_buffer_t value;      /* metadata, or a location */
    ARRAY_OF(seat_t *) seats; /* sorted by name */
    char path[];
} listing_t;

/* A recent change, so that its retry is answered but not applied. */
typedef struct receipt {
    uint64_t id, epoch;
} receipt_t;

/* All zeros, with a `revision` of 1, is an empty one. */
typedef struct ledger {
    uint64_t revision;
    ARRAY_OF(listing_t *) listings; /* sorted by path */
    uint64_t bytes;
    receipt_t receipts[LEDGER_RECEIPTS]; /* by epoch, in a ring */
} ledger_t;

/* The member that a renewal or a leave names, or NULL. */
seat_t *ledger_seat(const ledger_t *ledger, const weir_keeper_request_t *request);

/* The epoch that this petition made, or 0. */
uint64_t ledger_receipt(const ledger_t *ledger, uint64_t id);

/* Whether the request is a change whose condition holds. */
bool ledger_allows(const ledger_t *ledger, const weir_keeper_request_t *request);

/* Makes a change that is allowed. After a failure, the ledger is fit only to be freed. */
weir_status_t ledger_apply(ledger_t *ledger, const petition_t *petition);

/* Adds the records that answer a request. */
void ledger_describe(const ledger_t *ledger, const weir_keeper_request_t *request,
                     weir_keeper_answer_t *answer);

void ledger_encode(const ledger_t *ledger, weir_buffer_t *out);
weir_status_t ledger_decode(ledger_t *ledger, weir_bytes_t snapshot);
void ledger_free(ledger_t *ledger);

#endif
