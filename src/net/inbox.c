/* Reading a socket: cuts its bytes into frames, checks them, and hands each to its handler. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"
#include "net/tap.h"
#include "net/transport/tls.h"
#include "net/window.h"

enum {
    HEADER = sizeof(frame_header_t),
    BYTES_A_PASS = 2 << 20,
    DIRECT_MIN = 16 << 10, /* a shorter piece is quicker to copy than to receive on its own */
    PEEK = 256,
    DESCRIPTORS_MAX = WIRE_OPERATIONS_MAX + 2
};

#define IN(state) (1u << CONNECTION_##state)

static weir_status_t on_nothing(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)connection;
    (void)frame;
    return WEIR_OK;
}

static weir_status_t on_close(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)frame;
    TRY(lease_drain(connection));
    return fail(WEIR_END, "it closed the connection");
}

static weir_status_t on_message(weir_connection_t *connection, wire_frame_t *frame)
{
    TRY(lease_drain(connection));
    weir_bytes_t message = {frame->body.next, frame->body.left};
    /* Only a frame that arrived along with others can be misaligned, and so it is a small one. */
    if ((uintptr_t)message.data % 8 != 0)
        message.data = memcpy(connection->endpoint->realigned, message.data, message.size);
    TRY(channel_deliver(connection, frame->header.channel, message));
    lease_consider(connection);
    return WEIR_OK;
}

typedef enum body_kind { BODY_CONTROL, BODY_MESSAGE, BODY_PIECES, BODY_DATA } body_kind_t;

static const struct frame_rule {
    weir_status_t (*handle)(weir_connection_t *connection, wire_frame_t *frame);
    unsigned states;
    body_kind_t body;
} rules[FRAME_TYPES] = {
    [FRAME_HELLO] = {handshake_hello, IN(AWAITING_HELLO), BODY_CONTROL},
    [FRAME_PROOF] = {handshake_proof, IN(AWAITING_PROOF), BODY_CONTROL},
    [FRAME_KIND] = {kind_received, IN(AWAITING_INTRODUCTION), BODY_CONTROL},
    [FRAME_CONNECT] = {handshake_introduction, IN(AWAITING_INTRODUCTION), BODY_CONTROL},
    [FRAME_ACCEPT] = {handshake_introduction, IN(AWAITING_INTRODUCTION), BODY_CONTROL},
    [FRAME_REJECT] = {handshake_rejection, IN(AWAITING_INTRODUCTION), BODY_CONTROL},
    [FRAME_HEARTBEAT] = {on_nothing, IN(AWAITING_INTRODUCTION) | IN(OPEN), BODY_CONTROL},
    [FRAME_CLOSE] = {on_close, IN(OPEN), BODY_CONTROL},
    [FRAME_MESSAGE] = {on_message, IN(OPEN), BODY_MESSAGE},
    [FRAME_RING_OFFER] = {tenant_offered, IN(OPEN), BODY_CONTROL},
    [FRAME_RING_START] = {lease_started, IN(OPEN), BODY_CONTROL},
    [FRAME_RING_RECALL] = {tenant_recalled, IN(OPEN), BODY_CONTROL},
    [FRAME_RING_RETURN] = {lease_returned, IN(OPEN), BODY_CONTROL},
    [FRAME_DOORBELL] = {on_nothing, IN(OPEN), BODY_CONTROL},
    [FRAME_READ] = {target_transfer, IN(OPEN), BODY_PIECES},
    [FRAME_WRITE] = {target_transfer, IN(OPEN), BODY_PIECES},
    [FRAME_FETCH_ADD] = {target_atomic, IN(OPEN), BODY_CONTROL},
    [FRAME_COMPARE_SWAP] = {target_atomic, IN(OPEN), BODY_CONTROL},
    [FRAME_MAP] = {target_map, IN(OPEN), BODY_CONTROL},
    [FRAME_CANCEL] = {target_cancel, IN(OPEN), BODY_CONTROL},
    [FRAME_READ_DATA] = {NULL, IN(OPEN), BODY_DATA},
    [FRAME_WRITE_DATA] = {NULL, IN(OPEN), BODY_DATA},
    [FRAME_DONE] = {rma_done, IN(OPEN), BODY_CONTROL},
    [FRAME_WINDOW] = {target_window, IN(OPEN), BODY_CONTROL},
    [FRAME_REVOKE] = {window_revoked, IN(OPEN), BODY_CONTROL},
    [FRAME_PULL] = {target_pull, IN(OPEN), BODY_PIECES},
    [FRAME_FABRIC] = {fabric_met, IN(AWAITING_INTRODUCTION), BODY_CONTROL},
    [FRAME_RELEASE] = {exposure_released, IN(OPEN), BODY_CONTROL},
    [FRAME_PADDING] = {on_nothing, IN(OPEN), BODY_CONTROL},
};

static uint64_t largest_body(const weir_connection_t *connection, body_kind_t body)
{
    const weir_endpoint_t *endpoint = connection->endpoint;
    if (connection->state <= CONNECTION_AWAITING_PROOF)
        return WIRE_UNPROVEN_MAX;
    if (body == BODY_MESSAGE)
        return MAX(endpoint->options.message_limit + WIRE_HEADROOM,
                   events_largest_message(endpoint));
    if (body == BODY_PIECES)
        return (uint64_t)WEIR_PIECES_MAX * WIRE_PIECE;
    return body == BODY_DATA ? UINT32_MAX : WIRE_CONTROL_MAX;
}

static weir_status_t check_header(const weir_connection_t *connection, const frame_header_t *header)
{
    if (connection->state == CONNECTION_AWAITING_HELLO)
        TRY(tls_check_absent(header));
    if (header->type >= FRAME_TYPES || !(rules[header->type].states & 1u << connection->state))
        return fail_protocol(connection->state == CONNECTION_AWAITING_HELLO
                                 ? "something other than Weir's protocol"
                                 : "a frame that is unknown or out of turn");
    if (header->size > largest_body(connection, rules[header->type].body))
        return fail(WEIR_CORRUPT, "it announced a frame of %s, which is over the limit",
                    size_text(header->size).s);
    return WEIR_OK;
}

static transfer_t *data_sink(weir_connection_t *connection, frame_type_t type)
{
    return type == FRAME_READ_DATA ? rma_read_sink(connection) : target_write_sink(connection);
}

static weir_status_t start_data(weir_connection_t *connection, wire_frame_t *frame)
{
    const frame_header_t *header = &frame->header;
    const transfer_t *sink = data_sink(connection, header->type);
    if (!sink || header->size > sink->left)
        return fail_protocol("data that nobody asked for");
    connection->inbox.data_type = header->type;
    connection->inbox.data_left = header->size;
    connection->inbox.expects_data = header->size >= RECEIVE_BUFFER * 4;
    return WEIR_OK;
}

/* `size` bytes of a data frame have been put in place. */
static void count_data(weir_connection_t *connection, size_t size)
{
    connection->inbox.data_left -= size;
    if (connection->inbox.data_type == FRAME_WRITE_DATA)
        connection_touch(connection); /* the write may be ready for its answer */
}

static weir_status_t pass_on(weir_connection_t *connection, wire_frame_t *frame,
                             weir_status_t (*handle)(weir_connection_t *, wire_frame_t *))
{
    return connection->tap ? tap_receive(connection, frame, handle) : handle(connection, frame);
}

/* Handles a whole frame or some data, if there is either, and moves `bytes` past it. */
static weir_status_t handle_next(weir_connection_t *connection, weir_cursor_t *bytes)
{
    inbox_t *inbox = &connection->inbox;
    if (inbox->data_left > 0) {
        size_t size = MIN(inbox->data_left, bytes->left);
        transfer_scatter(connection->endpoint, data_sink(connection, inbox->data_type),
                         weir_cursor_raw(bytes, size), size);
        count_data(connection, size);
        return WEIR_OK;
    }
    if (bytes->left < HEADER)
        return WEIR_OK;
    wire_frame_t frame;
    memcpy(&frame.header, bytes->next, HEADER);
    TRY(check_header(connection, &frame.header));
    if (rules[frame.header.type].body == BODY_DATA) {
        frame.body = weir_cursor(NULL, 0);
        TRY(pass_on(connection, &frame, start_data));
        weir_cursor_raw(bytes, HEADER);
        return WEIR_OK;
    }
    if (bytes->left - HEADER < frame.header.size)
        return WEIR_OK;
    frame.body = weir_cursor(bytes->next + HEADER, frame.header.size);
    TRY(pass_on(connection, &frame, rules[frame.header.type].handle));
    weir_cursor_raw(bytes, HEADER + frame.header.size);
    return WEIR_OK;
}

/* Handles what it can of some bytes, and keeps the rest, which they may be already. */
static weir_status_t handle_bytes(weir_connection_t *connection, const void *data, size_t size)
{
    weir_buffer_t *rest = &connection->inbox.rest;
    weir_cursor_t bytes = weir_cursor(data, size);
    weir_status_t status = WEIR_OK;
    for (size_t before = 0; status == WEIR_OK && bytes.left > 0 && bytes.left != before;) {
        before = bytes.left;
        if (connection_is_alive(connection))
            status = handle_next(connection, &bytes);
        else
            bytes.left = 0;
    }
    if (bytes.left == 0 || !connection_is_alive(connection)) {
        spares_take_back(&connection->endpoint->spares, rest);
    } else if (data != rest->data) {
        weir_buffer_raw(rest, bytes.next, bytes.left);
    } else if (bytes.left < size) {
        memmove(rest->data, bytes.next, bytes.left);
        rest->size = bytes.left;
    }
    TRY(weir_buffer_status(rest));
    return status;
}

static weir_status_t on_end(weir_connection_t *connection, int code)
{
    TRY(lease_drain(connection));
    if (code == EPROTO && connection->endpoint->tls)
        return tls_failure(connection);
    errno = connection->outbox.error ? connection->outbox.error : code;
    if (errno == 0 || errno == ECONNRESET)
        return fail(WEIR_PEER_LOST, "it died, or dropped the connection");
    if (errno == ENOMEM) /* the peer lives, and must not be taken for dead */
        return fail_memory();
    status_from_errno("the connection failed");
    return WEIR_PEER_LOST;
}

/* *got is 0 if nothing has arrived. */
static weir_status_t receive(weir_connection_t *connection, void *data, size_t size, size_t *got)
{
    const int none = -2;
    int descriptor = none;
    ssize_t result = connection->transport->receive(&connection->link, data, size, &descriptor);
    *got = result > 0 ? (size_t)result : 0;
    if (result < 0 && (errno == EAGAIN || errno == EINTR))
        return WEIR_OK;
    if (result <= 0)
        return on_end(connection, result < 0 ? errno : 0);
    connection->heartbeat.heard = true;

    descriptors_t *descriptors = &connection->inbox.descriptors;
    bool welcome = connection->state > CONNECTION_AWAITING_PROOF && connection_is_alive(connection);
    bool is_due = welcome && descriptors->count < DESCRIPTORS_MAX;
    if (descriptor == none || (is_due && ARRAY_PUSH(*descriptors, descriptor)))
        return WEIR_OK;
    if (descriptor >= 0)
        close(descriptor);
    if (is_due)
        return fail_memory();
    return connection_is_alive(connection) ? fail_protocol("a descriptor out of turn") : WEIR_OK;
}

/* Each of the three ways to read sets *wanted to what it asked for, and *got. */

static weir_status_t read_in_place(weir_connection_t *connection, transfer_t *sink,
                                   const span_t *span, size_t *wanted, size_t *got)
{
    *wanted = MIN(MIN(span->size, connection->inbox.data_left), BYTES_A_PASS);
    TRY(receive(connection, span->data, *wanted, got));
    transfer_advance(sink, *got);
    count_data(connection, *got);
    return WEIR_OK;
}

/* Asks for no more than the frame, so that it lies alone and aligned in its buffer. */
static weir_status_t read_rest_of_frame(weir_connection_t *connection, size_t *wanted, size_t *got)
{
    weir_buffer_t *rest = &connection->inbox.rest;
    frame_header_t header = {0};
    if (rest->size >= HEADER)
        memcpy(&header, rest->data, HEADER);
    size_t have = rest->size;
    *wanted = MIN(HEADER + header.size - have, BYTES_A_PASS);
    spares_offer(&connection->endpoint->spares, rest, HEADER + header.size);
    void *space = weir_buffer_extend(rest, *wanted);
    if (!space)
        return fail_memory();
    rest->size = have;
    TRY(receive(connection, space, *wanted, got));
    rest->size += *got;
    return handle_bytes(connection, rest->data, rest->size);
}

size_t inbox_take_early(weir_connection_t *connection, const void *data, size_t size)
{
    weir_buffer_t *rest = &connection->inbox.rest;
    frame_header_t header;
    if (connection->state != CONNECTION_OPEN || connection_is_stalled(connection) ||
        rest->size < HEADER)
        return 0;
    memcpy(&header, rest->data, HEADER);
    size_t whole = HEADER + (size_t)header.size;
    if (rest->size + 1 >= whole)
        return 0;
    size = MIN(size, whole - 1 - rest->size);
    spares_offer(&connection->endpoint->spares, rest, whole);
    void *space = weir_buffer_extend(rest, size);
    if (!space)
        return 0;
    copy_bytes(space, data, size, false);
    connection->heartbeat.heard = true;
    return size;
}

static weir_status_t read_buffered(weir_connection_t *connection, size_t *wanted, size_t *got)
{
    inbox_t *inbox = &connection->inbox;
    unsigned char *buffer = connection->endpoint->received;
    *wanted = inbox->expects_data && inbox->data_left == 0 ? PEEK : RECEIVE_BUFFER;
    TRY(receive(connection, buffer, *wanted, got));
    inbox->expects_data &= *got == 0;
    return handle_bytes(connection, buffer, *got);
}

static weir_status_t read_once(weir_connection_t *connection, size_t *wanted, size_t *got)
{
    inbox_t *inbox = &connection->inbox;
    if (connection->state == CONNECTION_CLOSING) {
        *wanted = RECEIVE_BUFFER;
        return receive(connection, connection->endpoint->received, *wanted, got);
    }
    if (inbox->rest.size > 0)
        return read_rest_of_frame(connection, wanted, got);
    if (inbox->data_left >= DIRECT_MIN) {
        transfer_t *sink = data_sink(connection, inbox->data_type);
        span_t span = transfer_span(connection->endpoint, sink);
        if (span.size >= DIRECT_MIN)
            return read_in_place(connection, sink, &span, wanted, got);
    }
    return read_buffered(connection, wanted, got);
}

static weir_status_t stall_if_busy(weir_connection_t *connection, weir_status_t status)
{
    if (status != WEIR_BUSY)
        return status;
    inbox_stall(connection, &connection->endpoint->stalled);
    return WEIR_OK;
}

weir_status_t inbox_read(weir_connection_t *connection)
{
    /* Messages get one buffer a pass, so that a flood of them starves no other peer. */
    size_t wanted = 0;
    size_t got = 0;
    for (size_t total = 0; got == wanted && total < BYTES_A_PASS; total += got) {
        weir_status_t status = read_once(connection, &wanted, &got);
        if (status != WEIR_OK)
            return stall_if_busy(connection, status);
        bool bulk = connection->inbox.data_left > 0 || connection->inbox.expects_data;
        if (!connection_is_alive(connection) || (!bulk && wanted == RECEIVE_BUFFER))
            break;
    }
    return WEIR_OK;
}

void inbox_stall(weir_connection_t *connection, list_t *list)
{
    if (connection_is_stalled(connection) || !connection_is_alive(connection))
        return;
    list_append(list, &connection->stalled);
    connection_rewatch(connection);
}

void inbox_resume(weir_connection_t *connection)
{
    weir_buffer_t *rest = &connection->inbox.rest;
    /* The ring now, and not at the next poll, by when the others would have taken all the room. */
    weir_status_t status = lease_drain(connection);
    if (status == WEIR_OK)
        status = handle_bytes(connection, rest->data, rest->size);
    status = stall_if_busy(connection, status);
    if (status != WEIR_OK)
        connection_fail(connection, status);
    else
        connection_rewatch(connection);
}

void inbox_resume_stalled(void *context)
{
    weir_endpoint_t *endpoint = context;
    list_t turn;
    /* Whoever went first last time goes last. */
    list_t *first = list_pop(&endpoint->stalled);
    list_move_all(&endpoint->stalled, &turn);
    if (first)
        list_append(&turn, first);
    for (list_t *node; (node = list_pop(&turn));)
        inbox_resume(CONTAINER_OF(node, weir_connection_t, stalled));
}

int inbox_take_descriptor(inbox_t *inbox)
{
    descriptors_t *descriptors = &inbox->descriptors;
    if (descriptors->count == 0)
        return -1;
    int fd = descriptors->items[0];
    memmove(descriptors->items, descriptors->items + 1, --descriptors->count * sizeof fd);
    return fd;
}

void inbox_clear(inbox_t *inbox)
{
    for (size_t i = 0; i < inbox->descriptors.count; i++)
        if (inbox->descriptors.items[i] >= 0)
            close(inbox->descriptors.items[i]);
    free(inbox->descriptors.items);
    weir_buffer_free(&inbox->rest);
    *inbox = (inbox_t){0};
}
