/* How one step is stored: its index entry, its record, and each rank's share of blocks. */
#ifndef WEIR_FILE_STEP_H
#define WEIR_FILE_STEP_H

#include <weir/engine.h>

#include "array/engine/file/form.h"
#include "array/engine/file/head.h"

/* Bytes in a data file. */
typedef struct extent {
    uint64_t offset;
    uint64_t size;
    uint64_t checksum;
} extent_t;

/* Says where a step's record is in the segment's first data file. Stored as it is in memory. */
typedef struct index_entry {
    uint64_t offset;
    uint32_t size;
    uint32_t check;
} index_entry_t;

index_entry_t index_entry(const segment_t *segment, uint64_t step, uint64_t offset, uint32_t size);
bool index_entry_is_sound(const index_entry_t *entry, const segment_t *segment, uint64_t step);

#define RECORD_MAGIC "WEIRSTEP"

typedef struct step_record {
    uint64_t segment_id;
    uint64_t step;
    uint64_t first_kept; /* as in the head, for rebuilding that */
    bool has_time;
    double time;
    extent_t sections[WEIR_SECTION_COUNT]; /* in the same data file, perhaps from an earlier step */
    weir_bytes_t shares;                   /* a count of ranks, then the placement of each */
} step_record_t;

/* A placement is a count and that many share_encode(). Takes them from `placements`, and not from
 * `record`. */
void step_record_encode(const step_record_t *record, const weir_bytes_t *placements, int ranks,
                        weir_buffer_t *out);
weir_status_t step_record_decode(weir_bytes_t bytes, step_record_t *record);

/* One rank's blocks in one step and one subfile, followed by their table. Other ranks' bytes may
 * lie among them. */
typedef struct share {
    uint64_t table_size;
    uint64_t table_checksum;
    uint64_t subfile;
    uint64_t offset;
    uint64_t size; /* without the table */
    uint64_t salt; /* different for every share ever written */
} share_t;

enum { SMALLEST_SHARE = 20 };

void share_encode(const share_t *share, weir_buffer_t *out);
share_t share_decode(weir_cursor_t *in);

/* A row of a share's table. The block's chunks are followed by one chunk_row_size() each. */
typedef struct block_row {
    uint64_t offset; /* within the share */
    uint64_t bytes;
    uint64_t stored; /* what the chunks take */
    form_t form;
} block_row_t;

enum { SMALLEST_BLOCK_ROW = 3 };

void block_row_encode(const block_row_t *row, weir_buffer_t *out);

/* Marks the cursor failed if the block does not lie within the share. */
block_row_t block_row_decode(weir_cursor_t *in, const share_t *share);

static inline uint64_t chunk_count(uint64_t bytes)
{
    return bytes / CHECKSUM_SPAN + (bytes % CHECKSUM_SPAN != 0);
}

/* A checksum and, with a codec, where the chunk ends. */
static inline uint64_t chunk_row_size(const block_row_t *row)
{
    return (row->form.codec ? 2 : 1) * sizeof(uint64_t);
}

/* Added to a chunk's checksum, so that bytes that were right in another place or time are not. */
static inline uint64_t chunk_salt(const share_t *share, const block_row_t *row, uint64_t chunk)
{
    return share->salt + row->offset + chunk;
}

#endif
