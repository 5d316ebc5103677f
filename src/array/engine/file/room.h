/* Memory for the blocks of a buffered step. It comes straight from the system, so that what is
 * freed is gone, and it is used again while the steps repeat their sizes, so that no page faults.
 */
#ifndef WEIR_FILE_ROOM_H
#define WEIR_FILE_ROOM_H

#include "base/support.h"

typedef struct mapping {
    char *data;
    size_t size;
} mapping_t;

/* All zeros is an empty one. */
typedef struct room {
    ARRAY_OF(mapping_t) mappings;
    size_t entered; /* mappings that this step has come to */
    size_t used;    /* of the last of those */
} room_t;

/* Unset memory, aligned to 64 bytes; or NULL. */
void *room_take(room_t *room, size_t size);

/* Readies it for another step, keeping as much as this one used. */
void room_reset(room_t *room);
void room_free(room_t *room);

#endif
