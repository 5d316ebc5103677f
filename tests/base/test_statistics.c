/* Every variant's statistics, against two naive passes in long double. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/kernel/variant.h"
#include "base/memory.h"
#include "support/harness.h"

extern const variant_t wide_variant;

typedef struct model {
    uint64_t count, nan_count, fill_count;
    long double min, max, mean, deviation;
} model_t;

#define AS(constant, element_t, expression)                                                        \
    if (type == (constant)) {                                                                      \
        element_t v[2];                                                                            \
        memcpy(v, bytes, weir_type_size(type));                                                    \
        return expression;                                                                         \
    }

static long double value_of(weir_type_t type, const unsigned char *bytes)
{
    AS(WEIR_I8, int8_t, v[0])
    AS(WEIR_I16, int16_t, v[0])
    AS(WEIR_I32, int32_t, v[0])
    AS(WEIR_I64, int64_t, v[0])
    AS(WEIR_U8, uint8_t, v[0])
    AS(WEIR_U16, uint16_t, v[0])
    AS(WEIR_U32, uint32_t, v[0])
    AS(WEIR_U64, uint64_t, v[0])
    AS(WEIR_F32, float, v[0])
    AS(WEIR_F64, double, v[0])
    AS(WEIR_C64, float, sqrtl((long double)v[0] * v[0] + (long double)v[1] * v[1]))
    AS(WEIR_C128, double, sqrtl((long double)v[0] * v[0] + (long double)v[1] * v[1]))
    fail_msg("no such type");
}

static bool is_fill(weir_type_t type, const fills_t *fills, const unsigned char *bytes)
{
    for (int i = 0; i < fills->count; i++)
        if (type >= WEIR_C64 ? memcmp(bytes, fills->values[i], weir_type_size(type)) == 0
                             : value_of(type, bytes) == value_of(type, fills->values[i]))
            return true;
    return false;
}

static model_t model_of(weir_type_t type, const fills_t *fills, const unsigned char *data,
                        size_t count)
{
    model_t model = {.min = INFINITY, .max = -INFINITY};
    long double *kept = malloc((count + 1) * sizeof *kept), sum = 0, shift = 0, squares = 0;
    REQUIRE(kept);
    for (size_t i = 0; i < count; i++, data += weir_type_size(type)) {
        long double value = value_of(type, data);
        if (isnan(value)) {
            model.nan_count++;
        } else if (is_fill(type, fills, data)) {
            model.fill_count++;
        } else {
            sum += kept[model.count++] = value;
            model.min = MIN(model.min, value);
            model.max = MAX(model.max, value);
        }
    }
    for (size_t i = 0; i < model.count; i++)
        shift += (kept[i] - model.min) / model.count;
    for (size_t i = 0; i < model.count; i++)
        squares += (kept[i] - model.min - shift) * (kept[i] - model.min - shift);
    model.mean = isfinite(sum) ? model.min + shift : sum;
    model.deviation = sqrtl(squares / model.count);
    free(kept);
    return model;
}

static long double number_of(weir_type_t type, weir_number_t number)
{
    if (type <= WEIR_I64)
        return number.i;
    return type <= WEIR_U64 ? (long double)number.u : number.f;
}

static void require_near(const char *what, long double got, long double expected, long double slack)
{
    if (isnan(expected) ? isnan(got) : got == expected || fabsl(got - expected) <= slack)
        return;
    fail_msg("%s is %.21Lg, not %.21Lg", what, got, expected);
}

static void require_match(const tally_t *tally, const model_t *model)
{
    REQUIRE(tally->count == model->count && tally->nan_count == model->nan_count &&
            tally->fill_count == model->fill_count);
    if (model->count == 0)
        return;
    /* Only the magnitude of a complex number is rounded. */
    bool finite = isfinite(model->mean), rounded = finite && tally->type >= WEIR_C64;
    long double rounding = tally->type >= WEIR_C64 ? 2 * DBL_EPSILON : 0;
    long double slack = (finite ? 1e-10L * model->deviation + 2 * DBL_TRUE_MIN : 0) +
                        (rounded ? rounding * model->max : 0);
    require_near("min", number_of(tally->type, tally->min), model->min,
                 rounding && isfinite(model->min) ? rounding * model->min + DBL_TRUE_MIN : 0);
    require_near("max", number_of(tally->type, tally->max), model->max,
                 rounding && isfinite(model->max) ? rounding * model->max + DBL_TRUE_MIN : 0);
    require_near("mean", tally->mean, model->mean,
                 finite ? slack + DBL_EPSILON * fabsl(model->mean) : 0);
    require_near("deviation", tally->deviation, model->deviation, slack);
}

/* Whole by each variant; then in two calls; then in two tallies that are merged. */
static void check(weir_type_t type, const fills_t *fills, const void *values, size_t count)
{
    const unsigned char *data = values;
    model_t model = model_of(type, fills, data, count);
    size_t size = count * weir_type_size(type), cut = count / 3 * weir_type_size(type);
    const variant_t *variants[VARIANT_MAX + 1] = {&wide_variant};
    tally_t tally, first;
    for (size_t v = 1 + variant_list(variants + 1); v-- > 0;) {
        tally_start(&tally, type, fills);
        variant_pass(variants[v], &(pass_t){.tally = &tally}, data, size);
        require_match(&tally, &model);
    }
    tally_start(&first, type, fills);
    kernel_pass(&(pass_t){.tally = &first}, data, cut);
    tally = first;
    kernel_pass(&(pass_t){.tally = &tally}, data + cut, size - cut);
    require_match(&tally, &model);

    tally_start(&tally, type, fills);
    kernel_pass(&(pass_t){.tally = &tally}, data + cut, size - cut);
    tally_merge(&tally, &first);
    require_match(&tally, &model);
}

/* Integers lie within 2^bits of `base`, wrapping round. */
static void make_integers(unsigned char *data, size_t count, size_t size, uint64_t *seed)
{
    uint64_t base = random_next(seed),
             bits = random_below(seed, 2) ? 64 : 1 + random_below(seed, 63);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = base + (random_next(seed) >> (64 - bits));
        memcpy(data + i * size, &value, size);
    }
}

static void make_reals(unsigned char *data, size_t count, size_t size, uint64_t *seed)
{
    static const double scales[][2] = {{1, 1},          {1, 1},          {1e30, 1e300},
                                       {1e-30, 1e-300}, {1e-42, 1e-320}, {1e15, 1e154}};
    static const double offsets[][2] = {{0, 0}, {300, 300}, {-1e6, -1e7}, {1e7, 1e15}};
    static const double specials[] = {NAN, NAN, INFINITY, -INFINITY, -0.0};
    double scale = scales[random_below(seed, COUNT_OF(scales))][size == 8];
    double offset = offsets[random_below(seed, COUNT_OF(offsets) - (scale > 1e200))][size == 8];
    uint64_t kinds = random_below(seed, 2) * random_below(seed, COUNT_OF(specials) + 1);
    uint64_t rarity = 1 + random_below(seed, count + 1);
    for (size_t i = 0; i < count; i++) {
        double value = scale * (offset + (double)random_next(seed) * 0x1p-63 - 1);
        if (kinds && random_below(seed, rarity) == 0)
            value = specials[random_below(seed, kinds)];
        float narrow = (float)value;
        memcpy(data + i * size, size == 8 ? (void *)&value : (void *)&narrow, size);
    }
}

static void check_random(weir_type_t type, size_t count, uint64_t *seed)
{
    size_t size = weir_type_size(type), skew = random_below(seed, 64);
    unsigned char *memory = malloc(skew + count * size + !count), *data = memory + skew;
    REQUIRE(memory);
    if (type <= WEIR_U64)
        make_integers(data, count, size, seed);
    else
        make_reals(data, type >= WEIR_C64 ? 2 * count : count, type >= WEIR_C64 ? size / 2 : size,
                   seed);
    fills_t fills = {.count = count ? (int)random_below(seed, 3) : 0};
    for (int f = 0; f < fills.count; f++) {
        memcpy(fills.values[f], data + random_below(seed, count) * size, size);
        for (size_t n = random_below(seed, 2) * random_below(seed, 2 * count); n > 0; n--)
            memcpy(data + random_below(seed, count) * size, fills.values[f], size);
    }
    check(type, &fills, data, count);
    free(memory);
}

static void every_type_length_and_alignment_matches_the_model(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (weir_type_t type = WEIR_I8; type <= WEIR_C128; type++) {
        for (size_t i = 0; i < 1000; i++)
            check_random(type, i % 200, &seed);
        for (int i = 0; i < (type >= WEIR_F32 ? 40 : 8); i++)
            check_random(type, random_below(&seed, 3 * CHECKSUM_SPAN / weir_type_size(type)),
                         &seed);
    }
}

static void the_ends_of_each_range_are_exact(void **state)
{
    (void)state;
    const fills_t none = {0};
    check(WEIR_I64, &none, (int64_t[]){INT64_MAX, INT64_MIN, INT64_MAX - 1}, 3);
    check(WEIR_I64, &none, (int64_t[]){-1, -2, -4}, 3);
    check(WEIR_U64, &none, (uint64_t[]){UINT64_MAX, UINT64_MAX - 1, UINT64_MAX - 3}, 3);
    check(WEIR_F64, &none, (double[]){DBL_MAX, -DBL_MAX, DBL_MAX}, 3);
    check(WEIR_F64, &none, (double[]){-DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX}, 4);
    check(WEIR_F64, &none, (double[]){DBL_MAX, DBL_MAX, DBL_MAX}, 3);
    check(WEIR_F64, &none, (double[]){1e-300, 1, 1e300}, 3);
    check(WEIR_F64, &none, (double[]){INFINITY, INFINITY, INFINITY}, 3);
    check(WEIR_F32, &none, (float[]){FLT_MAX, -FLT_MAX, FLT_TRUE_MIN}, 3);
}

/* Sums are taken about the first value, for which this is the worst case. */
static void an_outlier_in_first_place_costs_little_accuracy(void **state)
{
    (void)state;
    static double values[20000] = {1e12};
    for (size_t i = 1; i < COUNT_OF(values); i++)
        values[i] = sin((double)i);
    check(WEIR_F64, &(fills_t){0}, values, COUNT_OF(values));
}

static void a_fill_is_left_out_wherever_it_first_appears(void **state)
{
    (void)state;
    const float fill = 9.96921e36F;
    fills_t fills = {.count = 2};
    memcpy(fills.values[0], &fill, sizeof fill);
    memcpy(fills.values[1], &fill, sizeof fill);
    float values[150];
    for (size_t at = 0; at <= COUNT_OF(values); at++) {
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = i == at ? fill : (float)i;
        check(WEIR_F32, &fills, values, COUNT_OF(values));
    }
}

static void equal_values_have_no_deviation_and_text_is_not_tallied(void **state)
{
    (void)state;
    static double values[30000];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = 0.1;
    tally_t tally;
    tally_start(&tally, WEIR_F64, NULL);
    kernel_pass(&(pass_t){.tally = &tally}, values, sizeof values);
    REQUIRE(tally.mean == 0.1 && tally.deviation == 0);
    tally_start(&tally, WEIR_CHAR, NULL);
    kernel_pass(&(pass_t){.tally = &tally}, values, sizeof values);
    REQUIRE(tally.count == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_type_length_and_alignment_matches_the_model),
        TEST(the_ends_of_each_range_are_exact),
        TEST(an_outlier_in_first_place_costs_little_accuracy),
        TEST(a_fill_is_left_out_wherever_it_first_appears),
        TEST(equal_values_have_no_deviation_and_text_is_not_tallied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
