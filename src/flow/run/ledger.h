/* What has become of each step that fires a module. Neighbours that are alike share one entry, so
 * millions of steps, done or waiting, take next to no memory. */
#ifndef WEIR_FLOW_RUN_LEDGER_H
#define WEIR_FLOW_RUN_LEDGER_H

#include "base/support.h"

typedef struct stretch {
    uint64_t first, end;
    uint64_t cause; /* the attempt that committed them */
    unsigned state; /* 0 while they wait */
} stretch_t;

/* All zeros is an empty one, and free(stretches.items) frees it. */
typedef struct ledger {
    ARRAY_OF(stretch_t) stretches; /* in order */
    uint64_t floor;                /* no step below it waits */
} ledger_t;

/* These give NULL if there is none, and otherwise what lasts until the ledger changes. */
const stretch_t *ledger_find(const ledger_t *ledger, uint64_t step);
const stretch_t *ledger_first_waiting(ledger_t *ledger);

/* False if out of memory. */
bool ledger_set(ledger_t *ledger, uint64_t step, uint64_t cause, unsigned state);

#endif
