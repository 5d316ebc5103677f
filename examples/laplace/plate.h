/* Laplace's equation on a plate, by Jacobi's method. A strip is some of the plate's rows, with one
 * more above and below: the plate's edge, or a neighbour's nearest row. */
#ifndef PLATE_H
#define PLATE_H

#include <stdbool.h>
#include <stddef.h>

enum { PLATE_ROWS = 1000, PLATE_COLUMNS = 1000, PLATE_SWEEPS = 100 };

typedef struct strip {
    size_t first, rows, columns;
    double *now, *next;
} strip_t;

/* The strip `index` of `count`, as it starts. False if there is no memory. */
bool strip_open(strip_t *strip, int index, int count, size_t columns);
void strip_close(strip_t *strip);

/* Its own rows are 1 to `rows`. */
double *strip_row(const strip_t *strip, size_t row);

/* Replaces each value with the mean of its four neighbours. */
void strip_sweep(strip_t *strip);

/* Writes its rows at their place in a file of the plate's doubles. */
bool strip_save(const strip_t *strip, const char *path);

#endif
