/* Questions and orders to Slurm's controller, by squeue and scancel. */
#ifndef WEIR_LAUNCH_SLURM_H
#define WEIR_LAUNCH_SLURM_H

#include <weir/launch.h>

/* A time that another thread may bring forward. */
typedef _Atomic double slurm_deadline_t;

typedef struct slurm_job {
    char state[32]; /* as squeue names it; empty if Slurm does not know the job */
    bool ended;     /* nothing of it runs or will run */
    int status;     /* of its script, as wait() gives it */
} slurm_job_t;

/* Each asks once, and fails with WEIR_PEER_LOST if the controller does not answer. Of several jobs
 * with the tag, slurm_find() gives one that has not ended, or else the newest. */
weir_status_t slurm_find(const char *tag, const slurm_deadline_t *deadline, slurm_job_t *job);
weir_status_t slurm_cancel(const char *tag, const slurm_deadline_t *deadline);

/* Cancels the user's jobs, and if need be steps, that have this name, and waits for their end. */
weir_status_t slurm_clear(const char *tag, bool steps_too);

#endif
