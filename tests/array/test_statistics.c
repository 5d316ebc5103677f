/* Statistics, stored or computed on demand, agree with a naive model. */
#include "scenario.h"

enum { LENGTH = 30011, FILL = 99, MISSING = 98 };

static weir_statistics_t statistics_of(weir_reader_t *reader, const char *name, size_t block)
{
    weir_statistics_t statistics = {.size = sizeof statistics};
    REQUIRE_OK(weir_statistics(reader, name, block, &statistics));
    return statistics;
}

static weir_statistics_t model(const double *values, size_t length, bool declares_fill)
{
    weir_statistics_t all = {.min = NAN, .max = NAN};
    long double sum = 0;
    long double squares = 0;
    static double kept[LENGTH];
    for (size_t i = 0; i < length; i++) {
        if (isnan(values[i]))
            all.nan_count++;
        else if (declares_fill && (values[i] == FILL || values[i] == MISSING))
            all.fill_count++;
        else
            kept[all.count++] = values[i];
    }
    for (size_t i = 0; i < all.count; i++) {
        all.min = fmin(all.min, kept[i]);
        all.max = fmax(all.max, kept[i]);
        sum += kept[i];
    }
    long double mean = sum / all.count;
    for (size_t i = 0; i < all.count; i++)
        squares += (kept[i] - mean) * (kept[i] - mean);
    all.mean = (double)mean;
    all.deviation = (double)sqrtl(squares / all.count);
    return all;
}

static void require_near(const char *name, const char *what, double got, double expected,
                         double tolerance)
{
    bool near = isfinite(expected) && fabs(got - expected) <= tolerance * fmax(1, fabs(expected));
    if (!near && got != expected && !(isnan(got) && isnan(expected)))
        fail_msg("the %s of '%s' is %.17g, not %.17g", what, name, got, expected);
}

static void require_summary(weir_reader_t *reader, const char *name, size_t block,
                            weir_statistics_t expected)
{
    if (block != WEIR_ALL_BLOCKS && !keeps_blocks())
        return;
    weir_statistics_t got = statistics_of(reader, name, block);
    require_near(name, "count", (double)got.count, (double)expected.count, 0);
    require_near(name, "NaN count", (double)got.nan_count, (double)expected.nan_count, 0);
    require_near(name, "fill count", (double)got.fill_count, (double)expected.fill_count, 0);
    require_near(name, "minimum", got.min, expected.min, 0);
    require_near(name, "maximum", got.max, expected.max, 0);
    require_near(name, "mean", got.mean, expected.mean, 1e-10);
    require_near(name, "deviation", got.deviation, expected.deviation, 1e-6);
}

static void store(weir_type_t type, void *array, size_t index, double value)
{
#define STORE(constant, element)                                                                   \
    if (type == (constant))                                                                        \
    ((element *)array)[index] = (element)value
    STORE(WEIR_I8, int8_t);
    STORE(WEIR_I16, int16_t);
    STORE(WEIR_I32, int32_t);
    STORE(WEIR_I64, int64_t);
    STORE(WEIR_U8, uint8_t);
    STORE(WEIR_U16, uint16_t);
    STORE(WEIR_U32, uint32_t);
    STORE(WEIR_U64, uint64_t);
    STORE(WEIR_F32, float);
    STORE(WEIR_F64, double);
}

/* The same values in each step, with the blocks apart and then overlapping, and after that with
 * fill values declared: first by one rank after the writes, and then known to all beforehand. */
enum { APART, OVERLAPPING, FILL_DECLARED, FILL_KNOWN, STAGES };

static size_t length_of(int stage, int rank)
{
    return stage == OVERLAPPING && rank == 0 ? LENGTH / 2 + 500 : LENGTH / 2 + (size_t)rank;
}

/* What `rank` would write at each place of the whole array. */
static void make_values(weir_type_t type, int rank, double *values)
{
    bool is_unsigned = type >= WEIR_U8 && type <= WEIR_U64;
    uint64_t seed = 2 * (uint64_t)type + (uint64_t)rank;
    for (size_t i = 0; i < LENGTH; i++) {
        values[i] = (double)random_below(&seed, 200) - (is_unsigned ? 0 : 100) + 20 * rank;
        if (type >= WEIR_F32 && random_below(&seed, 50) == 0)
            values[i] = NAN;
    }
}

static void declare_fill(weir_writer_t *writer, weir_type_t type)
{
    uint64_t fill;
    store(type, &fill, 0, FILL);
    set_scalar(writer, weir_type_name(type), "_FillValue", type, &fill);
    store(type, &fill, 0, MISSING);
    set_scalar(writer, weir_type_name(type), "missing_value", type, &fill);
}

static void write_every_type(weir_writer_t *writer)
{
    static double values[LENGTH];
    static uint64_t typed[LENGTH];
    size_t start = self.rank ? LENGTH / 2 : 0;
    for (int stage = 0; stage < STAGES; stage++) {
        size_t length = length_of(stage, self.rank);
        for (weir_type_t type = WEIR_I8; type <= WEIR_F64; type++) {
            make_values(type, self.rank, values);
            for (size_t i = 0; i < length; i++)
                store(type, typed, i, values[start + i]);
            REQUIRE_OK(
                weir_write(writer, weir_type_name(type), type, LINE(LENGTH, start, length), typed));
            if (stage == FILL_DECLARED && self.rank == 1)
                declare_fill(writer, type);
        }
        REQUIRE_OK(weir_commit(writer));
    }
}

static void summarise_every_type(weir_reader_t *reader)
{
    static double first[LENGTH];
    static double second[LENGTH];
    for (int stage = 0; stage < STAGES; stage++) {
        bool fill = stage >= FILL_DECLARED;
        enter_step(reader, stage);
        for (weir_type_t type = WEIR_I8; type <= WEIR_F64; type++) {
            const char *name = weir_type_name(type);
            make_values(type, 0, first);
            make_values(type, 1, second);
            require_summary(reader, name, 0, model(first, length_of(stage, 0), fill));
            require_summary(reader, name, 1, model(second + LENGTH / 2, length_of(stage, 1), fill));
            memcpy(second, first, length_of(stage, 0) * sizeof *first);
            require_summary(reader, name, WEIR_ALL_BLOCKS, model(second, LENGTH, fill));
        }
    }
}

static const struct {
    const char *name;
    double values[4];
} awkward[] = {
    {"only NaN", {NAN, NAN, NAN, NAN}},
    {"a block of NaN", {NAN, NAN, -1, -2}},
    {"NaN first", {NAN, 3, NAN, 1}},
    {"one infinity", {1, 2, INFINITY, 3}},
    {"infinity first", {-INFINITY, 2, 1, 3}},
    {"both infinities", {INFINITY, 0, NAN, -INFINITY}},
    {"only fill", {FILL, FILL, FILL, FILL}},
    {"all equal", {0.1, 0.1, 0.1, 0.1}},
    {"far from zero", {1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 5}},
};

/* Each array has a hole at its end, which counts as nothing. */
static void write_awkward(weir_writer_t *writer)
{
    size_t start = 2 * (size_t)self.rank;
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        void *place;
        set_scalar(writer, awkward[i].name, "_FillValue", WEIR_F64, &(double){FILL});
        REQUIRE_OK(weir_reserve(writer, awkward[i].name, WEIR_F64, LINE(5, start, 2), &place));
        memcpy(place, awkward[i].values + start, 2 * sizeof(double));
    }
    REQUIRE_OK(weir_commit(writer));
}

static void summarise_awkward(weir_reader_t *reader)
{
    enter_step(reader, 0);
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        const double *values = awkward[i].values;
        require_summary(reader, awkward[i].name, 0, model(values, 2, true));
        require_summary(reader, awkward[i].name, 1, model(values + 2, 2, true));
        require_summary(reader, awkward[i].name, WEIR_ALL_BLOCKS, model(values, 4, true));
    }
}

static void write_other_kinds(weir_writer_t *writer)
{
    const int64_t wide = self.rank ? INT64_MAX - 1 : INT64_MIN + 1;
    const uint64_t unsigned_wide = UINT64_MAX - 1 - (uint64_t)self.rank;
    const float complex_pairs[][2] = {{3, -4}, {-5, 12}};
    const weir_box_t *mine = LINE(2, self.rank, 1);
    REQUIRE_OK(weir_write(writer, "wide", WEIR_I64, mine, &wide));
    REQUIRE_OK(weir_write(writer, "unsigned", WEIR_U64, mine, &unsigned_wide));
    REQUIRE_OK(weir_write(writer, "complex", WEIR_C64, mine, complex_pairs[self.rank]));
    REQUIRE_OK(weir_write(writer, "empty", WEIR_I32, LINE(2, 0, 0), NULL));
    WRITE_INTS(writer, "scalar", NULL, 4 + self.rank);
    WRITE_INTS(writer, "local", SPAN(0, 2), self.rank, 7);
    REQUIRE_OK(weir_commit(writer));
}

static void summarise_other_kinds(weir_reader_t *reader)
{
    enter_step(reader, 0);
    weir_statistics_t wide = statistics_of(reader, "wide", WEIR_ALL_BLOCKS);
    REQUIRE(wide.exact_min.i == INT64_MIN + 1 && wide.exact_max.i == INT64_MAX - 1);
    wide = statistics_of(reader, "unsigned", WEIR_ALL_BLOCKS);
    REQUIRE(wide.exact_min.u == UINT64_MAX - 2 && wide.exact_max.u == UINT64_MAX - 1);
    require_summary(reader, "complex", WEIR_ALL_BLOCKS, model((double[]){5, 13}, 2, false));
    require_summary(reader, "empty", WEIR_ALL_BLOCKS, model(NULL, 0, false));
    require_summary(reader, "scalar", WEIR_ALL_BLOCKS, model((double[]){4}, 1, false));
    require_summary(reader, "local", WEIR_ALL_BLOCKS, model((double[]){0, 7, 1, 7}, 4, false));
}

static void write_constant_then_fill(weir_writer_t *writer)
{
    REQUIRE_OK(weir_set_constant(writer, "depth"));
    WRITE_INTS(writer, "depth", LINE(3, 0, 3), 1, FILL, 3);
    for (int step = 0; step < 3; step++) {
        if (step == 2)
            set_scalar(writer, "depth", "_FillValue", WEIR_I32, INTS(FILL));
        WRITE_INTS(writer, "field", NULL, step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void summarise_constant(weir_reader_t *reader)
{
    for (int step = 0; step < 3; step++) {
        enter_step(reader, step);
        require_summary(reader, "depth", 0, model((double[]){1, FILL, 3}, 3, step == 2));
        require_summary(reader, "field", 0, model((double[]){step}, 1, false));
    }
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"every type, with overlaps and fill values", 2, write_every_type, 1, summarise_every_type},
        {"NaN, infinities and cancellation", 2, write_awkward, 2, summarise_awkward},
        {"wide, complex, empty, scalar and local", 2, write_other_kinds, 1, summarise_other_kinds},
        {"a constant follows a later fill value", 1, write_constant_then_fill, 1,
         summarise_constant},
    };
    static const medium_t counting = {"stats=on", "stream:live?stats=on", "stream:live", true};
    static const medium_t *const media[] = {&plain_file,  &packed_file, &shm_stream,
                                            &tcp_stream,  &counting,    &hdf5_file,
                                            &hdf5_groups, &bp_file,     NULL};
    return play_all(scenarios, COUNT_OF(scenarios), media);
}
