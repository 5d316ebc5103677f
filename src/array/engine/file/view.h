/* What rank 0 of a reader knows of a file that may be absent, growing, abandoned or replaced. */
#ifndef WEIR_FILE_VIEW_H
#define WEIR_FILE_VIEW_H

#include "array/engine/file/archive.h"
#include "array/engine/file/pulse.h"

/* All zeros to begin with, but for the first three fields. */
typedef struct view {
    archive_t *archive; /* whose folder and head it keeps up to date */
    const char *path;
    double timeout;

    uint64_t reached;  /* one past the highest step given to the caller, who sets this */
    uint64_t withheld; /* last steps whose bytes are not all there */
    bool replaced;     /* the newest head disowns steps already given, so the view keeps its own */
    watch_t watch;
} view_t;

/* Looks for new steps, without waiting for the writer. With no file, the head stays empty. */
weir_status_t view_refresh(view_t *view);

/* What follows the last step: WEIR_END, WEIR_PEER_LOST, or WEIR_TIMEOUT if more may come. */
weir_status_t view_ending(const view_t *view);

#endif
