/* Which variant runs: the one that $WEIR_KERNEL names, or the fastest that gives right answers. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/kernel/variant.h"
#include "base/support.h"

enum { SAMPLE_BYTES = 16 * 1024, TIMING_ROUNDS = 8 };

typedef struct sample {
    unsigned char data[SAMPLE_BYTES], copy[SAMPLE_BYTES];
} sample_t;

size_t variant_list(const variant_t *list[VARIANT_MAX])
{
    size_t count = 0;
    list[count++] = &portable_variant;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        list[count++] = &avx2_variant;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        list[count++] = &avx512_variant;
#endif
    return count;
}

/* Bytes that, as any type, are finite numbers of both signs. */
static void fill_sample(sample_t *sample)
{
    uint64_t state = 1;
    for (size_t i = 0; i < SAMPLE_BYTES; i += sizeof state) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t bits = (state & 0x80ffffff80ffffffU) | 0x4000000040000000U;
        memcpy(sample->data + i, &bits, sizeof bits);
    }
}

static bool sums_agree(const variant_t *variant, const series_t *series)
{
    sums_t got, expected;
    variant->sum(series, &got);
    portable_variant.sum(series, &expected);
    return got.min == expected.min && got.max == expected.max &&
           got.nan_count == expected.nan_count && got.fill_count == expected.fill_count &&
           fabs(got.sum - expected.sum) <= 1e-9 * (expected.max - expected.min) &&
           fabs(got.squares - expected.squares) <= 1e-9 * expected.squares;
}

static bool statistics_agree(const variant_t *variant, sample_t *sample, weir_type_t type)
{
    unsigned char *data = memcpy(sample->copy + 1, sample->data, 1024);
    series_t series = {type, data, 101, series_element(type, data, 0), false, {NAN, NAN}};
    if (!sums_agree(variant, &series))
        return false;
    series.has_gaps = true;
    series.fills[0] = series_element(type, data, 3);
    series.fills[1] = series_element(type, data, 42);
    memset(data + 64, 0xff, 8); /* NaN in both floating types */
    return sums_agree(variant, &series);
}

static bool bytes_agree(const variant_t *variant, sample_t *sample, bool streaming)
{
    enum { SIZE = 3001 };
    memset(sample->copy, 0, SIZE + 1);
    variant->copy(sample->copy + 1, sample->data, SIZE, streaming);
    variant->finish_streaming();
    return memcmp(sample->copy + 1, sample->data, SIZE) == 0 &&
           variant->checksum(sample->data, SIZE) == portable_variant.checksum(sample->data, SIZE);
}

bool variant_is_sound(const variant_t *variant)
{
    static const weir_type_t types[] = {WEIR_I8,  WEIR_U8,  WEIR_I16, WEIR_U16,
                                        WEIR_I32, WEIR_U32, WEIR_F32, WEIR_F64};
    sample_t *sample = malloc(sizeof *sample);
    if (!sample)
        return false;
    fill_sample(sample);
    bool sound = bytes_agree(variant, sample, false) && bytes_agree(variant, sample, true);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        sound = sound && statistics_agree(variant, sample, types[i]);
    free(sample);
    return sound;
}

/* The best of several rounds, which leaves out interruptions and the waking of vector units. */
static double seconds_for_pass(const variant_t *variant, sample_t *sample)
{
    double best = INFINITY;
    for (int round = 0; round < TIMING_ROUNDS; round++) {
        uint64_t checksum;
        tally_t tally;
        tally_start(&tally, WEIR_F64, NULL);
        pass_t pass = {.copy = sample->copy, .checksums = &checksum, .tally = &tally};
        double start = clock_now();
        variant_pass(variant, &pass, sample->data, SAMPLE_BYTES);
        best = fmin(best, clock_now() - start);
    }
    return best;
}

static const variant_t *fastest_variant(void)
{
    const variant_t *list[VARIANT_MAX], *fastest = &portable_variant;
    size_t count = variant_list(list);
    sample_t *sample = count > 1 ? malloc(sizeof *sample) : NULL;
    if (!sample)
        return fastest;
    fill_sample(sample);
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && !variant_is_sound(list[i])) {
            log_warning("the %s kernel failed its self-check and is not used; please report this",
                        list[i]->name);
            continue;
        }
        double seconds = seconds_for_pass(list[i], sample);
        if (seconds <= best) {
            best = seconds;
            fastest = list[i];
        }
    }
    free(sample);
    return fastest;
}

/* *named is NULL if the choice is left to Weir. */
static weir_status_t read_setting(const variant_t **named)
{
    /* In the order of variant_list(): each instruction set implies those before it. */
    static const weir_option_t option = {
        .key = "WEIR_KERNEL", .kind = WEIR_OPTION_CHOICE, .choices = "portable|avx2|avx512"};
    const char *text = getenv(option.key);
    *named = NULL;
    if (!text || !*text)
        return WEIR_OK;
    int position;
    TRY(weir_option_parse(&option, text, &position));
    const variant_t *list[VARIANT_MAX];
    if ((size_t)position >= variant_list(list))
        return fail(WEIR_INVALID, "WEIR_KERNEL=%s: this processor lacks it; unset WEIR_KERNEL",
                    text);
    if (!variant_is_sound(list[position]))
        return fail(WEIR_INVALID, "WEIR_KERNEL=%s: it failed its self-check; unset WEIR_KERNEL",
                    text);
    *named = list[position];
    return WEIR_OK;
}

weir_status_t kernel_check_setting(void)
{
    const variant_t *named;
    return read_setting(&named);
}

static const variant_t *chosen;

static void choose(void)
{
    if (read_setting(&chosen) != WEIR_OK || !chosen)
        chosen = fastest_variant();
}

const variant_t *variant_chosen(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}

weir_status_t weir_kernel_name(const char **name)
{
    *name = NULL;
    TRY(kernel_check_setting());
    *name = variant_chosen()->name;
    return WEIR_OK;
}
