#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "Weir's formats are the memory of a 64-bit little-endian machine");

void *weir_buffer_extend(weir_buffer_t *buffer, size_t size)
{
    size_t needed;
    if (buffer->failed || __builtin_add_overflow(buffer->size, size, &needed) ||
        !array_reserve(&buffer->data, &buffer->capacity, MAX(needed, 1), 1)) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size = needed;
    return buffer->data + needed - size;
}

void weir_buffer_raw(weir_buffer_t *buffer, const void *data, size_t size)
{
    void *space = weir_buffer_extend(buffer, size);
    if (space && size)
        memcpy(space, data, size);
}

void weir_buffer_u8(weir_buffer_t *buffer, uint8_t value)
{
    weir_buffer_raw(buffer, &value, sizeof value);
}

void weir_buffer_u32(weir_buffer_t *buffer, uint32_t value)
{
    weir_buffer_raw(buffer, &value, sizeof value);
}

void weir_buffer_u64(weir_buffer_t *buffer, uint64_t value)
{
    weir_buffer_raw(buffer, &value, sizeof value);
}

void weir_buffer_f64(weir_buffer_t *buffer, double value)
{
    weir_buffer_raw(buffer, &value, sizeof value);
}

void weir_buffer_varint(weir_buffer_t *buffer, uint64_t value)
{
    enum { LONGEST = 10 };
    unsigned char *next = weir_buffer_extend(buffer, LONGEST);
    if (!next)
        return;
    for (; value >= 0x80; value >>= 7)
        *next++ = (unsigned char)(value | 0x80);
    *next++ = (unsigned char)value;
    buffer->size = (size_t)(next - buffer->data);
}

void weir_buffer_bytes(weir_buffer_t *buffer, const void *data, size_t size)
{
    weir_buffer_varint(buffer, size);
    weir_buffer_raw(buffer, data, size);
}

void weir_buffer_text(weir_buffer_t *buffer, const char *text)
{
    weir_buffer_bytes(buffer, text, strlen(text) + 1);
}

weir_status_t weir_buffer_status(const weir_buffer_t *buffer)
{
    return buffer->failed ? fail_memory() : WEIR_OK;
}

void weir_buffer_clear(weir_buffer_t *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void weir_buffer_free(weir_buffer_t *buffer)
{
    free(buffer->data);
    *buffer = (weir_buffer_t){0};
}
