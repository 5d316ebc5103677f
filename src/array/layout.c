#include "array/layout.h"

#include <stdlib.h>
#include <string.h>

static size_t extents_size(const weir_variable_t *variable)
{
    return (size_t)variable->ndim * sizeof(uint64_t);
}

static weir_status_t check_agreement(const weir_variable_t *known, const weir_variable_t *other)
{
    if (known->type != other->type)
        return fail(WEIR_INVALID, "variable '%s' is written as both %s and %s in one step",
                    known->name, weir_type_name(known->type), weir_type_name(other->type));
    if (known->ndim != other->ndim || memcmp(known->shape, other->shape, extents_size(known)) != 0)
        return fail(WEIR_INVALID, "variable '%s' is written with both shape %s and %s in one step",
                    known->name, extents_text(known->ndim, known->shape).s,
                    extents_text(other->ndim, other->shape).s);
    if (known->constant != other->constant)
        return fail(WEIR_INVALID,
                    "variable '%s' is constant in only some of its blocks; call "
                    "weir_set_constant() first, on every rank that writes it",
                    known->name);
    return WEIR_OK;
}

static variable_t *new_variable(layout_t *layout, const weir_variable_t *like)
{
    variable_t *variable = scratch_take(&layout->memory, sizeof *variable);
    if (!variable || !ARRAY_RESERVE(layout->variables, layout->variables.count + 1))
        return NULL;
    *variable = (variable_t){
        .shown = {.name = scratch_text(&layout->memory, like->name),
                  .type = like->type,
                  .kind = like->kind,
                  .constant = like->constant,
                  .ndim = like->ndim,
                  .shape = scratch_copy(&layout->memory, like->shape, extents_size(like)),
                  .bytes = like->kind == WEIR_GLOBAL ? like->bytes : 0},
        .position = layout->variables.count,
    };
    if (!variable->shown.name || !variable->shown.shape ||
        names_set(&layout->by_name, variable->shown.name, variable) != WEIR_OK)
        return NULL;
    layout->variables.items[layout->variables.count++] = variable;
    return variable;
}

static block_t *new_block(layout_t *layout, const entry_t *entry)
{
    scratch_t *memory = &layout->memory;
    block_t *block = scratch_take(memory, sizeof *block);
    if (!block || !ARRAY_RESERVE(layout->blocks, layout->blocks.count + 1))
        return NULL;
    *block = (block_t){.shown = entry->block, .summary = entry->summary};
    block->shown.start = scratch_copy(memory, entry->block.start, extents_size(&entry->variable));
    block->shown.count = scratch_copy(memory, entry->block.count, extents_size(&entry->variable));
    block->summary.data = scratch_copy(memory, entry->summary.data, entry->summary.size);
    return block->shown.start && block->shown.count && block->summary.data ? block : NULL;
}

static void link_block(variable_t *variable, block_t *block)
{
    weir_variable_t *shown = &variable->shown;
    if (shown->kind == WEIR_LOCAL)
        shown->bytes += block->shown.bytes;
    /* Of a scalar's blocks, the last of the lowest rank is the value. */
    if (shown->kind == WEIR_SCALAR &&
        (!variable->first || variable->first->shown.rank == block->shown.rank))
        shown->bytes = block->shown.bytes;
    shown->block_count++;
    block->variable = variable;
    *(variable->last ? &variable->last->next : &variable->first) = block;
    variable->last = block;
}

weir_status_t layout_add(layout_t *layout, const entry_t *entry)
{
    variable_t *variable = names_find(&layout->by_name, entry->variable.name);
    if (variable) {
        TRY(check_agreement(&variable->shown, &entry->variable));
        if (variable->joined != entry->joined)
            return fail(WEIR_INVALID, "variable '%s' is joined in only some of its blocks",
                        variable->shown.name);
        if (entry->block.rank < variable->last->shown.rank)
            return fail(WEIR_INVALID, "the blocks of '%s' are out of order", variable->shown.name);
        if (variable->shown.kind == WEIR_LOCAL &&
            variable->shown.bytes + entry->block.bytes > LARGEST_VARIABLE)
            return fail(WEIR_INVALID, "variable '%s' is over the limit of %s", variable->shown.name,
                        size_text(LARGEST_VARIABLE).s);
    }
    block_t *block = new_block(layout, entry);
    if (block && !variable)
        variable = new_variable(layout, &entry->variable);
    if (!block || !variable)
        return fail_memory();
    variable->joined = entry->joined;
    link_block(variable, block);
    layout->blocks.items[layout->blocks.count++] = block;
    return WEIR_OK;
}

weir_status_t layout_add_variable(layout_t *layout, const variable_t *variable)
{
    for (const block_t *block = variable->first; block; block = block->next) {
        entry_t entry = entry_of_block(block);
        TRY(layout_add(layout, &entry));
    }
    return WEIR_OK;
}

weir_status_t layout_truncate(layout_t *layout, size_t count)
{
    layout_t kept = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        entry_t entry = entry_of_block(layout->blocks.items[i]);
        status = layout_add(&kept, &entry);
    }
    layout_free(status == WEIR_OK ? layout : &kept);
    if (status == WEIR_OK)
        *layout = kept;
    return status;
}

weir_status_t layout_index(layout_t *layout)
{
    const weir_block_t **next = scratch_take(&layout->memory, layout->blocks.count * sizeof *next);
    if (!next)
        return fail_memory();
    for (size_t i = 0; i < layout->variables.count; i++) {
        variable_t *variable = layout->variables.items[i];
        variable->shown.blocks = next;
        for (const block_t *block = variable->first; block; block = block->next)
            *next++ = &block->shown;
    }
    return WEIR_OK;
}

void layout_free(layout_t *layout)
{
    free(layout->variables.items);
    free(layout->blocks.items);
    names_free(&layout->by_name);
    scratch_free(&layout->memory);
    *layout = (layout_t){0};
}
