#include "array/engine/stream/placement.h"

#include <stdlib.h>

#include "array/layout.h"

bool extents_add(extents_t *extents, extent_t extent)
{
    extent_t *last = extents->count ? &extents->items[extents->count - 1] : NULL;
    if (!last || last->key != extent.key || last->at + last->size != extent.at ||
        last->offset + last->size != extent.offset)
        /* NOLINTNEXTLINE(*.NullDereference) */
        return ARRAY_PUSH(*extents, extent);
    last->size += extent.size;
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    uint64_t a = ((const extent_t *)left)->offset;
    uint64_t b = ((const extent_t *)right)->offset;
    return (a > b) - (a < b);
}

void extents_sort(extents_t *extents)
{
    if (extents->count > 1)
        qsort(extents->items, extents->count, sizeof *extents->items, compare_offsets);
}

uint64_t extents_size(const extents_t *extents)
{
    const extent_t *last = extents->count ? &extents->items[extents->count - 1] : NULL;
    return last ? last->offset + last->size : 0;
}

const extent_t *extents_find(const extents_t *extents, const weir_block_t *block)
{
    const extent_t *items = extents->items;
    BISECT(at, extents->count, items[at].offset + items[at].size <= block->offset);
    bool holds = at < extents->count && items[at].offset <= block->offset &&
                 block->offset + block->bytes <= items[at].offset + items[at].size;
    return holds ? &items[at] : NULL;
}

void extents_encode(const extents_t *extents, weir_buffer_t *out)
{
    weir_buffer_varint(out, extents->count);
    for (size_t i = 0; i < extents->count; i++) {
        const extent_t *extent = &extents->items[i];
        uint64_t words[] = {extent->key, extent->at, extent->size << 1 | extent->spilled};
        weir_buffer_raw(out, words, sizeof words);
    }
}

weir_status_t extents_decode(weir_cursor_t *in, extents_t *extents)
{
    size_t count = weir_cursor_count(in, 3 * sizeof(uint64_t));
    extents->count = 0;
    if (!ARRAY_RESERVE(*extents, count))
        return fail_memory();
    for (uint64_t offset = 0; extents->count < count && !in->failed;) {
        extent_t *extent = &extents->items[extents->count++];
        *extent = (extent_t){.offset = offset, .key = weir_cursor_u64(in)};
        extent->at = weir_cursor_u64(in);
        uint64_t word = weir_cursor_u64(in);
        extent->size = word >> 1;
        extent->spilled = word & 1;
        offset += extent->size;
        in->failed |= offset > LARGEST_VARIABLE || extent->at > LARGEST_VARIABLE;
    }
    return in->failed ? fail(WEIR_CORRUPT, "the writer sent a malformed list of extents") : WEIR_OK;
}
