/* RMA, on the side that owns the memory. An operation that is not allowed fails alone; only one
 * that breaks the protocol ends the connection. */
#include "net/connection.h"
#include "net/region.h"
#include "net/shared.h"
#include "net/window.h"

/* Reads `count` pieces into a new transfer, which joins those that await an answer. */
static weir_status_t admit(weir_connection_t *connection, wire_frame_t *frame, size_t count,
                           transfer_t **admitted)
{
    rma_t *rma = &connection->rma;
    if (rma->asked_count == WIRE_OPERATIONS_MAX || rma->asked_pieces + count > WEIR_PIECES_MAX)
        return fail_protocol("too many operations at once");
    transfer_t *transfer;
    TRY(transfer_create(frame->header.type, count, &transfer));
    transfer->at_target = true;
    transfer->number = ++rma->last_asked;
    list_append(&rma->asked, &transfer->node);
    rma->asked_count++;
    rma->asked_pieces += count;
    connection_touch(connection);

    for (size_t i = 0; i < count; i++) {
        weir_rma_piece_t *piece = &transfer->pieces[i];
        *piece = (weir_rma_piece_t){.key = weir_cursor_u64(&frame->body)};
        piece->offset = weir_cursor_u64(&frame->body);
        piece->size = weir_cursor_u64(&frame->body);
    }
    *admitted = transfer;
    return frame->body.failed ? fail_protocol("an operation that is cut short") : WEIR_OK;
}

static weir_status_t check_pieces(const weir_endpoint_t *endpoint, const wire_frame_t *frame,
                                  transfer_t *transfer)
{
    if (frame->body.failed || frame->body.left > 0 || transfer_measure(transfer) != WEIR_OK)
        return fail_protocol("a malformed list of pieces");
    unsigned right = transfer_right(transfer);
    weir_region_t *region;
    for (size_t i = 0; i < transfer->count && transfer->status == WEIR_OK; i++)
        transfer_fail(transfer, region_grant(endpoint, &transfer->pieces[i], right, &region));
    return WEIR_OK;
}

weir_status_t target_transfer(weir_connection_t *connection, wire_frame_t *frame)
{
    transfer_t *transfer;
    TRY(admit(connection, frame, frame->body.left / WIRE_PIECE, &transfer));
    return check_pieces(connection->endpoint, frame, transfer);
}

static seal_t read_seal(weir_cursor_t *body)
{
    uint64_t address = weir_cursor_u64(body);
    return (seal_t){address, weir_cursor_u64(body)};
}

weir_status_t target_pull(weir_connection_t *connection, wire_frame_t *frame)
{
    if (!connection->rma.windows || !connection->rma.windows->process)
        return fail_protocol("a write from memory that this side cannot read");
    transfer_t *transfer;
    TRY(admit(connection, frame, frame->body.left / (WIRE_PIECE + sizeof(uint64_t)), &transfer));
    for (size_t i = 0; i < transfer->count; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        transfer->pieces[i].local = (void *)(uintptr_t)weir_cursor_u64(&frame->body);
    transfer->seal = read_seal(&frame->body);
    TRY(check_pieces(connection->endpoint, frame, transfer));
    direct_run_soon(connection);
    return WEIR_OK;
}

weir_status_t target_window(weir_connection_t *connection, wire_frame_t *frame)
{
    if (!connection->transport->shares_memory && !connection->fabric)
        return fail_protocol("a request for a window, over a transport that has none");
    transfer_t *transfer;
    TRY(admit(connection, frame, 1, &transfer));
    transfer->seal = read_seal(&frame->body);
    transfer->operands[0] = weir_cursor_u64(&frame->body);
    return frame->body.failed ? fail_protocol("an operation that is cut short") : WEIR_OK;
}

static weir_status_t apply_atomic(const weir_endpoint_t *endpoint, transfer_t *transfer)
{
    const weir_rma_piece_t *word = &transfer->pieces[0];
    if (word->size != sizeof(uint32_t) && word->size != sizeof(uint64_t))
        return fail(WEIR_UNSUPPORTED, "an atomic operation needs a word of 4 or 8 bytes");
    weir_region_t *region;
    TRY(region_grant(endpoint, word, WEIR_REMOTE_ATOMIC, &region));
    if ((uintptr_t)(region->data + word->offset) & (word->size - 1))
        return fail(WEIR_INVALID, "an atomic operation needs a word that is aligned to %d bytes",
                    (int)word->size);
    transfer_apply_atomic(transfer, region->data + word->offset);
    return WEIR_OK;
}

weir_status_t target_atomic(weir_connection_t *connection, wire_frame_t *frame)
{
    transfer_t *transfer;
    TRY(admit(connection, frame, 1, &transfer));
    transfer->operands[0] = weir_cursor_u64(&frame->body);
    transfer->operands[1] = weir_cursor_u64(&frame->body);
    if (frame->body.failed)
        return fail_protocol("an operation that is cut short");
    transfer_fail(transfer, apply_atomic(connection->endpoint, transfer));
    return WEIR_OK;
}

weir_status_t target_map(weir_connection_t *connection, wire_frame_t *frame)
{
    if (!connection->transport->shares_memory)
        return fail_protocol("a request for a mapping, over a transport that has none");
    transfer_t *transfer;
    return admit(connection, frame, 1, &transfer);
}

weir_status_t target_cancel(weir_connection_t *connection, wire_frame_t *frame)
{
    uint64_t number = weir_cursor_u64(&frame->body);
    LIST_EACH (node, &connection->rma.asked) {
        transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
        if (transfer->number == number) {
            transfer_fail(transfer, fail(WEIR_CANCELLED, "the operation was cancelled"));
            transfer->left = 0;
            connection_touch(connection);
        }
    }
    return WEIR_OK;
}

transfer_t *target_write_sink(weir_connection_t *connection)
{
    LIST_EACH (node, &connection->rma.asked) {
        transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
        if (transfer->type == FRAME_WRITE && transfer->left > 0)
            return transfer;
    }
    return NULL;
}

static weir_status_t pass_region(weir_connection_t *connection, transfer_t *transfer)
{
    weir_region_t *region;
    weir_rma_piece_t whole = {.key = transfer->pieces[0].key};
    bool writable = transfer_maps_writable(transfer);
    TRY(region_grant(connection->endpoint, &whole, WEIR_REMOTE_READ, &region));
    if (writable)
        TRY(region_grant(connection->endpoint, &whole, WEIR_REMOTE_WRITE, &region));
    if (!region->allocated)
        return fail(WEIR_UNSUPPORTED, "only a region that Weir allocated can be mapped");
    int fd;
    TRY(writable ? shared_duplicate(region->fd, &fd) : shared_reopen_read_only(region->fd, &fd));
    outbox_descriptor(connection, fd);
    transfer->operands[0] = region->size;
    return WEIR_OK;
}

static void answer(weir_connection_t *connection, transfer_t *transfer)
{
    if (transfer->type == FRAME_MAP && transfer->status == WEIR_OK)
        transfer_fail(transfer, pass_region(connection, transfer));
    weir_buffer_t window = {0};
    if (transfer->type == FRAME_WINDOW && transfer->status == WEIR_OK)
        transfer_fail(transfer, offer_window(connection, transfer, &window));
    size_t mark;
    weir_buffer_t *body = outbox_begin(connection, FRAME_DONE, &mark);
    weir_buffer_u8(body, (uint8_t)transfer->status);
    weir_buffer_u64(body, transfer->operands[0]);
    weir_buffer_text(body, transfer->error ? transfer->error : "");
    if (transfer->status == WEIR_OK && window.size > 0)
        weir_buffer_raw(body, window.data, window.size);
    outbox_finish(connection, mark);
    weir_buffer_free(&window);
    connection->rma.asked_count--;
    connection->rma.asked_pieces -= transfer->count;
    transfer_free(transfer);
}

bool target_produce(weir_connection_t *connection)
{
    transfer_t *transfer = LIST_HEAD_ITEM(&connection->rma.asked, transfer_t, node);
    if (!transfer || (transfer->type != FRAME_READ && transfer->left > 0))
        return false;
    if (transfer->type != FRAME_READ || !transfer_send(connection, transfer, FRAME_READ_DATA) ||
        transfer->left == 0)
        answer(connection, transfer);
    return true;
}
