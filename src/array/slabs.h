/* Going through a piece of any size in bounded memory. */
#ifndef WEIR_ARRAY_SLABS_H
#define WEIR_ARRAY_SLABS_H

#include "array/reader.h"

static inline uint64_t piece_bytes(const weir_variable_t *variable, const weir_piece_t *piece)
{
    return box_volume(variable->ndim, piece->count) * weir_type_size(variable->type);
}

/* Cuts a piece, which is not empty, into slabs of at most SCAN_MAX_BYTES, in C order. */
weir_status_t each_slab(const weir_variable_t *variable, const weir_piece_t *piece,
                        weir_status_t (*visit)(void *context, const weir_piece_t *slab),
                        void *context);

/* The slab's elements: the engine's own if it lends them, and otherwise a copy in `room`. */
weir_status_t slab_elements(weir_reader_t *reader, const weir_variable_t *variable,
                            const weir_piece_t *slab, weir_buffer_t *room, const void **data);

#endif
