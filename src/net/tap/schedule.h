/* Which frames the tap delays, drops or cuts. */
#ifndef WEIR_NET_TAP_SCHEDULE_H
#define WEIR_NET_TAP_SCHEDULE_H

#include "table.h"

typedef struct schedule {
    /* As the user gave them. */
    const char *match;
    int direction;
    uint64_t after, faults, seed;
    double delay;
    const char *delay_chance, *drop, *cut;

    double chances[TAP_CUT + 1]; /* by action */
} schedule_t;

enum { DIRECTION_BOTH, DIRECTION_IN, DIRECTION_OUT };

/* Fills in `chances`. */
weir_status_t schedule_prepare(schedule_t *schedule, const tap_host_t *host);

/* `matched` counts the frames that have matched on this connection, in this direction. */
tap_verdict_t schedule_next(schedule_t *schedule, uint64_t connection, uint64_t *matched,
                            const tap_frame_t *frame, const char *label);

#endif
