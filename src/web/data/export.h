/* A selection as a file, made a piece at a time. Each format has a file and a table. */
#ifndef WEIR_WEB_DATA_EXPORT_H
#define WEIR_WEB_DATA_EXPORT_H

#include "web/data/axis.h"

typedef struct export export_t;

/* All but `begin` and `slab` may be NULL. Each appends to `out`. */
typedef struct export_format {
    const char *name, *ending, *media_type;
    weir_status_t (*begin)(export_t *export, weir_buffer_t *out);
    /* The coordinates of some elements of a kept dimension. They come before any step. */
    void (*coordinates)(const double *values, size_t count, weir_buffer_t *out);
    void (*begin_step)(const export_t *export, weir_buffer_t *out);
    weir_status_t (*slab)(export_t *export, const region_t *slab, const void *data,
                          weir_buffer_t *out);
    void (*end_step)(const export_t *export, weir_buffer_t *out);
} export_format_t;

extern const export_format_t csv_format, npy_format, netcdf_format;

struct export
{
    const export_format_t *format;
    quantity_t quantity;
    steps_t steps; /* that are left */
    bool has_step_axis;

    /* From export_survey(). */
    region_t region;
    weir_type_t type;
    uint64_t step_count;

    bool has_begun;
    int axes_done;
    uint64_t steps_done, done;
};

/* Counts the steps that have the quantity, since the others are left out, and goes to the first.
 * Fails if there is none, or if they differ in shape or type. */
weir_status_t export_survey(export_t *export, const char *select);

/* Appends the next piece, or gives WEIR_END. */
weir_status_t export_next(export_t *export, weir_buffer_t *out);

/* A cell that is empty for NaN. */
void csv_number(weir_buffer_t *out, double value);

#endif
