/* A variable's attributes and elements, as numbers and text. */
#ifndef WEIR_WEB_DATA_VARIABLE_H
#define WEIR_WEB_DATA_VARIABLE_H

#include <weir/array.h>

#include "web/print.h"

/* NULL if it is absent or empty, or the variable is NULL. */
const weir_attribute_t *variable_attribute(const weir_variable_t *variable, const char *name);

/* An attribute that is a text, or NULL; and one that is a number, or `otherwise`. */
const char *variable_text(const weir_variable_t *variable, const char *attribute);
double variable_number(const weir_variable_t *variable, const char *attribute, double otherwise);

/* One element: as a number, which for a complex one is its magnitude; and exactly. */
double element_value(weir_type_t type, const void *element);
short_text_t element_text(weir_type_t type, const void *element);

static inline bool type_is_text(weir_type_t type)
{
    return type == WEIR_STRING || type == WEIR_CHAR;
}

static inline bool type_is_complex(weir_type_t type)
{
    return type == WEIR_C64 || type == WEIR_C128;
}

#endif
