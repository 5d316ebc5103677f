/* The compressors. Each works on one chunk of at most CHECKSUM_SPAN bytes at a time. */
#ifndef WEIR_FILE_CODEC_H
#define WEIR_FILE_CODEC_H

#include "array/engine/file/form.h"

/* What the libraries keep between chunks, for one thread. All zeros to begin with. */
typedef struct codec_state {
    struct ZSTD_CCtx_s *zstd_packer;
    struct ZSTD_DCtx_s *zstd_unpacker;
    const struct zfp_plugin *zfp;
    weir_buffer_t elements, stream;
} codec_state_t;

/* What only the writer needs to know. */
typedef struct effort {
    int level;
    double tolerance;
} effort_t;

typedef struct chunk {
    const form_t *form;
    const tile_t *tile;
    void *elements; /* tile->bytes of them, aligned for their type */
} chunk_t;

/* Stores the chunk in `out`, which has room for its elements, and returns its size there. One that
 * does not shrink is stored as it is. A lossy codec keeps `fills` exact, and leaves the elements as
 * a reader will get them. */
size_t codec_pack(codec_state_t *state, const chunk_t *chunk, const effort_t *effort,
                  const fills_t *fills, void *out);

/* Fails unless `packed` gives exactly the chunk's elements, which here need no alignment. */
weir_status_t codec_unpack(codec_state_t *state, weir_bytes_t packed, const chunk_t *chunk);

void codec_state_free(codec_state_t *state);

static inline weir_status_t codec_verdict(bool whole)
{
    return whole ? WEIR_OK : fail(WEIR_CORRUPT, "a compressed chunk does not decode");
}

/* Room for `size` bytes in place of what the buffer held, or NULL. */
static inline void *buffer_room(weir_buffer_t *buffer, size_t size)
{
    weir_buffer_clear(buffer);
    return weir_buffer_extend(buffer, size);
}

/* The same on a cache line; an equal size gives the same place. Some processors copy a third slower
 * from a page to where malloc() starts, just past one. */
static inline void *aligned_room(weir_buffer_t *buffer, size_t size)
{
    enum { LINE = 64 };
    char *room = buffer_room(buffer, size + LINE);
    return room ? room + -(uintptr_t)room % LINE : NULL;
}

#endif
