#include <string.h>

#include <weir/base.h>

static void cursor_fail(weir_cursor_t *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

const void *weir_cursor_raw(weir_cursor_t *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor_fail(cursor);
        return NULL;
    }
    if (size == 0)
        return "";
    cursor->next += size;
    cursor->left -= size;
    return cursor->next - size;
}

static void cursor_copy(weir_cursor_t *cursor, void *value, size_t size)
{
    const void *bytes = weir_cursor_raw(cursor, size);
    if (bytes)
        memcpy(value, bytes, size);
}

uint8_t weir_cursor_u8(weir_cursor_t *cursor)
{
    uint8_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

uint32_t weir_cursor_u32(weir_cursor_t *cursor)
{
    uint32_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

uint64_t weir_cursor_u64(weir_cursor_t *cursor)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

double weir_cursor_f64(weir_cursor_t *cursor)
{
    double value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

uint64_t weir_cursor_varint(weir_cursor_t *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = weir_cursor_u8(cursor);
        if (cursor->failed || (shift == 63 && byte > 1))
            break;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

size_t weir_cursor_count(weir_cursor_t *cursor, size_t item_size)
{
    uint64_t count = weir_cursor_varint(cursor);
    uint64_t bytes;
    if (!__builtin_mul_overflow(count, item_size, &bytes) && bytes <= cursor->left)
        return count;
    cursor_fail(cursor);
    return 0;
}

weir_bytes_t weir_cursor_bytes(weir_cursor_t *cursor)
{
    size_t size = weir_cursor_count(cursor, 1);
    return (weir_bytes_t){weir_cursor_raw(cursor, size), size};
}

const char *weir_cursor_text(weir_cursor_t *cursor)
{
    weir_bytes_t bytes = weir_cursor_bytes(cursor);
    /* NOLINTNEXTLINE(*.NonNullParamChecker) */
    if (bytes.size > 0 && strnlen(bytes.data, bytes.size) == bytes.size - 1)
        return bytes.data;
    cursor_fail(cursor);
    return "";
}
