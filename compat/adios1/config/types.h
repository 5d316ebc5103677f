/* ADIOS's element types beside Weir's. */
#ifndef WEIR_ADIOS1_CONFIG_TYPES_H
#define WEIR_ADIOS1_CONFIG_TYPES_H

#include "config/support.h"

typedef enum ADIOS_DATATYPES type_t;

/* By any spelling that the XML takes; adios_unknown if it is none. */
type_t type_named(const char *text);
const char *type_name(type_t type);
/* 0 for a number that is no type. A string's is 1. */
size_t type_size(type_t type);
/* 0 if Weir has no such type. */
weir_type_t type_to_weir(type_t type);
type_t type_from_weir(weir_type_t type);
bool type_is_integer(type_t type);

/* Element `index` of an array of real or integer numbers. */
long double number_at(type_t type, const void *data, size_t index);
void number_store(type_t type, void *element, long double value);

#endif
