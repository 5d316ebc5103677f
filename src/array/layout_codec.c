/* The layout section of a record. */
#include <limits.h>

#include "array/layout.h"

/* FLAG_JOINED occurs only in what a rank reports to rank 0. */
enum { FLAG_CONSTANT = 1, FLAG_JOINED = 2, SMALLEST_BLOCK = 3 };

static void encode_extents(weir_buffer_t *out, int ndim, const uint64_t *extents)
{
    for (int d = 0; d < ndim; d++)
        weir_buffer_varint(out, extents[d]);
}

static void encode_block(weir_buffer_t *out, const weir_variable_t *variable, const block_t *block)
{
    weir_buffer_varint(out, (uint64_t)block->shown.rank);
    weir_buffer_varint(out, block->shown.index);
    weir_buffer_varint(out, block->shown.offset / BLOCK_ALIGNMENT);
    encode_extents(out, variable->ndim, block->shown.start);
    encode_extents(out, variable->ndim, block->shown.count);
    if (variable->type == WEIR_STRING)
        weir_buffer_varint(out, block->shown.bytes);
    if (variable->constant) {
        weir_buffer_varint(out, block->shown.origin);
        weir_buffer_bytes(out, block->summary.data, block->summary.size);
    }
}

void variable_encode(const variable_t *variable, weir_buffer_t *out)
{
    const weir_variable_t *shown = &variable->shown;
    weir_buffer_text(out, shown->name);
    weir_buffer_u8(out, (uint8_t)shown->type);
    weir_buffer_u8(out, (uint8_t)((shown->constant ? FLAG_CONSTANT : 0) |
                                  (variable->joined ? FLAG_JOINED : 0)));
    weir_buffer_u8(out, (uint8_t)shown->ndim);
    encode_extents(out, shown->ndim, shown->shape);
    weir_buffer_varint(out, shown->block_count);
    for (const block_t *block = variable->first; block; block = block->next)
        encode_block(out, shown, block);
}

void layout_encode(const layout_t *layout, weir_buffer_t *out)
{
    for (size_t i = 0; i < layout->variables.count; i++)
        variable_encode(layout->variables.items[i], out);
}

static void decode_extents(weir_cursor_t *in, int ndim, uint64_t *extents)
{
    for (int d = 0; d < ndim; d++)
        extents[d] = weir_cursor_varint(in);
}

static uint64_t decode_at_most(weir_cursor_t *in, uint64_t limit)
{
    uint64_t value = weir_cursor_varint(in);
    in->failed |= value > limit;
    return in->failed ? 0 : value;
}

static void decode_block(weir_cursor_t *in, entry_t *entry, weir_box_t *box)
{
    entry->block = (weir_block_t){.start = box->start, .count = box->count};
    entry->block.rank = (int)decode_at_most(in, INT_MAX);
    entry->block.index = (uint32_t)decode_at_most(in, UINT32_MAX);
    entry->block.offset = decode_at_most(in, LARGEST_VARIABLE / BLOCK_ALIGNMENT) * BLOCK_ALIGNMENT;
    decode_extents(in, box->ndim, box->start);
    decode_extents(in, box->ndim, box->count);
    if (entry->variable.type == WEIR_STRING)
        entry->block.bytes = weir_cursor_varint(in);
    if (entry->variable.constant) {
        entry->block.origin = weir_cursor_varint(in);
        entry->summary = weir_cursor_bytes(in);
    }
}

static void decode_head(weir_cursor_t *in, entry_t *entry, weir_box_t *box)
{
    *entry = (entry_t){.variable.shape = box->shape};
    entry->variable.name = weir_cursor_text(in);
    entry->variable.type = (weir_type_t)weir_cursor_u8(in);
    uint64_t flags = decode_at_most(in, FLAG_CONSTANT | FLAG_JOINED);
    entry->variable.constant = flags & FLAG_CONSTANT;
    entry->joined = flags & FLAG_JOINED;
    entry->variable.ndim = box->ndim = (int)decode_at_most(in, WEIR_MAX_DIMS);
    decode_extents(in, box->ndim, box->shape);
}

static weir_status_t fail_malformed(void)
{
    return fail(WEIR_CORRUPT, "the list of variables is malformed");
}

weir_status_t variable_glimpse(weir_bytes_t bytes, glimpse_t *glimpse)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    decode_head(&in, &glimpse->first, &glimpse->box);
    glimpse->whole = bytes;
    glimpse->head = (weir_bytes_t){bytes.data, bytes.size - in.left};
    glimpse->block_count = weir_cursor_count(&in, SMALLEST_BLOCK);
    glimpse->blocks = (weir_bytes_t){in.next, in.left};
    decode_block(&in, &glimpse->first, &glimpse->box);
    return in.failed ? fail_malformed() : entry_check(&glimpse->first);
}

static weir_status_t decode_variable(layout_t *layout, weir_cursor_t *in)
{
    weir_box_t box;
    entry_t entry;
    decode_head(in, &entry, &box);
    for (size_t left = weir_cursor_count(in, SMALLEST_BLOCK); left > 0; left--) {
        decode_block(in, &entry, &box);
        if (in->failed)
            break;
        TRY(entry_check(&entry));
        TRY(layout_add(layout, &entry));
    }
    return in->failed ? fail_malformed() : WEIR_OK;
}

weir_status_t layout_decode(layout_t *layout, weir_bytes_t bytes)
{
    for (weir_cursor_t in = weir_cursor(bytes.data, bytes.size); in.left > 0;)
        TRY(decode_variable(layout, &in));
    return WEIR_OK;
}
