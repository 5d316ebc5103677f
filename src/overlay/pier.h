/* A link over a connection. Records are batched into messages, but for large bodies, which the
 * receiver fetches by RMA.
 *
 * A lane's lock comes before the harbor's. Only the holder of both makes or frees a connection. */
#ifndef WEIR_OVERLAY_PIER_H
#define WEIR_OVERLAY_PIER_H

#include <pthread.h>
#include <sys/queue.h>

#include "overlay/harbor.h"
#include "overlay/protocol/table.h"
#include "overlay/setup/charter.h"

typedef struct pier pier_t;

typedef struct lane {
    harbor_t *harbor;
    weir_endpoint_t *endpoint;
    LIST_HEAD(, pier) piers;
    TAILQ_HEAD(, pier) due; /* with something to do */
    size_t unsent;
    bool is_taken; /* by a sender */
    weir_buffer_t message;
} lane_t;

struct harbor {
    driver_t driver;
    machine_t *machine; /* NULL once disowned */
    void (*settle)(machine_t *machine);
    lane_t lanes[MOST_LANES + 1];
    unsigned lane_count, ring_lane;

    atomic_bool is_open;
    bool has_senders;      /* or else the lock is the lane's */
    pthread_mutex_t mutex; /* and what guards the rest */
    pthread_cond_t to_send;
    bool stop_sending;

    pthread_mutex_t job_mutex;
    pthread_cond_t to_work;
    job_t *first_job, **last_job;
    bool stop_working;

    pthread_t senders[MOST_LANES + 1], workers[MOST_POOL_THREADS];
    unsigned sender_count, worker_count;

    weir_timer_t *timer;
    double armed;
    bool has_thread;
    double last_unlock;
};

/* NULL if out of memory. */
link_t *pier_dial(lane_t *lane, const char *address);
/* An endpoint's on_event, with the lane for its context. */
void pier_event(const weir_event_t *event, void *context);
/* Dials, sends and closes as is due. The caller holds both locks. */
void lane_serve(lane_t *lane);
/* Whether a peer has yet to fetch a body. */
bool lane_has_loans(const lane_t *lane);
/* Whether any body or message that was sent is still in this process. */
bool lane_has_unsent(const lane_t *lane);
void lane_clear(lane_t *lane);

#endif
