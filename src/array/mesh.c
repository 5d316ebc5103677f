/* Between a mesh and the attributes `mesh.NAME.FIELD`, which docs/arrays/meshes.md lists. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <weir/mesh.h>

#include "array/opening.h"
#include "base/support.h"

#define PREFIX "mesh."

enum { AXES = 3, MESH_VERSION = 1, LONGEST_NAME = 200 };

static const char *const kinds[] = {"",           "uniform",      "rectilinear",
                                    "structured", "unstructured", NULL};
static const char *const shapes[] = {"none",           "lines",      "triangles",
                                     "quadrilaterals", "tetrahedra", "pyramids",
                                     "wedges",         "hexahedra",  NULL};
static const char *const centerings[] = {"", "points", "cells", NULL};

typedef struct key {
    char s[LONGEST_NAME + 32];
} mesh_key_t;

static mesh_key_t key_of(const weir_mesh_t *mesh, const char *field)
{
    mesh_key_t key;
    snprintf(key.s, sizeof key.s, PREFIX "%s.%s", mesh->name, field);
    return key;
}

static size_t axes_of(const weir_mesh_t *mesh)
{
    size_t axes = 0;
    while (axes < AXES &&
           (mesh->kind == WEIR_UNIFORM ? mesh->points[axes] > 0 : mesh->coordinates[axes] != NULL))
        axes++;
    return axes;
}

static const char *problem_of_axis(const weir_mesh_t *mesh, size_t axis)
{
    bool has_spacing = mesh->points[axis] || mesh->origin[axis] != 0 || mesh->spacing[axis] != 0;
    if (mesh->kind == WEIR_UNIFORM && mesh->coordinates[axis])
        return "is uniform, and so takes no coordinates";
    if (mesh->kind != WEIR_UNIFORM && has_spacing)
        return "is not uniform, and so takes no points, origin or spacing";
    if (axis >= axes_of(mesh) && (has_spacing || mesh->coordinates[axis]))
        return "leaves out an axis that it needs; they go x, y, z";
    if (!isfinite(mesh->origin[axis]) || !isfinite(mesh->spacing[axis]))
        return "has an origin or spacing that is not finite";
    return NULL;
}

static const char *problem_of(const weir_mesh_t *mesh)
{
    if (mesh->kind < WEIR_UNIFORM || mesh->kind > WEIR_UNSTRUCTURED)
        return "has no known kind";
    if (!axes_of(mesh))
        return mesh->kind == WEIR_UNIFORM ? "needs its number of points along x"
                                          : "needs coordinates";
    for (size_t axis = 0; axis < AXES; axis++)
        if (problem_of_axis(mesh, axis))
            return problem_of_axis(mesh, axis);
    if (mesh->kind != WEIR_UNSTRUCTURED && (mesh->cells || mesh->cell_shape))
        return "is a grid, and so takes no cells";
    if ((unsigned)mesh->cell_shape > WEIR_HEXAHEDRA)
        return "has no known cell shape";
    return !mesh->cells != !mesh->cell_shape ? "needs both cells and a cell shape, or neither"
                                             : NULL;
}

static weir_status_t check_name(const char *name)
{
    if (!name || !*name || strlen(name) > LONGEST_NAME)
        return fail(WEIR_INVALID, "a mesh needs a name of 1 to %d bytes", LONGEST_NAME);
    return WEIR_OK;
}

static weir_status_t check_mesh(const weir_mesh_t *mesh)
{
    TRY(check_name(mesh->name));
    const char *problem = problem_of(mesh);
    return problem ? fail(WEIR_INVALID, "mesh '%s' %s", mesh->name, problem) : WEIR_OK;
}

static weir_status_t set_axes(weir_writer_t *writer, const weir_mesh_t *mesh, const char *field,
                              weir_type_t type, const void *values)
{
    mesh_key_t key = key_of(mesh, field);
    return weir_set_attribute(writer, NULL,
                              &(weir_attribute_t){key.s, type, true, axes_of(mesh), values});
}

static void default_spacing(weir_mesh_t *mesh)
{
    for (size_t axis = 0; axis < axes_of(mesh); axis++)
        mesh->spacing[axis] = mesh->spacing[axis] != 0 ? mesh->spacing[axis] : 1;
}

weir_status_t weir_set_mesh(weir_writer_t *writer, const weir_mesh_t *given)
{
    if (!given || given->size < sizeof *given)
        return fail(WEIR_INVALID, "the mesh is NULL, or its size is not set; use WEIR_MESH()");
    weir_mesh_t mesh = *given;
    TRY(check_mesh(&mesh));
    mesh_key_t version = key_of(&mesh, "version");
    TRY(weir_set_text(writer, NULL, key_of(&mesh, "name").s, mesh.name));
    TRY(weir_set_attribute(
        writer, NULL,
        &(weir_attribute_t){version.s, WEIR_I32, false, 1, &(int32_t){MESH_VERSION}}));
    TRY(weir_set_text(writer, NULL, key_of(&mesh, "kind").s, kinds[mesh.kind]));
    if (mesh.kind == WEIR_UNIFORM) {
        default_spacing(&mesh);
        TRY(set_axes(writer, &mesh, "points", WEIR_U64, mesh.points));
        TRY(set_axes(writer, &mesh, "origin", WEIR_F64, mesh.origin));
        return set_axes(writer, &mesh, "spacing", WEIR_F64, mesh.spacing);
    }
    if (mesh.kind == WEIR_UNSTRUCTURED)
        TRY(weir_set_text(writer, NULL, key_of(&mesh, "cell_shape").s, shapes[mesh.cell_shape]));
    if (mesh.cells)
        TRY(weir_set_text(writer, NULL, key_of(&mesh, "cells").s, mesh.cells));
    return set_axes(writer, &mesh, "coordinates", WEIR_STRING, (const void *)mesh.coordinates);
}

weir_status_t weir_set_centering(weir_writer_t *writer, const char *variable, const char *mesh,
                                 weir_centering_t centering)
{
    TRY(check_name(mesh));
    if (!variable || (centering != WEIR_ON_POINTS && centering != WEIR_ON_CELLS))
        return fail(WEIR_INVALID,
                    "name a variable, and WEIR_ON_POINTS or WEIR_ON_CELLS of mesh '%s'", mesh);
    TRY(weir_set_text(writer, variable, "mesh", mesh));
    return weir_set_text(writer, variable, "centering", centerings[centering]);
}

static const weir_attribute_t *find(const weir_attribute_t *const *attributes, size_t count,
                                    const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(attributes[i]->name, name) == 0)
            return attributes[i];
    return NULL;
}

static const weir_attribute_t *field_of(const weir_step_t *step, const weir_mesh_t *mesh,
                                        const char *field)
{
    return find(step->attributes, step->attribute_count, key_of(mesh, field).s);
}

static const char *text_of(const weir_attribute_t *attribute, size_t index)
{
    return attribute && attribute->type == WEIR_STRING && index < attribute->count
               ? ((const char *const *)attribute->data)[index]
               : NULL;
}

/* The word's position, or -1. */
static int choice_of(const weir_attribute_t *attribute, const char *const *words)
{
    const char *word = text_of(attribute, 0);
    for (int i = 0; word && words[i]; i++)
        if (word_is(word, strlen(word), words[i]))
            return i;
    return -1;
}

/* Another program may have set these, in any real type. */
static weir_status_t get_numbers(const weir_step_t *step, const weir_mesh_t *mesh,
                                 const char *field, weir_type_t type, void *out)
{
    const weir_attribute_t *list = field_of(step, mesh, field);
    if (!list)
        return WEIR_OK;
    if (list->type > WEIR_F64 || list->count > AXES)
        return fail(WEIR_INVALID, "attribute '%s' must be at most %d real numbers", list->name,
                    AXES);
    row_t from = {(char *)list->data, (int64_t)weir_type_size(list->type), list->type};
    return status_context(
        convert_row((row_t){out, (int64_t)weir_type_size(type), type}, from, list->count),
        "attribute '%s'", list->name);
}

static weir_status_t decode(const weir_step_t *step, weir_mesh_t *mesh)
{
    uint64_t version[AXES] = {0};
    TRY(get_numbers(step, mesh, "version", WEIR_U64, version));
    if (version[0] > MESH_VERSION)
        return fail(WEIR_UNSUPPORTED, "mesh '%s' was declared by a later Weir", mesh->name);
    mesh->kind = (weir_mesh_kind_t)choice_of(field_of(step, mesh, "kind"), kinds);
    if (mesh->kind == WEIR_UNIFORM) {
        TRY(get_numbers(step, mesh, "points", WEIR_U64, mesh->points));
        TRY(get_numbers(step, mesh, "origin", WEIR_F64, mesh->origin));
        TRY(get_numbers(step, mesh, "spacing", WEIR_F64, mesh->spacing));
        default_spacing(mesh);
    }
    for (size_t axis = 0; mesh->kind != WEIR_UNIFORM && axis < AXES; axis++)
        mesh->coordinates[axis] = text_of(field_of(step, mesh, "coordinates"), axis);
    if (mesh->kind == WEIR_UNSTRUCTURED)
        mesh->cell_shape = (weir_cell_shape_t)choice_of(field_of(step, mesh, "cell_shape"), shapes);
    if (mesh->cell_shape)
        mesh->cells = text_of(field_of(step, mesh, "cells"), 0);
    return check_mesh(mesh);
}

weir_status_t weir_get_mesh(const weir_step_t *step, size_t index, weir_mesh_t *result)
{
    if (!step || !result)
        return fail(WEIR_INVALID, "weir_get_mesh() needs a step, and somewhere to put the mesh");
    size_t found = 0;
    for (size_t i = 0; i < step->attribute_count; i++) {
        weir_mesh_t mesh = {.size = sizeof mesh, .name = text_of(step->attributes[i], 0)};
        if (!mesh.name || strlen(mesh.name) > LONGEST_NAME ||
            strcmp(step->attributes[i]->name, key_of(&mesh, "name").s) != 0 || found++ < index)
            continue;
        TRY(decode(step, &mesh));
        return sized_give(result, &mesh, sizeof mesh);
    }
    return fail(WEIR_NOT_FOUND, "there is no mesh %zu: the step has %zu", index, found);
}

weir_status_t weir_get_centering(const weir_variable_t *variable, const char **mesh,
                                 weir_centering_t *centering)
{
    if (!variable || !mesh || !centering)
        return fail(WEIR_INVALID, "weir_get_centering() was given NULL");
    int choice =
        choice_of(find(variable->attributes, variable->attribute_count, "centering"), centerings);
    *mesh = text_of(find(variable->attributes, variable->attribute_count, "mesh"), 0);
    if (!*mesh || choice <= 0)
        return fail(WEIR_NOT_FOUND, "variable '%s' is on no mesh", variable->name);
    *centering = (weir_centering_t)choice;
    return WEIR_OK;
}
