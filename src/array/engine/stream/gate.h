/* Keeps one writer rank's blocks off the network while its program communicates.
 *
 * Readers pull, and on a fabric the writer takes no part in that. So once a program has given a
 * hint, its placements tell readers to ask for a turn before each transfer, and the gate puts off
 * its answer. Every call is made under the endpoint's lock. */
#ifndef WEIR_STREAM_GATE_H
#define WEIR_STREAM_GATE_H

#include "array/engine/stream/relay.h"

typedef struct turn {
    weir_call_t *call;
    uint64_t step;
} turn_t;

/* Set the first two fields, and leave the rest zero. */
typedef struct gate {
    relay_t *relay;
    const char *name;
    double shut_until;
    weir_timer_t *timer;
    ARRAY_OF(turn_t) waiting;
} gate_t;

weir_status_t gate_serve(gate_t *gate);

/* Shuts it for that long from now. 0 opens it. */
void gate_shut(gate_t *gate, double seconds);

/* After the endpoint has closed. */
void gate_free(gate_t *gate);

#endif
