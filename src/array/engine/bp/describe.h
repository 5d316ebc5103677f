/* Making a record of one step of a BP file. */
#ifndef WEIR_BP_DESCRIBE_H
#define WEIR_BP_DESCRIBE_H

#include "array/engine/bp/fetch.h"
#include "array/engine/bp/source.h"
#include "array/engine/bp/timeline.h"
#include "array/layout.h"

/* Set the fields down to `quiet`, and zero the rest. */
typedef struct bp_describer {
    const bp_source_t *source;
    const bp_timeline_t *timeline;
    bp_fetcher_t *fetcher;
    bool as_adios; /* the option view=adios */
    bool skip;     /* leave out what Weir cannot hold */
    bool quiet;    /* and do not say so */

    bp_step_t *step;
    layout_t layout;
    ARRAY_OF(const bp_block_t *) blocks; /* beside the layout's */
    ARRAY_OF(bp_card_t) cards;           /* likewise, but only `as_adios`; its count is not kept */
    weir_buffer_t sections[WEIR_SECTION_COUNT];
    weir_buffer_t spots, inlined, directions, name;
    scratch_t memory; /* for one step */
    names_t skipped;
    scratch_t skipped_names;
} bp_describer_t;

/* The record lasts until the describer's next use. */
weir_status_t bp_describe(bp_describer_t *describer, size_t step, weir_record_t *record);
void bp_describer_free(bp_describer_t *describer);

/* Reads back record->directions. */
bp_directions_t bp_directions(weir_bytes_t encoded);

/* ---- For the files that make the sections ---- */

/* Adds the step's blocks to the layout, and their spots to `spots`. */
weir_status_t bp_describe_blocks(bp_describer_t *describer);
weir_status_t bp_describe_statistics(bp_describer_t *describer);
weir_status_t bp_describe_attributes(bp_describer_t *describer, weir_record_t *record);

/* The `bp:` attributes of view=adios. `groups` has the group of each attribute so far. */
weir_status_t bp_describe_details(bp_describer_t *describer, const weir_buffer_t *groups);

/* The block's box, in C order. Fails with WEIR_UNSUPPORTED for too many dimensions. */
weir_status_t bp_box_of(const bp_describer_t *describer, const bp_block_t *block,
                        const bp_card_t *card, weir_box_t *box);

/* The bits that Weir noted of the variable or attribute `name`, under BP_HINT_VARIABLE or
 * BP_HINT_ATTRIBUTE. *since, unless NULL, is set to the time at which it did. */
unsigned bp_traits(bp_describer_t *describer, const char *path, const char *name, uint32_t *since);

/* For a failure that is about one variable or attribute: gives WEIR_OK if that may be left out. */
weir_status_t bp_leave_out(bp_describer_t *describer, weir_status_t status, const char *what,
                           const char *name);

/* One of a card's statistics, which is not a histogram, in this machine's order. An integer bound
 * is in the first bytes; a complex block's figures become doubles. False if it is absent. */
bool bp_statistic(const bp_card_t *card, bp_dialect_t dialect, int aspect, int statistic,
                  unsigned char value[8]);

#endif
