/* One rank's part in storing a step: it deals the blocks to the rank's outputs. */
#ifndef WEIR_FILE_DEPOSIT_H
#define WEIR_FILE_DEPOSIT_H

#include "array/engine/file/opener.h"
#include "array/engine/file/output.h"

/* All zeros to begin with. The owner opens `spread` and fills `tools`. It must not move. */
typedef struct deposit {
    spread_t spread;
    output_tools_t tools;
    segment_t segment;
    uint64_t earlier_steps;
    output_t outputs[MOST_CHOICES + 1]; /* one for each of the spread's choices */
    size_t output_count;
    output_t *lasting; /* takes the constants and, on rank 0, the records */
    opener_t opener;
} deposit_t;

/* `segment` is that of the first step. With `early`, a thread opens the rank's data file now. */
weir_status_t deposit_open(deposit_t *deposit, const segment_t *segment, bool early);

/* Between steps: says how many of this writer's steps come before the next one. */
void deposit_turn(deposit_t *deposit, uint64_t earlier_steps);

weir_status_t deposit_block(deposit_t *deposit, const weir_variable_t *variable,
                            const weir_block_t *block, const void *data, tally_t *tally);

/* Ends the rank's shares, lists them in `placement`, and flushes them. If `record_follows`, what is
 * in the lasting output is left to be flushed with that. */
weir_status_t deposit_seal(deposit_t *deposit, weir_buffer_t *placement, bool record_follows);

/* Ends the step. Unless `keep`, its bytes are taken back. */
void deposit_settle(deposit_t *deposit, bool keep);

void deposit_close(deposit_t *deposit);

#endif
