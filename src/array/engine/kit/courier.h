/* Each rank keeps its blocks until the commit, when rank 0 asks for pieces of them. */
#ifndef WEIR_KIT_COURIER_H
#define WEIR_KIT_COURIER_H

#include "kit.h"

/* The most that one request may be for, unless it is for a string. */
enum { TILE_BYTES = 4 << 20 };

/* Set `opening`, and zero the rest. */
typedef struct courier {
    const weir_opening_t *opening;
    parcel_t blocks, offsets; /* this rank's, and where each is by its index */
    parcel_t mail, request, sorted;
} courier_t;

weir_status_t courier_keep(courier_t *courier, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data);

/* Rank 0: lends one piece, packed, until the next call. With no dimensions it is the whole block.
 */
weir_status_t courier_lend(courier_t *courier, const weir_variable_t *variable,
                           const weir_piece_t *piece, const void **data);

/* Rank 0: carries out a transfer, asking the ranks all at once. */
weir_status_t courier_fetch(courier_t *courier, const weir_transfer_t *transfer);

/* Collective: the other ranks answer rank 0 until it comes here too. */
weir_status_t courier_attend(courier_t *courier);

void courier_forget(courier_t *courier);
void courier_free(courier_t *courier);

#endif
