/* Which process wrote each block. A card does not say; it lies within that process's part. */
#include <stdlib.h>

#include "array/engine/bp/packet.h"
#include "array/engine/bp/timeline.h"

static int by_place(const void *first, const void *second)
{
    const bp_block_t *a = first, *b = second;
    return bp_compare_places(a->subfile, a->offset, b->subfile, b->offset);
}

static int by_entry(const void *first, const void *second)
{
    const bp_block_t *a = first, *b = second;
    if (a->ref.entry != b->ref.entry)
        return bp_compare(a->ref.entry->position, b->ref.entry->position);
    return a->rank != b->rank ? bp_compare(a->rank, b->rank) : bp_compare(a->ref.at, b->ref.at);
}

static int by_offset(const void *first, const void *second)
{
    const bp_block_t *a = first, *b = second;
    if (a->offset != b->offset)
        return bp_compare(a->offset, b->offset);
    return a->part != b->part ? bp_compare(a->part, b->part) : bp_compare(a->subfile, b->subfile);
}

/* Nor does the index say which subfile a part is in. A part's first block lies just past its
 * header, and the others lie end to end. So parts are paired with the blocks that follow a gap, by
 * offset, and where offsets are equal, in the order of the subfiles, in which they are listed. This
 * holds wherever a rank has written, but needs Weir's headers, and blocks in all parts but rank
 * 0's. `room` takes two items for each part. */
static bool match_subfiles(const bp_index_t *index, const bp_step_t *step, bp_block_t *room)
{
    size_t count = step->parts.count, found = 0, paired = 0;
    bp_block_t *expected = room, *firsts = room + count;
    for (size_t i = 0; i < count; i++) {
        const bp_part_t *part = &index->parts.items[step->parts.items[i]];
        uint64_t header = bp_packet_header_size(index->groups.items[part->group]);
        expected[i] = (bp_block_t){.offset = part->offset + header, .part = step->parts.items[i]};
    }
    for (size_t i = 0; step->blocks.items && i < step->blocks.count; i++) {
        const bp_block_t *block = &step->blocks.items[i];
        if (i && block[-1].subfile == block->subfile && block[-1].end >= block->offset)
            continue;
        if (found == count)
            return false;
        firsts[found++] = (bp_block_t){.offset = block->offset, .subfile = block->subfile};
    }
    qsort(expected, count, sizeof *expected, by_offset);
    qsort(firsts, found, sizeof *firsts, by_offset);
    for (size_t i = 0; i < count; i++) {
        bp_part_t *part = &index->parts.items[expected[i].part];
        bool has_blocks = paired < found && firsts[paired].offset == expected[i].offset;
        if (!has_blocks && part->rank)
            return false;
        part->subfile = has_blocks ? firsts[paired++].subfile : 0;
    }
    return paired == found;
}

/* For the rest of ADIOS's files, in which no rank's subfile has a higher number than the rank. A
 * part follows the one listed before it if a block of that subfile lies just past its header. */
static void guess_subfiles(bp_part_t *parts, const bp_step_t *step)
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
    bp_block_t *blocks = step->blocks.items,
               *starts = calloc(2 * step->parts.count, sizeof *starts);
    if (!starts)
        return fail_memory();
    if (blocks)
        qsort(blocks, step->blocks.count, sizeof *blocks, by_place);
    if (timeline->index->dialect.has_subfiles && !match_subfiles(timeline->index, step, starts))
        guess_subfiles(parts, step);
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
