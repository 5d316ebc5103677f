/* The data files of one rank: its own, and the last other that it was sent to. */
#ifndef WEIR_BP_OUTLET_H
#define WEIR_BP_OUTLET_H

#include "array/engine/bp/output.h"
#include "array/engine/file/opener.h"

/* The owner sets the stems, as for bp_output_aim(), and keeps them. It must not move. */
typedef struct bp_outlet {
    const char *stem, *lasting_stem; /* now, and after a commit */
    bp_output_t own, away;
    uint64_t own_file, away_file;
    opener_t opener; /* of its own */
} bp_outlet_t;

#define BP_OUTLET_INIT ((bp_outlet_t){.own.fd = -1, .away.fd = -1})

/* Opens its own file, which is number `file` if there are `subfiles`. Of a file that `is_new`,
 * several subfiles are opened in the background. */
weir_status_t bp_outlet_open(bp_outlet_t *outlet, uint64_t file, uint64_t subfiles, bool is_new);

/* Gives the open output of a file. It opens its own too, which must exist even if it takes no step.
 */
weir_status_t bp_outlet_reach(bp_outlet_t *outlet, uint64_t file, bp_output_t **output);

/* As bp_output_probe(), of its own file. */
double bp_outlet_probe(bp_outlet_t *outlet, uint64_t offset, bool durable);

/* After each step. */
void bp_outlet_settle(bp_outlet_t *outlet, bool published);

/* Closes its own file, which on NFS is when the data reaches the server. */
weir_status_t bp_outlet_finish(bp_outlet_t *outlet);

void bp_outlet_close(bp_outlet_t *outlet);

#endif
