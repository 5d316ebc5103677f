#include "define.h"

#include <stdio.h>

/* Whole chunks are written once, so libnetcdf's 16 MiB for each variable would be wasted. */
enum { CACHE_BYTES = 16 << 10, CACHE_SLOTS = 7, DEFLATE_LEVEL = 1 };

weir_status_t define_groups(const dataset_t *dataset, const char **name, int *group)
{
    const char *path = *name;
    *name += **name == '/';
    *group = dataset->id;
    for (const char *slash; (slash = strchr(*name, '/')); *name = slash + 1) {
        char part[NC_MAX_NAME + 2]; /* long enough to be refused */
        snprintf(part, sizeof part, "%.*s", (int)(slash - *name), *name);
        int parent = *group;
        if (nc_inq_grp_ncid(parent, part, group) != NC_NOERR)
            TRY(check(nc_def_grp(parent, part, group), "cannot make the group of", path));
    }
    /* libnetcdf does not check the length of every kind of name. */
    return check(strlen(*name) < NC_MAX_NAME ? NC_NOERR : NC_EMAXNAME, "cannot define", path);
}

static weir_status_t define_dimension(const dataset_t *dataset, dimension_t *dimension)
{
    const char *name = dimension->name;
    int group;
    TRY(define_groups(dataset, &name, &group));
    return check(nc_def_dim(group, name, dimension->length, &dimension->id[dataset->stage]),
                 "cannot define dimension", dimension->name);
}

static int define_storage(const dataset_t *dataset, const field_t *field, int group, int id)
{
    bool deflate = dataset->deflate && field->ndim > field->stepped && field->type != WEIR_STRING;
    if (!field->stepped && !deflate)
        return NC_NOERR;
    int code = nc_def_var_chunking(group, id, NC_CHUNKED, field->chunk);
    if (code == NC_NOERR && deflate)
        code = nc_def_var_deflate(group, id, NC_SHUFFLE, 1, DEFLATE_LEVEL);
    return code == NC_NOERR ? nc_set_var_chunk_cache(group, id, CACHE_BYTES, CACHE_SLOTS, 1) : code;
}

static weir_status_t define_field(const dataset_t *dataset, field_t *field)
{
    const char *name = field->name;
    int *group = &field->group[dataset->stage], *id = &field->id[dataset->stage];
    int dimensions[FIELD_MAX_DIMS];
    for (int d = 0; d < field->ndim; d++)
        dimensions[d] = field->dimensions[d]->id[dataset->stage];
    TRY(define_groups(dataset, &name, group));
    int code = nc_def_var(*group, name, type_to_netcdf(field->type), field->ndim, dimensions, id);
    if (code == NC_NOERR)
        code = define_storage(dataset, field, *group, *id);
    return check(code, "cannot define variable", field->name);
}

weir_status_t define_schema(const dataset_t *dataset, schema_t *schema, schema_size_t from,
                            schema_size_t to)
{
    for (size_t i = from.dimensions; i < to.dimensions; i++)
        TRY(define_dimension(dataset, schema->dimensions.items[i]));
    for (size_t i = from.fields; i < to.fields; i++)
        TRY(define_field(dataset, schema->fields.items[i]));
    return WEIR_OK;
}
