/* Growing arrays, scratch memory and the table of names. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/names.h"
#include "support/harness.h"

static void an_array_keeps_its_items_and_grows_by_doubling(void **state)
{
    (void)state;
    ARRAY_OF(size_t) array = {0};
    int growths = 0;
    for (size_t i = 0; i < 100000; i++) {
        size_t before = array.capacity;
        REQUIRE(ARRAY_PUSH(array, i * i));
        growths += array.capacity != before;
    }
    REQUIRE(array.count == 100000 && growths <= 17);
    for (size_t i = 0; i < array.count; i++)
        REQUIRE(array.items[i] == i * i);
    free(array.items);
}

enum { PIECES = 400 };

static void take_pieces(scratch_t *scratch, unsigned char *pieces[PIECES])
{
    uint64_t seed = 3;
    size_t sizes[PIECES];
    for (int i = 0; i < PIECES; i++) {
        sizes[i] = random_below(&seed, 200) << (3 * random_below(&seed, 3));
        pieces[i] = scratch_take(scratch, sizes[i]);
        REQUIRE(pieces[i] && (uintptr_t)pieces[i] % (sizes[i] % 64 ? 16 : 64) == 0);
        memset(pieces[i], i, sizes[i]);
    }
    for (int i = 0; i < PIECES; i++)
        for (size_t at = 0; at < sizes[i]; at++)
            REQUIRE(pieces[i][at] == (unsigned char)i);
}

static void scratch_pieces_are_aligned_apart_and_reused(void **state)
{
    (void)state;
    scratch_t scratch = {0};
    unsigned char *first[PIECES], *second[PIECES];
    take_pieces(&scratch, first);
    scratch_reset(&scratch);
    take_pieces(&scratch, first);
    scratch_reset(&scratch);
    take_pieces(&scratch, second);
    REQUIRE(memcmp(first, second, sizeof first) == 0);
    scratch_free(&scratch);
}

static void scratch_survives_an_impossible_size(void **state)
{
    (void)state;
    scratch_t scratch = {0};
    const char *text = scratch_text(&scratch, "kept");
    REQUIRE(!scratch_take(&scratch, SIZE_MAX));
    REQUIRE(scratch_copy(&scratch, NULL, 0) && strcmp(text, "kept") == 0);
    scratch_free(&scratch);
}

static void names_match_a_plain_array(void **state)
{
    (void)state;
    enum { KEYS = 3000 };
    static char keys[KEYS][16];
    static void *model[KEYS];
    names_t names = {0};
    uint64_t seed = 4;
    size_t count = 0;
    for (int i = 1; i < KEYS; i++) /* the first is empty */
        snprintf(keys[i], sizeof keys[i], "v%d", i);
    for (int round = 0; round < 4 * KEYS; round++) {
        size_t key = random_below(&seed, KEYS);
        char copy[sizeof *keys];
        REQUIRE(names_find(&names, memcpy(copy, keys[key], sizeof copy)) == model[key]);
        count += model[key] == NULL;
        model[key] = keys[random_below(&seed, KEYS)];
        REQUIRE_OK(names_set(&names, keys[key], model[key]));
        REQUIRE(names.count == count);
    }
    names_free(&names);
    REQUIRE(!names_find(&names, "v1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_array_keeps_its_items_and_grows_by_doubling),
        TEST(scratch_pieces_are_aligned_apart_and_reused),
        TEST(scratch_survives_an_impossible_size),
        TEST(names_match_a_plain_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
