/* A request is a number of orders and then the orders; the answer is their pieces, end to end. No
 * orders dismisses the rank. All memory is taken beforehand, so that neither side can fail while
 * the other waits. The ranks of one program share a byte order. */
#include "courier.h"

#include <limits.h>

enum { MOST_ORDERS = 64 };

/* Precedes each block that is kept, and is followed by its count. */
typedef struct label {
    uint64_t bytes;
    uint32_t ndim, element_size;
} label_t;

/* The start is within the block, since a rank does not know where its part of a joined array lies.
 */
typedef struct order {
    uint64_t index, start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
} order_t;

typedef struct kept {
    int ndim;
    uint64_t bytes, element_size;
    const uint64_t *count;
    const unsigned char *data;
} kept_t;

static weir_status_t reserve_mail(courier_t *courier, uint64_t bytes)
{
    TRY(parcel_reserve(&courier->request, MOST_ORDERS * sizeof(order_t)));
    return parcel_reserve(&courier->mail, bytes);
}

weir_status_t courier_keep(courier_t *courier, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data)
{
    label_t label = {block->bytes, (uint32_t)variable->ndim,
                     (uint32_t)host->type_size(variable->type)};
    size_t extents = label.ndim * sizeof(uint64_t), at = courier->blocks.size;
    size_t end = at + roundup(sizeof label + extents + block->bytes, sizeof label);
    TRY(parcel_reserve(&courier->blocks, end));
    TRY(parcel_reserve(&courier->offsets, (block->index + (size_t)1) * sizeof at));
    if (courier->opening->rank != 0)
        TRY(reserve_mail(courier, MIN(end, TILE_BYTES)));
    unsigned char *to = mempcpy(courier->blocks.data + at, &label, sizeof label);
    if (extents)
        to = mempcpy(to, block->count, extents);
    if (block->bytes)
        memcpy(to, data, block->bytes);
    memcpy(courier->offsets.data + block->index * sizeof at, &at, sizeof at);
    courier->blocks.size = end;
    return WEIR_OK;
}

static kept_t find_kept(const courier_t *courier, uint64_t index)
{
    const size_t *offsets = (const size_t *)courier->offsets.data;
    const label_t *label = (const label_t *)(courier->blocks.data + offsets[index]);
    const uint64_t *count = (const uint64_t *)(label + 1);
    return (kept_t){(int)label->ndim, label->bytes, label->element_size, count,
                    (const unsigned char *)(count + label->ndim)};
}

/* The piece itself if it is one run of its block, and otherwise a copy in `room`. */
static const void *packed(const kept_t *kept, const uint64_t *start, const uint64_t *count,
                          void *room)
{
    uint64_t offset = 0;
    bool spread = false, is_run = true;
    for (int d = 0; d < kept->ndim; d++) {
        offset = offset * kept->count[d] + start[d];
        is_run &= !spread || count[d] == kept->count[d];
        spread |= count[d] > 1;
    }
    if (is_run)
        return kept->data + offset * kept->element_size;
    host->copy_box(kept->ndim, kept->element_size, start, count, room, start, count, kept->data,
                   (uint64_t[WEIR_MAX_DIMS]){0}, kept->count);
    return room;
}

static weir_status_t send_to(const courier_t *courier, int rank, const void *data, uint64_t size)
{
    weir_group_t group = courier->opening->group;
    for (uint64_t at = 0; at < size; at += INT_MAX)
        TRY(group.collectives->send(group.handle, rank, (const char *)data + at,
                                    MIN(size - at, INT_MAX)));
    return WEIR_OK;
}

static weir_status_t receive_from(const courier_t *courier, int rank, void *data, uint64_t size)
{
    weir_group_t group = courier->opening->group;
    for (uint64_t at = 0; at < size; at += INT_MAX)
        TRY(group.collectives->receive(group.handle, rank, (char *)data + at,
                                       MIN(size - at, INT_MAX)));
    return WEIR_OK;
}

static weir_status_t answer(courier_t *courier, const order_t *orders, uint64_t count)
{
    uint64_t size = 0;
    for (const order_t *order = orders; order < orders + count; order++) {
        kept_t kept = find_kept(courier, order->index);
        uint64_t bytes =
            kept.ndim ? volume_of(kept.ndim, order->count) * kept.element_size : kept.bytes;
        unsigned char *room = courier->mail.data + size;
        const void *data = packed(&kept, order->start, order->count, room);
        if (count == 1)
            return send_to(courier, 0, data, bytes);
        memmove(room, data, bytes);
        size += bytes;
    }
    return send_to(courier, 0, courier->mail.data, size);
}

static order_t order_for(int ndim, const weir_piece_t *piece)
{
    order_t order = {.index = piece->block->index};
    for (int d = 0; d < ndim; d++) {
        order.start[d] = piece->start[d] - piece->block->start[d];
        order.count[d] = piece->count[d];
    }
    return order;
}

/* The pieces are of one rank. */
static weir_status_t ask(courier_t *courier, int ndim, const weir_piece_t *pieces, uint64_t count)
{
    order_t *orders = (order_t *)courier->request.data;
    for (size_t i = 0; i < count; i++)
        orders[i] = order_for(ndim, &pieces[i]);
    TRY(send_to(courier, pieces->block->rank, &count, sizeof count));
    return send_to(courier, pieces->block->rank, orders, count * sizeof *orders);
}

static uint64_t bytes_of(const weir_variable_t *variable, const uint64_t *count)
{
    return volume_of(variable->ndim, count) * host->type_size(variable->type);
}

weir_status_t courier_lend(courier_t *courier, const weir_variable_t *variable,
                           const weir_piece_t *piece, const void **data)
{
    uint64_t bytes = variable->ndim ? bytes_of(variable, piece->count) : piece->block->bytes;
    TRY(reserve_mail(courier, bytes));
    if (piece->block->rank == 0) {
        kept_t kept = find_kept(courier, piece->block->index);
        order_t order = order_for(variable->ndim, piece);
        *data = packed(&kept, order.start, order.count, courier->mail.data);
        return WEIR_OK;
    }
    *data = courier->mail.data;
    TRY(ask(courier, variable->ndim, piece, 1));
    return receive_from(courier, piece->block->rank, courier->mail.data, bytes);
}

static void place(const weir_transfer_t *transfer, const weir_piece_t *piece, const void *from,
                  const uint64_t *from_start, const uint64_t *from_count)
{
    const weir_variable_t *variable = transfer->variable;
    host->copy_box(variable->ndim, host->type_size(variable->type), piece->start, piece->count,
                   transfer->out, transfer->start, transfer->count, from, from_start, from_count);
}

static weir_status_t collect(courier_t *courier, const weir_transfer_t *transfer,
                             const weir_piece_t *pieces, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += bytes_of(transfer->variable, pieces[i].count);
    TRY(receive_from(courier, pieces->block->rank, courier->mail.data, size));
    const unsigned char *from = courier->mail.data;
    for (const weir_piece_t *piece = pieces; piece < pieces + count; piece++) {
        place(transfer, piece, from, piece->start, piece->count);
        from += bytes_of(transfer->variable, piece->count);
    }
    return WEIR_OK;
}

/* How many of the pieces from the first on go in one request. */
static size_t batch_length(const weir_piece_t *first, const weir_piece_t *end)
{
    size_t length = 1;
    while (length < MOST_ORDERS && first + length < end &&
           first[length].block->rank == first->block->rank)
        length++;
    return length;
}

static int compare_ranks(const void *first, const void *second)
{
    const weir_piece_t *a = first, *b = second;
    return a->block->rank - b->block->rank;
}

weir_status_t courier_fetch(courier_t *courier, const weir_transfer_t *transfer)
{
    TRY(reserve_mail(courier, bytes_of(transfer->variable, transfer->count)));
    TRY(parcel_reserve(&courier->sorted, (transfer->piece_count + 1) * sizeof(weir_piece_t)));
    weir_piece_t *next = (weir_piece_t *)courier->sorted.data, *end = next;
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const weir_piece_t *piece = &transfer->pieces[i];
        const weir_block_t *block = piece->block;
        if (block->rank == 0)
            place(transfer, piece, find_kept(courier, block->index).data, block->start,
                  block->count);
        else
            *end++ = *piece;
    }
    qsort(next, (size_t)(end - next), sizeof *next, compare_ranks);
    while (next < end) {
        /* A send may wait for its receive, so no rank is asked again before it has been heard. */
        const weir_piece_t *asked = next;
        do {
            size_t length = batch_length(asked, end);
            TRY(ask(courier, transfer->variable->ndim, asked, length));
            asked += length;
        } while (asked < end && asked->block->rank != asked[-1].block->rank);
        for (size_t length; next < asked; next += length) {
            length = batch_length(next, end);
            TRY(collect(courier, transfer, next, length));
        }
    }
    return WEIR_OK;
}

weir_status_t courier_attend(courier_t *courier)
{
    uint64_t count = 0;
    if (courier->opening->rank == 0) {
        for (int rank = 1; rank < courier->opening->ranks; rank++)
            TRY(send_to(courier, rank, &count, sizeof count));
        return WEIR_OK;
    }
    for (;;) {
        TRY(receive_from(courier, 0, &count, sizeof count));
        if (count == 0)
            return WEIR_OK;
        TRY(receive_from(courier, 0, courier->request.data, count * sizeof(order_t)));
        TRY(answer(courier, (const order_t *)courier->request.data, count));
    }
}

void courier_forget(courier_t *courier)
{
    courier->blocks.size = 0;
}

void courier_free(courier_t *courier)
{
    free(courier->blocks.data);
    free(courier->offsets.data);
    free(courier->mail.data);
    free(courier->request.data);
    free(courier->sorted.data);
}
