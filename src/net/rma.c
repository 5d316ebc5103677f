/* RMA, on the side that starts it. */
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"
#include "net/request.h"
#include "net/shared.h"
#include "net/window.h"

void rma_init(rma_t *rma)
{
    list_init(&rma->waiting);
    list_init(&rma->started);
    list_init(&rma->direct);
    list_init(&rma->asked);
}

void rma_drop(weir_connection_t *connection)
{
    rma_t *rma = &connection->rma;
    list_t *lists[] = {&rma->waiting, &rma->started, &rma->direct, &rma->asked};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (list_t *node; (node = list_pop(lists[i]));) {
            transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
            outbox_reclaim(connection, transfer);
            remote_forget(connection, transfer);
            transfer_free(transfer);
        }
    }
    windows_drop(connection);
}

/* ---- Starting ---- */

/* The peer may read this side's memory for as long as the transfer keeps its number here. */
static void write_seal(weir_buffer_t *body, transfer_t *transfer)
{
    transfer->seal.value = ~transfer->number ^ (uintptr_t)transfer;
    weir_buffer_u64(body, (uintptr_t)&transfer->seal.value);
    weir_buffer_u64(body, transfer->seal.value);
}

void rma_ask(weir_connection_t *connection, transfer_t *transfer)
{
    rma_t *rma = &connection->rma;
    list_append(&rma->started, &transfer->node);
    transfer->number = ++rma->last_started;
    rma->started_count++;
    rma->started_pieces += transfer->count;

    size_t mark;
    weir_buffer_t *body = outbox_begin(connection, transfer->type, &mark);
    for (size_t i = 0; i < transfer->count; i++) {
        const weir_rma_piece_t *piece = &transfer->pieces[i];
        weir_buffer_raw(body, (uint64_t[]){piece->key, piece->offset, piece->size}, WIRE_PIECE);
    }
    if (transfer_is_atomic(transfer))
        weir_buffer_raw(body, transfer->operands, sizeof transfer->operands);
    for (size_t i = 0; transfer->type == FRAME_PULL && i < transfer->count; i++)
        weir_buffer_u64(body, (uintptr_t)transfer->pieces[i].local);
    if (transfer->type == FRAME_PULL || transfer->type == FRAME_WINDOW)
        write_seal(body, transfer);
    if (transfer->type == FRAME_WINDOW)
        weir_buffer_u64(body, (uint64_t)getpid());
    outbox_finish(connection, mark);
}

static bool has_room(const rma_t *rma, const transfer_t *transfer)
{
    return rma->started_count < WIRE_OPERATIONS_MAX &&
           rma->started_pieces + transfer->count <= WEIR_PIECES_MAX;
}

static bool is_worth_pulling(const rma_t *rma, const transfer_t *transfer)
{
    return transfer->type == FRAME_WRITE && !transfer->needs_owner && rma->windows &&
           rma->windows->peer_pulls && transfer_is_coarse(transfer) &&
           transfer->count <= WEIR_PIECES_MAX / 2;
}

/* False if it has to wait. */
static bool start(weir_connection_t *connection, transfer_t *transfer)
{
    rma_t *rma = &connection->rma;
    if (transfer->fence &&
        (rma->started_count > 0 || !list_empty(&rma->direct) || remote_is_busy(connection)))
        return false;
    transfer->fence = false;
    way_t way = window_way(connection, transfer);
    transfer->has_waited = true;
    if (way == WAY_PENDING || (way == WAY_OWNER && !has_room(rma, transfer)))
        return false;
    list_remove(&transfer->node);
    if (way == WAY_DIRECT) {
        transfer->streaming = transfer_is_coarse(transfer) && kernel_streams(transfer->left);
        list_append(&rma->direct, &transfer->node);
        return true;
    }
    if (is_worth_pulling(rma, transfer))
        transfer->type = FRAME_PULL;
    rma_ask(connection, transfer);
    return true;
}

static void start_waiting(weir_connection_t *connection)
{
    transfer_t *transfer;
    while (connection->state == CONNECTION_OPEN &&
           (transfer = LIST_HEAD_ITEM(&connection->rma.waiting, transfer_t, node)) &&
           start(connection, transfer))
        ;
}

void rma_start_waiting(weir_connection_t *connection)
{
    start_waiting(connection);
    if (!list_empty(&connection->rma.direct) && connection->rma.windows)
        direct_run_soon(connection);
}

void rma_leave_to_owner(weir_connection_t *connection, transfer_t *transfer)
{
    transfer->needs_owner = true;
    transfer->number = 0;
    list_remove(&transfer->node);
    list_append(connection->rma.waiting.next, &transfer->node);
    start_waiting(connection);
}

/* A transfer that was asked of the peer stays, to keep its place among the answers, but touches no
 * memory. */
static void withdraw(weir_connection_t *connection, void *work)
{
    transfer_t *transfer = work;
    if (transfer->number == 0) {
        remote_forget(connection, transfer);
        transfer_free(transfer);
        rma_start_waiting(connection);
        return;
    }
    transfer->status = WEIR_CANCELLED;
    transfer->seal.value = 0;
    outbox_reclaim(connection, transfer);
    outbox_frame(connection, FRAME_CANCEL, &transfer->number, sizeof transfer->number);
}

/* A program that waits only for direct transfers would otherwise never serve its sockets, and so
 * neither send a heartbeat nor notice that the peer has died. */
static bool may_copy_now(const weir_endpoint_t *endpoint)
{
    return !endpoint->loop.dispatching &&
           (endpoint->options.thread || loop_tick() == endpoint->loop.served_at);
}

static weir_status_t keep_options(const weir_connection_t *connection, transfer_t *transfer,
                                  const weir_request_options_t *given)
{
    weir_request_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_REQUEST()"));
    transfer->fence = options.fence;
    transfer->has_message = options.message.data != NULL;
    if (!transfer->has_message)
        return WEIR_OK;
    if (options.message.size > connection->peer.event_limit)
        return fail(WEIR_INVALID, "the completion message is too large: %s takes %s",
                    connection->peer.name.s, size_text(connection->peer.event_limit).s);
    weir_buffer_raw(&transfer->message, options.message.data, options.message.size);
    return weir_buffer_status(&transfer->message);
}

/* Takes over the transfer, also on failure. */
static weir_status_t submit(weir_connection_t *connection, transfer_t *transfer,
                            const weir_request_options_t *options, weir_request_t **request)
{
    LOCKED(connection->endpoint);
    weir_status_t status = transfer_is_atomic(transfer) ? WEIR_OK : transfer_measure(transfer);
    if (status == WEIR_OK)
        status = keep_options(connection, transfer, options);
    if (status == WEIR_OK)
        status = weir_request_start(connection, options, &transfer->request, request);
    if (status != WEIR_OK) {
        transfer_free(transfer);
        return status;
    }
    request_on_withdrawal(connection, transfer->request, withdraw, transfer);
    list_append(&connection->rma.waiting, &transfer->node);
    start_waiting(connection);
    bool direct = !list_empty(&connection->rma.direct);
    if (direct && may_copy_now(connection->endpoint))
        direct_run(connection);
    else if (direct)
        direct_run_soon(connection);
    else if (!connection->endpoint->loop.dispatching)
        outbox_flush(connection);
    return WEIR_OK;
}

static weir_status_t prepare(frame_type_t type, const weir_rma_piece_t *pieces, size_t count,
                             weir_request_t **request, transfer_t **transfer)
{
    if (request)
        *request = NULL;
    if (count > WEIR_PIECES_MAX)
        return fail(WEIR_INVALID, "%zu pieces are too many for one request; the limit is %d", count,
                    WEIR_PIECES_MAX);
    TRY(transfer_create(type, count, transfer));
    if (count > 0)
        memcpy((*transfer)->pieces, pieces, count * sizeof *pieces);
    return WEIR_OK;
}

weir_status_t weir_rma_read(weir_connection_t *connection, const weir_rma_piece_t *pieces,
                            size_t count, const weir_request_options_t *options,
                            weir_request_t **request)
{
    transfer_t *transfer;
    TRY(prepare(FRAME_READ, pieces, count, request, &transfer));
    return submit(connection, transfer, options, request);
}

weir_status_t weir_rma_write(weir_connection_t *connection, const weir_rma_piece_t *pieces,
                             size_t count, const weir_request_options_t *options,
                             weir_request_t **request)
{
    transfer_t *transfer;
    TRY(prepare(FRAME_WRITE, pieces, count, request, &transfer));
    return submit(connection, transfer, options, request);
}

/* `first` and `second` are the operands, as on the wire. */
static weir_status_t submit_atomic(weir_connection_t *connection, frame_type_t type,
                                   weir_rma_piece_t word, uint64_t first, uint64_t second,
                                   void *before, const weir_request_options_t *options,
                                   weir_request_t **request)
{
    transfer_t *transfer;
    TRY(prepare(type, &word, 1, request, &transfer));
    transfer->operands[0] = first;
    transfer->operands[1] = second;
    transfer->before = before;
    return submit(connection, transfer, options, request);
}

weir_status_t weir_rma_fetch_add_u64(weir_connection_t *connection, weir_region_key_t key,
                                     uint64_t offset, uint64_t addend, uint64_t *before,
                                     const weir_request_options_t *options,
                                     weir_request_t **request)
{
    weir_rma_piece_t word = {key, offset, NULL, sizeof *before};
    return submit_atomic(connection, FRAME_FETCH_ADD, word, addend, 0, before, options, request);
}

weir_status_t weir_rma_compare_swap_u64(weir_connection_t *connection, weir_region_key_t key,
                                        uint64_t offset, uint64_t expected, uint64_t desired,
                                        uint64_t *before, const weir_request_options_t *options,
                                        weir_request_t **request)
{
    weir_rma_piece_t word = {key, offset, NULL, sizeof *before};
    return submit_atomic(connection, FRAME_COMPARE_SWAP, word, expected, desired, before, options,
                         request);
}

weir_status_t weir_rma_fetch_add_u32(weir_connection_t *connection, weir_region_key_t key,
                                     uint64_t offset, uint32_t addend, uint32_t *before,
                                     const weir_request_options_t *options,
                                     weir_request_t **request)
{
    weir_rma_piece_t word = {key, offset, NULL, sizeof *before};
    return submit_atomic(connection, FRAME_FETCH_ADD, word, addend, 0, before, options, request);
}

weir_status_t weir_rma_compare_swap_u32(weir_connection_t *connection, weir_region_key_t key,
                                        uint64_t offset, uint32_t expected, uint32_t desired,
                                        uint32_t *before, const weir_request_options_t *options,
                                        weir_request_t **request)
{
    weir_rma_piece_t word = {key, offset, NULL, sizeof *before};
    return submit_atomic(connection, FRAME_COMPARE_SWAP, word, expected, desired, before, options,
                         request);
}

static weir_status_t map(weir_connection_t *connection, weir_region_key_t key, bool writable,
                         const weir_request_options_t *options, weir_request_t **request)
{
    transfer_t *transfer;
    TRY(prepare(FRAME_MAP, &(weir_rma_piece_t){.key = key, .offset = writable}, 1, request,
                &transfer));
    if (weir_connection_can_map(connection))
        return submit(connection, transfer, options, request);
    transfer_free(transfer);
    return fail(WEIR_UNSUPPORTED, "transport '%s' cannot map a peer's memory; read it instead",
                weir_connection_transport(connection));
}

weir_status_t weir_map(weir_connection_t *connection, weir_region_key_t key,
                       const weir_request_options_t *options, weir_request_t **request)
{
    return map(connection, key, false, options, request);
}

weir_status_t weir_map_writable(weir_connection_t *connection, weir_region_key_t key,
                                const weir_request_options_t *options, weir_request_t **request)
{
    return map(connection, key, true, options, request);
}

/* ---- Data and answers ---- */

static bool produce_write_data(weir_connection_t *connection)
{
    LIST_EACH (node, &connection->rma.started) {
        transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
        if (transfer->type == FRAME_WRITE && transfer_send(connection, transfer, FRAME_WRITE_DATA))
            return true;
    }
    return false;
}

bool rma_produce(weir_connection_t *connection)
{
    rma_t *rma = &connection->rma;
    if (rma->started_count == 0 && rma->asked_count == 0)
        return false;
    rma->answers_next = !rma->answers_next;
    return (rma->answers_next && target_produce(connection)) || produce_write_data(connection) ||
           target_produce(connection);
}

transfer_t *rma_read_sink(weir_connection_t *connection)
{
    transfer_t *oldest = LIST_HEAD_ITEM(&connection->rma.started, transfer_t, node);
    return oldest && oldest->type == FRAME_READ ? oldest : NULL;
}

static void take_mapping(weir_connection_t *connection, const transfer_t *transfer, uint64_t size)
{
    int fd = inbox_take_descriptor(&connection->inbox);
    void *data;
    weir_status_t status = shared_map(fd, MAX(size, 1), transfer_maps_writable(transfer), &data);
    if (fd >= 0)
        close(fd);
    if (status == WEIR_OK)
        request_finish_mapping(connection, transfer->request, (weir_bytes_t){data, size});
    else
        request_finish(connection, transfer->request, status);
}

static void succeed(weir_connection_t *connection, const transfer_t *transfer, uint64_t value)
{
    if (transfer->type == FRAME_MAP) {
        take_mapping(connection, transfer, value);
        return;
    }
    if (transfer->status != WEIR_OK)
        return;
    if (transfer->before && transfer->pieces[0].size == sizeof(uint32_t))
        *(uint32_t *)transfer->before = (uint32_t)value;
    else if (transfer->before)
        *(uint64_t *)transfer->before = value;
    weir_status_t status = WEIR_OK;
    if (transfer->has_message)
        status = weir_send(connection, transfer->message.data, transfer->message.size);
    request_finish(connection, transfer->request, status);
}

void rma_complete(weir_connection_t *connection, transfer_t *transfer)
{
    list_remove(&transfer->node);
    if (transfer->status == WEIR_OK)
        succeed(connection, transfer, transfer->operands[0]);
    else
        request_finish(connection, transfer->request,
                       fail(transfer->status, "%s: %s", connection->peer.name.s,
                            transfer->error ? transfer->error : "out of memory"));
    transfer_free(transfer);
    start_waiting(connection);
}

weir_status_t rma_done(weir_connection_t *connection, wire_frame_t *frame)
{
    rma_t *rma = &connection->rma;
    weir_status_t status = weir_cursor_u8(&frame->body);
    uint64_t value = weir_cursor_u64(&frame->body);
    const char *error = weir_cursor_text(&frame->body);
    transfer_t *transfer = LIST_HEAD_ITEM(&rma->started, transfer_t, node);
    if (frame->body.failed || !transfer ||
        (status == WEIR_OK && transfer->status == WEIR_OK && transfer->left > 0 &&
         transfer->type != FRAME_PULL))
        return fail_protocol("an answer that fits no operation");

    list_remove(&transfer->node);
    rma->started_count--;
    rma->started_pieces -= transfer->count;
    outbox_reclaim(connection, transfer);
    weir_status_t outcome = WEIR_OK;
    if (transfer->type == FRAME_PULL && status == WEIR_UNSUPPORTED && transfer->status == WEIR_OK) {
        transfer->type = FRAME_WRITE;
        rma_leave_to_owner(connection, transfer);
    } else {
        if (transfer->type == FRAME_WINDOW)
            outcome = window_answered(connection, transfer->pieces[0].key, &frame->body);
        else if (status == WEIR_OK)
            succeed(connection, transfer, value);
        else
            request_finish(connection, transfer->request,
                           fail(status, "%s: %s", connection->peer.name.s, error));
        transfer_free(transfer);
    }
    rma_start_waiting(connection);
    return outcome;
}
