#include "array/engine/file/codec.h"

#include <string.h>

#include <lz4.h>
#include <lz4hc.h>
#include <zlib.h>
#include <zstd.h>

#include "array/engine/file/lossy.h"
#include "array/engine/file/shuffle.h"

/* Bytes to compress. Each `plane` of them is of a kind. */
typedef struct text {
    const char *data;
    size_t size, plane;
    int level;
} text_t;

static size_t zlib_pack(codec_state_t *state, text_t text, void *out, size_t capacity)
{
    (void)state;
    uLongf size = capacity;
    return compress2(out, &size, (const Bytef *)text.data, text.size, text.level) == Z_OK ? size
                                                                                          : 0;
}

static weir_status_t zlib_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    (void)state;
    uLongf got = size;
    int result = uncompress(out, &got, packed.data, packed.size);
    return result == Z_MEM_ERROR ? fail_memory() : codec_verdict(result == Z_OK && got == size);
}

/* A flush after each plane gives it a code table of its own, and lets noise pass uncoded. */
static size_t zstd_pack(codec_state_t *state, text_t text, void *out, size_t capacity)
{
    enum { WORTH_A_TABLE = 1024 };
    if (!state->zstd_packer && !(state->zstd_packer = ZSTD_createCCtx()))
        return 0;
    ZSTD_CCtx *packer = state->zstd_packer;
    ZSTD_CCtx_reset(packer, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, text.level);
    ZSTD_CCtx_setPledgedSrcSize(packer, text.size);
    ZSTD_inBuffer in = {text.data, 0, 0};
    ZSTD_outBuffer packed = {out, capacity, 0};
    while (in.size < text.size) {
        in.size += text.plane < WORTH_A_TABLE ? text.size : text.plane;
        if (ZSTD_compressStream2(packer, &packed, &in,
                                 in.size < text.size ? ZSTD_e_flush : ZSTD_e_end) != 0)
            return 0;
    }
    return packed.pos;
}

static weir_status_t zstd_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    if (!state->zstd_unpacker && !(state->zstd_unpacker = ZSTD_createDCtx()))
        return fail_memory();
    return codec_verdict(
        ZSTD_decompressDCtx(state->zstd_unpacker, out, size, packed.data, packed.size) == size);
}

static size_t lz4_pack(codec_state_t *state, text_t text, void *out, size_t capacity)
{
    if (text.level == 1)
        return (size_t)LZ4_compress_default(text.data, out, (int)text.size, (int)capacity);
    void *tables = buffer_room(&state->stream, (size_t)LZ4_sizeofStateHC());
    return tables ? (size_t)LZ4_compress_HC_extStateHC(tables, text.data, out, (int)text.size,
                                                       (int)capacity, text.level)
                  : 0;
}

static weir_status_t lz4_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    (void)state;
    return codec_verdict(LZ4_decompress_safe(packed.data, out, (int)packed.size, (int)size) ==
                         (int)size);
}

static const struct {
    /* Returns the packed size, or 0 if the text cannot be packed into `capacity` bytes. */
    size_t (*pack)(codec_state_t *state, text_t text, void *out, size_t capacity);
    weir_status_t (*unpack)(codec_state_t *state, weir_bytes_t packed, void *out, size_t size);
} lossless[] = {
    [CODEC_ZLIB] = {zlib_pack, zlib_unpack},
    [CODEC_ZSTD] = {zstd_pack, zstd_unpack},
    [CODEC_LZ4] = {lz4_pack, lz4_unpack},
};

static size_t lossless_pack(codec_state_t *state, const chunk_t *chunk, int level, void *out)
{
    size_t size = chunk->tile->bytes;
    text_t text = {chunk->elements, size, size, level};
    if (chunk->form->shuffled) {
        char *planes = buffer_room(&state->elements, size);
        if (!planes)
            return 0;
        text.data = planes;
        text.plane = size / form_element_size(chunk->form);
        shuffle(planes, chunk->elements, text.plane, form_element_size(chunk->form));
    }
    return lossless[chunk->form->codec].pack(state, text, out, size - 1);
}

size_t codec_pack(codec_state_t *state, const chunk_t *chunk, const effort_t *effort,
                  const fills_t *fills, void *out)
{
    size_t size = chunk->form->codec == CODEC_ZFP
                      ? lossy_pack(state, chunk, effort->tolerance, fills, out)
                      : lossless_pack(state, chunk, effort->level, out);
    if (size == 0)
        memcpy(out, chunk->elements, size = chunk->tile->bytes);
    return size;
}

weir_status_t codec_unpack(codec_state_t *state, weir_bytes_t packed, const chunk_t *chunk)
{
    const form_t *form = chunk->form;
    size_t size = chunk->tile->bytes;
    if (form->codec > CODEC_ZFP)
        return fail(WEIR_UNSUPPORTED, "it is packed with codec %d, which needs a later Weir",
                    form->codec);
    if (packed.size == size) {
        memcpy(chunk->elements, packed.data, size);
        return WEIR_OK;
    }
    if (form->codec == CODEC_ZFP)
        return lossy_unpack(state, packed, chunk);
    void *text = form->shuffled ? buffer_room(&state->elements, size) : chunk->elements;
    if (!text)
        return fail_memory();
    TRY(lossless[form->codec].unpack(state, packed, text, size));
    if (form->shuffled)
        unshuffle(chunk->elements, text, size / form_element_size(form), form_element_size(form));
    return WEIR_OK;
}

void codec_state_free(codec_state_t *state)
{
    ZSTD_freeCCtx(state->zstd_packer);
    ZSTD_freeDCtx(state->zstd_unpacker);
    weir_buffer_free(&state->elements);
    weir_buffer_free(&state->stream);
    *state = (codec_state_t){0};
}
