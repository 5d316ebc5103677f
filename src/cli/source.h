/* The steps of a location, read as every command reads them: a missing file is an error at once, a
 * stream is waited for, and a file whose writer died ends with a warning. */
#ifndef WEIR_CLI_SOURCE_H
#define WEIR_CLI_SOURCE_H

#include <weir/array.h>

#include "cli/progress.h"

typedef enum source_mode {
    SOURCE_FOLLOW = 0,        /* every step, until the writer ends */
    SOURCE_FILE_AS_IT_IS = 1, /* of a file, the steps that it held when opened */
    SOURCE_NEWEST_STEP = 2,   /* of a stream, one step, as an observer */
    SOURCE_QUIET = 4,         /* no remarks on a file's writer */
    SOURCE_TOGETHER = 8       /* all the command's ranks read it, and make the same calls here */
} source_mode_t;

typedef enum writer_state { WRITER_LIVE, WRITER_FINISHED, WRITER_LOST } writer_state_t;

typedef struct source {
    weir_resolution_t *resolution;
    const weir_location_t *location;
    const char *label;
    weir_reader_t *reader;
    unsigned mode;
    bool is_file;
    uint64_t count;          /* of a file's steps when it was opened; 0 for a stream */
    const weir_step_t *step; /* the current one, or NULL */
    uint64_t next_index;     /* after the last step that was read, or found damaged */
    bool ended;
    writer_state_t writer;
    peer_t first_step, later_step;
} source_t;

/* `mode` combines source_mode_t. The source is to be closed even if this fails.
 * A stream gets its reader only at the first move, so that a command which fails before that does
 * not use up the attachment that the writer is keeping its steps for. */
weir_status_t source_open(source_t *source, const char *name, unsigned mode);
void source_close(source_t *source);

/* Moves to the next step, or gives WEIR_END. On a file it can be called again after WEIR_CORRUPT.
 */
weir_status_t source_next(source_t *source);

/* Moves to the first step at or after `index`, or gives WEIR_END. Only a file can go back. */
weir_status_t source_seek(source_t *source, uint64_t index);
/* The same, but it fails with WEIR_NOT_FOUND unless it comes to that very step. */
weir_status_t source_seek_exactly(source_t *source, uint64_t index);

/* Stops reading, perhaps early: frees a stream's writer, or warns if a file's has died. */
void source_leave(source_t *source);

/* Says weir_last_error(), with the step that it was met in. */
void source_report_damage(const source_t *source);

/* Fails, saying that no step had this variable. */
weir_status_t source_lacks(const source_t *source, const char *variable);

#endif
