/* A runner's link to the shepherd of its run. */
#ifndef WEIR_FLOW_RUN_TETHER_H
#define WEIR_FLOW_RUN_TETHER_H

#include "flow/run/protocol.h"

/* All zeros is one that is not attached. */
typedef struct tether {
    weir_connection_t *connection;
    unsigned generation;        /* of the run's last shepherd, from 1 */
    ARRAY_OF(uint64_t) running; /* when it was attached */
    ARRAY_OF(ending_t) endings; /* that have come since, for the caller to take */
    uint64_t inode;             /* of its contact file */
    bool is_unsettled;          /* that was there, so the shepherd had not ended by itself */
    bool overflowed;
    weir_buffer_t message;
} tether_t;

/* An endpoint without a thread. `listen` may be NULL. */
weir_status_t tether_endpoint(weir_endpoint_t **endpoint, bool listening, const char *listen);

/* Connects, which is enough for tether_finish(). Fails as tether_attach(), but for a runner. */
weir_status_t tether_reach(tether_t *tether, weir_endpoint_t *endpoint, const char *folder);

/* Tasks start with `environment` from now on, unless that is NULL. Fails with WEIR_NOT_FOUND if
 * the run has no living shepherd, and WEIR_BUSY if that has a runner or is on another host. */
weir_status_t tether_attach(tether_t *tether, weir_endpoint_t *endpoint, const char *folder,
                            const char *const *environment);

/* After WEIR_NOT_FOUND: starts the next shepherd, and attaches to it. */
weir_status_t tether_create(tether_t *tether, weir_endpoint_t *endpoint, const char *folder,
                            const char *const *environment);

bool tether_was_running(const tether_t *tether, uint64_t id);

weir_status_t tether_start(tether_t *tether, const order_t *order);
weir_status_t tether_stop(tether_t *tether, uint64_t id);
weir_status_t tether_status(const tether_t *tether);

/* Stops all of its processes, and waits for their end and so for its own. */
weir_status_t tether_finish(tether_t *tether);
void tether_free(tether_t *tether);

#endif
