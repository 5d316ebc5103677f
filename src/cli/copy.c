#include "cli/copy.h"

#include "cli/constant.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/slab.h"

/* Across nodes, what is borrowed is a copy that stays until the step ends. */
#define BORROW_LIMIT (2 * SLAB_BYTES)

/* A block, or with WEIR_ALL_BLOCKS whatever lies in `box`. */
typedef struct part {
    const weir_variable_t *variable;
    size_t block;
    const weir_box_t *box;
    uint64_t bytes;
} part_t;

static weir_status_t read_part(copier_t *copier, const part_t *part, void *out)
{
    const weir_variable_t *variable = part->variable;
    if (part->block == WEIR_ALL_BLOCKS)
        return weir_read(copier->reader, variable->name, variable->type, part->box, out,
                         part->bytes);
    return weir_read_block(copier->reader, variable->name, variable->type, part->block, out,
                           part->bytes);
}

weir_status_t copy_write(copier_t *copier, const char *name, weir_type_t type,
                         const weir_box_t *box, const void *data)
{
    progress_await(copier->readers);
    weir_status_t status = weir_write(copier->writer, name, type, box, data);
    progress_await(NULL);
    return status;
}

/* A stream's own memory is used in place, so that the values are copied once. */
static weir_status_t copy_part(copier_t *copier, const part_t *part)
{
    const char *name = part->variable->name;
    weir_type_t type = part->variable->type;
    TRY(interrupt_check());
    copier->bytes += part->bytes;
    progress_bytes(part->bytes);

    if (copier->readers && type != WEIR_STRING) {
        void *place;
        progress_await(copier->readers);
        weir_status_t status = weir_reserve(copier->writer, name, type, part->box, &place);
        progress_await(NULL);
        return status == WEIR_OK ? read_part(copier, part, place) : status;
    }
    if (copier->from_stream && part->block != WEIR_ALL_BLOCKS &&
        copier->borrowed + part->bytes <= BORROW_LIMIT) {
        const void *data;
        copier->borrowed += part->bytes;
        TRY(weir_borrow_block(copier->reader, name, type, part->block, &data));
        return copy_write(copier, name, type, part->box, data);
    }
    TRY(room_for(&copier->buffer, part->bytes));
    TRY(read_part(copier, part, copier->buffer.data));
    return copy_write(copier, name, type, part->box, copier->buffer.data);
}

static weir_status_t copy_block(copier_t *copier, const weir_variable_t *variable, size_t block)
{
    weir_box_t box = box_of_block(variable, block);
    if (copier->readers || !block_is_large(variable, block))
        return copy_part(copier, &(part_t){variable, block, box.ndim ? &box : NULL,
                                           variable->blocks[block]->bytes});
    for (slabs_t slab = slabs_of(&box, variable->type); slabs_next(&slab);)
        TRY(copy_part(copier, &(part_t){variable, WEIR_ALL_BLOCKS, &slab.box, slab.bytes}));
    return WEIR_OK;
}

static weir_status_t copy_blocks(copier_t *copier, const weir_variable_t *variable, size_t first,
                                 size_t end)
{
    for (size_t block = first; block < end; block++)
        TRY(copy_block(copier, variable, block));
    return WEIR_OK;
}

/* In an overlap the lowest rank won. Here there is one rank, whose last block wins, so the ranks go
 * from the highest down. */
static weir_status_t copy_values(copier_t *copier, const weir_variable_t *variable)
{
    if (variable->kind == WEIR_LOCAL)
        return copy_blocks(copier, variable, 0, variable->block_count);
    for (size_t end = variable->block_count, first; end > 0; end = first) {
        first = end - 1;
        while (first > 0 && variable->blocks[first - 1]->rank == variable->blocks[first]->rank)
            first--;
        TRY(copy_blocks(copier, variable, first, end));
    }
    return WEIR_OK;
}

weir_status_t copy_description(copier_t *copier, const weir_variable_t *variable)
{
    weir_writer_t *writer = copier->writer;
    for (size_t i = 0; i < variable->attribute_count; i++)
        TRY(weir_set_attribute(writer, variable->name, variable->attributes[i]));
    if (variable->dimensions)
        TRY(weir_set_dimensions(writer, variable->name, variable->ndim, variable->dimensions));
    return WEIR_OK;
}

weir_status_t copy_announce(copier_t *copier, const weir_variable_t *variable, bool *is_due)
{
    TRY(copy_description(copier, variable));
    *is_due = !constant_was_met(&copier->constants, variable);
    if (!variable->constant || !*is_due)
        return WEIR_OK;
    name_map_add(&copier->written, variable->name, copier);
    return weir_set_constant(copier->writer, variable->name);
}

weir_status_t copy_variables(copier_t *copier)
{
    const weir_step_t *step = weir_current_step(copier->reader);
    for (size_t i = 0; i < step->variable_count; i++) {
        bool is_due = false;
        if (copier_wants(copier, step->variables[i]->name))
            TRY(copy_announce(copier, step->variables[i], &is_due));
        if (is_due)
            TRY(copy_values(copier, step->variables[i]));
    }
    return WEIR_OK;
}

bool copier_wants(const copier_t *copier, const char *variable)
{
    return !copier->wanted || name_map_find(copier->wanted, variable);
}

weir_status_t copy_begin(copier_t *copier)
{
    const weir_step_t *step = weir_current_step(copier->reader);
    copier->borrowed = 0;
    if (step->has_time)
        TRY(weir_set_time(copier->writer, step->time));
    if (step->dimension)
        TRY(weir_set_dimensions(copier->writer, NULL, 1, &step->dimension));
    for (size_t i = 0; i < step->attribute_count; i++)
        TRY(weir_set_attribute(copier->writer, NULL, step->attributes[i]));
    return WEIR_OK;
}

weir_status_t copy_commit(copier_t *copier)
{
    progress_await(copier->readers);
    weir_status_t status = weir_commit(copier->writer);
    progress_await(NULL);
    return status;
}

void copier_free(copier_t *copier)
{
    name_map_free(&copier->constants);
    name_map_free(&copier->written);
    weir_buffer_free(&copier->buffer);
}
