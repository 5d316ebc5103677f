#include "array/engine/file/chunks.h"

#include <inttypes.h>
#include <string.h>

/* Blocks up to SMALL_BLOCK are read along with their neighbours, which are likely to be next. */
#define SMALL_BLOCK (16 * KIB)
#define AROUND_SMALL_BLOCKS (64 * KIB)
#define AROUND_CHECKSUMS (4 * KIB)

enum { BATCH_CHUNKS = 256 };

/* The checksums of some consecutive chunks, and their bounds among the block's stored bytes. */
typedef struct batch {
    uint64_t first;
    uint64_t count;
    tile_t tile; /* the first */
    uint64_t checksums[BATCH_CHUNKS];
    uint64_t bounds[BATCH_CHUNKS + 1];
} batch_t;

static bool is_small(const stored_block_t *block)
{
    return block->row->stored <= SMALL_BLOCK;
}

/* Lends `size` stored bytes, from `offset` within the block. */
static weir_status_t peek(loader_t *loader, const stored_block_t *block, uint64_t offset,
                          uint64_t size, const unsigned char **bytes)
{
    window_t *window = &loader->nearby;
    const share_t *share = block->share;
    uint64_t start = block->row->offset + offset;
    if (!window_holds(window, share->salt, start, start + size)) {
        uint64_t around = is_small(block) ? AROUND_SMALL_BLOCKS : AROUND_CHECKSUMS;
        uint64_t end = MIN(align_up(start + size, around), share->size);
        window->salt = share->salt;
        window->start = start - start % around;
        if (!buffer_room(&window->bytes, end - window->start))
            return fail_memory();
        TRY(handle_read(block->file, window->bytes.data, window->bytes.size,
                        share->offset + window->start));
    }
    *bytes = window->bytes.data + (start - window->start);
    return WEIR_OK;
}

static weir_status_t read_stored(loader_t *loader, const stored_block_t *block, uint64_t offset,
                                 uint64_t size, void *out)
{
    if (!is_small(block))
        return handle_read(block->file, out, size,
                           block->share->offset + block->row->offset + offset);
    const unsigned char *bytes;
    TRY(peek(loader, block, offset, size, &bytes));
    memcpy(out, bytes, size);
    return WEIR_OK;
}

static weir_status_t damaged(const stored_block_t *block, uint64_t offset)
{
    return fail(WEIR_CORRUPT,
                "'%s' is damaged: the chunk at byte %" PRIu64 " does not match its checksum",
                block->file->name.s, block->share->offset + block->row->offset + offset);
}

static weir_status_t read_chunk_rows(loader_t *loader, const stored_block_t *block, batch_t *batch)
{
    const block_row_t *row = block->row;
    /* A packed chunk starts where the row before says that its own ends. */
    uint64_t lead = row->form.codec && batch->first ? sizeof(uint64_t) : 0;
    uint64_t size = lead + batch->count * chunk_row_size(row);
    const unsigned char *bytes;
    TRY(peek(loader, block, row->stored + batch->first * chunk_row_size(row) - lead, size, &bytes));
    weir_cursor_t in = weir_cursor(bytes, size);
    tile_t tile = batch->tile;
    batch->bounds[0] = lead ? weir_cursor_u64(&in) : tile.offset;
    for (uint64_t i = 0; i < batch->count; i++, grid_advance(&block->grid, &tile)) {
        uint64_t start = batch->bounds[i];
        batch->checksums[i] =
            weir_cursor_u64(&in) - chunk_salt(block->share, row, batch->first + i);
        uint64_t end = row->form.codec ? weir_cursor_u64(&in) : start + tile.bytes;
        if (end <= start || end > row->stored || end - start > tile.bytes)
            return damaged(block, MIN(start, row->stored));
        batch->bounds[i + 1] = end;
    }
    return WEIR_OK;
}

/* Leaves batch->tile at the next batch's first. */
static weir_status_t load_batch(loader_t *loader, const stored_block_t *block, batch_t *batch,
                                char *out)
{
    const form_t *form = &block->row->form;
    TRY(read_chunk_rows(loader, block, batch));
    uint64_t total = batch->bounds[batch->count] - batch->bounds[0];
    char *stored = form->codec || !out ? aligned_room(&loader->packed, total) : out;
    if (!stored)
        return fail_memory();
    TRY(read_stored(loader, block, batch->bounds[0], total, stored));
    tile_t *tile = &batch->tile;
    for (uint64_t i = 0, base = tile->offset; i < batch->count; i++) {
        weir_bytes_t chunk = {stored + (batch->bounds[i] - batch->bounds[0]),
                              batch->bounds[i + 1] - batch->bounds[i]};
        if (kernel_checksum(chunk.data, chunk.size) != batch->checksums[i])
            return damaged(block, batch->bounds[i]);
        if (form->codec && out)
            TRY(codec_unpack(&loader->codec_state, chunk,
                             &(chunk_t){form, tile, out + (tile->offset - base)}));
        grid_advance(&block->grid, tile);
    }
    return WEIR_OK;
}

weir_status_t chunks_load(loader_t *loader, const stored_block_t *block, uint64_t first,
                          uint64_t count, void *out)
{
    uint64_t most = MIN(BATCH_CHUNKS, READ_BATCH / block->grid.tile_bytes);
    weir_status_t status = WEIR_OK;
    batch_t batch;
    batch.tile = grid_tile(&block->grid, first);
    for (uint64_t done = 0, base = batch.tile.offset; done < count && status == WEIR_OK;
         done += most) {
        batch.first = first + done;
        batch.count = MIN(count - done, most);
        status = load_batch(loader, block, &batch,
                            out ? (char *)out + (batch.tile.offset - base) : NULL);
    }
    if (status != WEIR_OK) /* the bytes may be right when they are next read */
        weir_buffer_clear(&loader->nearby.bytes);
    return status;
}

/* A damaged row is left for the load to report. */
bool chunks_prefetch(loader_t *loader, const stored_block_t *block, uint64_t first, uint64_t count,
                     bool unless_cached)
{
    batch_t batch;
    batch.first = first;
    batch.count = MIN(count, BATCH_CHUNKS);
    batch.tile = grid_tile(&block->grid, first);
    if (read_chunk_rows(loader, block, &batch) != WEIR_OK) {
        weir_buffer_clear(&loader->nearby.bytes);
        return false;
    }
    uint64_t start = block->share->offset + block->row->offset + batch.bounds[0];
    uint64_t size = batch.bounds[batch.count] - batch.bounds[0];
    if (unless_cached && handle_has_cached(block->file, start + size - 1))
        return false;
    handle_prefetch(block->file, start, size);
    return true;
}

void loader_free(loader_t *loader)
{
    weir_buffer_free(&loader->nearby.bytes);
    weir_buffer_free(&loader->packed);
    weir_buffer_free(&loader->tiles);
    codec_state_free(&loader->codec_state);
}
