/* The calls that do what the XML does. */
#include "config/method.h"
#include "config/schema.h"
#include "outcome.h"
#include "write/output.h"
#include "write/session.h"

#include "adios.h"
#include "adios_transform_methods.h"

/* Defines `group` from its handle, or returns the failure. */
#define TAKE_GROUP(handle)                                                                         \
    group_t *group;                                                                                \
    if (session_group(handle, &group))                                                             \
    return report(err_invalid_group)

int adios_declare_group(int64_t *group, const char *name, const char *time_index,
                        enum ADIOS_STATISTICS_FLAG statistics)
{
    return session_declare(group, name, time_index, statistics, false);
}

int adios_free_group(int64_t handle)
{
    TAKE_GROUP(handle);
    if (group->open_files)
        return report(fail(err_invalid_group, "group '%s' cannot be freed before adios_close()",
                           group->name));
    outputs_forget(group);
    list_remove(&session.groups, group);
    group_free(group);
    return report(0);
}

int adios_select_method(int64_t handle, const char *method, const char *parameters,
                        const char *base_path)
{
    TAKE_GROUP(handle);
    return report(method_select(group, method, parameters, base_path));
}

int adios_set_time_aggregation(int64_t handle, uint64_t bytes, int64_t sync_group)
{
    TAKE_GROUP(handle);
    group_t *sync = NULL;
    if (sync_group)
        TRY(report(session_group(sync_group, &sync)));
    group_aggregate(group, bytes, sync);
    return report(0);
}

int adios_allocate_buffer(enum ADIOS_BUFFER_ALLOC_WHEN when, uint64_t megabytes)
{
    (void)when;
    (void)megabytes;
    return report(0);
}

void adios_set_max_buffer_size(uint64_t megabytes)
{
    (void)megabytes;
}

int64_t adios_define_var(int64_t handle, const char *name, const char *path,
                         enum ADIOS_DATATYPES type, const char *count, const char *shape,
                         const char *start)
{
    group_t *group;
    variable_t *variable = NULL;
    int code = session_group(handle, &group);
    report(code ? code : variable_define(group, name, path, type, count, shape, start, &variable));
    return (int64_t)(intptr_t)variable;
}

int adios_delete_vardefs(int64_t handle)
{
    TAKE_GROUP(handle);
    variables_clear(group);
    return report(0);
}

static int no_variable(void)
{
    return fail(err_invalid_varid, "the variable is not one that adios_define_var() gave");
}

uint64_t adios_expected_var_size(int64_t handle)
{
    variable_t *variable = (variable_t *)(intptr_t)handle;
    weir_box_t box;
    if (report(variable ? variable_box(variable, &box) : no_variable()) || !variable)
        return 0;
    const char *text = variable->type == adios_string ? variable->first->value : NULL;
    uint64_t bytes = text ? strlen(text) : type_size(variable->type);
    for (int d = 0; d < box.ndim; d++)
        bytes *= box.count[d];
    return bytes;
}

int adios_set_transform(int64_t handle, const char *transform)
{
    static bool warned;
    variable_t *variable = (variable_t *)(intptr_t)handle;
    const char *warning = NULL;
    int code = variable ? variable_set_transform(variable, transform, &warning) : no_variable();
    if (warning && !warned)
        warn("%s: %s", transform, warning);
    warned |= warning != NULL;
    return report(code);
}

int adios_define_attribute(int64_t handle, const char *name, const char *path,
                           enum ADIOS_DATATYPES type, const char *value, const char *variable)
{
    TAKE_GROUP(handle);
    return report(attribute_parse(group, name, path, type, value, variable));
}

int adios_define_attribute_byvalue(int64_t handle, const char *name, const char *path,
                                   enum ADIOS_DATATYPES type, int count, const void *values)
{
    TAKE_GROUP(handle);
    return report(attribute_define(group, name, path, type, (size_t)MAX(count, 0), values));
}

int adios_delete_attrdefs(int64_t handle)
{
    TAKE_GROUP(handle);
    attributes_clear(group);
    return report(0);
}

/* ---- The schema ---- */

int adios_define_schema_version(int64_t handle, const char *version)
{
    TAKE_GROUP(handle);
    return report(schema_version(group, version));
}

static int of_variable(int64_t handle, const char *variable, const char *key, const char *value)
{
    TAKE_GROUP(handle);
    return report(schema_of_variable(group, variable, key, value));
}

/* `pairs` are keys and their values, and end with a NULL key. */
static int of_mesh(int64_t handle, const char *mesh, const char *const *pairs)
{
    TAKE_GROUP(handle);
    int code = 0;
    for (; !code && *pairs; pairs += 2)
        code = schema_of_mesh(group, mesh, pairs[0], pairs[1]);
    return report(code);
}

#define PAIRS(...) ((const char *[]){__VA_ARGS__, NULL})

static int lacks(const char *what)
{
    return report(fail(err_invalid_argument, "this type of mesh needs %s", what));
}

int adios_define_var_mesh(int64_t group, const char *variable, const char *mesh)
{
    return of_variable(group, variable, "mesh", mesh);
}

int adios_define_var_centering(int64_t group, const char *variable, const char *centering)
{
    return of_variable(group, variable, "centering", centering);
}

int adios_define_var_timesteps(const char *steps, int64_t group, const char *variable)
{
    return of_variable(group, variable, "time-steps", steps);
}

int adios_define_var_timescale(const char *scale, int64_t group, const char *variable)
{
    return of_variable(group, variable, "time-scale", scale);
}

int adios_define_var_timeseriesformat(const char *digits, int64_t group, const char *variable)
{
    return of_variable(group, variable, "time-series-format", digits);
}

int adios_define_var_hyperslab(const char *slab, int64_t group, const char *variable)
{
    return of_variable(group, variable, "hyperslab", slab);
}

int adios_define_mesh_file(int64_t group, const char *mesh, const char *file)
{
    return of_mesh(group, mesh, PAIRS("mesh-file", file));
}

int adios_define_mesh_group(const char *mesh_group, int64_t group, const char *mesh)
{
    return of_mesh(group, mesh, PAIRS("mesh-group", mesh_group));
}

int adios_define_mesh_timevarying(const char *varies, int64_t group, const char *mesh)
{
    return of_mesh(group, mesh, PAIRS("time-varying", varies));
}

int adios_define_mesh_timesteps(const char *steps, int64_t group, const char *mesh)
{
    return of_mesh(group, mesh, PAIRS("time-steps", steps));
}

int adios_define_mesh_timescale(const char *scale, int64_t group, const char *mesh)
{
    return of_mesh(group, mesh, PAIRS("time-scale", scale));
}

int adios_define_mesh_timeseriesformat(const char *digits, int64_t group, const char *mesh)
{
    return of_mesh(group, mesh, PAIRS("time-series-format", digits));
}

int adios_define_mesh_uniform(const char *dimensions, const char *origin, const char *spacing,
                              const char *maximum, const char *nspace, int64_t group,
                              const char *mesh)
{
    if (is_blank(dimensions))
        return lacks("dimensions");
    return of_mesh(group, mesh,
                   PAIRS("type", "uniform", "dimensions", dimensions, "origin", origin, "spacing",
                         spacing, "maximum", maximum, "nspace", nspace));
}

int adios_define_mesh_rectilinear(const char *dimensions, const char *coordinates,
                                  const char *nspace, int64_t group, const char *mesh)
{
    if (is_blank(dimensions) || is_blank(coordinates))
        return lacks("dimensions and coordinates");
    return of_mesh(group, mesh,
                   PAIRS("type", "rectilinear", "dimensions", dimensions, "coordinates",
                         coordinates, "nspace", nspace));
}

int adios_define_mesh_structured(const char *dimensions, const char *points, const char *nspace,
                                 int64_t group, const char *mesh)
{
    if (is_blank(dimensions) || is_blank(points))
        return lacks("dimensions and points");
    return of_mesh(
        group, mesh,
        PAIRS("type", "structured", "dimensions", dimensions, "nspace", nspace, "points", points));
}

int adios_define_mesh_unstructured(const char *points, const char *cells, const char *cell_counts,
                                   const char *cell_types, const char *npoints, const char *nspace,
                                   int64_t handle, const char *mesh)
{
    TAKE_GROUP(handle);
    if (is_blank(points))
        return lacks("points");
    TRY(of_mesh(
        handle, mesh,
        PAIRS("type", "unstructured", "nspace", nspace, "npoints", npoints, "points", points)));
    return report(schema_cells(group, mesh, cell_counts, cells, cell_types));
}

/* ---- What there is ---- */

ADIOS_AVAILABLE_WRITE_METHODS *adios_available_write_methods(void)
{
    list_t names = {0};
    for (const method_kind_t *kind = method_kinds; kind->name; kind++)
        if (kind->engine)
            list_add(&names, (void *)kind->name);
    ADIOS_AVAILABLE_WRITE_METHODS methods = {(int)names.count, (char **)names.items};
    return copy_of(&methods, sizeof methods);
}

void adios_available_write_methods_free(ADIOS_AVAILABLE_WRITE_METHODS *methods)
{
    if (methods)
        free(methods->name);
    free(methods);
}

ADIOS_AVAILABLE_TRANSFORM_METHODS *adios_available_transform_methods(void)
{
    static char *names[] = {"none", "identity", "zlib"};
    static char *descriptions[] = {"no transform", "no transform", "zlib compression"};
    ADIOS_AVAILABLE_TRANSFORM_METHODS methods = {COUNT_OF(names), names, descriptions};
    return copy_of(&methods, sizeof methods);
}

void adios_available_transform_methods_free(ADIOS_AVAILABLE_TRANSFORM_METHODS *methods)
{
    free(methods);
}
