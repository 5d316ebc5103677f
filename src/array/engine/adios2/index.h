/* What a folder's md.idx says. ADIOS2 tells neither thing short of going through every step. */
#ifndef WEIR_ADIOS2_INDEX_H
#define WEIR_ADIOS2_INDEX_H

#include "plugin.h"

#define INDEX_NAME "md.idx"

/* All zeros to begin with. */
typedef struct index {
    int version; /* 4 or 5 */
    bool closed;
    uint64_t steps;
    uint64_t end; /* of the records that have been counted */
} index_t;

/* Takes up what has been added. Fails with WEIR_NOT_FOUND if there is nothing to read yet. */
weir_status_t index_update(index_t *index, int folder, const char *path);

/* Takes back the mark that ADIOS2 leaves on a folder that it has closed. False if it cannot. */
bool index_mark_unclosed(int folder, int version);

/* Takes back the step that BP5 adds as it closes a folder that has none. */
weir_status_t index_empty(int folder, const char *path);

#endif
