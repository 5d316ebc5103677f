/* Walking a list of pieces, to send their bytes or to receive them. */
#include <stdlib.h>

#include "net/connection.h"
#include "net/region.h"

enum {
    LEND_MIN = 32 << 10, /* shorter pieces are gathered into one frame, by copying */
    LEND_MAX = 2 << 20,
    GATHER_MAX = 128 << 10
};

weir_status_t transfer_create(frame_type_t type, size_t count, transfer_t **created)
{
    transfer_t *transfer = malloc(sizeof *transfer + count * sizeof *transfer->pieces);
    if (!transfer)
        return fail_memory();
    *transfer = (transfer_t){.type = type, .count = count};
    list_init(&transfer->node);
    *created = transfer;
    return WEIR_OK;
}

weir_status_t transfer_measure(transfer_t *transfer)
{
    for (size_t i = 0; i < transfer->count; i++)
        if (__builtin_add_overflow(transfer->left, transfer->pieces[i].size, &transfer->left))
            return fail(WEIR_INVALID, "the sizes of the pieces add up to more than 64 bits");
    return WEIR_OK;
}

unsigned transfer_right(const transfer_t *transfer)
{
    return transfer_is_atomic(transfer)   ? WEIR_REMOTE_ATOMIC
           : transfer->type == FRAME_READ ? WEIR_REMOTE_READ
                                          : WEIR_REMOTE_WRITE;
}

bool transfer_is_coarse(const transfer_t *transfer)
{
    return transfer->count > 0 && transfer->left / transfer->count >= LEND_MIN;
}

void transfer_apply_atomic(transfer_t *transfer, void *word)
{
    uint64_t *operands = transfer->operands;
    bool adding = transfer->type == FRAME_FETCH_ADD;
    if (transfer->pieces[0].size == sizeof(uint64_t)) {
        _Atomic uint64_t *wide = word;
        if (adding)
            operands[0] = atomic_fetch_add(wide, operands[0]);
        else
            atomic_compare_exchange_strong(wide, &operands[0], operands[1]);
        return;
    }
    _Atomic uint32_t *narrow = word;
    uint32_t value = (uint32_t)operands[0];
    if (adding)
        value = atomic_fetch_add(narrow, value);
    else
        atomic_compare_exchange_strong(narrow, &value, (uint32_t)operands[1]);
    operands[0] = value;
}

void transfer_free(transfer_t *transfer)
{
    explicit_bzero(&transfer->seal, sizeof transfer->seal);
    list_remove(&transfer->node);
    weir_buffer_free(&transfer->message);
    free(transfer->error);
    free(transfer);
}

void transfer_fail(transfer_t *transfer, weir_status_t status)
{
    if (status == WEIR_OK || transfer->status != WEIR_OK)
        return;
    transfer->status = status;
    transfer->error = strdup(weir_last_error());
}

span_t transfer_span(const weir_endpoint_t *endpoint, transfer_t *transfer)
{
    if (transfer->status != WEIR_OK || transfer->left == 0)
        return (span_t){0};
    while (transfer->pieces[transfer->index].size == 0)
        transfer->index++;
    const weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
    if (!transfer->at_target)
        return (span_t){piece->local, -1, 0, piece->size, transfer};

    const weir_region_t *region = region_find(endpoint, piece->key);
    if (!region) {
        transfer_fail(transfer, fail(WEIR_NOT_FOUND, "the region was freed during the transfer"));
        return (span_t){0};
    }
    unsigned char *data = region->data ? region->data + piece->offset : NULL;
    return (span_t){data, region->fd, piece->offset, piece->size, region};
}

void transfer_advance(transfer_t *transfer, uint64_t size)
{
    weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
    if (piece->local)
        piece->local = (char *)piece->local + size;
    piece->offset += size;
    piece->size -= size;
    transfer->left -= size;
}

void transfer_scatter(const weir_endpoint_t *endpoint, transfer_t *transfer, const void *data,
                      size_t size)
{
    for (span_t span; size > 0 && (span = transfer_span(endpoint, transfer)).size > 0;) {
        size_t part = MIN(span.size, size);
        memcpy(span.data, data, part);
        transfer_advance(transfer, part);
        data = (const char *)data + part;
        size -= part;
    }
    transfer->left -= size; /* what a failed transfer discards */
}

void span_advance(span_t *span, uint64_t size)
{
    if (span->data)
        span->data += size;
    span->offset += size;
    span->size -= size;
}

weir_status_t span_copy(const span_t *span, void *to)
{
    if (!span->data)
        return io_read_at(span->file, to, span->size, span->offset, "the registered file");
    memcpy(to, span->data, span->size);
    return WEIR_OK;
}

static void gather(weir_connection_t *connection, transfer_t *transfer, frame_type_t type)
{
    size_t mark;
    weir_buffer_t *frame = outbox_begin(connection, type, &mark);
    while (frame->size - mark < GATHER_MAX) {
        span_t span = transfer_span(connection->endpoint, transfer);
        void *space =
            span.size > 0 && span.size < LEND_MIN ? weir_buffer_extend(frame, span.size) : NULL;
        if (!space)
            break;
        transfer_fail(transfer, span_copy(&span, space));
        if (transfer->status == WEIR_OK)
            transfer_advance(transfer, span.size);
        else
            frame->size -= span.size;
    }
    outbox_finish(connection, mark);
}

bool transfer_send(weir_connection_t *connection, transfer_t *transfer, frame_type_t type)
{
    span_t span = transfer_span(connection->endpoint, transfer);
    if (span.size >= LEND_MIN) {
        span.size = MIN(span.size, LEND_MAX);
        outbox_lend(connection, type, &span);
        if (transfer->at_target) {
            list_remove(&connection->sending);
            list_append(&((weir_region_t *)span.owner)->senders, &connection->sending);
        }
        transfer_advance(transfer, span.size);
    } else if (span.size > 0) {
        gather(connection, transfer, type);
    }
    return span.size > 0;
}
