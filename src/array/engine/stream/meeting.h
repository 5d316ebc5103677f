/* meet=directory: the writer is the one member of an entry, in place of a contact file. */
#ifndef WEIR_STREAM_MEETING_H
#define WEIR_STREAM_MEETING_H

#include "array/engine/stream/stream.h"

typedef struct meeting meeting_t;

/* Asks the directory for the stream, so call it without the endpoint's lock. *meeting is NULL under
 * meet=file. Close it even if this fails. */
weir_status_t meeting_open(meeting_t **meeting, const char *name,
                           const stream_settings_t *settings);

/* Announces the writer until the close. Fails with WEIR_BUSY if the stream has another. */
weir_status_t meeting_claim(meeting_t *meeting, weir_endpoint_t *endpoint);

/* Never waits. Fails with WEIR_NOT_FOUND. */
weir_status_t meeting_find(meeting_t *meeting, weir_contact_t *writer);

/* NULL is ignored. */
void meeting_close(meeting_t *meeting);

#endif
