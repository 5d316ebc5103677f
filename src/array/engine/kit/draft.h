/* The file being written. It lies beside its path, under another name, until its first commit. */
#ifndef WEIR_KIT_DRAFT_H
#define WEIR_KIT_DRAFT_H

#include "kit.h"

typedef struct draft {
    const char *label;
    char *path, *temporary; /* absolute; `temporary` is NULL once the file is in place */
    int fd;
    bool sync;
} draft_t;

/* Close the draft even after a failure. Fails with WEIR_BUSY if the path has a writer. */
weir_status_t draft_open(draft_t *draft, const char *path, bool sync);

/* Sets room aside for `bytes` more, since HDF5 does not recover from a full disk. */
weir_status_t draft_reserve(draft_t *draft, uint64_t bytes);

/* Flushes to the device, if the user asked for that. */
weir_status_t draft_sync(const draft_t *draft);

/* Puts the file in place, unless it is there. */
weir_status_t draft_place(draft_t *draft);

/* For a complete file that its library has closed. */
weir_status_t draft_finish(draft_t *draft);

/* The error of every call after a failure of the file itself. */
weir_status_t draft_fail_broken(const draft_t *draft, uint64_t steps);

/* Removes a file that was never put in place. */
void draft_close(draft_t *draft);

#endif
