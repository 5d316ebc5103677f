#include "array/summary.h"

#include <string.h>

void summary_encode(const tally_t *tally, weir_buffer_t *out)
{
    /* The longest summary is 95 bytes, so its length is a varint of one byte. */
    size_t length_at = out->size;
    weir_buffer_u8(out, 0);
    if (!type_has_statistics(tally->type))
        return;
    weir_buffer_u8(out, (uint8_t)tally->fills.count);
    for (int i = 0; i < tally->fills.count; i++)
        weir_buffer_raw(out, tally->fills.values[i], weir_type_size(tally->type));
    weir_buffer_varint(out, tally->count);
    weir_buffer_varint(out, tally->nan_count);
    weir_buffer_varint(out, tally->fill_count);
    if (tally->count > 0) {
        weir_buffer_u64(out, tally->min.u);
        weir_buffer_u64(out, tally->max.u);
        weir_buffer_f64(out, tally->mean);
        weir_buffer_f64(out, tally->deviation);
    }
    if (!out->failed)
        out->data[length_at] = (unsigned char)(out->size - length_at - 1);
}

bool summary_decode(weir_bytes_t summary, tally_t *tally)
{
    weir_cursor_t in = weir_cursor(summary.data, summary.size);
    size_t size = weir_type_size(tally->type);
    if (weir_cursor_u8(&in) != tally->fills.count)
        return false;
    for (int i = 0; i < tally->fills.count; i++) {
        const void *fill = weir_cursor_raw(&in, size);
        if (!fill || memcmp(fill, tally->fills.values[i], size) != 0)
            return false;
    }
    tally->count = weir_cursor_varint(&in);
    tally->nan_count = weir_cursor_varint(&in);
    tally->fill_count = weir_cursor_varint(&in);
    if (tally->count > 0) {
        tally->min.u = weir_cursor_u64(&in);
        tally->max.u = weir_cursor_u64(&in);
        tally->mean = weir_cursor_f64(&in);
        tally->deviation = weir_cursor_f64(&in);
    }
    return !in.failed;
}
