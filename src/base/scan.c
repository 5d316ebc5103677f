#include "base/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum { BATCH = 512 };

#define TOP_BIT ((uint64_t)1 << 63)

/* ---- Keys ---- */

/* The two zeros share a key, and every NaN lies outside the infinities. */
static inline uint64_t real_key(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t negative = 0 - (bits >> 63);
    return TOP_BIT + (((bits & ~TOP_BIT) ^ negative) - negative);
}

static inline uint64_t signed_key(int64_t value)
{
    return (uint64_t)value ^ TOP_BIT;
}

uint64_t scan_key(weir_type_t type, weir_number_t number)
{
    return type <= WEIR_I64   ? signed_key(number.i)
           : type <= WEIR_U64 ? number.u
                              : real_key(number.f);
}

bool scan_first_key(weir_type_t type, long double bound, bool beyond, uint64_t *key)
{
    if (type > WEIR_U64) {
        double nearest = (double)bound;
        *key = real_key(nearest) + (nearest < bound || (beyond && nearest == bound));
        return *key <= real_key(INFINITY);
    }
    long double first = beyond ? floorl(bound) + 1 : ceill(bound);
    long double above_lowest = type <= WEIR_I64 ? first + 0x1p63L : first;
    if (above_lowest >= 0x1p64L)
        return false;
    *key = above_lowest > 0 ? (uint64_t)above_lowest : 0;
    return true;
}

static void make_keys(weir_type_t type, const unsigned char *data, size_t count, uint64_t *keys)
{
#define KEYS(constant, element, parts, key)                                                        \
    case constant:                                                                                 \
        for (size_t i = 0; i < count; i++) {                                                       \
            element x[parts];                                                                      \
            memcpy(x, data + i * sizeof x, sizeof x);                                              \
            keys[i] = (key);                                                                       \
        }                                                                                          \
        break
    switch (type) {
        KEYS(WEIR_I8, int8_t, 1, signed_key(*x));
        KEYS(WEIR_I16, int16_t, 1, signed_key(*x));
        KEYS(WEIR_I32, int32_t, 1, signed_key(*x));
        KEYS(WEIR_I64, int64_t, 1, signed_key(*x));
        KEYS(WEIR_U16, uint16_t, 1, *x);
        KEYS(WEIR_U32, uint32_t, 1, *x);
        KEYS(WEIR_U64, uint64_t, 1, *x);
        KEYS(WEIR_F32, float, 1, real_key(*x));
        KEYS(WEIR_F64, double, 1, real_key(*x));
        KEYS(WEIR_C64, float, 2, real_key(kernel_magnitude(x[0], x[1])));
        KEYS(WEIR_C128, double, 2, real_key(kernel_magnitude(x[0], x[1])));
    default:
        for (size_t i = 0; i < count; i++)
            keys[i] = data[i];
    }
}

scan_t scan_everything(weir_type_t type, int ndim, const fills_t *fills)
{
    bool whole = type <= WEIR_U64;
    return (scan_t){.type = type,
                    .ndim = ndim,
                    .fills = *fills,
                    .low = whole ? 0 : real_key(-INFINITY),
                    .high = whole ? UINT64_MAX : real_key(INFINITY)};
}

/* A binary search without branches, which values in no order would mispredict. */
size_t scan_slot(const scan_t *scan, uint64_t key)
{
    if (scan->edge_count == 0)
        return 0;
    size_t slot = 0;
    for (size_t left = scan->edge_count; left > 1; left -= left / 2)
        slot += scan->edges[slot + left / 2 - 1] <= key ? left / 2 : 0;
    return slot + (scan->edges[slot] <= key);
}

/* ---- The sphere ----
 *
 * Squares are always summed in the order of the dimensions. Rounding is monotonic, so a box's
 * nearest and farthest corners then agree with the test of each element. */

static double square_from_center(const scan_t *scan, int d, uint64_t index)
{
    double distance = (double)index - scan->center[d];
    return distance * distance;
}

static uint64_t nearest_index(const scan_t *scan, int d, uint64_t start, uint64_t count)
{
    double index = round(scan->center[d]);
    uint64_t last = start + count - 1;
    return index <= (double)start ? start : index >= (double)last ? last : (uint64_t)index;
}

cover_t scan_cover(const scan_t *scan, const uint64_t *start, const uint64_t *count)
{
    if (!scan->has_sphere)
        return COVERS_ALL;
    double nearest = 0, farthest = 0, limit = scan->radius * scan->radius;
    for (int d = 0; d < scan->ndim; d++) {
        nearest += square_from_center(scan, d, nearest_index(scan, d, start[d], count[d]));
        farthest += fmax(square_from_center(scan, d, start[d]),
                         square_from_center(scan, d, start[d] + count[d] - 1));
    }
    return nearest > limit ? COVERS_NONE : farthest > limit ? COVERS_SOME : COVERS_ALL;
}

/* How many of `most` steps from `from`, which is inside, stay inside. */
static uint64_t reach(const scan_t *scan, double across, uint64_t from, bool up, uint64_t most)
{
    uint64_t least = 0;
    while (least < most) {
        uint64_t steps = most - (most - least) / 2;
        double along = square_from_center(scan, scan->ndim - 1, up ? from + steps : from - steps);
        if (across + along <= scan->radius * scan->radius)
            least = steps;
        else
            most = steps - 1;
    }
    return least;
}

/* Narrows the row of *length elements at `row` to the sphere, and gives how many lie before that.
 */
static uint64_t clip_row(const scan_t *scan, const uint64_t *row, uint64_t *length)
{
    int last = scan->ndim - 1;
    double across = 0;
    for (int d = 0; d < last; d++)
        across += square_from_center(scan, d, row[d]);
    uint64_t middle = nearest_index(scan, last, row[last], *length);
    if (!(across + square_from_center(scan, last, middle) <= scan->radius * scan->radius))
        return *length = 0;
    uint64_t before = reach(scan, across, middle, false, middle - row[last]);
    *length = before + 1 + reach(scan, across, middle, true, row[last] + *length - 1 - middle);
    return middle - before - row[last];
}

/* ---- Scanning ---- */

/* Positions in a batch, and the keys of all its elements. */
typedef struct hits {
    size_t count;
    uint16_t at[BATCH];
    uint64_t keys[BATCH];
} hits_t;

/* A complex fill value is one number, not all those of its magnitude. */
static void drop_fill(const scan_t *scan, const unsigned char *fill, const unsigned char *data,
                      hits_t *hits)
{
    uint64_t key;
    make_keys(scan->type, fill, 1, &key);
    if (key < scan->low || key > scan->high)
        return;
    size_t size = weir_type_size(scan->type), kept = 0;
    for (size_t i = 0; i < hits->count; i++) {
        uint16_t at = hits->at[kept] = hits->at[i];
        kept += hits->keys[at] != key ||
                (scan->type >= WEIR_C64 && memcmp(data + at * size, fill, size) != 0);
    }
    hits->count = kept;
}

static void find_hits(const scan_t *scan, const unsigned char *data, size_t count, hits_t *hits)
{
    make_keys(scan->type, data, count, hits->keys);
    uint64_t low = scan->low, width = scan->high - low;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        hits->at[found] = (uint16_t)i;
        found += hits->keys[i] - low <= width;
    }
    hits->count = found;
    for (int i = 0; i < scan->fills.count; i++)
        drop_fill(scan, scan->fills.values[i], data, hits);
}

static weir_status_t list_hits(const hits_t *hits, const unsigned char *data, size_t size,
                               uint64_t offset, haul_t *haul)
{
    unsigned char *values = weir_buffer_extend(&haul->values, hits->count * size);
    if (!values || !ARRAY_RESERVE(haul->offsets, haul->offsets.count + hits->count))
        return fail_memory();
    for (size_t i = 0; i < hits->count; i++) {
        haul->offsets.items[haul->offsets.count++] = (uint32_t)(offset + hits->at[i]);
        memcpy(values + i * size, data + hits->at[i] * size, size);
    }
    return WEIR_OK;
}

static void tally_hits(const hits_t *hits, const unsigned char *data, size_t size, tally_t *tally)
{
    unsigned char values[BATCH * 16];
    for (size_t i = 0; i < hits->count; i++)
        memcpy(values + i * size, data + hits->at[i] * size, size);
    kernel_pass(&(pass_t){.tally = tally}, values, hits->count * size);
}

/* `count` elements that lie together, from position `offset` in the piece. */
static weir_status_t scan_run(const scan_t *scan, const unsigned char *data, uint64_t count,
                              uint64_t offset, haul_t *haul)
{
    size_t size = weir_type_size(scan->type);
    if (scan->tallies && !scan->has_bounds) {
        haul->count -= haul->tally.count;
        kernel_pass(&(pass_t){.tally = &haul->tally}, data, count * size);
        haul->count += haul->tally.count;
        return WEIR_OK;
    }
    hits_t hits;
    for (uint64_t done = 0; done < count; done += BATCH, data += BATCH * size) {
        find_hits(scan, data, MIN(count - done, BATCH), &hits);
        haul->count += hits.count;
        for (size_t i = 0; haul->slots && i < hits.count; i++)
            haul->slots[scan_slot(scan, hits.keys[hits.at[i]])]++;
        if (scan->tallies && hits.count > 0)
            tally_hits(&hits, data, size, &haul->tally);
        if (scan->lists && hits.count > 0)
            TRY(list_hits(&hits, data, size, offset + done, haul));
    }
    return WEIR_OK;
}

weir_status_t scan_piece(const scan_t *scan, const scan_piece_t *piece, haul_t *haul)
{
    cover_t cover = scan_cover(scan, piece->start, piece->count);
    if (cover == COVERS_NONE)
        return WEIR_OK;
    /* A run spans the dimensions from `axis` on. */
    int axis = MAX(scan->ndim - 1, 0);
    uint64_t run = scan->ndim ? piece->count[axis] : 1, at[SCAN_MAX_DIMS] = {0};
    while (cover == COVERS_ALL && axis > 0 && piece->count[axis] == piece->held_count[axis])
        run *= piece->count[--axis];
    for (int d = 0; d < scan->ndim; d++)
        at[d] = piece->start[d];

    for (uint64_t offset = 0;; offset += run) {
        uint64_t held = 0, length = run;
        for (int d = 0; d < scan->ndim; d++)
            held = held * piece->held_count[d] + at[d] - piece->held_start[d];
        uint64_t skip = cover == COVERS_SOME ? clip_row(scan, at, &length) : 0;
        const unsigned char *data = piece->held.data;
        TRY(scan_run(scan, data + (held + skip) * weir_type_size(scan->type), length, offset + skip,
                     haul));
        int d = axis - 1;
        for (; d >= 0 && ++at[d] == piece->start[d] + piece->count[d]; d--)
            at[d] = piece->start[d];
        if (d < 0)
            return WEIR_OK;
    }
}

void haul_free(haul_t *haul)
{
    free(haul->offsets.items);
    weir_buffer_free(&haul->values);
}
