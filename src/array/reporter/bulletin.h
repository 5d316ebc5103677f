/* Reports the steps that rank 0 publishes at one destination. */
#ifndef WEIR_ARRAY_REPORTER_BULLETIN_H
#define WEIR_ARRAY_REPORTER_BULLETIN_H

#include "array/reporter/attributes.h"
#include "array/view.h"

/* Checksums of what was last said of a variable. */
typedef struct said {
    uint64_t shape, ranks;
} said_t;

typedef struct rank_range {
    double min, max;
} rank_range_t;

/* All zeros reports nothing. */
typedef struct bulletin {
    reporter_t *reporter;
    uint64_t place;
    bool is_deferred;
    uint64_t visible; /* the end of the steps that readers can see */

    view_t view;
    uint64_t layout_version;    /* of the view, as last described */
    ARRAY_OF(uint64_t) numbers; /* of its variables */
    ARRAY_OF(said_t) said;      /* by number */
    ARRAY_OF(rank_range_t) ranges;
    said_attributes_t attributes;
    bool is_current; /* the view is of the last record published, which was no signpost */
} bulletin_t;

/* `reporter` may be NULL. */
void bulletin_open(bulletin_t *bulletin, reporter_t *reporter, const location_t *location,
                   uint64_t first_step, bool in_background);

/* `record` has statistics, and `began` is a clock_wall() from before anyone could see it. */
void bulletin_step(bulletin_t *bulletin, const weir_record_t *record, double began);

/* Readers can now see the steps before `end`. */
void bulletin_visible(bulletin_t *bulletin, uint64_t end);

void bulletin_close(bulletin_t *bulletin, uint64_t end, bool finished);

#endif
