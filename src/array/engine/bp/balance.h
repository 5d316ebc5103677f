/* Under adaptive=on: which subfile takes each rank's next step. A rank stays in its own unless that
 * has been slow, and another would be done with it sooner. No I/O is done here. */
#ifndef WEIR_BP_BALANCE_H
#define WEIR_BP_BALANCE_H

#include "array/engine/bp/slots.h"

/* The seconds that a rank waited for its two parts, and for a probe of its own subfile, if any. */
typedef struct bp_timing {
    double direct, held, probe;
} bp_timing_t;

/* All zeros to begin with. */
typedef struct bp_balance {
    struct bp_target *targets; /* one for each subfile */
    double *sorted;
    double usual;          /* the median of their paces */
    unsigned waited, rest; /* steps for which one has had no ranks, and may before a probe */
} bp_balance_t;

/* Free it even after a failure. */
weir_status_t bp_balance_open(bp_balance_t *balance, size_t files);

/* Whether the first rank of every subfile is to probe it, before the next plan. */
bool bp_balance_wants_probes(const bp_balance_t *balance);

/* Sets each seat's next_file, given its usage and a bp_timing_t from each rank. */
void bp_balance_plan(bp_balance_t *balance, bp_slots_t *slots, const weir_bytes_t *timings);

void bp_balance_free(bp_balance_t *balance);

#endif
