/* Fortran's procedures for defining and writing. */
#include "fortran/data.h"
#include "outcome.h"
#include "write/session.h"
#include "write/step.h"

#include "adios.h"

FORTRAN(adios_is_initialized, int *started)
{
    *started = adios_is_initialized();
}

FORTRAN(adios_finalize, const int *rank, int *error)
{
    *error = adios_finalize(*rank);
}

FORTRAN(adios_errmsg, char *message, size_t length)
{
    fortran_give(message, length, adios_errmsg());
}

FORTRAN(adios_group_size, const int64_t *file, const uint64_t *bytes, uint64_t *total, int *error)
{
    *error = adios_group_size(*file, *bytes, total);
}

void adios_write_(const int64_t *file, const char *name, const void *data, int *error,
                  size_t length, size_t room)
{
    name_t own = fortran_name(name, length);
    char *text = step_takes_text(*file, own.text) ? text_from(data, room) : NULL;
    *error = adios_write(*file, own.text, text ? text : data);
    free(text);
}

void adios_write_byid_(const int64_t *file, const int64_t *variable, const void *data, int *error,
                       size_t room)
{
    bool is_text = *variable && ((const variable_t *)(intptr_t)*variable)->type == adios_string;
    char *text = is_text ? text_from(data, room) : NULL;
    *error = adios_write_byid(*file, *variable, text ? text : data);
    free(text);
}

FORTRAN(adios_get_write_buffer, const int64_t *file, const char *name, uint64_t *bytes,
        void **buffer, int *error, size_t length)
{
    *error = adios_get_write_buffer(*file, NAME(name, length), bytes, buffer);
}

FORTRAN(adios_read, const int64_t *file, const char *name, void *buffer, const uint64_t *bytes,
        int *error, size_t length)
{
    *error = step_read(*file, NAME(name, length), buffer, *bytes, true);
}

FORTRAN(adios_set_path, const int64_t *file, const char *path, int *error, size_t length)
{
    *error = adios_set_path(*file, NAME(path, length));
}

FORTRAN(adios_set_path_var, const int64_t *file, const char *path, const char *name, int *error,
        size_t path_length, size_t length)
{
    *error = adios_set_path_var(*file, NAME(path, path_length), NAME(name, length));
}

FORTRAN(adios_close, const int64_t *file, int *error)
{
    *error = adios_close(*file);
}

FORTRAN(adios_start_calculation, int *error)
{
    *error = adios_start_calculation();
}

FORTRAN(adios_stop_calculation, int *error)
{
    *error = adios_stop_calculation();
}

FORTRAN(adios_end_iteration, int *error)
{
    *error = adios_end_iteration();
}

FORTRAN(adios_timing_write_xml, const int64_t *file, const char *name, int *error, size_t length)
{
    adios_timing_write_xml(*file, NAME(name, length));
    *error = adios_errno;
}

FORTRAN(adios_set_application_id, const int *id, int *error)
{
    *error = adios_set_application_id(*id);
}

/* ---- Defining ---- */

FORTRAN(adios_allocate_buffer, const int *megabytes, int *error)
{
    *error = adios_allocate_buffer(ADIOS_BUFFER_ALLOC_NOW, (uint64_t)*megabytes);
}

FORTRAN(adios_set_max_buffer_size, const int *megabytes)
{
    adios_set_max_buffer_size((uint64_t)*megabytes);
}

FORTRAN(adios_declare_group, int64_t *group, const char *name, const char *time_index,
        const int *statistics, int *error, size_t length, size_t time_length)
{
    *error = session_declare(group, NAME(name, length), NAME(time_index, time_length),
                             (enum ADIOS_STATISTICS_FLAG) * statistics, true);
}

FORTRAN(adios_select_method, const int64_t *group, const char *method, const char *parameters,
        const char *path, int *error, size_t length, size_t parameters_length, size_t path_length)
{
    char *text = text_from(parameters, parameters_length);
    *error = adios_select_method(*group, NAME(method, length), text, NAME(path, path_length));
    free(text);
}

FORTRAN(adios_set_time_aggregation, const int64_t *group, const uint64_t *bytes,
        const int64_t *sync_group, int *error)
{
    *error = adios_set_time_aggregation(*group, *bytes, *sync_group);
}

FORTRAN(adios_define_var, const int64_t *group, const char *name, const char *path, const int *type,
        const char *count, const char *shape, const char *start, int64_t *variable, size_t length,
        size_t path_length, size_t count_length, size_t shape_length, size_t start_length)
{
    *variable = adios_define_var(*group, NAME(name, length), NAME(path, path_length), (type_t)*type,
                                 NAME(count, count_length), NAME(shape, shape_length),
                                 NAME(start, start_length));
}

FORTRAN(adios_delete_vardefs, const int64_t *group, int *error)
{
    *error = adios_delete_vardefs(*group);
}

FORTRAN(adios_set_transform, const int64_t *variable, const char *transform, int *error,
        size_t length)
{
    *error = adios_set_transform(*variable, NAME(transform, length));
}

FORTRAN(adios_define_attribute, const int64_t *group, const char *name, const char *path,
        const int *type, const char *value, const char *variable, int *error, size_t length,
        size_t path_length, size_t value_length, size_t variable_length)
{
    char *text = text_from(value, value_length);
    *error = adios_define_attribute(*group, NAME(name, length), NAME(path, path_length),
                                    (type_t)*type, text, NAME(variable, variable_length));
    free(text);
}

/* Without the module the type is an argument. */
void adios_define_attribute_byvalue_(const int64_t *group, const char *name, const char *path,
                                     const int *type, const int *count, const void *values,
                                     int *error, size_t length, size_t path_length, size_t room)
{
    list_t texts = {0};
    for (int i = 0; i < (*type == adios_string ? 1 : *type == adios_string_array ? *count : 0); i++)
        list_add(&texts, text_from((const char *)values + (size_t)i * room, room));
    if (texts.count)
        values = *type == adios_string ? texts.items[0] : (void *)texts.items;
    *error = adios_define_attribute_byvalue(*group, NAME(name, length), NAME(path, path_length),
                                            (type_t)*type, *count, values);
    list_free(&texts, free);
}

FORTRAN(adios_delete_attrdefs, const int64_t *group, int *error)
{
    *error = adios_delete_attrdefs(*group);
}

/* ---- The schema ---- */

FORTRAN(adios_define_schema_version, const int64_t *group, const char *version, size_t length)
{
    adios_define_schema_version(*group, NAME(version, length));
}

#define GROUP_FIRST(call)                                                                          \
    FORTRAN(call, const int64_t *group, const char *name, const char *value, size_t length,        \
            size_t value_length)                                                                   \
    {                                                                                              \
        call(*group, NAME(name, length), NAME(value, value_length));                               \
    }

GROUP_FIRST(adios_define_var_mesh)
GROUP_FIRST(adios_define_var_centering)
GROUP_FIRST(adios_define_mesh_file)

#define VALUE_FIRST(call)                                                                          \
    FORTRAN(call, const char *value, const int64_t *group, const char *name, size_t value_length,  \
            size_t length)                                                                         \
    {                                                                                              \
        call(NAME(value, value_length), *group, NAME(name, length));                               \
    }

VALUE_FIRST(adios_define_var_timesteps)
VALUE_FIRST(adios_define_var_timescale)
VALUE_FIRST(adios_define_var_timeseriesformat)
VALUE_FIRST(adios_define_var_hyperslab)
VALUE_FIRST(adios_define_mesh_group)
VALUE_FIRST(adios_define_mesh_timevarying)
VALUE_FIRST(adios_define_mesh_timesteps)
VALUE_FIRST(adios_define_mesh_timescale)
VALUE_FIRST(adios_define_mesh_timeseriesformat)

#define GRID(call)                                                                                 \
    FORTRAN(call, const char *dimensions, const char *points, const char *nspace,                  \
            const int64_t *group, const char *name, size_t first, size_t second, size_t third,     \
            size_t length)                                                                         \
    {                                                                                              \
        call(NAME(dimensions, first), NAME(points, second), NAME(nspace, third), *group,           \
             NAME(name, length));                                                                  \
    }

GRID(adios_define_mesh_rectilinear)
GRID(adios_define_mesh_structured)

FORTRAN(adios_define_mesh_uniform, const char *dimensions, const char *origin, const char *spacing,
        const char *maximum, const char *nspace, const int64_t *group, const char *name,
        size_t first, size_t second, size_t third, size_t fourth, size_t fifth, size_t length)
{
    adios_define_mesh_uniform(NAME(dimensions, first), NAME(origin, second), NAME(spacing, third),
                              NAME(maximum, fourth), NAME(nspace, fifth), *group,
                              NAME(name, length));
}

FORTRAN(adios_define_mesh_unstructured, const char *points, const char *cells, const char *counts,
        const char *types, const char *npoints, const char *nspace, const int64_t *group,
        const char *name, size_t first, size_t second, size_t third, size_t fourth, size_t fifth,
        size_t sixth, size_t length)
{
    adios_define_mesh_unstructured(NAME(points, first), NAME(cells, second), NAME(counts, third),
                                   NAME(types, fourth), NAME(npoints, fifth), NAME(nspace, sixth),
                                   *group, NAME(name, length));
}
