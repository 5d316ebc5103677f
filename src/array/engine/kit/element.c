#include "element.h"

#include <math.h>

static const struct {
    element_t fill;
    long double least, most; /* of an integer */
} types[] = {
    [WEIR_I8] = {{.i8 = -INT8_MAX}, INT8_MIN, INT8_MAX},
    [WEIR_I16] = {{.i16 = -INT16_MAX}, INT16_MIN, INT16_MAX},
    [WEIR_I32] = {{.i32 = -INT32_MAX}, INT32_MIN, INT32_MAX},
    [WEIR_I64] = {{.i64 = -INT64_MAX + 1}, INT64_MIN, INT64_MAX},
    [WEIR_U8] = {{.u8 = UINT8_MAX}, 0, UINT8_MAX},
    [WEIR_U16] = {{.u16 = UINT16_MAX}, 0, UINT16_MAX},
    [WEIR_U32] = {{.u32 = UINT32_MAX}, 0, UINT32_MAX},
    [WEIR_U64] = {{.u64 = UINT64_MAX - 1}, 0, UINT64_MAX},
    [WEIR_F32] = {{.f32 = 0x1.ep122F}, 0, 0},
    [WEIR_F64] = {{.f64 = 0x1.ep122}, 0, 0},
    [WEIR_STRING] = {{0}, 0, 0},
    [WEIR_CHAR] = {{.text = 0}, 0, 0},
};

bool type_is_complex(weir_type_t type)
{
    return type == WEIR_C64 || type == WEIR_C128;
}

bool type_is_text(weir_type_t type)
{
    return type == WEIR_STRING || type == WEIR_CHAR;
}

weir_type_t type_of_part(weir_type_t type)
{
    if (!type_is_complex(type))
        return type;
    return type == WEIR_C64 ? WEIR_F32 : WEIR_F64;
}

element_t default_fill(weir_type_t type)
{
    return types[type_of_part(type)].fill;
}

bool same_element(weir_type_t type, element_t a, element_t b)
{
    return memcmp(&a, &b, host->type_size(type_of_part(type))) == 0;
}

long double element_value(weir_type_t type, const void *data)
{
    element_t element = {.u64 = 0};
    memcpy(&element, data, host->type_size(type));
    const long double values[] = {
        [WEIR_I8] = element.i8,   [WEIR_I16] = element.i16, [WEIR_I32] = element.i32,
        [WEIR_I64] = element.i64, [WEIR_U8] = element.u8,   [WEIR_U16] = element.u16,
        [WEIR_U32] = element.u32, [WEIR_U64] = element.u64,
    };
    /* Integer bits are never taken for a real, which could raise a trap that the program set. */
    if (type == WEIR_F32)
        return element.f32;
    return type == WEIR_F64 ? element.f64 : values[type];
}

static bool integer_from(long double value, weir_type_t type, element_t *element)
{
    if (isnan(value) || value != floorl(value) || value < types[type].least ||
        value > types[type].most)
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    size_t size = host->type_size(type);
    if (size == 1)
        element->u8 = (uint8_t)bits;
    else if (size == 2)
        element->u16 = (uint16_t)bits;
    else if (size == 4)
        element->u32 = (uint32_t)bits;
    else
        element->u64 = bits;
    return true;
}

static bool character_from(const weir_attribute_t *attribute, element_t *element)
{
    const char *text = *(const char *const *)attribute->data;
    element->text = text[0];
    return strlen(text) <= 1;
}

bool element_from_attribute(const weir_attribute_t *attribute, weir_type_t type, element_t *element)
{
    weir_type_t from = type_of_part(attribute->type), to = type_of_part(type);
    const char *data = attribute->data;
    size_t size = host->type_size(from);
    *element = (element_t){.u64 = 0};
    if (!attribute->count || to == WEIR_STRING || type_is_text(from) != type_is_text(to))
        return false;
    if (from == WEIR_STRING)
        return character_from(attribute, element);
    /* One value fills both parts of a complex number. */
    if (type_is_complex(attribute->type) && memcmp(data, data + size, size) != 0)
        return false;
    if (from == to)
        memcpy(element, data, size);
    else if (to == WEIR_F32)
        element->f32 = (float)element_value(from, data);
    else if (to == WEIR_F64)
        element->f64 = (double)element_value(from, data);
    else
        return integer_from(element_value(from, data), to, element);
    return true;
}
