/* Reports a destination's attributes, each when it is first set and whenever it changes. */
#ifndef WEIR_ARRAY_REPORTER_ATTRIBUTES_H
#define WEIR_ARRAY_REPORTER_ATTRIBUTES_H

#include "array/notes.h"
#include "array/reporter/reporter.h"

/* All zeros has reported none. */
typedef struct said_attributes {
    names_t checksums; /* of what was last reported, by "VARIABLE NAME" */
    scratch_t memory;
    bool has_overflowed;
} said_attributes_t;

void said_attributes_update(said_attributes_t *attributes, reporter_t *reporter,
                            const notes_t *notes, uint64_t place, uint64_t step);
void said_attributes_free(said_attributes_t *attributes);

#endif
