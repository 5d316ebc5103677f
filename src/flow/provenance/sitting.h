/* One session of a runner: the workflow as it then was, and the system. */
#ifndef WEIR_FLOW_PROVENANCE_SITTING_H
#define WEIR_FLOW_PROVENANCE_SITTING_H

#include <weir/flow.h>

#include "flow/provenance/roster.h"

/* Records its start. */
weir_status_t sitting_record(roster_t *roster, int64_t session, const weir_workflow_t *workflow);

#endif
