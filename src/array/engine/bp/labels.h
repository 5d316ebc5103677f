/* The attributes that a step adds to a file: the user's that have changed, and Weir's hints. */
#ifndef WEIR_BP_LABELS_H
#define WEIR_BP_LABELS_H

#include "array/engine/bp/index.h"
#include "array/view.h"

typedef struct bp_label {
    const char *path, *name;
    weir_attribute_t value;
    uint64_t offset, payload; /* in `encoded` */
} bp_label_t;

/* All zeros is an empty one. */
typedef struct bp_labels {
    notes_t stored;  /* what the file is known to say */
    bool is_current; /* `stored` has all of the last record's */
    bool repeats; /* the user's in every step: ADIOS's step-by-step reader sees only a step's own */
    ARRAY_OF(bp_label_t) list;
    weir_buffer_t encoded; /* as a part holds them */
    weir_buffer_t statement, card;
    scratch_t memory;
} bp_labels_t;

/* Chooses and encodes the step's labels. They last as long as the view's step, and count as stored
 * unless bp_labels_forget() is called.  */
weir_status_t bp_labels_choose(bp_labels_t *labels, const bp_index_t *index, const view_t *view,
                               bool changed);

/* Makes a writer's remark the only label. */
weir_status_t bp_labels_remark(bp_labels_t *labels, weir_bytes_t remark);

/* Adds their cards to `fragment`, given where `encoded` lies. */
weir_status_t bp_labels_list(bp_labels_t *labels, bp_place_t place, uint32_t group,
                             bp_index_t *fragment);

void bp_labels_forget(bp_labels_t *labels);
void bp_labels_free(bp_labels_t *labels);

#endif
