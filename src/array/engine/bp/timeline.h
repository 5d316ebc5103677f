/* An index lists blocks by variable. This sorts them, and the values of attributes, by step. */
#ifndef WEIR_BP_TIMELINE_H
#define WEIR_BP_TIMELINE_H

#include "array/engine/bp/index.h"

/* A card, by its entry and its offset among that entry's. */
typedef struct bp_ref {
    const bp_entry_t *entry;
    size_t at;
} bp_ref_t;

typedef struct bp_block {
    bp_ref_t ref;
    uint64_t offset, end;
    uint32_t subfile;
    uint32_t part, rank; /* once the step is resolved */
} bp_block_t;

typedef struct bp_step {
    uint32_t time;
    bool resolved;
    ARRAY_OF(uint32_t) parts;
    ARRAY_OF(bp_block_t) blocks;
    size_t repeated; /* blocks that are known to be of the same entries as in the step before */
} bp_step_t;

typedef struct bp_version {
    uint32_t time;
    bp_ref_t ref;
} bp_version_t;

/* The values that an attribute has had, by time. */
typedef struct bp_history {
    ARRAY_OF(bp_version_t) versions;
} bp_history_t;

typedef ARRAY_OF(size_t) bp_offsets_t;

/* Set `index` and `group`, and zero the rest. */
typedef struct bp_timeline {
    bp_index_t *index;
    const char *group; /* the only one to take, or NULL */
    ARRAY_OF(bp_step_t) steps;
    ARRAY_OF(bp_history_t *) attributes;
    names_t attribute_names, variable_names; /* to a history, and to an entry */

    size_t parts_seen;
    bp_offsets_t variables_seen, attributes_seen; /* bytes of each entry's cards */
    ARRAY_OF(bool) timeless;      /* for each variable's entry: it has no old time dimension */
    ARRAY_OF(uint32_t) landmarks; /* parts whose offsets date the cards that have no time */
    scratch_t memory;
} bp_timeline_t;

/* Takes up what the index has gained. After a failure the timeline must be freed. */
weir_status_t bp_timeline_update(bp_timeline_t *timeline);

/* NULL if there is none. */
bp_step_t *bp_timeline_find(const bp_timeline_t *timeline, uint32_t time);

/* Finds the part that each block is in, and the subfile that each part is in. The blocks are then
 * in the order of their entries, by rank, and then as they were written. */
weir_status_t bp_timeline_resolve(const bp_timeline_t *timeline, bp_step_t *step);

/* The value in force at `time`, or NULL. `history` may be NULL. */
const bp_version_t *bp_history_at(const bp_history_t *history, uint32_t time);

void bp_timeline_card(const bp_timeline_t *timeline, bp_ref_t ref, bool is_attribute,
                      bp_card_t *card);

/* Leaves it empty, with its index and group. */
void bp_timeline_free(bp_timeline_t *timeline);

#endif
