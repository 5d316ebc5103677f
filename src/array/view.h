/* A step as a reader sees it, kept up to date from records that carry only what changed. */
#ifndef WEIR_ARRAY_VIEW_H
#define WEIR_ARRAY_VIEW_H

#include <weir/engine.h>

#include "array/notes.h"
#include "array/route.h"

/* All zeros is an empty one. */
typedef struct view {
    weir_step_t step;
    layout_t layout;
    notes_t notes;
    route_t route;           /* all zeros if the step has none */
    uint64_t layout_version; /* rises whenever `layout` is replaced */

    weir_buffer_t sections[WEIR_SECTION_COUNT];
    unsigned undecoded; /* a bit a section */
    ARRAY_OF(weir_bytes_t) summaries;
    ARRAY_OF(size_t) first_summary; /* of each rank, and then their number */
} view_t;

/* After a failure the view must be updated again before it is used. */
weir_status_t view_update(view_t *view, const weir_record_t *record);

/* The block's encoded statistics, which are empty if none were stored. */
weir_bytes_t view_summary(view_t *view, const weir_block_t *block);

void view_free(view_t *view);

#endif
