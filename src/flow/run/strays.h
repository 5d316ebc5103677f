/* Finds a run's processes on this host by their environment, whoever their parents are by now. */
#ifndef WEIR_FLOW_RUN_STRAYS_H
#define WEIR_FLOW_RUN_STRAYS_H

#include "base/support.h"

/* The tasks of a run within a task have one such variable for each run around them, whose value is
 * ATTEMPT:FOLDER. */
#define WITHIN "WEIR_WITHIN_"

/* Says whether an attempt's processes must go. A pool's servers have the attempt 0. */
typedef bool doomed_fn(void *context, uint64_t attempt);

/* Kills them, and waits until they have gone. With a NULL `doomed`, all go. Gives their number. */
size_t strays_kill(const char *folder, doomed_fn *doomed, void *context);

#endif
