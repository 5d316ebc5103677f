/* Checks a mesh, and what is placed on it, against the arrays of a step. */
#ifndef WEIR_HDF5_GRID_H
#define WEIR_HDF5_GRID_H

#include "plugin.h"

enum { AXES = 3 };

typedef struct grid {
    weir_mesh_t mesh;
    int ndim;              /* of an array of its points */
    uint64_t points[AXES]; /* the shape of that array, so x is last */
    int arrays;
    const weir_variable_t *coordinates[AXES], *cells;
    int corners; /* of a cell of an unstructured mesh */
} grid_t;

/* Set the mesh and zero the rest. Fails with WEIR_NOT_FOUND if the step lacks one of its variables,
 * and with WEIR_INVALID if they do not fit together. */
weir_status_t grid_resolve(grid_t *grid, const weir_step_t *step);

/* The values that a variable has at each point or cell. Fails with WEIR_INVALID. */
weir_status_t grid_components(const grid_t *grid, const weir_variable_t *variable,
                              weir_centering_t centering, uint64_t *components);

#endif
