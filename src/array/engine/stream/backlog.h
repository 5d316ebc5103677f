/* The announcements that some reader has yet to be sent. Each reader has a position in them. Beyond
 * a few MiB the oldest move to a file, so that a long queue of small steps costs no memory. */
#ifndef WEIR_STREAM_BACKLOG_H
#define WEIR_STREAM_BACKLOG_H

#include "array/engine/stream/spill.h"

/* Set `file.folder` and leave the rest zero. */
typedef struct backlog {
    weir_buffer_t recent;
    uint64_t recent_start; /* the position of `recent` */
    spill_t file;          /* holds what lies just before that */
    weir_buffer_t loaded;
} backlog_t;

static inline uint64_t backlog_end(const backlog_t *backlog)
{
    return backlog->recent_start + backlog->recent.size;
}

weir_status_t backlog_append(backlog_t *backlog, weir_bytes_t entry);

/* Lends the entry at *position until the next call, and moves the position past it. */
weir_status_t backlog_read(backlog_t *backlog, uint64_t *position, weir_bytes_t *entry);

/* Nothing before `position` will be read again. */
void backlog_trim(backlog_t *backlog, uint64_t position);

void backlog_free(backlog_t *backlog);

#endif
