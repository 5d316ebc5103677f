#include "array/engine/file/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* As much as stays in a core's cache between the checksum and the kernel's copy. */
#define WRITE_BATCH (256 * KIB)

/* Between writes this long, a background writer can stop and a synced one starts the device. */
#define LONGEST_WRITE (4 * MIB)

/* A block this large repays the call that allots its space. */
#define SMALLEST_ALLOTTED (4 * MIB)

/* A tiled block this large starts on a page, so that no tile straddles two. */
#define SMALLEST_ALIGNED MIB
#define PAGE (4 * KIB)

weir_status_t output_open(output_t *output, output_tools_t *tools, const choice_t *choice)
{
    *output = (output_t){.tools = tools, .choice = choice};
    return io_random(&output->share.salt, sizeof output->share.salt);
}

void output_turn(output_t *output, const segment_t *segment)
{
    if (output->part.serial != segment->serial)
        handle_close(&output->file);
    output->part = segment_data(segment, output->choice->subfile);
}

static uint64_t take_from(const output_t *output, uint64_t least, uint64_t size)
{
    return subfile_take(output->choice->state, output->part.serial, least, 1, size);
}

/* The file has bytes already if the segment's last writer closed it, and this one carries on. One
 * that has lanes never does. */
weir_status_t output_ready(output_t *output)
{
    if (output->file.open)
        return WEIR_OK;
    TRY(part_open_with(output->tools->calls, output->tools->folder, output->part,
                       O_WRONLY | O_CREAT, &output->file));
    uint64_t size = 0;
    weir_status_t status = output->part.weave.lanes ? WEIR_OK : handle_size(&output->file, &size);
    if (status == WEIR_OK && output->tools->durable)
        status = folder_sync(output->tools->folder);
    if (status != WEIR_OK)
        handle_close(&output->file);
    take_from(output, size, 0);
    return status;
}

void output_probe(output_t *output)
{
    gauge_t *gauge = &output->choice->state->gauge;
    if (atomic_exchange(&gauge->was_used, true) || output_ready(output) != WEIR_OK)
        return;
    uint64_t offset = take_from(output, 0, SMALLEST_TIMED);
    double began = clock_now();
    gauge_begin(gauge, SMALLEST_TIMED, INFINITY, began);
    if (handle_write(&output->file, gauge_zeros, SMALLEST_TIMED, offset) == WEIR_OK)
        (void)handle_flush(&output->file, output->tools->durable);
    gauge_end(gauge, SMALLEST_TIMED, began, clock_now());
    handle_punch(&output->file, offset, SMALLEST_TIMED);
}

static weir_status_t begin(output_t *output)
{
    if (output->begun)
        return WEIR_OK;
    TRY(output_ready(output));
    output->share.offset = output->written = take_from(output, 0, 0);
    output->begun = true;
    return WEIR_OK;
}

static uint64_t position(const output_t *output)
{
    return output->written + output->pending.size;
}

/* Takes the space for the next `size` bytes, and moves `written` to it. */
static weir_status_t take_space(output_t *output, uint64_t size, uint64_t alignment)
{
    if (!ARRAY_RESERVE(output->taken, output->taken.count + 1))
        return fail_memory();
    output->written = subfile_take(output->choice->state, output->part.serial, 0, alignment, size);
    extent_t *next = &output->taken.items[output->taken.count];
    if (output->taken.count && next[-1].offset + next[-1].size == output->written)
        next[-1].size += size;
    else
        output->taken.items[output->taken.count++] = (extent_t){output->written, size, 0};
    return WEIR_OK;
}

/* How many of `size` bytes go in the next write. It ends on a stripe, or else on a multiple of
 * `batch`, so that the page cache can use folios that large. */
static size_t next_write(const output_t *output, size_t size, uint64_t batch)
{
    uint64_t stripe = output->tools->stripe;
    uint64_t unit = stripe ? MAX(batch / stripe, 1) * stripe : batch;
    return MIN(size, unit - output->written % unit);
}

/* Writes to space that has been taken. */
static weir_status_t write_through(output_t *output, const void *data, size_t size)
{
    const output_tools_t *tools = output->tools;
    for (size_t done = 0, length; done < size; done += length) {
        length = next_write(output, size - done, LONGEST_WRITE);
        if (tools->before_write)
            tools->before_write(tools->argument);
        TRY(handle_write(&output->file, (const char *)data + done, length, output->written));
        output->written += length;
        if (tools->durable && output->written % LONGEST_WRITE == 0)
            handle_hasten(&output->file, output->written - LONGEST_WRITE, LONGEST_WRITE);
    }
    return WEIR_OK;
}

/* Tells the pending blocks, and their checksums, that they are `distance` further on. */
static void move_pending(output_t *output, uint64_t distance)
{
    for (size_t i = 0; distance && i < output->pending_rows.count; i++) {
        block_row_t *row = &output->rows.items[output->pending_rows.items[i]];
        row->offset += distance;
        unsigned char *next = output->pending.data +
                              (output->share.offset + row->offset + row->stored - output->written);
        for (uint64_t left = grid_of(&row->form, row->bytes).chunks; left;
             left--, next += chunk_row_size(row)) {
            uint64_t check;
            memcpy(&check, next, sizeof check);
            check += distance;
            memcpy(next, &check, sizeof check);
        }
    }
    output->pending_rows.count = 0;
}

static weir_status_t drain(output_t *output)
{
    TRY(weir_buffer_status(&output->pending));
    if (output->pending.size == 0)
        return WEIR_OK;
    uint64_t expected = output->written;
    TRY(take_space(output, output->pending.size, 1));
    move_pending(output, output->written - expected);
    TRY(write_through(output, output->pending.data, output->pending.size));
    weir_buffer_clear(&output->pending);
    return WEIR_OK;
}

static weir_status_t drain_if_full(output_t *output)
{
    return output->pending.size >= MAX(WRITE_BATCH, output->tools->stripe)
               ? drain(output)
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

static weir_status_t sum_and_write(output_t *output, const char *data, size_t size, tally_t *tally)
{
    for (size_t summed = 0, sent = 0; sent < size;) {
        size_t end = sent + next_write(output, size - sent,
                                       output->tools->adaptive ? LONGEST_WRITE : WRITE_BATCH);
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
    summing_t summing = {{.checksums = output->chunk_rows.items, .tally = tally}, {data, size}};
    partner_t partner;
    if (!packer_may_share(output->tools->packer, size) ||
        !partner_start(&partner, sum_block, &summing))
        return sum_and_write(output, data, size, tally);
    weir_status_t status = write_through(output, data, size);
    partner_finish(&partner);
    return status;
}

/* Takes the space for a block whose size is known, which is then written through. */
static weir_status_t place_block(output_t *output, block_row_t *row, uint64_t size)
{
    TRY(drain(output));
    TRY(take_space(output, size, row->form.tiled && size >= SMALLEST_ALIGNED ? PAGE : 1));
    row->offset = output->written - output->share.offset;
    if (size >= SMALLEST_ALLOTTED)
        handle_allot(&output->file, output->written, size);
    return WEIR_OK;
}

/* Ends a block that is all in `pending`, or else in a subfile of this rank's own. */
static weir_status_t leave_pending(output_t *output, const block_row_t *row)
{
    if (output->choice->shared &&
        !ARRAY_PUSH(output->pending_rows, (size_t)(row - output->rows.items)))
        return fail_memory();
    return drain_if_full(output);
}

static weir_status_t store_plain(output_t *output, const void *data, block_row_t *row,
                                 tally_t *tally)
{
    uint64_t chunks = chunk_count(row->bytes);
    uint64_t rows_size = chunks * chunk_row_size(row);
    if (!ARRAY_RESERVE(output->chunk_rows, chunks))
        return fail_memory();
    bool is_large = row->bytes >= CHECKSUM_SPAN;
    bool rows_go_now = is_large && output->choice->shared;
    if (is_large)
        TRY(place_block(output, row, row->bytes + (rows_go_now ? rows_size : 0)));
    TRY(is_large ? store_large(output, data, row->bytes, tally)
                 : store_small(output, data, row->bytes, tally));
    for (uint64_t chunk = 0; chunk < chunks; chunk++)
        output->chunk_rows.items[chunk] += chunk_salt(&output->share, row, chunk);
    if (rows_go_now)
        return write_through(output, output->chunk_rows.items, rows_size);
    weir_buffer_raw(&output->pending, output->chunk_rows.items, rows_size);
    return leave_pending(output, row);
}

static weir_status_t write_tiles(void *output, const void *data, size_t size)
{
    return write_through(output, data, size);
}

/* In a shared subfile a compressed block waits until it is whole, and its size is known. */
static weir_status_t add_compressed(void *context, const void *data, size_t size)
{
    output_t *output = context;
    weir_buffer_raw(&output->pending, data, size);
    return output->choice->shared ? weir_buffer_status(&output->pending) : drain_if_full(output);
}

static weir_status_t store_packed(output_t *output, const void *data, block_row_t *row,
                                  tally_t *tally)
{
    packing_t packing = {&output->share, row, data, tally, add_compressed, output};
    if (row->form.codec) {
        TRY(packer_run(output->tools->packer, &packing));
        return leave_pending(output, row);
    }
    uint64_t chunks = grid_of(&row->form, row->bytes).chunks;
    TRY(place_block(output, row, row->bytes + chunks * chunk_row_size(row)));
    packing.sink = write_tiles;
    return packer_run(output->tools->packer, &packing);
}

weir_status_t output_block(output_t *output, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally)
{
    TRY(begin(output));
    /* Blocks come in any order, and an index that never comes stays an empty block. */
    while (output->rows.count <= block->index)
        if (!ARRAY_PUSH(output->rows, (block_row_t){0}))
            return fail_memory();
    block_row_t *row = &output->rows.items[block->index];
    *row = (block_row_t){position(output) - output->share.offset, block->bytes, block->bytes, {0}};
    TRY(packer_plan(output->tools->packer, variable, block, tally != NULL, &row->form));
    if (!form_is_plain(&row->form))
        return store_packed(output, data, row, tally);
    return block->bytes ? store_plain(output, data, row, tally) : WEIR_OK;
}

/* What is added to `pending` between these two calls lies together, from *offset. */
static weir_status_t begin_bytes(output_t *output, size_t *start)
{
    TRY(begin(output));
    if (output->choice->shared)
        TRY(drain(output));
    *start = output->pending.size;
    return WEIR_OK;
}

static weir_status_t end_bytes(output_t *output, size_t start, uint64_t *offset)
{
    size_t size = output->pending.size - start;
    TRY(output->choice->shared ? drain(output) : drain_if_full(output));
    *offset = position(output) - size;
    return WEIR_OK;
}

weir_status_t output_seal(output_t *output, weir_buffer_t *placement)
{
    share_t *share = &output->share;
    size_t start;
    TRY(begin_bytes(output, &start));
    weir_buffer_varint(&output->pending, output->rows.count);
    for (size_t i = 0; i < output->rows.count; i++)
        block_row_encode(&output->rows.items[i], &output->pending);
    TRY(weir_buffer_status(&output->pending));
    share->subfile = output->part.subfile;
    share->table_size = output->pending.size - start;
    share->table_checksum = kernel_checksum(output->pending.data + start, share->table_size);
    uint64_t table;
    TRY(end_bytes(output, start, &table));
    share->size = table - share->offset;
    share_encode(share, placement);
    return weir_buffer_status(placement);
}

weir_status_t output_bytes(output_t *output, weir_bytes_t bytes, uint64_t *offset)
{
    size_t start;
    TRY(begin_bytes(output, &start));
    weir_buffer_raw(&output->pending, bytes.data, bytes.size);
    return end_bytes(output, start, offset);
}

weir_status_t output_flush(output_t *output)
{
    if (!output->begun)
        return WEIR_OK;
    TRY(drain(output));
    return handle_flush(&output->file, output->tools->durable);
}

static void take_back(output_t *output)
{
    if (!output->choice->shared)
        subfile_rewind(output->choice->state, output->part.serial, output->share.offset);
    if (!output->choice->shared && !output->part.weave.lanes) {
        handle_cut(&output->file, output->share.offset);
        return;
    }
    /* A write that failed in a cache must not be reported to the next step. */
    (void)handle_flush(&output->file, false);
    for (size_t i = 0; i < output->taken.count; i++)
        handle_punch(&output->file, output->taken.items[i].offset, output->taken.items[i].size);
}

void output_settle(output_t *output, bool keep)
{
    if (!keep && output->taken.count)
        take_back(output);
    output->begun = false;
    weir_buffer_clear(&output->pending);
    output->rows.count = output->pending_rows.count = output->taken.count = 0;
    output->share.salt = kernel_checksum(&output->share.salt, sizeof output->share.salt);
}

void output_close(output_t *output)
{
    handle_close(&output->file);
    weir_buffer_free(&output->pending);
    free(output->pending_rows.items);
    free(output->taken.items);
    free(output->rows.items);
    free(output->chunk_rows.items);
}
