#include "array/engine/file/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "array/engine/file/partner.h"

/* As much as stays in a core's cache between the checksum and the kernel's copy. */
#define WRITE_BATCH (256 * KIB)

/* A block this large repays the call that allots its space. */
#define SMALLEST_ALLOTTED (4 * MIB)

weir_status_t output_open(output_t *output, int folder, part_t part, packer_t *packer, bool durable)
{
    *output = (output_t){.folder = folder, .part = part, .packer = packer, .durable = durable};
    return io_random(&output->share.salt, sizeof output->share.salt);
}

/* The file exists already if the segment's last writer closed it, and this one carries on. */
static weir_status_t need_file(output_t *output)
{
    if (output->file.open)
        return WEIR_OK;
    TRY(part_open(output->folder, output->part, O_WRONLY | O_CREAT, &output->file));
    weir_status_t status = handle_size(&output->file, &output->kept);
    if (status == WEIR_OK && output->durable)
        status = folder_sync(output->folder);
    if (status != WEIR_OK)
        handle_close(&output->file);
    output->written = output->kept;
    return status;
}

static uint64_t position(const output_t *output)
{
    return output->written + output->pending.size;
}

static weir_status_t write_through(output_t *output, const void *data, size_t size)
{
    output->touched = true;
    TRY(io_write_at(output->file.fd, data, size, output->written, output->file.name.s));
    output->written += size;
    return WEIR_OK;
}

static weir_status_t drain(output_t *output)
{
    TRY(weir_buffer_status(&output->pending));
    TRY(write_through(output, output->pending.data, output->pending.size));
    weir_buffer_clear(&output->pending);
    return WEIR_OK;
}

static weir_status_t drain_if_full(output_t *output)
{
    return output->pending.size >= WRITE_BATCH ? drain(output)
                                               : weir_buffer_status(&output->pending);
}

static weir_status_t store_small(output_t *output, const void *data, size_t size, tally_t *tally)
{
    pass_t pass = {.checksums = output->chunk_rows.items, .tally = tally};
    if (!(pass.copy = weir_buffer_extend(&output->pending, size)))
        return fail_memory();
    kernel_pass(&pass, data, size);
    return WEIR_OK;
}

/* Writes end on multiples of WRITE_BATCH in the file, so the page cache can use folios that large.
 */
static weir_status_t sum_and_write(output_t *output, const char *data, size_t size, tally_t *tally)
{
    for (size_t summed = 0, sent = 0; sent < size;) {
        size_t end = MIN(size, sent + WRITE_BATCH - output->written % WRITE_BATCH);
        size_t summed_end = MIN(size, align_up(end, CHECKSUM_SPAN));
        pass_t pass = {.checksums = output->chunk_rows.items + summed / CHECKSUM_SPAN,
                       .tally = tally};
        kernel_pass(&pass, data + summed, summed_end - summed);
        TRY(write_through(output, data + sent, end - sent));
        summed = summed_end;
        sent = end;
    }
    return WEIR_OK;
}

typedef struct summing {
    pass_t pass;
    weir_bytes_t block;
} summing_t;

static void sum_block(void *argument)
{
    const summing_t *summing = argument;
    kernel_pass(&summing->pass, summing->block.data, summing->block.size);
}

static weir_status_t store_large(output_t *output, const char *data, size_t size, tally_t *tally)
{
    TRY(drain(output));
    if (size >= SMALLEST_ALLOTTED)
        handle_allot(&output->file, output->written, size);
    summing_t summing = {{.checksums = output->chunk_rows.items, .tally = tally}, {data, size}};
    partner_t partner;
    if (!packer_may_share(output->packer, size) || !partner_start(&partner, sum_block, &summing))
        return sum_and_write(output, data, size, tally);
    weir_status_t status = write_through(output, data, size);
    partner_finish(&partner);
    return status;
}

/* Takes what the packer has made. */
static weir_status_t append(void *context, const void *data, size_t size)
{
    output_t *output = context;
    if (size < CHECKSUM_SPAN) {
        weir_buffer_raw(&output->pending, data, size);
        return drain_if_full(output);
    }
    TRY(drain(output));
    return write_through(output, data, size);
}

static weir_status_t store_packed(output_t *output, const void *data, block_row_t *row,
                                  tally_t *tally)
{
    if (!row->form.codec && row->bytes >= SMALLEST_ALLOTTED)
        handle_allot(&output->file, position(output), row->bytes);
    return packer_run(output->packer,
                      &(packing_t){&output->share, row, data, tally, append, output});
}

static weir_status_t store_plain(output_t *output, const void *data, block_row_t *row,
                                 tally_t *tally)
{
    uint64_t chunks = chunk_count(row->bytes);
    if (!ARRAY_RESERVE(output->chunk_rows, chunks))
        return fail_memory();
    if (row->bytes < CHECKSUM_SPAN)
        TRY(store_small(output, data, row->bytes, tally));
    else
        TRY(store_large(output, data, row->bytes, tally));
    for (uint64_t chunk = 0; chunk < chunks; chunk++)
        output->chunk_rows.items[chunk] += chunk_salt(&output->share, row, chunk);
    weir_buffer_raw(&output->pending, output->chunk_rows.items, chunks * chunk_row_size(row));
    return drain_if_full(output);
}

weir_status_t output_block(output_t *output, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally)
{
    TRY(need_file(output));
    /* Blocks come in any order, and an index that never comes stays an empty block. */
    while (output->rows.count <= block->index)
        if (!ARRAY_PUSH(output->rows, (block_row_t){0}))
            return fail_memory();
    block_row_t *row = &output->rows.items[block->index];
    *row = (block_row_t){position(output) - output->kept, block->bytes, block->bytes, {0}};
    TRY(packer_plan(output->packer, variable, block, &row->form));
    if (!form_is_plain(&row->form))
        return store_packed(output, data, row, tally);
    return block->bytes ? store_plain(output, data, row, tally) : WEIR_OK;
}

weir_status_t output_seal(output_t *output, weir_buffer_t *placement)
{
    share_t *share = &output->share;
    share->subfile = output->part.subfile;
    share->offset = output->kept;
    share->size = position(output) - output->kept;
    share->table_size = 0;
    if (output->rows.count) {
        size_t table = output->pending.size;
        weir_buffer_varint(&output->pending, output->rows.count);
        for (size_t i = 0; i < output->rows.count; i++)
            block_row_encode(&output->rows.items[i], &output->pending);
        TRY(weir_buffer_status(&output->pending));
        share->table_size = output->pending.size - table;
        share->table_checksum = kernel_checksum(output->pending.data + table, share->table_size);
    }
    share_encode(share, placement);
    return weir_buffer_status(placement);
}

weir_status_t output_bytes(output_t *output, weir_bytes_t bytes, uint64_t *offset)
{
    TRY(need_file(output));
    *offset = position(output);
    weir_buffer_raw(&output->pending, bytes.data, bytes.size);
    return drain_if_full(output);
}

weir_status_t output_flush(output_t *output)
{
    if (position(output) == output->kept)
        return WEIR_OK;
    TRY(drain(output));
    return handle_flush(&output->file, output->durable);
}

void output_settle(output_t *output, bool keep)
{
    if (!keep && output->touched)
        handle_cut(&output->file, output->kept);
    output->touched = false;
    output->kept = output->written = keep ? output->written : output->kept;
    weir_buffer_clear(&output->pending);
    output->rows.count = 0;
    output->share.salt = kernel_checksum(&output->share.salt, sizeof output->share.salt);
}

void output_close(output_t *output)
{
    handle_close(&output->file);
    weir_buffer_free(&output->pending);
    free(output->rows.items);
    free(output->chunk_rows.items);
}
