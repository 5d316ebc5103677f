#include "array/engine/file/frame.h"

#include <string.h>

enum { MAGIC_SIZE = 8, SIZE_AT = 12 };

size_t frame_begin(weir_buffer_t *out, const char *magic)
{
    size_t position = out->size;
    weir_buffer_raw(out, magic, MAGIC_SIZE);
    weir_buffer_u32(out, FORMAT_VERSION);
    weir_buffer_u32(out, 0);
    return position;
}

void frame_end(weir_buffer_t *out, size_t position)
{
    if (out->failed)
        return;
    uint32_t body_size = (uint32_t)(out->size - position - FRAME_LEAD);
    memcpy(out->data + position + SIZE_AT, &body_size, sizeof body_size);
    weir_buffer_u64(out, kernel_checksum(out->data + position, out->size - position));
}

uint64_t frame_size(const void *lead)
{
    weir_cursor_t in = weir_cursor((const char *)lead + MAGIC_SIZE, FRAME_LEAD - MAGIC_SIZE);
    uint32_t version = weir_cursor_u32(&in);
    uint64_t size = (uint64_t)weir_cursor_u32(&in) + FRAME_LEAD + sizeof(uint64_t);
    return version >= 1 && version <= FORMAT_VERSION ? size : 0;
}

weir_status_t frame_open(weir_cursor_t *in, const char *magic, weir_cursor_t *body)
{
    const void *start = weir_cursor_raw(in, MAGIC_SIZE);
    uint32_t version = weir_cursor_u32(in);
    size_t body_size = weir_cursor_u32(in);
    *body = weir_cursor(weir_cursor_raw(in, body_size), body_size);
    uint64_t checksum = weir_cursor_u64(in);
    if (in->failed || memcmp(start, magic, MAGIC_SIZE) != 0 ||
        checksum != kernel_checksum(start, FRAME_LEAD + body_size))
        return fail(WEIR_CORRUPT, "its checksum does not match");
    if (version > FORMAT_VERSION)
        return fail(WEIR_UNSUPPORTED,
                    "it is in format version %u, and Weir %s reads up to version %d; "
                    "use a later Weir",
                    version, WEIR_VERSION, FORMAT_VERSION);
    return WEIR_OK;
}
