/* Element types and single values. */
#ifndef WEIR_KIT_ELEMENT_H
#define WEIR_KIT_ELEMENT_H

#include "kit.h"

/* One number or character. */
typedef union element {
    char text;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} element_t;

bool type_is_complex(weir_type_t type);
bool type_is_text(weir_type_t type);
/* The type of a complex number's parts; any other type itself. */
weir_type_t type_of_part(weir_type_t type);

/* What fills a variable that declares nothing. These are NetCDF's values. */
element_t default_fill(weir_type_t type);

/* Compares the bits of one part of `type`. */
bool same_element(weir_type_t type, element_t a, element_t b);

/* `type` is an integer or a real. */
long double element_value(weir_type_t type, const void *data);

/* The attribute's first value as one part of `type`. False if it cannot be one. */
bool element_from_attribute(const weir_attribute_t *attribute, weir_type_t type,
                            element_t *element);

#endif
