/* Rank 0's part in writing a file: it holds the claim, and keeps the head and the index. */
#ifndef WEIR_FILE_LEDGER_H
#define WEIR_FILE_LEDGER_H

#include "array/engine/file/claim.h"
#include "array/engine/file/expiry.h"

typedef struct ledger_settings {
    bool append;
    uint64_t rewind; /* or WEIR_UNSET */
    bool durable;
    double timeout;
    uint64_t keep; /* or 0, for all */
    weave_t weave; /* of new segments, as is `lasting` */
    uint64_t lasting;
    const weir_file_calls_t *calls; /* by which data files are removed */
} ledger_settings_t;

/* All zeros to begin with. It must not move while it is open. */
typedef struct ledger {
    int folder;
    const weir_file_calls_t *calls;
    bool durable;
    bool inherits; /* it keeps steps that earlier writers stored */
    bool recorded; /* its head is the folder's, so that readers see its steps */
    claim_t claim;
    head_t head;
    handle_t index;
    sections_t previous;
    expiry_t expiry;
} ledger_t;

/* Claims the folder and decides where the new steps go, which is head_last(&ledger->head). Sets
 * `first_step` and `previous` in `resumption`. Call ledger_close() even after a failure. */
weir_status_t ledger_open(ledger_t *ledger, int folder, const ledger_settings_t *settings,
                          weir_resumption_t *resumption);

/* Makes head_last() the segment for the next step, and tells which will then be the first kept. */
weir_status_t ledger_prepare(ledger_t *ledger, const weir_record_t *record, uint64_t *first_kept);

/* Commits the next step, whose record has been flushed. After a failure, head_steps() shows whether
 * readers or a later writer may count the step nevertheless. */
weir_status_t ledger_commit(ledger_t *ledger, uint64_t record_offset, uint32_t record_size);

/* Marks the file as closed. */
weir_status_t ledger_finish(ledger_t *ledger);

void ledger_close(ledger_t *ledger);

#endif
