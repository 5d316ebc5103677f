/* Fortran's procedures of the old read API. Those that share a name with a later one are in v1.c.
 */
#include "fortran/old.h"

#include "outcome.h"
#include "read/old.h"

FORTRAN(adios_set_read_method, const int *method, int *error)
{
    *error = adios_set_read_method_v1((enum ADIOS_READ_METHOD_V1) * method);
}

FORTRAN(adios_read_init, const int *comm, int *error)
{
    (void)comm;
    *error = report(0);
}

FORTRAN(adios_read_finalize, int *error)
{
    *error = adios_read_finalize_v1();
}

FORTRAN(adios_fclose, ADIOS_FILE_V1 **file, int *error)
{
    *error = adios_fclose_v1(*file);
}

FORTRAN(adios_gopen, ADIOS_FILE_V1 **file, ADIOS_GROUP_V1 **group, const char *name, int *variables,
        int *attributes, int *error, size_t length)
{
    *group = adios_gopen_v1(*file, NAME(name, length));
    *variables = *group ? (*group)->vars_count : 0;
    *attributes = *group ? (*group)->attrs_count : 0;
    *error = adios_errno;
}

FORTRAN(adios_gclose, ADIOS_GROUP_V1 **group, int *error)
{
    *error = adios_gclose_v1(*group);
}

FORTRAN(adios_inq_group, ADIOS_GROUP_V1 **handle, char *variables, char *attributes, int *step,
        int *last, int *error, size_t length, size_t attribute_length)
{
    const ADIOS_GROUP_V1 *group = *handle;
    *error = report(group ? 0 : fail(err_invalid_group_struct, "the group is not open"));
    if (!group)
        return;
    fortran_give_all(variables, length, group->var_namelist, group->vars_count);
    fortran_give_all(attributes, attribute_length, group->attr_namelist, group->attrs_count);
    *step = group->timestep + 1;
    *last = group->lasttimestep + 1;
}

FORTRAN(adios_read_var, ADIOS_GROUP_V1 **group, const char *name, const uint64_t *start,
        const uint64_t *count, void *data, int64_t *bytes, size_t length, size_t room)
{
    *bytes = old_read(*group, NAME(name, length), start, count, data, room);
}

FORTRAN(adios_read_local_var, ADIOS_GROUP_V1 **group, const char *name, const int *block,
        const uint64_t *start, const uint64_t *count, void *data, int64_t *bytes, size_t length)
{
    *bytes = adios_read_local_var_v1(*group, NAME(name, length), *block, start, count, data);
}

ADIOS_FILE *weir_adios1_group_file(const ADIOS_GROUP_V1 *group)
{
    return old_group_file(group);
}

int weir_adios1_old_shape(const ADIOS_GROUP_V1 *group, const char *name, int *type, int *ndim,
                          uint64_t *dims, int *time)
{
    *type = adios_unknown;
    *ndim = 0;
    *time = -1;
    TAKE_FILE(old_group_file(group), adios_errno);
    const entry_t *entry;
    int code = catalog_variable(&file->catalog, name, &entry);
    if (code)
        return report(code);
    *type = entry->type;
    *ndim = old_dimensions(file, entry, dims, time);
    return 0;
}
