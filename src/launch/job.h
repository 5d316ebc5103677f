/* A batch job, from its submission to its end. A thread follows it.
 *
 * Slurm tells nobody of a job's end, and must not be asked often. So the job's script leaves its
 * exit code in a file, the verdict, which is cheap to look at. The controller is asked ever more
 * rarely, for the sake of a job that ends without one. */
#ifndef WEIR_LAUNCH_JOB_H
#define WEIR_LAUNCH_JOB_H

#include "launch/launcher.h"

typedef struct job job_t;

/* Starts sbatch. If that fails later, its exit is the job's. Free *job even after a failure. */
weir_status_t job_submit(job_t **job, const weir_launch_options_t *options,
                         const invocation_t *invocation);

/* Polls readable once the job has ended, and job_exit() may be called. */
int job_descriptor(const job_t *job);
weir_status_t job_exit(job_t *job, weir_exit_t *exit);

/* Does not wait. The job will seem to have died of this signal. */
void job_cancel(job_t *job, int signal);

/* Cancels it, unless it is to stay, and waits a few seconds at most. NULL is ignored. */
void job_free(job_t *job, bool stay);

#endif
