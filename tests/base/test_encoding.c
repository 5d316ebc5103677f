/* Buffers and cursors. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/harness.h"

static const unsigned char RECORD[] = {
    7,    1,    2,   3, 4,                /* u8, u32 */
    1,    2,    3,   4, 5, 6, 7,    8,    /* u64 */
    0,    0,    0,   0, 0, 0, 0xf8, 0x3f, /* 1.5 */
    0xac, 0x02,                           /* 300 */
    2,    'a',  0,                        /* bytes */
    3,    'h',  'i', 0,                   /* text */
};

static bool read_record(weir_cursor_t *in)
{
    bool same = weir_cursor_u8(in) == 7;
    same &= weir_cursor_u32(in) == 0x04030201;
    same &= weir_cursor_u64(in) == 0x0807060504030201;
    same &= weir_cursor_f64(in) == 1.5;
    same &= weir_cursor_varint(in) == 300;
    same &= bytes_equal(weir_cursor_bytes(in), (weir_bytes_t){"a", 2});
    return (strcmp(weir_cursor_text(in), "hi") == 0) && same;
}

static void the_encoding_is_the_documented_one(void **state)
{
    (void)state;
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, 7);
    weir_buffer_u32(&out, 0x04030201);
    weir_buffer_u64(&out, 0x0807060504030201);
    weir_buffer_f64(&out, 1.5);
    weir_buffer_varint(&out, 300);
    weir_buffer_bytes(&out, "a", 2);
    weir_buffer_raw(&out, NULL, 0);
    weir_buffer_text(&out, "hi");
    REQUIRE_OK(weir_buffer_status(&out));
    REQUIRE(bytes_equal(buffer_contents(&out), (weir_bytes_t){RECORD, sizeof RECORD}));
    weir_cursor_t in = weir_cursor(RECORD, sizeof RECORD);
    REQUIRE(read_record(&in) && !in.failed && in.left == 0);
    weir_buffer_free(&out);
}

static void a_record_cut_anywhere_fails_and_then_yields_zeros(void **state)
{
    (void)state;
    for (size_t size = 1; size < sizeof RECORD; size++) {
        void *cut = malloc(size);
        REQUIRE(cut);
        weir_cursor_t in = weir_cursor(memcpy(cut, RECORD, size), size);
        REQUIRE(!read_record(&in) && in.failed);
        REQUIRE(weir_cursor_u8(&in) == 0 && !weir_cursor_raw(&in, 0) && !*weir_cursor_text(&in));
        free(cut);
    }
}

static void varints_of_every_length_come_back(void **state)
{
    (void)state;
    weir_buffer_t out = {0};
    for (int bits = 1; bits <= 64; bits++) {
        uint64_t low = (uint64_t)1 << (bits - 1), high = low + (low - 1);
        weir_buffer_clear(&out);
        weir_buffer_varint(&out, low);
        weir_buffer_varint(&out, high);
        REQUIRE(out.size == 2 * (((size_t)bits + 6) / 7));
        weir_cursor_t in = weir_cursor(out.data, out.size);
        REQUIRE(weir_cursor_varint(&in) == low);
        REQUIRE(weir_cursor_varint(&in) == high && !in.failed);
    }
    weir_buffer_free(&out);
}

#define CURSOR(text) weir_cursor(text, sizeof(text) - 1)

static void impossible_lengths_and_texts_are_refused(void **state)
{
    (void)state;
    weir_cursor_t in = CURSOR("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"); /* 65 bits */
    REQUIRE(weir_cursor_varint(&in) == 0 && in.failed);
    in = CURSOR("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"); /* 2^63, which wraps when doubled */
    REQUIRE(weir_cursor_count(&in, 2) == 0 && in.failed);
    in = CURSOR("\2abcd");
    REQUIRE(weir_cursor_count(&in, 2) == 2 && !in.failed);
    in = CURSOR("\2abc");
    REQUIRE(weir_cursor_count(&in, 2) == 0 && in.failed);
    weir_cursor_t texts[] = {CURSOR("\0"), CURSOR("\2hi"), CURSOR("\3h\0\0")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        REQUIRE(!*weir_cursor_text(&texts[i]) && texts[i].failed);
}

static void a_failed_append_sticks_until_cleared(void **state)
{
    (void)state;
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, 1);
    REQUIRE(!weir_buffer_extend(&out, SIZE_MAX));
    weir_buffer_varint(&out, 2);
    REQUIRE(out.size == 1 && out.data[0] == 1);
    REQUIRE_STATUS(weir_buffer_status(&out), WEIR_NO_MEMORY);
    weir_buffer_clear(&out);
    weir_buffer_u8(&out, 3);
    REQUIRE_OK(weir_buffer_status(&out));
    REQUIRE(out.size == 1 && out.data[0] == 3);
    weir_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_encoding_is_the_documented_one),
        TEST(a_record_cut_anywhere_fails_and_then_yields_zeros),
        TEST(varints_of_every_length_come_back),
        TEST(impossible_lengths_and_texts_are_refused),
        TEST(a_failed_append_sticks_until_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
