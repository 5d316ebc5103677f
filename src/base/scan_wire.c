/* Scans at a distance. docs/arrays/queries.md has the bytes of a request and of an answer. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "base/status.h"

enum { VERSION = 1, LISTS = 1, HAS_SPHERE = 2, TALLIES = 4, HAS_BOUNDS = 8 };

void scan_encode(const scan_t *scan, weir_buffer_t *request)
{
    weir_buffer_u8(request, VERSION);
    weir_buffer_u8(request, (uint8_t)scan->type);
    weir_buffer_u8(request, (uint8_t)scan->ndim);
    weir_buffer_u8(request, (scan->lists ? LISTS : 0) | (scan->has_sphere ? HAS_SPHERE : 0) |
                                (scan->tallies ? TALLIES : 0) |
                                (scan->has_bounds ? HAS_BOUNDS : 0));
    weir_buffer_u8(request, (uint8_t)scan->fills.count);
    for (int i = 0; i < scan->fills.count; i++)
        weir_buffer_raw(request, scan->fills.values[i], sizeof scan->fills.values[i]);
    weir_buffer_u64(request, scan->low);
    weir_buffer_u64(request, scan->high);
    for (int d = 0; scan->has_sphere && d <= scan->ndim; d++)
        weir_buffer_f64(request, d < scan->ndim ? scan->center[d] : scan->radius);
    weir_buffer_varint(request, scan->edge_count);
    for (size_t i = 0; i < scan->edge_count; i++)
        weir_buffer_u64(request, scan->edges[i]);
}

/* All but the edges themselves, at which it leaves the cursor. */
static bool decode_request(weir_cursor_t *in, scan_t *scan)
{
    uint8_t version = weir_cursor_u8(in);
    scan->type = weir_cursor_u8(in);
    scan->ndim = weir_cursor_u8(in);
    uint8_t flags = weir_cursor_u8(in);
    scan->lists = flags & LISTS;
    scan->has_bounds = flags & HAS_BOUNDS;
    scan->tallies = flags & TALLIES;
    scan->has_sphere = flags & HAS_SPHERE;
    scan->fills.count = weir_cursor_u8(in);
    if (version != VERSION || scan->type < WEIR_I8 || scan->type > WEIR_C128 ||
        scan->ndim > SCAN_MAX_DIMS || scan->fills.count > (int)COUNT_OF(scan->fills.values))
        return false;
    for (int i = 0; i < scan->fills.count; i++) {
        const void *fill = weir_cursor_raw(in, sizeof scan->fills.values[i]);
        if (fill)
            memcpy(scan->fills.values[i], fill, sizeof scan->fills.values[i]);
    }
    scan->low = weir_cursor_u64(in);
    scan->high = weir_cursor_u64(in);
    for (int d = 0; scan->has_sphere && d <= scan->ndim; d++)
        if (!isfinite(*(d < scan->ndim ? &scan->center[d] : &scan->radius) = weir_cursor_f64(in)))
            return false;
    scan->edge_count = weir_cursor_count(in, sizeof(uint64_t));
    return !in->failed && scan->low <= scan->high;
}

bool scan_piece_is_held(int ndim, size_t element_size, const scan_piece_t *piece)
{
    uint64_t held = element_size, end;
    for (int d = 0; d < ndim; d++)
        if (__builtin_mul_overflow(held, piece->held_count[d], &held) ||
            __builtin_add_overflow(piece->held_start[d], piece->held_count[d], &end) ||
            piece->start[d] < piece->held_start[d] || piece->start[d] > end ||
            piece->count[d] > end - piece->start[d] || piece->count[d] == 0)
            return false;
    return held <= piece->held.size;
}

static bool piece_is_held(const scan_t *scan, const scan_piece_t *piece)
{
    uint64_t bytes = weir_type_size(scan->type);
    if (!scan_piece_is_held(scan->ndim, bytes, piece))
        return false;
    for (int d = 0; d < scan->ndim; d++)
        bytes *= piece->count[d];
    return !scan->lists || bytes <= SCAN_MAX_BYTES;
}

static weir_status_t encode_answer(const scan_t *scan, const haul_t *haul, weir_buffer_t *answer)
{
    weir_buffer_varint(answer, haul->count);
    if (scan->tallies) {
        weir_buffer_varint(answer, haul->tally.nan_count);
        weir_buffer_varint(answer, haul->tally.fill_count);
        weir_buffer_u64(answer, haul->tally.min.u);
        weir_buffer_u64(answer, haul->tally.max.u);
        weir_buffer_f64(answer, haul->tally.mean);
        weir_buffer_f64(answer, haul->tally.deviation);
    }
    for (size_t i = 0; haul->count > 0 && i < scan->edge_count; i++)
        weir_buffer_varint(answer, haul->slots[i + 1]);
    for (size_t i = 0, next = 0; i < haul->offsets.count; next = haul->offsets.items[i++] + 1)
        weir_buffer_varint(answer, haul->offsets.items[i] - next);
    weir_buffer_raw(answer, haul->values.data, haul->values.size);
    return weir_buffer_status(answer);
}

weir_status_t scan_answer(weir_bytes_t request, int ndim, const scan_piece_t *piece,
                          weir_buffer_t *answer)
{
    weir_cursor_t in = weir_cursor(request.data, request.size);
    scan_t scan = {0};
    if (!decode_request(&in, &scan) || scan.ndim != ndim)
        return fail(WEIR_CORRUPT, "a query is damaged, or from a later version of Weir");
    if (!piece_is_held(&scan, piece))
        return fail(WEIR_CORRUPT, "a query asks for more than its block holds");
    scan.edges = calloc(2 * scan.edge_count + 1, sizeof *scan.edges);
    if (!scan.edges)
        return fail_memory();
    for (size_t i = 0; i < scan.edge_count; i++)
        scan.edges[i] = weir_cursor_u64(&in);
    haul_t haul = {.slots = scan.edges + scan.edge_count};
    tally_start(&haul.tally, scan.type, &scan.fills);
    weir_status_t status = scan_piece(&scan, piece, &haul);
    if (status == WEIR_OK)
        status = encode_answer(&scan, &haul, answer);
    haul_free(&haul);
    free(scan.edges);
    return status;
}

static void take_tally(const scan_t *scan, weir_cursor_t *in, uint64_t count, haul_t *haul)
{
    tally_t part;
    tally_start(&part, scan->type, &scan->fills);
    part.count = count;
    part.nan_count = weir_cursor_varint(in);
    part.fill_count = weir_cursor_varint(in);
    part.min.u = weir_cursor_u64(in);
    part.max.u = weir_cursor_u64(in);
    part.mean = weir_cursor_f64(in);
    part.deviation = weir_cursor_f64(in);
    tally_merge(&haul->tally, &part);
}

static void take_slots(const scan_t *scan, weir_cursor_t *in, uint64_t left, haul_t *haul)
{
    for (size_t i = 0; i < scan->edge_count; i++) {
        uint64_t count = weir_cursor_varint(in);
        in->failed |= count > left;
        left -= count;
        haul->slots[i + 1] += count;
    }
    haul->slots[0] += left;
}

static weir_status_t take_list(const scan_t *scan, weir_cursor_t *in, uint64_t count,
                               uint64_t elements, haul_t *haul)
{
    for (uint64_t i = 0, next = 0; i < count && !in->failed; i++) {
        uint64_t gap = weir_cursor_varint(in);
        in->failed |= gap >= elements - next;
        next += gap + 1;
        if (!ARRAY_PUSH(haul->offsets, (uint32_t)(next - 1)))
            return fail_memory();
    }
    const void *values = weir_cursor_raw(in, count * weir_type_size(scan->type));
    if (values)
        weir_buffer_raw(&haul->values, values, count * weir_type_size(scan->type));
    return weir_buffer_status(&haul->values);
}

weir_status_t scan_take_answer(const scan_t *scan, weir_bytes_t answer, uint64_t elements,
                               haul_t *haul)
{
    weir_cursor_t in = weir_cursor(answer.data, answer.size);
    uint64_t count = weir_cursor_varint(&in);
    in.failed |= count > elements;
    if (!in.failed && scan->tallies)
        take_tally(scan, &in, count, haul);
    if (!in.failed && count > 0 && haul->slots)
        take_slots(scan, &in, count, haul);
    if (!in.failed && count > 0 && scan->lists)
        TRY(take_list(scan, &in, count, elements, haul));
    haul->count += count;
    return in.failed || in.left ? fail(WEIR_CORRUPT, "the answer to a query is damaged") : WEIR_OK;
}
