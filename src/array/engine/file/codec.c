#include "array/engine/file/codec.h"

#include <strings.h>

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

static weir_status_t unpacked(bool whole)
{
    return whole ? WEIR_OK : fail(WEIR_CORRUPT, "a compressed chunk does not decode");
}

static size_t zlib_pack(codec_state_t *state, weir_bytes_t chunk, void *out, size_t capacity)
{
    (void)state;
    uLongf size = capacity;
    return compress2(out, &size, chunk.data, chunk.size, Z_BEST_SPEED) == Z_OK ? size : 0;
}

static weir_status_t zlib_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    (void)state;
    uLongf got = size;
    int result = uncompress(out, &got, packed.data, packed.size);
    return result == Z_MEM_ERROR ? fail_memory() : unpacked(result == Z_OK && got == size);
}

static size_t zstd_pack(codec_state_t *state, weir_bytes_t chunk, void *out, size_t capacity)
{
    if (!state->zstd_packer && !(state->zstd_packer = ZSTD_createCCtx()))
        return 0;
    size_t size = ZSTD_compressCCtx(state->zstd_packer, out, capacity, chunk.data, chunk.size, 1);
    return ZSTD_isError(size) ? 0 : size;
}

static weir_status_t zstd_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    if (!state->zstd_unpacker && !(state->zstd_unpacker = ZSTD_createDCtx()))
        return fail_memory();
    return unpacked(
        ZSTD_decompressDCtx(state->zstd_unpacker, out, size, packed.data, packed.size) == size);
}

static size_t lz4_pack(codec_state_t *state, weir_bytes_t chunk, void *out, size_t capacity)
{
    (void)state;
    return (size_t)LZ4_compress_default(chunk.data, out, (int)chunk.size, (int)capacity);
}

static weir_status_t lz4_unpack(codec_state_t *state, weir_bytes_t packed, void *out, size_t size)
{
    (void)state;
    return unpacked(LZ4_decompress_safe(packed.data, out, (int)packed.size, (int)size) ==
                    (int)size);
}

static const codec_t codecs[] = {
    {1, "zlib", zlib_pack, zlib_unpack},
    {2, "zstd", zstd_pack, zstd_unpack},
    {3, "lz4", lz4_pack, lz4_unpack},
};

weir_status_t codec_by_name(const char *name, const codec_t **codec)
{
    *codec = NULL;
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (strcasecmp(name, codecs[i].name) == 0)
            *codec = &codecs[i];
    if (*codec || strcasecmp(name, "none") == 0)
        return WEIR_OK;
    if (strcasecmp(name, "zfp") == 0 || strncasecmp(name, "zfp:", 4) == 0)
        return fail(WEIR_UNSUPPORTED, "codec=%s: zfp is not available; use zlib, zstd or lz4",
                    name);
    return fail(WEIR_INVALID, "codec='%s': expected one of none|zlib|zstd|lz4", name);
}

weir_status_t codec_by_id(uint8_t id, const codec_t **codec)
{
    *codec = NULL;
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (id == codecs[i].id)
            *codec = &codecs[i];
    if (*codec || id == 0)
        return WEIR_OK;
    return fail(WEIR_UNSUPPORTED, "it is packed with codec %d, which needs a later Weir", id);
}

void codec_state_free(codec_state_t *state)
{
    ZSTD_freeCCtx(state->zstd_packer);
    ZSTD_freeDCtx(state->zstd_unpacker);
    *state = (codec_state_t){0};
}
