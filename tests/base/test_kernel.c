/* Every variant's copy and checksum, and the choice among the variants. */
#include <stdlib.h>
#include <xxhash.h>

#include "base/kernel/variant.h"
#include "base/memory.h"
#include "support/harness.h"

extern const variant_t wide_variant;

enum { LARGEST = 3 * CHECKSUM_SPAN + 200, GUARD = 64, UNTOUCHED = 0xa5 };

/* The source ends where its allocation does, so that a sanitizer sees a read past it. */
static void check_pass(const variant_t *variant, size_t size, uint64_t *seed)
{
    size_t from = random_below(seed, 64), to = GUARD + random_below(seed, 64);
    unsigned char *source = malloc(from + size + !size), *target = malloc(to + size + GUARD);
    REQUIRE(source && target);
    for (size_t i = 0; i < size; i++)
        source[from + i] = (unsigned char)random_next(seed);
    memset(target, UNTOUCHED, to + size + GUARD);
    uint64_t checksums[LARGEST / CHECKSUM_SPAN + 2] = {0};
    pass_t pass = {.copy = target + to, .streaming = random_below(seed, 2), .checksums = checksums};
    if (variant)
        variant_pass(variant, &pass, source + from, size);
    else
        kernel_pass(&pass, source + from, size);

    REQUIRE(memcmp(target + to, source + from, size) == 0);
    for (size_t i = 0; i < GUARD; i++)
        REQUIRE(target[to - 1 - i] == UNTOUCHED && target[to + size + i] == UNTOUCHED);
    size_t span = 0;
    for (size_t done = 0; done < size; done += CHECKSUM_SPAN)
        REQUIRE(checksums[span++] ==
                XXH3_64bits(source + from + done, MIN(size - done, CHECKSUM_SPAN)));
    REQUIRE(checksums[span] == 0);
    REQUIRE(kernel_checksum(source + from, size) == XXH3_64bits(source + from, size));
    free(source);
    free(target);
}

static void copies_and_checksums_match_libc_and_libxxhash(void **state)
{
    (void)state;
    const variant_t *variants[VARIANT_MAX + 2] = {NULL, &wide_variant};
    size_t count = 2 + variant_list(variants + 2);
    for (size_t v = 0; v < count; v++) {
        uint64_t seed = 1;
        for (size_t size = 0; size < 2200; size++)
            check_pass(variants[v], size, &seed);
        for (size_t spans = 1; spans <= 3; spans++)
            for (size_t size = spans * CHECKSUM_SPAN - 2; size % CHECKSUM_SPAN != 3; size++)
                check_pass(variants[v], size, &seed);
        for (int i = 0; i < 20; i++)
            check_pass(variants[v], random_below(&seed, LARGEST), &seed);
    }
}

static void the_checksum_is_the_published_xxh3(void **state)
{
    (void)state;
    REQUIRE(kernel_checksum("", 0) == 0x2d06800538d394c2);
}

static uint64_t wrong_checksum(const void *data, size_t size)
{
    return portable_variant.checksum(data, size - 1);
}

static void short_copy(void *to, const void *from, size_t size, bool streaming)
{
    portable_variant.copy(to, from, size - streaming, streaming);
}

static void sum_that_ignores_sign(const series_t *series, sums_t *sums)
{
    series_t changed = *series;
    changed.type = series->type == WEIR_U32 ? WEIR_I32 : series->type;
    portable_variant.sum(&changed, sums);
}

static void sum_that_ignores_a_fill(const series_t *series, sums_t *sums)
{
    series_t changed = *series;
    changed.fills[1] = __builtin_nan("");
    portable_variant.sum(&changed, sums);
}

static void the_self_check_passes_sound_variants_only(void **state)
{
    (void)state;
    const variant_t *variants[VARIANT_MAX + 1] = {&wide_variant};
    for (size_t v = 1 + variant_list(variants + 1); v-- > 0;)
        REQUIRE(variant_is_sound(variants[v]));

    variant_t broken[] = {portable_variant, portable_variant, portable_variant, portable_variant};
    broken[0].checksum = wrong_checksum;
    broken[1].copy = short_copy;
    broken[2].sum = sum_that_ignores_sign;
    broken[3].sum = sum_that_ignores_a_fill;
    for (size_t v = 0; v < COUNT_OF(broken); v++)
        REQUIRE(!variant_is_sound(&broken[v]));
}

static void report_kernel(void *setting)
{
    const char *name;
    setenv("WEIR_KERNEL", setting, 1);
    weir_status_t status = weir_kernel_name(&name);
    REQUIRE(kernel_check_setting() == status);
    tell_parent("%s %s", weir_status_name(status), status == WEIR_OK ? name : weir_last_error());
}

static void expect_kernel(const char *setting, const char *status, const char *text)
{
    child_t child = spawn(report_kernel, (void *)setting);
    const char *line = next_line(&child);
    if (!line || !strstr(line, status) || !strstr(line, text))
        fail_msg("WEIR_KERNEL=%s gave '%s'", setting, line ? line : "");
    join_child(&child);
}

static void the_setting_takes_effect_or_is_refused(void **state)
{
    (void)state;
    static const char *const names[VARIANT_MAX] = {"portable", "avx2", "avx512"};
    const variant_t *variants[VARIANT_MAX];
    size_t count = variant_list(variants);
    for (size_t v = 0; v < VARIANT_MAX; v++)
        expect_kernel(names[v], v < count ? "WEIR_OK" : "WEIR_INVALID",
                      v < count ? names[v] : "this processor lacks it");
    expect_kernel("Portable", "WEIR_OK", "portable");
    expect_kernel("", "WEIR_OK", "");
    expect_kernel("sse9", "WEIR_INVALID", "avx512");
}

static void only_copies_that_outgrow_the_cache_stream(void **state)
{
    (void)state;
    REQUIRE(!kernel_streams(0) && !kernel_streams(MIB));
    REQUIRE(kernel_streams(16 * GIB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* First, so that its children inherit no choice from this process. */
        TEST(the_setting_takes_effect_or_is_refused),
        TEST(copies_and_checksums_match_libc_and_libxxhash),
        TEST(the_checksum_is_the_published_xxh3),
        TEST(the_self_check_passes_sound_variants_only),
        TEST(only_copies_that_outgrow_the_cache_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
