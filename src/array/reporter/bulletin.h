/* Reports the steps that rank 0 publishes at one destination. */
#ifndef WEIR_ARRAY_REPORTER_BULLETIN_H
#define WEIR_ARRAY_REPORTER_BULLETIN_H

#include "array/reporter/reporter.h"
#include "array/view.h"

/* All zeros reports nothing. */
typedef struct bulletin {
    reporter_t *reporter;
    uint64_t place;
    bool is_deferred;
    uint64_t visible; /* the end of the steps that readers can see */

    view_t view;
    uint64_t layout_version;    /* of the view, as last described */
    ARRAY_OF(uint64_t) numbers; /* of its variables */
    ARRAY_OF(uint64_t) shapes;  /* by number: a checksum of what was last said of each */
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
