/* The files that an attempt declares, recorded by size and time of change. */
#ifndef WEIR_FLOW_PROVENANCE_DECLARED_H
#define WEIR_FLOW_PROVENANCE_DECLARED_H

#include "flow/provenance/clerk.h"

typedef struct declaration {
    uint64_t attempt;
    const char *const *paths; /* absolute, ending with NULL; `*` makes a pattern */
    bool are_outputs;
    bool has_succeeded; /* if not, an output counts only if it has changed */
    double started;
    double moment; /* that is to be recorded: the start, or for outputs the end */
} declaration_t;

void declared_record(clerk_t *clerk, const char *root, const declaration_t *declaration);

#endif
