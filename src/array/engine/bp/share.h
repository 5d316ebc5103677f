/* One rank's blocks of a step. Those that fit its slot in the file go straight there. The rest are
 * held in a second part, until rank 0 has found it a place. */
#ifndef WEIR_BP_SHARE_H
#define WEIR_BP_SHARE_H

#include "array/engine/bp/bp.h"
#include "array/engine/bp/measure.h"
#include "array/engine/bp/packet.h"
#include "array/engine/bp/slots.h"
#include "array/engine/file/recipe.h"

/* Where a block went. A placement is a bp_usage_t, and then one of these for each block, followed
 * by the items that its card takes from its data. */
typedef struct bp_row {
    uint64_t offset, payload; /* in its part */
    uint64_t stored;
    uint32_t index, items_size;
    uint8_t items, held, deflated, shrank;
    uint32_t unused;
} bp_row_t;

typedef struct bp_share {
    const bp_settings_t *settings;
    recipes_t recipes;
    bp_breaks_t breaks;
    bp_heading_t heading;
    bp_output_t *output;
    bp_slot_t slot;

    bp_packet_t direct, held;
    bp_measure_t measure;
    weir_buffer_t head, deflated, placement;
} bp_share_t;

/* Reads the settings. The caller sets the heading, output and slot. Free it even after a failure.
 */
weir_status_t bp_share_open(bp_share_t *share, const bp_settings_t *settings);

weir_status_t bp_share_put(bp_share_t *share, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally);

/* Finishes the direct part. The placement lasts until the share is cleared. */
weir_status_t bp_share_seal(bp_share_t *share, weir_bytes_t *placement);

void bp_share_clear(bp_share_t *share);
void bp_share_free(bp_share_t *share);

#endif
