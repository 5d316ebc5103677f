/* From a node's counters to the sums that the tree adds up, and from those to what the hub shows.
 */
#ifndef WEIR_MONITOR_SUMS_H
#define WEIR_MONITOR_SUMS_H

#include "monitor/jobs.h"

#define GROUPS " system filesystem server target host job user project "

typedef struct node {
    const char *host, *system;
    const jobs_t *jobs;
} node_t;

/* Sets the value of each counter that was there before and has not gone back, and makes it a rate.
 */
void rates_find(sheet_t *now, const sheet_t *before);

/* Adds one class's rates and gauges to the sums. */
void sums_add(sheet_t *sums, const sheet_t *rates, const node_t *node);

/* Completes the sums of all nodes, in `view`, and sorts them. */
void sums_conclude(const sheet_t *sums, sheet_t *view);

/* Whether the hub can have a metric of this name. */
bool is_metric(const char *name);
/* Those of GROUPS that have the metric. */
const char *groups_of(const char *metric);

#endif
