/* Writing a socket: one queue of frames, and at most one body that is lent and not copied. RMA data
 * is produced only when the queue is empty, so a message never waits behind more than a frame. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/tap.h"

enum {
    HEADER = sizeof(frame_header_t),
    BYTES_A_PASS = 2 << 20,
    BATCH = 32 << 10, /* messages wait for the next settling, up to this much */
    CONGESTED = 1 << 20,
    SPARE_MAX = 1 << 20
};

bool outbox_is_empty(const outbox_t *outbox)
{
    return outbox->sent == outbox->queue.size && outbox->lent.size == 0;
}

size_t outbox_backlog(const weir_connection_t *connection)
{
    const outbox_t *outbox = &connection->outbox;
    return outbox->queue.size - outbox->sent +
           (connection->handshake ? connection->handshake->early.size : 0);
}

static void discard(outbox_t *outbox)
{
    for (size_t i = 0; i < outbox->descriptors.count; i++)
        close(outbox->descriptors.items[i]);
    free(outbox->descriptors.items);
    outbox->descriptors = (descriptors_t){0};
    weir_buffer_free(&outbox->queue);
    outbox->sent = 0;
    outbox->lent = (span_t){0};
    outbox->blocked = false;
}

void outbox_clear(outbox_t *outbox)
{
    discard(outbox);
    outbox->broken = false;
    outbox->error = 0;
}

/* The loss is left for the reading side to find, after whatever the peer had sent. */
static void break_outbox(weir_connection_t *connection, int code)
{
    outbox_t *outbox = &connection->outbox;
    if (!outbox->broken && code != EPIPE && code != ECONNRESET)
        outbox->error = code;
    outbox->broken = true;
    shutdown(connection->link.socket, SHUT_RDWR);
    discard(outbox);
}

bool weir_connection_congested(const weir_connection_t *connection)
{
    return atomic_load_explicit(&connection->outbox.congested, memory_order_relaxed);
}

static void note_backlog(weir_connection_t *connection)
{
    size_t threshold = MIN(CONGESTED, connection->endpoint->options.backlog_limit / 2);
    bool congested = connection_is_alive(connection) && outbox_backlog(connection) > threshold;
    if (!congested && weir_connection_congested(connection) && connection_is_stalled(connection))
        weir_channel_resume(connection->endpoint);
    atomic_store_explicit(&connection->outbox.congested, congested, memory_order_relaxed);
}

/* ---- Padding ---- */

typedef struct padding {
    frame_header_t header;
    unsigned char zeros[120];
} padding_t;

/* The kernel copies what is sent to the start of a page. Behind its headers, a message's longest
 * part would then lie as base/copy.h warns of, on its way in and again on its way out. A frame of
 * padding in front gives it the place in a cache line that it has here. */
static struct iovec pad(padding_t *padding, const struct iovec *parts, size_t count)
{
    size_t longest = 0;
    size_t lead = 0;
    for (size_t i = 0, before = 0; i < count; before += parts[i++].iov_len) {
        if (parts[i].iov_len > parts[longest].iov_len) {
            longest = i;
            lead = before;
        }
    }
    size_t size = 64 + (((uintptr_t)parts[longest].iov_base - lead) & 56);
    *padding = (padding_t){.header = {.size = (uint32_t)(size - HEADER), .type = FRAME_PADDING}};
    return (struct iovec){padding, size};
}

/* ---- Queueing ---- */

static weir_buffer_t *queue_of(weir_connection_t *connection)
{
    weir_buffer_t *queue = &connection->outbox.queue;
    if (!queue->data && !queue->failed) {
        *queue = connection->endpoint->spare_output;
        connection->endpoint->spare_output = (weir_buffer_t){0};
    }
    connection_touch(connection);
    return queue;
}

weir_buffer_t *outbox_begin(weir_connection_t *connection, frame_type_t type, size_t *mark)
{
    weir_buffer_t *queue = queue_of(connection);
    *mark = queue->size;
    weir_buffer_raw(queue, &(frame_header_t){.type = type}, HEADER);
    return queue;
}

void outbox_finish(weir_connection_t *connection, size_t mark)
{
    weir_buffer_t *queue = &connection->outbox.queue;
    uint32_t size = (uint32_t)(queue->size - mark - HEADER);
    if (!queue->failed)
        memcpy(queue->data + mark + offsetof(frame_header_t, size), &size, sizeof size);
}

void outbox_frame(weir_connection_t *connection, frame_type_t type, const void *body, size_t size)
{
    size_t mark;
    weir_buffer_raw(outbox_begin(connection, type, &mark), body, size);
    outbox_finish(connection, mark);
}

void outbox_lend(weir_connection_t *connection, frame_type_t type, const span_t *body)
{
    weir_buffer_t *queue = queue_of(connection);
    weir_buffer_raw(queue, &(frame_header_t){.size = (uint32_t)body->size, .type = type}, HEADER);
    connection->outbox.lent = *body;
    connection->outbox.lent_at = queue->size;
}

void outbox_reclaim(weir_connection_t *connection, const void *owner)
{
    outbox_t *outbox = &connection->outbox;
    span_t lent = outbox->lent;
    if (lent.size == 0 || lent.owner != owner)
        return;
    outbox->lent = (span_t){0};
    size_t behind = outbox->queue.size - outbox->lent_at;
    if (!weir_buffer_extend(&outbox->queue, lent.size))
        return;
    unsigned char *gap = outbox->queue.data + outbox->lent_at;
    memmove(gap + lent.size, gap, behind);
    if (span_copy(&lent, gap) != WEIR_OK)
        outbox->queue.failed = true;
}

void outbox_descriptor(weir_connection_t *connection, int fd)
{
    if (ARRAY_PUSH(connection->outbox.descriptors, fd))
        return;
    close(fd);
    queue_of(connection)->failed = true;
}

void outbox_open(weir_connection_t *connection)
{
    weir_buffer_t *early = &connection->handshake->early;
    weir_buffer_t *queue = queue_of(connection);
    weir_buffer_raw(queue, early->data, early->size);
    queue->failed |= early->failed;
}

/* ---- Writing ---- */

static ssize_t write_queue(weir_connection_t *connection)
{
    outbox_t *outbox = &connection->outbox;
    descriptors_t *descriptors = &outbox->descriptors;
    size_t end = outbox->lent.size > 0 ? outbox->lent_at : outbox->queue.size;
    if (connection->tap)
        end = MIN(end, outbox->sent + tap_output_passed(connection));
    /* One descriptor goes with each call, and none may fall behind its frame. */
    struct iovec part = {outbox->queue.data + outbox->sent,
                         descriptors->count > 1 ? 1 : MIN(end - outbox->sent, BYTES_A_PASS)};
    int fd = descriptors->count > 0 ? descriptors->items[0] : -1;
    ssize_t sent =
        connection->transport->send(&connection->link, &part, 1, outbox->lent.size > 0, fd);
    if (sent <= 0)
        return sent;
    outbox->sent += (size_t)sent;
    if (fd >= 0) {
        close(fd);
        memmove(descriptors->items, descriptors->items + 1, --descriptors->count * sizeof fd);
    }
    return sent;
}

static ssize_t write_lent(weir_connection_t *connection)
{
    span_t *lent = &connection->outbox.lent;
    const weir_transport_t *transport = connection->transport;
    ssize_t sent =
        lent->file >= 0
            ? transport->send_file(&connection->link, lent->file, lent->offset, lent->size)
            : transport->send(&connection->link, &(struct iovec){lent->data, lent->size}, 1, false,
                              -1);
    if (sent > 0)
        span_advance(lent, (size_t)sent);
    return sent;
}

/* Gives an empty queue's memory back, and keeps a long one from creeping along its buffer. */
static void tidy(weir_connection_t *connection)
{
    outbox_t *outbox = &connection->outbox;
    weir_buffer_t *queue = &outbox->queue;
    weir_buffer_t *spare = &connection->endpoint->spare_output;
    if (outbox_is_empty(outbox)) {
        weir_buffer_clear(queue);
        if (!spare->data && queue->capacity <= SPARE_MAX)
            *spare = *queue;
        else
            spares_take_back(&connection->endpoint->spares, queue);
        *queue = (weir_buffer_t){0};
        outbox->sent = 0;
    } else if (outbox->sent > queue->size / 2) {
        memmove(queue->data, queue->data + outbox->sent, queue->size - outbox->sent);
        queue->size -= outbox->sent;
        outbox->lent_at -= outbox->lent.size > 0 ? outbox->sent : 0;
        outbox->sent = 0;
    }
}

static bool has_more(weir_connection_t *connection)
{
    outbox_t *outbox = &connection->outbox;
    if (!outbox_is_empty(outbox) || outbox->queue.failed)
        return true;
    outbox->queue.size = outbox->sent = 0;
    return connection->state == CONNECTION_OPEN && rma_produce(connection);
}

static void write_some(weir_connection_t *connection)
{
    outbox_t *outbox = &connection->outbox;
    for (size_t total = 0; !outbox->blocked && !outbox->broken && has_more(connection);) {
        if (outbox->queue.failed) {
            break_outbox(connection, ENOMEM);
            return;
        }
        tap_action_t action = connection->tap ? tap_next_output(connection) : TAP_PASS;
        if (action == TAP_DELAY)
            return;
        if (action == TAP_CUT)
            break_outbox(connection, ECONNABORTED);
        if (action != TAP_PASS)
            continue;
        ssize_t sent = -1;
        errno = EAGAIN;
        if (total < BYTES_A_PASS)
            sent = outbox->lent.size > 0 && outbox->sent == outbox->lent_at
                       ? write_lent(connection)
                       : write_queue(connection);
        if (sent > 0 && connection->tap)
            tap_output_written(connection, (size_t)sent);
        if (sent > 0)
            total += (size_t)sent;
        else if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            outbox->blocked = true;
        else
            break_outbox(connection, sent < 0 ? errno : ENODATA); /* a file was cut short */
    }
}

void outbox_flush(weir_connection_t *connection)
{
    if (connection->state == CONNECTION_DIALLING)
        return;
    write_some(connection);
    if (connection->outbox.broken)
        discard(&connection->outbox);
    else if (connection->outbox.queue.data && !connection->outbox.queue.failed)
        tidy(connection);
    note_backlog(connection);
    connection_rewatch(connection);
}

/* Spares a long message its copy, as far as the socket takes it at once. The first of `all` is
 * empty, and may become `padding`. */
static size_t write_through(weir_connection_t *connection, struct iovec *all, size_t count,
                            padding_t *padding)
{
    outbox_flush(connection);
    const outbox_t *outbox = &connection->outbox;
    if (!outbox_is_empty(outbox) || outbox->broken || connection->tap)
        return 0;
    all[0] = pad(padding, all, count);
    ssize_t sent = connection->transport->send(&connection->link, all, count, false, -1);
    return sent > 0 ? (size_t)sent : 0;
}

void outbox_message(weir_connection_t *connection, const frame_header_t *header,
                    const weir_bytes_t *parts, size_t count)
{
    padding_t padding;
    struct iovec all[2 + MESSAGE_PARTS_MAX] = {{0}, {(void *)header, HEADER}};
    for (size_t i = 0; i < count; i++)
        all[2 + i] = (struct iovec){(void *)parts[i].data, parts[i].size};

    bool open = connection->state == CONNECTION_OPEN;
    bool batched = connection->endpoint->loop.dispatching || !list_empty(&connection->touched);
    size_t skip =
        open && header->size >= BATCH ? write_through(connection, all, 2 + count, &padding) : 0;
    weir_buffer_t *queue = open ? queue_of(connection) : &connection->handshake->early;
    spares_offer(&connection->endpoint->spares, queue,
                 queue->size + all[0].iov_len + HEADER + header->size - skip);
    for (size_t i = 0; i < 2 + count; i++) {
        size_t skipped = MIN(skip, all[i].iov_len);
        if (skipped < all[i].iov_len)
            weir_buffer_raw(queue, (char *)all[i].iov_base + skipped, all[i].iov_len - skipped);
        skip -= skipped;
    }
    if (open && (!batched || outbox_backlog(connection) >= BATCH))
        outbox_flush(connection);
    else
        note_backlog(connection);
}
