#include "values.h"

static weir_status_t read_text(adios2_engine *engine, adios2_variable *stored,
                               const weir_transfer_t *transfer)
{
    size_t length;
    TRY(check_read(adios2_get_string(engine, stored, NULL, &length) ||
                       length + 1 != transfer->pieces->block->bytes ||
                       adios2_get_string(engine, stored, transfer->out, &length),
                   transfer->variable->name));
    ((char *)transfer->out)[length] = '\0';
    return WEIR_OK;
}

/* Where the piece goes, if it is one run of the transfer; otherwise NULL. */
static void *run_of(const weir_transfer_t *transfer, const weir_piece_t *piece)
{
    uint64_t offset = 0;
    bool spread = false;
    for (int d = 0; d < transfer->variable->ndim; d++) {
        if (spread && piece->count[d] != transfer->count[d])
            return NULL;
        offset = offset * transfer->count[d] + piece->start[d] - transfer->start[d];
        spread |= piece->count[d] > 1;
    }
    return (char *)transfer->out + offset * host->type_size(transfer->variable->type);
}

/* A global array is read by its coordinates, so where an ADIOS2 program's blocks overlap, ADIOS2
 * chooses between them. */
static bool choose(adios2_variable *stored, const weir_variable_t *variable,
                   const weir_piece_t *piece)
{
    if (variable->kind == WEIR_LOCAL &&
        adios2_set_block_selection(stored, piece->block->index - variable->blocks[0]->index))
        return false;
    return !adios2_set_selection(stored, (size_t)variable->ndim, piece->start, piece->count);
}

weir_status_t values_read(place_t *place, const weir_transfer_t *transfer, parcel_t *room)
{
    const weir_variable_t *variable = transfer->variable;
    const walk_t *walk;
    TRY(place_find(place, variable->name, &walk));
    adios2_engine *engine = walk->session.engine;
    adios2_variable *stored = adios2_inquire_variable(walk->session.io, variable->name);
    TRY(check_read(!stored, variable->name));
    if (variable->type == WEIR_STRING)
        return read_text(engine, stored, transfer);
    size_t size = host->type_size(variable->type);
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const weir_piece_t *piece = &transfer->pieces[i];
        void *run = run_of(transfer, piece);
        if (!run)
            TRY(parcel_reserve(room, volume_of(variable->ndim, piece->count) * size));
        TRY(check_read((variable->ndim && !choose(stored, variable, piece)) ||
                           adios2_get(engine, stored, run ? run : room->data, adios2_mode_sync),
                       variable->name));
        if (!run)
            host->copy_box(variable->ndim, size, piece->start, piece->count, transfer->out,
                           transfer->start, transfer->count, room->data, piece->start,
                           piece->count);
    }
    return WEIR_OK;
}
