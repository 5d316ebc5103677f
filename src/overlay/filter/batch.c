/* SYNC_BATCH and SYNC_TAG_BATCH. */
#include <math.h>

#include "overlay/filter/catalog.h"

enum { BATCH_SIZE_MAX = 1 << 20 };

/* How many of the members' buffers a batch has had through one of the branches that follow. */
typedef struct share {
    uint8_t exit;
    uint64_t weight;
} share_t;

typedef struct open_batch {
    uint32_t tag;
    double deadline;
    bundle_t packets;
    /* A buffer that forked at a daemon below comes once for each branch, and counts once. */
    uint64_t new_count, greatest_share;
    ARRAY_OF(share_t) shares;
} open_batch_t;

typedef struct batcher {
    uint64_t size;
    double wait;
    size_t held_bytes;
    ARRAY_OF(open_batch_t) batches; /* oldest first */
} batcher_t;

static weir_status_t open_batcher(vertex_t *vertex, const spec_t *spec)
{
    batcher_t *batcher = vertex->state;
    TRY(spec_count(spec->parameters[0], "size", BATCH_SIZE_MAX, &batcher->size));
    double milliseconds = INFINITY;
    if (spec->count > 1)
        TRY(spec_real(spec->parameters[1], "ms", &milliseconds));
    else /* daemons that each held a part of a batch would wait for ever */
        vertex->role = AT_ROOT;
    if (milliseconds < 0)
        return fail(WEIR_INVALID, "ms is '%s'; expected 0 or more", spec->parameters[1]);
    batcher->wait = milliseconds / 1000;
    return WEIR_OK;
}

static void batch_free(open_batch_t *batch)
{
    bundle_free(&batch->packets);
    free(batch->shares.items);
}

static weir_status_t let_go(vertex_t *vertex, size_t index)
{
    batcher_t *batcher = vertex->state;
    open_batch_t *batches = batcher->batches.items, batch = batches[index];
    memmove(batches + index, batches + index + 1,
            (--batcher->batches.count - index) * sizeof batch);
    vertex->deadline = batcher->batches.count > 0 ? batches[0].deadline : INFINITY;
    for (size_t i = 0; i < batch.packets.count; i++)
        batcher->held_bytes -= footprint(batch.packets.items[i]);
    weir_status_t status = vertex_pass(vertex, &batch.packets);
    batch_free(&batch);
    return status;
}

static share_t *share_of(const open_batch_t *batch, uint8_t exit)
{
    for (size_t i = 0; i < batch->shares.count; i++)
        if (batch->shares.items[i].exit == exit)
            return &batch->shares.items[i];
    return NULL;
}

static bool has_room(const vertex_t *vertex, const open_batch_t *batch, const packet_t *packet)
{
    const batcher_t *batcher = vertex->state;
    if (is_new_to(vertex, packet))
        return batch->new_count + batch->greatest_share < batcher->size;
    const share_t *share = share_of(batch, packet->exit);
    return batch->new_count + (share ? share->weight : 0) + packet->weight <= batcher->size;
}

static weir_status_t count_in(const vertex_t *vertex, open_batch_t *batch, const packet_t *packet)
{
    if (is_new_to(vertex, packet)) {
        batch->new_count++;
        return WEIR_OK;
    }
    share_t *share = share_of(batch, packet->exit);
    if (!share && !ARRAY_PUSH(batch->shares, (share_t){.exit = packet->exit}))
        return fail_memory();
    share = share ? share : &batch->shares.items[batch->shares.count - 1];
    share->weight += packet->weight;
    batch->greatest_share = MAX(batch->greatest_share, share->weight);
    return WEIR_OK;
}

static weir_status_t find_batch(vertex_t *vertex, const packet_t *packet, open_batch_t **batch)
{
    batcher_t *batcher = vertex->state;
    uint32_t tag = vertex->filter == &sync_tag_batch_filter ? packet->tag : 0;
    size_t i = 0;
    while (i < batcher->batches.count && batcher->batches.items[i].tag != tag)
        i++;
    if (i < batcher->batches.count) {
        *batch = &batcher->batches.items[i];
        if (has_room(vertex, *batch, packet))
            return WEIR_OK;
        TRY(let_go(vertex, i));
    } else if (i == MOST_HELD_TAGS) {
        TRY(let_go(vertex, 0));
    }
    open_batch_t fresh = {.tag = tag, .deadline = vertex->graph->turn.now + batcher->wait};
    if (!ARRAY_PUSH(batcher->batches, fresh))
        return fail_memory();
    vertex->deadline = batcher->batches.items[0].deadline;
    *batch = &batcher->batches.items[batcher->batches.count - 1];
    return WEIR_OK;
}

/* Takes *packet, unless it fails. */
static weir_status_t hold(vertex_t *vertex, packet_t **packet)
{
    batcher_t *batcher = vertex->state;
    open_batch_t *batch;
    TRY(find_batch(vertex, *packet, &batch));
    TRY(count_in(vertex, batch, *packet));
    if (!ARRAY_PUSH(batch->packets, *packet))
        return fail_memory();
    batcher->held_bytes += footprint(*packet);
    *packet = NULL;
    while (batcher->held_bytes > HELD_BYTES_MAX)
        TRY(let_go(vertex, 0));
    return WEIR_OK;
}

static weir_status_t release_batches(vertex_t *vertex)
{
    batcher_t *batcher = vertex->state;
    turn_t turn = vertex->graph->turn;
    for (size_t i = 0; i < batcher->batches.count;) {
        const open_batch_t *batch = &batcher->batches.items[i];
        if (turn.flush || batch->deadline <= turn.now ||
            batch->new_count + batch->greatest_share >= batcher->size)
            TRY(let_go(vertex, i));
        else
            i++;
    }
    return WEIR_OK;
}

/* A full batch waits for the end of the set, which may hold more branches of the same buffers. */
static weir_status_t hold_all(vertex_t *vertex, bundle_t *set)
{
    for (size_t i = 0; i < set->count; i++)
        TRY(hold(vertex, &set->items[i]));
    set->count = 0;
    return release_batches(vertex);
}

static void close_batcher(vertex_t *vertex)
{
    batcher_t *batcher = vertex->state;
    for (size_t i = 0; i < batcher->batches.count; i++)
        batch_free(&batcher->batches.items[i]);
    free(batcher->batches.items);
}

#define BATCH_FILTER(its_name)                                                                     \
    {                                                                                              \
        .name = (its_name), .usage = "(size[,ms])", .fewest = 1, .most = 2,                        \
        .state_size = sizeof(batcher_t), .open = open_batcher, .run = hold_all,                    \
        .release = release_batches, .close = close_batcher                                         \
    }

const filter_t sync_batch_filter = BATCH_FILTER("SYNC_BATCH");
const filter_t sync_tag_batch_filter = BATCH_FILTER("SYNC_TAG_BATCH");
