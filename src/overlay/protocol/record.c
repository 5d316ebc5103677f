#include "overlay/protocol/record.h"

#include <stdlib.h>
#include <xxhash.h>

parcel_t *parcel_make(size_t size)
{
    parcel_t *parcel = malloc(sizeof *parcel + size);
    if (parcel) {
        atomic_init(&parcel->references, 1);
        parcel->size = size;
    }
    return parcel;
}

parcel_t *parcel_copy(weir_bytes_t bytes)
{
    parcel_t *parcel = parcel_make(bytes.size);
    if (parcel && bytes.size > 0)
        memcpy(parcel->data, bytes.data, bytes.size);
    return parcel;
}

parcel_t *parcel_retain(parcel_t *parcel)
{
    if (parcel)
        parcel->references++;
    return parcel;
}

void parcel_release(parcel_t *parcel)
{
    if (parcel && --parcel->references == 0)
        free(parcel);
}

bool record_keep(const record_t *record, record_t *kept)
{
    *kept = *record;
    if (record->body.size == 0) {
        record_carry(kept, NULL);
        return true;
    }
    record_carry(kept, record->parcel ? parcel_retain(record->parcel) : parcel_copy(record->body));
    return kept->parcel;
}

void record_encode_head(const record_t *record, weir_buffer_t *out)
{
    weir_buffer_u8(out, record->kind);
    weir_buffer_u8(out, record->flags);
    weir_buffer_u64(out, record->stream);
    weir_buffer_varint(out, record->generation);
    weir_buffer_varint(out, record->from);
    weir_buffer_varint(out, record->to);
    weir_buffer_varint(out, record->tag);
    weir_buffer_varint(out, record->number);
    weir_buffer_varint(out, record->body.size);
}

void record_decode_head(weir_cursor_t *in, record_t *record)
{
    *record = (record_t){.kind = weir_cursor_u8(in)};
    record->flags = weir_cursor_u8(in);
    record->stream = weir_cursor_u64(in);
    record->generation = weir_cursor_varint(in);
    record->from = weir_cursor_varint(in);
    record->to = weir_cursor_varint(in);
    record->tag = weir_cursor_varint(in);
    record->number = weir_cursor_varint(in);
    record->body.size = weir_cursor_varint(in);
}

uint64_t stream_key(const char *service, const char *stream)
{
    return XXH3_64bits_withSeed(stream, strlen(stream), XXH3_64bits(service, strlen(service)));
}
