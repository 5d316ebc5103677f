/* What a copy over ssh tells the runner of its workflow, for provenance and for `each_step`. */
#ifndef WEIR_CLI_REMOTE_REPORT_H
#define WEIR_CLI_REMOTE_REPORT_H

#include "cli/remote/transfer.h"

/* These steps of a .weir file have arrived. */
void report_steps(const transfer_t *transfer, uint64_t first, uint64_t end);

/* Any other copy is one step, of which only the far end is told. The near end is declared, or has
 * a reader or writer of its own. These do nothing for a near source or destination. */
void report_far_source(const transfer_t *transfer);
void report_far_destination(const transfer_t *transfer);

#endif
