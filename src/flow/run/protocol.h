/* What a runner and its shepherd say to each other. The shepherd is the parent of every task, so
 * that it sees them end while there is no runner. */
#ifndef WEIR_FLOW_RUN_PROTOCOL_H
#define WEIR_FLOW_RUN_PROTOCOL_H

#include <weir/launch.h>
#include <weir/rpc.h>

#include "flow/run/journal.h"

/* Each call begins with the inode of the contact file that the caller read, since a copy of a run's
 * folder leads to the original's shepherd. */
#define CALL_ATTACH "attach" /* the runner's environment; the reply lists the ids that run */
#define CALL_FINISH "finish" /* stops them all; answered once they have ended */
#define TELL_START "start"   /* an order */
#define TELL_STOP "stop"     /* an id */
#define TELL_ENDED "ended"   /* to the runner: an ending */

/* Of a runner, by anyone. */
#define CALL_CHECK_RUN "check" /* a folder; fails if that is a copy of the runner's */
#define CALL_STOP_RUN "stop"

#define SHEPHERD_FILE "%s/shepherd-%u" /* its contact file, touched every PULSE_SECONDS */
#define ENDINGS_FILE "%s/endings-%u"
#define PULSE_SECONDS 2.0

/* A process's id is its attempt's number. One with this bit serves the tasks, as a pool does. */
#define SERVICE_BIT ((uint64_t)1 << 63)

typedef struct order {
    uint64_t id;
    double time_limit;
    double grace; /* between asking it to stop and killing it */
    weir_launch_options_t launch;
    bool has_tunnel;
    const char *config; /* the path of the weir.ini that goes through the tunnel, or NULL */
} order_t;

void order_encode(weir_buffer_t *out, const order_t *order);
/* The order points into the cursor's bytes, and `memory`. */
void order_decode(weir_cursor_t *in, order_t *order, scratch_t *memory);

typedef enum outcome {
    OUTCOME_DONE = 0,
    OUTCOME_FAILED = 1,
    OUTCOME_TIMEOUT = 2,
    OUTCOME_STOPPED = 3,
    OUTCOME_LOST = 4
} outcome_t;

typedef struct ending {
    uint64_t id;
    outcome_t outcome;
    weir_exit_t exit;
    double time;
} ending_t;

void ending_encode(weir_buffer_t *out, const ending_t *ending);
ending_t ending_decode(weir_cursor_t *in);

#endif
