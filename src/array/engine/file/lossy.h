/* zfp, held to its bound. zfp alone spoils the neighbours of a NaN or an infinity, and may exceed
 * its tolerance where magnitudes differ widely. So the writer decodes each chunk again, and adds
 * the true value of every element that came out wrong. */
#ifndef WEIR_FILE_LOSSY_H
#define WEIR_FILE_LOSSY_H

#include "array/engine/file/codec.h"

/* Loads the plugin into the state. Fails with WEIR_UNSUPPORTED if it is not installed. */
weir_status_t lossy_prepare(codec_state_t *state);

/* As codec_pack(), but returns 0 and leaves the elements alone if the chunk does not shrink. */
size_t lossy_pack(codec_state_t *state, const chunk_t *chunk, double tolerance,
                  const fills_t *fills, void *out);

weir_status_t lossy_unpack(codec_state_t *state, weir_bytes_t packed, const chunk_t *chunk);

#endif
