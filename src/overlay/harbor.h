/* Drives a machine with real connections, timers and threads. */
#ifndef WEIR_OVERLAY_HARBOR_H
#define WEIR_OVERLAY_HARBOR_H

#include <weir/net.h>

#include "overlay/protocol/machine.h"

typedef struct harbor harbor_t;

/* A lane is an endpoint. With one lane and no senders, whoever makes a record also sends it. */
typedef struct harbor_settings {
    const weir_endpoint_options_t *lanes; /* the first dials, but for the ring */
    unsigned lane_count;
    unsigned ring_lane;
    unsigned senders, workers; /* threads. Several lanes have at least one sender */
    machine_t *machine;
    /* Called after the machine has been, still under the lock. May be NULL. */
    void (*settle)(machine_t *machine);
} harbor_settings_t;

/* It returns locked, so that the machine can be started before a peer is heard. */
weir_status_t harbor_open(harbor_t **harbor, const harbor_settings_t *settings);
/* Ends the workers. The caller does not hold the lock. */
void harbor_stop_work(harbor_t *harbor);
/* Waits that long for what was sent to leave. The machine has been freed, under the lock and after
 * harbor_disown(). NULL is ignored. */
void harbor_close(harbor_t *harbor, double timeout);
void harbor_disown(harbor_t *harbor);

driver_t *harbor_driver(harbor_t *harbor);
weir_endpoint_t *harbor_endpoint(const harbor_t *harbor, unsigned lane);

/* Other threads reach the machine between these. Unlocking sends what it has made. */
void harbor_lock(harbor_t *harbor);
void harbor_unlock(harbor_t *harbor);

/* For one lane and no senders. In a quick run of calls, this holds records back for a millisecond
 * or so, that they may leave together. */
void harbor_unlock_unhurried(harbor_t *harbor);
/* Likewise: sends, and then waits as weir_endpoint_wait() does. */
weir_status_t harbor_wait(harbor_t *harbor, weir_predicate_fn *ready, void *context,
                          double timeout);
/* Likewise: waits until what has been sent has left this process. */
weir_status_t harbor_drain(harbor_t *harbor, double timeout);
/* Likewise, with no thread: makes the endpoint's descriptor readable. */
void harbor_stir(harbor_t *harbor);

#endif
