#include "array/engine/file/lossy.h"

#include <math.h>
#include <string.h>

#include "array/engine/file/zfp/plugin.h"

weir_status_t lossy_prepare(codec_state_t *state)
{
    if (state->zfp)
        return WEIR_OK;
    plugin_t plugin;
    TRY(plugin_load("codec", "zfp", "weir_zfp_plugin", "libzfp-dev", &plugin));
    const zfp_plugin_t *zfp = ((const zfp_plugin_t *(*)(void))plugin.entry)();
    if (zfp->size < sizeof *zfp)
        return fail(WEIR_UNSUPPORTED, "%s does not work with Weir " WEIR_VERSION "; build it again",
                    plugin.path);
    state->zfp = zfp;
    return WEIR_OK;
}

static zfp_array_t array_of(const chunk_t *chunk, double tolerance)
{
    zfp_array_t array = {.is_double = chunk->form->type == WEIR_F64, .tolerance = tolerance};
    for (int d = TILE_DIMS - 1; d >= 0; d--)
        if (chunk->tile->count[d] > 1)
            array.extents[array.ndim++] = chunk->tile->count[d];
    if (array.ndim == 0)
        array.extents[array.ndim++] = 1;
    return array;
}

/* ---- Packing ---- */

typedef struct values {
    const char *data;
    size_t count, size;
    double fills[2]; /* NaN where there is none */
} values_t;

static inline double value_at(const void *data, size_t size, size_t index)
{
    return size == sizeof(double) ? ((const double *)data)[index] : ((const float *)data)[index];
}

static values_t values_of(const chunk_t *chunk, const fills_t *fills)
{
    size_t size = form_element_size(chunk->form);
    values_t values = {chunk->elements, chunk->tile->bytes / size, size, {NAN, NAN}};
    for (int i = 0; i < fills->count; i++) {
        union {
            double wide;
            float narrow;
        } fill;
        memcpy(&fill, fills->values[i], size);
        values.fills[i] = size == sizeof(double) ? fill.wide : fill.narrow;
    }
    return values;
}

static inline bool is_ordinary(const values_t *values, double value)
{
    return isfinite(value) && value != values->fills[0] && value != values->fills[1];
}

/* Copies the values, with a near ordinary one in place of each that is not. */
static void smooth_over(const values_t *values, char *out)
{
    size_t size = values->size, last = 0;
    while (last < values->count && !is_ordinary(values, value_at(values->data, size, last)))
        last++;
    if (last == values->count) {
        memset(out, 0, values->count * size);
        return;
    }
    memcpy(out, values->data, values->count * size);
    for (size_t i = 0; i < values->count; i++) {
        if (is_ordinary(values, value_at(values->data, size, i)))
            last = i;
        else
            memcpy(out + i * size, values->data + last * size, size);
    }
}

/* Mends `decoded`, and lists the repairs as runs of one value. */
static void add_patches(const values_t *values, char *decoded, double tolerance, weir_buffer_t *out)
{
    size_t size = values->size;
    for (size_t i = 0, listed = 0; i < values->count;) {
        double truth = value_at(values->data, size, i), got = value_at(decoded, size, i);
        if (fabs(got - truth) < tolerance && is_ordinary(values, truth) &&
            is_ordinary(values, got)) {
            i++;
            continue;
        }
        const char *element = values->data + i * size;
        size_t first = i;
        for (; i < values->count && memcmp(values->data + i * size, element, size) == 0; i++)
            memcpy(decoded + i * size, element, size);
        weir_buffer_varint(out, first - listed);
        weir_buffer_varint(out, i - first);
        weir_buffer_raw(out, element, size);
        listed = i;
    }
}

size_t lossy_pack(codec_state_t *state, const chunk_t *chunk, double tolerance,
                  const fills_t *fills, void *out)
{
    if (lossy_prepare(state) != WEIR_OK)
        return 0;
    size_t bytes = chunk->tile->bytes;
    values_t values = values_of(chunk, fills);
    zfp_array_t array = array_of(chunk, tolerance);
    size_t room = state->zfp->bound(&array);
    weir_buffer_t *packed = &state->stream;
    if (room == 0 || !(array.data = buffer_room(&state->elements, bytes)) ||
        !buffer_room(packed, room))
        return 0;
    smooth_over(&values, array.data);
    size_t size = state->zfp->encode(&array, packed->data, room);
    if (size == 0 || size >= bytes || state->zfp->decode(&array, packed->data, room) == 0)
        return 0;

    packed->size = size;
    add_patches(&values, array.data, tolerance, packed);
    weir_buffer_f64(packed, tolerance);
    weir_buffer_u32(packed, (uint32_t)size);
    if (packed->failed || packed->size >= bytes)
        return 0;
    memcpy(out, packed->data, packed->size);
    memcpy(chunk->elements, array.data, bytes);
    return packed->size;
}

/* ---- Unpacking ---- */

static bool apply_patches(weir_cursor_t *in, char *elements, size_t count, size_t size)
{
    while (in->left > 0) {
        uint64_t skipped = weir_cursor_varint(in);
        uint64_t repeats = weir_cursor_varint(in);
        const void *element = weir_cursor_raw(in, size);
        if (in->failed || skipped > count || repeats > count - skipped)
            return false;
        count -= skipped + repeats;
        for (elements += skipped * size; repeats-- > 0; elements += size)
            memcpy(elements, element, size);
    }
    return true;
}

weir_status_t lossy_unpack(codec_state_t *state, weir_bytes_t packed, const chunk_t *chunk)
{
    enum { TRAILER = sizeof(double) + sizeof(uint32_t) };
    TRY(lossy_prepare(state));
    TRY(codec_verdict(packed.size >= TRAILER));
    weir_cursor_t in = weir_cursor(packed.data, packed.size - TRAILER);
    weir_cursor_t trailer = weir_cursor(in.next + in.left, TRAILER);
    zfp_array_t array = array_of(chunk, weir_cursor_f64(&trailer));
    size_t size = weir_cursor_u32(&trailer);
    const void *stream = weir_cursor_raw(&in, size);
    TRY(codec_verdict(!in.failed && array.tolerance > 0 && isfinite(array.tolerance)));

    /* zfp checks no bounds, so it is given as much as any stream could make it read. */
    size_t bytes = chunk->tile->bytes, bound = state->zfp->bound(&array);
    size_t room = MAX(bound, size);
    char *padded = bound ? buffer_room(&state->stream, room) : NULL;
    if (!padded || !(array.data = buffer_room(&state->elements, bytes)))
        return fail_memory();
    memset(mempcpy(padded, stream, size), 0, room - size);
    if (state->zfp->decode(&array, padded, room) == 0)
        return fail_memory();
    size_t element_size = form_element_size(chunk->form);
    TRY(codec_verdict(apply_patches(&in, array.data, bytes / element_size, element_size)));
    memcpy(chunk->elements, array.data, bytes);
    return WEIR_OK;
}
