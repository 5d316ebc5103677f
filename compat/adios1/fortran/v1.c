/* The procedures that the old read API has under the same names as the later one. This library is
 * linked before libweir-adios1, and so takes those names. */
#include "fortran/old.h"

FORTRAN(adios_inq_file, ADIOS_FILE_V1 **handle, int *variables, int *attributes, int *first,
        int *steps, char *groups, int *error, size_t length)
{
    ADIOS_FILE_V1 file = *handle ? **handle : (ADIOS_FILE_V1){0};
    *error = adios_group_view(file.internal_data, -1);
    *variables = file.vars_count;
    *attributes = file.attrs_count;
    *first = file.tidx_start;
    *steps = file.ntimesteps;
    fortran_give_all(groups, length, file.group_namelist, file.groups_count);
}

FORTRAN(adios_inq_var, ADIOS_GROUP_V1 **group, const char *name, int *type, int *ndim,
        uint64_t *dims, int *time, int *error, size_t length)
{
    *error = weir_adios1_old_shape(*group, NAME(name, length), type, ndim, dims, time);
}

FORTRAN(adios_inq_attr, ADIOS_GROUP_V1 **group, const char *name, int *type, int *bytes, int *error,
        size_t length)
{
    *error = weir_adios1_measure_attribute(weir_adios1_group_file(*group), NAME(name, length), type,
                                           bytes);
}

FORTRAN(adios_get_attr, ADIOS_GROUP_V1 **group, const char *name, void *data, int *error,
        size_t length, size_t room)
{
    *error =
        weir_adios1_get_attribute(weir_adios1_group_file(*group), NAME(name, length), data, room);
}

FORTRAN(adios_get_statistics, ADIOS_GROUP_V1 **group, const char *name, void *value, void *min,
        void *max, double *mean, double *deviation, void *mins, void *maxs, double *means,
        double *deviations, int *error, size_t length)
{
    *error = weir_adios1_get_statistics(
        weir_adios1_group_file(*group), NAME(name, length),
        (figures_t){value, min, max, mean, deviation, mins, maxs, means, deviations});
}
