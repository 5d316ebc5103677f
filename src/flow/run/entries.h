/* The records of a run's journal. docs/formats/runs.md has their fields. */
#ifndef WEIR_FLOW_RUN_ENTRIES_H
#define WEIR_FLOW_RUN_ENTRIES_H

#include "flow/run/run.h"

enum {
    ENTRY_RUN = 1,
    ENTRY_STARTED = 2,
    ENTRY_ENDED = 3,
    ENTRY_DECIDED = 4,
    ENTRY_FIRED = 5,
    ENTRY_VALUE = 6,
    ENTRY_RULE = 7,
    ENTRY_TURNED = 8
};

void note_run(run_t *run);
void note_started(run_t *run, const job_t *job, const attempt_record_t *record);
void note_ended(run_t *run, const job_t *job);
/* `decision` is whether a loop's condition holds, or a skip_t. */
void note_decided(run_t *run, const job_t *job, unsigned decision);
void note_fired(run_t *run, const source_t *source, uint64_t step, uint64_t cause, bool fires);
void note_turned(run_t *run, const source_t *source, leg_t leg);
void note_value(run_t *run, const job_t *job, const reported_value_t *value);
void note_rule(run_t *run, const job_t *job, size_t index, double time);
void record_ending(run_t *run, const ending_t *ending);

typedef struct started {
    attempt_record_t record;
    uint64_t carrier, fingerprint;
    const char *key;
} started_t;

/* It points into the cursor's bytes, and `memory`. */
started_t started_decode(weir_cursor_t *in, scratch_t *memory);

#endif
