#include "array/slabs.h"

/* Slabs are whole in the dimensions after `axis`. */
weir_status_t each_slab(const weir_variable_t *variable, const weir_piece_t *piece,
                        weir_status_t (*visit)(void *context, const weir_piece_t *slab),
                        void *context)
{
    int ndim = variable->ndim;
    uint64_t most = SCAN_MAX_BYTES / weir_type_size(variable->type);
    if (box_volume(ndim, piece->count) <= most)
        return visit(context, piece);

    int axis = 0;
    while (box_volume(ndim - axis - 1, piece->count + axis + 1) > most)
        axis++;
    uint64_t thickness = most / box_volume(ndim - axis - 1, piece->count + axis + 1);
    uint64_t start[WEIR_MAX_DIMS] = {0};
    uint64_t count[WEIR_MAX_DIMS];
    for (int d = 0; d < ndim; d++) {
        start[d] = piece->start[d];
        count[d] = d < axis ? 1 : piece->count[d];
    }
    for (int d = axis; d >= 0;) {
        count[axis] = MIN(thickness, piece->start[axis] + piece->count[axis] - start[axis]);
        TRY(visit(context, &(weir_piece_t){piece->block, start, count}));
        for (d = axis; d >= 0 && (start[d] += count[d]) == piece->start[d] + piece->count[d]; d--)
            start[d] = piece->start[d];
    }
    return WEIR_OK;
}

weir_status_t slab_elements(weir_reader_t *reader, const weir_variable_t *variable,
                            const weir_piece_t *slab, weir_buffer_t *room, const void **data)
{
    TRY(reader_lend_piece(reader, variable, slab, data));
    if (*data)
        return WEIR_OK;
    weir_buffer_clear(room);
    void *copy = weir_buffer_extend(room, piece_bytes(variable, slab));
    *data = copy;
    return copy ? reader_read_piece(reader, variable, slab, copy) : fail_memory();
}
