/* Every thread makes batches of chunks, into a ring of slots. Only the caller's delivers them, and
 * it does that first, so it sleeps only when all the batches that it could make are taken. */
#include "array/engine/file/packer.h"

#include <stdlib.h>

#include "array/engine/file/crew.h"
#include "array/engine/file/lossy.h"
#include "array/engine/file/recipe.h"
#include "array/engine/file/strip.h"
#include "array/engine/file/tiling.h"

#define BATCH_BYTES (256 * KIB)

/* A smaller block would gain less than a codec's own framing costs. */
#define SMALLEST_PACKED 128

enum { SPARE_SLOTS = 6 };

typedef struct slot {
    weir_buffer_t memory;
    unsigned char *stored;
    size_t size;
    tally_t tally;
    bool ready;
} slot_t;

typedef struct worker {
    codec_state_t codec_state;
    weir_buffer_t tiles;
} worker_t;

struct packer {
    recipes_t recipes;
    tiling_t tiling;
    size_t threads;
    effort_t effort; /* of the block last planned */
    ARRAY_OF(uint64_t) chunk_rows;
    worker_t workers[MOST_THREADS];
    slot_t slots[MOST_THREADS + SPARE_SLOTS];
};

typedef struct run {
    packer_t *packer;
    const packing_t *packing;
    grid_t grid;
    tally_t empty_tally;
    uint64_t batch_chunks, batches;
    size_t slots;

    pthread_mutex_t lock;
    pthread_cond_t made, room;
    uint64_t taken, delivered; /* batches */
} run_t;

static weir_status_t read_settings(packer_t *packer, const file_settings_t *settings)
{
    TRY(recipes_parse(settings->codec, &packer->recipes));
    TRY(tiling_parse(settings->tile, &packer->tiling));
    TRY(crew_limit(settings->threads, &packer->threads));
    if (!packer->recipes.lossy)
        return WEIR_OK;
    if (!settings->statistics)
        return fail(WEIR_INVALID, "zfp keeps fill values exact only with stats=on");
    return lossy_prepare(&packer->workers[0].codec_state);
}

weir_status_t packer_open(const file_settings_t *settings, packer_t **packer)
{
    if (!(*packer = calloc(1, sizeof **packer)))
        return fail_memory();
    weir_status_t status = read_settings(*packer, settings);
    if (status != WEIR_OK) {
        packer_close(*packer);
        *packer = NULL;
    }
    return status;
}

weir_status_t packer_plan(packer_t *packer, const weir_variable_t *variable,
                          const weir_block_t *block, bool has_tally, form_t *form)
{
    *form = (form_t){0};
    if (block->bytes < SMALLEST_PACKED)
        return WEIR_OK;
    bool may_lose = has_tally && (variable->type == WEIR_F32 || variable->type == WEIR_F64);
    const recipe_t *recipe = recipe_for(&packer->recipes, variable->name, may_lose);
    packer->effort = recipe->effort;
    form->codec = recipe->codec;
    form->type = (uint8_t)variable->type;
    form->shuffled = recipe->shuffle && weir_type_size(variable->type) > 1;
    return status_context(tiling_choose(&packer->tiling, variable->ndim, block->count, form),
                          "variable '%s'", variable->name);
}

bool packer_may_share(const packer_t *packer, uint64_t bytes)
{
    return crew_size(packer->threads, false, bytes) > 1;
}

/* ---- One batch ---- */

static size_t gather(const run_t *run, uint64_t chunk, uint64_t end, char *tiles)
{
    const grid_t *grid = &run->grid;
    uint64_t row_bytes = grid->layer[2] * grid->element_size;
    sheet_t layer = {.count = {grid->layer[0], grid->layer[1], grid->layer[2]},
                     .strides = {grid->layer[1] * row_bytes, row_bytes}};
    size_t size = 0;
    while (chunk < end) {
        strip_t strip = strip_at(grid, chunk, end - chunk);
        layer.data = (char *)run->packing->data + strip.first.layer * grid->layer_bytes;
        strip_gather(&strip, tiles + size, &layer);
        size += strip.bytes;
        chunk += strip.tiles;
    }
    return size;
}

/* A chunk's row gets its size, for delivery to turn into its end. */
static void make_batch(const run_t *run, worker_t *worker, uint64_t batch)
{
    packer_t *packer = run->packer;
    const block_row_t *row = run->packing->row;
    slot_t *slot = &packer->slots[batch % run->slots];
    uint64_t chunk = batch * run->batch_chunks;
    uint64_t end = MIN(chunk + run->batch_chunks, run->grid.chunks);
    unsigned char *out = slot->stored;
    char *tiles = (char *)(row->form.codec ? worker->tiles.data : out);
    size_t gathered = gather(run, chunk, end, tiles);

    uint64_t *chunk_row = packer->chunk_rows.items + chunk * chunk_row_size(row) / sizeof(uint64_t);
    tile_t tile = grid_tile(&run->grid, chunk);
    for (char *elements = tiles; chunk < end; chunk++) {
        size_t size = tile.bytes;
        if (row->form.codec)
            size = codec_pack(&worker->codec_state, &(chunk_t){&row->form, &tile, elements},
                              &packer->effort, &run->empty_tally.fills, out);
        *chunk_row++ = kernel_checksum(out, size) + chunk_salt(run->packing->share, row, chunk);
        if (row->form.codec)
            *chunk_row++ = size;
        out += size;
        elements += tile.bytes;
        grid_advance(&run->grid, &tile);
    }
    slot->size = (size_t)(out - slot->stored);
    slot->tally = run->empty_tally;
    if (run->packing->tally)
        kernel_pass(&(pass_t){.tally = &slot->tally}, tiles, gathered);
}

/* ---- The ring. These are called, and return, with the lock held. ---- */

static bool make_next(run_t *run, size_t worker)
{
    if (run->taken >= MIN(run->batches, run->delivered + run->slots))
        return false;
    uint64_t batch = run->taken++;
    pthread_mutex_unlock(&run->lock);
    make_batch(run, &run->packer->workers[worker], batch);
    pthread_mutex_lock(&run->lock);
    run->packer->slots[batch % run->slots].ready = true;
    pthread_cond_signal(&run->made);
    return true;
}

static weir_status_t deliver(run_t *run, slot_t *slot)
{
    const packing_t *packing = run->packing;
    pthread_mutex_unlock(&run->lock);
    if (packing->tally)
        tally_merge(packing->tally, &slot->tally);
    packing->row->stored += slot->size;
    weir_status_t status = packing->sink(packing->context, slot->stored, slot->size);
    pthread_mutex_lock(&run->lock);
    slot->ready = false;
    run->delivered++;
    /* Waking a thread costs the waker, so it waits until there is plenty to do. */
    if (run->taken - run->delivered <= run->slots - SPARE_SLOTS / 2)
        pthread_cond_broadcast(&run->room);
    return status;
}

static void help(void *context, size_t worker)
{
    run_t *run = context;
    pthread_mutex_lock(&run->lock);
    while (run->taken < run->batches)
        if (!make_next(run, worker))
            pthread_cond_wait(&run->room, &run->lock);
    pthread_mutex_unlock(&run->lock);
}

static weir_status_t lead(run_t *run)
{
    weir_status_t status = WEIR_OK;
    pthread_mutex_lock(&run->lock);
    while (status == WEIR_OK && run->delivered < run->batches) {
        slot_t *slot = &run->packer->slots[run->delivered % run->slots];
        if (slot->ready)
            status = deliver(run, slot);
        else if (!make_next(run, 0))
            pthread_cond_wait(&run->made, &run->lock);
    }
    run->taken = run->batches;
    pthread_cond_broadcast(&run->room);
    pthread_mutex_unlock(&run->lock);
    return status;
}

/* ---- A block ---- */

static bool make_room(const run_t *run, size_t threads)
{
    packer_t *packer = run->packer;
    const block_row_t *row = run->packing->row;
    size_t bytes = MIN(row->bytes, BATCH_BYTES);
    bool fine = ARRAY_RESERVE(packer->chunk_rows,
                              run->grid.chunks * chunk_row_size(row) / sizeof(uint64_t));
    for (size_t i = 0; i < run->slots; i++) {
        packer->slots[i].ready = false;
        fine = fine && (packer->slots[i].stored = aligned_room(&packer->slots[i].memory, bytes));
    }
    for (size_t i = 0; row->form.codec && i < threads; i++)
        fine = fine && buffer_room(&packer->workers[i].tiles, bytes);
    return fine;
}

weir_status_t packer_run(packer_t *packer, const packing_t *packing)
{
    block_row_t *row = packing->row;
    size_t threads = crew_size(packer->threads, row->form.codec, row->bytes);
    run_t run = {.packer = packer,
                 .packing = packing,
                 .grid = grid_of(&row->form, row->bytes),
                 .slots = threads > 1 ? threads + SPARE_SLOTS : 1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .made = PTHREAD_COND_INITIALIZER,
                 .room = PTHREAD_COND_INITIALIZER};
    run.batch_chunks = BATCH_BYTES / run.grid.tile_bytes;
    run.batches = (run.grid.chunks - 1) / run.batch_chunks + 1;
    if (packing->tally)
        tally_start(&run.empty_tally, packing->tally->type, &packing->tally->fills);
    if (!make_room(&run, threads))
        return fail_memory();

    row->stored = 0;
    crew_t crew;
    crew_start(&crew, threads, help, &run);
    weir_status_t status = lead(&run);
    crew_finish(&crew);
    TRY(status);
    uint64_t *rows = packer->chunk_rows.items;
    for (uint64_t chunk = 1; row->form.codec && chunk < run.grid.chunks; chunk++)
        rows[2 * chunk + 1] += rows[2 * chunk - 1];
    return packing->sink(packing->context, rows, run.grid.chunks * chunk_row_size(row));
}

void packer_close(packer_t *packer)
{
    if (!packer)
        return;
    for (size_t i = 0; i < COUNT_OF(packer->workers); i++) {
        codec_state_free(&packer->workers[i].codec_state);
        weir_buffer_free(&packer->workers[i].tiles);
    }
    for (size_t i = 0; i < COUNT_OF(packer->slots); i++)
        weir_buffer_free(&packer->slots[i].memory);
    recipes_free(&packer->recipes);
    free(packer->chunk_rows.items);
    free(packer);
}
