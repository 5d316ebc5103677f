#include "plate.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each row has the plate's left and right edge beside it. */
double *strip_row(const strip_t *strip, size_t row)
{
    return strip->now + row * (strip->columns + 2) + 1;
}

bool strip_open(strip_t *strip, int index, int count, size_t columns)
{
    size_t first = (size_t)PLATE_ROWS * (size_t)index / (size_t)count;
    size_t rows = (size_t)PLATE_ROWS * ((size_t)index + 1) / (size_t)count - first;
    size_t width = columns + 2;
    *strip = (strip_t){first, rows, columns, calloc((rows + 2) * width, sizeof(double)),
                       calloc((rows + 2) * width, sizeof(double))};
    if (!strip->now || !strip->next)
        return false;
    /* The right edge warms from 0 to 100 going down, and the lower edge going right. The inside
     * starts uneven, so that every row that is exchanged matters from the first sweep. */
    for (size_t row = 0; row < rows + 2; row++)
        for (size_t column = 0; column < width; column++) {
            size_t y = first + row;
            bool inside = y > 0 && y <= PLATE_ROWS && column > 0 && column <= columns;
            strip->now[row * width + column] = strip->next[row * width + column] =
                inside
                    ? (double)((7 * y + 3 * column) % 50)
                    : 100.0 * (double)y / (PLATE_ROWS + 1) * (double)column / (double)(width - 1);
        }
    return true;
}

void strip_close(strip_t *strip)
{
    free(strip->now);
    free(strip->next);
}

void strip_sweep(strip_t *strip)
{
    size_t width = strip->columns + 2;
    double *restrict now = strip->now, *restrict next = strip->next;
    for (size_t row = 1; row <= strip->rows; row++)
        for (size_t at = row * width + 1; at < (row + 1) * width - 1; at++)
            next[at] = 0.25 * (now[at - width] + now[at + width] + now[at - 1] + now[at + 1]);
    strip->now = next;
    strip->next = now;
}

bool strip_save(const strip_t *strip, const char *path)
{
    size_t bytes = strip->columns * sizeof(double);
    int file = open(path, O_WRONLY | O_CREAT, 0666);
    bool saved = file >= 0 && ftruncate(file, (off_t)(PLATE_ROWS * bytes)) == 0;
    for (size_t row = 0; saved && row < strip->rows; row++)
        saved = pwrite(file, strip_row(strip, row + 1), bytes,
                       (off_t)((strip->first + row) * bytes)) == (ssize_t)bytes;
    if ((file >= 0 && close(file) != 0) || !saved) {
        perror(path);
        return false;
    }
    return true;
}
