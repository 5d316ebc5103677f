/* Running a search. Each piece is settled by its block's statistics if it can be, and is otherwise
 * scanned: by the engine, where it lives, or else here. */
#include "array/search.h"

#include <stdlib.h>
#include <string.h>

#include "array/slabs.h"
#include "array/summary.h"

_Static_assert(SCAN_MAX_DIMS == WEIR_MAX_DIMS, "a scan takes any variable");

enum { MATCHES_AT_ONCE = 4096, SLABS_AT_ONCE = 64, LISTED_SLABS_AT_ONCE = 8 };

/* ---- Delivering matches ---- */

/* Blocks are in order of rank, and then of index. */
static size_t position_of(const weir_variable_t *variable, const weir_block_t *block)
{
    size_t first = 0;
    for (size_t end = variable->block_count; end - first > 1;) {
        size_t middle = first + (end - first) / 2;
        const weir_block_t *other = variable->blocks[middle];
        bool later =
            other->rank != block->rank ? other->rank > block->rank : other->index > block->index;
        *(later ? &end : &first) = middle;
    }
    return first;
}

static void place_points(const weir_piece_t *slab, int ndim, const uint32_t *offsets, size_t count,
                         uint64_t *points)
{
    for (size_t i = 0; i < count; i++, points += ndim) {
        uint32_t offset = offsets[i];
        for (int d = ndim - 1; d >= 0; d--) {
            points[d] = slab->start[d] + offset % (uint32_t)slab->count[d];
            offset /= (uint32_t)slab->count[d];
        }
    }
}

static weir_status_t deliver(search_t *search, const weir_piece_t *slab)
{
    haul_t *haul = &search->haul;
    int ndim = search->variable->ndim;
    size_t size = weir_type_size(search->variable->type);
    for (size_t done = 0, count; done < haul->offsets.count; done += count) {
        count = MIN(haul->offsets.count - done, MATCHES_AT_ONCE);
        weir_buffer_clear(&search->points);
        uint64_t *points = weir_buffer_extend(&search->points, (count * ndim + 1) * sizeof *points);
        if (!points)
            return fail_memory();
        place_points(slab, ndim, haul->offsets.items + done, count, points);
        search->findings.count += count;
        TRY(search->found(search->context,
                          &(weir_matches_t){count, position_of(search->variable, slab->block),
                                            points, haul->values.data + done * size}));
    }
    haul->offsets.count = 0;
    weir_buffer_clear(&haul->values);
    return WEIR_OK;
}

/* ---- Scanning ---- */

static weir_status_t scan_here(search_t *search, const weir_piece_t *slab)
{
    scan_piece_t piece = {slab->start, slab->count, slab->start, slab->count, {0}};
    piece.held.size = piece_bytes(search->variable, slab);
    TRY(slab_elements(search->reader, search->variable, slab, &search->slab, &piece.held.data));
    search->findings.scanned_bytes += piece.held.size;
    TRY(scan_piece(&search->scan, &piece, &search->haul));
    return deliver(search, slab);
}

static weir_status_t take_answer(void *context, size_t index, weir_bytes_t answer)
{
    search_t *search = context;
    if (index >= search->waiting.count || !search->waiting.items[index].block)
        return fail(WEIR_CORRUPT, "the engine answered a query for a piece twice, or unasked");
    weir_piece_t slab = search->waiting.items[index];
    search->waiting.items[index].block = NULL;
    search->findings.scanned_bytes += piece_bytes(search->variable, &slab);
    search->findings.in_place_bytes += piece_bytes(search->variable, &slab);
    TRY(scan_take_answer(&search->scan, answer, box_volume(search->variable->ndim, slab.count),
                         &search->haul));
    return deliver(search, &slab);
}

weir_status_t search_flush(search_t *search)
{
    size_t count = search->waiting.count;
    if (count == 0)
        return WEIR_OK;
    if (search->request.size == 0)
        scan_encode(&search->scan, &search->request);
    TRY(weir_buffer_status(&search->request));
    weir_inquiry_t inquiry = {.variable = search->variable,
                              .request = buffer_contents(&search->request),
                              .piece_count = count,
                              .pieces = scratch_copy(&search->extents, search->waiting.items,
                                                     count * sizeof(weir_piece_t)),
                              .answer = take_answer,
                              .context = search};
    if (!inquiry.pieces)
        return fail_memory();
    TRY(search->reader->engine->scan(search->reader->self, &inquiry));
    for (size_t i = 0; i < count; i++)
        if (search->waiting.items[i].block)
            TRY(scan_here(search, &search->waiting.items[i]));
    search->waiting.count = 0;
    scratch_reset(&search->extents);
    return WEIR_OK;
}

static weir_status_t scan_slab(void *context, const weir_piece_t *slab)
{
    search_t *search = context;
    if (scan_cover(&search->scan, slab->start, slab->count) == COVERS_NONE)
        return WEIR_OK;
    size_t size = (size_t)search->variable->ndim * sizeof(uint64_t);
    if (!search->reader->engine->scan || size == 0)
        return scan_here(search, slab);
    weir_piece_t kept = {slab->block, scratch_copy(&search->extents, slab->start, size),
                         scratch_copy(&search->extents, slab->count, size)};
    if (!kept.start || !kept.count || !ARRAY_PUSH(search->waiting, kept))
        return fail_memory();
    size_t most = search->scan.lists ? LISTED_SLABS_AT_ONCE : SLABS_AT_ONCE;
    return search->waiting.count < most ? WEIR_OK : search_flush(search);
}

/* ---- Statistics ---- */

/* Whether the block's statistics tell all about the piece, whose matches are then counted. The
 * block's range holds for any part of it, but its count only for the whole, or if it has no gaps.
 */
static bool settle(search_t *search, const weir_piece_t *piece, cover_t cover)
{
    const scan_t *scan = &search->scan;
    tally_t block;
    tally_start(&block, scan->type, &scan->fills);
    if (!summary_decode(view_summary(&search->reader->view, piece->block), &block))
        return false;
    uint64_t least = scan_key(scan->type, block.min), most = scan_key(scan->type, block.max);
    bool counts_gaps = scan->tallies && !scan->has_bounds;
    if (!counts_gaps && (block.count == 0 || most < scan->low || least > scan->high))
        return true;
    bool whole = piece_bytes(search->variable, piece) == piece->block->bytes;
    if (scan->tallies) {
        if (!whole || cover != COVERS_ALL ||
            (!counts_gaps && (least < scan->low || most > scan->high)))
            return false;
        if (!counts_gaps)
            block.nan_count = block.fill_count = 0;
        tally_merge(&search->haul.tally, &block);
        search->haul.count += block.count;
        return true;
    }
    if (scan->lists || cover != COVERS_ALL || least < scan->low || most > scan->high ||
        (!whole && block.nan_count + block.fill_count > 0) ||
        scan_slot(scan, least) != scan_slot(scan, most))
        return false;
    uint64_t count = whole ? block.count : box_volume(scan->ndim, piece->count);
    search->haul.count += count;
    if (search->haul.slots)
        search->haul.slots[scan_slot(scan, least)] += count;
    return true;
}

static weir_status_t search_piece(search_t *search, const weir_piece_t *piece)
{
    cover_t cover = scan_cover(&search->scan, piece->start, piece->count);
    if (cover == COVERS_NONE)
        return WEIR_OK;
    if (!settle(search, piece, cover))
        return each_slab(search->variable, piece, scan_slab, search);
    search->findings.skipped_bytes += piece_bytes(search->variable, piece);
    return WEIR_OK;
}

weir_status_t search_block(search_t *search, const weir_block_t *block)
{
    if (block->bytes == 0)
        return WEIR_OK;
    return search_piece(search, &(weir_piece_t){block, block->start, block->count});
}

weir_status_t search_run(search_t *search)
{
    const weir_variable_t *variable = search->variable;
    if (search->hopeless || variable->bytes == 0)
        return WEIR_OK;
    if (variable->kind == WEIR_LOCAL) {
        for (size_t i = 0; i < variable->block_count; i++)
            TRY(search_block(search, variable->blocks[i]));
    } else {
        const plan_t *plan;
        TRY(reader_plan(search->reader, variable, (frame_t){search->start, search->count}, &plan));
        for (size_t i = 0; i < plan->pieces.count; i++)
            TRY(search_piece(search, &plan->pieces.items[i]));
    }
    return search_flush(search);
}

weir_status_t search_finish(search_t *search, weir_status_t status, weir_findings_t *findings)
{
    if (!search->scan.lists)
        search->findings.count = search->haul.count;
    if (status == WEIR_OK && findings)
        status = sized_give(findings, &search->findings, sizeof search->findings);
    haul_free(&search->haul);
    free(search->haul.slots);
    free(search->scan.edges);
    weir_buffer_free(&search->slab);
    weir_buffer_free(&search->points);
    weir_buffer_free(&search->request);
    free(search->waiting.items);
    scratch_free(&search->extents);
    return reader_named(search->reader, status);
}

weir_status_t weir_scan_piece(weir_bytes_t request, int ndim, const weir_piece_t *piece,
                              weir_bytes_t block, weir_buffer_t *answer)
{
    return scan_answer(request, ndim,
                       &(scan_piece_t){piece->start, piece->count, piece->block->start,
                                       piece->block->count, block},
                       answer);
}
