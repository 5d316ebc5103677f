#include "plugin.h"

#include <zfp.h>

typedef enum task { BOUND, ENCODE, DECODE } task_t;

static zfp_field *field_of(const zfp_array_t *array)
{
    zfp_type type = array->is_double ? zfp_type_double : zfp_type_float;
    const size_t *n = array->extents;
    if (array->ndim == 1)
        return zfp_field_1d(array->data, type, n[0]);
    if (array->ndim == 2)
        return zfp_field_2d(array->data, type, n[0], n[1]);
    return zfp_field_3d(array->data, type, n[0], n[1], n[2]);
}

static size_t perform(task_t task, const zfp_array_t *array, void *bytes, size_t room)
{
    zfp_field *field = field_of(array);
    bitstream *bits = task == BOUND ? NULL : stream_open(bytes, room);
    zfp_stream *stream = zfp_stream_open(bits);
    size_t size = 0;
    if (field && stream) {
        zfp_stream_set_accuracy(stream, array->tolerance);
        if (task == BOUND)
            size = zfp_stream_maximum_size(stream, field);
        else if (bits)
            size = task == ENCODE ? zfp_compress(stream, field) : zfp_decompress(stream, field);
    }
    zfp_stream_close(stream);
    stream_close(bits);
    zfp_field_free(field);
    return size;
}

static size_t bound(const zfp_array_t *array)
{
    return perform(BOUND, array, NULL, 0);
}

static size_t encode(const zfp_array_t *array, void *stream, size_t room)
{
    return perform(ENCODE, array, stream, room);
}

static size_t decode(const zfp_array_t *array, void *stream, size_t room)
{
    return perform(DECODE, array, stream, room);
}

const zfp_plugin_t *weir_zfp_plugin(void)
{
    static const zfp_plugin_t plugin = {sizeof plugin, bound, encode, decode};
    return &plugin;
}
