/* An image to draw on. Places are in pixels from the top left corner, and colours are 0xRRGGBB. */
#ifndef WEIR_WEB_PLOT_CANVAS_H
#define WEIR_WEB_PLOT_CANVAS_H

#include "web/print.h"

typedef struct rectangle {
    int left, top, right, bottom; /* the last two are excluded */
} rectangle_t;

typedef struct canvas {
    int width, height;
    unsigned char *pixels; /* red, green and blue */
    unsigned char *ink;    /* how much of each pixel the strokes that are not yet painted cover */
    rectangle_t inked;
} canvas_t;

/* Close it even if this fails. */
weir_status_t canvas_open(canvas_t *canvas, int width, int height);
void canvas_close(canvas_t *canvas);

void canvas_fill(canvas_t *canvas, rectangle_t area, uint32_t colour);

/* Adds a smooth line with round ends to the ink, and paints all the ink that lies in `clip`. */
void canvas_stroke(canvas_t *canvas, double x0, double y0, double x1, double y1, double width);
void canvas_paint(canvas_t *canvas, uint32_t colour, const rectangle_t *clip);

/* Writes a PNG file, which appears whole or not at all. "-" is the standard output. */
weir_status_t canvas_save(const canvas_t *canvas, const char *path);

typedef struct lettering {
    double size;   /* the height of a capital */
    double anchor; /* the part of the text that lies before its place: 0, 0.5 or 1 */
    bool upright;  /* it runs from the bottom to the top */
    double room;   /* unless 0: a longer text is made smaller, and then cut short */
} lettering_t;

/* The place is at half the height of a capital. */
void canvas_text(canvas_t *canvas, double x, double y, const char *text, lettering_t lettering);
double text_width(const char *text, double size);

#endif
