/* Thresholds, and the notices of their crossing. */
#ifndef WEIR_MONITOR_ALERTS_H
#define WEIR_MONITOR_ALERTS_H

#include "monitor/config.h"
#include "monitor/jobs.h"

/* All zeros is none. */
typedef struct alerts {
    sheet_t raised;      /* the level of each threshold and subject that is not OK */
    weir_level_t level;  /* the worst */
    weir_buffer_t lines; /* one for each, the worst first, and no zero byte */
} alerts_t;

/* Sets the levels in `view`, which is sorted, and appends a line to `notices` for each change. */
void alerts_judge(alerts_t *alerts, const config_t *config, const jobs_t *jobs, sheet_t *view,
                  weir_buffer_t *notices);
void alerts_free(alerts_t *alerts);

/* Sends lines that each begin with a level's name to the file and to syslog. A failure is logged.
 */
void notices_send(const config_t *config, weir_bytes_t lines);
/* Fails if the file cannot be written. */
weir_status_t notices_check(const config_t *config);

#endif
