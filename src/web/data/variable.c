#include "web/data/variable.h"

const weir_attribute_t *variable_attribute(const weir_variable_t *variable, const char *name)
{
    for (size_t i = 0; variable && i < variable->attribute_count; i++)
        if (strcmp(variable->attributes[i]->name, name) == 0 && variable->attributes[i]->count > 0)
            return variable->attributes[i];
    return NULL;
}

const char *variable_text(const weir_variable_t *variable, const char *attribute)
{
    const weir_attribute_t *found = variable_attribute(variable, attribute);
    return found && found->type == WEIR_STRING ? *(const char *const *)found->data : NULL;
}

double variable_number(const weir_variable_t *variable, const char *attribute, double otherwise)
{
    const weir_attribute_t *found = variable_attribute(variable, attribute);
    return found && !type_is_text(found->type) ? element_value(found->type, found->data)
                                               : otherwise;
}

typedef union element {
    uint64_t bits;
    float singles[2];
    double doubles[2];
} element_t;

static element_t element_of(weir_type_t type, const void *bytes)
{
    element_t element = {.doubles = {0, 0}};
    size_t size = weir_type_size(type);
    memcpy(&element, bytes, size);
    if (type < WEIR_I64 && element.bits >> (8 * size - 1))
        element.bits |= UINT64_MAX << 8 * size;
    return element;
}

double element_value(weir_type_t type, const void *bytes)
{
    element_t element = element_of(type, bytes);
    return type <= WEIR_I64   ? (double)(int64_t)element.bits
           : type <= WEIR_U64 ? (double)element.bits
           : type == WEIR_F32 ? element.singles[0]
           : type == WEIR_F64 ? element.doubles[0]
           : type == WEIR_C64 ? hypot((double)element.singles[0], (double)element.singles[1])
                              : hypot(element.doubles[0], element.doubles[1]);
}

short_text_t element_text(weir_type_t type, const void *bytes)
{
    element_t element = element_of(type, bytes);
    bool single = type == WEIR_F32 || type == WEIR_C64;
    double real = single ? element.singles[0] : element.doubles[0];
    double imaginary = single ? element.singles[1] : element.doubles[1];
    short_text_t text;
    if (type <= WEIR_I64)
        snprintf(text.s, sizeof text.s, "%" PRId64, (int64_t)element.bits);
    else if (type <= WEIR_U64)
        snprintf(text.s, sizeof text.s, "%" PRIu64, element.bits);
    else if (!type_is_complex(type))
        text = real_text(real, single);
    else
        snprintf(text.s, sizeof text.s, "(%.40s%c%.40sj)", real_text(real, single).s,
                 signbit(imaginary) ? '-' : '+', real_text(fabs(imaginary), single).s);
    return text;
}
