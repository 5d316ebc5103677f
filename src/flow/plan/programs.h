#ifndef WEIR_FLOW_PLAN_PROGRAMS_H
#define WEIR_FLOW_PLAN_PROGRAMS_H

#include "flow/plan/scope.h"

/* The MPI program that holds the workflow's functions. */
path_t driver_path(const workflow_t *flow);

/* Where a program is on the $PATH of the module's own `environment`, or else "". */
path_t program_on_own_path(const module_t *module, const char *name, bindings_t bindings,
                           const char *folder);

#endif
