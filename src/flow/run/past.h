/* What earlier runners have left of a run: replay.c reads it, resume.c takes it up, and orphans.c
 * ends what nobody holds. */
#ifndef WEIR_FLOW_RUN_PAST_H
#define WEIR_FLOW_RUN_PAST_H

#include "flow/run/entries.h"

/* An attempt, which is open if the journal shows no end of it. */
typedef struct open_attempt {
    uint64_t carrier;
    const char *slurm_launcher;
    double started;
    bool is_open;
    bool has_changed; /* its module has, in the file */
    bool has_ended;
    ending_t ending; /* as a shepherd saw it */
} open_attempt_t;

typedef struct past {
    ARRAY_OF(open_attempt_t) open; /* by number */
    uint64_t size;                 /* of the journal's whole records */
} past_t;

/* Fails with WEIR_INVALID if the file has changed a task that is done. It changes nothing. */
weir_status_t journal_check(run_t *run);
/* Sets the jobs' states from the journal, and tells the recorder all of it again. */
weir_status_t journal_replay(run_t *run, past_t *past);
/* Adopts what still runs, learns how the rest ended, and leaves what must run again waiting. */
weir_status_t resume(run_t *run, past_t *past);

/* The launcher by which Slurm may hold an attempt of the run in `folder`, or NULL. */
const char *slurm_launcher(const started_t *started, const char *folder);
/* Ends what a shepherd that died has left of a run, here and in Slurm. */
weir_status_t orphans_end(const char *folder);

#endif
