#include "array/engine/file/input.h"

#include <string.h>

/* Threads share a long run by taking a slice at a time. */
#define PLAIN_SLICE (2 * MIB)

typedef struct long_run {
    input_t *input;
    const stored_block_t *block;
    uint64_t start, end, slice;
    char *out;
} long_run_t;

/* `start` is where a chunk starts, and `end` where one ends. */
static weir_status_t load_bytes(loader_t *loader, const stored_block_t *block, uint64_t start,
                                uint64_t end, void *out)
{
    return chunks_load(loader, block, start / CHECKSUM_SPAN, chunk_count(end - start), out);
}

static weir_status_t load_slice(void *context, size_t worker, uint64_t slice)
{
    const long_run_t *run = context;
    uint64_t at = run->start + slice * run->slice;
    return load_bytes(&run->input->loaders[worker], run->block, at, MIN(at + run->slice, run->end),
                      run->out + (at - run->start));
}

/* Loads whole chunks straight into the caller's memory. A mapping is no quicker, and kills the
 * process if the file is cut short under it. */
static weir_status_t load_direct(input_t *input, const stored_block_t *block, uint64_t start,
                                 uint64_t end, void *out)
{
    bool packed = block->row->form.codec;
    long_run_t run = {input, block, start, end, packed ? READ_BATCH : PLAIN_SLICE, out};
    return crew_share(crew_size(input->threads, packed, end - start),
                      (end - start - 1) / run.slice + 1, load_slice, &run);
}

static uint64_t block_salt(const stored_block_t *block)
{
    return chunk_salt(block->share, block->row, 0);
}

/* Fills input->verified from the chunk that holds `at`, up to a batch or the chunk before `end`. */
static weir_status_t load_window(input_t *input, const stored_block_t *block, uint64_t at,
                                 uint64_t end)
{
    window_t *window = &input->verified;
    window->salt = block_salt(block);
    window->start = at - at % CHECKSUM_SPAN;
    end = MIN(align_up(end, CHECKSUM_SPAN), MIN(block->row->bytes, window->start + READ_BATCH));
    if (!buffer_room(&window->bytes, end - window->start))
        return fail_memory();
    weir_status_t status =
        load_bytes(input->loaders, block, window->start, end, window->bytes.data);
    if (status != WEIR_OK)
        weir_buffer_clear(&window->bytes);
    return status;
}

/* How far the runs go on from the current one before a gap that could hold a whole chunk. */
static uint64_t end_of_close_runs(const runs_t *runs)
{
    uint64_t end = runs->from + runs->length;
    uint64_t span = runs->length;
    for (int d = runs->ndim - 1; d >= 0; d--) {
        if (runs->count[d] > 1 && runs->from_stride[d] - span >= CHECKSUM_SPAN)
            break;
        end += (runs->count[d] - 1 - runs->position[d]) * runs->from_stride[d];
        span += (runs->count[d] - 1) * runs->from_stride[d];
    }
    return end;
}

/* Copies the current run, and leaves in input->verified what it can of those that follow. */
static weir_status_t copy_run(input_t *input, const stored_block_t *block, const runs_t *runs,
                              char *out)
{
    const window_t *window = &input->verified;
    uint64_t end = runs->from + runs->length;
    uint64_t whole_end = end == block->row->bytes ? end : end - end % CHECKSUM_SPAN;
    bool direct = runs->length >= READ_BATCH || runs->length == block->row->bytes;
    for (uint64_t at = runs->from, next; at < end; out += next - at, at = next) {
        bool aligned = at % CHECKSUM_SPAN == 0;
        if (direct && aligned && at < whole_end) {
            next = whole_end;
            TRY(load_direct(input, block, at, next, out));
            continue;
        }
        if (!window_holds(window, block_salt(block), at, at + 1))
            TRY(load_window(input, block, at, direct ? at + 1 : end_of_close_runs(runs)));
        next = MIN(end, window->start + window->bytes.size);
        memcpy(out, window->bytes.data + (at - window->start), next - at);
    }
    return WEIR_OK;
}

weir_status_t input_copy(input_t *input, const stored_block_t *block, runs_t *runs, void *out)
{
    const window_t *window = &input->verified;
    while (runs->left) {
        TRY(copy_run(input, block, runs, (char *)out + runs->to));
        runs_advance(runs);
        if (runs->left && window_holds(window, block_salt(block), runs->from, runs->from + 1))
            runs_copy(runs, out, window->bytes.data, window->start, window->bytes.size);
    }
    return WEIR_OK;
}

weir_status_t input_verify(input_t *input, const stored_block_t *block)
{
    return block->row->bytes ? chunks_load(input->loaders, block, 0, block->grid.chunks, NULL)
                             : WEIR_OK;
}

void input_free(input_t *input)
{
    for (size_t i = 0; i < MAX(input->threads, 1); i++)
        loader_free(&input->loaders[i]);
    weir_buffer_free(&input->held);
    weir_buffer_free(&input->verified.bytes);
}
