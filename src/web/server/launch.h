/* Starting `weir run`, here or on a machine, so that it outlives the server; and stopping it. */
#ifndef WEIR_WEB_SERVER_LAUNCH_H
#define WEIR_WEB_SERVER_LAUNCH_H

#include "web/server/json.h"

typedef struct launching {
    const char *workflow; /* a real path */
    const char *machine;  /* the id of a stored one, or NULL */
    bool resume;
    uint64_t cores; /* unless 0 */
} launching_t;

/* Waits until the run has begun, and names it. */
weir_status_t launch_run(const launching_t *launching, path_t *run);

weir_status_t launch_stop(const char *run);

/* Where the runner's own messages are, if it was launched from here; and whether they go on. */
path_t launch_log(const char *run);
bool launch_is_going(const char *run);

/* The workflow's last run, or "". */
path_t last_run_of(const char *workflow);

#endif
