/* A rank's reads. A block on this node is mapped. Of one on another node the server cuts out what
 * is wanted, unless that is most of it. Several requests are under way at once. */
#include <inttypes.h>

#include <weir/transform.h>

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

/* Whether less than all of the block is better made by its server than here. */
static bool is_worth_cutting(const fetcher_t *fetcher, const weir_variable_t *variable,
                             const weir_block_t *block)
{
    row_name_t row;
    return block->bytes > SMALL_BLOCK && variable->ndim > 0 &&
           is_with_servers(fetcher, variable, block) &&
           !weir_key_is_near(fetcher->stage->pool, key_of(fetcher, &row, variable, block));
}

static void errand_free(errand_t *errand)
{
    weir_request_free(errand->request);
    weir_value_release(errand->value);
    weir_buffer_free(&errand->arguments);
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
        errand_free(errand);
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
    bool is_cut = piece_bytes(variable, piece) <= block->bytes / 2 &&
                  is_worth_cutting(fetcher, variable, block);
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

/* ---- Work in the servers ---- */

/* An operator that is run on each of several pieces. */
typedef struct work {
    const fetcher_t *fetcher;
    const char *name;
    const void *items; /* an inquiry, or samples */
    size_t count;
    /* Sets the errand's arguments and bytes, and then calls start_operator() or leaves it out. */
    weir_status_t (*start)(const struct work *work, size_t index, errand_t *errand);
    weir_status_t (*finish)(const struct work *work, size_t index, const errand_t *errand);
} work_t;

static weir_status_t start_operator(const work_t *work, const weir_variable_t *variable,
                                    const weir_block_t *block, errand_t *errand)
{
    row_name_t row;
    TRY(weir_buffer_status(&errand->arguments));
    return weir_operate_start(work->fetcher->stage->pool, work->name,
                              key_of(work->fetcher, &row, variable, block), errand->arguments.data,
                              errand->arguments.size, 0, &errand->value, NULL, &errand->request);
}

static weir_status_t do_work(const work_t *work)
{
    failure_t failure = {0};
    for (size_t first = 0, count; first < work->count && failure.status == WEIR_OK;
         first += count) {
        errand_t errands[MOST_ERRANDS] = {0};
        size_t most = MIN(work->count - first, MOST_ERRANDS);
        uint64_t bytes = 0;
        for (count = 0; count < most && bytes < MOST_BYTES_ON_THE_WAY && failure.status == WEIR_OK;
             bytes += errands[count++].bytes)
            failure_keep(&failure, work->start(work, first + count, &errands[count]));
        for (size_t i = 0; i < count; i++) {
            if (failure.status == WEIR_OK && errands[i].request)
                failure_keep(&failure, work->finish(work, first + i, &errands[i]));
            errand_free(&errands[i]);
        }
    }
    return failure_raise(&failure);
}

static weir_status_t await_reply(const work_t *work, const errand_t *errand)
{
    return explain(work->fetcher, weir_request_wait(errand->request, WEIR_FOREVER));
}

static weir_status_t finish_inquiry(const work_t *work, size_t index, const errand_t *errand)
{
    const weir_inquiry_t *inquiry = work->items;
    TRY(await_reply(work, errand));
    return inquiry->answer(
        inquiry->context, index,
        (weir_bytes_t){weir_value_data(errand->value), weir_value_size(errand->value)});
}

static weir_status_t start_scan(const work_t *work, size_t index, errand_t *errand)
{
    const weir_inquiry_t *inquiry = work->items;
    const weir_piece_t *piece = &inquiry->pieces[index];
    if (!is_with_servers(work->fetcher, inquiry->variable, piece->block))
        return WEIR_OK;
    encode_boxes(inquiry->variable->ndim, piece, &errand->arguments);
    weir_buffer_raw(&errand->arguments, inquiry->request.data, inquiry->request.size);
    return start_operator(work, inquiry->variable, piece->block, errand);
}

weir_status_t fetcher_scan(fetcher_t *fetcher, const weir_inquiry_t *inquiry)
{
    return do_work(&(work_t){fetcher, "weir.block.scan", inquiry, inquiry->piece_count, start_scan,
                             finish_inquiry});
}

bool fetcher_can_sample(const fetcher_t *fetcher, const weir_variable_t *variable,
                        const weir_block_t *block)
{
    return block != fetcher->latest_block && is_worth_cutting(fetcher, variable, block);
}

static weir_status_t start_sample(const work_t *work, size_t index, errand_t *errand)
{
    const weir_sample_t *sample = (const weir_sample_t *)work->items + index;
    const weir_variable_t *variable = sample->variable;
    encode_boxes(variable->ndim, &sample->piece, &errand->arguments);
    weir_buffer_u8(&errand->arguments, (uint8_t)variable->type);
    weir_buffer_u8(&errand->arguments, (uint8_t)sample->type);
    errand->bytes = weir_type_size(sample->type);
    for (int d = 0; d < variable->ndim; d++) {
        weir_buffer_varint(&errand->arguments, sample->stride[d]);
        errand->bytes *= (sample->piece.count[d] - 1) / sample->stride[d] + 1;
    }
    return start_operator(work, variable, sample->piece.block, errand);
}

static weir_status_t finish_sample(const work_t *work, size_t index, const errand_t *errand)
{
    const weir_sample_t *sample = (const weir_sample_t *)work->items + index;
    TRY(variable_named(sample->variable, await_reply(work, errand)));
    TRY(check_size(errand->value, errand->bytes));
    memcpy(sample->out, weir_value_data(errand->value), errand->bytes);
    return WEIR_OK;
}

weir_status_t fetcher_sample(fetcher_t *fetcher, const weir_sample_t *samples, size_t count)
{
    return do_work(
        &(work_t){fetcher, "weir.block.sample", samples, count, start_sample, finish_sample});
}

static weir_status_t start_transform(const work_t *work, size_t index, errand_t *errand)
{
    const weir_inquiry_t *inquiry = work->items;
    const weir_variable_t *variable = inquiry->variable;
    const weir_block_t *block = inquiry->pieces[index].block;
    if (!is_with_servers(work->fetcher, variable, block))
        return fail(WEIR_UNSUPPORTED,
                    "it was written with hold=producer, and operators need hold=servers");
    weir_block_heading_t heading;
    memset(&heading, 0, sizeof heading); /* its padding travels too */
    heading.size = sizeof heading;
    heading.step = work->fetcher->step;
    heading.type = variable->type;
    heading.box.ndim = variable->ndim;
    for (int d = 0; d < variable->ndim; d++) {
        heading.box.shape[d] = variable->shape[d];
        heading.box.start[d] = block->start[d];
        heading.box.count[d] = block->count[d];
    }
    weir_buffer_raw(&errand->arguments, &heading, sizeof heading);
    weir_buffer_raw(&errand->arguments, inquiry->request.data, inquiry->request.size);
    errand->bytes = block->bytes + inquiry->request.size; /* a guess at the result's size */
    return start_operator(work, variable, block, errand);
}

/* An owner's operator may fail with WEIR_NOT_FOUND for reasons of its own. */
static weir_status_t finish_transform(const work_t *work, size_t index, const errand_t *errand)
{
    const weir_inquiry_t *inquiry = work->items;
    failure_t failure = {0};
    if (failure_keep(&failure, weir_request_wait(errand->request, WEIR_FOREVER)) != WEIR_NOT_FOUND)
        return finish_inquiry(work, index, errand);
    row_name_t row;
    weir_key_t key = key_of(work->fetcher, &row, inquiry->variable, inquiry->pieces[index].block);
    weir_key_info_t info;
    TRY(explain(work->fetcher, weir_key_info(work->fetcher->stage->pool, key, 0, &info)));
    return failure_raise(&failure);
}

weir_status_t fetcher_transform(fetcher_t *fetcher, const char *name, const weir_inquiry_t *inquiry)
{
    return do_work(
        &(work_t){fetcher, name, inquiry, inquiry->piece_count, start_transform, finish_transform});
}
