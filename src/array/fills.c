/* Declared fill values, converted to their variable's type. */
#include <math.h>
#include <string.h>

#include "array/notes.h"

typedef union element {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    unsigned char bytes[16];
} element_t;

/* A long double holds every 64-bit integer exactly on x86-64 and AArch64. */
static long double real_value(weir_type_t type, element_t element)
{
    switch (type) {
    case WEIR_I8:
        return element.i8;
    case WEIR_I16:
        return element.i16;
    case WEIR_I32:
        return element.i32;
    case WEIR_I64:
        return element.i64;
    case WEIR_F32:
        return element.f32;
    case WEIR_F64:
        return element.f64;
    default:
        return element.u64;
    }
}

/* False if `type` cannot hold the value. Floating-point types may round it. */
static bool convert(long double value, weir_type_t type, element_t *element)
{
    *element = (element_t){.bytes = {0}};
    if (type == WEIR_F32 || type == WEIR_C64) {
        element->f32 = (float)value;
        return isfinite(element->f32) || !isfinite(value);
    }
    if (type == WEIR_F64 || type == WEIR_C128) {
        element->f64 = (double)value;
        return true;
    }
    long double span = ldexpl(1, 8 * (int)weir_type_size(type));
    long double lowest = type <= WEIR_I64 ? -span / 2 : 0;
    if (!(value >= lowest && value < lowest + span) || value != truncl(value))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy(element->bytes, &bits, weir_type_size(type));
    return true;
}

static bool element_of(const weir_attribute_t *attribute, size_t index, weir_type_t type,
                       element_t *element)
{
    *element = (element_t){.bytes = {0}};
    if (attribute->type == WEIR_STRING) {
        const char *text = ((const char *const *)attribute->data)[index];
        element->bytes[0] = (unsigned char)text[0];
        return type == WEIR_CHAR && strlen(text) <= 1;
    }
    size_t size = weir_type_size(attribute->type);
    memcpy(element->bytes, (const char *)attribute->data + index * size, size);
    if (attribute->type == type)
        return true;
    return attribute->type <= WEIR_F64 && type <= WEIR_C128 &&
           convert(real_value(attribute->type, *element), type, element);
}

static void add_fills(fills_t *fills, const weir_attribute_t *attribute, weir_type_t type)
{
    for (size_t i = 0; attribute && i < attribute->count; i++) {
        element_t element;
        if (fills->count == COUNT_OF(fills->values))
            return;
        if (element_of(attribute, i, type, &element) &&
            (fills->count == 0 || memcmp(fills->values[0], element.bytes, sizeof element) != 0))
            memcpy(fills->values[fills->count++], element.bytes, sizeof element);
    }
}

fills_t note_fills(const note_t *note, weir_type_t type)
{
    fills_t fills = {0};
    if (note && type != WEIR_STRING) {
        add_fills(&fills, names_find(&note->by_name, "_FillValue"), type);
        add_fills(&fills, names_find(&note->by_name, "missing_value"), type);
    }
    return fills;
}
