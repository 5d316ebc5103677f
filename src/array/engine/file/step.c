#include "array/engine/file/step.h"

#include "array/engine/file/frame.h"

/* Keeps every sum of offsets and sizes within an off_t. */
#define LARGEST_EXTENT ((uint64_t)1 << 60)

_Static_assert(sizeof(index_entry_t) == 16, "an index entry has no padding");

index_entry_t index_entry(const segment_t *segment, uint64_t step, uint64_t offset, uint32_t size)
{
    const uint64_t fields[] = {segment->id, step, offset, size};
    return (index_entry_t){offset, size, (uint32_t)kernel_checksum(fields, sizeof fields)};
}

bool index_entry_is_sound(const index_entry_t *entry, const segment_t *segment, uint64_t step)
{
    return entry->check == index_entry(segment, step, entry->offset, entry->size).check;
}

static uint64_t cursor_extent(weir_cursor_t *in)
{
    uint64_t value = weir_cursor_varint(in);
    in->failed |= value > LARGEST_EXTENT;
    return in->failed ? 0 : value;
}

void step_record_encode(const step_record_t *record, const weir_bytes_t *placements, int ranks,
                        weir_buffer_t *out)
{
    size_t frame = frame_begin(out, RECORD_MAGIC);
    weir_buffer_u64(out, record->segment_id);
    weir_buffer_varint(out, record->step);
    weir_buffer_varint(out, record->first_kept);
    weir_buffer_u8(out, record->has_time);
    if (record->has_time)
        weir_buffer_f64(out, record->time);
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        weir_buffer_varint(out, record->sections[i].offset);
        weir_buffer_varint(out, record->sections[i].size);
        weir_buffer_u64(out, record->sections[i].checksum);
    }
    weir_buffer_varint(out, (uint64_t)ranks);
    for (int rank = 0; rank < ranks; rank++)
        weir_buffer_raw(out, placements[rank].data, placements[rank].size);
    frame_end(out, frame);
}

weir_status_t step_record_decode(weir_bytes_t bytes, step_record_t *record)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    weir_cursor_t body;
    TRY(frame_open(&in, RECORD_MAGIC, &body));
    record->segment_id = weir_cursor_u64(&body);
    record->step = weir_cursor_varint(&body);
    record->first_kept = weir_cursor_varint(&body);
    record->has_time = weir_cursor_u8(&body);
    record->time = record->has_time ? weir_cursor_f64(&body) : 0;
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        record->sections[i].offset = cursor_extent(&body);
        record->sections[i].size = cursor_extent(&body);
        record->sections[i].checksum = weir_cursor_u64(&body);
    }
    record->shares = (weir_bytes_t){body.next, body.left};
    return body.failed ? fail(WEIR_CORRUPT, "it is cut short") : WEIR_OK;
}

void share_encode(const share_t *share, weir_buffer_t *out)
{
    weir_buffer_varint(out, share->table_size);
    weir_buffer_u64(out, share->table_checksum);
    weir_buffer_varint(out, share->subfile);
    weir_buffer_varint(out, share->offset);
    weir_buffer_varint(out, share->size);
    weir_buffer_u64(out, share->salt);
}

share_t share_decode(weir_cursor_t *in)
{
    share_t share = {.table_size = cursor_extent(in)};
    share.table_checksum = weir_cursor_u64(in);
    share.subfile = weir_cursor_varint(in);
    share.offset = cursor_extent(in);
    share.size = cursor_extent(in);
    share.salt = weir_cursor_u64(in);
    return share;
}

void block_row_encode(const block_row_t *row, weir_buffer_t *out)
{
    weir_buffer_varint(out, row->offset);
    weir_buffer_varint(out, row->bytes);
    form_encode(&row->form, out);
    if (row->form.codec)
        weir_buffer_varint(out, row->stored);
}

block_row_t block_row_decode(weir_cursor_t *in, const share_t *share)
{
    block_row_t row;
    row.offset = cursor_extent(in);
    row.bytes = cursor_extent(in);
    row.form = form_decode(in, row.bytes);
    row.stored = row.form.codec ? cursor_extent(in) : row.bytes;
    uint64_t end = row.offset + row.stored;
    in->failed |= end > share->size ||
                  grid_of(&row.form, row.bytes).chunks > (share->size - end) / chunk_row_size(&row);
    return row;
}
