/* A queue of bytes in a file with no name, which a killed writer therefore never leaves behind. */
#ifndef WEIR_STREAM_SPILL_H
#define WEIR_STREAM_SPILL_H

#include "array/engine/stream/stream.h"

/* Set `folder` and leave the rest zero. The file is made when it is first needed. */
typedef struct spill {
    const char *folder;
    bool is_open;
    int fd;
    uint64_t end;
    uint64_t live;     /* bytes that have not been given back */
    bool is_abandoned; /* a lost reader may still read it, so no byte of it may change */
} spill_t;

weir_status_t spill_open(spill_t *spill);

/* Stores `size` bytes, and zeros up to `padded`, which is less than 64 more. They lie at *at. */
weir_status_t spill_append(spill_t *spill, const void *data, uint64_t size, uint64_t padded,
                           uint64_t *at);
void spill_give_back(spill_t *spill, uint64_t at, uint64_t size);

/* Leaves it ready to be opened anew. */
void spill_close(spill_t *spill);

#endif
