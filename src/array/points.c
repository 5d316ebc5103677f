/* Lists of points. They are sorted by where they are stored, and neighbours share one read. */
#include <stdlib.h>

#include "array/selection.h"

/* What a shared read may fetch for each point that it serves. */
#define BYTES_PER_POINT (16 * KIB)
/* Points are sorted this many at a time, which bounds the memory. */
enum { ROUND = 1 << 18 };

typedef struct stop {
    const weir_block_t *block;
    uint64_t element; /* in the block, counted in C order */
    size_t index;     /* in the caller's list */
} stop_t;

typedef struct tour {
    weir_reader_t *reader;
    const weir_variable_t *variable;
    const weir_block_t *block; /* that the coordinates are within, or NULL */
    const uint64_t *points;
    row_t to;
    ARRAY_OF(stop_t) stops;
} tour_t;

static const uint64_t ones[WEIR_MAX_DIMS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

static void coordinates_of(const tour_t *tour, size_t index, uint64_t *at)
{
    int ndim = tour->variable->ndim;
    for (int d = 0; d < ndim; d++)
        at[d] = tour->points[index * (size_t)ndim + (size_t)d] +
                (tour->block ? tour->block->start[d] : 0);
}

static row_t place_of(const tour_t *tour, size_t index)
{
    return (row_t){tour->to.data + (int64_t)index * tour->to.stride, 0, tour->to.type};
}

static weir_status_t check_point(const tour_t *tour, size_t index)
{
    const weir_variable_t *variable = tour->variable;
    const uint64_t *point = tour->points + index * (size_t)variable->ndim;
    const uint64_t *shape = tour->block ? tour->block->count : variable->shape;
    for (int d = 0; d < variable->ndim; d++)
        if (point[d] >= shape[d])
            return fail(WEIR_INVALID, "variable '%s': point %zu, %s, is outside the shape %s",
                        variable->name, index, extents_text(variable->ndim, point).s,
                        extents_text(variable->ndim, shape).s);
    return WEIR_OK;
}

static weir_status_t fill_point(const tour_t *tour, size_t index, const uint64_t *at)
{
    fills_t fills;
    TRY(reader_fill_value(tour->reader, tour->variable, (frame_t){at, ones}, &fills));
    row_t fill = {(char *)fills.values[0], 0, tour->variable->type};
    return variable_named(tour->variable, convert_row(place_of(tour, index), fill, 1));
}

static weir_status_t add_stop(tour_t *tour, size_t index)
{
    uint64_t at[WEIR_MAX_DIMS];
    stop_t stop = {.block = tour->block, .index = index};
    TRY(check_point(tour, index));
    coordinates_of(tour, index, at);
    if (!stop.block) {
        const block_list_t *located = &tour->reader->located;
        TRY(reader_locate(tour->reader, tour->variable, (frame_t){at, ones}));
        if (located->count == 0)
            return fill_point(tour, index, at);
        stop.block = located->items[blocks_winner(located->items, located->count)];
    }
    for (int d = 0; d < tour->variable->ndim; d++)
        stop.element = stop.element * stop.block->count[d] + (at[d] - stop.block->start[d]);
    return ARRAY_PUSH(tour->stops, stop) ? WEIR_OK : fail_memory();
}

static int compare_stops(const void *first, const void *second)
{
    const stop_t *a = first, *b = second;
    if (a->block->rank != b->block->rank)
        return a->block->rank < b->block->rank ? -1 : 1;
    if (a->block->index != b->block->index)
        return a->block->index < b->block->index ? -1 : 1;
    return (a->element > b->element) - (a->element < b->element);
}

/* Widens a box to take in a stop, unless it would then have more than `most` elements. */
static bool take_in(const tour_t *tour, const stop_t *stop, weir_box_t *box, uint64_t most)
{
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    coordinates_of(tour, stop->index, start);
    for (int d = 0; d < box->ndim; d++) {
        uint64_t end = MAX(start[d] + 1, box->start[d] + box->count[d]);
        start[d] = MIN(start[d], box->start[d]);
        count[d] = end - start[d];
    }
    if (box_volume(box->ndim, count) > most)
        return false;
    for (int d = 0; d < box->ndim; d++) {
        box->start[d] = start[d];
        box->count[d] = count[d];
    }
    return true;
}

/* Reads the stop at *next and as many of those after it as are near. */
static weir_status_t read_neighbours(const tour_t *tour, size_t *next)
{
    const weir_variable_t *variable = tour->variable;
    const stop_t *stops = tour->stops.items + *next;
    weir_box_t box = {.ndim = variable->ndim};
    coordinates_of(tour, stops[0].index, box.start);
    for (int d = 0; d < box.ndim; d++)
        box.count[d] = 1;
    size_t count = 1;
    while (
        *next + count < tour->stops.count && stops[count].block == stops[0].block &&
        take_in(tour, &stops[count], &box,
                MIN((count + 1) * BYTES_PER_POINT, LARGEST_STAGE) / weir_type_size(variable->type)))
        count++;
    *next += count;

    strided_t source;
    TRY(batch_stage(tour->reader, variable, &(weir_piece_t){stops[0].block, box.start, box.count},
                    &source));
    for (size_t i = 0; i < count; i++) {
        uint64_t at[WEIR_MAX_DIMS] = {0};
        point_move_t move = {variable, place_of(tour, stops[i].index), source.data};
        coordinates_of(tour, stops[i].index, at);
        for (int d = 0; d < box.ndim; d++)
            move.from += (int64_t)(at[d] - box.start[d]) * source.strides[d];
        TRY(batch_move_point(tour->reader, move));
    }
    return WEIR_OK;
}

static weir_status_t read_round(tour_t *tour, size_t first, size_t end)
{
    tour->stops.count = 0;
    for (size_t index = first; index < end; index++)
        TRY(add_stop(tour, index));
    if (tour->stops.count > 1)
        qsort(tour->stops.items, tour->stops.count, sizeof(stop_t), compare_stops);
    for (size_t next = 0; next < tour->stops.count;)
        TRY(read_neighbours(tour, &next));
    return WEIR_OK;
}

weir_status_t points_read(weir_reader_t *reader, const weir_variable_t *variable,
                          const weir_block_t *block, const uint64_t *points, size_t count, row_t to)
{
    tour_t tour = {reader, variable, block, points, to, {0}};
    weir_status_t status = WEIR_OK;
    for (size_t first = 0; first < count && status == WEIR_OK; first += ROUND)
        status = read_round(&tour, first, MIN(first + ROUND, count));
    free(tour.stops.items);
    return status;
}
