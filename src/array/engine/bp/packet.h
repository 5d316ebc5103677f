/* One part of a file, as it is written: a header, blocks, and attributes. */
#ifndef WEIR_BP_PACKET_H
#define WEIR_BP_PACKET_H

#include "array/engine/bp/format.h"
#include "array/engine/bp/output.h"

/* What the parts of a writer's step have in common. */
typedef struct bp_heading {
    const char *group;
    uint32_t time;
    bool fortran, has_subfiles;
} bp_heading_t;

/* All zeros is an empty one. */
typedef struct bp_packet {
    weir_buffer_t bytes; /* those that follow the ones written */
    uint64_t written;
    uint32_t block_count;
    weir_buffer_t header; /* a copy, since its sizes are known only at the end */
} bp_packet_t;

/* The size of an empty list of attributes, with which a part of blocks ends. */
enum { BP_LIST_HEADER = 12 };

static inline uint64_t bp_packet_size(const bp_packet_t *packet)
{
    return packet->written + packet->bytes.size;
}

/* The bytes before a part's first block. */
uint64_t bp_packet_header_size(const char *group);

/* Starts the part, unless it has been. */
void bp_packet_begin(bp_packet_t *packet, const bp_heading_t *heading);

/* Ends the blocks. `attributes` holds `count` encoded ones. */
void bp_packet_end(bp_packet_t *packet, weir_bytes_t attributes, uint32_t count);

/* Writes what is held of a part that starts at `offset`. */
weir_status_t bp_packet_flush(bp_packet_t *packet, bp_output_t *output, uint64_t offset);

/* As bp_packet_flush(), for a part that has ended: it fills in the header too. */
weir_status_t bp_packet_finish(bp_packet_t *packet, bp_output_t *output, uint64_t offset);

void bp_packet_clear(bp_packet_t *packet);
void bp_packet_free(bp_packet_t *packet);

#endif
