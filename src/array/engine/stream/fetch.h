/* One read from a stream: copies from what is mapped, and one request to each other writer rank. */
#ifndef WEIR_STREAM_FETCH_H
#define WEIR_STREAM_FETCH_H

#include "array/box.h"
#include "array/engine/stream/source.h"

/* Short runs that are fetched with the gaps between them, and picked out afterwards. */
typedef struct window {
    runs_t runs;
    void *out;
    const char *data;
    uint64_t size;
} window_t;

/* Set the first two fields, and leave the rest zero. */
typedef struct fetch {
    sources_t *sources;
    bool observer;

    ARRAY_OF(source_t *) involved;
    size_t piece_count;
    ARRAY_OF(window_t) windows;
    uint64_t window_bytes;
    scratch_t window_memory;
} fetch_t;

/* These take the endpoint's lock themselves, and copy without it. */
weir_status_t fetch_read(fetch_t *fetch, const weir_transfer_t *transfers, size_t count);
weir_status_t fetch_lend(fetch_t *fetch, const weir_variable_t *variable, const weir_block_t *block,
                         const void **data);
void fetch_free(fetch_t *fetch);

#endif
