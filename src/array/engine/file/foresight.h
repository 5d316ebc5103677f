/* Reads ahead for a reader that goes through many small steps in order, so that a step's index
 * entry and record cost no system call. It holds only what has been committed, which never changes.
 */
#ifndef WEIR_FILE_FORESIGHT_H
#define WEIR_FILE_FORESIGHT_H

#include "array/engine/file/handle.h"

/* Some bytes of one part. All zeros is none. */
typedef struct foresight {
    uint64_t segment_id, start;
    weir_buffer_t bytes;
} foresight_t;

/* NULL unless it holds them all. */
const void *foresight_find(const foresight_t *foresight, uint64_t segment_id, uint64_t offset,
                           uint64_t size);

/* After a failure it holds nothing, and the read that needs the bytes will give the cause. */
void foresight_fill(foresight_t *foresight, const handle_t *part, uint64_t segment_id,
                    uint64_t offset, size_t size);

#endif
