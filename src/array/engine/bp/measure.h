/* The statistics of a block that is being written, in BP's terms. */
#ifndef WEIR_BP_MEASURE_H
#define WEIR_BP_MEASURE_H

#include "array/engine/bp/card.h"

typedef struct bp_bins {
    const char *pattern;
    size_t first, count; /* among the points */
} bp_bins_t;

/* The option `breaks`: which variables have a histogram, and its break points. */
typedef struct bp_breaks {
    char *text;
    ARRAY_OF(bp_bins_t) variables;
    ARRAY_OF(double) points;
} bp_breaks_t;

/* `option` may be NULL. Free the breaks even after a failure. */
weir_status_t bp_breaks_parse(const char *option, bp_breaks_t *breaks);
void bp_breaks_free(bp_breaks_t *breaks);

/* All zeros to begin with. It may be started again for each block. */
typedef struct bp_measure {
    tally_t *tally; /* NULL: there are no statistics */
    uint32_t bitmap;
    tally_t parts[2]; /* real and imaginary */
    const double *breaks;
    size_t break_count;
    ARRAY_OF(uint32_t) frequencies;
} bp_measure_t;

/* `full` asks for the count and sums too. */
weir_status_t bp_measure_start(bp_measure_t *measure, tally_t *tally, bool full,
                               const bp_breaks_t *breaks, const char *variable);

/* Takes whole elements, and copies them to `copy` unless that is NULL. */
void bp_measure_feed(bp_measure_t *measure, const void *data, size_t size, void *copy);

/* Appends the items for a card. Their size does not depend on the elements. */
void bp_measure_encode(const bp_measure_t *measure, bp_draft_t *draft);

void bp_measure_free(bp_measure_t *measure);

#endif
