/* What fortran/v1.c needs of libweir-adios1. */
#ifndef WEIR_ADIOS1_FORTRAN_OLD_H
#define WEIR_ADIOS1_FORTRAN_OLD_H

#include "fortran/data.h"

WEIR_API ADIOS_FILE *weir_adios1_group_file(const ADIOS_GROUP_V1 *group);
WEIR_API int weir_adios1_old_shape(const ADIOS_GROUP_V1 *group, const char *name, int *type,
                                   int *ndim, uint64_t *dims, int *time);

#endif
