/* The transforms that a variable can be given. */
#ifndef WEIR_ADIOS_TRANSFORM_METHODS_H
#define WEIR_ADIOS_TRANSFORM_METHODS_H

#include "adios_version.h"

typedef struct {
    int ntransforms;
    char **name;
    char **description;
} ADIOS_AVAILABLE_TRANSFORM_METHODS;

WEIR_ADIOS1_API ADIOS_AVAILABLE_TRANSFORM_METHODS *adios_available_transform_methods(void);
WEIR_ADIOS1_API void
adios_available_transform_methods_free(ADIOS_AVAILABLE_TRANSFORM_METHODS *methods);

#endif
