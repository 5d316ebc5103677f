/* A writer's constant variables. A destination may skip or drop the step that wrote one, so a copy
 * is kept until each such destination has published it with a later step; and for good, if the
 * writer may be given new destinations. */
#ifndef WEIR_ARRAY_CONSTANTS_H
#define WEIR_ARRAY_CONSTANTS_H

#include "array/outlet.h"

typedef struct constant_mark {
    uint64_t written_in; /* the writer's attempt at a step, counted from 1; 0 if not yet */
    char name[];
} constant_mark_t;

typedef struct owed_block {
    layout_t description; /* of the one block */
    void *data;
    uint64_t outlets; /* a bit for each that has yet to publish it */
    bool withdrawn;
} owed_block_t;

/* All zeros is an empty one. */
typedef struct constants {
    names_t by_name;
    ARRAY_OF(constant_mark_t *) marks;
    ARRAY_OF(owed_block_t) owed;
    size_t owed_before_step;
    bool keeps_all;
} constants_t;

weir_status_t constants_mark(constants_t *constants, const char *name);

/* Sets entry->variable.constant if it is marked. Fails if an earlier attempt has written it. */
weir_status_t constants_admit(constants_t *constants, entry_t *entry, uint64_t attempt);

/* Keeps a block for `outlets`, and gives the memory for its data. */
weir_status_t constants_owe(constants_t *constants, const entry_t *entry, uint64_t outlets,
                            void **data);

/* Writes what an outlet is owed and wants into its current step; and, once that is published,
 * forgets it. */
weir_status_t constants_deliver(const constants_t *constants, outlet_t *outlet);
void constants_delivered(constants_t *constants, const outlet_t *outlet);

/* Owes every kept constant to a new outlet. */
void constants_welcome(constants_t *constants, const outlet_t *outlet);

/* After a failed commit the step's constants may be written again. They stay owed only if the step
 * reached some destination. */
void constants_end_step(constants_t *constants, uint64_t attempt, bool committed,
                        bool reached_some);

void constants_free(constants_t *constants);

#endif
