/* Meshes, from the attributes of ADIOS's schema. */
#include "config/schema.h"
#include "outcome.h"
#include "read/inquire.h"

enum { MOST_ITEMS = 64 };

typedef struct mesh {
    ADIOS_MESH shown;
    list_t owned;
    file_t *file; /* while it is being read */
} mesh_t;

static void *take(mesh_t *mesh, size_t count, size_t size)
{
    return list_add(&mesh->owned, zeroed(count, size));
}

/* An attribute of the mesh as text, or NULL. `item` numbers one of a list, or is -1. */
static char *text_of(mesh_t *mesh, const char *key, int item)
{
    const weir_attribute_t *attribute;
    char *name = text_format(SCHEMA "%s/%s", mesh->shown.name, key);
    if (item >= 0)
        text_append(&name, "%d", item);
    int code = attribute_find(mesh->file, name, &attribute);
    free(name);
    if (code || !attribute->count)
        return NULL;
    if (attribute->type == WEIR_STRING)
        return list_add(&mesh->owned, text_copy(*(const char *const *)attribute->data));
    /* With an exponent and no decimal mark, which depends on the locale. */
    return list_add(
        &mesh->owned,
        text_format("%.0Lfe-20",
                    number_at(type_from_weir(attribute->type), attribute->data, 0) * 1e20L));
}

/* The items KEY0, KEY1 and so on. */
static char **texts_of(mesh_t *mesh, const char *key, int *count)
{
    char **texts = take(mesh, MOST_ITEMS, sizeof *texts);
    for (*count = 0; *count < MOST_ITEMS && (texts[*count] = text_of(mesh, key, *count));)
        ++*count;
    return texts;
}

/* `text` is a number, or names a scalar. */
static int evaluate(mesh_t *mesh, const char *text, double *value)
{
    const entry_t *entry;
    ADIOS_VARINFO *info;
    if (parse_real(text, value))
        return 0;
    if (catalog_variable(&mesh->file->catalog, text, &entry) || entry->ndim)
        return fail(err_no_matching_mesh_var, "mesh '%s' needs the scalar '%s'", mesh->shown.name,
                    text);
    TRY(info_make(mesh->file, entry, &info));
    *value = (double)number_at(info->type, info->value, 0);
    adios_free_varinfo(info);
    return 0;
}

static int evaluate_count(mesh_t *mesh, const char *text, uint64_t *count)
{
    double value;
    TRY(evaluate(mesh, text, &value));
    *count = (uint64_t)(MIN(MAX(value, 0), 1e18) + 0.5);
    return 0;
}

static int read_dimensions(mesh_t *mesh, int *ndim, uint64_t **dimensions)
{
    char **texts = texts_of(mesh, "dimensions", ndim);
    *dimensions = take(mesh, (size_t)*ndim, sizeof **dimensions);
    for (int d = 0; d < *ndim; d++)
        TRY(evaluate_count(mesh, texts[d], &(*dimensions)[d]));
    return *ndim ? 0
                 : fail(err_dimension_required, "mesh '%s' has no dimensions", mesh->shown.name);
}

static int read_uniform(mesh_t *mesh)
{
    MESH_UNIFORM *grid = mesh->shown.uniform = take(mesh, 1, sizeof *grid);
    TRY(read_dimensions(mesh, &grid->num_dimensions, &grid->dimensions));
    size_t ndim = (size_t)grid->num_dimensions;
    grid->origins = take(mesh, ndim, sizeof(double));
    grid->spacings = take(mesh, ndim, sizeof(double));
    grid->maximums = take(mesh, ndim, sizeof(double));
    for (int d = 0; d < grid->num_dimensions; d++) {
        const char *origin = text_of(mesh, "origins", d), *spacing = text_of(mesh, "spacings", d),
                   *maximum = text_of(mesh, "maximums", d);
        double intervals = (double)MAX(grid->dimensions[d], 1) - 1;
        TRY(evaluate(mesh, origin ? origin : "0", &grid->origins[d]));
        TRY(evaluate(mesh, spacing ? spacing : "1", &grid->spacings[d]));
        grid->maximums[d] = grid->origins[d] + grid->spacings[d] * intervals;
        if (maximum)
            TRY(evaluate(mesh, maximum, &grid->maximums[d]));
        if (maximum && !spacing && intervals > 0)
            grid->spacings[d] = (grid->maximums[d] - grid->origins[d]) / intervals;
    }
    return 0;
}

/* `stem` is coords or points. *count is the number of variables. */
static int read_coordinates(mesh_t *mesh, const char *stem, char ***names, int *count)
{
    char *several = text_format("%s-multi-var", stem), *single = text_format("%s-single-var", stem);
    *names = texts_of(mesh, several, count);
    if (!*count && (**names = text_of(mesh, single, -1)))
        *count = 1;
    free(several);
    free(single);
    return *count
               ? 0
               : fail(err_no_matching_mesh_var, "mesh '%s' names no coordinates", mesh->shown.name);
}

static int read_nspace(mesh_t *mesh, int otherwise, int *nspace)
{
    const char *text = text_of(mesh, "nspace", -1);
    uint64_t count = (uint64_t)otherwise;
    if (text)
        TRY(evaluate_count(mesh, text, &count));
    *nspace = (int)MIN(count, MOST_ITEMS);
    return 0;
}

static int read_rectilinear(mesh_t *mesh)
{
    MESH_RECTILINEAR *grid = mesh->shown.rectilinear = take(mesh, 1, sizeof *grid);
    int count;
    TRY(read_dimensions(mesh, &grid->num_dimensions, &grid->dimensions));
    TRY(read_coordinates(mesh, "coords", &grid->coordinates, &count));
    grid->use_single_var = count == 1;
    return 0;
}

static int read_structured(mesh_t *mesh)
{
    MESH_STRUCTURED *grid = mesh->shown.structured = take(mesh, 1, sizeof *grid);
    int count;
    TRY(read_dimensions(mesh, &grid->num_dimensions, &grid->dimensions));
    TRY(read_coordinates(mesh, "points", &grid->points, &count));
    grid->use_single_var = count == 1;
    return read_nspace(mesh, grid->num_dimensions, &grid->nspaces);
}

static int read_cells(mesh_t *mesh, MESH_UNSTRUCTURED *grid)
{
    static const char *const types[] = {"p", "lin", "tri", "quad", "hex", "pri", "tet", "pyr"};
    char **counts = texts_of(mesh, "ccount", &grid->ncsets);
    bool is_single = !grid->ncsets;
    if (is_single && (*counts = text_of(mesh, "ccount", -1)))
        grid->ncsets = 1;
    grid->ccounts = take(mesh, MOST_ITEMS, sizeof *grid->ccounts);
    grid->cdata = take(mesh, MOST_ITEMS, sizeof *grid->cdata);
    grid->ctypes = take(mesh, MOST_ITEMS, sizeof *grid->ctypes);
    for (int set = 0; set < grid->ncsets; set++) {
        const char *type = text_of(mesh, "ctype", is_single ? -1 : set);
        grid->cdata[set] = text_of(mesh, "cdata", is_single ? -1 : set);
        TRY(evaluate_count(mesh, counts[set], &grid->ccounts[set]));
        for (size_t i = 0; type && i < COUNT_OF(types); i++)
            if (strncasecmp(type, types[i], strlen(types[i])) == 0)
                grid->ctypes[set] = (enum ADIOS_CELL_TYPE)(ADIOS_CELL_PT + i);
        if (!grid->ctypes[set] || !grid->cdata[set])
            return fail(err_mesh_unstructured_invalid_ctype,
                        "mesh '%s': set %d of its cells lacks its variable or a known type",
                        mesh->shown.name, set);
    }
    return 0;
}

static int read_unstructured(mesh_t *mesh)
{
    MESH_UNSTRUCTURED *grid = mesh->shown.unstructured = take(mesh, 1, sizeof *grid);
    const entry_t *points;
    TRY(read_coordinates(mesh, "points", &grid->points, &grid->nvar_points));
    if (catalog_variable(&mesh->file->catalog, grid->points[0], &points) || !points->ndim)
        return fail(err_mesh_unstructured_invalid_points, "mesh '%s' needs the array '%s'",
                    mesh->shown.name, grid->points[0]);
    TRY(read_nspace(mesh,
                    points->ndim > 1 ? (int)MIN(points->dims[1], MOST_ITEMS) : grid->nvar_points,
                    &grid->nspaces));
    bool is_interleaved = grid->nvar_points == 1 && points->ndim == 1 && grid->nspaces;
    grid->npoints = is_interleaved ? points->dims[0] / (uint64_t)grid->nspaces : points->dims[0];
    const char *npoints = text_of(mesh, "npoints", -1);
    if (npoints)
        TRY(evaluate_count(mesh, npoints, &grid->npoints));
    return read_cells(mesh, grid);
}

static int read_mesh(mesh_t *mesh)
{
    static const struct {
        const char *name;
        int (*read)(mesh_t *mesh);
    } types[] = {{"uniform", read_uniform},
                 {"structured", read_structured},
                 {"rectilinear", read_rectilinear},
                 {"unstructured", read_unstructured}};
    const char *type = text_of(mesh, "type", -1), *varies = text_of(mesh, "time-varying", -1);
    mesh->shown.time_varying = varies && strcasecmp(varies, "yes") == 0;
    for (size_t i = 0; type && i < COUNT_OF(types); i++)
        if (strcasecmp(type, types[i].name) == 0) {
            mesh->shown.type = (enum ADIOS_MESH_TYPE)(ADIOS_MESH_UNIFORM + i);
            return types[i].read(mesh);
        }
    return fail(err_mesh_missing, "%s has no mesh '%s' of a known type", mesh->file->shown.path,
                mesh->shown.name);
}

ADIOS_MESH *adios_inq_mesh_byid(ADIOS_FILE *shown, int id)
{
    TAKE_FILE(shown, NULL);
    if (id < 0 || id >= shown->nmeshes) {
        report(fail(err_mesh_missing, "there are %d meshes, so none is number %d", shown->nmeshes,
                    id));
        return NULL;
    }
    mesh_t *mesh = zeroed(1, sizeof *mesh);
    mesh->file = file;
    mesh->shown.id = id;
    mesh->shown.name = list_add(&mesh->owned, text_copy(shown->mesh_namelist[id]));
    mesh->shown.file_name = text_of(mesh, "mesh-file", -1);
    if (mesh->shown.file_name || !report(read_mesh(mesh)))
        return &mesh->shown;
    adios_free_meshinfo(&mesh->shown);
    return NULL;
}

int adios_complete_meshinfo(ADIOS_FILE *data_file, ADIOS_FILE *mesh_file, ADIOS_MESH *shown)
{
    (void)data_file;
    TAKE_FILE(mesh_file, adios_errno);
    if (!shown)
        return report(fail(err_mesh_missing, "the mesh is NULL"));
    ((mesh_t *)shown)->file = file;
    return report(read_mesh((mesh_t *)shown));
}

void adios_free_meshinfo(ADIOS_MESH *mesh)
{
    if (mesh)
        list_free(&((mesh_t *)mesh)->owned, free);
    free(mesh);
}

static const char *schema_text(file_t *file, const entry_t *entry, const char *key)
{
    const weir_attribute_t *attribute;
    char *name = text_format("%s/adios_schema%s", entry->name, key);
    bool exists = !attribute_find(file, name, &attribute) && attribute->type == WEIR_STRING &&
                  attribute->count;
    free(name);
    return exists ? *(const char *const *)attribute->data : NULL;
}

int adios_inq_var_meshinfo(ADIOS_FILE *shown, ADIOS_VARINFO *info)
{
    TAKE_FILE(shown, adios_errno);
    const entry_t *entry;
    int code = info_entry(file, info, &entry);
    if (code)
        return report(code);
    const char *name = schema_text(file, entry, "");
    int id = 0;
    while (name && id < shown->nmeshes && strcmp(shown->mesh_namelist[id], name) != 0)
        id++;
    if (!name || id == shown->nmeshes)
        return report_quietly(
            fail(err_mesh_missing, "'%s' lies on no mesh of this file", entry->name));
    const char *centering = schema_text(file, entry, "/centering");
    info->meshinfo = info_take((info_t *)info, 1, sizeof *info->meshinfo);
    *info->meshinfo =
        (ADIOS_VARMESH){id, centering && strcasecmp(centering, "cell") == 0 ? cell : point};
    return 0;
}
