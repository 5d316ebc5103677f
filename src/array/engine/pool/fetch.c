/* A rank's reads. A block on this node is mapped. Of one on another node the server cuts out what
 * is wanted, unless that is most of it. Several requests are under way at once. */
#include <inttypes.h>

#include "array/box.h"
#include "array/engine/pool/stage.h"
#include "array/slabs.h"

enum { MOST_ERRANDS = 32 };
#define MOST_BYTES_ON_THE_WAY (64 * MIB)

typedef struct errand {
    const weir_transfer_t *transfer;
    const weir_block_t *block;
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    uint64_t bytes; /* that are expected */
    bool is_cut;
    weir_buffer_t arguments;
    weir_request_t *request;
    weir_value_t *value;
} errand_t;

typedef struct round {
    fetcher_t *fetcher;
    const weir_transfer_t *transfer; /* whose pieces are being asked for */
    size_t count;
    uint64_t bytes;
    errand_t errands[MOST_ERRANDS];
} round_t;

static weir_key_t key_of(const fetcher_t *fetcher, row_name_t *row, const weir_variable_t *variable,
                         const weir_block_t *block)
{
    return block_key(row, fetcher->stage, &fetcher->shifts, fetcher->step, block,
                     variable->constant);
}

/* A server cannot work on what is with its producer, and cannot tell when that has handed over. */
static bool is_with_servers(const fetcher_t *fetcher, const weir_variable_t *variable,
                            const weir_block_t *block)
{
    return shift_at(&fetcher->shifts, variable->constant ? block->origin : fetcher->step)->hold ==
           HOLD_SERVERS;
}

static weir_status_t explain(const fetcher_t *fetcher, weir_status_t status)
{
    if (status != WEIR_NOT_FOUND)
        return status;
    return fail(status,
                "step %" PRIu64 " is no longer in the pool: it has expired under keep=, been "
                "replaced, or gone with its only server",
                fetcher->step);
}

static weir_status_t check_size(const weir_value_t *value, uint64_t bytes)
{
    return weir_value_size(value) == bytes
               ? WEIR_OK
               : fail(WEIR_CORRUPT, "a block in the pool does not have the size that was written");
}

static void encode_boxes(int ndim, const weir_piece_t *piece, weir_buffer_t *out)
{
    weir_buffer_u8(out, (uint8_t)ndim);
    for (int d = 0; d < ndim; d++) {
        weir_buffer_varint(out, piece->start[d]);
        weir_buffer_varint(out, piece->count[d]);
        weir_buffer_varint(out, piece->block->start[d]);
        weir_buffer_varint(out, piece->block->count[d]);
    }
}

/* ---- Reads ---- */

static void copy_from_block(const weir_transfer_t *transfer, const weir_piece_t *piece,
                            const weir_value_t *block)
{
    runs_t runs;
    runs_of_piece(&runs, transfer, piece);
    runs_copy(&runs, transfer->out, weir_value_data(block), 0, UINT64_MAX);
}

static weir_status_t finish_errand(fetcher_t *fetcher, errand_t *errand)
{
    const weir_transfer_t *transfer = errand->transfer;
    TRY(weir_request_wait(errand->request, WEIR_FOREVER));
    TRY(check_size(errand->value, errand->bytes));
    if (errand->is_cut) {
        box_copy(transfer->variable->ndim, weir_type_size(transfer->variable->type), errand->start,
                 errand->count, transfer->out, transfer->start, transfer->count,
                 weir_value_data(errand->value), errand->start, errand->count);
        return WEIR_OK;
    }
    copy_from_block(transfer, &(weir_piece_t){errand->block, errand->start, errand->count},
                    errand->value);
    weir_value_release(fetcher->latest);
    fetcher->latest = weir_value_retain(errand->value);
    fetcher->latest_block = errand->block;
    return WEIR_OK;
}

/* After a failure, which may be `status`, the rest are given up. */
static weir_status_t finish_round(round_t *round, weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    for (errand_t *errand = round->errands; errand < round->errands + round->count; errand++) {
        if (failure.status == WEIR_OK)
            failure_keep(&failure, finish_errand(round->fetcher, errand));
        weir_request_free(errand->request);
        weir_value_release(errand->value);
        weir_buffer_free(&errand->arguments);
    }
    round->count = round->bytes = 0;
    return failure_raise(&failure);
}

static weir_status_t start_errand(round_t *round, const weir_piece_t *piece, bool is_cut)
{
    const weir_variable_t *variable = round->transfer->variable;
    weir_pool_t *pool = round->fetcher->stage->pool;
    errand_t *errand = &round->errands[round->count++];
    *errand = (errand_t){.transfer = round->transfer,
                         .block = piece->block,
                         .bytes = is_cut ? piece_bytes(variable, piece) : piece->block->bytes,
                         .is_cut = is_cut};
    for (int d = 0; d < variable->ndim; d++) {
        errand->start[d] = piece->start[d];
        errand->count[d] = piece->count[d];
    }
    row_name_t row;
    weir_key_t key = key_of(round->fetcher, &row, variable, piece->block);
    if (is_cut) {
        encode_boxes(variable->ndim, piece, &errand->arguments);
        weir_buffer_u8(&errand->arguments, (uint8_t)weir_type_size(variable->type));
        TRY(weir_buffer_status(&errand->arguments));
        TRY(weir_operate_start(pool, "weir.block.cut", key, errand->arguments.data,
                               errand->arguments.size, 0, &errand->value, NULL, &errand->request));
    } else {
        TRY(weir_get_value_start(pool, key, 0, &errand->value, NULL, &errand->request));
    }
    round->bytes += errand->bytes;
    bool is_full = round->count == MOST_ERRANDS || round->bytes >= MOST_BYTES_ON_THE_WAY;
    return is_full ? finish_round(round, WEIR_OK) : WEIR_OK;
}

static weir_status_t start_cut(void *round, const weir_piece_t *slab)
{
    return start_errand(round, slab, true);
}

static weir_status_t ask_for(round_t *round, const weir_piece_t *piece)
{
    const fetcher_t *fetcher = round->fetcher;
    const weir_variable_t *variable = round->transfer->variable;
    const weir_block_t *block = piece->block;
    if (block->bytes > SMALL_BLOCK && round->count > 0 &&
        round->errands[round->count - 1].block == block && !round->errands[round->count - 1].is_cut)
        TRY(finish_round(round, WEIR_OK));
    if (block == fetcher->latest_block) {
        copy_from_block(round->transfer, piece, fetcher->latest);
        return WEIR_OK;
    }
    row_name_t row;
    bool is_cut = block->bytes > SMALL_BLOCK && variable->ndim > 0 &&
                  piece_bytes(variable, piece) <= block->bytes / 2 &&
                  is_with_servers(fetcher, variable, block) &&
                  !weir_key_is_near(fetcher->stage->pool, key_of(fetcher, &row, variable, block));
    return is_cut ? each_slab(variable, piece, start_cut, round)
                  : start_errand(round, piece, false);
}

weir_status_t fetcher_read(fetcher_t *fetcher, const weir_transfer_t *transfers, size_t count)
{
    round_t round;
    round.fetcher = fetcher;
    round.count = round.bytes = 0;
    weir_status_t status = WEIR_OK;
    for (round.transfer = transfers; round.transfer < transfers + count; round.transfer++)
        for (size_t i = 0; i < round.transfer->piece_count && status == WEIR_OK; i++)
            status = ask_for(&round, &round.transfer->pieces[i]);
    return explain(fetcher, finish_round(&round, status));
}

weir_status_t fetcher_lend(fetcher_t *fetcher, const weir_variable_t *variable,
                           const weir_block_t *block, const void **data)
{
    row_name_t row;
    weir_key_t key = key_of(fetcher, &row, variable, block);
    *data = NULL;
    if (block->bytes <= SMALL_BLOCK || !weir_key_is_near(fetcher->stage->pool, key))
        return WEIR_OK;
    if (!ARRAY_PUSH(fetcher->lent, NULL))
        return fail_memory();
    weir_value_t **value = &fetcher->lent.items[fetcher->lent.count - 1];
    TRY(explain(fetcher, weir_get_value(fetcher->stage->pool, key, 0, value)));
    TRY(check_size(*value, block->bytes));
    *data = (uintptr_t)weir_value_data(*value) % 64 == 0 ? weir_value_data(*value) : NULL;
    return WEIR_OK;
}

void fetcher_leave(fetcher_t *fetcher)
{
    for (size_t i = 0; i < fetcher->lent.count; i++)
        weir_value_release(fetcher->lent.items[i]);
    fetcher->lent.count = 0;
    weir_value_release(fetcher->latest);
    fetcher->latest = NULL;
    fetcher->latest_block = NULL;
}

/* ---- Queries ---- */

static weir_status_t start_scan(const fetcher_t *fetcher, const weir_inquiry_t *inquiry,
                                const weir_piece_t *piece, errand_t *errand)
{
    row_name_t row;
    if (!is_with_servers(fetcher, inquiry->variable, piece->block))
        return WEIR_OK;
    encode_boxes(inquiry->variable->ndim, piece, &errand->arguments);
    weir_buffer_raw(&errand->arguments, inquiry->request.data, inquiry->request.size);
    TRY(weir_buffer_status(&errand->arguments));
    return weir_operate_start(fetcher->stage->pool, "weir.block.scan",
                              key_of(fetcher, &row, inquiry->variable, piece->block),
                              errand->arguments.data, errand->arguments.size, 0, &errand->value,
                              NULL, &errand->request);
}

static weir_status_t finish_scan(const fetcher_t *fetcher, const weir_inquiry_t *inquiry,
                                 size_t piece, const errand_t *errand)
{
    if (!errand->request)
        return WEIR_OK;
    TRY(explain(fetcher, weir_request_wait(errand->request, WEIR_FOREVER)));
    return inquiry->answer(
        inquiry->context, piece,
        (weir_bytes_t){weir_value_data(errand->value), weir_value_size(errand->value)});
}

weir_status_t fetcher_scan(fetcher_t *fetcher, const weir_inquiry_t *inquiry)
{
    weir_status_t status = WEIR_OK;
    for (size_t first = 0; first < inquiry->piece_count && status == WEIR_OK;
         first += MOST_ERRANDS) {
        errand_t errands[MOST_ERRANDS] = {0};
        size_t count = MIN(inquiry->piece_count - first, MOST_ERRANDS);
        for (size_t i = 0; i < count && status == WEIR_OK; i++)
            status = start_scan(fetcher, inquiry, &inquiry->pieces[first + i], &errands[i]);
        for (size_t i = 0; i < count && status == WEIR_OK; i++)
            status = finish_scan(fetcher, inquiry, first + i, &errands[i]);
        failure_t failure = {0};
        failure_keep(&failure, status);
        for (size_t i = 0; i < count; i++) {
            weir_request_free(errands[i].request);
            weir_value_release(errands[i].value);
            weir_buffer_free(&errands[i].arguments);
        }
        status = failure_raise(&failure);
    }
    return status;
}
