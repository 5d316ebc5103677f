/* Filters by name. */
#ifndef WEIR_OVERLAY_CATALOG_H
#define WEIR_OVERLAY_CATALOG_H

#include "overlay/filter/vertex.h"

extern const filter_t sync_wave_filter, sync_tag_wave_filter, sync_tag_filter, sync_batch_filter,
    sync_tag_batch_filter, sum_filter, min_filter, max_filter, mean_filter, histogram_filter,
    top_filter, concat_filter, gather_filter, group_filter, merge_filter;

/* Stand in for the wave filters at a join that has a batch within its branches. */
extern const filter_t waiting_wave_filter, waiting_tag_wave_filter;

/* Runs whichever filter is vertex->user. */
extern const filter_t user_filter;

/* Whether it begins as only the built-in filters' names may. */
bool name_is_reserved(const char *name);

/* NULL if there is none. */
const filter_t *built_in_filter(const char *name);

/* Sets the vertex's `filter` and `user`, or fails with the nearest known name. */
weir_status_t filters_find(const filters_t *filters, const char *name, vertex_t *vertex);

#endif
