/* The order in which the spools of an attempt were written. Their names tell it only as well as the
 * writers' clocks did, so the steps at which they begin overrule the names. */
#ifndef WEIR_FLOW_PROVENANCE_SUCCESSION_H
#define WEIR_FLOW_PROVENANCE_SUCCESSION_H

#include "base/support.h"

/* Reorders the sorted sources of spools in `folder`, so that a writer follows those that began at
 * an earlier step of any of its places. Fails only for lack of memory, and then leaves them as they
 * were. */
weir_status_t succession_sort(const char *folder, uint64_t *sources, size_t count);

#endif
