/* Messages: which way each one leaves, and which channel gets it. */
#include "net/connection.h"
#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"

weir_status_t weir_channel_open(weir_endpoint_t *endpoint, unsigned channel,
                                const weir_channel_t *table, void *context)
{
    LOCKED(endpoint);
    if (channel >= WEIR_CHANNELS)
        return fail(WEIR_INVALID, "there is no channel %u", channel);
    if (endpoint->channels[channel].table)
        return fail(WEIR_BUSY, "channel %u is open already", channel);
    endpoint->channels[channel] = (channel_t){table, context};
    return WEIR_OK;
}

void *weir_channel_context(weir_endpoint_t *endpoint, unsigned channel)
{
    LOCKED(endpoint);
    return channel < WEIR_CHANNELS ? endpoint->channels[channel].context : NULL;
}

void weir_channel_resume(weir_endpoint_t *endpoint)
{
    LOCKED(endpoint);
    if (!timer_is_running(&endpoint->resume))
        timer_start(&endpoint->resume, 0);
}

weir_status_t channel_deliver(weir_connection_t *connection, unsigned number, weir_bytes_t message)
{
    if (connection->state != CONNECTION_OPEN)
        return WEIR_OK;
    const channel_t *channels = connection->endpoint->channels;
    if (number < WEIR_CHANNELS && channels[number].table)
        return channels[number].table->receive(connection, message, channels[number].context);
    if (number == WEIR_CHANNEL_RPC)
        return fail(WEIR_UNSUPPORTED, "it made a call, and this side has registered no handler");
    return fail(WEIR_UNSUPPORTED, "it sent a message on channel %u, which is not open", number);
}

static weir_status_t check_size(const weir_connection_t *connection, unsigned channel, size_t size)
{
    const peer_t *peer = &connection->peer;
    bool event = channel == WEIR_CHANNEL_EVENTS;
    if (size <= (event ? peer->event_limit : peer->message_limit + WIRE_HEADROOM))
        return WEIR_OK;
    return fail(WEIR_INVALID, "a message of %s is too large: %s takes %s; send less, or use RMA",
                size_text(size).s, peer->name.s,
                size_text(event ? peer->event_limit : peer->message_limit).s);
}

/* The reading side announces a loss, but only after the messages before it, which a stall holds. */
static bool can_send(const weir_connection_t *connection)
{
    return connection->status == WEIR_OK &&
           !(connection->outbox.broken && connection_is_stalled(connection));
}

static weir_status_t check_sending(const weir_connection_t *connection)
{
    if (can_send(connection))
        return WEIR_OK;
    TRY(connection_check(connection));
    return fail(WEIR_PEER_LOST, "lost %s: it closed the connection, or died",
                connection->peer.name.s);
}

weir_status_t weir_channel_send(weir_connection_t *connection, unsigned channel,
                                const weir_bytes_t *parts, size_t count)
{
    if (channel >= WEIR_CHANNELS || count > MESSAGE_PARTS_MAX)
        return fail(WEIR_INVALID, "cannot send %zu parts on channel %u", count, channel);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += MIN(parts[i].size, SIZE_MAX / 8);

    TRY(weir_connection_pace(connection, WEIR_FOREVER));
    LOCKED(connection->endpoint);
    if (!can_send(connection))
        return check_sending(connection);
    TRY(check_size(connection, channel, size));
    if (connection->flow && flow_carries(connection, channel))
        return flow_send(connection->flow, channel, parts, count, size);
    if (connection->ring.memory && tenant_send(connection, channel, parts, count, size))
        return WEIR_OK;
    if (outbox_backlog(connection) >= connection->endpoint->options.backlog_limit)
        return fail(WEIR_FULL, "%s has yet to take %s of messages; wait, or raise backlog_limit",
                    connection->peer.name.s, size_text(outbox_backlog(connection)).s);
    frame_header_t header = {(uint32_t)size, FRAME_MESSAGE, (uint8_t)channel, 0};
    outbox_message(connection, &header, parts, count);
    return WEIR_OK;
}

weir_status_t weir_send(weir_connection_t *connection, const void *data, size_t size)
{
    return weir_channel_send(connection, WEIR_CHANNEL_EVENTS, &(weir_bytes_t){data, size}, 1);
}

static bool has_room(void *context)
{
    weir_connection_t *connection = context;
    return !atomic_load_explicit(&connection->outbox.congested, memory_order_relaxed);
}

static weir_status_t await_room(weir_connection_t *connection, double timeout)
{
    LOCKED(connection->endpoint);
    weir_connection_retain(connection); /* it could end, and go, during the wait */
    weir_status_t status = weir_endpoint_wait(connection->endpoint, has_room, connection, timeout);
    if (status == WEIR_TIMEOUT)
        weir_fail(status, "%s has yet to take %s of earlier messages", connection->peer.name.s,
                  size_text(outbox_backlog(connection)).s);
    else if (status == WEIR_OK)
        status = connection_check(connection);
    weir_connection_release(connection);
    return status;
}

weir_status_t weir_connection_pace(weir_connection_t *connection, double timeout)
{
    if (has_room(connection) || lock_is_mine(&connection->endpoint->lock))
        return WEIR_OK;
    return await_room(connection, timeout);
}

static size_t unsent(const weir_connection_t *connection)
{
    return outbox_backlog(connection) + (connection->fabric ? fabric_backlog(connection) : 0);
}

static bool is_flushed(void *context)
{
    const weir_connection_t *connection = context;
    return !can_send(connection) || (connection->state == CONNECTION_OPEN &&
                                     unsent(connection) == 0 && !connection->outbox.broken);
}

weir_status_t weir_connection_flush(weir_connection_t *connection, double timeout)
{
    LOCKED(connection->endpoint);
    weir_connection_retain(connection);
    tenant_settle(connection); /* an open batch is no part of the backlog */
    weir_status_t status =
        weir_endpoint_wait(connection->endpoint, is_flushed, connection, timeout);
    if (status == WEIR_OK)
        status = check_sending(connection);
    weir_connection_release(connection);
    return status;
}

size_t weir_connection_backlog(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return outbox_backlog(connection);
}

size_t weir_connection_largest_message(const weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    return MIN(connection->peer.event_limit,
               connection->flow ? connection->flow->largest : SIZE_MAX);
}
