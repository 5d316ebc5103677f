/* Takes in the programs' reports, by RPC and from their spool files, and removes each file once the
 * database has all of it.
 *
 * The runner's cues follow the reports at once. The rows may fall behind, if the database is slow,
 * and then catch up from the files. */
#ifndef WEIR_FLOW_PROVENANCE_INTAKE_H
#define WEIR_FLOW_PROVENANCE_INTAKE_H

#include "flow/provenance/recorder.h"
#include "flow/provenance/roster.h"

typedef struct intake intake_t;

/* The arguments must last. */
weir_status_t intake_open(intake_t **intake, const recorder_setup_t *setup, roster_t *roster,
                          const char *root);

/* As recorder_collect(). */
bool intake_collect(intake_t *intake, uint64_t attempt);

/* Records what is left, with no more cues. Fails if a spool could not be read. NULL is ignored. */
weir_status_t intake_close(intake_t *intake);

#endif
