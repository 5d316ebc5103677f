/* Every kind of query agrees with a naive array, whether it runs in the reader or in the engine. */
#include <weir/engine.h>

#include "array/reader.h"
#include "scenario.h"

enum { WRITERS = 2, ARRAYS = 36, QUERIES = 30, MOST = 24 * 24 * 24, MOST_BLOCKS = 7, FILL = 3 };

/* Values are base + a small number, so that 64-bit integers need all their bits. */
typedef struct array {
    char name[16];
    weir_type_t type;
    bool local, has_fill;
    long double base;
    int block_count;
    weir_box_t blocks[MOST_BLOCKS]; /* block b is rank b % WRITERS's */
    uint64_t seed;
} array_t;

static uint64_t volume(const weir_box_t *box)
{
    uint64_t count = 1;
    for (int d = 0; d < box->ndim; d++)
        count *= box->count[d];
    return count;
}

static void random_extent(uint64_t *seed, weir_box_t *box, int d, uint64_t shape)
{
    bool whole = random_below(seed, 3) == 0;
    box->start[d] = whole ? 0 : random_below(seed, shape);
    box->count[d] = whole ? shape : random_below(seed, shape - box->start[d] + 1);
}

static array_t make_array(int index)
{
    uint64_t seed = 1000 + (uint64_t)index;
    /* BP4 leaves out an empty local block, and so numbers the others differently. */
    array_t array = {.type = WEIR_I8 + index % 12,
                     .local = index % 7 == 6 && strcmp(self.medium->name, "BP4") != 0,
                     .has_fill = random_below(&seed, 2),
                     .block_count = 1 + (int)random_below(&seed, MOST_BLOCKS)};
    snprintf(array.name, sizeof array.name, "a%d", index);
    array.base = array.type == WEIR_I64   ? -0x1p63L
                 : array.type == WEIR_U64 ? 0x1p64L - 128
                 : array.type < WEIR_U8 || array.type == WEIR_F32 || array.type == WEIR_F64 ? -40
                                                                                            : 0;
    weir_box_t box = {.ndim = 1 + (int)random_below(&seed, 3)};
    for (int d = 0; d < box.ndim; d++)
        box.shape[d] = 1 + random_below(&seed, box.ndim == 1 ? 3000 : 24);
    for (int b = 0; b < array.block_count; b++) {
        array.blocks[b] = box;
        for (int d = 0; d < box.ndim; d++) {
            random_extent(&seed, &array.blocks[b], d, box.shape[d]);
            if (array.local)
                array.blocks[b].start[d] = array.blocks[b].shape[d] = 0;
        }
    }
    array.seed = seed;
    return array;
}

/* Each block has a range of its own, so that statistics decide often. */
static long double value_in_block(const array_t *array, int block, uint64_t offset)
{
    uint64_t seed = array->seed + 1000003 * (uint64_t)block + offset;
    uint64_t dice = random_below(&seed, 64);
    if (array->type >= WEIR_F32 && block % 3 == 1 && dice < 3)
        return dice == 0 && array->base < 0 ? -INFINITY : dice == 1 ? INFINITY : NAN;
    if (array->type >= WEIR_F32 && block == 5)
        return NAN;
    return array->base + (block % 2 && dice == 3 ? FILL : 12 * block + dice % (block ? 16 : 5));
}

static void store(weir_type_t type, void *elements, size_t index, long double value)
{
#define STORE(constant, element, ...)                                                              \
    if (type == (constant))                                                                        \
    memcpy((char *)elements + index * weir_type_size(type), (element[]){__VA_ARGS__},              \
           weir_type_size(type))
    STORE(WEIR_I8, int8_t, (int8_t)value);
    STORE(WEIR_I16, int16_t, (int16_t)value);
    STORE(WEIR_I32, int32_t, (int32_t)value);
    STORE(WEIR_I64, int64_t, (int64_t)value);
    STORE(WEIR_U8, uint8_t, (uint8_t)value);
    STORE(WEIR_U16, uint16_t, (uint16_t)value);
    STORE(WEIR_U32, uint32_t, (uint32_t)value);
    STORE(WEIR_U64, uint64_t, (uint64_t)value);
    STORE(WEIR_F32, float, (float)value);
    STORE(WEIR_F64, double, (double)value);
    STORE(WEIR_C64, float, 0, (float)-value);
    STORE(WEIR_C128, double, (double)-value, 0);
}

static void write_arrays(weir_writer_t *writer)
{
    static double elements[2 * MOST];
    for (int index = 0; index < ARRAYS; index++) {
        array_t array = make_array(index);
        store(array.type, elements, 0, array.base + FILL);
        if (array.has_fill)
            set_scalar(writer, array.name, "_FillValue", array.type, elements);
        for (int b = self.rank; b < array.block_count; b += WRITERS) {
            for (uint64_t i = 0; i < volume(&array.blocks[b]); i++)
                store(array.type, elements, i, value_in_block(&array, b, i));
            REQUIRE_OK(weir_write(writer, array.name, array.type, &array.blocks[b], elements));
        }
    }
    REQUIRE_OK(weir_commit(writer));
}

/* ---- The model: every element that shows ---- */

typedef struct cell {
    long double value;
    uint64_t point[3];
    size_t block; /* as the reader numbers them */
    bool written, expected;
} cell_t;

static cell_t cells[MOST * MOST_BLOCKS];
static size_t cell_count;
static array_t current;

static cell_t *cell_at(size_t block, const uint64_t *point)
{
    size_t at = 0;
    for (int d = 0; d < current.blocks[0].ndim; d++)
        at = at * 24 + point[d];
    at += current.local ? block * MOST : 0;
    REQUIRE(at < COUNT_OF(cells));
    return &cells[at];
}

static void build_model(int index)
{
    current = make_array(index);
    cell_count = current.local ? COUNT_OF(cells) : MOST;
    memset(cells, 0, cell_count * sizeof *cells);
    for (int rank = WRITERS - 1; rank >= 0; rank--)
        for (int b = rank; b < current.block_count; b += WRITERS) {
            const weir_box_t *box = &current.blocks[b];
            size_t block = (size_t)rank * ((current.block_count + 1) / WRITERS) + b / WRITERS;
            for (uint64_t i = 0; i < volume(box); i++) {
                cell_t cell = {value_in_block(&current, b, i), .block = block, .written = true};
                for (uint64_t d = (uint64_t)box->ndim, rest = i; d-- > 0; rest /= box->count[d])
                    cell.point[d] = box->start[d] + rest % box->count[d];
                *cell_at(block, cell.point) = cell;
            }
        }
}

static long double value_of(weir_bound_t bound, long double otherwise)
{
    return bound.type == WEIR_I64   ? (long double)bound.value.i
           : bound.type == WEIR_U64 ? (long double)bound.value.u
           : bound.type == WEIR_F64 ? bound.value.f
                                    : otherwise;
}

static bool in_region(const weir_query_t *query, const uint64_t *point)
{
    double square = 0;
    for (int d = 0; d < current.blocks[0].ndim; d++) {
        if (query->box && point[d] - query->box->start[d] >= query->box->count[d])
            return false;
        if (query->center)
            square += pow((double)point[d] - query->center[d], 2);
    }
    return square <= query->radius * query->radius;
}

static cell_t *matches[COUNT_OF(cells)];

/* Lists and marks the matches. */
static weir_statistics_t expect(const weir_query_t *query)
{
    weir_statistics_t expected = {0};
    bool counts_gaps = !(query->min.type | query->max.type | query->above.type | query->below.type);
    for (cell_t *cell = cells; cell < cells + cell_count; cell++) {
        if (!cell->written || !in_region(query, cell->point))
            continue;
        long double value = cell->value;
        if (isnan(value))
            expected.nan_count += counts_gaps;
        else if (current.has_fill && value == current.base + FILL)
            expected.fill_count += counts_gaps;
        else if (value >= value_of(query->min, value) && value <= value_of(query->max, value) &&
                 !(value <= value_of(query->above, NAN)) && !(value >= value_of(query->below, NAN)))
            (matches[expected.count++] = cell)->expected = true;
    }
    return expected;
}

/* ---- Comparing ---- */

static weir_status_t tick_off(void *context, const weir_matches_t *found)
{
    size_t size = weir_type_size(current.type);
    for (size_t i = 0; i < found->count; i++) {
        cell_t *cell = cell_at(found->block, found->points + i * (size_t)current.blocks[0].ndim);
        REQUIRE(cell->expected && (cell->block == found->block || is_in_adios2()));
        cell->expected = false;
        double value[2];
        store(current.type, value, 0, cell->value);
        REQUIRE(memcmp(value, (const char *)found->values + i * size, size) == 0);
    }
    *(uint64_t *)context += found->count;
    return WEIR_OK;
}

static weir_findings_t totals;

static void check_findings(const weir_findings_t *findings, uint64_t count)
{
    REQUIRE(findings->count == count);
    totals.count += count;
    totals.scanned_bytes += findings->scanned_bytes;
    totals.skipped_bytes += findings->skipped_bytes;
    totals.in_place_bytes += findings->in_place_bytes;
}

static long double exact(weir_number_t number)
{
    weir_type_t type = current.type;
    return value_of((weir_bound_t){type <= WEIR_I64   ? WEIR_I64
                                   : type <= WEIR_U64 ? WEIR_U64
                                                      : WEIR_F64,
                                   number},
                    0);
}

static void check_statistics(weir_reader_t *reader, const weir_query_t *query,
                             const weir_statistics_t *expected)
{
    weir_statistics_t got = {.size = sizeof got};
    weir_findings_t findings = {.size = sizeof findings};
    REQUIRE_OK(weir_query_statistics(reader, current.name, query, &got, &findings));
    check_findings(&findings, expected->count);
    REQUIRE(got.count == expected->count && got.nan_count == expected->nan_count &&
            got.fill_count == expected->fill_count);
    if (got.count == 0)
        return;
    long double least = INFINITY, most = -INFINITY, mean = 0, squares = 0;
    for (size_t i = 0; i < got.count; i++) {
        least = fminl(least, matches[i]->value);
        most = fmaxl(most, matches[i]->value);
        mean += (matches[i]->value - current.base) / got.count;
    }
    for (size_t i = 0; i < got.count && isfinite(mean); i++)
        squares += powl(matches[i]->value - current.base - mean, 2);
    REQUIRE(exact(got.exact_min) == least && exact(got.exact_max) == most);
    REQUIRE(isfinite(got.mean) == isfinite(mean));
    long double slack = 1e-9 + 1e-14 * fabsl(current.base);
    REQUIRE(!isfinite(mean) || (fabsl(got.mean - current.base - mean) < slack &&
                                fabsl(got.deviation - sqrtl(squares / got.count)) < slack));
}

static void check_histogram(weir_reader_t *reader, const weir_query_t *query, uint64_t count,
                            uint64_t *seed)
{
    enum { MOST_BINS = 9 };
    double breaks[MOST_BINS + 1], unit = fabsl(current.base) > 100 ? 4096 : 0.5;
    weir_bins_t bins =
        *WEIR_BINS(.count = 1 + random_below(seed, MOST_BINS), .closed = random_below(seed, 2));
    bool even = random_below(seed, 2);
    uint64_t width = 1 + random_below(seed, 40);
    breaks[0] = (double)current.base + unit * ((double)random_below(seed, 40) - 20);
    for (size_t i = 0; i < bins.count; i++)
        breaks[i + 1] = breaks[i] + unit * (double)(even ? width : 1 + random_below(seed, 60));
    bins.breaks = even ? NULL : breaks;
    bins.min = breaks[0];
    bins.max = breaks[bins.count];

    uint64_t got[MOST_BINS], expected[MOST_BINS + 2] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t slot = 0;
        while (slot <= bins.count && matches[i]->value >= breaks[slot])
            slot++;
        expected[slot - (bins.closed && matches[i]->value == bins.max)]++;
    }
    weir_findings_t findings = {.size = sizeof findings};
    REQUIRE_OK(weir_histogram(reader, current.name, query, &bins, got, &findings));
    check_findings(&findings, count);
    REQUIRE(findings.below == expected[0] && findings.above == expected[bins.count + 1]);
    REQUIRE(memcmp(got, expected + 1, bins.count * sizeof *got) == 0);
}

static weir_bound_t random_bound(uint64_t *seed)
{
    long double value = current.base + (long double)random_below(seed, 110) - 5;
    switch (random_below(seed, 14)) {
    case 0:
        return WEIR_REAL((double)value + 0.5 * (double)random_below(seed, 2));
    case 1:
        return WEIR_REAL(random_below(seed, 2) ? INFINITY : -1e300);
    case 2:
    case 3:
        return value < 0 ? WEIR_SIGNED((int64_t)fmaxl(value, -0x1p63L))
                         : WEIR_UNSIGNED((uint64_t)value);
    default:
        return (weir_bound_t){0};
    }
}

static void check_query(weir_reader_t *reader, uint64_t *seed)
{
    weir_query_t query = {.size = sizeof query};
    weir_bound_t *bounds[] = {&query.min, &query.max, &query.above, &query.below};
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        *bounds[i] = random_bound(seed);
    weir_box_t box = current.blocks[0];
    double center[3];
    for (int d = 0; !current.local && d < box.ndim; d++) {
        random_extent(seed, &box, d, box.shape[d]);
        center[d] = (double)random_below(seed, 2 * box.shape[d] + 8) / 2 - 2;
    }
    if (!current.local && random_below(seed, 3) == 0)
        query.box = &box;
    if (!current.local && random_below(seed, 3) == 0) {
        query.center = center;
        query.radius = (double)random_below(seed, 3 * box.shape[0]) / 2;
    }

    weir_statistics_t expected = expect(&query);
    weir_findings_t findings = {.size = sizeof findings};
    uint64_t listed = 0;
    REQUIRE_OK(weir_query(reader, current.name, &query, tick_off, &listed, &findings));
    REQUIRE(listed == expected.count);
    check_findings(&findings, expected.count);
    REQUIRE_OK(weir_query(reader, current.name, &query, NULL, NULL, &findings));
    check_findings(&findings, expected.count);
    check_statistics(reader, &query, &expected);
    check_histogram(reader, &query, expected.count, seed);
}

static void check_arrays(weir_reader_t *reader)
{
    for (int index = 0; index < ARRAYS; index++) {
        build_model(index);
        uint64_t seed = current.seed;
        for (int i = 0; i < QUERIES; i++)
            check_query(reader, &seed);
    }
    REQUIRE(totals.count > 100000 && totals.scanned_bytes > 0);
    REQUIRE((totals.skipped_bytes > 0) == (keeps_steps() && !is_in_adios2()));
}

static void query_arrays(weir_reader_t *reader)
{
    enter_step(reader, 0);
    check_arrays(reader);
}

/* ---- A simulated engine with servers ---- */

static weir_reader_t *served;

/* It answers backwards, and leaves some pieces to the reader. */
static weir_status_t scan_in_place(void *engine, const weir_inquiry_t *inquiry)
{
    (void)engine;
    static double block[2 * MOST];
    const weir_variable_t *variable = inquiry->variable;
    for (size_t i = inquiry->piece_count; i-- > 0;) {
        const weir_block_t *held = inquiry->pieces[i].block;
        if (i % 4 == 3)
            continue;
        weir_buffer_t answer = {0};
        REQUIRE_OK(reader_read_piece(served, variable,
                                     &(weir_piece_t){held, held->start, held->count}, block));
        REQUIRE_STATUS(weir_scan_piece(inquiry->request, variable->ndim, &inquiry->pieces[i],
                                       (weir_bytes_t){block, held->bytes - 1}, &answer),
                       WEIR_CORRUPT);
        REQUIRE_OK(weir_scan_piece(inquiry->request, variable->ndim, &inquiry->pieces[i],
                                   (weir_bytes_t){block, held->bytes}, &answer));
        REQUIRE_OK(inquiry->answer(inquiry->context, i, (weir_bytes_t){answer.data, answer.size}));
        weir_buffer_free(&answer);
    }
    return WEIR_OK;
}

static void query_in_place(weir_reader_t *reader)
{
    enter_step(reader, 0);
    static weir_engine_reader_t engine;
    engine = *reader->engine;
    engine.scan = scan_in_place;
    (served = reader)->engine = &engine;
    check_arrays(reader);
    REQUIRE(totals.in_place_bytes > 0 && totals.in_place_bytes < totals.scanned_bytes);
}

/* ---- Large blocks, stopping early, and refusals ---- */

enum { ROWS = 3, COLUMNS = 1200000 };

static void write_ramp(weir_writer_t *writer)
{
    for (uint64_t row = 0; row < ROWS; row++) {
        void *place;
        REQUIRE_OK(weir_reserve(writer, "ramp", WEIR_I32, PLANE(ROWS, COLUMNS, row, 0, 1, COLUMNS),
                                &place));
        for (uint64_t i = 0; i < COLUMNS; i++)
            ((int32_t *)place)[i] = (int32_t)(row * COLUMNS + i);
    }
    WRITE_INTS(writer, "one", NULL, 7);
    REQUIRE_OK(weir_write(writer, "text", WEIR_STRING, NULL, "words"));
    REQUIRE_OK(weir_commit(writer));
}

static weir_status_t follow_ramp(void *context, const weir_matches_t *found)
{
    for (size_t i = 0; i < found->count; i++)
        REQUIRE((uint64_t)((const int32_t *)found->values)[i] ==
                found->points[2 * i] * COLUMNS + found->points[2 * i + 1]);
    return *(weir_status_t *)context;
}

static void query_ramp(weir_reader_t *reader)
{
    enter_step(reader, 0);
    weir_findings_t findings = {.size = sizeof findings};
    const weir_query_t *middle =
        WEIR_QUERY(.above = WEIR_SIGNED(COLUMNS), .below = WEIR_REAL(2 * COLUMNS));
    REQUIRE_OK(weir_query(reader, "ramp", middle, follow_ramp, &(weir_status_t){0}, &findings));
    REQUIRE(findings.count == COLUMNS - 1);
    bool has_bounds = keeps_steps() && !is_in_adios2();
    REQUIRE(findings.scanned_bytes == sizeof(int32_t) * COLUMNS * (has_bounds ? 1 : ROWS));
    REQUIRE_OK(
        weir_query(reader, "ramp", NULL, follow_ramp, &(weir_status_t){WEIR_END}, &findings));
    REQUIRE(findings.count > 0 && findings.count < COLUMNS);
    REQUIRE_STATUS(weir_query(reader, "ramp", NULL, follow_ramp, &(weir_status_t){WEIR_IO}, NULL),
                   WEIR_IO);
    REQUIRE_OK(weir_query(reader, "one", WEIR_QUERY(.min = WEIR_REAL(7)), NULL, NULL, &findings));
    REQUIRE(findings.count == 1);

#define REFUSED(name, text, ...)                                                                   \
    REQUIRE_ERROR(weir_query(reader, name, WEIR_QUERY(__VA_ARGS__), NULL, NULL, NULL),             \
                  WEIR_INVALID, text)
    REFUSED("text", "is text", .box = NULL);
    REFUSED("ramp", "NaN", .min = WEIR_REAL(NAN));
    REFUSED("ramp", "2 dimensions", .box = SPAN(0, 1));
    REFUSED("ramp", "radius", .center = (double[]){0, 0}, .radius = -1);
    REFUSED("one", "no global array", .box = SPAN(0, 1));
    REQUIRE_ERROR(weir_bins_breaks(WEIR_BINS(.count = 1, .breaks = (double[]){1, 1}), NULL),
                  WEIR_INVALID, "must rise");
    REQUIRE_ERROR(weir_bins_breaks(WEIR_BINS(.count = 2), NULL), WEIR_INVALID, "min below max");

    uint64_t counts[3];
    REQUIRE_OK(weir_histogram_of(WEIR_F32, (float[]){0, 99, 100, NAN, 300, -1}, 6, NULL,
                                 WEIR_BINS(.max = 300, .count = 3), counts, &findings));
    REQUIRE(counts[0] == 2 && counts[1] == 1 && counts[2] == 0);
    REQUIRE(findings.below == 1 && findings.above == 1);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"queries agree with a naive array", WRITERS, write_arrays, 1, query_arrays},
        {"so do those that the engine scans", WRITERS, write_arrays, 1, query_in_place},
        {"large blocks, stopping early, and refusals", 1, write_ramp, 1, query_ramp},
    };
    static const medium_t *const media[] = {&plain_file,    &packed_file, &shm_stream, &far_pool,
                                            &producer_pool, &bp_file,     NULL};
    return play_all(scenarios, COUNT_OF(scenarios), media);
}
