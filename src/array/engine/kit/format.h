/* What a plugin defines for the kit's writer and reader. */
#ifndef WEIR_KIT_FORMAT_H
#define WEIR_KIT_FORMAT_H

#include "funnel.h"
#include "step.h"

/* The library is not thread-safe, so every call below is made between these two. library_leave()
 * returns `status`. */
void library_enter(void);
weir_status_t library_leave(weir_status_t status);

/* ---- Writing, on rank 0 ---- */

typedef struct store store_t;

/* A step to store. `notes` is the edition of its attributes: above 0, and rising if they differ. */
typedef struct delivery {
    const weir_step_t *step;
    funnel_t *funnel;
    uint64_t notes, notes_bytes;
} delivery_t;

weir_status_t store_open(store_t **store, const char *path, const void *settings);

/* A step that is refused leaves the file as it was. After a failure of the file itself, it keeps
 * its committed steps and takes no more. */
weir_status_t store_step(store_t *store, const delivery_t *delivery);

/* Always frees the store. */
weir_status_t store_close(store_t *store, bool finished);

/* ---- Reading, on every rank ---- */

typedef struct source source_t;

typedef struct summary {
    uint64_t steps;
    bool unclosed;
    bool varies; /* its steps do not all have one description */
} summary_t;

/* `fd` is open on the file, and lasts until the source is closed. Close it even after a failure,
 * unless *source is NULL. */
weir_status_t source_open(source_t **source, const weir_opening_t *opening, int fd,
                          summary_t *summary);
void source_close(source_t *source);

/* Makes `step` the one that the calls below are about. */
weir_status_t source_enter(source_t *source, uint64_t step);
weir_status_t source_describe(source_t *source, weir_catalog_t *catalog);

/* Gives the record the step's time, if the file has one for it. */
weir_status_t source_time(source_t *source, weir_record_t *record);

/* The transfer has one piece. Fails with WEIR_NOT_FOUND if there is no such variable. */
weir_status_t source_read(source_t *source, const weir_transfer_t *transfer);

#endif
