/* Reading: the calls of ADIOS 1.13, or under either macro those of ADIOS 1.3 and before. */
#ifndef WEIR_ADIOS_READ_H
#define WEIR_ADIOS_READ_H

#if defined(ADIOS_USE_READ_API_1) || defined(WEIR_ADIOS_1_2)
#include "adios_read_v1.h"
#else
#include "adios_read_v2.h"
#endif

#endif
