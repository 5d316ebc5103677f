#include "array/engine/file/foresight.h"

const void *foresight_find(const foresight_t *foresight, uint64_t segment_id, uint64_t offset,
                           uint64_t size)
{
    uint64_t within = offset - foresight->start, held = foresight->bytes.size;
    return segment_id == foresight->segment_id && within < held && size <= held - within
               ? foresight->bytes.data + within
               : NULL;
}

void foresight_fill(foresight_t *foresight, const handle_t *part, uint64_t segment_id,
                    uint64_t offset, size_t size)
{
    foresight->segment_id = segment_id;
    foresight->start = offset;
    weir_buffer_clear(&foresight->bytes);
    if (offset > INT64_MAX || !weir_buffer_extend(&foresight->bytes, size) ||
        handle_read(part, foresight->bytes.data, size, offset) != WEIR_OK)
        weir_buffer_clear(&foresight->bytes);
}
