/* Reads the chunks of a stored block, verifying each and unpacking it if need be. */
#ifndef WEIR_FILE_CHUNKS_H
#define WEIR_FILE_CHUNKS_H

#include "array/engine/file/codec.h"
#include "array/engine/file/step.h"

/* As much as stays in a core's cache between the kernel's copy and the checksum. */
#define READ_BATCH (256 * KIB)

typedef struct stored_block {
    const handle_t *file;
    const share_t *share;
    const block_row_t *row;
    grid_t grid;
} stored_block_t;

/* Bytes kept from an earlier read. Salts are unique, so these never pass for any others. */
typedef struct window {
    uint64_t salt;
    uint64_t start;
    weir_buffer_t bytes;
} window_t;

static inline bool window_holds(const window_t *window, uint64_t salt, uint64_t start, uint64_t end)
{
    return window->salt == salt && window->start <= start &&
           end <= window->start + window->bytes.size;
}

/* What one thread needs in order to read. All zeros to begin with. */
typedef struct loader {
    window_t nearby; /* of a share, unverified: small blocks, and the checksums of large ones */
    weir_buffer_t packed;
    weir_buffer_t tiles; /* for the caller of chunks_load() */
    codec_state_t codec_state;
} loader_t;

/* Fills `out` with the elements of `count` chunks from `first`, end to end. If `out` is NULL they
 * are only verified. */
weir_status_t chunks_load(loader_t *loader, const stored_block_t *block, uint64_t first,
                          uint64_t count, void *out);

/* Asks the system for chunks that will be loaded soon. If `unless_cached`, it first looks whether
 * their last byte is in the cache, and if so returns false and asks for nothing. */
bool chunks_prefetch(loader_t *loader, const stored_block_t *block, uint64_t first, uint64_t count,
                     bool unless_cached);

void loader_free(loader_t *loader);

#endif
