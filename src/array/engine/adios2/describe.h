/* Making a record of the step that a place is in. */
#ifndef WEIR_ADIOS2_DESCRIBE_H
#define WEIR_ADIOS2_DESCRIBE_H

#include "walk.h"

/* Set the first two, and zero the rest. */
typedef struct describer {
    place_t *place;
    bool skip; /* leave out what Weir cannot hold */
    roll_t skipped;
    weir_catalog_t *catalog;
} describer_t;

/* The record lasts until the describer's next use. */
weir_status_t describe_step(describer_t *describer, weir_record_t *record);
void describer_free(describer_t *describer);

/* ---- For attributes.c ---- */

weir_status_t describe_attribute(describer_t *describer, const char *name);

/* Refuses a variable or attribute, or leaves it out if the user asked for that. */
weir_status_t leave_out(describer_t *describer, const char *what, const char *name,
                        const char *reason);

/* The type, given Weir's hints; 0 if Weir has no such type. */
weir_type_t hinted_type(const describer_t *describer, const char *name, adios2_type type);

#endif
