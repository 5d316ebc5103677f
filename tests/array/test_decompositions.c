/* Random decompositions, from M ranks to N, give what a naive array gives. Both programs derive the
 * blocks from the same seed. */
#include "scenario.h"

enum { STEPS = 24, VARIABLES = 3, MOST_BLOCKS = 12, MOST_DIMS = 4, READS = 4, FILL_BYTE = 0x42 };

typedef struct design {
    char name[8];
    weir_type_t type;
    size_t element;
    bool has_fill;
    weir_box_t whole;
    int block_count;
    int owners[MOST_BLOCKS];
    weir_box_t blocks[MOST_BLOCKS];
} design_t;

static const struct {
    int writers, readers;
} pairings[] = {{1, 1}, {1, 3}, {4, 1}, {3, 2}, {5, 4}};

/* The pairing whose scenario this process plays. */
static uint64_t pairing;

static size_t cells_in(const weir_box_t *box)
{
    size_t cells = 1;
    for (int i = 0; i < box->ndim; i++)
        cells *= box->count[i];
    return cells;
}

/* The place in the whole array of a box's nth cell. */
static size_t place_of(const weir_box_t *box, size_t nth)
{
    size_t place = 0;
    size_t stride = 1;
    for (int i = box->ndim - 1; i >= 0; nth /= box->count[i], stride *= box->shape[i--])
        place += (box->start[i] + nth % box->count[i]) * stride;
    return place;
}

static weir_box_t random_part(const weir_box_t *whole, uint64_t *seed)
{
    weir_box_t box = *whole;
    for (int i = 0; i < box.ndim; i++) {
        if (random_below(seed, 2))
            continue;
        box.start[i] = random_below(seed, box.shape[i]);
        box.count[i] = 1 + random_below(seed, box.shape[i] - box.start[i]);
    }
    if (random_below(seed, 20) == 0)
        box.count[random_below(seed, box.ndim)] = 0;
    return box;
}

/* Some arrays are large enough to span checksums, codec chunks and network messages. */
static void choose_array(design_t *design, uint64_t seed, bool complex_allowed)
{
    static const uint64_t longest_side[MOST_DIMS] = {60000, 300, 45, 17};
    design->type = WEIR_I8 + (int)random_below(&seed, complex_allowed ? WEIR_C128 : WEIR_F64);
    design->element = weir_type_size(design->type);
    int ndim = design->whole.ndim = 1 + (int)random_below(&seed, MOST_DIMS);
    uint64_t longest = random_below(&seed, 3) ? 7 : longest_side[ndim - 1];
    for (int i = 0; i < ndim; i++)
        design->whole.shape[i] = design->whole.count[i] = 1 + random_below(&seed, longest);
}

/* Tiles the array by cutting blocks in two, and then moves some, for overlaps and holes. */
static void choose_blocks(design_t *design, uint64_t seed)
{
    design->block_count = 1 + (int)random_below(&seed, MOST_BLOCKS);
    design->blocks[0] = design->whole;
    for (int i = 1; i < design->block_count; i++) {
        weir_box_t *cut = &design->blocks[random_below(&seed, i)];
        uint64_t axis = random_below(&seed, cut->ndim);
        design->blocks[i] = *cut;
        cut->count[axis] = random_below(&seed, cut->count[axis] + 1);
        design->blocks[i].start[axis] += cut->count[axis];
        design->blocks[i].count[axis] -= cut->count[axis];
    }
    bool untidy = random_below(&seed, 3);
    for (int i = 0; i < design->block_count; i++) {
        design->owners[i] = (int)random_below(&seed, pairings[pairing].writers);
        if (untidy && random_below(&seed, 2))
            design->blocks[i] = random_part(&design->whole, &seed);
    }
}

/* A decomposition stands for two steps and a shape for four, so that caches hit and miss. NetCDF
 * has no complex numbers; it and stacked HDF5 fix types and shapes; both formats fill every hole.
 */
static design_t design_of(uint64_t step, int variable)
{
    bool netcdf = self.medium == &netcdf_file, fixed = netcdf || self.medium == &hdf5_file;
    bool fills = fixed || self.medium == &hdf5_groups;
    uint64_t seed = (pairing * VARIABLES + (uint64_t)variable) * 2 * STEPS;
    design_t design = {.name = {(char)('a' + variable)}, .has_fill = fills || variable > 0};
    choose_array(&design, seed + (fixed ? 0 : step / 4), !netcdf);
    choose_blocks(&design, seed + STEPS + step / 2);
    return design;
}

static char *contents(const design_t *design, uint64_t step, int block)
{
    uint64_t seed = (step * MOST_BLOCKS + (uint64_t)block) << 8 | (uint8_t)design->name[0];
    return random_bytes(seed, cells_in(&design->blocks[block]) * design->element);
}

static void write_variable(weir_writer_t *writer, const design_t *design, uint64_t step)
{
    uint64_t fill[2];
    memset(fill, FILL_BYTE, sizeof fill);
    if (design->has_fill)
        set_scalar(writer, design->name, "_FillValue", design->type, fill);
    for (int i = 0; i < design->block_count; i++) {
        if (design->owners[i] != self.rank)
            continue;
        const weir_box_t *box = &design->blocks[i];
        char *bytes = contents(design, step, i);
        void *place = NULL;
        if ((step + (uint64_t)i) % 3 == 0)
            REQUIRE_OK(weir_reserve(writer, design->name, design->type, box, &place));
        else
            REQUIRE_OK(weir_write(writer, design->name, design->type, box, bytes));
        if (place)
            memcpy(place, bytes, cells_in(box) * design->element);
        free(bytes);
    }
}

static void write_steps(weir_writer_t *writer)
{
    for (uint64_t step = 0; step < STEPS; step++) {
        for (int variable = 0; variable < VARIABLES; variable++) {
            design_t design = design_of(step, variable);
            write_variable(writer, &design, step);
        }
        REQUIRE_OK(weir_commit(writer));
    }
}

/* Paints the blocks from the weakest to the strongest. */
static void paint(const design_t *design, uint64_t step, char *array, bool *written)
{
    size_t element = design->element;
    memset(array, FILL_BYTE, cells_in(&design->whole) * element);
    for (int rank = pairings[pairing].writers - 1; rank >= 0; rank--)
        for (int i = 0; i < design->block_count; i++) {
            if (design->owners[i] != rank)
                continue;
            char *bytes = contents(design, step, i);
            for (size_t nth = 0, cells = cells_in(&design->blocks[i]); nth < cells; nth++) {
                size_t place = place_of(&design->blocks[i], nth);
                memcpy(array + place * element, bytes + nth * element, element);
                written[place] = true;
            }
            free(bytes);
        }
}

static void check_box(weir_reader_t *reader, const design_t *design, const weir_box_t *box,
                      const char *array, const bool *written)
{
    size_t element = design->element;
    size_t cells = cells_in(box);
    char *expected = malloc(cells * element + 1);
    bool whole = true;
    REQUIRE(expected);
    for (size_t nth = 0; nth < cells; nth++) {
        size_t place = place_of(box, nth);
        memcpy(expected + nth * element, array + place * element, element);
        whole &= written[place];
    }
    if (whole || design->has_fill)
        REQUIRE_VALUES(reader, design->name, design->type, box, expected, cells * element);
    else
        REQUIRE_STATUS(
            weir_read(reader, design->name, design->type, box, expected, cells * element),
            WEIR_NOT_FOUND);
    free(expected);
}

static void check_variable(weir_reader_t *reader, const design_t *design, uint64_t step)
{
    size_t cells = cells_in(&design->whole);
    char *array = malloc(cells * design->element);
    bool *written = calloc(cells, sizeof *written);
    REQUIRE(array && written);
    paint(design, step, array, written);
    uint64_t seed = step / 4 * 64 + (uint64_t)self.rank;
    for (int i = 0; i < READS; i++) {
        weir_box_t box = random_part(&design->whole, &seed);
        check_box(reader, design, &box, array, written);
    }
    check_box(reader, design, &design->blocks[self.rank % design->block_count], array, written);
    free(array);
    free(written);
}

static void read_steps(weir_reader_t *reader)
{
    for (uint64_t step = 0; step < STEPS; step++) {
        enter_step(reader, step);
        for (int variable = 0; variable < VARIABLES; variable++) {
            design_t design = design_of(step, variable);
            check_variable(reader, &design, step);
        }
    }
}

/* libfabric is slow to start, so the ranks inherit it loaded, with a small pool of buffers. */
static void load_libfabric(void)
{
    setenv("FI_PROVIDER", "tcp", 1);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 1);
    REQUIRE_OK(weir_transport_check("ofi"));
}

static void any_decomposition_matches_the_model(void **state)
{
    const medium_t *medium = *state;
    if (strcmp(medium->name, "ofi") == 0)
        load_libfabric();
    bool takes_all = getenv("WEIR_TEST_FULL") || medium == &plain_file || medium == &shm_stream;
    for (pairing = takes_all ? 0 : COUNT_OF(pairings) - 1; pairing < COUNT_OF(pairings);
         pairing++) {
        enter_subfolder();
        play(&(scenario_t){NULL, pairings[pairing].writers, write_steps, pairings[pairing].readers,
                           read_steps},
             *state);
    }
}

int main(void)
{
    static const medium_t spilling = {"spill", "stream:live?budget=4MiB&full=spill", "stream:live",
                                      true};
    static const medium_t ucx = {"ucx", "stream:live?transport=ucx", "stream:live?transport=ucx",
                                 true};
    /* A reader that names no transport takes the writer's. */
    static const medium_t ofi = {"ofi", "stream:live?transport=ofi", "stream:live", true};
    const medium_t *const media[] = {&plain_file,  &packed_file, &shm_stream,    &tcp_stream,
                                     &near_pool,   &far_pool,    &producer_pool, &ucx,
                                     &ofi,         &spilling,    &netcdf_file,   &hdf5_file,
                                     &hdf5_groups, &bp_file,     &bp_subfiles};
    struct CMUnitTest tests[COUNT_OF(media)];
    for (size_t i = 0; i < COUNT_OF(media); i++)
        tests[i] = (struct CMUnitTest){media[i]->name, any_decomposition_matches_the_model,
                                       harness_enter, harness_leave, (void *)media[i]};
    return run_chosen_tests(tests, COUNT_OF(tests));
}
