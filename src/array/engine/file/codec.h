/* The compressors. Each works on one chunk of at most CHECKSUM_SPAN bytes at a time. */
#ifndef WEIR_FILE_CODEC_H
#define WEIR_FILE_CODEC_H

#include "base/support.h"

/* What the libraries keep between chunks, for one thread. All zeros to begin with. */
typedef struct codec_state {
    struct ZSTD_CCtx_s *zstd_packer;
    struct ZSTD_DCtx_s *zstd_unpacker;
} codec_state_t;

typedef struct codec {
    uint8_t id; /* as stored; 0 stands for no codec */
    const char *name;
    /* Returns the packed size, or 0 if the chunk cannot be packed into `capacity` bytes. */
    size_t (*pack)(codec_state_t *state, weir_bytes_t chunk, void *out, size_t capacity);
    /* Fails unless the chunk unpacks to exactly `size` bytes. */
    weir_status_t (*unpack)(codec_state_t *state, weir_bytes_t packed, void *out, size_t size);
} codec_t;

/* Each sets *codec to NULL for "none", or 0. */
weir_status_t codec_by_name(const char *name, const codec_t **codec);
weir_status_t codec_by_id(uint8_t id, const codec_t **codec);

void codec_state_free(codec_state_t *state);

#endif
