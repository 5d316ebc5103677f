#include "array/engine/bp/format.h"

static const uint8_t types[] = {
    [WEIR_I8] = BP_BYTE,
    [WEIR_I16] = 1,
    [WEIR_I32] = 2,
    [WEIR_I64] = 4,
    [WEIR_U8] = 50,
    [WEIR_U16] = 51,
    [WEIR_U32] = 52,
    [WEIR_U64] = 54,
    [WEIR_F32] = 5,
    [WEIR_F64] = 6,
    [WEIR_C64] = BP_COMPLEX,
    [WEIR_C128] = BP_DOUBLE_COMPLEX,
    [WEIR_STRING] = BP_STRING,
    [WEIR_CHAR] = BP_BYTE,
};

void bp_put_text(weir_buffer_t *out, const char *text)
{
    size_t length = strlen(text);
    bp_put(out, length, 2);
    weir_buffer_raw(out, text, length);
}

void bp_patch(weir_buffer_t *out, size_t at, uint64_t value, size_t size)
{
    if (!out->failed)
        memcpy(out->data + at, &value, size);
}

weir_type_t bp_weir_type(uint8_t type)
{
    for (weir_type_t known = WEIR_I8; known <= WEIR_STRING; known++)
        if (types[known] == type)
            return known;
    return type == BP_STRING_LIST ? WEIR_STRING : 0;
}

uint8_t bp_type_of(weir_type_t type)
{
    return types[type];
}

size_t bp_type_size(uint8_t type)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {[BP_BYTE] = 1,
                                                 [1] = 2,
                                                 [2] = 4,
                                                 [4] = 8,
                                                 [50] = 1,
                                                 [51] = 2,
                                                 [52] = 4,
                                                 [54] = 8,
                                                 [5] = 4,
                                                 [6] = 8,
                                                 [BP_LONG_DOUBLE] = 16,
                                                 [BP_COMPLEX] = 8,
                                                 [BP_DOUBLE_COMPLEX] = 16};
    return sizes[type];
}

bool bp_is_long_text(const weir_variable_t *variable)
{
    for (size_t i = 0; variable->type == WEIR_STRING && i < variable->block_count; i++)
        if (variable->blocks[i]->bytes - 1 > BP_LONGEST_TEXT)
            return true;
    return false;
}

void bp_swap(void *data, size_t bytes, weir_type_t type)
{
    size_t size = weir_type_size(type) / (bp_is_complex(types[type]) ? 2 : 1);
    for (unsigned char *part = data; size > 1 && bytes >= size; bytes -= size, part += size) {
        uint64_t value = 0;
        memcpy(&value, part, size);
        value = __builtin_bswap64(value) >> (64 - 8 * size);
        memcpy(part, &value, size);
    }
}
