/* The body of a CAST: whom it is for, and a bundle. */
#ifndef WEIR_OVERLAY_CAST_H
#define WEIR_OVERLAY_CAST_H

#include "overlay/packet.h"

typedef struct cast {
    weir_tree_set_t targets;
    weir_bytes_t plan;      /* for a question's replies; if empty, the stream's upstream one */
    uint64_t offset, total; /* of a fragment, in its buffer. `total` is 0 for a whole one */
} cast_t;

/* The bundle is to follow. */
static inline void cast_encode(const cast_t *cast, weir_buffer_t *out)
{
    set_encode(cast->targets, out);
    weir_buffer_varint(out, cast->plan.size);
    buffer_append(out, cast->plan);
    weir_buffer_varint(out, cast->offset);
    weir_buffer_varint(out, cast->total);
}

/* The result points into `targets` and into the cursor's bytes. */
static inline cast_t cast_decode(weir_cursor_t *in, ids_t *targets)
{
    ids_decode(in, targets);
    cast_t cast = {.targets = ids_view(targets), .plan = weir_cursor_bytes(in)};
    cast.offset = weir_cursor_varint(in);
    cast.total = weir_cursor_varint(in);
    return cast;
}

#endif
