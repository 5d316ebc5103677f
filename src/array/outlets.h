/* A writer's destinations, and how they change while it runs: outlets.c keeps them, and switch.c
 * takes up a new list. Every call that takes the set is collective. */
#ifndef WEIR_ARRAY_OUTLETS_H
#define WEIR_ARRAY_OUTLETS_H

#include "array/constants.h"
#include "array/meter.h"

/* Set the first four fields. */
typedef struct outlets {
    const opened_t *opened;
    notes_t *notes;
    constants_t *constants;
    meter_t *meter;

    /* The first `count` take steps, in the order of commit. The rest are resting. */
    outlet_t *items[MOST_DESTINATIONS];
    size_t count, total;
    uint64_t taken_bits;

    weir_buffer_t steering; /* from steering_parse() */

    uint64_t leg;
    outlet_t *heir;   /* where the readers of resting outlets are sent; may be NULL */
    failure_t broken; /* a destination was closed for a switch, and would not open again */
    ARRAY_OF(locations_t) lists;          /* that switches brought */
    ARRAY_OF(const location_t *) visited; /* the files that this writer has closed */
    weir_counters_t counters;             /* of the set itself, and of the closed outlets */
    double blocked;                       /* likewise */
} outlets_t;

static inline void counters_add(weir_counters_t *sum, const weir_counters_t *outlets)
{
    sum->dropped += outlets->dropped;
    sum->discarded += outlets->discarded;
    sum->spilled += outlets->spilled;
}

/* Makes `list`, which must last, the destinations. On failure they stay as they were. */
weir_status_t outlets_switch(outlets_t *outlets, const locations_t *list);

/* Resolves the section again, and takes up its destinations and steering; or warns, and changes
 * nothing. */
void outlets_reload(outlets_t *outlets, const char *name, const char *config, uint64_t step);

/* After the heir has published a step: tells the readers of the resting outlets. */
void outlets_forward(outlets_t *outlets, uint64_t commits);

/* After a commit that succeeded: gives up the optional outlets that it failed at. */
void outlets_prune(outlets_t *outlets);

/* Leaves the profile so far in each file. */
void outlets_report(outlets_t *outlets, uint64_t commits);

/* Gives the first failure of a destination that is not optional, and logs them all. */
weir_status_t outlets_close(outlets_t *outlets, bool finished, uint64_t commits);

/* ---- Between the two files ---- */

/* Opens a resting outlet, which adds to its file if this writer has been there. */
weir_status_t outlets_add(outlets_t *outlets, const location_t *location, outlet_t **outlet);

/* Closes one. `route`, unless NULL, goes into a file's last remark. */
weir_status_t outlets_remove(outlets_t *outlets, outlet_t *outlet, bool finished,
                             const route_t *route);

void outlet_set_route(outlet_t *outlet, const route_t *route);

/* Tells a workflow's runner which outlets take the steps from now on. */
void outlets_announce(const outlets_t *outlets);

/* Chooses among the outlets that take steps, preferring those whose bits are given. */
void outlets_choose_heir(outlets_t *outlets, uint64_t newcomers);

#endif
