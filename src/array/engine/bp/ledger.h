/* Rank 0 of a writer: it places each step's parts, and keeps the index. */
#ifndef WEIR_BP_LEDGER_H
#define WEIR_BP_LEDGER_H

#include "array/engine/bp/labels.h"
#include "array/engine/bp/share.h"
#include "array/engine/bp/site.h"
#include "array/view.h"

typedef struct bp_ledger {
    bp_site_t site;
    bp_index_t index;
    bp_slots_t slots;
    bp_heading_t heading;
    bool as_adios;                              /* the option view=adios */
    weir_buffer_t previous[WEIR_SECTION_COUNT]; /* of an old file's last step */

    /* Of the step that is being published. */
    view_t view;
    bp_labels_t labels;
    bp_packet_t labelled; /* a part of its own, for the attributes */
    bp_index_t fragment;
    ARRAY_OF(const unsigned char *) rows; /* of every rank, by their blocks' indexes */
    ARRAY_OF(size_t) first_rows;
    weir_buffer_t cards, record;
    failure_t broken; /* the journal has every step, but nothing more can be done */
} bp_ledger_t;

/* Claims the file, and creates or reopens it. Close the ledger even after a failure. */
weir_status_t bp_ledger_open(bp_ledger_t *ledger, const weir_opening_t *opening,
                             weir_resumption_t *resumption);

/* Places the parts of a step in ledger->slots, and encodes its index. Writes only the attributes,
 * to `output`, which is file 0, and takes back an index that the file was given. */
weir_status_t bp_ledger_prepare(bp_ledger_t *ledger, const weir_record_t *record,
                                const weir_bytes_t *placements, bp_output_t *output);

/* Makes the prepared step part of the file, once its data is written. */
weir_status_t bp_ledger_commit(bp_ledger_t *ledger);

/* Adds a remark that tells where the steps go on, or that ends a run in a file which has such. Any
 * other is dropped, so that a file whose writer never switched has none. */
weir_status_t bp_ledger_remark(bp_ledger_t *ledger, weir_bytes_t bytes);

/* Gives the file its index. A step may still follow. */
weir_status_t bp_ledger_finish(bp_ledger_t *ledger);

void bp_ledger_close(bp_ledger_t *ledger);

#endif
