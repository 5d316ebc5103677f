#include "cli/value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "number_t must hold every 64-bit integer");

bool is_text(weir_type_t type)
{
    return type == WEIR_STRING || type == WEIR_CHAR;
}

bool is_complex(weir_type_t type)
{
    return type == WEIR_C64 || type == WEIR_C128;
}

bool is_floating(weir_type_t type)
{
    return type == WEIR_F32 || type == WEIR_F64 || is_complex(type);
}

number_t number_at(weir_type_t type, const void *data, size_t index)
{
    switch (type) {
    case WEIR_I8:
        return ((const int8_t *)data)[index];
    case WEIR_I16:
        return ((const int16_t *)data)[index];
    case WEIR_I32:
        return ((const int32_t *)data)[index];
    case WEIR_I64:
        return ((const int64_t *)data)[index];
    case WEIR_U16:
        return ((const uint16_t *)data)[index];
    case WEIR_U32:
        return ((const uint32_t *)data)[index];
    case WEIR_U64:
        return ((const uint64_t *)data)[index];
    case WEIR_F32:
    case WEIR_C64:
        return ((const float *)data)[index];
    case WEIR_F64:
    case WEIR_C128:
        return ((const double *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

number_t number_of(weir_type_t type, weir_number_t number)
{
    if (is_floating(type))
        return number.f;
    return type <= WEIR_I64 ? (number_t)number.i : (number_t)number.u;
}

static short_text_t floating_text(double value, bool single)
{
    short_text_t text;
    int most = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= most; digits++) {
        snprintf(text.s, sizeof text.s, "%.*g", digits, value);
        if (value == (single ? strtof(text.s, NULL) : strtod(text.s, NULL)))
            break;
    }
    return text;
}

short_text_t number_text(weir_type_t type, number_t number)
{
    if (isnan(number))
        return (short_text_t){"nan"};
    if (is_floating(type))
        return floating_text((double)number, type == WEIR_F32 || type == WEIR_C64);
    short_text_t text;
    if (number < 0)
        snprintf(text.s, sizeof text.s, "%lld", (long long)number);
    else
        snprintf(text.s, sizeof text.s, "%llu", (unsigned long long)number);
    return text;
}

short_text_t element_text(weir_type_t type, const void *data, size_t index)
{
    if (!is_complex(type))
        return number_text(type, number_at(type, data, index));
    short_text_t real = number_text(type, number_at(type, data, 2 * index));
    short_text_t imaginary = number_text(type, number_at(type, data, 2 * index + 1));
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%.32s%s%.32sj", real.s, imaginary.s[0] == '-' ? "" : "+",
             imaginary.s);
    return text;
}

size_t first_difference(weir_type_t type, const void *a, const void *b, size_t count)
{
    if (count == 0 || memcmp(a, b, count * weir_type_size(type)) == 0)
        return count;
    size_t parts = is_complex(type) ? 2 : 1;
    for (size_t i = 0; i < count * parts; i++) {
        number_t x = number_at(type, a, i), y = number_at(type, b, i);
        if (x != y && !(isnan(x) && isnan(y)))
            return i / parts;
    }
    return count;
}
