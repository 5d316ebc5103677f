/* Attributes as text and as JSON, and whether two are the same. */
#ifndef WEIR_CLI_ATTRIBUTE_H
#define WEIR_CLI_ATTRIBUTE_H

#include <weir/array.h>

/* Prints the value: 1.5, "text" or [1, 2]. */
void print_attribute(const weir_attribute_t *attribute);

/* Emits "attributes", an object of names and values. */
void emit_attributes(const weir_attribute_t *const *attributes, size_t count);

bool attributes_equal(const weir_attribute_t *a, const weir_attribute_t *b);

#endif
