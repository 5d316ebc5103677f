/* Frames as text. */
#ifndef WEIR_NET_TAP_DECODE_H
#define WEIR_NET_TAP_DECODE_H

#include "table.h"

enum { SHOWN_BYTES_MAX = 256 };

typedef struct decoded {
    char label[288];   /* what `match` sees: "read", "call:NAME" */
    char details[512]; /* each with a space before it */
    weir_bytes_t payload;
} decoded_t;

/* `calls` is a tsearch() tree of the connection's unanswered calls, which gives replies a name. */
void decode(const tap_host_t *host, void **calls, const tap_frame_t *frame, decoded_t *decoded);

#endif
