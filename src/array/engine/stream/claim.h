/* Which writer gets a stream's name. */
#ifndef WEIR_STREAM_CLAIM_H
#define WEIR_STREAM_CLAIM_H

#include "array/engine/stream/stream.h"

/* Publishes the endpoint's contact file at `path`, in place of any whose writer does not answer.
 * Fails with WEIR_BUSY if one does. Of writers that try at once, one succeeds. */
weir_status_t stream_claim(weir_endpoint_t *endpoint, const char *path);

/* Fails with WEIR_BUSY if that writer answers. */
weir_status_t stream_check_is_gone(const weir_contact_t *holder);

#endif
