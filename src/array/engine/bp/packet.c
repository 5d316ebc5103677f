#include "array/engine/bp/packet.h"

/* The methods of ADIOS that lay a file out so. */
enum { METHOD_MPI = 0, METHOD_POSIX = 2 };

uint64_t bp_packet_header_size(const char *group)
{
    enum { FIXED = 27 }; /* all that bp_packet_begin() puts before the list, but for the name */
    return FIXED + strlen(group) + BP_LIST_HEADER;
}

void bp_packet_begin(bp_packet_t *packet, const bp_heading_t *heading)
{
    weir_buffer_t *out = &packet->header;
    if (bp_packet_size(packet))
        return;
    weir_buffer_clear(out);
    weir_buffer_u64(out, 0);
    weir_buffer_u8(out, heading->fortran ? 'y' : 'n');
    bp_put_text(out, heading->group);
    weir_buffer_u32(out, 0); /* no variable holds the communicator */
    bp_put_text(out, "");    /* and no dimension is time */
    weir_buffer_u32(out, heading->time);
    weir_buffer_u8(out, 1);
    bp_put(out, 3, 2);
    weir_buffer_u8(out, heading->has_subfiles ? METHOD_POSIX : METHOD_MPI);
    bp_put_text(out, "");
    weir_buffer_u32(out, 0);
    weir_buffer_u64(out, 0);
    weir_buffer_raw(&packet->bytes, out->data, out->size);
    packet->bytes.failed |= out->failed;
}

void bp_packet_end(bp_packet_t *packet, weir_bytes_t attributes, uint32_t count)
{
    size_t list = packet->header.size - BP_LIST_HEADER;
    bp_patch(&packet->header, list, packet->block_count, 4);
    bp_patch(&packet->header, list + 4, bp_packet_size(packet) - list, 8);
    weir_buffer_u32(&packet->bytes, count);
    weir_buffer_u64(&packet->bytes, BP_LIST_HEADER + attributes.size);
    weir_buffer_raw(&packet->bytes, attributes.data, attributes.size);
    bp_patch(&packet->header, 0, bp_packet_size(packet), 8);
}

weir_status_t bp_packet_flush(bp_packet_t *packet, bp_output_t *output, uint64_t offset)
{
    TRY(weir_buffer_status(&packet->bytes));
    TRY(bp_output_write(output, packet->bytes.data, packet->bytes.size, offset + packet->written));
    packet->written += packet->bytes.size;
    packet->bytes.size = 0;
    return WEIR_OK;
}

weir_status_t bp_packet_finish(bp_packet_t *packet, bp_output_t *output, uint64_t offset)
{
    const weir_buffer_t *header = &packet->header;
    TRY(weir_buffer_status(&packet->bytes));
    if (packet->written)
        TRY(bp_output_write(output, header->data, header->size, offset));
    else if (packet->bytes.size)
        memcpy(packet->bytes.data, header->data, header->size);
    return bp_packet_flush(packet, output, offset);
}

void bp_packet_clear(bp_packet_t *packet)
{
    weir_buffer_clear(&packet->bytes);
    packet->written = packet->block_count = 0;
}

void bp_packet_free(bp_packet_t *packet)
{
    weir_buffer_free(&packet->bytes);
    weir_buffer_free(&packet->header);
}
