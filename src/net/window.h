/* Windows: what a connection remembers of the peer's regions, so as to reach them without the
 * peer's loop. Whatever a window does not plainly allow is asked of the owner, who has the last
 * word on every failure. */
#ifndef WEIR_NET_WINDOW_H
#define WEIR_NET_WINDOW_H

#include <sys/types.h>

#include "net/timer.h"
#include "net/transfer.h"

/* A key has one place among these, which is the same on both sides. */
enum { WINDOWS = 1024 };

typedef enum window_kind {
    WINDOW_NONE = 0,    /* only the owner's loop reaches the region */
    WINDOW_MAPPED = 1,  /* memory that a local peer allocated */
    WINDOW_PROCESS = 2, /* a local peer's own memory, which the kernel lets this process read */
    WINDOW_FABRIC = 3,  /* memory that the peer allocated, and has registered with the library */
    WINDOW_SEEN = 254,  /* used once, for too little to be worth asking about */
    WINDOW_ASKED = 255
} window_kind_t;

typedef struct window {
    weir_region_key_t key;
    window_kind_t kind;
    unsigned rights;
    uint64_t size;
    unsigned char *mapping;
    uint64_t address; /* in the owner's process */
    seal_t seal;
    struct remote *remote; /* on a fabric */
} window_t;

/* A connection has this from its first RMA on. */
typedef struct windows {
    window_t **held;        /* onto the peer's regions */
    struct offer **offered; /* onto this side's */
    weir_timer_t timer;     /* for the copies that one pass did not finish */
    pid_t process;          /* the peer's, if the kernel lets this one read it */
    bool peer_pulls;        /* the peer can read this process */
} windows_t;

typedef enum way {
    WAY_OWNER,  /* through the peer's loop */
    WAY_DIRECT, /* through windows */
    WAY_PENDING /* ask again when an answer has come */
} way_t;

/* ---- window.c: the side that starts RMA ---- */

/* NULL if out of memory. */
windows_t *windows_of(weir_connection_t *connection);
void windows_drop(weir_connection_t *connection);

/* Chooses the transfer's way, and asks for the windows that it would gain by. */
way_t window_way(weir_connection_t *connection, const transfer_t *transfer);

/* NULL unless the connection has one for that key. */
window_t *window_find(const weir_connection_t *connection, weir_region_key_t key);

/* Takes the rest of the answer to a FRAME_WINDOW, which is empty after a refusal. */
weir_status_t window_answered(weir_connection_t *connection, weir_region_key_t key,
                              weir_cursor_t *answer);
weir_status_t window_revoked(weir_connection_t *connection, wire_frame_t *frame);

/* ---- offer.c: the side that owns the memory ---- */

/* Appends to `answer` how the peer may reach the region that it asked about. */
weir_status_t offer_window(weir_connection_t *connection, const transfer_t *transfer,
                           weir_buffer_t *answer);
/* Tells each peer that has a window onto the region. */
void offers_revoke(weir_region_t *region);
void offers_drop(windows_t *windows);

/* ---- direct.c ---- */

/* Copies for a few MiB, and leaves the rest to the loop. It takes the connection. */
void direct_run(void *connection);
void direct_run_soon(weir_connection_t *connection);

/* Notes whether this process may read the peer's, which says that it is `process`. */
void direct_probe(weir_connection_t *connection, uint64_t process, seal_t seal);

#endif
