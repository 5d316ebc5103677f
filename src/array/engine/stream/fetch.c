#include "array/engine/stream/fetch.h"

#include <inttypes.h>
#include <stdlib.h>

/* A read that needs more than this is done in rounds, which bounds the reader's memory. */
enum { ROUND_PIECES = 1 << 15, ROUND_WINDOWS = 1 << 10 };
#define ROUND_WINDOW_BYTES (4 * MIB)

/* Asking for a run on its own costs about as much as moving this many bytes. */
enum { PIECE_COST = 512, LONGEST_WINDOWED_RUN = 4096 };

/* What one turn moves, and so the most that can run on once a computation has ended. */
#define TURN_BYTES (8 * MIB)

/* Where a block is. */
typedef struct whereabouts {
    source_t *source;
    const extent_t *extent;
    const void *data; /* if it is in this process */
    bool may_change;  /* the writer does not wait for an observer before it reuses those bytes */
} whereabouts_t;

static weir_status_t locate(fetch_t *fetch, const weir_variable_t *variable,
                            const weir_block_t *block, whereabouts_t *where)
{
    int kind = variable->constant ? PAYLOAD_CONSTANT : PAYLOAD_STEP;
    weir_endpoint_lock(fetch->sources->endpoint);
    weir_status_t status = sources_get(fetch->sources, block->rank, &where->source);
    if (status == WEIR_OK)
        status = source_find(where->source, kind, block, &where->extent, &where->data);
    weir_endpoint_unlock(fetch->sources->endpoint);
    where->may_change = fetch->observer && kind == PAYLOAD_STEP;
    return status;
}

static weir_status_t involve(fetch_t *fetch, source_t *source)
{
    if (!source->is_involved && !ARRAY_PUSH(fetch->involved, source))
        return fail_memory();
    source->is_involved = true;
    return WEIR_OK;
}

/* Waits for the requests that were started, or cancels them after a failure. */
static weir_status_t finish_requests(fetch_t *fetch, weir_status_t status)
{
    for (size_t i = 0; i < fetch->involved.count; i++) {
        source_t *source = fetch->involved.items[i];
        if (status == WEIR_OK && source->request)
            status = weir_request_wait(source->request, WEIR_FOREVER);
        weir_request_free(source->request);
        source->request = NULL;
    }
    return status;
}

/* Starts to read the next TURN_BYTES of a source's pieces, and leaves the rest of a cut one. */
static weir_status_t start_slice(source_t *source)
{
    weir_rma_piece_t *first = source->pieces.items + source->asked, *last = first;
    uint64_t room = TURN_BYTES;
    for (; last + 1 < source->pieces.items + source->pieces.count && last->size < room; last++)
        room -= last->size;
    uint64_t size = MIN(last->size, room), rest = last->size - size;
    last->size = size;
    size_t count = (size_t)(last - first) + 1;
    TRY(weir_rma_read(source->connection, first, count, NULL, &source->request));
    *last = (weir_rma_piece_t){last->key, last->offset + size, (char *)last->local + size, rest};
    source->asked += count - (rest > 0);
    return WEIR_OK;
}

static weir_status_t start_reading(source_t *source)
{
    size_t first = source->asked, count = source->pieces.count - first;
    weir_request_t *turn = source->request;
    source->request = NULL;
    if (turn) {
        source_await_turn(turn);
        return start_slice(source);
    }
    source->asked += count;
    return count > 0 ? weir_rma_read(source->connection, source->pieces.items + first, count, NULL,
                                     &source->request)
                     : WEIR_OK;
}

/* Reads all the pieces of a source that needs no turn, and a slice of any other's. */
static weir_status_t read_sources(fetch_t *fetch, bool *has_more)
{
    source_t **sources = fetch->involved.items;
    weir_status_t status = WEIR_OK;
    *has_more = false;
    for (size_t i = 0; i < fetch->involved.count; i++)
        if (sources[i]->asked < sources[i]->pieces.count)
            source_ask_turn(sources[i], &sources[i]->request);
    for (size_t i = 0; i < fetch->involved.count && status == WEIR_OK; i++) {
        status = start_reading(sources[i]);
        *has_more |= sources[i]->asked < sources[i]->pieces.count;
    }
    return finish_requests(fetch, status);
}

static weir_status_t finish_round(fetch_t *fetch, weir_status_t status)
{
    for (bool has_more = true; has_more && status == WEIR_OK;)
        status = read_sources(fetch, &has_more);
    for (size_t i = 0; i < fetch->involved.count; i++)
        fetch->involved.items[i]->pieces.count = fetch->involved.items[i]->asked = 0;
    for (size_t i = 0; i < fetch->windows.count && status == WEIR_OK; i++) {
        window_t *window = &fetch->windows.items[i];
        runs_copy(&window->runs, window->out, window->data, window->runs.from, window->size);
    }
    fetch->piece_count = fetch->windows.count = fetch->window_bytes = 0;
    scratch_reset(&fetch->window_memory);
    return status;
}

/* Adds to *piece the runs that one window can hold, and moves past them. */
static weir_status_t open_window(fetch_t *fetch, runs_t *runs, void *out, weir_rma_piece_t *piece)
{
    window_t window = {.runs = *runs, .out = out};
    for (; runs->left && runs->from + runs->length - window.runs.from <= ROUND_WINDOW_BYTES / 4;
         runs_advance(runs))
        window.size = runs->from + runs->length - window.runs.from;
    piece->size = window.size;
    window.data = piece->local = scratch_take(&fetch->window_memory, window.size);
    fetch->window_bytes += window.size;
    return window.data && ARRAY_PUSH(fetch->windows, window) ? WEIR_OK : fail_memory();
}

static weir_status_t request_runs(fetch_t *fetch, const whereabouts_t *where,
                                  const weir_block_t *block, runs_t *runs, char *out)
{
    uint64_t block_at = where->extent->at + (block->offset - where->extent->offset);
    bool windowed = runs->left > 1 && runs->length <= LONGEST_WINDOWED_RUN &&
                    (runs->from_end - runs->from) / runs->left < runs->length + PIECE_COST;
    while (runs->left) {
        weir_rma_piece_t piece = {where->extent->key, block_at + runs->from, out + runs->to,
                                  runs->length};
        if (windowed)
            TRY(open_window(fetch, runs, out, &piece));
        else
            runs_advance(runs);
        if (!ARRAY_PUSH(where->source->pieces, piece))
            return fail_memory();
        if (++fetch->piece_count >= ROUND_PIECES || fetch->windows.count >= ROUND_WINDOWS ||
            fetch->window_bytes >= ROUND_WINDOW_BYTES)
            TRY(finish_round(fetch, WEIR_OK));
    }
    return WEIR_OK;
}

static weir_status_t fetch_pieces(fetch_t *fetch, const weir_transfer_t *transfer)
{
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const weir_piece_t *piece = &transfer->pieces[i];
        whereabouts_t where;
        runs_t runs;
        TRY(locate(fetch, transfer->variable, piece->block, &where));
        runs_of_piece(&runs, transfer, piece);
        if (!where.data || where.may_change)
            TRY(involve(fetch, where.source));
        where.source->must_confirm |= where.may_change;
        if (where.data)
            runs_copy(&runs, transfer->out, where.data, 0, piece->block->bytes);
        else
            TRY(request_runs(fetch, &where, piece->block, &runs, transfer->out));
    }
    return WEIR_OK;
}

/* If the writer still holds the step after the bytes were copied, they were the right ones. */
static weir_status_t confirm(fetch_t *fetch, weir_status_t status)
{
    uint64_t step = fetch->sources->step;
    for (size_t i = 0; i < fetch->involved.count; i++) {
        source_t *source = fetch->involved.items[i];
        if (status == WEIR_OK && source->must_confirm)
            status = weir_rpc_start(source->connection, MESSAGE_INTACT, &step, sizeof step, NULL,
                                    &source->request);
        source->is_involved = source->must_confirm = false;
    }
    status = finish_requests(fetch, status);
    fetch->involved.count = 0;
    return status;
}

static weir_status_t read_once(fetch_t *fetch, const weir_transfer_t *transfers, size_t count)
{
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = fetch_pieces(fetch, &transfers[i]);
    if (fetch->involved.count == 0)
        return status;
    return confirm(fetch, finish_round(fetch, status));
}

/* Memory that a reader holds is only ever missing because the writer has let that reader go. */
static weir_status_t explain(const fetch_t *fetch, weir_status_t status)
{
    if (status != WEIR_NOT_FOUND && status != WEIR_PEER_LOST)
        return status;
    return status_context(fetch->observer ? status : WEIR_PEER_LOST,
                          fetch->observer ? "step %" PRIu64 " can no longer be observed"
                                          : "the writer of step %" PRIu64 " is lost",
                          fetch->sources->step);
}

weir_status_t fetch_read(fetch_t *fetch, const weir_transfer_t *transfers, size_t count)
{
    weir_status_t status = read_once(fetch, transfers, count);
    /* The step may have been secured meanwhile, which is what let the writer go. */
    if (status == WEIR_PEER_LOST)
        status = read_once(fetch, transfers, count);
    return explain(fetch, status);
}

weir_status_t fetch_lend(fetch_t *fetch, const weir_variable_t *variable, const weir_block_t *block,
                         const void **data)
{
    whereabouts_t where;
    TRY(explain(fetch, locate(fetch, variable, block, &where)));
    *data = where.may_change ? NULL : where.data;
    return WEIR_OK;
}

void fetch_free(fetch_t *fetch)
{
    free(fetch->involved.items);
    free(fetch->windows.items);
    scratch_free(&fetch->window_memory);
}
