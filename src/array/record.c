#include "array/record.h"

#include "base/support.h"

enum { HAS_TIME = 0x80 };

void record_encode(const weir_record_t *record, weir_buffer_t *out)
{
    weir_buffer_varint(out, record->step);
    weir_buffer_u8(out, (uint8_t)(record->changed | (record->has_time ? HAS_TIME : 0)));
    if (record->has_time)
        weir_buffer_f64(out, record->time);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        if (record->changed & 1U << section)
            weir_buffer_bytes(out, record->sections[section].data, record->sections[section].size);
    weir_buffer_raw(out, record->directions.data, record->directions.size);
}

weir_status_t record_decode(weir_bytes_t bytes, weir_record_t *record)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    record->step = weir_cursor_varint(&in);
    unsigned flags = weir_cursor_u8(&in);
    record->changed = flags & ALL_SECTIONS;
    record->has_time = flags & HAS_TIME;
    record->time = record->has_time ? weir_cursor_f64(&in) : 0;
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        if (record->changed & 1U << section)
            record->sections[section] = weir_cursor_bytes(&in);
    record->directions = (weir_bytes_t){in.next, in.left};
    return in.failed ? fail(WEIR_CORRUPT, "a step's record is cut short") : WEIR_OK;
}
