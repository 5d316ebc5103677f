#include "array/engine/file/tiles.h"

#include <string.h>

#include "array/engine/file/strip.h"

/* A read that uses little of its tiles keeps them, in case the next wants the same ones. If they
 * have no codec and outgrow a core's cache, keeping them costs about as much as reading them. */
#define MOST_HELD (16 * MIB)
#define HELD_FOR_FREE MIB

/* Threads take this much at a time, so that each reads and fills memory of its own. */
#define PLAIN_TASK (512 * KIB)

/* The tiles that a piece touches are a box in the block's grid of tiles, and are numbered within
 * that box. Each array here has `ndim` entries, of which the last TILE_DIMS are the tiled ones. */
typedef struct job {
    input_t *input;
    const stored_block_t *block;
    int ndim;
    uint64_t first[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS], across[WEIR_MAX_DIMS];
    uint64_t out_strides[WEIR_MAX_DIMS];
    sheet_t sheet; /* in the piece's first layer */
    uint64_t tiles;
    uint64_t run; /* so many at a time are neighbours in the file */
    uint64_t batch, task;
    char *held; /* where all the tiles go, or NULL */
    bool loaded;
} job_t;

/* Returns the chunk of a tile, and sets *offset to where its layer goes, from the first's place. */
static uint64_t locate(const job_t *job, uint64_t number, uint64_t *offset)
{
    uint64_t chunk = 0, weight = 1;
    *offset = 0;
    for (int d = job->ndim - 1; d >= 0; d--) {
        uint64_t position = number % job->count[d];
        number /= job->count[d];
        chunk += (job->first[d] + position) * weight;
        weight *= job->across[d];
        if (d < job->ndim - TILE_DIMS)
            *offset += position * job->out_strides[d];
    }
    return chunk;
}

static weir_status_t copy_batch(const job_t *job, loader_t *loader, uint64_t number, uint64_t count)
{
    const grid_t *grid = &job->block->grid;
    char *tiles = job->held ? job->held + number * grid->tile_bytes
                            : aligned_room(&loader->tiles, count * grid->tile_bytes);
    if (!tiles)
        return fail_memory();
    uint64_t offset, chunk = locate(job, number, &offset);
    if (!job->loaded)
        TRY(chunks_load(loader, job->block, chunk, count, tiles));
    for (uint64_t done = 0;; locate(job, number + done, &offset)) {
        strip_t strip = strip_at(grid, chunk + done, count - done);
        sheet_t sheet = job->sheet;
        sheet.data += offset;
        strip_scatter(&strip, tiles, &sheet);
        tiles += strip.bytes;
        if ((done += strip.tiles) == count)
            return WEIR_OK;
    }
}

static uint64_t batch_from(const job_t *job, uint64_t number, uint64_t end)
{
    return MIN(MIN(end - number, job->batch), job->run - number % job->run);
}

/* The system foresees only reads that follow each other, so it would fetch scattered tiles one at a
 * time. One look tells whether it has them already. */
static void prefetch(const job_t *job, loader_t *loader, uint64_t start, uint64_t end)
{
    for (uint64_t number = start, count, offset; number < end; number += count) {
        count = batch_from(job, number, end);
        if (!chunks_prefetch(loader, job->block, locate(job, number, &offset), count,
                             number == start))
            return;
    }
}

static weir_status_t copy_task(void *context, size_t worker, uint64_t task)
{
    const job_t *job = context;
    loader_t *loader = &job->input->loaders[worker];
    uint64_t start = task * job->task, end = MIN(start + job->task, job->tiles);
    if (!job->loaded && job->run < end - start)
        prefetch(job, loader, start, end);
    for (uint64_t number = start, count; number < end; number += count) {
        count = batch_from(job, number, end);
        TRY(copy_batch(job, loader, number, count));
    }
    return WEIR_OK;
}

/* Lays the piece over the grid. A block of under three dimensions gets leading ones. */
static void survey(job_t *job, const weir_transfer_t *transfer, const weir_piece_t *piece)
{
    const grid_t *grid = &job->block->grid;
    int padding = job->ndim - transfer->variable->ndim;
    uint64_t stride = grid->element_size;
    bool in_one_run = true;
    job->sheet.data = transfer->out;
    job->tiles = job->run = 1;
    for (int d = job->ndim - 1; d >= 0; d--) {
        int own = d - padding, tiled = d - (job->ndim - TILE_DIMS);
        uint64_t start = own < 0 ? 0 : piece->start[own] - piece->block->start[own];
        uint64_t count = own < 0 ? 1 : piece->count[own];
        uint64_t side = tiled < 0 ? 1 : grid->tile[tiled];
        job->first[d] = start / side;
        job->count[d] = (start + count - 1) / side + 1 - job->first[d];
        job->across[d] = tiled < 0 ? piece->block->count[own] : grid->across[tiled];
        job->tiles *= job->count[d];
        job->run *= in_one_run ? job->count[d] : 1;
        in_one_run &= job->count[d] == job->across[d];
        job->out_strides[d] = stride;
        if (tiled >= 0) {
            job->sheet.start[tiled] = start;
            job->sheet.count[tiled] = count;
        }
        if (own >= 0) {
            job->sheet.data += (piece->start[own] - transfer->start[own]) * stride;
            stride *= transfer->count[own];
        }
    }
    memcpy(job->sheet.strides, job->out_strides + job->ndim - TILE_DIMS, sizeof job->sheet.strides);
}

/* The first and last chunks settle which tiles a box has. */
static held_key_t key_of(const job_t *job)
{
    uint64_t offset;
    return (held_key_t){chunk_salt(job->block->share, job->block->row, 0), locate(job, 0, &offset),
                        locate(job, job->tiles - 1, &offset)};
}

/* Tiles that cost something to keep are kept once the reader is seen to come back to them. */
static weir_status_t consider_holding(job_t *job, uint64_t bytes)
{
    input_t *input = job->input;
    held_key_t key = key_of(job);
    bool is_repeated = memcmp(&key, &input->held_key, sizeof key) == 0;
    bool pays =
        is_repeated || input->was_repeated || job->block->row->form.codec || bytes <= HELD_FOR_FREE;
    input->held_key = key;
    input->was_repeated = is_repeated;
    job->loaded = is_repeated && input->held.size > 0;
    if (!pays) {
        weir_buffer_clear(&input->held);
        return WEIR_OK;
    }
    job->held = aligned_room(&input->held, bytes);
    return job->held ? WEIR_OK : fail_memory();
}

static bool fits(const stored_block_t *block, const weir_variable_t *variable,
                 const weir_block_t *described)
{
    uint64_t layer[TILE_DIMS];
    last_three(variable->ndim, described->count, 1, layer);
    return variable->ndim > 0 && block->row->form.type == variable->type &&
           memcmp(layer, block->grid.layer, sizeof layer) == 0;
}

weir_status_t tiles_copy(input_t *input, const stored_block_t *block,
                         const weir_transfer_t *transfer, const weir_piece_t *piece)
{
    const weir_variable_t *variable = transfer->variable;
    const grid_t *grid = &block->grid;
    bool packed = block->row->form.codec;
    if (!fits(block, variable, piece->block))
        return fail(WEIR_CORRUPT, "a block is described with one shape and stored with another");
    job_t job = {.input = input, .block = block, .ndim = MAX(variable->ndim, TILE_DIMS)};
    survey(&job, transfer, piece);
    job.batch = READ_BATCH / grid->tile_bytes;
    job.task = packed ? job.batch : job.batch * (PLAIN_TASK / READ_BATCH);

    uint64_t bytes = job.tiles * grid->tile_bytes;
    uint64_t wanted = box_volume(variable->ndim, piece->count) * grid->element_size;
    job.sheet.streaming = kernel_streams(wanted);
    if (2 * wanted <= bytes && bytes <= MOST_HELD)
        TRY(consider_holding(&job, bytes));
    weir_status_t status = crew_share(job.loaded ? 1 : crew_size(input->threads, packed, bytes),
                                      (job.tiles - 1) / job.task + 1, copy_task, &job);
    if (status != WEIR_OK)
        weir_buffer_clear(&input->held);
    return status;
}
