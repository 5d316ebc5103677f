/* Rank 0's part in storing a step: the record, and then the commit. */
#ifndef WEIR_FILE_PUBLISHER_H
#define WEIR_FILE_PUBLISHER_H

#include "array/engine/file/ledger.h"
#include "array/engine/file/output.h"

/* All zeros to begin with. The owner opens `ledger`. */
typedef struct publisher {
    ledger_t ledger;
    step_record_t last;  /* the record last published, for its sections */
    bool last_is_usable; /* no step has been lost since, so `changed` bits refer to it */
    failure_t unsure;    /* a commit failed although its step may stand, which ends the writing */
    weir_buffer_t record;
} publisher_t;

/* Commits the next step, whose shares have been flushed or are in `output`. After a failure,
 * *stands tells whether readers or a later writer may count the step nevertheless. */
weir_status_t publisher_commit(publisher_t *publisher, output_t *output,
                               const weir_record_t *record, const weir_bytes_t *placements,
                               int ranks, bool *stands);

/* Keeps a remark beside the steps, once the folder is this writer's. */
weir_status_t publisher_remark(const publisher_t *publisher, weir_bytes_t remark);

void publisher_close(publisher_t *publisher);

#endif
