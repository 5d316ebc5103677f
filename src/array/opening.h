/* What opening a writer and opening a reader have in common. */
#ifndef WEIR_ARRAY_OPENING_H
#define WEIR_ARRAY_OPENING_H

#include "array/location.h"
#include "array/lookout.h"
#include "array/reporter/reporter.h"

typedef struct opened {
    group_t group;
    locations_t locations;
    weir_options_t options; /* its text is not kept */
    lookout_t lookout;      /* on rank 0 of a writer whose locations reload */
    reporting_t reporting;
    reporter_t *reporter; /* on rank 0, if it reports */
} opened_t;

/* Collective: joins the caller's group and resolves `name`. `status` is what this rank has to
 * report so far. On failure there is nothing to close. */
weir_status_t opened_open(opened_t *opened, const char *name, const weir_options_t *options,
                          unsigned side, weir_status_t status);
void opened_close(opened_t *opened);

/* Collective: what rank 0's `name` and `options` stand for. On failure there is nothing to free. */
weir_status_t locations_share(const group_t *group, const char *name, const weir_options_t *options,
                              unsigned side, locations_t *locations);

weir_opening_t opening_for(const opened_t *opened, const location_t *location);

/* Copies a struct that begins with its size to a caller's, which may be older and shorter. */
weir_status_t sized_give(void *callers, const void *ours, size_t our_size);

#endif
