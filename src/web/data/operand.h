/* One variable of a quantity, in the current step: its values, masked and unpacked. */
#ifndef WEIR_WEB_DATA_OPERAND_H
#define WEIR_WEB_DATA_OPERAND_H

#include <weir/expression.h>

#include "web/data/region.h"
#include "web/data/variable.h"

typedef struct operand {
    weir_term_t term;
    source_t *source;

    /* Of the current step. */
    const weir_variable_t *variable;
    bool is_array; /* if not, `value` is all there is to it */
    double value;
    double scale, offset;
    int fill_count;
    double fills[3];
    double least, most; /* of the valid numbers, as stored */
    weir_buffer_t room;
} operand_t;

typedef struct spread {
    double min, max, mean; /* NaN if there is no number */
} spread_t;

/* Finds the variable once the source is at `step`. Fails with WEIR_NOT_FOUND. */
weir_status_t operand_bind(operand_t *operand, uint64_t step);

/* Of all of it, from stored statistics unless some numbers that they count are masked. */
weir_status_t operand_spread(const operand_t *operand, spread_t *spread);

/* These leave a slab's elements in `room`: as doubles; or in the variable's own type, of which only
 * float32 is masked. `block` is of a local array. */
weir_status_t operand_read(operand_t *operand, uint64_t block, const region_t *slab);
weir_status_t operand_read_stored(operand_t *operand, uint64_t block, const region_t *slab);

static inline bool operand_masks(const operand_t *operand, double stored)
{
    bool masks = stored < operand->least || stored > operand->most;
    for (int f = 0; f < operand->fill_count; f++)
        masks |= stored == operand->fills[f];
    return masks;
}

static inline weir_status_t make_room(weir_buffer_t *room, size_t bytes)
{
    weir_buffer_clear(room);
    return weir_buffer_extend(room, bytes) ? WEIR_OK : fail_memory();
}

#endif
