/* Shows that long work is moving, with a bar on a terminal, or says whom it is waiting for.
 * A thread does this, since the command itself may be held in a call. */
#ifndef WEIR_CLI_PROGRESS_H
#define WEIR_CLI_PROGRESS_H

#include <weir/base.h>

/* `steps` is 0 if their number is not known. Without `bar`, only waits are reported. */
void progress_start(uint64_t steps, bool bar);
/* Removes the bar. Harmless if nothing was started. */
void progress_stop(void);

/* Another step begins, of about `bytes`; and so many more bytes are done. */
void progress_step(uint64_t bytes);
void progress_bytes(uint64_t bytes);
void progress_step_done(void); /* even if some of its bytes were passed over */

/* A peer that the command may wait for. A wait that lasts is reported, once for each peer_t. */
typedef struct peer {
    const char *role, *location; /* "waiting for ROLE of LOCATION" */
    bool reported;
} peer_t;

/* Names the peer that the command is waiting for now, or NULL. If an interrupt finds it held in
 * such a wait, the program is ended from here. */
void progress_await(peer_t *peer);

/* Other output goes between these two. */
void progress_hide(void);
void progress_show(void);

#endif
