/* Where the steps that fire a module are, once their writer has switched. Firings keep counting,
 * while each file numbers its own steps. */
#ifndef WEIR_FLOW_RUN_COURSE_H
#define WEIR_FLOW_RUN_COURSE_H

#include "base/support.h"

#define NO_STEP UINT64_MAX

/* Steps that lie in a row at one location, up to the next leg's first. */
typedef struct leg {
    uint64_t step, index; /* of the first: among the firings, and at the location */
    uint64_t cause;       /* the last attempt that committed any */
    const char *location; /* NULL for the place that the module names */
} leg_t;

/* All zeros is that of a writer that has never switched, and free(legs.items) frees it. */
typedef struct course {
    ARRAY_OF(leg_t) legs; /* in order, from step 0 */
    uint64_t newest_cause, newest_step;
} course_t;

/* The step that follows the newest. */
uint64_t course_next(const course_t *course);

/* The leg that would begin with `step`. */
leg_t course_find(const course_t *course, uint64_t step);

/* The step that a commit counts as, or NO_STEP if it has been heard before. */
uint64_t course_number(const course_t *course, const char *location, uint64_t index,
                       uint64_t cause);

/* Whether a leg only goes on with the last. */
bool course_leads_to(const course_t *course, leg_t leg);

/* Adds a leg, whose location must last, in place of all from its step on. False if out of memory.
 */
bool course_turn(course_t *course, leg_t leg);

void course_reach(course_t *course, uint64_t step, uint64_t cause);

#endif
