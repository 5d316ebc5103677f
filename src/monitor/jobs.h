/* The running jobs, as the scheduler has them. */
#ifndef WEIR_MONITOR_JOBS_H
#define WEIR_MONITOR_JOBS_H

#include "monitor/sheet.h"

typedef struct job {
    const char *id, *user, *project;
} job_t;

/* All zeros is an empty one. */
typedef struct jobs {
    names_t by_id;
    scratch_t memory;
    const job_t *alone; /* the job on this host, if there is just one */
} jobs_t;

/* Make a table from the output of SQUEUE_COMMAND or APSTAT_COMMAND, which they cut up. It has, for
 * each job, its id, user, project and list of hosts. */
#define SQUEUE_COMMAND "squeue --all --noheader --states=running,completing --format=%A|%u|%a|%N"
#define APSTAT_COMMAND "apstat -avv"
void table_from_squeue(char *text, weir_buffer_t *table);
void table_from_apstat(char *text, weir_buffer_t *table);

/* Replaces the jobs with a table's. `host` may be NULL. */
weir_status_t jobs_load(jobs_t *jobs, weir_bytes_t table, const char *host);
void jobs_free(jobs_t *jobs);

/* The job with this id, or with what stands before its first dot or colon; or NULL. */
const job_t *jobs_find(const jobs_t *jobs, const char *id);

#endif
