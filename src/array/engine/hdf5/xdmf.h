/* NAME.xmf, which describes the meshes of NAME.h5, and is whole after each commit. Its troubles are
 * warnings: they never cost a step. */
#ifndef WEIR_HDF5_XDMF_H
#define WEIR_HDF5_XDMF_H

#include <stdio.h>

#include "grid.h"
#include "views.h"

typedef struct xdmf xdmf_t;

weir_status_t xdmf_open(xdmf_t **xdmf, store_t *store);

/* Once the step's datasets are written. It may add views to the HDF5 file, and fails if that does.
 */
weir_status_t xdmf_describe(xdmf_t *xdmf, const weir_step_t *step);

/* Once the step is committed. */
void xdmf_publish(xdmf_t *xdmf);

/* `xdmf` may be NULL. */
void xdmf_close(xdmf_t *xdmf);

/* ---- The XML itself ---- */

typedef struct markup {
    FILE *out;
    views_t views;
    weir_status_t status; /* the first failure of the HDF5 file */
} markup_t;

void markup_geometry(markup_t *markup, const grid_t *grid);
void markup_variable(markup_t *markup, const grid_t *grid, const weir_variable_t *variable,
                     weir_centering_t centering, uint64_t components);

/* Writes any bytes as text. What XML cannot hold becomes U+FFFD. */
void markup_text(FILE *out, const char *text);

#endif
