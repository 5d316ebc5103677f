/* Which segments a file still needs under `keep`: those of its last steps, and those that hold the
 * constants of these. */
#ifndef WEIR_FILE_EXPIRY_H
#define WEIR_FILE_EXPIRY_H

#include "array/engine/file/archive.h"

/* A step that wrote constants. */
typedef struct origin {
    uint64_t step;
    uint64_t last_holder; /* the last step that has any of them */
} origin_t;

/* All zeros to begin with, but for `keep`. */
typedef struct expiry {
    uint64_t keep; /* 0 keeps every step */
    ARRAY_OF(origin_t) origins;
    bool has_noted;
    uint64_t last_noted;
} expiry_t;

/* The first step that `head` keeps once it has `steps`. */
uint64_t expiry_first_kept(const expiry_t *expiry, const head_t *head, uint64_t steps);

/* Learns of the constants in the last of an old file's first `steps`. */
weir_status_t expiry_resume(expiry_t *expiry, archive_t *old, uint64_t steps);

/* Learns of the constants in the next step. */
weir_status_t expiry_note(expiry_t *expiry, const weir_record_t *record, uint64_t step);

/* Makes the head that follows `head` by that step. The caller frees it, even after a failure. */
weir_status_t expiry_roll(expiry_t *expiry, const head_t *head, head_t *rolled);

void expiry_free(expiry_t *expiry);

#endif
