/* A record in transit, from rank to rank or from a stream's writer to its reader. */
#ifndef WEIR_ARRAY_RECORD_H
#define WEIR_ARRAY_RECORD_H

#include <weir/engine.h>

enum { ALL_SECTIONS = (1 << WEIR_SECTION_COUNT) - 1 };

/* Of the sections, only the changed ones. */
void record_encode(const weir_record_t *record, weir_buffer_t *out);

/* The record points into `bytes`. Sections that did not change are left as they are. */
weir_status_t record_decode(weir_bytes_t bytes, weir_record_t *record);

#endif
