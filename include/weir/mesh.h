/* Meshes, and variables on them. Both are kept as attributes, so they pass through every engine.
 *
 * Here everything is in the order x, y, z. An array on a grid has x as its last dimension. */
#ifndef WEIR_MESH_H
#define WEIR_MESH_H

#include <weir/array.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_mesh_kind {
    WEIR_UNIFORM = 1,     /* a grid with even spacing */
    WEIR_RECTILINEAR = 2, /* a grid with a list of positions for each axis */
    WEIR_STRUCTURED = 3,  /* a grid with a position for each point */
    WEIR_UNSTRUCTURED = 4 /* a list of points, and a list of cells that join them */
} weir_mesh_kind_t;

/* A cell's corners are in VTK's order. */
typedef enum weir_cell_shape {
    WEIR_NO_CELLS = 0, /* particles */
    WEIR_LINES = 1,
    WEIR_TRIANGLES = 2,
    WEIR_QUADRILATERALS = 3,
    WEIR_TETRAHEDRA = 4,
    WEIR_PYRAMIDS = 5,
    WEIR_WEDGES = 6,
    WEIR_HEXAHEDRA = 7
} weir_cell_shape_t;

typedef enum weir_centering { WEIR_ON_POINTS = 1, WEIR_ON_CELLS = 2 } weir_centering_t;

/* What does not apply to the kind, and the axes that the mesh lacks, are left zero. */
typedef struct weir_mesh {
    size_t size; /* sizeof(weir_mesh_t) */
    const char *name;
    weir_mesh_kind_t kind;

    /* Uniform. A spacing that is left zero is 1. */
    uint64_t points[3];
    double origin[3], spacing[3];

    /* The others: the names of variables, one for each axis. For a structured or unstructured mesh
     * there may instead be just one, with the axes as its last dimension. */
    const char *coordinates[3];

    /* Unstructured: an integer variable with a row for each cell, of points counted from 0. */
    const char *cells;
    weir_cell_shape_t cell_shape;
} weir_mesh_t;

/* One in place: WEIR_MESH("grid", WEIR_UNIFORM, .points = {nx, ny}, .spacing = {dx, dy}) */
#define WEIR_MESH(called, of_kind, ...)                                                            \
    (&(weir_mesh_t){.size = sizeof(weir_mesh_t), .name = (called), .kind = (of_kind), __VA_ARGS__})

/* Declares a mesh, under the same rules as an attribute. Its variables are written like any others.
 * Fails with WEIR_INVALID if a field is missing or does not apply, and then declares nothing. */
WEIR_API weir_status_t weir_set_mesh(weir_writer_t *writer, const weir_mesh_t *mesh);

/* Places a variable on a mesh, under the same rules. It has the shape of the mesh's points or
 * cells, and for a vector or tensor one more dimension at the end. */
WEIR_API weir_status_t weir_set_centering(weir_writer_t *writer, const char *variable,
                                          const char *mesh, weir_centering_t centering);

/* Describes a step's meshes, counting from 0. Set `size` first; the names last as long as the step.
 * Fails with WEIR_NOT_FOUND past the last, WEIR_INVALID for one whose attributes were spoiled, and
 * WEIR_UNSUPPORTED for one from a later Weir. */
WEIR_API weir_status_t weir_get_mesh(const weir_step_t *step, size_t index, weir_mesh_t *mesh);

/* Tells where a variable is placed. Fails with WEIR_NOT_FOUND if it is on no mesh. */
WEIR_API weir_status_t weir_get_centering(const weir_variable_t *variable, const char **mesh,
                                          weir_centering_t *centering);

#ifdef __cplusplus
}
#endif

#endif
