/* Which process wrote each block. A card does not say; it lies within that process's part. */
#include <stdlib.h>

#include "array/engine/bp/timeline.h"

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_place(const void *first, const void *second)
{
    const bp_block_t *a = first, *b = second;
    return a->subfile != b->subfile ? compare(a->subfile, b->subfile)
                                    : compare(a->offset, b->offset);
}

static int by_entry(const void *first, const void *second)
{
    const bp_block_t *a = first, *b = second;
    if (a->ref.entry != b->ref.entry)
        return compare(a->ref.entry->position, b->ref.entry->position);
    return a->rank != b->rank ? compare(a->rank, b->rank) : compare(a->ref.at, b->ref.at);
}

/* Nor does the index say which subfile a part is in. Parts are listed subfile by subfile, so a part
 * follows the one before it if a block of that subfile lies just past its header. */
static void find_subfiles(bp_part_t *parts, const bp_step_t *step)
{
    const bp_block_t *first = step->blocks.items; /* of the last part that has any */
    size_t left = first ? step->blocks.count : 0;
    /* The parts of a step have headers of one size. */
    uint64_t header = left ? first->offset - parts[step->parts.items[0]].offset : 0;
    for (size_t i = 0; i < step->parts.count; i++) {
        bp_part_t *part = &parts[step->parts.items[i]];
        size_t next = 0;
        while (i && next < left && first[next].subfile == first->subfile &&
               first[next].offset < part->offset)
            next++;
        bool follows = next && next < left && first[next].subfile == first->subfile &&
                       first[next].offset - part->offset == header;
        while (i && !follows && next < left && first[next].subfile == first->subfile)
            next++;
        /* One with no blocks holds rank 0's attributes, or is alone in its rank's subfile. */
        if (next == left || first[next].subfile > part->rank) {
            part->subfile = part->rank;
            continue;
        }
        first += next;
        left -= next;
        part->subfile = first->subfile;
    }
}

weir_status_t bp_timeline_resolve(const bp_timeline_t *timeline, bp_step_t *step)
{
    if (step->resolved)
        return WEIR_OK;
    bp_part_t *parts = timeline->index->parts.items;
    bp_block_t *blocks = step->blocks.items, *starts = calloc(step->parts.count, sizeof *starts);
    if (!starts)
        return fail_memory();
    if (blocks)
        qsort(blocks, step->blocks.count, sizeof *blocks, by_place);
    if (timeline->index->dialect.has_subfiles)
        find_subfiles(parts, step);
    for (size_t i = 0; i < step->parts.count; i++) {
        const bp_part_t *part = &parts[step->parts.items[i]];
        starts[i] = (bp_block_t){.offset = part->offset,
                                 .subfile = part->subfile,
                                 .part = step->parts.items[i],
                                 .rank = part->rank};
    }
    qsort(starts, step->parts.count, sizeof *starts, by_place);
    for (size_t i = 0, owner = 0; blocks && i < step->blocks.count; i++) {
        while (owner + 1 < step->parts.count && by_place(&starts[owner + 1], &blocks[i]) <= 0)
            owner++;
        blocks[i].part = starts[owner].part;
        blocks[i].rank = starts[owner].rank;
    }
    free(starts);
    if (blocks)
        qsort(blocks, step->blocks.count, sizeof *blocks, by_entry);
    step->resolved = true;
    return WEIR_OK;
}
