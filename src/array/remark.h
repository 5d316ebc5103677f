/* What a writer leaves in a file beside the steps: its profile, and where it went next. */
#ifndef WEIR_ARRAY_REMARK_H
#define WEIR_ARRAY_REMARK_H

#include <weir/array.h>

#include "array/route.h"

typedef struct remark {
    uint64_t run; /* random; a writer that opens a file again leaves several remarks */
    weir_profile_t profile;
    route_t route;
} remark_t;

enum { PHASE_OPEN, PHASE_WRITE, PHASE_WAIT, PHASE_COMMIT, PHASE_BLOCKED, PHASE_COUNT };

weir_phase_t *profile_phase(weir_profile_t *profile, int phase);

void remark_encode(const remark_t *remark, weir_buffer_t *out);

/* The route points into the bytes. */
weir_status_t remark_decode(weir_bytes_t bytes, remark_t *remark);

/* Takes the next of the remarks that an engine listed. The route points into the list. */
weir_status_t remark_next(weir_cursor_t *list, remark_t *remark);

#endif
