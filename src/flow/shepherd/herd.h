/* The shepherd's processes: starting them, stopping them, and noting how each ends. */
#ifndef WEIR_FLOW_SHEPHERD_HERD_H
#define WEIR_FLOW_SHEPHERD_HERD_H

#include "flow/shepherd/tunnel.h"

typedef struct child {
    uint64_t id;
    weir_process_t *process;
    tunnel_t *tunnel; /* or NULL */
    size_t position;
    double deadline; /* for its time limit, and then for its grace */
    double grace;
    outcome_t verdict; /* OUTCOME_DONE until it is told to stop */
} child_t;

typedef struct herd {
    int poller; /* a child's events carry its address */
    ARRAY_OF(child_t *) children;
    size_t tasks; /* the children that are no service */
    journal_t endings;
    weir_connection_t *runner; /* or NULL */
    relay_t relay;
} herd_t;

void herd_start(herd_t *herd, const order_t *order);
void herd_stop(child_t *child, outcome_t verdict);
/* When the child's descriptor is readable. This may free it. */
void herd_serve(herd_t *herd, child_t *child);
/* Acts on the deadlines that have passed, and gives the next. */
double herd_keep_time(herd_t *herd);

#endif
