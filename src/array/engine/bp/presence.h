/* Under index=commit a file looks closed between steps. A small file beside it tells that its
 * writer is still there, or never closed it. docs/arrays/bp.md has its format. */
#ifndef WEIR_BP_PRESENCE_H
#define WEIR_BP_PRESENCE_H

#include "array/engine/bp/source.h"
#include "array/engine/file/claim.h"

/* The writer's side. It must not move while it is shown. */
typedef struct bp_presence {
    const char *path, *draft;
    bool ends_at_exit; /* the option end=exit */
    claim_t claim;     /* for its heartbeat */
    struct bp_presence *next;
} bp_presence_t;

/* Makes the file, unless it is there already and is this writer's. */
weir_status_t bp_presence_show(bp_presence_t *presence);

/* Names the encoded index that the BP file is about to get. */
weir_status_t bp_presence_seal(bp_presence_t *presence, weir_bytes_t index, bool durable);

/* Removes the file; or, if the BP file `is_unclosed`, leaves it to say so. */
void bp_presence_end(bp_presence_t *presence, bool is_unclosed);

/* The reader's side. */
typedef struct bp_lookout {
    bool follows_run; /* it waits for a writer with end=exit too */
    double timeout;
    watch_t watch;
} bp_lookout_t;

/* Tells what has become of the writer of a source that shows no live one, without waiting. Any
 * answer but BP_LIVE holds only if the source is still the same when it is next refreshed. */
weir_status_t bp_presence_ask(bp_lookout_t *lookout, bp_source_t *source, bp_state_t *state);

#endif
