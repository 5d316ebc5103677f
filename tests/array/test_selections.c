/* Every kind of selection, at random, against a naive array. */
#include "scenario.h"

enum { STEPS = 6, WRITERS = 3, MOST_DIMS = 4, FILL = -7, GHOST = -99, ROUNDS = 60 };

typedef struct model {
    int ndim;
    uint64_t shape[MOST_DIMS];
    int block_count;
    weir_box_t blocks[48]; /* block N is written by rank N * WRITERS / block_count */
} model_t;

static uint64_t volume_of(int ndim, const uint64_t *count)
{
    uint64_t volume = 1;
    for (int d = 0; d < ndim; d++)
        volume *= count[d];
    return volume;
}

static void unravel(int ndim, const uint64_t *count, uint64_t index, uint64_t *at)
{
    for (int d = ndim - 1; d >= 0; index /= count[d--])
        at[d] = index % count[d];
}

static void random_span(uint64_t *seed, uint64_t extent, uint64_t *start, uint64_t *count)
{
    *start = random_below(seed, extent);
    *count = 1 + random_below(seed, extent - *start);
}

/* Odd steps have enough blocks to need the locator. */
static model_t model_of(uint64_t step)
{
    uint64_t seed = 100 + step;
    model_t model = {.ndim = 1 + (int)(step % MOST_DIMS), .block_count = step % 2 ? 48 : 5};
    for (int d = 0; d < model.ndim; d++)
        model.shape[d] = 4 + random_below(&seed, 200 / (uint64_t)(model.ndim * model.ndim));
    for (int b = 0; b < model.block_count; b++) {
        weir_box_t *box = &model.blocks[b];
        box->ndim = model.ndim;
        for (int d = 0; d < model.ndim; d++) {
            box->shape[d] = model.shape[d];
            random_span(&seed, model.shape[d], &box->start[d], &box->count[d]);
        }
    }
    return model;
}

static int rank_of(const model_t *model, int block)
{
    return block * WRITERS / model->block_count;
}

static int32_t value_in(const model_t *model, int block, const uint64_t *at)
{
    uint64_t index = 0;
    for (int d = 0; d < model->ndim; d++)
        index = index * model->shape[d] + at[d];
    return (int32_t)(index * 64) + block;
}

static int32_t value_shown(const model_t *model, const uint64_t *at)
{
    int winner = -1;
    for (int b = 0; b < model->block_count; b++) {
        bool covers = true;
        for (int d = 0; d < model->ndim; d++)
            covers &= at[d] - model->blocks[b].start[d] < model->blocks[b].count[d];
        if (covers && (winner < 0 || rank_of(model, b) == rank_of(model, winner)))
            winner = b;
    }
    return winner < 0 ? FILL : value_in(model, winner, at);
}

/* A buffer with ghost cells, in either order, described by a shape or by strides. */
typedef struct buffer {
    weir_memory_t memory;
    int64_t strides[MOST_DIMS]; /* in elements */
    int64_t byte_strides[MOST_DIMS];
    int64_t first;
    uint64_t elements;
} buffer_t;

static void random_buffer(buffer_t *buffer, uint64_t *seed, int ndim, const uint64_t *count,
                          size_t size)
{
    bool fortran = random_below(seed, 2), by_strides = random_below(seed, 3) == 0;
    uint64_t ghosts = random_below(seed, 3);
    *buffer = (buffer_t){.memory = {.size = sizeof(weir_memory_t), .fortran_order = fortran},
                         .elements = 1};
    for (int i = 0; i < ndim; i++) {
        int d = fortran ? i : ndim - 1 - i;
        bool backwards = by_strides && random_below(seed, 2);
        buffer->memory.shape[d] = count[d] + ghosts;
        buffer->memory.start[d] = random_below(seed, ghosts + 1);
        buffer->first += (int64_t)((buffer->memory.start[d] + (backwards ? count[d] - 1 : 0)) *
                                   buffer->elements);
        buffer->strides[d] = (backwards ? -1 : 1) * (int64_t)buffer->elements;
        buffer->byte_strides[d] = buffer->strides[d] * (int64_t)size;
        buffer->elements *= buffer->memory.shape[d];
    }
    if (by_strides)
        buffer->memory = (weir_memory_t){sizeof(weir_memory_t), .strides = buffer->byte_strides};
}

static int64_t place_in(const buffer_t *buffer, int ndim, const uint64_t *index)
{
    int64_t place = buffer->first;
    for (int d = 0; d < ndim; d++)
        place += (int64_t)index[d] * buffer->strides[d];
    return place;
}

static void write_block(weir_writer_t *writer, const model_t *model, int block, uint64_t *seed)
{
    const weir_box_t *box = &model->blocks[block];
    buffer_t buffer;
    random_buffer(&buffer, seed, box->ndim, box->count, sizeof(int32_t));
    int32_t *values = malloc(buffer.elements * sizeof *values);
    for (uint64_t i = 0; i < buffer.elements; i++)
        values[i] = GHOST;
    for (uint64_t i = 0; i < volume_of(box->ndim, box->count); i++) {
        uint64_t index[MOST_DIMS], at[MOST_DIMS] = {0};
        unravel(box->ndim, box->count, i, index);
        for (int d = 0; d < box->ndim; d++)
            at[d] = box->start[d] + index[d];
        values[place_in(&buffer, box->ndim, index)] = value_in(model, block, at);
    }
    REQUIRE_OK(weir_write_from(writer, "a", WEIR_I32, box, &buffer.memory,
                               values + (buffer.memory.strides ? buffer.first : 0)));
    free(values);
}

static void write_models(weir_writer_t *writer)
{
    uint64_t seed = (uint64_t)self.rank;
    set_scalar(writer, "a", "_FillValue", WEIR_I32, &(int32_t){FILL});
    for (uint64_t step = 0; step < STEPS; step++) {
        model_t model = model_of(step);
        for (int b = 0; b < model.block_count; b++)
            if (rank_of(&model, b) == self.rank)
                write_block(writer, &model, b, &seed);
        REQUIRE_OK(weir_commit(writer));
    }
}

/* A selection, what it points to, and the buffer that it should leave. */
typedef struct trial {
    weir_box_t box;
    uint64_t stride[MOST_DIMS], points[200 * MOST_DIMS];
    buffer_t buffer;
    size_t size;
    char *got, *expected;
} trial_t;

static void set_element(char *values, weir_type_t type, int64_t place, int32_t value)
{
    if (type == WEIR_I32)
        ((int32_t *)values)[place] = value;
    else
        ((double *)values)[place] = value;
}

static void expect(const model_t *model, const weir_selection_t *selection, trial_t *trial)
{
    int ndim = trial->box.ndim, block = (int)selection->block;
    for (uint64_t i = 0; i < trial->buffer.elements; i++)
        set_element(trial->expected, selection->type, (int64_t)i, GHOST);
    memcpy(trial->got, trial->expected, trial->size);
    for (uint64_t i = 0; i < volume_of(ndim, trial->box.count); i++) {
        uint64_t index[MOST_DIMS] = {0}, at[MOST_DIMS] = {0};
        unravel(ndim, trial->box.count, i, index);
        for (int d = 0; d < model->ndim; d++)
            at[d] = (selection->in_block ? model->blocks[block].start[d] : 0) +
                    (selection->points ? trial->points[i * (uint64_t)model->ndim + (uint64_t)d]
                                       : trial->box.start[d] + index[d] * trial->stride[d]);
        set_element(trial->expected, selection->type, place_in(&trial->buffer, ndim, index),
                    selection->in_block ? value_in(model, block, at) : value_shown(model, at));
    }
}

static weir_selection_t random_selection(const model_t *model, trial_t *trial, uint64_t *seed)
{
    weir_selection_t selection =
        WEIR_SELECTION("a", random_below(seed, 2) ? WEIR_I32 : WEIR_F64, NULL, 0);
    selection.in_block = random_below(seed, 4) == 0 && keeps_blocks();
    selection.block = selection.in_block ? random_below(seed, (uint64_t)model->block_count) : 0;
    const uint64_t *shape =
        selection.in_block ? model->blocks[selection.block].count : model->shape;
    if (random_below(seed, 3) == 0) {
        selection.points = trial->points;
        selection.point_count = 1 + random_below(seed, 200);
        trial->box = (weir_box_t){1, .count = {selection.point_count}};
        for (size_t i = 0; i < selection.point_count * (size_t)model->ndim; i++)
            trial->points[i] = random_below(seed, shape[i % (size_t)model->ndim]);
    } else {
        uint64_t widest = 1 + random_below(seed, 4);
        selection.box = &trial->box;
        selection.stride = trial->stride;
        trial->box.ndim = model->ndim;
        for (int d = 0; d < model->ndim; d++) {
            random_span(seed, shape[d], &trial->box.start[d], &trial->box.count[d]);
            trial->stride[d] = 1 + random_below(seed, widest);
            trial->box.count[d] = (trial->box.count[d] - 1) / trial->stride[d] + 1;
        }
    }
    size_t size = weir_type_size(selection.type);
    random_buffer(&trial->buffer, seed, trial->box.ndim, trial->box.count, size);
    selection.out_bytes = trial->size = trial->buffer.elements * size;
    trial->got = malloc(trial->size);
    trial->expected = malloc(trial->size);
    selection.memory = &trial->buffer.memory;
    selection.out = trial->got + (selection.memory->strides ? trial->buffer.first * (int)size : 0);
    expect(model, &selection, trial);
    return selection;
}

static void read_batch(weir_reader_t *reader, const model_t *model, uint64_t *seed,
                       const uint64_t *other_step)
{
    static trial_t trials[8];
    weir_selection_t selections[COUNT_OF(trials)];
    size_t count = 1 + random_below(seed, COUNT_OF(trials));
    for (size_t i = 0; i < count; i++) {
        selections[i] = random_selection(model, &trials[i], seed);
        selections[i].first_step = other_step ? *other_step : 0;
        selections[i].step_count = other_step != NULL;
    }
    REQUIRE_OK(weir_read_selections(reader, selections, count));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(memcmp(trials[i].got, trials[i].expected, trials[i].size) == 0);
        free(trials[i].got);
        free(trials[i].expected);
    }
}

static void read_models(weir_reader_t *reader)
{
    uint64_t seed = 7 + (uint64_t)self.rank;
    for (uint64_t step = 0; step < STEPS; step++) {
        model_t model = model_of(step);
        enter_step(reader, step);
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t other = random_below(&seed, STEPS);
            model_t other_model = model_of(other);
            if (round % 4 == 0 && !self.medium->live)
                read_batch(reader, &other_model, &seed, &other);
            else
                read_batch(reader, &model, &seed, NULL);
        }
    }
}

/* Larger than the staging area, so that it is read in tiles and in several batches. */
enum { NZ = 40, NY = 130, NX = 150, CUBE = NZ * NY * NX };

static void write_cube(weir_writer_t *writer)
{
    double *cube = malloc(CUBE * sizeof *cube);
    for (int i = 0; i < CUBE; i++)
        cube[i / (NY * NX) + NZ * (i / NX % NY + NY * (i % NX))] = i;
    weir_box_t box = {3, .shape = {NZ, NY, NX}, .count = {NZ, NY, NX}};
    REQUIRE_OK(
        weir_write_from(writer, "c", WEIR_F64, &box, WEIR_MEMORY(.fortran_order = true), cube));
    REQUIRE_OK(weir_commit(writer));
    free(cube);
}

static void read_cube(weir_reader_t *reader)
{
    enum { POINTS = 300000 };
    size_t size = CUBE * sizeof(float);
    float *cube = malloc(size);
    enter_step(reader, 0);
    REQUIRE_OK(weir_read(reader, "c", WEIR_F32, NULL, cube, size));
    for (int i = 0; i < CUBE; i++)
        REQUIRE(cube[i] == (float)i);
    REQUIRE_OK(weir_read_selections(
        reader,
        &WEIR_SELECTION("c", WEIR_F32, cube, size, .memory = WEIR_MEMORY(.fortran_order = true)),
        1));
    for (int i = 0; i < CUBE; i++)
        REQUIRE(cube[i / (NY * NX) + NZ * (i / NX % NY + NY * (i % NX))] == (float)i);
    REQUIRE_OK(weir_read_selections(
        reader, &WEIR_SELECTION("c", WEIR_F32, cube, size, .stride = (uint64_t[]){13, 100, 1}), 1));
    for (int i = 0; i < 4 * 2 * NX; i++) {
        int z = i / (2 * NX) * 13, y = i / NX % 2 * 100;
        REQUIRE(cube[i] == (float)((z * NY + y) * NX + i % NX));
    }

    uint64_t(*points)[3] = malloc(POINTS * sizeof *points);
    for (uint64_t i = 0; i < POINTS; i++)
        unravel(3, (uint64_t[]){NZ, NY, NX}, i * 7919 % CUBE, points[i]);
    REQUIRE_OK(weir_read_selections(
        reader,
        &WEIR_SELECTION("c", WEIR_F32, cube, size, .points = points[0], .point_count = POINTS), 1));
    for (uint64_t i = 0; i < POINTS; i++)
        REQUIRE(cube[i] == (float)(i * 7919 % CUBE));
    free(points);
    free(cube);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"random selections match a naive array", WRITERS, write_models, 2, read_models},
        {"a large array is converted, transposed and thinned", 1, write_cube, 1, read_cube},
    };
    return PLAY_ALL(scenarios);
}
