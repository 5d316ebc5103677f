#include "array/outline.h"

#include <stdlib.h>
#include <string.h>

/* A variable's blocks from the outlines so far. */
typedef struct pile {
    weir_bytes_t head;
    uint64_t block_count;
    weir_buffer_t blocks;
} pile_t;

typedef struct piles {
    layout_t samples; /* a block from each outline of each variable, to check that they agree */
    ARRAY_OF(pile_t) list;
} piles_t;

static size_t begin_variable(weir_buffer_t *outline)
{
    weir_buffer_u64(outline, 0);
    return outline->size;
}

static void end_variable(weir_buffer_t *outline, size_t start)
{
    uint64_t size = outline->size - start;
    if (!outline->failed)
        memcpy(outline->data + start - sizeof size, &size, sizeof size);
}

void outline_encode(const layout_t *layout, weir_buffer_t *out)
{
    for (size_t i = 0; i < layout->variables.count; i++) {
        size_t start = begin_variable(out);
        variable_encode(layout->variables.items[i], out);
        end_variable(out, start);
    }
}

void outline_add(weir_buffer_t *outline, weir_bytes_t variable)
{
    weir_buffer_u64(outline, variable.size);
    buffer_append(outline, variable);
}

weir_status_t outline_next(weir_cursor_t *outline, glimpse_t *variable)
{
    size_t size = weir_cursor_u64(outline);
    const void *data = weir_cursor_raw(outline, size);
    return variable_glimpse((weir_bytes_t){data, data ? size : 0}, variable);
}

static weir_status_t pile_up(piles_t *piles, const weir_buffer_t *outline)
{
    for (weir_cursor_t in = weir_cursor(outline->data, outline->size); in.left > 0;) {
        glimpse_t variable;
        TRY(outline_next(&in, &variable));
        TRY(status_context(layout_add(&piles->samples, &variable.first),
                           "rank %d disagrees with a lower rank", variable.first.block.rank));
        const block_t *sample = piles->samples.blocks.items[piles->samples.blocks.count - 1];
        size_t position = sample->variable->position;
        if (position == piles->list.count &&
            !ARRAY_PUSH(piles->list, (pile_t){.head = variable.head}))
            return fail_memory();
        pile_t *pile = &piles->list.items[position];
        pile->block_count += variable.block_count;
        buffer_append(&pile->blocks, variable.blocks);
        TRY(weir_buffer_status(&pile->blocks));
    }
    return WEIR_OK;
}

weir_status_t outlines_merge(const weir_buffer_t *outlines, size_t count, weir_buffer_t *out)
{
    piles_t piles = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = pile_up(&piles, &outlines[i]);
    for (size_t i = 0; i < piles.list.count; i++) {
        pile_t *pile = &piles.list.items[i];
        size_t start = begin_variable(out);
        buffer_append(out, pile->head);
        weir_buffer_varint(out, pile->block_count);
        buffer_append(out, buffer_contents(&pile->blocks));
        end_variable(out, start);
        weir_buffer_free(&pile->blocks);
    }
    free(piles.list.items);
    layout_free(&piles.samples);
    return status == WEIR_OK ? weir_buffer_status(out) : status;
}
