/* The envelope of heads, claims and step records: magic, version, size, body and checksum. It is
 * the same in every version of the format, so that damage is never taken for a later version. */
#ifndef WEIR_FILE_FRAME_H
#define WEIR_FILE_FRAME_H

#include "base/support.h"

enum { FORMAT_VERSION = 1, FRAME_LEAD = 16 /* bytes before the body */ };

/* Begins a frame at the end of `out`, and returns its position. `magic` has eight letters. */
size_t frame_begin(weir_buffer_t *out, const char *magic);
void frame_end(weir_buffer_t *out, size_t position);

/* The whole size that a frame's lead claims, or 0 if that is of no version known here. */
uint64_t frame_size(const void *lead);

/* Takes one frame from `in`. Fails with WEIR_CORRUPT, or WEIR_UNSUPPORTED for a later version. */
weir_status_t frame_open(weir_cursor_t *in, const char *magic, weir_cursor_t *body);

#endif
