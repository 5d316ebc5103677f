/* Lines or a field, with axes and labels. */
#ifndef WEIR_WEB_PLOT_FIGURE_H
#define WEIR_WEB_PLOT_FIGURE_H

#include "web/plot/canvas.h"

typedef struct figure {
    const char *title, *x_label, *y_label, *value_label;
    double min, max; /* of the values' scale */
    size_t columns, rows;
    const double *x, *y;
    const double *values;     /* a row after another */
    const double *low, *high; /* of a line: the band around it, or NULL */
    bool has_legend;          /* they are the min, max and mean */
    bool y_points_down;
} figure_t;

void figure_draw_line(canvas_t *canvas, const figure_t *figure);

/* `colour_map` is one of colours.h. */
void figure_draw_field(canvas_t *canvas, const figure_t *figure, int colour_map);

#endif
