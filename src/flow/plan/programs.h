#ifndef WEIR_FLOW_PLAN_PROGRAMS_H
#define WEIR_FLOW_PLAN_PROGRAMS_H

#include "flow/plan/paths.h"

/* The MPI program that holds the workflow's functions. */
path_t driver_path(const workflow_t *flow);

#endif
