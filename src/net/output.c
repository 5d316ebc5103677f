/* Writing a socket: one queue of frames, and at most one body that is lent and not copied. RMA data
 * is produced only when the queue is empty, so a message never waits behind more than a frame. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/connection.h"

enum {
    HEADER = sizeof(frame_header_t),
    BYTES_A_PASS = 2 << 20,
    BATCH = 32 << 10, /* a callback's messages wait for the end of the pass, up to this much */
    CONGESTED = 1 << 20,
    SPARE_MAX = 1 << 20
};

bool output_is_empty(const output_t *output)
{
    return output->sent == output->queue.size && output->lent.size == 0;
}

size_t output_backlog(const weir_connection_t *connection)
{
    const output_t *output = &connection->output;
    return output->queue.size - output->sent +
           (connection->handshake ? connection->handshake->early.size : 0);
}

static void discard(output_t *output)
{
    for (size_t i = 0; i < output->descriptors.count; i++)
        close(output->descriptors.items[i]);
    free(output->descriptors.items);
    output->descriptors = (descriptors_t){0};
    weir_buffer_free(&output->queue);
    output->sent = 0;
    output->lent = (span_t){0};
    output->blocked = false;
}

void output_clear(output_t *output)
{
    discard(output);
    output->broken = false;
    output->error = 0;
}

/* The loss is left for the reading side to find, after whatever the peer had sent. */
static void break_output(weir_connection_t *connection, int code)
{
    output_t *output = &connection->output;
    if (!output->broken && code != EPIPE && code != ECONNRESET)
        output->error = code;
    output->broken = true;
    shutdown(connection->link.socket, SHUT_RDWR);
    discard(output);
}

static void note_backlog(weir_connection_t *connection)
{
    size_t threshold = MIN(CONGESTED, connection->endpoint->options.backlog_limit / 2);
    atomic_store_explicit(&connection->output.congested,
                          connection_is_alive(connection) && output_backlog(connection) > threshold,
                          memory_order_relaxed);
}

/* ---- Queueing ---- */

static weir_buffer_t *queue_of(weir_connection_t *connection)
{
    weir_buffer_t *queue = &connection->output.queue;
    if (!queue->data && !queue->failed) {
        *queue = connection->endpoint->spare_output;
        connection->endpoint->spare_output = (weir_buffer_t){0};
    }
    connection_touch(connection);
    return queue;
}

weir_buffer_t *output_begin(weir_connection_t *connection, frame_type_t type, size_t *mark)
{
    weir_buffer_t *queue = queue_of(connection);
    *mark = queue->size;
    weir_buffer_raw(queue, &(frame_header_t){.type = type}, HEADER);
    return queue;
}

void output_finish(weir_connection_t *connection, size_t mark)
{
    weir_buffer_t *queue = &connection->output.queue;
    uint32_t size = (uint32_t)(queue->size - mark - HEADER);
    if (!queue->failed)
        memcpy(queue->data + mark + offsetof(frame_header_t, size), &size, sizeof size);
}

void output_frame(weir_connection_t *connection, frame_type_t type, const void *body, size_t size)
{
    size_t mark;
    weir_buffer_raw(output_begin(connection, type, &mark), body, size);
    output_finish(connection, mark);
}

void output_lend(weir_connection_t *connection, frame_type_t type, const span_t *body)
{
    weir_buffer_t *queue = queue_of(connection);
    weir_buffer_raw(queue, &(frame_header_t){.size = (uint32_t)body->size, .type = type}, HEADER);
    connection->output.lent = *body;
    connection->output.lent_at = queue->size;
}

void output_reclaim(weir_connection_t *connection, const void *owner)
{
    output_t *output = &connection->output;
    span_t lent = output->lent;
    if (lent.size == 0 || lent.owner != owner)
        return;
    output->lent = (span_t){0};
    size_t behind = output->queue.size - output->lent_at;
    if (!weir_buffer_extend(&output->queue, lent.size))
        return;
    unsigned char *gap = output->queue.data + output->lent_at;
    memmove(gap + lent.size, gap, behind);
    if (span_copy(&lent, gap) != WEIR_OK)
        output->queue.failed = true;
}

void output_descriptor(weir_connection_t *connection, int fd)
{
    if (ARRAY_PUSH(connection->output.descriptors, fd))
        return;
    close(fd);
    queue_of(connection)->failed = true;
}

void output_open(weir_connection_t *connection)
{
    weir_buffer_t *early = &connection->handshake->early;
    weir_buffer_t *queue = queue_of(connection);
    weir_buffer_raw(queue, early->data, early->size);
    queue->failed |= early->failed;
}

/* ---- Writing ---- */

static ssize_t write_queue(weir_connection_t *connection)
{
    output_t *output = &connection->output;
    descriptors_t *descriptors = &output->descriptors;
    size_t end = output->lent.size > 0 ? output->lent_at : output->queue.size;
    /* One descriptor goes with each call, and none may fall behind its frame. */
    struct iovec part = {output->queue.data + output->sent,
                         descriptors->count > 1 ? 1 : MIN(end - output->sent, BYTES_A_PASS)};
    int fd = descriptors->count > 0 ? descriptors->items[0] : -1;
    ssize_t sent =
        connection->transport->send(&connection->link, &part, 1, output->lent.size > 0, fd);
    if (sent <= 0)
        return sent;
    output->sent += (size_t)sent;
    if (fd >= 0) {
        close(fd);
        memmove(descriptors->items, descriptors->items + 1, --descriptors->count * sizeof fd);
    }
    return sent;
}

static ssize_t write_lent(weir_connection_t *connection)
{
    span_t *lent = &connection->output.lent;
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
    output_t *output = &connection->output;
    weir_buffer_t *queue = &output->queue;
    weir_buffer_t *spare = &connection->endpoint->spare_output;
    if (output_is_empty(output)) {
        weir_buffer_clear(queue);
        if (!spare->data && queue->capacity <= SPARE_MAX)
            *spare = *queue;
        else
            weir_buffer_free(queue);
        *queue = (weir_buffer_t){0};
        output->sent = 0;
    } else if (output->sent > queue->size / 2) {
        memmove(queue->data, queue->data + output->sent, queue->size - output->sent);
        queue->size -= output->sent;
        output->lent_at -= output->lent.size > 0 ? output->sent : 0;
        output->sent = 0;
    }
}

static bool has_more(weir_connection_t *connection)
{
    output_t *output = &connection->output;
    if (!output_is_empty(output) || output->queue.failed)
        return true;
    output->queue.size = output->sent = 0;
    return connection->state == CONNECTION_OPEN && rma_produce(connection);
}

static void write_some(weir_connection_t *connection)
{
    output_t *output = &connection->output;
    for (size_t total = 0; !output->blocked && !output->broken && has_more(connection);) {
        if (output->queue.failed) {
            break_output(connection, ENOMEM);
            return;
        }
        ssize_t sent = -1;
        errno = EAGAIN;
        if (total < BYTES_A_PASS)
            sent = output->lent.size > 0 && output->sent == output->lent_at
                       ? write_lent(connection)
                       : write_queue(connection);
        if (sent > 0)
            total += (size_t)sent;
        else if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            output->blocked = true;
        else
            break_output(connection, sent < 0 ? errno : ENODATA); /* a file was cut short */
    }
}

void output_flush(weir_connection_t *connection)
{
    if (connection->state == CONNECTION_DIALLING)
        return;
    write_some(connection);
    if (connection->output.broken)
        discard(&connection->output);
    else if (connection->output.queue.data && !connection->output.queue.failed)
        tidy(connection);
    note_backlog(connection);
    connection_rewatch(connection);
}

/* Spares a long message its copy, as far as the socket takes it at once. */
static size_t write_through(weir_connection_t *connection, const struct iovec *parts, size_t count)
{
    output_flush(connection);
    const output_t *output = &connection->output;
    if (!output_is_empty(output) || output->broken)
        return 0;
    ssize_t sent = connection->transport->send(&connection->link, parts, count, false, -1);
    return sent > 0 ? (size_t)sent : 0;
}

void output_message(weir_connection_t *connection, const frame_header_t *header,
                    const weir_bytes_t *parts, size_t count)
{
    struct iovec all[1 + MESSAGE_PARTS_MAX] = {{(void *)header, HEADER}};
    for (size_t i = 0; i < count; i++)
        all[1 + i] = (struct iovec){(void *)parts[i].data, parts[i].size};

    bool open = connection->state == CONNECTION_OPEN;
    size_t skip = open && header->size >= BATCH ? write_through(connection, all, 1 + count) : 0;
    weir_buffer_t *queue = open ? queue_of(connection) : &connection->handshake->early;
    for (size_t i = 0; i <= count; i++) {
        size_t skipped = MIN(skip, all[i].iov_len);
        if (skipped < all[i].iov_len)
            weir_buffer_raw(queue, (char *)all[i].iov_base + skipped, all[i].iov_len - skipped);
        skip -= skipped;
    }
    if (open && (!connection->endpoint->loop.dispatching || output_backlog(connection) >= BATCH))
        output_flush(connection);
    else
        note_backlog(connection);
}
