/* The procedures that ADIOS 1.2 has with other arguments. This library is linked before the others,
 * and so takes their names. */
#include "fortran/text.h"

#include "adios.h"

FORTRAN(adios_init, const char *xml, int *error, size_t length)
{
    *error = adios_init_1_2(NAME(xml, length));
}

FORTRAN(adios_init_noxml, int *error)
{
    *error = adios_init_1_2(NULL);
}

FORTRAN(adios_define_var, const int64_t *group, const char *name, const char *path, const int *type,
        const char *count, const char *shape, const char *start, int *error, size_t length,
        size_t path_length, size_t count_length, size_t shape_length, size_t start_length)
{
    adios_define_var(*group, NAME(name, length), NAME(path, path_length),
                     (enum ADIOS_DATATYPES) * type, NAME(count, count_length),
                     NAME(shape, shape_length), NAME(start, start_length));
    *error = adios_errno;
}
