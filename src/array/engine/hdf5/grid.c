#include "grid.h"

#include <inttypes.h>

static bool is_real_array(const weir_variable_t *variable)
{
    return variable->ndim && variable->type <= WEIR_F64 &&
           (variable->kind == WEIR_GLOBAL || !variable->bytes);
}

static weir_status_t find_array(const grid_t *grid, const weir_step_t *step, const char *name,
                                const weir_variable_t **variable)
{
    *variable = find_variable(step, name);
    if (!*variable)
        return fail(
            WEIR_NOT_FOUND,
            "mesh '%s' needs '%s', which the step lacks; if it is written once, make it constant",
            grid->mesh.name, name);
    if (!is_real_array(*variable))
        return fail(WEIR_INVALID, "mesh '%s' needs '%s' to be a global array of real numbers",
                    grid->mesh.name, name);
    return WEIR_OK;
}

static weir_status_t misshapen(const grid_t *grid, const weir_variable_t *variable,
                               const char *expected)
{
    return fail(WEIR_INVALID, "mesh '%s' needs '%s' to have %s", grid->mesh.name, variable->name,
                expected);
}

static weir_status_t measure_axes(grid_t *grid)
{
    grid->ndim = grid->arrays;
    for (int axis = 0; axis < grid->arrays; axis++) {
        if (grid->coordinates[axis]->ndim != 1)
            return misshapen(grid, grid->coordinates[axis], "one dimension");
        grid->points[grid->ndim - 1 - axis] = grid->coordinates[axis]->shape[0];
    }
    return WEIR_OK;
}

static weir_status_t measure_points(grid_t *grid)
{
    const weir_variable_t *first = grid->coordinates[0];
    bool is_list = grid->mesh.kind == WEIR_UNSTRUCTURED, interleaved = grid->arrays == 1;
    grid->ndim = first->ndim - interleaved;
    if (interleaved && first->bytes && first->shape[grid->ndim] != 2 &&
        first->shape[grid->ndim] != AXES)
        return misshapen(grid, first, "a last dimension of 2 or 3, for the axes");
    if (grid->ndim < 1 || grid->ndim > (is_list ? 1 : AXES))
        return misshapen(grid, first,
                         is_list ? "one dimension of points" : "up to three dimensions of points");
    size_t size = (size_t)grid->ndim * sizeof *grid->points;
    memcpy(grid->points, first->shape, size);
    for (int axis = 1; axis < grid->arrays; axis++)
        if (grid->coordinates[axis]->ndim != grid->ndim ||
            memcmp(grid->coordinates[axis]->shape, grid->points, size) != 0)
            return misshapen(grid, grid->coordinates[axis], "the shape of the other coordinates");
    return WEIR_OK;
}

weir_status_t grid_resolve(grid_t *grid, const weir_step_t *step)
{
    static const int corners[] = {
        [WEIR_NO_CELLS] = 1,   [WEIR_LINES] = 2,    [WEIR_TRIANGLES] = 3, [WEIR_QUADRILATERALS] = 4,
        [WEIR_TETRAHEDRA] = 4, [WEIR_PYRAMIDS] = 5, [WEIR_WEDGES] = 6,    [WEIR_HEXAHEDRA] = 8};
    const weir_mesh_t *mesh = &grid->mesh;
    if (mesh->kind == WEIR_UNIFORM) {
        for (int axis = AXES - 1; axis >= 0; axis--)
            if (mesh->points[axis])
                grid->points[grid->ndim++] = mesh->points[axis];
        return WEIR_OK;
    }
    for (; grid->arrays < AXES && mesh->coordinates[grid->arrays]; grid->arrays++)
        TRY(find_array(grid, step, mesh->coordinates[grid->arrays],
                       &grid->coordinates[grid->arrays]));
    grid->corners = corners[mesh->cell_shape];
    if (mesh->cells) {
        TRY(find_array(grid, step, mesh->cells, &grid->cells));
        if (grid->cells->type > WEIR_U64 || grid->cells->ndim != 2 ||
            grid->cells->shape[1] != (uint64_t)grid->corners)
            return misshapen(grid, grid->cells,
                             "integers: a row for each cell, and a column for each corner");
    }
    return mesh->kind == WEIR_RECTILINEAR ? measure_axes(grid) : measure_points(grid);
}

static uint64_t length_of(const grid_t *grid, weir_centering_t centering, int d)
{
    if (centering == WEIR_ON_POINTS)
        return grid->points[d];
    if (grid->mesh.kind == WEIR_UNSTRUCTURED)
        return grid->cells ? grid->cells->shape[0] : grid->points[0];
    return MAX(grid->points[d], 2) - 1;
}

weir_status_t grid_components(const grid_t *grid, const weir_variable_t *variable,
                              weir_centering_t centering, uint64_t *components)
{
    if (!is_real_array(variable))
        return fail(WEIR_INVALID, "variable '%s' is not a global array of real numbers",
                    variable->name);
    if (variable->ndim != grid->ndim && variable->ndim != grid->ndim + 1)
        return fail(WEIR_INVALID, "variable '%s' has %d dimensions, and mesh '%s' has %d",
                    variable->name, variable->ndim, grid->mesh.name, grid->ndim);
    for (int d = 0; d < grid->ndim; d++)
        if (variable->shape[d] != length_of(grid, centering, d))
            return fail(WEIR_INVALID,
                        "dimension %d of variable '%s' has length %" PRIu64
                        ", where mesh '%s' has %" PRIu64 " %s",
                        d, variable->name, variable->shape[d], grid->mesh.name,
                        length_of(grid, centering, d),
                        centering == WEIR_ON_POINTS ? "points" : "cells");
    *components = variable->ndim > grid->ndim ? variable->shape[grid->ndim] : 1;
    /* Readers disagree on what a matrix is. */
    if (*components > AXES && *components != (uint64_t)AXES * AXES)
        return fail(WEIR_INVALID, "variable '%s' has %" PRIu64 " components, not 1, 2, 3 or 9",
                    variable->name, *components);
    return WEIR_OK;
}
