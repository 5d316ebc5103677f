/* Which rows hold a step's blocks. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/engine/pool/stage.h"

weir_status_t shifts_decode(weir_bytes_t directions, shifts_t *shifts)
{
    size_t count = directions.size / sizeof(shift_t);
    if (count == 0 || directions.size % sizeof(shift_t) != 0)
        return fail(WEIR_CORRUPT, "a step's list of writers is damaged");
    if (!ARRAY_RESERVE(*shifts, count))
        return fail_memory();
    memcpy(shifts->items, directions.data, directions.size);
    shifts->count = count;
    return WEIR_OK;
}

const shift_t *shift_at(const shifts_t *shifts, uint64_t step)
{
    const shift_t *shift = &shifts->items[shifts->count - 1];
    while (shift > shifts->items && shift->first_step > step)
        shift--;
    return shift;
}

/* No location has a line break in it, so no name's rows start like another's. */
weir_key_t row_key(row_name_t *row, const stage_t *stage, uint64_t id, uint64_t step, int rank,
                   bool constants)
{
    snprintf(row->name, sizeof row->name, "%s\n%" PRIu64 " %" PRIu64 " %d%s", stage->name, id, step,
             rank, constants ? " constants" : "");
    return weir_key(row->name, NULL);
}

weir_key_t block_key(row_name_t *row, const stage_t *stage, const shifts_t *shifts, uint64_t step,
                     const weir_block_t *block, bool constant)
{
    uint64_t origin = constant ? block->origin : step;
    weir_key_t key =
        row_key(row, stage, shift_at(shifts, origin)->id, origin, block->rank, constant);
    key.column = (weir_bytes_t){&block->offset, sizeof block->offset};
    return key;
}

typedef struct sweep {
    const shifts_t *shifts;
    uint64_t first, end;
    bool drops_theirs;
} sweep_t;

static bool is_doomed(const sweep_t *sweep, const char *row)
{
    char *rest;
    uint64_t id = strtoull(row, &rest, 10), step = strtoull(rest, &rest, 10);
    bool is_theirs = sweep->shifts->count > 0 && shift_at(sweep->shifts, step)->id == id;
    if (sweep->drops_theirs)
        return is_theirs && step >= sweep->end;
    return !is_theirs || step >= sweep->end || (step < sweep->first && !strstr(rest, "constants"));
}

static weir_status_t run_sweep(const stage_t *stage, const sweep_t *sweep)
{
    row_name_t prefix;
    size_t length = (size_t)snprintf(prefix.name, sizeof prefix.name, "%s\n", stage->name);
    weir_cells_t *rows;
    TRY(weir_list_rows(stage->pool, &(weir_range_t){.prefix = {prefix.name, length}}, &rows));
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < rows->count && (status == WEIR_OK || status == WEIR_NOT_FOUND); i++) {
        const char *name = rows->items[i].name.data;
        if (is_doomed(sweep, name + length))
            status = weir_drop_row(stage->pool, weir_key(name, NULL));
    }
    weir_cells_free(rows);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

weir_status_t rows_sweep(const stage_t *stage, const shifts_t *shifts, uint64_t first, uint64_t end)
{
    return run_sweep(stage, &(sweep_t){shifts, first, end, false});
}

weir_status_t rows_drop(const stage_t *stage, const shifts_t *shifts, uint64_t step)
{
    return run_sweep(stage, &(sweep_t){.shifts = shifts, .end = step, .drops_theirs = true});
}
